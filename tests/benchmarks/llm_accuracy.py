"""The config reader beside Transformers, which builds each of its own default configs without
weights. Run it with a Python that has transformers and torch."""

import json
import subprocess
import tempfile
import warnings
from pathlib import Path
from typing import Any

import torch  # type: ignore[import]
import transformers  # type: ignore[import]

from program import PROGRAM, rewrite, table

TOLERANCE = 0.01


def built_parameters(config: Any) -> int | None:
    """None where the defaults alone make no model."""
    try:
        with torch.device("meta"):
            return int(transformers.AutoModelForCausalLM.from_config(config).num_parameters())
    except (AssertionError, AttributeError, ImportError, KeyError, TypeError, ValueError):
        return None


def read_parameters(config: dict[str, Any]) -> float | None:
    """None where it is refused."""
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "config.json"
        path.write_text(json.dumps(config))
        done = subprocess.run([PROGRAM, "llm", path, "--format", "json"], capture_output=True)
    return json.loads(done.stdout)["parameters"] if done.returncode == 0 else None


def default_configs() -> dict[str, tuple[dict[str, Any], int]]:
    """Of each text-only causal model: its config as saved, and its parameters."""
    found = {}
    for kind in transformers.MODEL_FOR_CAUSAL_LM_MAPPING.keys():
        if kind.has_no_defaults_at_init or {"text_config", "vision_config"} & set(kind.sub_configs):
            continue
        config = kind()
        if parameters := built_parameters(config):
            found[kind.model_type] = json.loads(config.to_json_string()), parameters
    return found


def verdicts(label: str, errors: dict[str, float | None]) -> list[str]:
    read = {name: error for name, error in errors.items() if error is not None}
    off = [f"`{name}` {error:+.1%}" for name, error in read.items() if abs(error) > TOLERANCE]
    return [label, str(len(errors)), str(len(read) - len(off)), str(len(errors) - len(read)),
            ", ".join(off) or "none"]


def main() -> None:
    warnings.simplefilter("ignore")
    transformers.logging.set_verbosity_error()
    configs = default_configs()

    def error(name: str, model_type: str) -> float | None:
        config, built = configs[name]
        read = read_parameters({**config, "model_type": model_type})
        return None if read is None else read / built - 1

    as_saved = {name: error(name, name) for name in configs}
    hidden = {name: error(name, "unseen") for name in configs if as_saved[name] is not None}
    header = [f"Transformers {transformers.__version__}", "Configs", "Within 1%", "Refused", "Off"]
    rewrite("accuracy.md", {"transformers": table(header, [
        verdicts("With `model_type` hidden", hidden), verdicts("As saved", as_saved)])})


if __name__ == "__main__":
    main()

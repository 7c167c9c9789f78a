#!/usr/bin/python3
"""Fit the shipped serving profiles again. Then run fit_intervals.py, rebuild, and run
serving_accuracy.py."""

import tempfile
from math import inf
from pathlib import Path

from program import SHARED
from serving_fit import PROFILES, Fit, Tables, read_toml, write_profile
from serving_runs import errors, predict, rows_of

CREDIT = "fitted to runs by SemiAnalysis, NVIDIA, ML.ENERGY and the BLIS authors"
STACKS = {"vllm": ("vLLM on NVIDIA GPUs", "vllm"), "vllm_rocm": ("vLLM on AMD GPUs", "vllm"),
          "trtllm": ("TensorRT-LLM", "trtllm"), "sglang": ("SGLang", "sglang")}


def likeliest_budget(profile: Path, fit: Fit) -> int:
    """NVIDIA's runs of TensorRT-LLM on H100 do not state theirs."""
    def error(tokens: int) -> float:
        rows = rows_of("trtllm_h100", names_engine=False)
        answers = predict(rows, profile, fit.scratch, f"max_batch_tokens={tokens}")
        return sum(errors(answers, "tpot") + errors(answers, "ttft"))

    return min([2048, 4096, 8192], key=error)


def write_stack(name: str, fit: Fit) -> None:
    """The default with one engine's factors multiplied in, for users who name no engine."""
    stack, engine = STACKS[name]
    default = read_toml(PROFILES / "default.toml")
    factors = default["factors"][engine]
    most = {one.constant: one.most for one in fit.unknowns if one.table[0] != "factors"}

    def scaled(values: dict[str, float]) -> dict[str, float]:
        return {constant: min(most.get(constant, inf), value * factors[constant])
                for constant, value in values.items() if constant in factors}

    path, description = PROFILES / f"{name}.toml", f"{stack}, {CREDIT}"
    tables: Tables = {("architecture", one): scaled(values)
                      for one, values in default["architecture"].items()}
    general = tables["constants",] = scaled(default["constants"])
    if engine == "sglang":
        general["prefill_first"] = 1
    if engine == "trtllm":
        general["batch_tokens"] = likeliest_budget(write_profile(path, description, tables), fit)
    write_profile(path, description, tables)


def main() -> None:
    if not SHARED.is_dir():
        print("skipped: ../shared is absent")
        return
    with tempfile.TemporaryDirectory() as folder:
        fit = Fit(Path(folder))
        point = fit.point_of(PROFILES / "default.toml")
        fit.differentiate(point)
        fit.write(fit.descend(point, steps=5), PROFILES / "default.toml",
                  f"A typical stack and each engine, {CREDIT}")
        for name in STACKS:
            write_stack(name, fit)


if __name__ == "__main__":
    main()

#!/usr/bin/python3
"""Replay KAIST's records of requests, and rewrite their table in docs/accuracy.md."""

import tempfile
from pathlib import Path
from statistics import mean

from program import SHARED, ask, read_table, rewrite, table, write_table
from serving_runs import MEASURED

ENGINE = ["engine=vllm", "gpu=rtx-pro-6000", "max_batch_tokens=2048", "max_batch_seqs=128"]
REPLAYS = {
    # Its cache is stated as 41,408 tokens, of 131,072 bytes each.
    "rtx4090_llama8b": ["llm=llama-3.1-8b", "gpu=rtx-4090", "max_batch_seqs=256",
                        f"kv_memory={41_408 * 131_072} B"],
    "rtxpro6000_llama8b": ["llm=llama-3.1-8b"],
    "rtxpro6000_qwen32b": ["llm=qwen3-32b", "tp=2"],
    "rtxpro6000_qwen30b_moe": ["llm=qwen3-30b-a3b", "attention_dp=2", "ep=2"],
}
FITTED_REQUESTS = 100


def replay(name: str, scratch: Path) -> list[str]:
    path, settings = MEASURED / "replay" / f"{name}.csv", [*ENGINE, *REPLAYS[name]]
    rows = read_table(path)
    unmeasured = [{key: value for key, value in row.items() if not key.startswith("measured_")}
                  for row in rows[FITTED_REQUESTS:]]
    first = write_table(scratch / "first.csv", rows[:FITTED_REQUESTS] + unmeasured)
    ask("calibrate", "serving", first, "-o", scratch / "replay.toml", *settings)

    def gaps(profile: object) -> list[str]:
        ask("eval", "serving", f"trace={path}", f"profile={profile}", *settings,
            "--per-request", scratch / "requests.csv")
        ours = read_table(scratch / "requests.csv")[FITTED_REQUESTS:]
        ratios = [mean(float(row[metric]) for row in ours)
                  / mean(float(row[f"measured_{metric}"]) for row in rows[FITTED_REQUESTS:])
                  for metric in ("tpot_ms", "e2e_ms", "ttft_ms")]
        return [f"{ratio - 1:+.1%}" for ratio in ratios]

    return [f"`{name}`", *gaps(scratch / "replay.toml"), " / ".join(gaps("default"))]


def main() -> None:
    if not SHARED.is_dir():
        print("skipped: ../shared is absent")
        return
    with tempfile.TemporaryDirectory() as folder:
        rows = [replay(name, Path(folder)) for name in REPLAYS]
    rewrite("accuracy.md", {"serving replays": table(
        ["Replay", "TPOT", "End to end", "TTFT", "The same, default profile"], rows)})


if __name__ == "__main__":
    main()

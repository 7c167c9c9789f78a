#!/usr/bin/python3
"""Compare serving's closed form with events, and rewrite those parts of docs/accuracy.md."""

import json
import tempfile
from pathlib import Path
from statistics import median, quantiles

from program import SHARED, Row, ask, percent, rewrite, table

METRICS = ["output_tokens_per_s", "tpot_mean_ms", "ttft_mean_ms"]


def agreement(scratch: Path) -> str:
    rows = []
    traces = [str(SHARED / "inputs" / "traces" / name)
              for name in ("azure_conv.csv", "azure_code.csv", "mooncake_conversation.jsonl")]
    sweeps: dict[str, list[str]] = {
        "validate_serving.toml": [], "validate_serving_open.toml": [],
        "validate_serving_traces.toml": ["--set", f"trace={json.dumps(traces)}"],
        "validate_disaggregated.toml": []}
    for sweep, options in sweeps.items():
        cubes: list[list[Row]] = []
        for fidelity in ("analytic", "event"):
            ask("run", Path(__file__).with_name(sweep), "-o", scratch / "cube.h5", "--force",
                "--fidelity", fidelity, *options)
            cubes.append(ask("export", scratch / "cube.h5"))
        pairs = [pair for pair in zip(*cubes) if all(cell.get("sustainable", 1) for cell in pair)]
        for metric in [*METRICS, "ttft_p99_ms", "tpot_p99_ms", "max_request_rate"]:
            gaps = [abs(a[metric] / b[metric] - 1) for a, b in pairs if b.get(metric)]
            if gaps:
                rows.append([f"`{sweep}`" if metric == METRICS[0] else "", f"`{metric}`",
                             str(len(gaps)), percent(median(gaps)),
                             percent(quantiles(gaps, n=20)[-1]), percent(max(gaps))])
    return table(["Sweep", "Metric", "Cells", "Median", "95th percentile", "Worst"], rows)


def main() -> None:
    if not SHARED.is_dir():
        print("skipped: ../shared is absent")
        return
    with tempfile.TemporaryDirectory() as folder:
        rewrite("accuracy.md", {"serving agreement": agreement(Path(folder))})


if __name__ == "__main__":
    main()

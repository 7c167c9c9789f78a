#!/usr/bin/python3
"""Compare serving's closed form with events, and rewrite those parts of docs/accuracy.md."""

import json
import random
import re
import tempfile
from pathlib import Path
from statistics import median, quantiles

from program import SHARED, Row, ask, read_table, rewrite, table, write_table

MEASURED = SHARED / "measured" / "serving"
TRACES = [str(SHARED / "inputs" / "traces" / name)
          for name in ("azure_conv.csv", "azure_code.csv", "mooncake_conversation.jsonl")]
METRICS = {"output_tokens_per_s": "Throughput", "tpot_mean_ms": "Mean TPOT",
           "ttft_mean_ms": "Mean TTFT", "ttft_p50_ms": "Median TTFT", "ttft_p99_ms": "p99 TTFT",
           "itl_p99_ms": "p99 ITL"}
# A name, a sweep and its options. Only the wide one is compared under overload too.
SWEEPS: list[tuple[str, str, list[str]]] = [
    ("Clients", "validate_serving.toml", []),
    ("Poisson arrivals", "validate_serving_open.toml", []),
    ("Pools, attention-FFN, drafts", "validate_disaggregated.toml", []),
    ("Wide", "validate_serving_wide.toml", ["--sample", "500"]),
    ("Traces", "validate_serving_traces.toml", ["--set", f"trace={json.dumps(TRACES)}"])]
# Of each table, at most this many rows, and fewer where events take long.
MOST_ROWS = 100
COSTLY = {"mlenergy": 30}
RATES_SEARCHED = 16

Pairs = list[tuple[Row, Row]]


def gaps(pairs: Pairs, metric: str) -> str:
    """In percent: the median, the 95th percentile and the worst."""
    found = [100 * abs(a[metric] / b[metric] - 1) for a, b in pairs if b.get(metric)]
    high = quantiles(found, n=20, method="inclusive")[-1]
    return f"{median(found):.1f} / {high:.0f} / {max(found):.0f}"


def line(name: str, pairs: Pairs) -> list[str]:
    return [name, str(len(pairs)), *(gaps(pairs, metric) for metric in METRICS)]


def validated(sweep: str, metrics: list[str], scratch: Path, *options: str) -> Pairs:
    text = Path(__file__).with_name(sweep).read_text()
    store = f"store = {json.dumps([*metrics, 'sustainable'])}"
    (scratch / sweep).write_text(re.sub(r"store = \[[^]]*]", store, text))
    ask("validate", scratch / sweep, "-o", scratch / "cube.h5", "--force", "--metric", metrics[0],
        *options)
    return [(cell, {name: cell[f"{name}_event"] for name in [*metrics, "sustainable"]})
            for cell in ask("export", scratch / "cube.h5")
            if cell.get(metrics[0]) and cell.get(f"{metrics[0]}_event")]


def sweeps(scratch: Path) -> str:
    lines = []
    for name, sweep, options in SWEEPS:
        pairs = validated(sweep, list(METRICS), scratch, *options)
        lines.append(line(name, [pair for pair in pairs if name == "Wide"
                                 or all(cell["sustainable"] for cell in pair)]))
    return table(["Sweep", "Cells", *METRICS.values()], lines)


def highest_rates(scratch: Path) -> str:
    pairs = validated("validate_serving_open.toml", ["max_request_rate"], scratch,
                      "--set", "request_rate=1", "--sample", str(RATES_SEARCHED))
    return (f"On {len(pairs)} layouts and lengths of the second sweep, the gaps in "
            f"`max_request_rate` are {gaps(pairs, 'max_request_rate')}.")


def tables(scratch: Path) -> str:
    lines = []
    for path in sorted(MEASURED.glob("*.csv")):
        rows = read_table(path)
        if "output_len" not in rows[0]:
            continue
        rows = random.Random(0).sample(rows, min(len(rows), COSTLY.get(path.stem, MOST_ROWS)))
        for row in rows:
            if row["llm"].endswith(".json"):
                row["llm"] = MEASURED / row["llm"]
        points = write_table(scratch / "rows.csv", rows)
        closed, events = (ask("eval", "serving", "--points", points, "--fidelity", fidelity)
                          for fidelity in ("analytic", "event"))
        lines.append(line(f"`{path.stem}`", [
            pair for pair in zip(closed, events) if all(row.get("tpot_mean_ms") for row in pair)]))
    return table(["Settings of", "Rows", *METRICS.values()], lines)


def main() -> None:
    if not SHARED.is_dir():
        print("skipped: ../shared is absent")
        return
    with tempfile.TemporaryDirectory() as folder:
        for name, part in {"serving agreement": sweeps, "serving agreement on tables": tables,
                           "serving agreement in rates": highest_rates}.items():
            rewrite("accuracy.md", {name: part(Path(folder))})


if __name__ == "__main__":
    main()

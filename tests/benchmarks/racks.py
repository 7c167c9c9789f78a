#!/usr/bin/python3
"""Rewrite the manual's tables of the racks example's answer, and of the errors on recent GPUs."""

import re
import tempfile
from pathlib import Path
from statistics import median

from program import ROOT, SHARED, Row, ask, percent, rewrite, table
from serving_runs import predict, rows_of

GPUS = ["b200", "b300", "gb200", "gb300", "mi355x", "rtx-pro-6000-server"]
TABLES = [("trtllm_offline", "output_tokens_per_s"), ("inferencex_node", "tpot_mean_ms"),
          ("inferencex_pd", "tpot_p50_ms")]


def without_factors(gpu: str, scratch: Path) -> Path:
    text = (ROOT / "models" / "machine" / "gpus" / f"{gpu}.toml").read_text()
    path = scratch / f"{gpu}.toml"
    path.write_text(re.sub(r"\[kernel_factors\][^[]*|all_to_all_latency = .*\n", "", text))
    return path


def errors(rows: list[Row], metric: str, scratch: Path) -> list[float]:
    return [row[metric] / row[f"measured_{metric}"] - 1
            for row in predict(rows, "default", scratch)]


def lines_of(name: str, metric: str, scratch: Path) -> list[list[str]]:
    rows = [row for row in rows_of(name) if row[f"measured_{metric}"]]
    lines = []
    for gpu in GPUS:
        if not (own := [row for row in rows if row["gpu"] == gpu]):
            continue
        bare = [{**row, "gpu": without_factors(gpu, scratch)} for row in own]
        before, after = (errors(some, metric, scratch) for some in (bare, own))
        lines.append([f"`{name}`, `{metric}`", f"`{gpu}`", str(len(own)),
                      *(percent(median(abs(one) for one in some)) for some in (before, after)),
                      f"{median(after):+.0%}"])
    return lines


def answer(scratch: Path) -> str:
    ask("run", ROOT / "sweeps" / "examples" / "rack_or_nodes.toml", "-o", scratch / "racks.h5")
    fleets: dict[float, dict[str, str]] = {}
    for cell in ask("export", scratch / "racks.h5"):
        fleets.setdefault(cell["tpot_slo"], {})[cell["machine"]] = (
            "${cost_per_million_tokens_usd:.2f}: {best_decode_replicas:.0f} × `{best_decode}`, "
            "{gpus:.0f} GPUs".format(**cell) if cell["status"] == "ok" else "none")
    return table(["`tpot_slo`", *next(iter(fleets.values()))],
                 [[f"{target:g} ms", *row.values()] for target, row in fleets.items()])


def main() -> None:
    if not SHARED.is_dir():
        print("skipped: ../shared is absent")
        return
    with tempfile.TemporaryDirectory() as folder:
        lines = [line for source in TABLES for line in lines_of(*source, Path(folder))]
        fleets = answer(Path(folder))
    header = ["Runs", "GPU", "Rows", "Without kernel factors", "Default", "Bias"]
    rewrite("guides/describe-hardware.md", {"answer": fleets})
    rewrite("accuracy.md", {"by gpu": table(header, lines)})


if __name__ == "__main__":
    main()

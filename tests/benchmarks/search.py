#!/usr/bin/python3
"""Measure search and transfer on IBM's grid of RAG quality, and rewrite docs/accuracy.md."""

import json
import random
import sys
import tempfile
from pathlib import Path
from statistics import mean

from program import SHARED, ask, percent, rewrite, table
from rag_grid import (DATASETS, NAMES, Configuration, benchmark_merits, configuration, missing,
                      qualities, scaled, size_of)

BUDGET, SEEDS, TRANSFER_SEEDS = 20, 30, 6
OLD_HARDWARE = ["--set=gpu=h100-sxm", "--set=gpus=8"]
NEW_HARDWARE = ["--set=gpu=l40s", "--set=gpus=2"]
BENCHMARK = """
model = "external"
external = {{ command = {command}, metrics = ["quality"] }}
search = {{ maximize = ["quality", "1 / (size * (chunk_tokens * top_k + 300))"] }}
[axes]
{axes}
"""
PRICED = """
model = "rag"
rag = {{ evaluator = {command} }}
search = {{ maximize = ["quality", "queries_per_s"] }}
[axes]
{axes}
"""


def write_sweep(text: str, dataset: str, split: str, scratch: Path) -> Path:
    *plain, generators = (sorted(set(column)) for column in zip(*qualities(dataset, split)))

    def beside(generator: object) -> str:
        """The catalogue's nearest LLMs stand in for the grid's."""
        llm = "qwen2.5-14b" if size_of(generator) > 8 else "llama-3.1-8b"
        return f'llm = "{llm}"' if text == PRICED else f"size = {size_of(generator)}"

    cases = ", ".join(f'{{ name = "{one}", variant = "{one}", {beside(one)} }}'
                      for one in generators)
    axes = [f"{name} = {json.dumps(values)}" for name, values in zip(NAMES, plain)]
    command = [sys.executable, "-B", str(Path(__file__).with_name("rag_grid.py")), dataset, split]
    path = scratch / "sweep.toml"
    path.write_text(text.format(command=json.dumps(command),
                                axes="\n".join([*axes, f"generator = [{cases}]"])))
    return path


def rates_in(cube: Path) -> dict[Configuration, float]:
    return {configuration({**row, "variant": row["generator"]}): row.get("queries_per_s", 0)
            for row in ask("export", cube) if row["status"] == "ok"}


def tried(sweep: Path, cube: Path, budget: int, seed: int, *options: object) -> list[Configuration]:
    ask("search", sweep, "-o", cube, "--budget", budget, "--seed", seed, "--threads=1", *options)
    return list(rates_in(cube))


def fresh(path: Path) -> Path:
    path.unlink(missing_ok=True)
    return path


def benchmark(scratch: Path) -> str:
    rows: dict[str, list[float]] = {}
    for dataset in DATASETS:
        for name, split in [("`search`", "dev"), ("`search`, on the `test` splits", "test")]:
            sweep = write_sweep(BENCHMARK, dataset, split, scratch)
            merits = benchmark_merits(dataset, split)
            rows.setdefault(name, []).append(mean(
                missing(merits, tried(sweep, fresh(scratch / "c.h5"), BUDGET, seed))
                for seed in range(SEEDS)))
        merits = benchmark_merits(dataset, "dev")
        rows.setdefault("Random", []).append(mean(
            missing(merits, random.Random(seed).sample(list(merits), BUDGET))
            for seed in range(SEEDS)))
    return table(["Method", "Mean", *DATASETS],
                 [[name, *map(percent, [mean(shares), *shares])] for name, shares in rows.items()])


def transfer(scratch: Path) -> str:
    shares: dict[int, list[list[float]]] = {0: [], 5: [], 10: []}
    for dataset in DATASETS:
        sweep, measured = write_sweep(PRICED, dataset, "dev", scratch), qualities(dataset, "dev")
        ask("run", sweep, "-o", fresh(scratch / "all.h5"), *NEW_HARDWARE)
        rates = rates_in(scratch / "all.h5")
        merits = scaled({one: (measured[one], rate) for one, rate in rates.items()})
        for seed in range(TRANSFER_SEEDS):
            old, new, anew, longer = (fresh(scratch / f"{i}.h5") for i in range(4))
            tried(sweep, old, BUDGET, seed, *OLD_HARDWARE)
            for budget, found in shares.items():
                found.append([missing(merits, cells) for cells in (
                    tried(sweep, new, budget, seed, *NEW_HARDWARE, "--transfer", old),
                    tried(sweep, anew, budget, seed, *NEW_HARDWARE),
                    tried(sweep, longer, BUDGET + budget, seed, *NEW_HARDWARE))])
    return table(["New evaluations", "Transfer", "Afresh", f"Afresh, with {BUDGET} more"],
                 [[str(budget), *(percent(mean(column)) for column in zip(*found))]
                  for budget, found in shares.items()])


def main() -> None:
    if not SHARED.is_dir():
        print("skipped: ../shared is absent")
        return
    with tempfile.TemporaryDirectory() as folder:
        rewrite("accuracy.md", {"search": benchmark(Path(folder))})
        rewrite("accuracy.md", {"transfer": transfer(Path(folder))})


if __name__ == "__main__":
    main()

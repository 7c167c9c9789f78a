#!/usr/bin/python3
"""Measure how many runs the 90% intervals cover, and rewrite their tables in docs/accuracy.md."""

import random
import tempfile
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np

from blind_fits import TABLES, rows_of
from fit_intervals import (QUANTITIES, SETTINGS, blind_errors, blind_with_evidence, half_width,
                           predict, scored, weight_of)
from program import SHARED, Row, ask, rewrite, table, write_table
from serving_fit import architecture_of

DOZEN = 12
DRAWS = 2
FEWEST_SCORED = 4
DEFAULT, CALIBRATED = "Default", "After a dozen rows"


@dataclass(frozen=True)
class Score:
    table: str
    is_covered: bool
    ratio: float
    weight: float


@cache
def has_experts(llm: str) -> bool:
    sizes = ask("llm", llm)
    return bool(sizes["active_parameters"] < 0.8 * sizes["parameters"])


def precision_of(row: Row) -> str:
    return str(row.get("precision") or row.get("weight_dtype") or "bf16").replace("fp16", "bf16")


NOVELTIES: dict[str, Callable[[Row], object]] = {
    "Then another architecture": lambda row: architecture_of(row["gpu"]),
    "Then another precision": precision_of,
    "Then dense against experts":
        lambda row: bool(row.get("experts")) or bool(row.get("llm") and has_experts(row["llm"]))}


def splits(rows: list[Row]) -> Iterator[tuple[str, list[Row], list[Row]]]:
    """What each is called, the rows to calibrate on, and those to score."""
    for draw in range(DRAWS):
        shuffled = random.Random(draw).sample(rows, len(rows))
        yield CALIBRATED, shuffled[:DOZEN], shuffled[DOZEN:]
    for name, kind_of in NOVELTIES.items():
        for kind in sorted({kind_of(row) for row in rows}, key=str)[:2]:
            yield (name, [row for row in shuffled if kind_of(row) == kind][:DOZEN],
                   [row for row in shuffled if kind_of(row) != kind])


def measure(model: str, scratch: Path) -> dict[tuple[str, str], list[Score]]:
    """By quantity and trial."""
    found: dict[tuple[str, str], list[Score]] = defaultdict(list)

    def score(trial: str, name: str, rows: list[Row], profile: Path) -> None:
        answers = predict(model, rows, profile, scratch)
        for quantity, metrics in QUANTITIES[model].items():
            runs = scored(answers, metrics)
            found[quantity, trial] += [
                Score(name, row[f"low_{one}"] <= row[f"measured_{one}"] <= row[f"high_{one}"],
                      row[f"high_{one}"] / row[f"low_{one}"], weight_of(len(runs)))
                for row, one in runs]

    errors = blind_errors(model, scratch)
    for name in TABLES[model]:
        widths = {quantity: half_width(model, own, name) for quantity, own in errors.items()}
        blind = blind_with_evidence(model, name, widths, scratch)
        rows = rows_of(model, name)
        score(DEFAULT, name, rows, blind)
        for trial, fitted, rest in splits(rows):
            if len(fitted) >= DOZEN / 2 and len(rest) >= FEWEST_SCORED:
                ask("calibrate", model, write_table(scratch / "dozen.csv", fitted),
                    f"profile={blind}", *SETTINGS[model], "-o", scratch / "dozen.toml")
                score(trial, name, rest, scratch / "dozen.toml")
    return found


def summary(scores: list[Score]) -> str:
    if not scores:
        return ""
    ratios, weights = np.array(sorted((one.ratio, one.weight) for one in scores)).T
    median = ratios[np.searchsorted(np.cumsum(weights), weights.sum() / 2)]
    covered = sum(one.weight for one in scores if one.is_covered) / weights.sum()
    return f"{covered:.0%} at {median:.2f}"


def worst_tables(scores: list[Score]) -> str:
    shares = sorted((np.mean([one.is_covered for one in scores if one.table == name]), name)
                    for name in {one.table for one in scores})
    return ", ".join(f"`{name}` {share:.0%}" for share, name in shares[:3])


def main() -> None:
    if not SHARED.is_dir():
        print("skipped: ../shared is absent")
        return
    with tempfile.TemporaryDirectory() as folder:
        found = measure("training", Path(folder)) | measure("serving", Path(folder))
    quantities = [quantity for own in QUANTITIES.values() for quantity in own]
    rewrite("accuracy.md", {
        "coverage": table(["Profile", *quantities], [
            [trial, *(summary(found.get((quantity, trial), [])) for quantity in quantities)]
            for trial in (DEFAULT, CALIBRATED, *NOVELTIES)]),
        "least covered": table(["Least covered", DEFAULT, CALIBRATED], [
            [quantity, *(worst_tables(found[quantity, trial]) for trial in (DEFAULT, CALIBRATED))]
            for quantity in quantities])})


if __name__ == "__main__":
    main()

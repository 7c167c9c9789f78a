#!/usr/bin/python3
"""Record the evidence of the default profiles: what their runs covered, and the half-width that
holds nine in ten of the runs of a table that was left out. Run it after fitting either again."""

import re
import tempfile
from math import log, sqrt
from pathlib import Path

import numpy as np

from blind_fits import TABLES, blind_profile, rows_of
from program import ROOT, SHARED, Row, ask, write_table
from serving_fit import FITTED_TABLES
from serving_runs import KINDS
from training_runs import BEHIND_DEFAULT, NANOTRON, NO_MEMORY_LIMIT

# A row is scored on the first of a quantity's metrics that it has.
QUANTITIES = {"training": {"step_time": ["step_time_s"]},
              "serving": {name: KINDS[name] for name in ("tpot", "throughput", "ttft")}}
FITTED = {"training": [source.name for source in BEHIND_DEFAULT], "serving": FITTED_TABLES}
SETTINGS: dict[str, list[str]] = {"training": [NO_MEMORY_LIMIT], "serving": []}
# Training leaves some room for a stack as far off as Nanotron, whose runs are not counted.
COVERED = {"training": 0.92, "serving": 0.9}


def predict(model: str, rows: list[Row], profile: object, scratch: Path) -> list[Row]:
    answers: list[Row] = ask("eval", model, "--points", write_table(scratch / "rows.csv", rows),
                             f"profile={profile}", *SETTINGS[model])
    return answers


def scored(answers: list[Row], metrics: list[str]) -> list[tuple[Row, str]]:
    return [(row, metric) for row in answers
            if (metric := next((one for one in metrics if row.get(f"measured_{one}")), None))]


def blind_with_evidence(model: str, table: str, half_widths: dict[str, float],
                        scratch: Path) -> Path:
    others = [other for other in FITTED[model] if other != table]
    path = scratch / "blind.toml"
    path.write_text(with_evidence(model, blind_profile(model, table), others, half_widths, scratch))
    return path


def blind_errors(model: str, scratch: Path) -> dict[str, dict[str, list[float]]]:
    """By quantity and table, the least half-width with which each run would be covered.
    Nanotron's runs search for layouts, and most are layouts that nobody would run."""
    def needed(row: Row, metric: str) -> float:
        error = log(row[f"measured_{metric}"] / row[metric])
        added = log(row[f"{'high' if error > 0 else 'low'}_{metric}"] / row[metric])
        # A queue widens a serving interval in another way, and is not counted on.
        return sqrt(max(0, error**2 - (0 if row.get("request_rate") else added**2)))

    found: dict[str, dict[str, list[float]]] = {quantity: {} for quantity in QUANTITIES[model]}
    for table in TABLES[model]:
        bare = blind_with_evidence(model, table, dict.fromkeys(found, 0.0), scratch)
        answers = predict(model, rows_of(model, table), bare, scratch)
        for quantity, metrics in QUANTITIES[model].items():
            if table != NANOTRON.name and (runs := scored(answers, metrics)):
                found[quantity][table] = [needed(row, metric) for row, metric in runs]
    return found


def weight_of(rows: int) -> float:
    """Rows of one table share their errors, so a table counts as fifty at most."""
    return min(1, 50 / rows)


def half_width(model: str, errors: dict[str, list[float]], without: str = "") -> float:
    sizes, weights = np.array(sorted(
        (error, weight_of(len(own))) for table, own in errors.items() if table != without
        for error in own)).T
    return float(sizes[np.searchsorted(np.cumsum(weights), COVERED[model] * weights.sum())])


def with_evidence(model: str, profile: Path, tables: list[str], half_widths: dict[str, float],
                  scratch: Path) -> str:
    """A typical stack has no error of its own, and no run of it is the user's."""
    constants = profile.read_text().split("\n[evidence]")[0]
    (scratch / "bare.toml").write_text(constants)
    paths = [write_table(scratch / f"{table}.csv", rows_of(model, table)) for table in tables]
    ask("calibrate", model, *paths, f"profile={scratch / 'bare.toml'}", *SETTINGS[model],
        "--no-fit", "-o", scratch / "tested.toml")
    evidence = (scratch / "tested.toml").read_text().split("\n[evidence]")[1]
    evidence = re.sub(r"(?m)^error\..*\n", "", evidence.split("anchors = [")[0])
    return f"{constants}\n[evidence]{evidence}" + "".join(
        f"half_width.{quantity} = {width:.3f}\n" for quantity, width in half_widths.items())


def main() -> None:
    if not SHARED.is_dir():
        print("skipped: ../shared is absent")
        return
    with tempfile.TemporaryDirectory() as folder:
        for model, tables in FITTED.items():
            errors = blind_errors(model, Path(folder))
            widths = {quantity: half_width(model, own) for quantity, own in errors.items()}
            default = ROOT / "models" / model / "profiles" / "default.toml"
            default.write_text(with_evidence(model, default, tables, widths, Path(folder)))
            print(model, widths)


if __name__ == "__main__":
    main()

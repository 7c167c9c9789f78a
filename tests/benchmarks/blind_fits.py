"""For each table of measured runs, a default profile that was fitted without it.

The fits take minutes, so they are kept in the folder that ISOPLETH_BLIND_FITS names, if it names
one. Empty that folder when a model changes.
"""

import os
import tempfile
from functools import cache
from pathlib import Path

import serving_runs
import training_runs
from program import Row
from serving_fit import PROFILES, Fit, Vector

SCRATCH = tempfile.TemporaryDirectory()
FOLDER = Path(os.environ.get("ISOPLETH_BLIND_FITS", SCRATCH.name))
SOURCES = {source.name: source for source in [*training_runs.WITH_PROFILES, *training_runs.GUESSED]}
TABLES = {"training": list(SOURCES), "serving": serving_runs.TABLES}


def rows_of(model: str, table: str) -> list[Row]:
    return SOURCES[table].rows() if model == "training" else serving_runs.rows_of(table)


@cache
def serving_fit() -> tuple[Fit, Vector]:
    fit = Fit(Path(SCRATCH.name))
    shipped = fit.point_of(PROFILES / "default.toml")
    fit.differentiate(shipped)
    return fit, shipped


def blind_profile(model: str, table: str) -> Path:
    path = FOLDER / model / f"{table}.toml"
    if path.exists():
        return path
    path.parent.mkdir(parents=True, exist_ok=True)
    if model == "serving":
        fit, shipped = serving_fit()
        return fit.write(fit.descend(shipped, steps=4, without=table), path)
    others = [source for source in training_runs.BEHIND_DEFAULT if source.name != table]
    training_runs.fit_default(others, path)
    return path

"""Evaluates points, fits profiles to measured ones, and lists what is built in."""

from __future__ import annotations

import os
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from . import _core, _text
from ._call import InputError, Progress, as_frame, as_mapping, new_call
from ._model import Model, name_and_models
from ._text import Names, Path

if TYPE_CHECKING:
    from pandas import DataFrame


def _query(name: str, values: Mapping[str, object], fidelity: str | None, seed: int = 0,
           with_metrics: Names = ()) -> _core.PointQuery:
    return _core.PointQuery(name, _text.assignments(values), fidelity, _text.text(seed),
                            _text.listed(with_metrics))


def evaluate(model: str | Model, /, *, fidelity: str | None = None, seed: int = 0,
             with_metrics: Names = (), timeline: Path | None = None,
             per_request: Path | None = None, periods: Path | None = None,
             from_file: Path | None = None, **values: object) -> dict[str, Any]:
    """One point, with the keys of `isopleth eval --format json`."""
    name, own = name_and_models(model)
    return as_mapping(_core.evaluate(new_call(own),
                                     _query(name, values, fidelity, seed, with_metrics),
                                     _text.optional(timeline), _text.optional(per_request),
                                     _text.optional(periods), _text.optional(from_file)))


def launch(model: str, /, *, checkpoint: Path = "", **values: object) -> str:
    """The shell script that starts a plan in its `framework` or `engine`."""
    answer = _core.launch(new_call(), _query(model, values, None), os.fspath(checkpoint))
    return str(as_mapping(answer)["command"])


def evaluate_points(model: str | Model, points: DataFrame, /, *, fidelity: str | None = None,
                    seed: int = 0, with_metrics: Names = (), keep: Names = (),
                    progress: Progress = True, **values: object) -> DataFrame:
    """Each row of `points`, with its results beside it. A row's values win over `values`."""
    import pandas

    name, own = name_and_models(model)
    try:
        points = pandas.DataFrame(points)
    except (TypeError, ValueError) as error:
        raise InputError(f"the points must be a DataFrame, or make one: {error}") from error
    columns = []
    for header, column in points.items():
        try:
            codes, distinct = column.factorize()
        except TypeError:  # It holds lists, say.
            codes, distinct = column.astype(str).factorize()
        labels = [_text.text(value).strip() for value in distinct.tolist()]
        if "" in labels:
            codes[pandas.Series(codes).isin([i for i, x in enumerate(labels) if not x])] = -1
        columns.append((str(header), labels, codes))
    units, metrics, outcomes = _core.evaluate_frame(
        new_call(own, progress), _query(name, values, fidelity, seed, with_metrics), columns,
        len(points), _text.listed(keep))

    frame = pandas.DataFrame(metrics, index=points.index, columns=list(units), copy=False)
    # The results of an export give way to the new ones.
    leading = [(header, column.array) for header, column in points.items()
               if header not in units and header not in outcomes]
    leading += [(header, pandas.Categorical.from_codes(*both)) for header, both in outcomes.items()]
    for place, (header, array) in enumerate(leading):
        frame.insert(place, header, array, allow_duplicates=True)
    frame.attrs["units"] = {metric: unit for metric, unit in units.items() if unit}
    return frame


def calibrate(model: str, /, *tables: Path | DataFrame, output: Path, keep: Names = (),
              only: Mapping[str, object] | None = None, description: str | None = None,
              fidelity: str | None = None, fit: bool = True, cross_validation: bool = True,
              **values: object) -> dict[str, Any]:
    """Fits a profile to files or frames of measurements, and writes it to `output`."""
    if not tables:
        raise InputError("give one or more tables or logs to calibrate on")
    paths, frames = [], {}
    for number, table in enumerate(tables, 1):
        if isinstance(table, (str, os.PathLike)):
            paths.append(os.fspath(table))
        else:
            paths.append(f"<table {number}>.csv")
            frames[paths[-1]] = table.to_csv(index=False)
    return as_mapping(_core.calibrate(new_call(), _query(model, values, fidelity), paths,
                                      os.fspath(output), _text.listed(keep),
                                      _text.assignments(only), description, fit, cross_validation,
                                      frames))


def models(model: str | Model | None = None) -> DataFrame:
    """The built-in models, or one model's parameters and metrics."""
    name, own = (None, []) if model is None else name_and_models(model)
    return as_frame(_core.models(new_call(own), name))


def catalog(kind: str) -> DataFrame:
    """The built-in "gpus", "llms" or "profiles"."""
    return as_frame(_core.catalog(new_call(), kind))

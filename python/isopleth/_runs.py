"""Runs sweeps into cubes, on threads or on the MPI ranks that the interpreter was started on."""

from __future__ import annotations

import atexit
import functools
import os
import sys
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Protocol

from . import _core, _text
from ._call import InputError, Progress, as_frame, as_mapping, new_call
from ._model import Model, name_and_models
from ._text import Names, Path

if TYPE_CHECKING:
    from pandas import DataFrame

# A file, or a mapping with a file's tables.
Sweep = Path | Mapping[str, object]

# A child finds this very package, however its parent did.
CHILD_COMMAND = [sys.executable, "-c",
                 "import sys; sys.path.insert(0, sys.argv[1]); "
                 "import isopleth; isopleth._core.serve_parent()",
                 os.path.dirname(os.path.dirname(os.path.abspath(__file__)))]


class Communicator(Protocol):
    """Such as mpi4py's."""

    def py2f(self) -> int: ...


@functools.cache
def _process() -> _core.Process:
    process = _core.Process()
    atexit.register(process.end)
    return process


@dataclass
class Run:
    """The options that `run`, `validate` and `search` share."""

    sweep: Sweep
    cube: Path
    set: Mapping[str, object] | None = None
    fidelity: str | None = None
    seed: int | None = None
    models: Iterable[Model] = ()
    threads: int | str | None = None
    force: bool = False
    time_limit: str | float | None = None
    cell_time_limit: str | float | None = None
    reuse: Path | None = None
    retry_failed: bool = False
    same_answers: bool = False
    comm: Communicator | None = None
    progress: Progress = True

    def source(self) -> tuple[_core.SweepSource, list[Model]]:
        own = list(self.models)
        contents = None
        if isinstance(self.sweep, Mapping):
            tables = dict(self.sweep)
            if "model" in tables:
                tables["model"], named = name_and_models(tables["model"])
                own += [model for model in named if model not in own]
            path, contents = "<sweep>", _text.toml(tables)
        else:
            path = os.fspath(self.sweep)
        overrides = [f"{name}={value if isinstance(value, str) else _text.toml_value(value)}"
                     for name, value in (self.set or {}).items()]
        seed = _text.optional(self.seed)
        return _core.SweepSource(path, contents, overrides, self.fidelity, seed), own

    def start(self) -> tuple[_core.Call, _core.Host, _core.RunRequest]:
        source, own = self.source()
        request = _core.RunRequest(
            source, os.fspath(self.cube), _text.optional(self.threads), self.force,
            _text.duration(self.time_limit), _text.duration(self.cell_time_limit),
            _text.optional(self.reuse), self.retry_failed, self.same_answers)
        # A child process cannot call a function of this one.
        host = _process().new_host(None if self.comm is None else self.comm.py2f(),
                                   [] if own else CHILD_COMMAND)
        return new_call(own, self.progress), host, request


def _summary(answer: _core.Answer) -> dict[str, Any]:
    fields = as_mapping(answer)
    return {"finished": True, **fields} if fields else {}


def run(sweep: Sweep, cube: Path, **options: Any) -> dict[str, Any]:
    """Runs a sweep into a cube, and returns its counts. The same call resumes a stopped run.

    The options are those of the command: set, fidelity, seed, threads, force, time_limit,
    cell_time_limit, reuse, retry_failed and same_answers; and also models, comm and progress.
    Under MPI every rank calls it, and all but the first get an empty mapping.
    """
    return _summary(_core.run(*Run(sweep, cube, **options).start()))


def search(sweep: Sweep, cube: Path, *, budget: int, transfer: Path | None = None,
           **options: Any) -> dict[str, Any]:
    """Finds a Pareto front within a budget of evaluations. It takes the options of `run`."""
    return _summary(_core.search(*Run(sweep, cube, **options).start(), _text.text(budget),
                                 _text.optional(transfer)))


def validate(sweep: Sweep, cube: Path, *, metric: Names = (), sample: int | None = None,
             tolerance: str | float | None = None, minimize: str | None = None,
             maximize: str | None = None, where: Names = (), per: Names = (),
             include_misses: bool = False, **options: Any) -> dict[str, Any]:
    """Runs a sweep at both fidelities, and returns how they differ. It takes `run`'s options."""
    choice = None
    if minimize or maximize:
        choice = _core.BestQuestion(minimize, maximize, _text.listed(where), _text.listed(per),
                                    None, None, None, include_misses)
    elif where or per:
        raise InputError("per and where go with minimize or maximize")
    answer = _core.validate(*Run(sweep, cube, **options).start(), _text.listed(metric),
                            _text.optional(sample), _text.optional(tolerance), choice)
    summary = _summary(answer)
    if tolerance is not None and summary.get("finished"):
        summary["within_tolerance"] = answer[-1]
    return summary


def assemble(cube: Path, output: Path | None = None) -> dict[str, Any]:
    """Writes what an unfinished run has so far as a cube, and keeps the journal."""
    return as_mapping(_core.assemble(new_call(), os.fspath(cube), _text.optional(output)))


def plan(sweep: Sweep, *, set: Mapping[str, object] | None = None, fidelity: str | None = None,
         seed: int | None = None, models: Iterable[Model] = ()) -> dict[str, Any]:
    """Checks a sweep, and estimates its time and disk."""
    source, own = Run(sweep, "", set, fidelity, seed, models).source()
    return as_mapping(_core.plan(new_call(own), source))


def suggest(sweep: Sweep, *, runs: int | None = None, max_gpus: int | None = None,
            candidates: Path | None = None, keep: Names = (), output: Path | None = None,
            set: Mapping[str, object] | None = None, seed: int | None = None) -> DataFrame:
    """The runs that would most narrow a sweep's answer. Filled in, they go to `calibrate`."""
    source, own = Run(sweep, "", set, seed=seed).source()
    return as_frame(_core.suggest(new_call(own), source, _text.optional(runs),
                                  _text.optional(max_gpus), _text.optional(candidates),
                                  _text.listed(keep), _text.optional(output)))


def recommend(model: str, /, *, output: Path, gpu: Names = (), from_file: Path | None = None,
              checkpoint: Path = "", threads: int | str | None = None, force: bool = False,
              comm: Communicator | None = None, progress: Progress = True,
              **values: object) -> DataFrame:
    """The best plan and its alternatives, the pick first. The study is left in `output`."""
    kinds = ",".join(_text.listed(gpu))
    host = _process().new_host(None if comm is None else comm.py2f(), CHILD_COMMAND)
    return as_frame(_core.recommend(
        new_call((), progress), host, model, _text.assignments({**values, "gpu": kinds or None}),
        os.fspath(output), _text.optional(from_file), os.fspath(checkpoint),
        _text.optional(threads), force))

"""Fits one profile to many tables of serving runs at once.

The loss is that of `calibrate`: soft L1 of log errors, with a log-normal prior about the untuned
profile. But one set of derivatives serves many steps and many choices of tables, which makes it
practical to leave out each table in turn.
"""

import re
import tomllib
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from program import ROOT, Row
from serving_runs import ENGINES, TABLES, metric_of, predict, rows_of

SERVING = ROOT / "models" / "serving"
PROFILES = SERVING / "profiles"
WEIGHTS = {"throughput": 0.7, "tpot": 1.0, "ttft": 0.3, "energy": 0.8, "power": 0.5}
RUNS_IN_A_TABLE = 18
TYPICAL_ERROR = 0.05
# Of a constant's spread, in an engine's factor on it. Engines share many kernels.
FOR_EFFICIENCIES, FOR_OVERHEADS = 0.4, 0.7
# What its routers hit decides its times, and the state of its caches was not recorded.
FITTED_TABLES = [name for name in TABLES if name != "llmd_routing"]

HELD = [
    # A fit would take TensorRT-LLM's optional delayed batching for this. But that also keeps
    # clients of equal lengths in a convoy, which its other runs do not show.
    ("admission_steps", "constants"), ("admission_steps", "trtllm"),
    # Few runs name no engine, so these stay near the timings of DeepEP and of the H200's kernels.
    ("nic_exchange_us", "constants"), ("activation_passes", "constants"),
    ("block_scale_efficiency", "hopper"), ("expert_efficiency", "hopper"),
    ("latent_efficiency", "hopper"),
    # Every run on pools names its engine.
    ("pool_router_ms", "constants")]

Vector = NDArray[np.float64]
Tables = dict[tuple[str, ...], dict[str, float]]


@dataclass(frozen=True)
class Unknown:
    """A profile holds it in `table`: the constants, an architecture, or an engine's factors."""
    constant: str
    table: tuple[str, ...]
    start: float
    spread: float
    most: float

    def sets(self, constant: str, architecture: str, engine: str) -> bool:
        return self.constant == constant and self.table in (
            ("constants",), ("architecture", architecture), ("factors", engine))


def read_toml(path: Path) -> dict[str, Any]:
    return tomllib.loads(path.read_text())


def write_profile(path: Path, description: str, tables: Tables) -> Path:
    text = f'format_version = 2\nmodel = "serving"\ndescription = "{description}"\n'
    for table in sorted(tables, key=lambda table: (len(table), table)):
        text += f"\n[{'.'.join(table)}]\n" + "".join(
            f"{name} = {value:.4g}\n" for name, value in tables[table].items())
    path.write_text(text)
    return path


@cache
def architecture_of(gpu: str) -> str:
    path = ROOT / "models" / "machine" / "gpus" / f"{gpu.removesuffix('.toml')}.toml"
    return str(read_toml(path)["architecture"])


def is_efficiency(constant: str) -> bool:
    return constant.endswith(("_efficiency", "_streaming"))


def declared_unknowns(architectures: list[str]) -> list[Unknown]:
    """From the table in constants.cpp. Timings say next to nothing about memory."""
    source = (SERVING / "constants.cpp").read_text()
    by_architecture, by_engine = (re.findall(r"::(\w+)", names) for names in re.findall(
        r"by_(?:architecture|engine) = \{(.*?)\}", source, re.S))
    profile = read_toml(PROFILES / "untuned.toml")
    untuned, factors = profile["constants"], profile["factors"]
    unknowns = []
    for name, most, spread in re.findall(r'"(\w+)", "\w*", \S+, (\S+), (\S+),\n', source):
        if float(spread) == 0 or untuned[name] <= 0 or name.endswith(("_gb", "_bytes", "_tokens")):
            continue
        tables: list[tuple[str, ...]] = [("constants",)]
        if name in by_architecture:
            tables = [("architecture", one) for one in architectures]
        unknowns += [Unknown(name, table, untuned[name], float(spread), float(most))
                     for table in tables]
        share = FOR_EFFICIENCIES if is_efficiency(name) else FOR_OVERHEADS
        unknowns += [Unknown(name, ("factors", engine), factors.get(engine, {}).get(name, 1),
                             share * float(spread), 1e3)
                     for engine in sorted(set(ENGINES.values())) if name in by_engine]
    return [one for one in unknowns if (one.constant, one.table[-1]) not in HELD]


def is_fitted(row: Row, kind: str) -> bool:
    """With pools, the published energy is not that of all the GPUs."""
    return metric_of(row, kind) is not None and not (kind == "energy" and row.get("architecture"))


def only_fitted(row: Row) -> Row:
    """Its parameters, and the measurements that are fitted."""
    fitted = {f"measured_{metric_of(row, kind)}" for kind in WEIGHTS if is_fitted(row, kind)}
    return {column: value for column, value in row.items()
            if column in fitted or not column.startswith(("measured_", "note", "peer_"))}


def worth_of(table: str) -> float:
    """Those of InferenceX and NVIDIA each span many stacks. The older ones are fitted twice."""
    worth = 1.6 if table.startswith(("inferencex", "trtllm")) else 1
    return 0.6 * worth if table in ENGINES else worth


class Fit:
    """A point is a vector of the unknowns' distances from their starts, in spreads."""

    def __init__(self, scratch: Path) -> None:
        self.scratch = scratch
        # The older tables count twice: with their engine, and for users who name none.
        parts = [(name, rows_of(name)) for name in FITTED_TABLES]
        parts += [(name, rows_of(name, names_engine=False)) for name in ENGINES]
        self.rows = [only_fitted(row) for _, rows in parts for row in rows]
        shares = [(name, worth_of(name) / len(rows)) for name, rows in parts for _ in rows]
        self.measured = [(i, kind) for i, row in enumerate(self.rows)
                         for kind in WEIGHTS if is_fitted(row, kind)]
        self.tables = np.array([shares[i][0] for i, _ in self.measured])
        self.weights = np.array([RUNS_IN_A_TABLE * shares[i][1] * WEIGHTS[kind]
                                 for i, kind in self.measured])
        architectures = {gpu: architecture_of(gpu) for gpu in {row["gpu"] for row in self.rows}}
        self.unknowns = declared_unknowns(sorted(set(architectures.values())))
        platforms = [(architectures[self.rows[i]["gpu"]], self.rows[i].get("engine", ""))
                     for i, _ in self.measured]
        self.spreads = np.array([one.spread for one in self.unknowns])
        self.upper = np.log([one.most / one.start for one in self.unknowns]) / self.spreads
        self.constants = list(dict.fromkeys(one.constant for one in self.unknowns))
        # For each architecture and engine: its measurements, and how a point moves its constants.
        self.platforms = [(np.array([found == platform for found in platforms]),
                           np.array([[one.spread * one.sets(name, *platform)
                                      for one in self.unknowns] for name in self.constants]))
                          for platform in sorted(set(platforms))]
        # A time falls as an efficiency rises, and a throughput as a time does.
        self.powers = np.array([-1 if is_efficiency(name) else 1 for name in self.constants])
        self.senses = np.array([-1 if kind == "throughput" else 1 for _, kind in self.measured])
        self.anchor = np.zeros(len(self.unknowns))
        self.slopes = np.zeros((len(self.measured), len(self.constants)))

    def point_of(self, profile: Path) -> Vector:
        def value(one: Unknown) -> float:
            table = held
            for key in one.table:
                table = table.get(key, {})
            return float(table.get(one.constant, one.start))

        held = read_toml(profile)
        return np.array(np.log([value(one) / one.start for one in self.unknowns]) / self.spreads)

    def tables_at(self, point: Vector) -> Tables:
        tables: Tables = {("constants",): read_toml(PROFILES / "untuned.toml")["constants"]}
        for one, distance in zip(self.unknowns, point):
            value = min(one.most, one.start * np.exp(one.spread * distance))
            tables.setdefault(one.table, {})[one.constant] = value
        return tables

    def write(self, point: Vector, path: Path, description: str = "") -> Path:
        return write_profile(path, description, self.tables_at(point))

    def residuals(self, point: Vector) -> Vector:
        return self.residuals_with(self.tables_at(point))

    def residuals_with(self, tables: Tables, wanted: NDArray[np.bool_] | None = None) -> Vector:
        """Zero for measurements that are not `wanted`, and for runs that are refused."""
        chosen = [place for place in range(len(self.measured)) if wanted is None or wanted[place]]
        rows = sorted({self.measured[place][0] for place in chosen})
        profile = write_profile(self.scratch / "trial.toml", "", tables)
        answers = dict(zip(rows, predict([self.rows[i] for i in rows], profile, self.scratch)))
        result = np.zeros(len(self.measured))
        for place in chosen:
            answer = answers[self.measured[place][0]]
            metric = metric_of(answer, self.measured[place][1])
            if metric and answer[metric]:
                result[place] = np.log(answer[metric] / answer[f"measured_{metric}"])
        return result

    def differentiate(self, point: Vector) -> None:
        """No run has two values of a constant, so one evaluation gives the slopes of all."""
        step = -0.06
        here = self.residuals(point)
        is_energy = np.array([kind in ("energy", "power") for _, kind in self.measured])
        for column, constant in enumerate(self.constants):
            wanted = is_energy | (not constant.endswith("_power"))
            moved = self.tables_at(point)
            for table, values in moved.items():
                if table[0] != "factors" and constant in values:
                    values[constant] *= np.exp(step)
            # A batch that gains or loses a request makes a jump, which is no slope.
            self.slopes[:, column] = wanted * np.clip(
                (self.residuals_with(moved, wanted) - here) / step, -2, 2)
        self.anchor = point

    def extrapolate(self, point: Vector) -> tuple[Vector, Vector]:
        """The residuals' change since the last derivatives, and their slopes in each constant.

        Times are nearly sums of overheads and of work over efficiencies, and are taken to be so.
        """
        ratios = np.ones(self.slopes.shape)
        for own, moves in self.platforms:
            ratios[own] = np.exp(self.powers * (moves @ (point - self.anchor)))
        shares = self.senses[:, None] * self.slopes * self.powers
        times = np.maximum(0.1, 1 + (shares * (ratios - 1)).sum(axis=1))
        return self.senses * np.log(times), self.slopes * ratios / times[:, None]

    def descend(self, point: Vector, steps: int, without: str = "") -> Vector:
        """Along the last derivatives, for as long as the true loss falls."""
        weights = self.weights * (self.tables != without)
        residuals = self.residuals(point)
        damping = 0.5
        for _ in range(steps):
            trial = self.extrapolated_optimum(point, residuals, weights, damping)
            found = self.residuals(trial)
            if loss(trial, found, weights) < loss(point, residuals, weights):
                point, residuals = trial, found
            else:
                damping *= 8
        return point

    def extrapolated_optimum(self, point: Vector, residuals: Vector, weights: Vector,
                             damping: float) -> Vector:
        at_anchor = residuals - self.extrapolate(point)[0]
        trial = point
        for _ in range(10):
            change, slopes = self.extrapolate(trial)
            expected = at_anchor + change
            trust = weights / softened(expected) / TYPICAL_ERROR**2
            gradient = trial + damping * (trial - point)
            curvature = (1 + damping) * np.eye(len(point))
            for own, moves in self.platforms:
                weighted = slopes[own].T * trust[own]
                gradient += moves.T @ (weighted @ expected[own])
                curvature += moves.T @ (weighted @ slopes[own]) @ moves
            free = (trial < self.upper - 1e-9) | (gradient > 0)
            move = np.zeros(len(point))
            move[free] = np.linalg.solve(curvature[np.ix_(free, free)], gradient[free])
            trial = np.minimum(self.upper, trial - np.clip(move, -1, 1))
        return trial


def softened(residuals: Vector) -> Vector:
    return np.array(np.hypot(1, residuals / TYPICAL_ERROR))


def loss(point: Vector, residuals: Vector, weights: Vector) -> float:
    return float(2 * weights @ (softened(residuals) - 1) + point @ point)

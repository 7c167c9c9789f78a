#!/usr/bin/python3
"""Fit the law of the loss with each LLM left out in turn, and rewrite docs/accuracy.md's table."""

import tempfile
from pathlib import Path
from statistics import mean

from scipy.optimize import least_squares  # type: ignore[import]

from loss_runs import BATCH_TABLES, DILOCO_TABLES, Run, excess_errors, mean_size, predict, read_runs
from program import SHARED, rewrite, table

# Round values to start from, so that a fit owes nothing to the shipped one.
OF_BATCHES = {"irreducible_loss": 1.5, "parameter_loss": 0.4, "token_loss": 0.4,
              "expert_exponent": 0.3, "best_batch_tokens": 1e6, "batch_waste": 0.1}
OF_DILOCO = {"replica_waste": 0.1, "interval_exponent": 0.5}
TYPICAL_ERROR = 0.005
# The runs of one LLM and length share most of their error, which therefore counts for less.
SHARED_WEIGHT = 0.4


def write_profile(constants: dict[str, float], scratch: Path) -> Path:
    path = scratch / "loss.toml"
    path.write_text('model = "training"\n[constants]\n'
                    + "".join(f"{name} = {value}\n" for name, value in constants.items()))
    return path


def residuals(runs: list[Run], predicted: list[float]) -> list[float]:
    if runs[0].table in DILOCO_TABLES:
        return excess_errors(runs, predicted)
    groups: dict[object, list[float]] = {}
    for run, loss in zip(runs, predicted):
        groups.setdefault((run.llm, run.tokens), []).append(loss - run.loss)
    return [error - (1 - SHARED_WEIGHT) * mean(errors)
            for errors in groups.values() for error in errors]


def fit(runs: list[Run], start: dict[str, float], scratch: Path) -> dict[str, float]:
    def constants(factors: list[float]) -> dict[str, float]:
        return {name: value * factor for (name, value), factor in zip(start.items(), factors)}

    found = least_squares(
        lambda factors: residuals(runs, predict(runs, write_profile(constants(factors), scratch),
                                                scratch)),
        [1.0] * len(start), bounds=(0.05, 3), loss="soft_l1", f_scale=TYPICAL_ERROR,
        diff_step=1e-4, ftol=1e-4)
    return constants(found.x)


def blind(runs: list[Run], start: dict[str, float], scratch: Path) -> dict[Run, float]:
    predicted: dict[Run, float] = {}
    for llm in {run.llm for run in runs}:
        constants = fit([run for run in runs if run.llm != llm], start, scratch)
        left_out = [run for run in runs if run.llm == llm]
        losses = predict(left_out, write_profile(constants, scratch), scratch)
        predicted.update(zip(left_out, losses))
    return predicted


def scores(runs: list[Run], predicted: dict[Run, float]) -> list[str]:
    losses = [predicted[run] for run in runs]
    absolute = mean_size([loss - run.loss for run, loss in zip(runs, losses)])
    return [f"{absolute:.3f}" if runs[0].table in BATCH_TABLES else "",
            f"{mean_size(excess_errors(runs, losses)):.3f}"]


def main() -> None:
    if not SHARED.is_dir():
        print("skipped: ../shared is absent")
        return
    runs = read_runs()
    left_out: dict[Run, float] = {}
    with tempfile.TemporaryDirectory() as folder:
        scratch = Path(folder)
        shipped = dict(zip(runs, predict(runs, "default", scratch)))
        for tables, start in [(BATCH_TABLES, OF_BATCHES), (list(DILOCO_TABLES), OF_DILOCO)]:
            chosen = [run for run in runs if run.table in tables]
            print("Fitted to all:", fit(chosen, start, scratch))
            left_out.update(blind(chosen, start, scratch))
    groups = {f"`{name}`": [name] for name in BATCH_TABLES} | {"**Both**": BATCH_TABLES} | {
        f"`{name}`": [name] for name in DILOCO_TABLES}
    rows = []
    for label, tables in groups.items():
        chosen = [run for run in runs if run.table in tables]
        rows.append([label, str(len(chosen)), *scores(chosen, left_out), *scores(chosen, shipped)])
    rewrite("accuracy.md", {"loss": table(
        ["Runs", "Rows", "Loss, blind", "Excess, blind", "Loss, in-sample", "Excess, in-sample"],
        rows)})


if __name__ == "__main__":
    main()

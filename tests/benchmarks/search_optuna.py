"""Optuna on the search benchmark. Run it with a Python that has optuna, scipy and torch."""

import warnings
from statistics import mean

import optuna  # type: ignore[import]

from program import percent, rewrite, table
from rag_grid import DATASETS, NAMES, NUMBERS, Configuration, Merits, benchmark_merits, missing

BUDGET, SEEDS = 20, 30
MOST_TRIALS = 10 * BUDGET


def tried_by(sampler: object, merits: dict[Configuration, Merits]) -> list[Configuration]:
    """A repeated configuration is answered, and not counted. Numbers keep their order."""
    values = [sorted(set(column)) for column in zip(*merits)]
    study = optuna.create_study(directions=["maximize"] * 2, sampler=sampler)
    tried: set[Configuration] = set()
    while len(tried) < BUDGET and len(study.trials) < MOST_TRIALS:
        trial = study.ask()
        one = tuple(choices[trial.suggest_int(name, 0, len(choices) - 1)] if name in NUMBERS
                    else trial.suggest_categorical(name, choices)
                    for name, choices in zip(NAMES, values))
        study.tell(trial, merits[one])
        tried.add(one)
    return list(tried)


def main() -> None:
    warnings.simplefilter("ignore")
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    rows = []
    for sampler in (optuna.samplers.TPESampler, optuna.samplers.GPSampler):
        shares = []
        for dataset in DATASETS:
            merits = benchmark_merits(dataset, "dev")
            shares.append(mean(missing(merits, tried_by(sampler(seed=seed), merits))
                               for seed in range(SEEDS)))
        rows.append([f"Optuna {optuna.__version__} {sampler.__name__}",
                     *map(percent, [mean(shares), *shares])])
    rewrite("accuracy.md", {"optuna": table(["Method", "Mean", *DATASETS], rows)})


if __name__ == "__main__":
    main()

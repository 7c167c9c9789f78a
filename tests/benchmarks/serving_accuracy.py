#!/usr/bin/python3
"""Measure the serving model's errors on published runs, and rewrite them in docs/accuracy.md."""

import tempfile
from pathlib import Path
from statistics import mean, median

from blind_fits import blind_profile
from program import SHARED, Row, ask, rewrite, table, write_table
from serving_fit import is_fitted
from serving_runs import ENGINES, KINDS, TABLES, errors, predict, rows_of

PEERS = {"aic": "AIConfigurator", "blis": "BLIS", "vidur": "Vidur"}
ONE_SIMULATED_IN = 5


def scores(answers: list[Row]) -> str:
    """The mean errors of throughput and of TPOT, and the median error of TTFT."""
    averages = {"throughput": mean, "tpot": mean, "ttft": median}
    return " / ".join(f"{100 * average(found):.1f}" if (found := errors(answers, kind)) else "-"
                      for kind, average in averages.items())


def mean_and_median(found: list[float]) -> str:
    return f"{100 * mean(found):.1f} ({100 * median(found):.1f})"


def after_a_third(rows: list[Row], start: object, scratch: Path) -> list[Row]:
    """Calibrates on what is scored of every third row, and predicts the others."""
    third = []
    for row in rows[::3]:
        scored = {f"measured_{metric}" for kind, metrics in KINDS.items() for metric in metrics
                  if is_fitted(row, kind)}
        third.append({column: "" if column.startswith("measured_") and column not in scored
                      else value for column, value in row.items()})
    ask("calibrate", "serving", write_table(scratch / "third.csv", third), f"profile={start}",
        "-o", scratch / "third.toml", "--no-cross-validation")
    return predict([row for i, row in enumerate(rows) if i % 3], scratch / "third.toml", scratch)


def beside_peers(name: str, blind: list[Row], default: list[Row]) -> list[list[str]]:
    lines = []
    for peer, title in PEERS.items():
        for kind in ("tpot", "ttft"):
            column, measured = f"peer_{peer}_{kind}_ms", f"measured_{kind}_mean_ms"
            shared = [i for i, row in enumerate(default) if row.get(column) and row[measured]]
            if shared:
                theirs = [abs(default[i][column] / default[i][measured] - 1) for i in shared]
                ours = [errors([answers[i] for i in shared], kind) for answers in (blind, default)]
                lines.append([f"`{name}`", title, kind.upper(), str(len(shared)),
                              *map(mean_and_median, [theirs, *ours])])
    return lines


def measure(scratch: Path) -> dict[str, str]:
    runs, peers, energy = [], [], []
    for name in TABLES:
        rows = rows_of(name)
        unseen = blind_profile("serving", name)
        blind, default = (predict(rows, profile, scratch) for profile in (unseen, "default"))
        answers = [blind, after_a_third(rows, unseen, scratch), default,
                   predict(rows[::ONE_SIMULATED_IN], "default", scratch, "--fidelity", "event")]
        runs.append([f"`{name}`", str(len(rows)), *map(scores, answers)])
        peers += beside_peers(name, blind, default)
        for kind in ("energy", "power"):
            if found := errors(default, kind):
                energy.append([f"`{name}`", f"`{KINDS[kind][0]}`", str(len(found)),
                               *(mean_and_median(errors(one, kind)) for one in (blind, default))])
        if name == "mlenergy":
            energy.append(["", "After a third", "", mean_and_median(errors(answers[1], "energy")),
                           ""])
    unnamed = [[f"`{name}`", scores(predict(rows_of(name, names_engine=False), "default", scratch))]
               for name in ENGINES]
    return {"serving runs": table(["Runs", "Rows", "Left out", "Left out, then a third", "Default",
                                   "Default, events"], runs),
            "serving unnamed": table(["Runs", "Default, no `engine`"], unnamed),
            "serving peers": table(["Runs", "Peer", "Metric", "Rows", "The peer", "Left out",
                                    "Default"], peers),
            "serving energy": table(["Runs", "Metric", "Rows", "Left out", "Default"], energy)}


def main() -> None:
    if not SHARED.is_dir():
        print("skipped: ../shared is absent")
        return
    with tempfile.TemporaryDirectory() as folder:
        rewrite("accuracy.md", measure(Path(folder)))


if __name__ == "__main__":
    main()

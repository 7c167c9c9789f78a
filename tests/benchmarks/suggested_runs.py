"""Five suggested runs against five random ones, on every measured table.

Each fit starts from a profile that has not seen the table, and is scored on the table's other rows.
The sweep is the table's own plans.
"""

import json
import random
import re
import sys
import tempfile
from pathlib import Path
from statistics import mean, median

import serving_runs
import training_runs
from blind_fits import TABLES, blind_profile, rows_of
from program import Row, ask, percent, rewrite, table, write_table

RUNS = 5
DRAWS = 6
MOST_ROWS = 48


def sweep_of(model: str, rows: list[Row], profile: Path) -> str:
    def setting(header: str, cell: str) -> str:
        name, _, unit = header.rstrip("]").partition(" [")
        if not re.fullmatch(r"[0-9.]+|true|false", cell) or name == "stage_split":
            return f"{name} = {json.dumps(cell)}"
        return f'{name} = "{cell} {unit}"' if unit else f"{name} = {cell}"

    cases = [", ".join([f'name = "{row["id"]}"'] + [
        setting(header, cell) for header, cell in row.items()
        if cell and not re.match("id$|note|measured_|peer_|expected_", header)]) for row in rows]
    return (f'model = "{model}"\nfixed.profile = "{profile}"\n'
            f'axes.run = [{", ".join("{ " + case + " }" for case in cases)}]\n')


def error_after(model: str, rows: list[Row], taken: set[str], start: Path, folder: Path) -> float:
    runs = write_table(folder / "runs.csv", [row for row in rows if row["id"] in taken])
    fitted = folder / "fitted.toml"
    ask("calibrate", model, runs, f"profile={start}", "-o", fitted, "--no-cross-validation",
        "--fidelity", "analytic")
    others = [row for row in rows if row["id"] not in taken]
    if model == "training":
        return mean(training_runs.errors(others, fitted))
    answers = serving_runs.predict(others, fitted, folder, "--fidelity", "analytic")
    return mean(serving_runs.errors(answers, "tpot") or serving_runs.errors(answers, "throughput"))


def compare(model: str, rows: list[Row], start: Path, folder: Path) -> tuple[float, list[float]]:
    (folder / "sweep.toml").write_text(sweep_of(model, rows, start))
    unmeasured = [{name: "" if name.startswith("measured_") else cell for name, cell in row.items()}
                  for row in rows]
    suggested = ask("suggest", folder / "sweep.toml", "--runs", RUNS, "--candidates",
                    write_table(folder / "candidates.csv", unmeasured))
    draws = [suggested] + [random.Random(seed).sample(rows, RUNS) for seed in range(DRAWS)]
    chosen, *drawn = [error_after(model, rows, {row["id"] for row in draw}, start, folder)
                      for draw in draws]
    return chosen, drawn


def usable(model: str, rows: list[Row], start: Path, folder: Path) -> list[Row]:
    """A sample of those that the closed form says can run."""
    rows = random.Random(0).sample(rows, min(len(rows), MOST_ROWS))
    room = {"gpu_memory": "1000 TB"} if model == "training" else {}
    has_own = any(header.startswith("gpu_memory") for header in rows[0])
    rows = [row | ({} if has_own else room) | {"id": f"run{i}"} for i, row in enumerate(rows)]
    answers = ask("eval", model, "--points", write_table(folder / "all.csv", rows),
                  f"profile={start}", "--fidelity", "analytic")
    return [row for row, answer in zip(rows, answers) if answer["status"] == "ok"]


def main() -> None:
    tables = [(model, name) for model, names in TABLES.items() for name in names]
    lines, ratios, short = [], [], []
    for model, name in tables:
        start = blind_profile(model, name).resolve()
        with tempfile.TemporaryDirectory() as folder:
            rows = usable(model, rows_of(model, name), start, Path(folder))
            if len(rows) < RUNS + 2:
                short.append(f"`{name}`")
                continue
            chosen, drawn = compare(model, rows, start, Path(folder))
        ratios.append(chosen / mean(drawn))
        lines.append([f"`{name}`", str(len(rows)), percent(chosen), percent(mean(drawn)),
                      percent(max(drawn)), f"{ratios[-1]:.2f}"])
        print(*lines[-1], file=sys.stderr)
    header = ["Table", "Rows", "Suggested", "Random", "Worst random", "Ratio"]
    summary = (f"Suggested runs win on {sum(ratio < 1 for ratio in ratios)} of {len(ratios)} "
               f"tables, and the median ratio is {median(ratios):.2f}.")
    if short:
        summary += f" Too few rows are left in {', '.join(short)}."
    rewrite("accuracy.md", {"against random": f"{table(header, lines)}\n\n{summary}"})


if __name__ == "__main__":
    main()

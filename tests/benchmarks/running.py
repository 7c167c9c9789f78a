#!/usr/bin/python3
"""Compare the running models with NRCD's package, and rewrite their tables in the manual."""

import statistics
import tempfile
from pathlib import Path

from program import SHARED, ask, children_cpu_seconds, read_table, rewrite, table

MEASURED = SHARED / "measured" / "running"
RESULTS = MEASURED / "xc_results.csv"
RELEASE = SHARED / "inputs" / "nrcd_v1"
# Results that the package standardises in a CPU-second, on an AMD Zen 3.
REFERENCE_RATE = 5000
STEPS: dict[str, list[str]] = {
    "Published": [], "Corrected": ["method=corrected"],
    "Distance alone": ["use_heat=no", "use_grade=no", "use_altitude=no"]}
CELLS = 2000


def cpu_seconds(*args: object) -> float:
    before = children_cpu_seconds()
    ask(*args)
    return children_cpu_seconds() - before


def reduction(gender: str, steps: list[str], results: Path = RESULTS) -> str:
    answer = ask("eval", "race_variability", f"results={results}", f"gender={gender}", *steps)
    return f"{answer['reduction_percent']:.2f}%"


def improvements() -> str:
    """Means over the release's athletes, with their standard errors."""
    with tempfile.TemporaryDirectory() as folder:
        sweep, cube = Path(folder) / "sweep.toml", Path(folder) / "cube.h5"
        last = max(int(row["athlete_id"]) for row in read_table(RELEASE / "athlete.csv"))
        sweep.write_text(f"model = 'race_progress'\nfixed.results = '{RELEASE}'\n[axes]\n"
                         "gender = ['F', 'M']\ninclude_nationals = [true, false]\n"
                         f"athlete = {{ from = 1, to = {last}, step = 1 }}")
        ask("run", sweep, "-o", cube)
        cells = ask("export", cube, "--where", "races > 1")

    def mean(metric: str, gender: str, nationals: bool) -> str:
        values = [cell[metric] for cell in cells if cell[metric] is not None
                  and (cell["gender"], cell["include_nationals"]) == (gender, nationals)]
        error = statistics.stdev(values) / len(values) ** 0.5
        return f"{statistics.mean(values):.2f} ± {error:.2f} ({len(values):,})"

    return table(["Mean ± standard error (athletes)", "Nationals", "Women", "Men"], [
        [f"`{metric}`", "with" if nationals else "without",
         mean(metric, "F", nationals), mean(metric, "M", nationals)]
        for metric in ("season_improvement_percent", "season_trend_s", "yearly_improvement_percent")
        for nationals in (True, False)])


def main() -> None:
    if not SHARED.is_dir():
        print("skipped: ../shared is absent")
        return
    cases = ask("eval", "race_time", "--points", MEASURED / "cases.csv")
    worst = max(abs(row["standard_time_s"] / row["expected_standard_time_s"] - 1) for row in cases)
    reductions = [[name, reduction("F", steps), reduction("M", steps)]
                  for name, steps in STEPS.items()]
    reductions.append(["Published, from the release folder",
                       *(reduction(gender, [], RELEASE) for gender in "FM")])

    rows = len(read_table(RESULTS))
    with tempfile.TemporaryDirectory() as folder:
        sweep = Path(folder) / "sweep.toml"
        sweep.write_text(f"model = 'race_variability'\nfixed.results = '{RESULTS}'\n[axes]\n"
                         "gender = ['F', 'M']\n"
                         f"heat_k = {{ from = 0, to = 0.004, points = {CELLS // 2} }}")
        swept = rows * CELLS / 2 / cpu_seconds("run", sweep, "-o", Path(folder) / "cube.h5")
        sweep.write_text(sweep.read_text().rpartition("\n")[0])
        once = rows / statistics.median(
            cpu_seconds("run", sweep, "-o", Path(folder) / f"{i}.h5") for i in range(21))
    speeds = [[name, f"{rate:,.0f}", f"{rate / REFERENCE_RATE:,.0f}"] for name, rate in [
        ("Both genders once, start-up and reading included", once), (f"{CELLS:,} cells", swept)]]
    rewrite("accuracy.md", {"races": "\n\n".join([
        f"All {len(cases)} cases from the package agree to {worst:.0e}.",
        table(["Reduction", "Women", "Men"], reductions)]), "race progress": improvements()})
    rewrite("speed.md", {"race speed": table(
        [f"A sweep of {rows:,} results", "Results a CPU-second",
         f"Times the package's {REFERENCE_RATE:,}"], speeds)})


if __name__ == "__main__":
    main()

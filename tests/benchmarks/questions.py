#!/usr/bin/python3
"""Time questions to cubes of 10^7 and 10^8 cells beside h5py, and rewrite docs/speed.md's tables.

Usage: questions.py [FOLDER], where the cubes are kept for the next time.
"""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

from program import PROGRAM, ask, rewrite, table

ROUNDS = 3
BANDWIDTHS = 'wan_bandwidth={{ from = "100 Mb/s", to = "400 Gb/s", points = {}, scale = "log" }}'
POINTS = {"questions-7": 128, "questions-8": 1357}
WITH_H5PY = """
import sys, time, h5py
wall, cpu = time.monotonic(), time.process_time()
h5py.File(sys.argv[1])['cost_usd'][()]
print(time.monotonic() - wall, time.process_time() - cpu)
"""
QUESTIONS = [
    "best --minimize cost_usd",
    "best --minimize cost_usd --where wall_days<=10",
    "best --minimize cost_usd --per islands",
    "pareto --minimize cost_usd --minimize wall_days",
    "pareto --minimize cost_usd --minimize wall_days --minimize memory_gb",
    "regimes --along wan_bandwidth",
    "scaling --along wan_bandwidth --knees",
    "scaling --along gpus_per_island --knees",
    "scaling --along gpus_per_island --knees --threshold 0.1%",
    "sensitivity --metric cost_usd",
    "atlas -o atlas.html",
]


class Timing(NamedTuple):
    wall_s: float
    cpu_s: float
    peak_mb: float


def measure(command: list[str], folder: str, times_itself: bool = False) -> Timing:
    start = time.monotonic()
    process = subprocess.Popen(command, cwd=folder, stderr=subprocess.DEVNULL,
                               stdout=subprocess.PIPE if times_itself else subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if status != 0:
        sys.exit(f"{command} failed")
    wall, cpu = time.monotonic() - start, usage.ru_utime + usage.ru_stime
    if process.stdout:
        wall, cpu = map(float, process.stdout.read().split())
    return Timing(wall, cpu, usage.ru_maxrss * 1024 / 1e6)


def time_round(cube: Path, folder: str) -> list[Timing]:
    """The read, and then each question."""
    timings = [measure(["/usr/bin/python3", "-c", WITH_H5PY, str(cube)], folder, True)]
    for name, *options in map(str.split, QUESTIONS):
        timings.append(
            measure([str(PROGRAM), name, str(cube), *options, "--format", "csv"], folder))
    return timings


def time_cube(cube: Path, folder: str) -> str:
    rounds = [time_round(cube, folder) for _ in range(ROUNDS)]
    medians = [Timing(*(statistics.median(figures) for figures in zip(*timings)))
               for timings in zip(*rounds)]
    names = ["One read", *(f"`{question}`" for question in QUESTIONS)]
    rows = [[name, f"{wall:.2f} s", f"{cpu:.2f} s", f"{wall / medians[0].wall_s:.1f}",
             f"{peak:.0f} MB"] for name, (wall, cpu, peak) in zip(names, medians)]
    return (table(["Question", "Wall time", "CPU time", "Reads", "Peak memory"], rows)
            + f"\n\nThe machine's load average was {os.getloadavg()[0]:.1f}, these runs included.")


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        for part, points in POINTS.items():
            cube = Path(sys.argv[1] if len(sys.argv) > 1 else folder).resolve() / f"{part}.h5"
            if not cube.exists():
                ask("run", Path(__file__).with_name("bench_store.toml"), "-o", cube,
                    "--set", BANDWIDTHS.format(points))
            rewrite("speed.md", {part: time_cube(cube, folder)})


if __name__ == "__main__":
    main()

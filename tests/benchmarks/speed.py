#!/usr/bin/python3
"""Time whole runs of the benchmark sweeps, and rewrite their table in docs/speed.md.

A rate is evaluations, or requests, per CPU-second of the whole process: start-up, the journal and
the finished cube included. A peer is timed too if its checkout is given; otherwise its rate per
yardstick is scaled by the yardstick of this machine.
"""

import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

from peers import blis_rate, calculon_rate, mpi4py_rate
from program import PROGRAM, ask, rewrite, table

HERE = Path(__file__).resolve().parent
REPEATS = 3


@dataclass(frozen=True)
class Benchmark:
    sweep: str
    peer: str
    peer_per_yardstick: float
    # Each --set that makes a second case, if there is one, and what to call that.
    other: list[str]
    other_name: str = "tenfold"
    # What one evaluation counts as.
    work: int = 1

    def cases(self) -> list[list[str]]:
        return [[], self.other] if self.other else [[]]


BENCHMARKS = [
    Benchmark("bench_layouts.toml", "Calculon", 137, []),
    Benchmark("bench_search.toml", "Calculon", 137,
              ['nic_bandwidth={ from = "10 Gb/s", to = "800 Gb/s", step = "10 Gb/s" }']),
    Benchmark("bench_store.toml", "chunked mpi4py", 140_000,
              ['wan_bandwidth={ from = "0.1 Gb/s", to = "400 Gb/s", points = 1280, '
               'scale = "log" }']),
    Benchmark("bench_serving.toml", "BLIS", 355,
              ["output_len=1024", "request_rate=[0.97, 0.99, 1.01, 1.03]"],
              "1,024 output tokens at 1 a second", work=250_000),
]
POINTS = ["training llm=llama-3.1-70b gpus_per_island=256 tp=4 pp=4",
          "serving llm=llama-3.1-8b request_rate=20", "rag rerank_candidates=20"]
LARGE_FLEETS: dict[str, list[str]] = {
    "Prefill-decode": [],
    "The same with one draft": ["speculative_tokens=1", "draft_head=true"],
    "Attention-FFN": ["architecture=af", "decode_attention_dp=32", "ffn_gpus=32"],
}


@dataclass(frozen=True)
class Run:
    cells: int
    evaluations: int
    cpu_seconds: float
    peak_mb: float
    wall_seconds: float


def run(sweep: str | Path, options: list[str]) -> Run:
    with tempfile.TemporaryDirectory() as folder, tempfile.TemporaryFile() as output:
        process = subprocess.Popen(
            [PROGRAM, "run", HERE / sweep, "-o", f"{folder}/cube.h5", "--format", "json", *options],
            stdout=output, stderr=subprocess.DEVNULL)
        _, status, usage = os.wait4(process.pid, 0)
        if status != 0:
            sys.exit(f"{sweep} did not run")
        output.seek(0)
        result = json.load(output)
    if result["ok"] != result["cells"]:
        sys.exit(f"{sweep} has cells without an answer, which would flatter the rate")
    return Run(result["cells"], result["evaluated"], usage.ru_utime + usage.ru_stime,
               usage.ru_maxrss * 1024 / 1e6, result["seconds"])


def typical_run(sweep: str | Path, settings: list[str]) -> Run:
    runs = [run(sweep, [f"--set={setting}" for setting in settings]) for _ in range(REPEATS)]
    return sorted(runs, key=lambda one: one.cpu_seconds)[REPEATS // 2]


def bound_row(sweep: str, whole: Run, peer: float) -> list[str]:
    """What the bound skips, and the rate where an objective that is a formula has no bound."""
    counter = PROGRAM.parent / "tests" / "count_evaluated"
    in_full = int(subprocess.check_output([counter, HERE / sweep]))
    with tempfile.TemporaryDirectory() as folder:
        unbounded = Path(folder, sweep)
        unbounded.write_text((HERE / sweep).read_text().replace('minimize = "', 'minimize = "1 * '))
        brute_force = whole.evaluations / typical_run(unbounded, []).cpu_seconds
    skipped = whole.evaluations - in_full
    return [f"`{sweep}`", f"{skipped:,} ({skipped / whole.evaluations:.0%})", f"{in_full:,}",
            *(f"{rate:,.0f} ({rate / peer:,.0f} times)"
              for rate in (in_full / whole.cpu_seconds, brute_force))]


def eval_ms(point: str) -> float:
    times = []
    for _ in range(21):
        start = time.monotonic()
        ask("eval", *point.split())
        times.append(1e3 * (time.monotonic() - start))
    return statistics.median(times)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--calculon", type=Path, help="its checkout")
    parser.add_argument("--blis", type=Path, help="its checkout, with ./blis built")
    parser.add_argument("--mpi4py", type=Path, help="a Python that has it")
    parser.add_argument("--only-sweeps", action="store_true", help="leave the other tables")
    given = parser.parse_args()
    timers = {"Calculon": (calculon_rate, given.calculon), "BLIS": (blis_rate, given.blis),
              "chunked mpi4py": (mpi4py_rate, given.mpi4py)}
    yardstick = statistics.median(
        float(subprocess.check_output(["/usr/bin/python3", HERE / "yardstick.py"]))
        for _ in range(REPEATS))
    rates = []
    bounds = []
    for benchmark in BENCHMARKS:
        timer, checkout = timers.get(benchmark.peer, (None, None))
        peer = timer(checkout) if timer and checkout else benchmark.peer_per_yardstick / yardstick
        for settings in benchmark.cases():
            one = typical_run(benchmark.sweep, settings)
            rate = benchmark.work * one.evaluations / one.cpu_seconds
            case = f", {benchmark.other_name}" if settings else ""
            rates.append([f"`{benchmark.sweep}`{case}", f"{one.cells:,}", f"{rate:,.0f}",
                          f"{benchmark.peer}: {peer:,.0f} ({'timed' if checkout else 'scaled'})",
                          f"{rate / peer:,.1f}", f"{one.peak_mb:.0f} MB"])
            if benchmark.peer == "Calculon" and not settings:
                bounds.append(bound_row(benchmark.sweep, one, peer))
    rewrite("speed.md", {
        "sweeps": f"Yardstick: {yardstick:.3f} s.\n\n" + table(
            ["Sweep", "Cells", "Per CPU-second", "Peer", "Ratio", "Peak memory"], rates),
        "bounds": table(["Sweep", "Skipped", "Evaluated in full", "Those alone, per CPU-second",
                         "With no bound, per CPU-second"], bounds)})
    if given.only_sweeps:
        return
    fleets = []
    for name, settings in LARGE_FLEETS.items():
        one = typical_run("bench_disaggregated.toml", settings)
        fleets.append([name, f"{one.cpu_seconds:.2f}", f"{one.cpu_seconds / yardstick:.1f}",
                       f"{one.peak_mb:.0f} MB"])
    exchange = statistics.median(
        one.cells / one.wall_seconds
        for one in (run("bench_external.toml", ["--threads=1"]) for _ in range(REPEATS)))
    rewrite("speed.md", {
        "eval": table(["`eval`", "Wall time"],
                      [[f"`{point}`", f"{eval_ms(point):.0f} ms"] for point in POINTS]),
        "external": f"One worker sustains {exchange:,.0f} cells a second of wall time.",
        "fleets": table(["1,024 GPUs", "CPU-seconds", "Yardsticks", "Peak memory"], fleets)})


if __name__ == "__main__":
    main()

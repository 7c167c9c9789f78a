"""Times the peers on this machine, in checkouts of them that are ready to run."""

import json
import re
import subprocess
import sys
import tempfile
from pathlib import Path

from program import MPI_ENVIRONMENT, children_cpu_seconds

# Its debug records, which go nowhere, would take most of its time.
QUIET_CALCULON = ("import logging, runpy; logging.disable(logging.DEBUG); "
                  "runpy.run_path('bin/calculon', run_name='__main__')")


def timed(words: list[object], checkout: Path) -> tuple[str, float]:
    before = children_cpu_seconds()
    done = subprocess.run(list(map(str, words)), cwd=checkout, capture_output=True, text=True,
                          env={**MPI_ENVIRONMENT, "PYTHONPATH": "."}, check=True)
    return done.stdout, children_cpu_seconds() - before


def calculon_rate(checkout: Path) -> float:
    """Layouts of Turing 530B a CPU-second, with memory lifted, as in bench_search.toml."""
    system = json.loads((checkout / "systems" / "a100_80g.json").read_text())
    for memory in ("mem1", "mem2"):
        system[memory]["GiB"] = 10**6
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "system.json").write_text(json.dumps(system))
        text, seconds = timed(
            [sys.executable, "-c", QUIET_CALCULON, "loe", "models/turing-530B.json", 40, 4,
             "float16", f"{folder}/system.json", f"{folder}/best.json", "--cpus=1",
             "--no-tp-overlap", "--no-dp-overlap"], checkout)
    return int(re.findall(r"Good executions: (\d+)", text)[0]) / seconds


def mpi4py_rate(python: Path) -> float:
    """Points of a trivial function a CPU-second, with one master and one worker."""
    text, seconds = timed(["mpirun", "-n", 2, python, "-B", "-m", "mpi4py.futures",
                           "futures_sweep.py"], Path(__file__).parent)
    return int(text) / seconds


def blis_rate(checkout: Path) -> float:
    """Requests of bench_serving.toml a CPU-second."""
    requests = 10_000
    text, seconds = timed(
        ["./blis", "run", "--model=meta-llama/llama-2-7b-hf", "--hardware=A100-80", "--tp=1",
         "--model-config-folder=model_configs/llama-2-7b-hf", "--rate=8", "--max-num-seqs=128",
         f"--num-requests={requests}", "--max-num-batched-tokens=2048", "--prompt-tokens=512",
         "--prompt-tokens-stdev=0", "--output-tokens=128", "--output-tokens-stdev=0"], checkout)
    return int(re.findall(r'"completed_requests": (\d+)', text)[-1]) / seconds

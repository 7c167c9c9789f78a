#!/usr/bin/python3
"""Kill a rank of a two-rank run at random moments, and check that nothing is lost or wrong.

Half of the kills are aimed at the assembly. Whatever `info` showed before a kill must be there
after it, and a last run must compute only the rest. The time that a kill costs is all that a cube's
runs took beyond an undisturbed one, so it counts MPI's start and end as well as work done again.
"""

import argparse
import collections
import json
import os
import random
import signal
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

import h5py  # type: ignore[import]
from program import MPI_ENVIRONMENT, PROGRAM

SWEEP = str(Path(__file__).with_name("bench_store.toml"))
# An eighth of it, so that the time goes into kills and not into cells.
SETTINGS = ["--set", "inner_steps=[16]", "--format=json"]
CELLS = 1_179_648
# Open MPI would give the ranks that are left two seconds to end.
ENVIRONMENT = {**MPI_ENVIRONMENT, "OMPI_MCA_odls_base_sigkill_timeout": "0"}


def contents(cube: Path) -> dict[str, bytes]:
    with h5py.File(cube) as file:
        return {name: bytes(file[name][()]) for name in file if file[name].dtype != object}


def ranks_of(launcher: int) -> list[int]:
    """The master first."""
    found = subprocess.run(["pgrep", "--parent", str(launcher)], capture_output=True)
    return sorted(map(int, found.stdout.split()))


def cells_done(cube: Path) -> int:
    done = subprocess.run([PROGRAM, "info", cube, "--format=json"], capture_output=True)
    info = json.loads(done.stdout) if done.returncode == 0 else {"cells": 0, "pending": 0}
    return int(info["cells"] - info["pending"])


def launch(cube: Path) -> "subprocess.Popen[bytes]":
    command = ["mpirun", "-n", "2", str(PROGRAM), "run", SWEEP, "-o", str(cube), *SETTINGS]
    return subprocess.Popen(command, env=ENVIRONMENT, stdout=subprocess.PIPE,
                            stderr=subprocess.PIPE)


def await_file(launcher: "subprocess.Popen[bytes]", path: Path) -> float:
    while launcher.poll() is None and not path.exists():
        time.sleep(0.001)
    return time.monotonic()


class Seconds(NamedTuple):
    work: float
    assembly: float
    whole: float


def time_undisturbed(cube: Path) -> Seconds:
    start = time.monotonic()
    launcher = launch(cube)
    began, assembling, done = (await_file(launcher, Path(f"{cube}{suffix}"))
                               for suffix in (".journal", ".assembling", ""))
    launcher.wait()
    return Seconds(assembling - began, done - assembling, time.monotonic() - start)


def kill_one(cube: Path, draw: random.Random, usual: Seconds) -> tuple[str, int]:
    """Who died, if anyone did, and the cells that were seen done just before."""
    assembling = Path(f"{cube}.assembling")
    assembling.unlink(missing_ok=True)
    launcher = launch(cube)
    assert launcher.stderr
    launcher.stderr.readline()  # The master says what it is about to do.
    ranks = ranks_of(launcher.pid)
    if draw.random() < 1 / 2:
        await_file(launcher, assembling)
        time.sleep(draw.uniform(0, usual.assembly))
        rank, seen = 0, CELLS
    else:
        time.sleep(draw.uniform(0, usual.work / 2))
        rank, seen = draw.randrange(2), cells_done(cube)
    try:
        os.kill(ranks[rank], signal.SIGKILL)
    except (IndexError, OSError):
        pass  # It had ended.
    launcher.communicate()
    if launcher.returncode == 0:
        return "", seen
    if assembling.exists() and rank == 0:
        return "the master, assembling", seen
    return ("the master", "a worker")[rank], seen


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kills", type=int, default=200)
    wanted = parser.parse_args().kills
    draw = random.Random(1)
    victims = collections.Counter[str]()
    costs = []
    with tempfile.TemporaryDirectory() as folder:
        cube = Path(folder) / "cube.h5"
        usual = time_undisturbed(cube)
        expected = contents(cube)
        while victims.total() < wanted:
            cube.unlink()
            start, before = time.monotonic(), victims.total()
            while victims.total() < wanted and not cube.exists():
                victim, seen = kill_one(cube, draw, usual)
                victims.update([victim] if victim else [])
                if cells_done(cube) < seen:
                    sys.exit("finished cells were lost")
            kept = cells_done(cube)
            result = json.loads(launch(cube).communicate()[0])
            if victims.total() > before:
                costs.append((time.monotonic() - start - usual.whole) / (victims.total() - before))
            if result["evaluated"] != result["cells"] - kept or contents(cube) != expected:
                sys.exit("the cube is wrong, or work in the journal was done again")
            if os.listdir(folder) != [cube.name]:
                sys.exit(f"files were left behind: {os.listdir(folder)}")
    print(f"Killed: {dict(victims)}. All {len(costs)} cubes equal an undisturbed run's.")
    print(f"A kill cost {sum(costs) / len(costs):.1f} s on average, "
          f"and {max(costs):.1f} s in the worst cube.")


if __name__ == "__main__":
    main()

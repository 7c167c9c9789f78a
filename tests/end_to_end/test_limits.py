"""Input past the limits, and damaged files, under a cap of 1 GB."""

import os
import random
import resource
import subprocess

import h5py
import pytest
from driver import ISOPLETH, MIXED, SANITIZED, make_cube, write

HEAD = "model = 'training'\n[fixed]\nllm = 'qwen3-8b'\n"
MILLION = "{ from = 1, to = 1e6, step = 1 }"


def capped(*args):
    def cap():
        if not SANITIZED:
            resource.setrlimit(resource.RLIMIT_AS, (10**9, 10**9))

    return subprocess.run([ISOPLETH, *map(str, args)], preexec_fn=cap, capture_output=True,
                          text=True, errors="replace", timeout=120)


def refused(*args):
    done = capped(*args)
    assert done.returncode == 2, done.stderr
    return done.stderr


SWEEPS = {
    "never leads": lambda: "[axes]\ntp = { from = 1, to = 8, times = 1 }",
    "never leads from 1": lambda: "[axes]\ngpu_price = { from = 1, to = 8, step = 0 }",
    "over 1,000,000 values": lambda: "[axes]\ngpu_price = { from = 0, to = 1, step = 1e-300 }",
    "not a number": lambda: "gpu_price = nan",
    "must be a number from": lambda: "gpu_memory = '-80 GB'",
    "too large": lambda: "gpu_memory = '1e308 PB'",
    "must be a whole number": lambda: "global_batch = 9223372036854775807",
    "1e+12 cells": lambda: "[axes]\n" + "".join(f"x{i} = {MILLION}\n" for i in range(31)),
    "at most 31 axes": lambda: "[axes]\n" + "".join(f"x{i} = [1]\n" for i in range(32)),
    "10,000 cases": lambda: "".join(f"[[axes.c]]\nname = '{i}'\n" for i in range(10_001)),
    "256 names": lambda: "".join(f"x{i} = 1\n" for i in range(100_000)),
    "deeper than 64": lambda: "a" + ".a" * 10**6 + " = 1",
    "nested": lambda: "a = " + "[" * 10**6,
    "4000 characters": lambda: "[derived]\ntp = '" + "(" * 10**6 + "'",
    "16 MiB": lambda: "[axes]\ntp = [" + "1," * 10**7 + "]",
}


@pytest.mark.parametrize("cause", SWEEPS)
def test_a_sweep_past_a_limit_is_refused(tmp_path, cause):
    sweep = write(tmp_path / "s.toml", HEAD + SWEEPS[cause]())
    assert cause in refused("run", sweep, "-o", tmp_path / "c.h5")
    assert os.listdir(tmp_path) == ["s.toml"]


def test_other_files_past_a_limit_are_refused(tmp_path):
    with (tmp_path / "huge").open("wb") as file:
        file.truncate(10**11)
    for endless, limit in ((tmp_path / "huge", "64 GiB"), ("/dev/zero", "256 MiB")):
        assert limit in refused("eval", "serving", "llm=qwen3-8b", f"trace={endless}")
    assert "256 MiB" in refused("eval", "training", "--points", tmp_path / "huge")
    assert "deeper than 64" in refused("llm", write(tmp_path / "c.json", "[" * 10**6))
    assert "1000 cells" in refused("eval", "training", "--points",
                                   write(tmp_path / "t.csv", "a," * 10**7 + "\n"))


def test_foreign_and_oversized_cubes_are_refused(tmp_path):
    with h5py.File(tmp_path / "foreign.h5", "w") as file:
        file["x"] = [1]
    assert "not an Isopleth cube" in refused("info", tmp_path / "foreign.h5")
    with h5py.File(tmp_path / "vast.h5", "w") as file:
        file.attrs.update(schema_version=1, axes="x x x x", variables="x")
        file.create_dataset("x", (10**6,), "f8", chunks=True).attrs["kind"] = "real"
    assert "too many cells" in refused("best", tmp_path / "vast.h5", "--minimize", "x")


@pytest.mark.skipif(SANITIZED, reason="HDF5 itself overruns its buffers on damaged strings")
@pytest.mark.parametrize("command", ["info", "export"])
def test_a_damaged_cube_is_refused_or_answers_as_before(tmp_path, command):
    cube = make_cube(tmp_path, MIXED)
    whole, answer, draws = cube.read_bytes(), capped(command, cube).stdout, random.Random(command)
    for trial in range(int(os.environ.get("TRIALS", 60))):
        place = draws.randrange(len(whole) - 8)
        cube.write_bytes(whole[:place] + (draws.randbytes(8) + whole[place + 8:]) * (trial % 6 > 0))
        done = capped(command, cube)
        assert done.returncode in (0, 2), (place, done.returncode, done.stderr)
        # Only info shows free text, which has no checksum.
        assert done.returncode == 2 or command == "info" or done.stdout == answer, place

"""Files of every released format still open whole. Add a folder for a new format; change none."""

import csv
import shutil
import tomllib

import h5py
import pytest
from driver import ROOT, ask, call, contents, make_cube, refusal, write

FORMATS = pytest.mark.parametrize("folder", sorted((ROOT / "tests" / "fixtures").glob("format_*")),
                                  ids=lambda folder: folder.name)


def assert_has_the_stored_cells(cube, folder):
    """cells.csv is the cube as it was exported then. Later releases may add columns."""
    stored = list(csv.DictReader((folder / "cells.csv").open()))
    now = list(csv.DictReader(call("export", cube).stdout.splitlines()))
    assert len(stored) > 1 and [{name: row[name] for name in stored[0]} for row in now] == stored


@FORMATS
def test_the_cube_answers(tmp_path, folder):
    assert_has_the_stored_cells(folder / "cube.h5", folder)
    assert ask("atlas", folder / "cube.h5", "-o", tmp_path / "page.html")["cells"] == 12


@FORMATS
def test_the_journal_becomes_that_cube(tmp_path, folder):
    shutil.copy(folder / "unfinished.h5.journal", tmp_path)
    assert ask("info", tmp_path / "unfinished.h5")["ok"] == ask("info", folder / "cube.h5")["ok"]
    call("assemble", tmp_path / "unfinished.h5")
    assert_has_the_stored_cells(tmp_path / "unfinished.h5", folder)


RACE_TIMES = """
model = "race_time"

[fixed]
gender = "F"
distance_m = 6000
target_m = 5000

[axes]
altitude_ft = [0, 2000, 4000, 6000]
time_s = { from = 1200, to = 1799, step = 0.125 }
"""


@pytest.mark.parametrize("version", [1, 2])
def test_a_journal_resumes_and_redoes_nothing(tmp_path, version):
    """Each has two of its four tiles; in version 2 they are in a shard."""
    shutil.copytree(ROOT / "tests" / "fixtures" / f"journal_format_{version}", tmp_path / "run")
    cube = tmp_path / "run" / "unfinished.h5"
    whole = make_cube(tmp_path, RACE_TIMES)
    assert ask("info", cube)["ok"] == 2 * 4793
    assert ask("run", tmp_path / "cube.toml", "-o", cube)["evaluated"] == 2 * 4793
    assert contents(cube) == contents(whole) and list(cube.parent.iterdir()) == [cube]


FIRST = ROOT / "tests" / "fixtures" / "format_1"
CHANGE = "was made with training version 2, and this program has training version"


@pytest.fixture
def first_sweep(tmp_path):
    with h5py.File(FIRST / "cube.h5") as file:
        return write(tmp_path / "sweep.toml", file.attrs["sweep"])


def test_a_journal_of_an_older_model_is_not_resumed_and_loses_nothing(tmp_path, first_sweep):
    shutil.copy(FIRST / "unfinished.h5.journal", tmp_path)
    said = refusal("run", first_sweep, "-o", tmp_path / "unfinished.h5")
    assert CHANGE in said and "isopleth assemble" in said
    assert (tmp_path / "unfinished.h5.journal").read_bytes() == (
        FIRST / "unfinished.h5.journal").read_bytes()


def test_a_cube_of_an_older_model_is_not_computed_with(tmp_path, first_sweep):
    cube = shutil.copy(FIRST / "cube.h5", tmp_path)
    for words in (["run", first_sweep, "-o", cube],
                  ["run", first_sweep, "-o", tmp_path / "new.h5", "--reuse", cube],
                  ["regimes", cube, "--along", ask("info", cube)["axes"].split()[0], "--refine"]):
        assert CHANGE in refusal(*words)
    done = call("best", cube, "--minimize", "cost_usd")
    assert CHANGE in done.stderr and "eval training --fidelity analytic" in done.stdout


@FORMATS
@pytest.mark.parametrize("model, settings, constant, metric", [
    ("training", ["llm=llama-3.1-8b", "tp=4"], "step_overhead_ms", "step_time_s"),
    ("serving", ["llm=llama-3.1-8b"], "front_end_ms", "ttft_mean_ms"),
    ("rag", [], "query_us", "search_ms")])
def test_the_profiles_load_and_have_their_effect(tmp_path, folder, model, settings, constant,
                                                 metric):
    profile, slower = folder / f"{model}_profile.toml", tmp_path / "slower.toml"
    value = tomllib.loads(profile.read_text())["constants"][constant]
    slower.write_text(profile.read_text().replace(f"{constant} = {value:g}", f"{constant} = 900"))
    before, after = (ask("eval", model, *settings, f"profile={path}") for path in (profile, slower))
    assert after[metric] > before[metric] > 0

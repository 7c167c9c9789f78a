"""NRCD's release folder, and athletes' progress."""

import shutil

import pandas as pd
import plain_running
import pytest
from driver import (ROOT, SHARED, ask, call, contents, frame_of, make_cube, needs_shared, refusal,
                    write)

CLUB = ROOT / "sweeps" / "examples" / "club_release"
NRCD = SHARED / "inputs" / "nrcd_v1"


def sweep_over(release, last):
    return (f"model = 'race_progress'\nfixed = {{ results = '{release}', use_altitude = false }}\n"
            f"axes.athlete = {{ from = 1, to = {last}, step = 1 }}\n")


@needs_shared
@pytest.mark.parametrize("gender, published", [("F", 52.8935), ("M", 29.3119)])
def test_the_release_gives_what_its_joined_table_gives(gender, published):
    def answer(results, *settings):
        return ask("eval", "race_variability", f"results={results}", f"gender={gender}", *settings)

    assert answer(NRCD)["reduction_percent"] == pytest.approx(published, rel=0.03)
    # The joined table has altitudes from a later release.
    joined = SHARED / "measured" / "running" / "xc_results.csv"
    found, wanted = (answer(results, "use_altitude=no", "include_nationals=yes")
                     for results in (NRCD, joined))
    for name in ("athlete_seasons", "reduction_percent", "spread_percent"):
        assert found[name] == pytest.approx(wanted[name])


@pytest.mark.parametrize("release", [CLUB, pytest.param(NRCD, marks=needs_shared)])
def test_every_athletes_progress_is_what_pandas_finds(tmp_path, release):
    wanted = plain_running.progress(release).drop(columns="gender")
    found = frame_of(make_cube(tmp_path, sweep_over(release, wanted.index.max())))
    found = found[found.races > 0].set_index("athlete")[wanted.columns]
    assert list(found.index) == list(wanted.index)
    assert found.to_numpy() == pytest.approx(wanted.to_numpy(), rel=1e-5, abs=1e-6, nan_ok=True)


def test_the_trends_of_a_table_are_those_worked_by_hand(tmp_path):
    table = write(tmp_path / "r.csv", "athlete,gender,meet,date,time_s,distance_m\n"
                  "7,M,b,9/15/2024,1580,8k\n7,M,a,9/1/2024 10:00,1600,8k\n"
                  "7,M,c,2025-09-01,1530,8k\n7,M,c,2025-09-01,1530,8k\n8,F,c,2025-09-01,1500,6k\n")

    def answer(*settings):
        return ask("eval", "race_progress", f"results={table}", *settings)

    wanted = {"races": 3, "seasons": 2, "season_trend_s": -10, "season_improvement_percent": 1.25,
              "yearly_trend_s": -60, "yearly_improvement_percent": 100 * 60 / 1560}
    found = answer("athlete=7")
    assert {name: found[name] for name in wanted} == pytest.approx(wanted)
    assert answer("athlete=8")["season_trend_s"] is None
    assert answer("athlete=8", "gender=M")["reason"] == "other_gender"
    assert answer("athlete=9")["reason"] == "no_races"
    assert "26:20.00" in call("eval", "race_progress", f"results={table}", "athlete=7").stdout


def test_ranks_agree_and_a_changed_table_is_another_run(tmp_path):
    release = shutil.copytree(CLUB, tmp_path / "release")
    alone = make_cube(tmp_path, sweep_over(release, 16))
    assert contents(make_cube(tmp_path, sweep_over(release, 16), name="mpi", ranks=2)) == (
        contents(alone))
    courses = pd.read_csv(release / "course_details.csv")
    courses.assign(temperature=99).to_csv(release / "course_details.csv", index=False)
    assert "course_details.csv" in refusal("run", tmp_path / "cube.toml", "-o", alone)


@pytest.mark.parametrize("name, row, message", [
    ("result", "999,1,77,,1,,20:00.00,,1", "unknown athlete 77"),
    ("athlete", "3,M", "athlete_id 3 is on an earlier line"),
    ("meet", "9,1,Meet 9,soon,,False", "not a date")])
def test_a_fault_in_a_release_is_reported_where_it_stands(tmp_path, name, row, message):
    path = shutil.copytree(CLUB, tmp_path / "release") / f"{name}.csv"
    line = write(path, path.read_text() + row + "\n").read_text().count("\n")
    error = refusal("eval", "race_variability", f"results={path.parent}", "gender=F")
    assert f"{name}.csv:{line}: " in error and message in error

"""`results check` and `results approve`."""

import csv
import itertools
import shutil
import signal
import subprocess
from datetime import datetime, timezone
from pathlib import Path

import pytest
from driver import ENVIRONMENT, ROOT, SANITIZED, ask, call, command, refusal, start, write

CLUB = ROOT / "sweeps" / "examples" / "club_release"
BEFORE = (CLUB / "result.csv").read_bytes()
HEADER = "athlete_id,team_id,meet_id,running_event_id,result_time"
# These three athletes have no result at meet 8.
SOUND = ["1,2,8,2,25:40.5", "2,1,8,2,26:00", "9,2,8,3,29:00"]


@pytest.fixture
def release(tmp_path):
    return shutil.copytree(CLUB, tmp_path / "release")


def submission(release, rows, more="", name="new"):
    return write(release.parent / f"{name}.csv", "\n".join([HEADER + more, *rows, ""]))


def approval(release, new, reviewer="reviewer-1"):
    return ["results", "approve", new, f"results={release}", f"--reviewer={reviewer}"]


def rows_of(path):
    return list(csv.DictReader(path.read_text().splitlines()))


def added_to(release):
    """The new results, once it is sure that the old are whole and that each has its record."""
    assert (release / "result.csv").read_bytes().startswith(BEFORE)
    rows = rows_of(release / "result.csv")
    assert len({row["result_id"] for row in rows}) == len(rows)
    added = rows[BEFORE.count(b"\n") - 1:]
    assert [row["result_id"] for row in rows_of(release / "approvals.csv")] == [
        row["result_id"] for row in added]
    return added


def test_the_check_names_the_line_and_the_cause(release):
    old = rows_of(CLUB / "result.csv")[0]
    cases = {
        SOUND[0] + ",": None, "1,2,8,2,25:41,": "on line 2 of this file",
        ",".join(old[name] for name in HEADER.split(",")) + ",": "on line 2 of result.csv",
        "99,1,8,2,25:00,": "unknown athlete 99", "2,1,99,2,25:00,": "unknown meet 99",
        "2,9,8,2,25:00,": "unknown team 9", "2,1,8,9,25:00,": "unknown running_event 9",
        "2,1,8,1,21:00,": "unknown course", "2,1,8,2,15:00,": "faster than a world record",
        "2,1,8,2,25:30:00,": "slower than a walk", "2,1,8,2,DNF,": "not a time",
        "x,1,8,2,25:00,": "athlete_id must be a whole number", "2,1,8,2,25:00,1": "1 is taken",
        "2,1,8,2,45:00,": "above this athlete's median"}
    summary, *lines = refusal("results", "check", submission(release, cases, ",result_id"),
                              f"results={release}").splitlines()
    assert summary.endswith("14 rows: 1 doubtful, 1 ok, 12 refused") and len(lines) == 13
    for number, (line, cause) in enumerate(zip(lines, list(cases.values())[1:]), 3):
        assert f"new.csv:{number}: " in line and cause in line
    assert ask("results", "check", submission(release, SOUND[:1]), f"results={release}") == [
        {"line": 2, "status": "ok", "note": None}]
    assert (release / "result.csv").read_bytes() == BEFORE


def test_only_accepted_sound_rows_are_merged_and_only_once(release):
    def races():
        return ask("eval", "race_progress", f"results={release}", "athlete=1")["races"]

    rows = ["1,2,8,2,24:00,no", SOUND[0] + ",yes", SOUND[1] + ",", "99,1,8,2,25:00,yes"]
    words, before = approval(release, submission(release, rows, ",accepted")), races()
    assert "1 merged, 2 not_accepted, 1 refused" in refusal(*words)
    assert "1 already_merged, 2 not_accepted, 1 refused" in refusal(*words)
    assert [row["result_time"] for row in added_to(release)] == ["25:40.50"]
    assert races() == before + 1
    [record] = rows_of(release / "approvals.csv")
    assert (record["reviewer"], record["line"]) == ("reviewer-1", "3")
    when = datetime.strptime(record["approved_at"], "%Y-%m-%dT%H:%M:%S%z")
    assert abs((datetime.now(timezone.utc) - when).total_seconds()) < 300


def test_text_stays_text(release):
    new = submission(release, [SOUND[0] + ',=1+1,"a, ""b"""'], ",grade,event_type")
    call(*approval(release, new, "@reviewer-1"))
    assert [(row["grade"], row["event_type"]) for row in added_to(release)] == [("'=1+1", 'a, "b"')]
    assert rows_of(release / "approvals.csv")[0]["reviewer"] == "'@reviewer-1"


def test_a_doubtful_request_changes_nothing(release):
    new = submission(release, [SOUND[0] + ",no"], ",acepted")
    assert "did you mean accepted" in refusal(*approval(release, new))
    new = submission(release, [SOUND[0] + ",yes", SOUND[1] + ",maybe"], ",accepted")
    assert "new.csv:3" in refusal(*approval(release, new))
    assert "--reviewer" in refusal(*approval(release, new)[:-1])
    assert (release / "result.csv").read_bytes() == BEFORE
    write(release / "result.csv", BEFORE.decode().replace(",", ";"))
    assert "save it as published" in refusal(*approval(release, submission(release, SOUND)))


def test_approvals_from_several_shells_all_arrive_once(release):
    files = [submission(release, [row], name=f"new{i}") for i, row in enumerate(SOUND)]
    assert [one.wait() for one in [start(*approval(release, new)) for new in files * 2]] == [0] * 6
    assert sorted(row["athlete_id"] for row in added_to(release)) == ["1", "2", "9"]


@pytest.mark.skipif(SANITIZED, reason="the sanitizer must be the first library")
def test_a_kill_at_any_step_loses_nothing(tmp_path):
    killer = tmp_path / "kill_at.so"
    subprocess.run(["cc", "-shared", "-fPIC", Path(__file__).with_name("kill_at.c"), "-o", killer,
                    "-ldl"], check=True)
    base = shutil.copytree(CLUB, tmp_path / "base")
    call(*approval(base, submission(base, SOUND[:1]), "reviewer-0"))
    new, seen = submission(base, SOUND[1:]), set()
    for step in itertools.count(1):
        release = shutil.copytree(base, tmp_path / str(step))
        code = subprocess.run(command(approval(release, new)), capture_output=True, env={
            **ENVIRONMENT, "LD_PRELOAD": str(killer), "KILL_AT": str(step)}).returncode
        if code == 0:
            break
        assert code == -signal.SIGKILL
        left = (release / "result.csv").read_bytes()
        is_in = left != (base / "result.csv").read_bytes()
        seen.add((is_in, len(rows_of(release / "approvals.csv"))))
        call(*approval(release, new, "reviewer-2"))
        assert [row["athlete_id"] for row in added_to(release)] == ["1", "2", "9"]
        assert not is_in or left == (release / "result.csv").read_bytes()
        assert [row["reviewer"] for row in rows_of(release / "approvals.csv")] == [
            "reviewer-0", *["reviewer-1" if is_in else "reviewer-2"] * 2]
        assert not list(release.glob("*.pending"))
    assert seen == {(False, 1), (True, 1), (True, 3)}

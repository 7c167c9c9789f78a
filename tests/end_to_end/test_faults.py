"""Cells that crash or hang, and journals that rot."""

import signal

import pytest
from driver import ENVIRONMENT, SLOW, TOY, ask, call, contents, frame_of, make_cube, write

QUICK = SLOW.replace('delay = "2 ms", throw_at = 7, ', "")


def run_of(folder, *settings):
    return ["run", write(folder / "s.toml", QUICK), "-o", folder / "c.h5",
            *(f"--set={setting}" for setting in settings)]


def failures_in(cube):
    """The rest must be as if nothing had happened."""
    cells = frame_of(cube)
    healthy = frame_of(make_cube(cube.parent, QUICK, name="healthy", program=TOY))
    failed = cells.status == "failed"
    assert cells[~failed].equals(healthy[~failed])
    return list(zip(cells[failed].x, cells[failed].y))


def test_a_cell_that_crashes_its_process_fails_alone_on_the_next_run(tmp_path):
    run = run_of(tmp_path, "crash_at=17")
    call(*run, code=-signal.SIGABRT, program=TOY)
    assert "child processes" in call(*run, program=TOY).stderr
    assert failures_in(tmp_path / "c.h5") == [(17, 1)]
    assert "ended its process" in ask("info", tmp_path / "c.h5")["first_failure"]


def test_one_restart_finds_every_cell_that_crashes(tmp_path):
    run = run_of(tmp_path, "crash_at=[0, 39]") + ["--threads", 1]
    call(*run, code=-signal.SIGABRT, program=TOY)
    assert "died with 2 items out" in call(*run, program=TOY).stderr
    assert ask("info", tmp_path / "c.h5")["failed"] == 2


@pytest.mark.parametrize("ranks", [None, 2])
def test_a_cell_that_overruns_its_limit_fails_alone(tmp_path, ranks):
    call(*run_of(tmp_path, "hang_at=3", "crash_at=30"), "--cell-time-limit", "1s", program=TOY,
         ranks=ranks)
    assert failures_in(tmp_path / "c.h5") == [(3, 1), (30, 1)]
    assert "limit of 1 s" in ask("info", tmp_path / "c.h5")["first_failure"]


def test_a_crash_in_one_candidate_fails_its_cell(tmp_path):
    cube = make_cube(tmp_path, """
        model = "toy"
        fixed = { crash_at = 2 }
        axes = { x = [1, 2, 3] }
        optimize = { minimize = "distance", over.y = { from = 0, to = 3000, step = 1 } }
        """, "--cell-time-limit", "1min", program=TOY)
    assert list(frame_of(cube).status) == ["ok", "failed", "ok"]


def test_failed_cells_are_retried_alone(tmp_path, monkeypatch):
    run = run_of(tmp_path, "crash_at=17") + ["--cell-time-limit", "1min"]
    assert "--retry-failed" in call(*run, program=TOY).stderr
    assert ask(*run, program=TOY)["evaluated"] == 0
    again = ask(*run, "--retry-failed", program=TOY)
    assert (again["evaluated"], again["failed"]) == (1, 1)
    monkeypatch.setitem(ENVIRONMENT, "TOY_IS_MENDED", "1")
    assert ask(*run, "--retry-failed", program=TOY)["evaluated"] == 1
    assert failures_in(tmp_path / "c.h5") == []


def test_a_corrupted_record_is_redone_and_those_after_it_are_kept(tmp_path):
    run = ["run", write(tmp_path / "s.toml", SLOW), "-o", tmp_path / "c.h5"]
    call(*run, "--threads", 1, "--time-limit", "0.7s", code=75, program=TOY)
    pending = ask("info", tmp_path / "c.h5")["pending"]
    journal = tmp_path / "c.h5.journal"
    damaged = bytearray(journal.read_bytes())
    damaged[damaged.index(b"chunk_sizes")] ^= 1
    journal.write_bytes(damaged + b"a torn tail")
    assert 0 < ask("info", tmp_path / "c.h5")["pending"] - pending < 20
    assert "damaged in 1 place" in call(*run, "--threads", 16, program=TOY).stderr
    whole = make_cube(tmp_path, SLOW, "--threads", 16, program=TOY)
    assert contents(tmp_path / "c.h5") == contents(whole)

"""Watching a run, and stopping it in every way."""

import os
import shlex
import signal
import subprocess
import sys

import pytest
from driver import (BUILD, ENVIRONMENT, ROOT, SLOW, TOY, ask, call, cells_done, contents,
                    descendants, frame_of, is_alive, make_cube, refusal, start, wait_until, write)

RESUMABLE = 75


@pytest.fixture(scope="module")
def whole(tmp_path_factory):
    return make_cube(tmp_path_factory.mktemp("whole"), SLOW, "--threads", 16, program=TOY)


@pytest.fixture
def run(tmp_path):
    return ["run", write(tmp_path / "s.toml", SLOW), "-o", tmp_path / "c.h5"]


def under_way(run, *options, **launch):
    process = start(*run, "--threads", 1, *options, program=TOY, **launch)
    wait_until(lambda: cells_done(run[-1]))
    return process


def assert_resumes(run, whole):
    pending = ask("info", run[-1])["pending"]
    assert 0 < pending < 1000
    assert ask(*run, "--threads", 16, program=TOY)["evaluated"] == pending
    assert contents(run[-1]) == contents(whole)


@pytest.mark.parametrize("ranks, sent", [(None, signal.SIGUSR1), (None, signal.SIGTERM),
                                         (None, signal.SIGINT), (2, signal.SIGUSR1)])
def test_a_signal_stops_the_run_as_resumable(run, whole, ranks, sent):
    process = under_way(run, ranks=ranks)
    process.send_signal(sent)
    assert process.wait() == RESUMABLE
    assert_resumes(run, whole)


def test_a_time_limit_stops_the_run_as_resumable(run, whole):
    done = call(*run, "--threads", 1, "--time-limit", "0.3s", code=RESUMABLE, program=TOY)
    assert "the same command resumes" in done.stderr
    assert_resumes(run, whole)
    assert "--time-limit" in refusal(*run, "--time-limit", "90", program=TOY)


def test_terminating_does_not_wait_for_a_cell_that_hangs(run):
    process = under_way(run, "--set", "hang_at=5")
    process.terminate()
    assert process.wait(timeout=15) == RESUMABLE


def test_info_and_assemble_look_into_a_run_without_disturbing_it(run, whole):
    cube = run[-1]
    process = under_way(run)
    process.send_signal(signal.SIGSTOP)
    try:
        info = ask("info", cube)
        assert info["running"] and info["progress"] == pytest.approx(1 - info["pending"] / 1000)
        assert info["seconds_left"] == pytest.approx(info["pending"] / info["evaluations_per_s"])
        assert ask("assemble", cube)["pending"] == info["pending"]
        part, full = frame_of(cube), frame_of(whole)
    finally:
        process.send_signal(signal.SIGCONT)
    known = part.status != "pending"
    assert part[known].equals(full[known]) and part[~known]["sum"].isna().all()
    assert process.wait() == 0 and contents(cube) == contents(whole)


def test_a_partial_cube_seeds_the_run_when_its_journal_is_lost(run, whole):
    call(*run, "--threads", 1, "--time-limit", "0.3s", code=RESUMABLE, program=TOY)
    assert ask("info", run[-1])["running"] is False
    call("assemble", run[-1])
    os.remove(f"{run[-1]}.journal")
    assert not ask("info", run[-1])["finished"]
    assert_resumes(run, whole)


@pytest.mark.parametrize("victim", ["launcher", "master"])
def test_nothing_outlives_a_dead_master(run, victim):
    process = under_way(run, "--cell-time-limit", "1h", "--set", "hang_at=20", ranks=2)
    family = wait_until(lambda: len(found := descendants(process.pid)) == 4 and found)
    os.kill(process.pid if victim == "launcher" else family[0], signal.SIGKILL)
    process.wait()
    wait_until(lambda: not any(map(is_alive, family)), seconds=20)


def test_a_stalled_rank_does_not_hold_up_the_cube(run, whole):
    process = under_way(run, ranks=2)
    worker = descendants(process.pid)[1]
    os.kill(worker, signal.SIGSTOP)
    assert process.wait(timeout=60) == 0
    assert contents(run[-1]) == contents(whole) and not is_alive(worker)


@pytest.mark.parametrize("medium", ["tcp", "vader"])
def test_ranks_that_freeze_within_long_messages_do_not_block_the_master(medium):
    done = subprocess.run(
        ["mpirun", "-n", "4", BUILD / "tests" / "frozen_ranks"], text=True, capture_output=True,
        env={**ENVIRONMENT, "OMPI_MCA_btl": f"self,{medium}", "OMPI_MCA_btl_tcp_if_include": "lo",
             "OMPI_MCA_btl_vader_single_copy_mechanism": "none"}, timeout=60)
    assert (done.returncode, done.stdout) == (0, "5 answers\n"), done.stderr


def test_one_place_of_a_launcher_can_make_several_runs(tmp_path, run, whole):
    line = shlex.join([TOY, *map(str, run[:-1])])
    call("-c", f"{line} {tmp_path}/a.h5 --threads 16 && {line} {tmp_path}/b.h5 --threads 16",
         program="bash", ranks=1)
    assert contents(tmp_path / "a.h5") == contents(tmp_path / "b.h5") == contents(whole)


def test_a_run_outlives_the_reader_of_its_progress(run, whole):
    line = shlex.join([TOY, *map(str, run), "--threads=4"])
    call("-o", "pipefail", "-c", f"{line} 2>&1 | head -1", program="bash")
    assert contents(run[-1]) == contents(whole)


def test_kills_of_master_and_workers_lose_nothing():
    subprocess.run([sys.executable, "-B", ROOT / "tests" / "benchmarks" / "kills.py", "--kills=8"],
                   env=ENVIRONMENT, check=True)

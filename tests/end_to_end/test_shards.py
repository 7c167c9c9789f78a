"""A journal's shards, and runs whose files are taken from under them."""

import os
import shutil
import subprocess
import time

import pytest
from driver import (ENVIRONMENT, SLOW, TOY, ask, call, cells_done, command, contents, make_cube,
                    wait_until, write)

# 120 tiles of 500 cells, whose sums do not compress. It takes no time without a delay.
WIDE = """
model = "toy"
axes.x = { from = 0, to = 59, step = 1 }
axes.y = { from = 0.37, to = 1e6, points = 1000, scale = "log" }
"""


@pytest.fixture(scope="module")
def whole(tmp_path_factory):
    return contents(make_cube(tmp_path_factory.mktemp("whole"), WIDE, program=TOY))


@pytest.fixture
def run(tmp_path):
    (tmp_path / "out").mkdir()
    return ["run", write(tmp_path / "s.toml", WIDE), "-o", tmp_path / "out" / "c.h5"]


def stop_early(run, **launch):
    """Each worker has done the two tiles that it was given first."""
    call(*run, "--threads", 1, "--time-limit", "0.001ms", code=75, program=TOY, **launch)


def shards_of(cube):
    return sorted(cube.parent.glob(f"{cube.name}.journal.shards/*/*"))


def watched(args):
    return subprocess.Popen(command(args, program=TOY), env=ENVIRONMENT, text=True,
                            stdout=subprocess.DEVNULL, stderr=subprocess.PIPE)


def test_each_rank_writes_a_shard_and_a_torn_one_is_redone_on_other_workers(run, whole):
    cube = run[-1]
    stop_early(run, ranks=2)
    first, second = shards_of(cube)
    done = cells_done(cube)
    os.truncate(second, second.stat().st_size - 1)
    assert cells_done(cube) == done * 3 / 4
    assert f"1 record, torn or unreadable in {second}" in call("assemble", cube).stderr
    assert ask(*run, "--threads", 3, program=TOY)["evaluated"] == 60_000 - done * 3 / 4
    assert contents(cube) == whole and os.listdir(cube.parent) == ["c.h5"]


def test_a_rank_that_cannot_see_the_folder_sends_its_records(run, tmp_path, whole):
    (tmp_path / "other_node").mkdir()
    # This path leads each rank to its own working folder, as /tmp would on separate nodes.
    rank = [TOY, "run", run[1], "-o", "/proc/self/cwd/c.h5", "--time-limit", "0.001ms"]
    call("-n", 1, "-wdir", tmp_path / "out", *rank, ":",
         "-n", 1, "-wdir", tmp_path / "other_node", *rank, code=75, program="mpirun")
    assert len(shards_of(run[-1])) == 1 and not os.listdir(tmp_path / "other_node")
    assert cells_done(run[-1]) == 2000
    call(*run, program=TOY)
    assert contents(run[-1]) == whole


def test_a_journal_that_was_copied_without_its_shards_says_what_to_bring(run, tmp_path, whole):
    stop_early(run)
    copy = tmp_path / "copy.h5"
    shutil.copy(f"{run[-1]}.journal", f"{copy}.journal")
    said = call("info", copy).stderr
    assert "lacks 2 records" in said and f"bring its folder of shards to {copy}.journal.sh" in said
    shutil.copytree(f"{run[-1]}.journal.shards", f"{copy}.journal.shards")
    assert ask(*run[:-1], copy, program=TOY)["evaluated"] == 59_000
    shutil.rmtree(f"{run[-1]}.journal.shards")
    assert "lacks 2 records" in call(*run, program=TOY).stderr
    assert contents(copy) == contents(run[-1]) == whole


def test_shards_go_with_a_forced_journal_and_after_a_kill_at_the_very_end(run, tmp_path):
    stop_early(run)
    before = shards_of(run[-1])
    stop_early(run + ["--seed", 1, "--force"])
    assert not before[0].exists()
    shutil.copytree(f"{run[-1]}.journal.shards", tmp_path / "left")
    call(*run, "--seed", 1, program=TOY)
    (tmp_path / "left").rename(f"{run[-1]}.journal.shards")
    assert ask(*run, "--seed", 1, program=TOY)["evaluated"] == 0
    assert os.listdir(run[-1].parent) == ["c.h5"]


def test_a_record_that_rots_during_the_run_is_redone_before_the_cube_is_made(run, whole):
    process = watched([*run, "--threads", 8, "--set", "delay=0.1ms"])
    shard = wait_until(lambda: cells_done(run[-1]) and shards_of(run[-1]))[0]
    with shard.open("r+b") as file:
        file.write(b"rot!")
    assert "1 record, torn" in process.communicate()[1] and process.returncode == 0
    assert contents(run[-1]) == whole and os.listdir(run[-1].parent) == ["c.h5"]


def replace_folder(journal):
    shutil.rmtree(journal.parent)
    journal.parent.mkdir()
    for name in ["c.h5", "c.h5.journal", "c.h5.assembling", "c.h5.lock"]:
        write(journal.with_name(name), "another run's")


MISHAPS = [
    (lambda journal: shutil.rmtree(journal.parent), "the folder of"),
    (lambda journal: journal.parent.rename(f"{journal.parent}.moved"), "the folder of"),
    (lambda journal: journal.unlink(), "c.h5.journal was deleted or moved"),
    (lambda journal: write(journal.with_name("new"), "mine").rename(journal), "was replaced"),
    (lambda journal: write(journal, "mine, in the same file"), "was replaced"),
    (replace_folder, "was replaced"),
    (lambda journal: shutil.rmtree(f"{journal}.shards"), "holds the journal's results"),
    (lambda journal: shards_of(journal.with_suffix(""))[0].unlink(), "a shard of the journal")]


def test_a_run_whose_files_go_stops_says_why_and_leaves_what_it_finds(tmp_path):
    sweep = write(tmp_path / "s.toml", WIDE)
    cubes = [tmp_path / str(i) / "c.h5" for i in range(len(MISHAPS))]
    runs = []
    for cube in cubes:
        cube.parent.mkdir()
        runs.append(watched(["run", sweep, "-o", cube, "--threads", 1, "--set", "delay=0.5ms"]))

    def files_beside(cube):
        return {path: path.read_bytes() for path in cube.parent.glob("*") if path.is_file()}

    try:
        found = []
        for cube, (mishap, _) in zip(cubes, MISHAPS):
            wait_until(lambda: shards_of(cube))
            mishap(cube.with_name("c.h5.journal"))
            found.append(files_beside(cube))
        began = time.monotonic()
        for cube, process, files, (_, cause) in zip(cubes, runs, found, MISHAPS):
            assert cause in process.communicate()[1] and process.returncode == 1
            assert cause != "was replaced" or files_beside(cube) == files
        assert time.monotonic() - began < 15
    finally:
        for process in runs:
            process.kill()


def test_a_run_that_ends_before_it_looks_leaves_a_replacement_alone_too(tmp_path):
    process = watched(["run", write(tmp_path / "s.toml", SLOW), "-o", tmp_path / "c.h5",
                       "--threads", 2])
    wait_until(lambda: cells_done(tmp_path / "c.h5"))
    write(tmp_path / "new", "mine").rename(tmp_path / "c.h5.journal")
    assert "was replaced" in process.communicate()[1] and process.returncode == 1
    assert (tmp_path / "c.h5.journal").read_text() == "mine" and not (tmp_path / "c.h5").exists()

"""submit, on a real Slurm of two nodes that share this machine's loopback."""

import json
import os
import re
import shlex
import shutil
import socket
import subprocess
import tempfile
from pathlib import Path

import pytest
from driver import (ENVIRONMENT, ROOT, SLOW, TOY, ask, call, cells_done, contents, make_cube,
                    refusal, wait_until, write)

AWKWARD = "it's $HOME \"%j\" `id`"
TWO_NODES = ["--nodes", 2, "--ntasks-per-node", 1, "--time", "10:00"]


def slurm(*command):
    return subprocess.run(list(map(str, command)), env=ENVIRONMENT, check=True, text=True,
                          stdout=subprocess.PIPE).stdout


def free_ports():
    """The first of three."""
    for first in range(20000 + os.getpid() % 9000, 30000, 3):
        with socket.socket() as a, socket.socket() as b, socket.socket() as c:
            try:
                for port, probe in enumerate((a, b, c), first):
                    probe.bind(("127.0.0.1", port))
                return first
            except OSError:
                continue
    pytest.fail("no free ports")


@pytest.fixture(scope="module")
def cluster():
    if not shutil.which("sbatch"):
        pytest.skip("Slurm is not installed")
    try:
        address = socket.gethostbyname(socket.gethostname())
    except OSError:
        address = None
    if address != "127.0.0.1":
        pytest.skip("Slurm would listen beyond 127.0.0.1, which is not this host's own address")
    script = ROOT / "tests" / "support" / "local-slurm.sh"
    # munge wants every folder above its socket to be open to all, and pytest's are not.
    with tempfile.TemporaryDirectory() as folder, pytest.MonkeyPatch.context() as patch:
        patch.setitem(ENVIRONMENT, "PORT", str(free_ports()))
        for word in shlex.split(slurm("bash", script, "start", folder)):
            if "=" in word:
                patch.setitem(ENVIRONMENT, *word.split("=", 1))
        yield
        slurm("bash", script, "stop", folder)


@pytest.fixture
def folder(tmp_path):
    (tmp_path / AWKWARD).mkdir()
    return tmp_path / AWKWARD


def submit(folder, options, *settings, command="run"):
    sweep = write(folder / "s.toml", SLOW)
    return json.loads(call("submit", *TWO_NODES, *options, "--format=json", "--", command, sweep,
                           "-o", folder / "c.h5", *settings, program=TOY).stdout)


def log_at_the_end(job):
    wait_until(lambda: not slurm("squeue", "--noheader"), seconds=180)
    return Path(job["log"]).read_text()


def exit_code(job):
    return int(re.search(r"ExitCode=(\d+)", slurm("scontrol", "show", "job", job["job"]))[1])


def dependant_of(job, folder):
    """A job that leaves the status of `test -e` on the cube in a file."""
    seen = folder.parent / "seen"
    slurm("sbatch", f"--dependency=afterok:{job['job']}", "--output=/dev/null", "--wrap",
          f"test -e {shlex.quote(job['cube'])}; echo $? >{shlex.quote(str(seen))}")
    return seen


@pytest.mark.parametrize("options, words", [([], "requeued"),
                                            (["--chain", "--launcher=mpirun"], "a successor")])
def test_a_job_cut_off_by_its_warning_comes_back_and_ends_the_same(cluster, folder, options, words):
    cube, page = folder / "c.h5", folder / "c.html"
    then = shlex.join([TOY, "atlas", str(cube), "-o", str(page)])
    job = submit(folder, [*options, "--sbatch=--hold", "--then", then], "--set", "delay=8ms")
    seen = dependant_of(job, folder)
    write(folder / "s.toml", "edited while the job waits")
    slurm("scontrol", "release", job["job"])
    wait_until(lambda: cells_done(cube))
    slurm("scancel", "--batch", "--signal=USR1", job["job"])
    log = log_at_the_end(job)
    assert words in log and re.search("Resuming .* on 2 MPI ranks", log), log
    assert "did not end cleanly" not in log
    assert contents(cube) == contents(make_cube(folder, SLOW, "--threads=16", program=TOY))
    assert page.exists() and seen.read_text() == "0\n"


def preempt():
    slurm("sbatch", "--partition=urgent", "--nodes=2", "--exclusive", "--output=/dev/null",
          "--wrap=true")


def fail(node):
    slurm("scontrol", "update", f"NodeName={node}", "State=DOWN", "Reason=test")
    # This fails if the node has come back by itself.
    subprocess.run(["scontrol", "update", f"NodeName={node}", "State=RESUME"], env=ENVIRONMENT)


@pytest.mark.parametrize("mishap, state", [
    (preempt, "PREEMPTED"), (lambda: fail("n1"), "NODE_FAIL"), (lambda: fail("n2"), "NODE_FAIL")],
    ids=["preemption", "the script's node", "another node"])
def test_a_chained_job_comes_back_whatever_ends_it(cluster, folder, mishap, state):
    job = submit(folder, ["--chain"], "--set", "delay=8ms")
    seen = dependant_of(job, folder)
    wait_until(lambda: cells_done(folder / "c.h5"))
    mishap()
    log = log_at_the_end(job)
    assert f"JobState={state}" in slurm("scontrol", "show", "job", job["job"])
    assert "Resuming" in log and seen.read_text() == "0\n", log
    assert contents(folder / "c.h5") == contents(
        make_cube(folder, SLOW, "--threads=16", program=TOY))


@pytest.mark.parametrize("how", [[], ["--signal=KILL"]])
def test_cancelling_a_chained_job_ends_the_chain(cluster, folder, how):
    job = submit(folder, ["--chain"], "--set", "delay=50ms")
    wait_until(lambda: cells_done(folder / "c.h5"))
    slurm("scancel", *how, job["job"])
    assert "Resuming" not in log_at_the_end(job)
    assert not (folder / "c.h5").exists()


def test_options_win_over_the_environment(cluster, folder, monkeypatch):
    monkeypatch.setitem(ENVIRONMENT, "SBATCH_ACCOUNT", "other")
    job = submit(folder, ["--account=mine", "--chain", "--sbatch=-J two"], "--set", "delay=0ms")
    successor = re.search(r"a successor, (\d+)", log_at_the_end(job))[1]
    for number in (job["job"], successor):
        shown = slurm("scontrol", "show", "job", number)
        assert "Account=mine" in shown and "JobName=two" in shown


def test_after_a_crash_the_job_restarts_and_isolates_the_cell(cluster, folder):
    job = submit(folder, ["--setup", "set -eu; cd /", f"--sbatch=--output={folder.parent}/log"],
                 "--set", "crash_at=20", "--set", "throw_at=-1")
    assert job["log"] == f"{folder.parent}/log"
    assert "starting again" in log_at_the_end(job)
    assert (exit_code(job), ask("info", folder / "c.h5")["failed"]) == (0, 1)


def test_a_validation_outside_its_tolerance_is_not_retried(cluster, folder):
    job = submit(folder, ["--then", "echo success"], "--metric=sum", "--tolerance=1%",
                 "--set=delay=0ms", command="validate")
    log = log_at_the_end(job)
    assert exit_code(job) == 3 and log.count("Sweeping") == 1 and "success" not in log


@pytest.mark.parametrize("launcher, attempts, words", [
    ("false", 2, "no progress"),
    ('"${@:3}" --threads 1 --time-limit 0.05s; false', 4, "after 3 restarts")])
def test_restarts_are_bounded_and_need_progress(folder, launcher, attempts, words):
    job = [*TWO_NODES, "--max-restarts=3", "--setup", f"srun() {{ echo attempt; {launcher}; }}"]
    script = call("submit", *job, "--dry-run", "--", "run", write(folder / "s.toml", SLOW), "-o",
                  folder / "c.h5", program=TOY).stdout
    assert os.listdir(folder) == ["s.toml"]
    (folder / "c.h5.job").mkdir()
    without_snapshot = re.sub(r" --inputs .*\)\n", ")\n", script)
    done = subprocess.run(["bash", write(folder / "job.sh", without_snapshot)], text=True,
                          capture_output=True)
    assert done.returncode == 1 and words in done.stderr
    assert done.stdout.count("attempt") == attempts


def test_the_script_has_the_options_and_set_up_lines(tmp_path):
    script = call("submit", "--nodes=4", "--time=3h50m", "--partition=cpu", "--account=lab",
                  "--sbatch=--comment=two words", "--setup=module load openmpi", "--dry-run", "--",
                  "run", write(tmp_path / "s.toml", SLOW), "-o", tmp_path / "c.h5",
                  program=TOY).stdout.splitlines()
    for option in ["--nodes=4", "--time=03:50:00", "--partition=cpu", "--account=lab",
                   '--comment="two words"', "--signal=B:USR1@300", "--requeue"]:
        assert f"#SBATCH {option}" in script
    assert "module load openmpi" in script


@pytest.mark.parametrize("options, command, message", [
    ([], ["info"], "needs a run"),
    ([], ["run", "--set=xx=1"], "xx"),
    (["--partition=a\nb"], ["run"], "on one line"),
    (["--then=echo 'oops"], ["run"], "--then: this is not valid shell code"),
    (["--drain-before=1h"], ["run"], "shorter than --time")])
def test_mistakes_are_refused_before_the_job_waits(tmp_path, options, command, message):
    assert message in refusal("submit", *TWO_NODES, *options, "--", *command,
                              write(tmp_path / "s.toml", SLOW), "-o", tmp_path / "c.h5",
                              program=TOY)
    assert os.listdir(tmp_path) == ["s.toml"]


@pytest.mark.parametrize("time, limit", [("90", "01:30:00"), ("2:30", "00:03:00"),
                                         ("1-2", "26:00:00"), ("1-2:3:0", "26:03:00"),
                                         ("4:", None), ("1-2-3", None), ("1e30h", None)])
def test_times_are_read_as_slurm_reads_them(tmp_path, time, limit):
    done = call("submit", "--nodes=1", f"--time={time}", "--dry-run", "--", "run",
                write(tmp_path / "s.toml", SLOW), "-o", tmp_path / "c.h5", program=TOY,
                code=0 if limit else 2)
    assert f"--time={limit}\n" in done.stdout if limit else "--time" in done.stderr

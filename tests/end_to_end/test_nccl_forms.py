"""nccl-tests logs as launchers and releases print them, and faster than a ring could be."""

import re
import tomllib

import pytest
from driver import call, refusal, write
from test_nccl import log


def all_reduce(busbw, nodes, first_line=""):
    ranks, size = 8 * nodes, 2 ** 33
    algbw = busbw / (2 * (ranks - 1) / ranks)
    return "\n".join([
        first_line,
        *(f"# Rank {i} Pid 9 on n{i // 8} device 0 [0x10] NVIDIA H100 80GB HBM3"
          for i in range(ranks)),
        "# size count type redop time algbw busbw error",
        f"{size} {size // 4} float sum {size / algbw / 1e3:.1f} {algbw:.2f} {busbw:.2f} 0e+00\n"])


def calibrated(folder, text, *given, model="training"):
    done = call("calibrate", model, write(folder / "run.log", text), *given, "-o",
                folder / "p.toml")
    return tomllib.loads((folder / "p.toml").read_text()), done.stderr


RING = log("all_reduce")
FORMS = {
    "srun": re.sub("(?m)^", " 0: ", RING),
    "mpirun": re.sub("(?m)^", "[1,0]<stdout>:", RING).replace(" -1 ", " -1[1,0]<stdout>: "),
    "kubectl": re.sub("(?m)^", "[pod/launcher/main] 2026-03-02T10:00:00.1Z ", RING),
    "timestamps": RING + "  2026-03-02 10:00:00",
    "per_iteration": re.sub(r"(\.\d\d 0)\b", r"\1 29.4 30.9 30.9 1.20", RING),
    "debug": RING.replace(" -1 ", " -1n0:9:9 [0] NCCL INFO Launch mode Parallel\n"
                                  "n1:9:9 [1] NCCL INFO 24 coll channels 1.50 2.50 x\n"),
    "several_runs": log("hypercube") + "\n# Out of bounds values : 0 OK\n" + RING}


@pytest.mark.parametrize("model", ["training", "serving"])
@pytest.mark.parametrize("form", FORMS)
def test_every_form_fixes_the_same_efficiency(tmp_path, form, model):
    profile, _ = calibrated(tmp_path, FORMS[form], model=model)
    assert profile["constants"]["nic_efficiency"] == pytest.approx(0.9, rel=1e-3)
    assert profile["covariance"] == {"constants": ["nic_efficiency"], "rows": [[0.0009]]}


@pytest.mark.parametrize("text, cards", [
    (all_reduce(337.5, 2), "200 Gb/s"),
    (all_reduce(168.75, 2, "n0:9:9 [0] NCCL INFO NCCL_ALGO set by environment to Tree"),
     "100 Gb/s")], ids=["too fast for a ring", "named"])
def test_a_tree_on_two_nodes_sends_the_message_once(tmp_path, text, cards):
    # busbw is 30/16 of the rate at which the message crosses: 180 of 200 GB/s, or 90 of 100.
    profile, _ = calibrated(tmp_path, text, f"nic_bandwidth={cards}")
    assert profile["constants"]["nic_efficiency"] == pytest.approx(0.9, rel=1e-3)


def test_cards_that_did_not_set_the_pace_are_only_bounded(tmp_path):
    profile, said = calibrated(tmp_path, all_reduce(430, 2))
    assert "carried 229.3 of their 400 GB/s" in said and "covariance" not in profile
    assert 229.3 / 400 < profile["constants"]["nic_efficiency"] < 1


def test_a_sum_in_the_switch_is_explained_and_gives_way_to_a_ring(tmp_path):
    profile, said = calibrated(tmp_path, all_reduce(476, 1))
    assert f"carried {476 / 1.75 * 9 / 8:.0f} GB/s" in said
    assert profile["constants"] == {"scale_up_efficiency": 1}
    profile, _ = calibrated(tmp_path, all_reduce(476, 1) + all_reduce(360, 1))
    assert profile["constants"] == {"scale_up_efficiency": 0.8}


@pytest.mark.parametrize("text", [all_reduce(800, 1), all_reduce(430, 2, "NCCL_ALGO=Ring")],
                         ids=["beyond a switch", "a named ring"])
def test_a_speed_that_no_algorithm_explains_is_refused(tmp_path, text):
    assert "give the right gpu" in refusal("calibrate", "training",
                                           write(tmp_path / "run.log", text), "-o", tmp_path / "p")

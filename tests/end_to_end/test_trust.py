"""Intervals and caveats, from `eval` to a cube."""

import random

import pytest
from driver import ask, call, make_cube, write
from pytest import approx

JOB = ["llm=llama-3.1-8b", "gpus_per_island=16", "tp=2", "global_batch=256"]
OUR_STACK = "model = 'training'\n[constants]\ngemm_efficiency = 0.5\nnic_efficiency = 0.5\n"
SWEEP = """model = "training"
store = ["cost_usd", "wall_days"{}]
fixed = {{ llm = "llama-3.1-8b", tokens = "100B", global_batch = 8192, tp = 2 }}
axes = {{ gpu = ["h100-sxm", "mi300x"], gpus_per_island = [16, 64, 256, 8192] }}
"""


def ratio(answer, metric="step_time_s"):
    assert answer[f"low_{metric}"] < answer[metric] < answer[f"high_{metric}"]
    return answer[f"high_{metric}"] / answer[f"low_{metric}"]


@pytest.fixture(scope="module")
def ours(tmp_path_factory):
    """Calibrated on a dozen runs of a slower stack, each measured with 3% of noise."""
    folder = tmp_path_factory.mktemp("ours")
    noise = random.Random(1)
    plans = write(folder / "plans.csv", "gpus_per_island,tp,seq_len\n" + "".join(
        f"{gpus},{tp},{length}\n" for gpus in (8, 32) for tp in (2, 4, 8)
        for length in (2048, 4096)))
    truth = f"profile={write(folder / 'truth.toml', OUR_STACK)}"
    rows = ask("eval", "training", "--points", plans, *JOB, truth)
    runs = write(folder / "runs.csv", "gpus_per_island,tp,seq_len,measured_step_time_s\n" + "".join(
        "{gpus_per_island},{tp},{seq_len},".format(**row)
        + f"{row['step_time_s'] * noise.lognormvariate(0, 0.03)}\n" for row in rows))
    call("calibrate", "training", runs, *JOB, "-o", folder / "ours.toml")
    return f"profile={folder / 'ours.toml'}", truth


def test_an_interval_narrows_near_the_runs_and_widens_away_from_them(ours):
    profile, truth = ours
    near = ask("eval", "training", *JOB, profile)
    assert near["low_step_time_s"] < ask("eval", "training", *JOB, truth)["step_time_s"]
    assert near["high_step_time_s"] > ask("eval", "training", *JOB, truth)["step_time_s"]
    assert ratio(near) < 1.35 and 1.8 < ratio(ask("eval", "training", *JOB)) < 2.2
    assert "profile" not in near["caveats"]
    for change, caveat in [(["gpu=b200"], "blackwell"), (["precision=fp8"], "fp8 arithmetic"),
                           (["gpus_per_island=4096", "global_batch=65536"], "at most 32")]:
        far = ask("eval", "training", *JOB, profile, *change)
        assert ratio(far) > 1.1 * ratio(near) and caveat in far["caveats"], change


def test_days_and_dollars_follow_the_step_but_for_what_is_sent():
    answer = ask("eval", "training", *JOB, "islands=2", "wan_bandwidth=10Gb/s", "egress_price=1")
    slower = answer["high_step_time_s"] / answer["step_time_s"]
    assert answer["high_wall_days"] == approx(slower * answer["wall_days"])
    assert answer["low_tokens_per_s"] == approx(answer["tokens_per_s"] / slower)
    assert answer["high_cost_usd"] == approx(
        answer["egress_cost_usd"] + slower * (answer["gpu_cost_usd"] + answer["wan_cost_usd"]))
    assert "the wide area" in answer["caveats"]


@pytest.mark.parametrize("fidelity", ["analytic", "event"])
def test_a_nearly_full_fleet_may_fall_behind_and_an_idle_one_may_not(fidelity):
    fleet = ["eval", "serving", "llm=llama-3.1-8b", "input_len=2000", "output_len=100"]
    full = ask(*fleet, "request_rate=1")["saturation_requests_per_s"]
    idle, busy = (ask(*fleet, f"request_rate={share * full}", "--fidelity", fidelity)
                  for share in (0.1, 0.9))
    assert idle["low_requests_per_s"] == approx(idle["high_requests_per_s"]) == approx(0.1 * full)
    assert busy["low_requests_per_s"] < 0.85 * busy["requests_per_s"]
    assert busy["high_cost_per_million_tokens_usd"] > 1.15 * busy["cost_per_million_tokens_usd"]
    assert ratio(busy, "ttft_p99_ms") > 2 * ratio(idle, "ttft_p99_ms")
    clients = ask(*fleet, "concurrency=8", "tpot_slo=30ms", "--with", "max_request_rate")
    assert all(1.5 < ratio(clients, one) < 2.2 for one in ("tpot_mean_ms", "output_tokens_per_s"))
    assert ratio(clients, "max_request_rate") == approx(ratio(clients, "cost_at_capacity_usd"))


def test_where_reads_an_interval_as_eval_gives_it(tmp_path):
    cube = make_cube(tmp_path, SWEEP.format(', "high_wall_days"'))
    cells = [cell for cell in ask("export", cube, "--at", "gpu=h100-sxm") if cell["wall_days"]]
    limit = 1.1 * cells[0]["wall_days"]
    winners = [ask("best", cube, "--at", "gpu=h100-sxm", "--minimize", "gpus_per_island",
                   "--where", f"{days} <= {limit}")[0] for days in ("wall_days", "high_wall_days")]
    assert [winner["gpus_per_island"] for winner in winners] == [16, 64]
    again = ask(*winners[1]["command"].split()[1:])
    assert winners[1]["high_wall_days"] == approx(again["high_wall_days"], rel=1e-6)


def test_winners_and_fronts_carry_their_caveats_and_their_goals_intervals(tmp_path):
    cube = make_cube(tmp_path, SWEEP.format(""))
    rows = ask("best", cube, "--minimize", "wall_days", "--top", "8")
    rows += ask("pareto", cube, "--minimize", "wall_days", "--minimize", "cost_usd")
    for row in rows:
        again = ask(*row["command"].split()[1:])
        assert row["caveats"] == again["caveats"]
        assert row["low_wall_days"] == approx(again["low_wall_days"], rel=1e-6)
        assert ("cdna3" in row["caveats"]) == (row["gpu"] == "mi300x")
        assert ("8,192 GPUs" in row["caveats"]) == (row["gpus_per_island"] == 8192)
    assert "8,192 GPUs" in call("best", cube, "--minimize", "wall_days").stdout


def test_a_plan_whose_profile_has_changed_is_not_passed_as_checked(tmp_path):
    profile = write(tmp_path / "ours.toml", OUR_STACK)
    cube = make_cube(tmp_path, SWEEP.format(""), "--set", f"profile={profile}")
    write(profile, OUR_STACK + "layer_us = 1\n")
    assert "ours.toml has changed" in ask("best", cube, "--minimize", "cost_usd")[0]["caveats"]

"""Rag, agents and rollouts against queueing theory, and against a simulation that is not theirs."""

import math
import sys

import pytest
from driver import ROOT, ask
from plain_serving import plain_point
from pytest import approx

sys.path.append(str(ROOT / "tests" / "benchmarks"))
import independent_checks as checks  # noqa: E402


def share_that_waits_less(wait, use):
    """Erlang's formula for M/D/1, with the wait in times of service."""
    return (1 - use) * sum((use * (k - wait)) ** k / math.factorial(k) * math.exp(use * (wait - k))
                           for k in range(int(wait) + 1))


@pytest.mark.parametrize("fidelity, mean, share", [("analytic", 1e-6, 0.03), ("event", 0.05, 0.02)])
@pytest.mark.parametrize("use", [0.3, 0.7])
def test_one_core_is_an_m_d_1_queue(fidelity, mean, share, use):
    point = ["eval", "rag", "index=flat", "vectors=2e7", "cpus=1", "gpus=2", "tp=1",
             "small_model_gpus=1", "--fidelity", fidelity]
    alone = ask(*point, "concurrency=1")
    search = alone["retrieve_ms"]
    busy = ask(*point, f"request_rate={1e3 * use / search}")
    assert busy["retrieve_ms"] == approx(search * (1 + use / 2 / (1 - use)), rel=mean)
    assert busy["saturation_requests_per_s"] == approx(1e3 / search, rel=0.01)
    for percentile in (90, 99):
        wait = (busy[f"ttft_p{percentile}_ms"] - alone["ttft_mean_ms"]) / search
        assert share_that_waits_less(wait, use) == approx(percentile / 100,
                                                          abs=share if percentile == 90 else 0.005)


@pytest.mark.parametrize("agents", [4, 10, 16])
def test_agents_that_take_turns_are_takacs_machines_and_one_repairman(tmp_path, agents):
    service, pause = 0.1, 1.0
    terms = [math.comb(agents - 1, k) * math.prod(math.expm1(i * service / pause)
                                                  for i in range(1, k + 1)) for k in range(agents)]
    busy = 1 - 1 / (1 + agents * service / pause * sum(terms))
    response = agents * service / busy - pause
    answer = ask(*plain_point(tmp_path, iteration_us=10_000), "max_batch_seqs=1", "rounds=1000",
                 f"concurrency={agents}", f"requests={10 * agents}", "measure=steady",
                 "input_len=1", "round_input_len=1", "output_len=10", "tool_delay=1s",
                 "--fidelity=event")
    assert answer["ttft_mean_ms"] + 9 * 10 == approx(1e3 * response, rel=0.01)


@pytest.mark.parametrize("case", ["Half of saturation", "Three rounds, reranked"])
def test_a_pipeline_agrees_with_the_plain_simulation(case):
    errors = checks.pipeline_errors(case, 3000)
    for fidelity, mean, tail in [("event", 0.05, 0.15), ("analytic", 0.2, 0.2)]:
        for name, error in errors[fidelity].items():
            assert abs(error) < (mean if "mean" in name else tail), (fidelity, name)


@pytest.mark.parametrize("case", ["64 that reason", "32 that recompute"])
def test_agents_agree_with_the_plain_simulation(case):
    errors = checks.agent_errors(case, 20)
    assert abs(errors["ttft_mean_ms"]) < 0.08 and abs(errors["e2e_mean_ms"]) < 0.08


@pytest.mark.parametrize("case", ["16 places a replica", "A switch to `tp` 4"])
def test_rollouts_agree_with_the_plain_simulation(case):
    assert abs(checks.rollout_error(case)) < 0.03

"""A fleet in service: no warm-up, no drain, and a verdict that rests on the load's own run."""

import random

import numpy as np
import pytest
from driver import ask, write
from plain_serving import each_request, plain_point, trace_of
from pytest import approx

EVENTS = ["eval", "serving", "--fidelity=event"]
POOLS = ["eval", "serving", "llm=deepseek-v3", "weight_dtype=fp8", "gpu=h200", "input_len=4000",
         "output_len=1000", "length_spread=0.5", "ttft_slo=3s", "tpot_slo=50ms", "architecture=pd",
         "prefill_tp=8", "prefill_replicas=4", "decode_attention_dp=16", "decode_ep=16",
         "request_rate=30"]
LONG_ANSWERS = [*EVENTS, "llm=llama-3.1-70b", "weight_dtype=fp8", "tp=4", "replicas=16",
                "input_len=1000", "output_len=4000", "output_sigma=1", "request_rate=8"]
both_fidelities = pytest.mark.parametrize("fidelity", ["--fidelity=analytic", "--fidelity=event"])


def random_fleet(seed):
    """With a rate well below what its clients can draw from it."""
    draw = random.Random(seed)
    point = [*EVENTS, "llm=llama-3.1-8b", f"replicas={draw.choice([1, 3])}",
             f"input_len={draw.choice([200, 3000])}", f"output_len={draw.choice([100, 1500])}",
             f"length_spread={draw.choice([0, 0.6])}", f"output_sigma={draw.choice([0, 0.8])}",
             f"kv_memory={draw.choice([8, 50])} GB",
             f"architecture={draw.choice(['colocated', 'pd'])}",
             f"scheduler={draw.choice(['chunked_prefill', 'prefill_first'])}"]
    rate = draw.uniform(0.2, 0.6) * ask(*point, "concurrency=24")["requests_per_s"]
    return [*point, f"request_rate={rate}"], rate


def most_under_way(rows):
    starts = np.array(rows["arrived_at"])
    ends = np.sort(starts + np.array(rows["e2e_ms"]) / 1e3)
    return int(max(np.arange(1, len(starts) + 1) - np.searchsorted(ends, starts)))


@pytest.mark.parametrize("seed", range(8))
def test_a_limit_that_never_binds_changes_nothing(tmp_path, seed):
    point, _ = random_fleet(seed)
    free, rows = each_request(tmp_path, *point)
    capped = ask(*point, f"max_batch_seqs={most_under_way(rows) + 1}", "max_model_len=100000")
    for name in ("meets_targets", "bottleneck", "cost_per_million_tokens_usd", "ttft_p99_ms",
                 "tpot_p99_ms", "completed", "kv_utilization"):
        assert capped[name] == free[name], name


@pytest.mark.parametrize("seed", range(8))
def test_ten_times_the_requests_give_the_same_answer(seed):
    point, _ = random_fleet(seed)
    usual = ask(*point)
    longer = ask(*point, f"requests={10 * usual['completed']:.0f}")
    assert usual["meets_targets"] == longer["meets_targets"] == 1
    for name, noise in [("cost_per_million_tokens_usd", 0.04), ("tpot_mean_ms", 0.03),
                        ("tpot_p99_ms", 0.1), ("ttft_p50_ms", 0.05)]:
        assert usual[name] == approx(longer[name], rel=noise), name


@pytest.mark.parametrize("seed", range(8))
def test_a_sustainable_fleet_completes_what_it_is_offered(tmp_path, seed):
    point, rate = random_fleet(seed)
    answer, rows = each_request(tmp_path, *point, "requests=10000")
    assert (answer["sustainable"], answer["completed"]) == (1, 10000)
    assert answer["requests_per_s"] == approx(rate)
    # The same, counted from when each request ended, in the middle of the run.
    ends = np.array(rows["arrived_at"]) + np.array(rows["e2e_ms"]) / 1e3
    start, stop = 1000 / rate, 9000 / rate
    tokens = np.array(rows["num_decode_tokens"])[(ends > start) & (ends <= stop)]
    assert answer["output_tokens_per_s"] == approx(tokens.sum() / (stop - start), rel=0.04)


def test_pools_that_keep_up_are_not_called_overloaded_for_what_a_flood_would_do(tmp_path):
    closed = ask(*POOLS, "--with=max_request_rate")
    events = ask(*POOLS, "--with=max_request_rate", "--fidelity=event")
    # vLLM's rules, at the speed of the others.
    profile = write(tmp_path / "rules.toml", "model = 'serving'\n[factors.vllm]\n" + "".join(
        f"{name} = 1\n" for name in ("block_scale_efficiency", "expert_efficiency", "layer_us",
                                     "latent_efficiency", "block_scale_us", "nic_exchange_us")))
    bare = ask(*POOLS, "engine=vllm", "output_reserve=0", f"profile={profile}", "--fidelity=event")
    assert bare["decode_saturation_per_s"] < 30 < events["decode_saturation_per_s"], "it thrashes"
    assert bare["sustainable"] == 1
    assert events["meets_targets"] == 1 and not events["bottleneck"].endswith("overload")
    assert events["max_request_rate"] == approx(closed["max_request_rate"], rel=0.05)
    assert events["max_request_rate"] == approx(40, rel=0.1)


@pytest.mark.parametrize("requests", [[], ["requests=500"]])
def test_a_fleet_costs_its_price_however_long_its_last_answers_take(requests):
    answer = ask(*LONG_ANSWERS, *requests)
    assert answer["requests_per_s"] == approx(8, rel=1e-3)
    assert answer["cost_per_million_tokens_usd"] == approx(64 * 2.5 / 3600 * 1e6 / (8 * 4000),
                                                           rel=0.02)
    assert answer["tpot_p99_ms"] == approx(
        ask(*LONG_ANSWERS, "requests=400000", "measure=whole_run")["tpot_p99_ms"], rel=0.06)


def test_seeds_agree_on_the_capacity_to_the_precision_stated():
    rates = [ask(*EVENTS, "llm=llama-3.1-8b", "replicas=2", "output_len=500", "output_sigma=1",
                 "request_rate=1", "tpot_slo=9ms", "--with=max_request_rate", "--seed",
                 seed)["max_request_rate"] for seed in range(4)]
    assert rates == approx([np.mean(rates)] * 4, rel=0.03)


@both_fidelities
def test_the_whole_run_counts_the_drain_as_a_benchmark_does(tmp_path, fidelity):
    # Eleven requests, a second apart, each of a thousand steps of 10 ms.
    point = [*plain_point(tmp_path, iteration_us=10_000), "output_len=1000", fidelity]
    paced = ["request_rate=1", "arrivals=constant", "requests=11"]
    for load in (paced, [trace_of(tmp_path, *[(t, 1, 1000) for t in range(11)])]):
        assert ask(*point, *load)["requests_per_s"] == approx(1)
        whole = ask(*point, *load, "measure=whole_run")
        assert whole["requests_per_s"] == approx(11 / 20, rel=0.01)


@both_fidelities
def test_clients_keep_a_fleet_busy_however_long_the_last_answers_take(tmp_path, fidelity):
    point = [*plain_point(tmp_path, iteration_us=10_000), "concurrency=50", "output_sigma=1",
             fidelity]
    assert ask(*point)["output_tokens_per_s"] == approx(50 / 0.010, rel=0.01)
    assert ask(*point, "requests=500")["output_tokens_per_s"] < 0.85 * 50 / 0.010


@both_fidelities
@pytest.mark.parametrize("use, targets, meets", [(0.9, [], 1), (1.03, [], 0), (3, [], 0),
                                                 (0.9, ["tpot_slo=9ms"], 0),
                                                 (0.9, ["ttft_slo=5ms"], 0)])
def test_only_a_fleet_that_keeps_up_within_its_targets_meets_them(tmp_path, fidelity, use, targets,
                                                                  meets):
    # Twenty places, each for a hundred steps of 10 ms, serve 20 requests a second.
    answer = ask(*plain_point(tmp_path, iteration_us=10_000), "input_len=1", "output_len=100",
                 "max_batch_seqs=20", f"request_rate={20 * use}", *targets, fidelity)
    assert answer["meets_targets"] == meets
    assert answer["requests_per_s"] == approx(20 * min(use, 1), rel=0.01)

"""Each engine's defaults and rules, the limits of pools, stalls, and warm caches."""

import pytest
from driver import SHARED, ask, call, needs_shared, write
from plain_serving import each_request, plain_point, trace_of
from pytest import approx

LLAMA = ["eval", "serving", "llm=llama-3.1-8b"]
EVENTS = "--fidelity=event"
EXPERTS = {"model_type": "mixtral", "num_local_experts": 2, "num_experts_per_tok": 1}
NO_EXPERT_TIME = {"expert_layer_us": 0, "scale_up_round_us": 0, "scale_up_efficiency": 1}
both_fidelities = pytest.mark.parametrize("fidelity", ["--fidelity=analytic", EVENTS])


def assumed(*point):
    return set(call(*point).stdout.split("Assumed, because not given")[1].split())


# From the engines' sources, as models/serving/README.md lists them.
@pytest.mark.parametrize("given, taken", [
    ("engine=vllm", "max_batch_tokens=8192 max_batch_seqs=1024 block_tokens=16 output_reserve=0"),
    ("engine=vllm gpu=a100-80gb", "max_batch_tokens=2048 max_batch_seqs=256"),
    ("engine=vllm gpu=b200", "max_batch_tokens=16384 scheduler=chunked_prefill"),
    ("engine=sglang", "scheduler=prefill_first max_batch_tokens=8192 max_graph_tokens=256 "
                      "block_tokens=1 output_reserve=4096"),
    ("engine=sglang gpu=b200 attention_dp=4", "max_batch_tokens=4096 max_graph_tokens=512"),
    ("engine=trtllm", "whole_prompts=true max_batch_seqs=2048 block_tokens=32"),
    ("engine=trtllm speculative_tokens=2 draft_head=true", "max_graph_tokens=384"),
    ("engine=sglang architecture=pd prefill_max_batch_seqs=4",
     "prefill_max_batch_tokens=8192 decode_max_batch_seqs=2048 output_reserve=512")])
def test_an_engine_brings_its_defaults(given, taken):
    assert set(taken.split()) <= assumed(*LLAMA, *given.split())


def test_a_profile_wins_over_the_engine_only_in_what_it_sets(tmp_path):
    def taken(constants):
        profile = write(tmp_path / "old.toml",
                        f"format_version = 1\nmodel = 'serving'\n[constants]\n{constants}\n")
        return assumed(*LLAMA, "engine=sglang", "gpu=b200", f"profile={profile}")

    assert {"max_batch_tokens=1000", "scheduler=prefill_first"} <= taken("batch_tokens = 1000")
    assert {"max_batch_tokens=16384", "scheduler=chunked_prefill"} <= taken("prefill_first = 0")


@both_fidelities
def test_tensorrt_llm_admits_only_what_can_finish(tmp_path, fidelity):
    # The cache holds 4,250 tokens, so four requests that end at 1,024. Each takes 10 s.
    point = [*plain_point(tmp_path, iteration_us=10_000), "input_len=24", "output_len=1000",
             "kv_memory=17 kB", "concurrency=40", "requests=40", fidelity]
    careful = ask(*point, "engine=trtllm")
    assert (careful["preemptions"], careful["duration_s"]) == (0, approx(100, rel=0.02))
    assert ask(*point, "engine=vllm")["preemptions"] > 0


def test_ranks_hold_a_prompt_until_each_has_one_or_the_time_is_up(tmp_path):
    # Steps take 10 ms. Both ranks start at 0, and again together at 210 ms; the last request is
    # alone, and goes 50 steps after that.
    point = [*plain_point(tmp_path, EXPERTS, iteration_us=10_000, **NO_EXPERT_TIME),
             "attention_dp=2", "ep=2", "engine=trtllm",
             trace_of(tmp_path, *[(t, 10, 200) for t in (0, 0, 0.105, 0.205, 0.305)])]
    assert each_request(tmp_path, *point)[1]["ttft_ms"] == approx([10, 10, 115, 15, 415], abs=0.1)
    assert each_request(tmp_path, *point, "balance_steps=0")[1]["ttft_ms"] == approx(
        [10, 10, 15, 15, 15], abs=0.1)


@both_fidelities
def test_each_pool_has_its_own_limits(tmp_path, fidelity):
    # A prompt takes four steps of 10 ms. Two places, each for 100 steps, serve two a second.
    answer = ask(*plain_point(tmp_path, iteration_us=10_000), "architecture=pd", "input_len=400",
                 "output_len=101", "max_batch_tokens=5000", "prefill_max_batch_tokens=100",
                 "max_batch_seqs=64", "decode_max_batch_seqs=2", "request_rate=0.01", fidelity)
    assert answer["ttft_p50_ms"] == approx(40, rel=0.02)
    assert answer["prefill_saturation_per_s"] == approx(25, rel=0.02)
    assert answer["decode_saturation_per_s"] == approx(2, rel=0.02)


def test_a_decode_pool_swaps_a_request_out_and_does_not_compute_it_again(tmp_path):
    # Two contexts fill 1,000 tokens after 400 of their 600 steps. The younger then waits 200
    # steps for the other to end, and takes its own last 200. Computing 500 tokens takes five.
    point = [*plain_point(tmp_path, iteration_us=10_000), "architecture=pd", "block_tokens=1",
             "kv_memory=4001 B", "output_reserve=0", "decode_max_batch_tokens=100",
             trace_of(tmp_path, *[(0, 100, 601)] * 2)]
    answer, swapped = each_request(tmp_path, *point, "engine=sglang")
    assert swapped["preemptions"] == [0, 1]
    assert swapped["e2e_ms"][1] - swapped["e2e_ms"][0] == approx(2000, abs=11)
    assert answer["stall_p99_ms"] == approx(2000, rel=0.02)
    _, computed = each_request(tmp_path, *point, "engine=vllm")
    assert computed["e2e_ms"][1] - swapped["e2e_ms"][1] == approx(50, abs=11)


@both_fidelities
def test_a_long_prompt_stalls_every_stream_unless_it_has_a_pool_of_its_own(fidelity):
    point = ["eval", "serving", "llm=llama-3.1-70b", "weight_dtype=fp8", "tp=4", "input_len=32000",
             "request_rate=0.1", "output_len=2000", "scheduler=prefill_first", "tpot_slo=50ms",
             fidelity]
    prompt = ask(*point, "request_rate=0.0001")["ttft_p50_ms"]
    together = ask(*point)
    assert together["meets_targets"] == 1 and together["stall_p99_ms"] > 0.9 * prompt > 1000
    missed = ask(*point, "itl_slo=200ms", "--with=max_request_rate,min_replicas")
    assert missed["meets_targets"] == 0 and missed["min_replicas"] > 3
    assert missed["slo_attainment"] < 0.5 and missed["max_request_rate"] < 0.005
    apart = ask(*point, "itl_slo=200ms", "architecture=pd")
    assert apart["meets_targets"] == 1 and apart["itl_p99_ms"] < 2 * apart["tpot_mean_ms"]


@both_fidelities
def test_the_tokens_of_a_speculative_step_make_one_gap(tmp_path, fidelity):
    answer = ask(*plain_point(tmp_path, iteration_us=10_000), "speculative_tokens=3",
                 "acceptance_rate=1", "draft_head=true", "output_len=401", fidelity)
    assert (answer["tpot_mean_ms"], answer["itl_p99_ms"]) == approx((2.5, 10), rel=0.01)


def test_a_run_starts_with_its_prefixes_cached_unless_it_is_cold(tmp_path):
    def cached(*more):
        return each_request(tmp_path, *plain_point(tmp_path, iteration_us=10_000), "input_len=500",
                            "prefix_len=400", "output_len=2", "requests=3", *more)[1]

    assert cached()["cached_tokens"] == [400, 400, 400]
    assert cached("warm_cache=false")["cached_tokens"] == [0, 400, 400]
    assert cached("prefixes=40", "replicas=4", "kv_memory=20 kB",
                  "router=cache_aware")["cached_tokens"] == [400, 400, 400]


@needs_shared
def test_a_cache_aware_router_gains_what_llm_d_measured():
    rows = ask("eval", "serving", "--points", SHARED / "measured/serving/llmd_routing.csv", EVENTS)
    for llm in ("llama-3.1-70b", "qwen3-32b"):
        def gain(column):
            def total(router):
                runs = [float(row[column]) for row in rows if row["llm"] == llm
                        and float(row["request_rate"]) >= 10 and row["router"] == router]
                return sum(runs) / len(runs)
            return total("cache_aware") / total("round_robin")

        assert 1 / 1.5 < gain("output_tokens_per_s") / gain("measured_output_tokens_per_s") < 1.5
        assert gain("output_tokens_per_s") > 1.4


def test_attention_and_ffn_gpus_that_talk_over_nvlink_share_their_rack():
    # Three replicas of 32 + 8 GPUs come to 120, but a rack of 72 holds only one of them.
    point = ["eval", "serving", "llm=llama-3.1-70b", "gpu=gb200", "whole_racks=true",
             "architecture=af", "decode_attention_dp=32", "ffn_gpus=8", "prefill_gpu=h200",
             "prefill_tp=8"]
    assert ask(*point, "decode_replicas=3")["gpus"] == 3 * 72 + 8

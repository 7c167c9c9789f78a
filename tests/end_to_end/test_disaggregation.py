"""Pools for prefill, decode, attention and FFN, and speculation, against limits and hand work."""

import random

import pytest
from driver import ask, refusal, write
from plain_serving import GPU, each_request, plain_point, trace_of
from pytest import approx

LLAMA = ["eval", "serving", "llm=llama-3.1-8b"]
HEAD = "draft_head=true"
KV_BYTES = 32 * 2 * 8 * 128 * 2
FREE_LINK = "kv_link_bandwidth=1e9 TB/s"
both_fidelities = pytest.mark.parametrize("fidelity", ["--fidelity=analytic", "--fidelity=event"])


@both_fidelities
@pytest.mark.parametrize("more", [[], ["tp=2", "pp=2", "input_len=20000"],
                                  ["speculative_tokens=3", HEAD], ["output_len=1"]])
def test_with_a_free_link_one_request_takes_what_it_does_co_located(tmp_path, fidelity, more):
    profile = write(tmp_path / "free.toml", "model = 'serving'\n[constants]\npool_router_ms = 0\n")
    point = [*LLAMA, "requests=1", f"profile={profile}", fidelity, *more]
    together, apart = ask(*point), ask(*point, "architecture=pd", FREE_LINK)
    for metric in ("ttft_mean_ms", "tpot_mean_ms", "e2e_mean_ms"):
        assert apart[metric] == approx(together[metric], rel=1e-5)
    assert apart["gpus"] == 2 * together["gpus"]


@both_fidelities
def test_kv_crosses_whole_or_with_only_its_last_layer_showing(fidelity):
    def ttft(*link):
        return ask(*LLAMA, "architecture=pd", "input_len=4000", fidelity, *link)["ttft_mean_ms"]

    crossing = 4000 * KV_BYTES / 10e9 * 1e3
    assert ttft("kv_link_bandwidth=10 GB/s") - ttft(FREE_LINK) == approx(crossing, rel=1e-4)
    assert ttft("kv_link_bandwidth=10 GB/s", "kv_transfer=layerwise") - ttft(FREE_LINK) == approx(
        crossing / 32, rel=1e-3)


@both_fidelities
@pytest.mark.parametrize("transfer", ["whole", "layerwise"])
@pytest.mark.parametrize("load", ["concurrency=1", "request_rate=12", "concurrency=24"])
def test_a_slower_link_never_lowers_ttft(tmp_path, fidelity, transfer, load):
    links = write(tmp_path / "links.csv",
                  "kv_link_bandwidth [GB/s]\n" + "".join(f"{400 / 3**i}\n" for i in range(9)))
    rows = ask(*LLAMA, "--points", links, "architecture=pd", "decode_replicas=2", "requests=600",
               "length_spread=0.5", f"kv_transfer={transfer}", load, fidelity)
    ttfts = [row["ttft_mean_ms"] for row in rows]
    # Clients who share a fleet send at other moments when the link changes, which adds some noise.
    noise = 0.01 if load == "concurrency=24" else 0
    assert all(slow >= (1 - noise) * fast for fast, slow in zip(ttfts, ttfts[1:]))
    assert ttfts[-1] > 10 * ttfts[0]


def test_transfers_share_a_link_and_a_full_decode_pool_stops_prefill(tmp_path):
    # Each rank holds one prompt, steps take 10 ms, and a prompt's 400 bytes cross in 40 ms.
    point = [*plain_point(tmp_path, iteration_us=10_000), "architecture=pd", "block_tokens=1",
             "kv_link_bandwidth=10 kB/s", trace_of(tmp_path, *[(0, 100, 11)] * 3)]
    _, roomy = each_request(tmp_path, *point)
    assert roomy["ttft_ms"] == approx([50, 90, 130], abs=0.01)
    _, tight = each_request(tmp_path, *point, "kv_memory=0.6 kB")
    assert tight["ttft_ms"] == approx([50, 190, 330], abs=0.01)
    assert tight["queue_ms"] == approx([0, 50, 190], abs=0.01), "each waits for the last to leave"


@both_fidelities
def test_each_pool_has_its_own_gpu_layout_count_and_price(fidelity):
    point = ["eval", "serving", "llm=qwen3-30b-a3b", "architecture=af", "gpu_price=3", fidelity,
             "prefill_replicas=3", "prefill_tp=2", "decode_replicas=2", "decode_gpu=h20",
             "decode_gpu_price=1", "decode_attention_dp=4", "ffn_gpu=b200", "ffn_gpus=2",
             "ffn_gpu_price=7"]
    answer = ask(*point)
    assert (answer["gpus"], answer["cost_per_hour_usd"]) == (6 + 8 + 4, 6 * 3 + 8 * 1 + 4 * 7)
    assert "H20" in answer["decode.gpu"] and answer["ffn.kv_cache_gb"] == 0
    assert ask(*point, "ffn_gpu=rtx-4090")["reason"] == "memory"
    assert ask(*point, "decode_pp=2")["reason"] == "ffn_pool"


@both_fidelities
@pytest.mark.parametrize("short, bottleneck", [
    (["prefill_replicas=1"], "prefill_overload"), (["kv_link_bandwidth=2 GB/s"], "link_overload"),
    (["decode_replicas=1", "output_len=2000"], "kv_overload")])
def test_an_overload_names_its_leg_and_lets_through_that_legs_rate(fidelity, short, bottleneck):
    answer = ask(*LLAMA, "architecture=pd", "replicas=4", "input_len=2000", "request_rate=40",
                 "length_spread=0.2", "requests=20000", fidelity, *short)
    assert (answer["sustainable"], answer["bottleneck"]) == (0, bottleneck)
    assert answer["requests_per_s"] == approx(answer["saturation_requests_per_s"], rel=0.05)
    if bottleneck == "link_overload":
        assert answer["requests_per_s"] == approx(4 * 2e9 / (1800 * KV_BYTES), rel=0.02)


def relay_step(folder, layers, batches, attention, link, ffn, fidelity):
    """The step of as many sequences as micro-batches, with each stage's time in milliseconds."""
    other = write(folder / "other.toml", GPU.replace('"plain"', '"other"'))
    point = plain_point(folder, {"num_hidden_layers": layers}, layer_us=2e3 * attention,
                        nic_round_us=1e3 * link,
                        more_profile=f"[architecture.other]\nlayer_us = {2e3 * ffn}\n")
    return ask(*point, "architecture=af", f"ffn_gpu={other}", f"af_micro_batches={batches}",
               f"concurrency={batches}", f"requests={batches}", "output_len=20001", FREE_LINK,
               fidelity)


@both_fidelities
def test_attention_and_ffn_follow_a_hand_worked_timeline(tmp_path, fidelity):
    # Two layers and two micro-batches, a and b; attention takes 3 ms, a crossing 1, the FFN 2.
    #   attention  aaabbb aaabbb
    #   out           a  b   a  b
    #   FFN            aa bb  aa bb
    #   back             a  b   a  b      17 ms
    answer = relay_step(tmp_path, 2, 2, 3, 1, 2, fidelity)
    assert answer["tpot_mean_ms"] == approx(17, rel=1e-3)
    assert answer["attention_bubble_fraction"] == approx(5 / 17, rel=1e-3)
    assert answer["ffn_bubble_fraction"] == approx(9 / 17, rel=1e-3)


def test_any_pipeline_matches_one_played_stage_by_stage(tmp_path):
    draw = random.Random(1)
    for _ in range(20):
        layers, batches = draw.randint(1, 6), draw.randint(1, 5)
        attention, link, ffn = (draw.uniform(0.1, 4) for _ in range(3))
        free, done = [0] * 4, [0] * batches
        for _ in range(layers):
            for batch in range(batches):
                for stage, time in enumerate((attention, link, ffn, link)):
                    done[batch] = free[stage] = max(done[batch], free[stage]) + time
        answer = relay_step(tmp_path, layers, batches, attention, link, ffn, "--fidelity=event")
        assert answer["tpot_mean_ms"] == approx(done[-1], rel=1e-3)


@both_fidelities
@pytest.mark.parametrize("architecture", ["colocated", "pd", "af"])
@pytest.mark.parametrize("drafts, tokens", [
    (["speculative_tokens=4", "acceptance_rate=0.7"], (1 - 0.7**5) / (1 - 0.7)),
    (["speculative_tokens=3", "acceptance_rate=1"], 4),
    (["speculative_tokens=3", "acceptance_rate=0"], 1),
    (["acceptance_by_position=0.9,0.5,0.1"], 2.5)])
def test_a_speculative_step_gives_the_geometric_series(tmp_path, fidelity, architecture, drafts,
                                                       tokens):
    answer = ask(*plain_point(tmp_path, iteration_us=10_000, nic_round_us=0), "output_len=20000",
                 f"architecture={architecture}", "concurrency=2", *drafts, HEAD, fidelity)
    assert answer["tokens_per_step"] == approx(tokens, rel=0.005)
    assert answer["tpot_mean_ms"] == approx(10 / tokens, rel=0.005)


@both_fidelities
def test_drafts_cost_time_and_memory_and_pay_only_while_reading_is_the_limit(fidelity):
    def tpot_ratio(*point):
        base = ["eval", "serving", "llm=llama-3.1-70b", "tp=4", "input_len=32", fidelity, *point]
        plain = ask(*base)
        drafted = ask(*base, "speculative_tokens=4", "acceptance_rate=0.6",
                      "draft_llm=llama-3.1-8b")
        assert drafted["weights_gb"] - plain["weights_gb"] == approx(2 * 8.03 / 4, rel=0.01)
        assert drafted["kv_cache_tokens"] < plain["kv_cache_tokens"] * 80 / (80 + 32)
        assert drafted["tpot_draft_ms"] > 0
        return drafted["tpot_mean_ms"] / plain["tpot_mean_ms"]

    assert tpot_ratio("concurrency=1") < 1 < tpot_ratio("concurrency=500")


def test_two_batch_overlap_hides_the_exchange_but_reads_the_weights_twice():
    def step(*point):
        return ask("eval", "serving", "llm=deepseek-v3", "weight_dtype=fp8", "gpu=h200",
                   "architecture=pd", "attention_dp=32", "ep=32", "prefill_replicas=8",
                   "input_len=64", "output_len=2000", "nic_bandwidth=200 Gb/s", *point)

    plain, halved = step("concurrency=8192"), step("concurrency=8192", "two_batch_overlap=true")
    assert halved["tpot_network_ms"] < plain["tpot_network_ms"] / 2
    assert halved["tpot_mean_ms"] < plain["tpot_mean_ms"]
    assert step("concurrency=64", "two_batch_overlap=true")["tpot_mean_ms"] > step(
        "concurrency=64")["tpot_mean_ms"]


@pytest.mark.parametrize("mistake, message", [
    (["acceptance_by_position=0.5,0.9"], "0.9 is not a share"),
    (["acceptance_by_position=0.5", "speculative_tokens=2"], "give a share for each"),
    (["acceptance_by_position=0.5", "acceptance_rate=0.5"], "give one of them"),
    (["kv_link_bandwidth=100"], "needs a unit"),
    (["decode_gpu=h1000"], "not a built-in GPU")])
def test_mistakes_are_refused(mistake, message):
    assert message in refusal(*LLAMA, *mistake)


def test_the_router_counts_kv_that_has_yet_to_leave():
    point = [*LLAMA, "architecture=pd", "replicas=8", "kv_link_bandwidth=10 Gb/s",
             "request_rate=30", "--fidelity=event"]
    assert ask(*point)["ttft_mean_ms"] < 1.2 * ask(*point, "router=round_robin")["ttft_mean_ms"]


@both_fidelities
def test_drafts_count_against_a_decode_pools_token_budget(fidelity):
    answer = ask(*LLAMA, "architecture=pd", "max_batch_tokens=64", "speculative_tokens=7",
                 "concurrency=256", "requests=512", "input_len=16", "output_len=1000", HEAD,
                 fidelity)
    assert answer["batch_size"] == approx(64 / 8, rel=0.05)


def test_the_fewest_replicas_keep_the_pools_in_proportion():
    answer = ask(*LLAMA, "architecture=pd", "prefill_replicas=4", "decode_replicas=32",
                 "concurrency=4", "input_len=8000", "ttft_slo=400ms", "--with=min_replicas",
                 "--fidelity=event")
    assert answer["min_replicas"] == 3 * 8 + 1, "the first with a prefill replica for each client"


def test_a_faster_exchange_never_lowers_the_closed_forms_throughput(tmp_path):
    links = write(tmp_path / "links.csv",
                  "af_link_bandwidth [Gb/s]\n" + "".join(f"{1.5**i}\n" for i in range(14)))
    rates = [row["output_tokens_per_s"] for row in ask(
        *LLAMA, "--points", links, "tp=2", "architecture=af", "concurrency=16", "input_len=128",
        "output_len=2000", "speculative_tokens=3", HEAD)]
    assert rates == sorted(rates)

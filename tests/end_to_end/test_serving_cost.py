"""What an iteration costs in time and in energy, against hand sums and published timings."""

import math
import random
from statistics import mean, median

import pytest
from driver import SHARED, ask, call, needs_shared, write
from plain_serving import GPU, plain_point
from pytest import approx

both_fidelities = pytest.mark.parametrize("fidelity", ["--fidelity=analytic", "--fidelity=event"])
V3 = ["eval", "serving", "llm=deepseek-v3"]


def powered_point(folder, **constants):
    """A board of 1,000 W that idles at 100 and works at 500, in steps of 10 ms."""
    shares = {"idle_power": 0.1, "busy_power": 0.4, "memory_power": 0, "compute_power": 0}
    point = plain_point(folder, iteration_us=10_000, pool_router_ms=0, **{**shares, **constants})
    write(folder / "gpu.toml", 'power = "1000 W"\n' + GPU)
    return [*point, "input_len=10", "output_len=100"]


@both_fidelities
def test_a_busy_gpu_shares_its_energy_among_the_batch(tmp_path, fidelity):
    for clients in (1, 10):
        answer = ask(*powered_point(tmp_path), f"concurrency={clients}", fidelity)
        assert answer["gpu_power_w"] == approx(500, rel=0.02)
        assert answer["joules_per_token"] == approx(500 * 0.01 / clients, rel=0.03)


@both_fidelities
def test_idle_time_counts(tmp_path, fidelity):
    # Answers take 1 s however many there are, so Poisson's law gives the time with none.
    answer = ask(*powered_point(tmp_path), "request_rate=0.25", fidelity)
    power = 100 + 400 * (1 - math.exp(-0.25))
    assert answer["gpu_power_w"] == approx(power, rel=0.03)
    assert answer["joules_per_token"] == approx(power / 25, rel=0.03)


@both_fidelities
def test_every_gpu_of_both_pools_counts(tmp_path, fidelity):
    answer = ask(*powered_point(tmp_path), "concurrency=1", "architecture=pd",
                 "prefill_replicas=3", fidelity)
    # One of the four works at a time.
    assert answer["gpu_power_w"] == approx((4 * 100 + 400) / 4, rel=0.02)
    assert answer["joules_per_token"] == approx(8, rel=0.02)


@both_fidelities
def test_no_board_passes_its_limit(tmp_path, fidelity):
    answer = ask(*powered_point(tmp_path, busy_power=1), "concurrency=4", fidelity)
    assert answer["gpu_power_w"] == approx(1000, rel=0.02) and answer["gpu_power_w"] < 1000.5


def test_a_gpu_with_no_stated_limit_has_no_power(tmp_path):
    answer = ask(*plain_point(tmp_path), "concurrency=1")
    assert answer["status"] == "ok"
    assert answer["gpu_power_w"] is None and answer["joules_per_token"] is None


def test_the_fidelities_agree_on_power_between_idle_and_the_limit(tmp_path):
    draw = random.Random(1)
    rows = ["llm,tp,attention_dp,ep,architecture,input_len,output_len,concurrency,request_rate"]
    for _ in range(24):
        layout = draw.choice(["llama-3.1-8b,1,1,1", "llama-3.1-70b,4,1,1", "qwen3-30b-a3b,1,4,4"])
        load = draw.choice([f"{draw.choice([1, 8, 64])},", f",{draw.choice([0.1, 0.5, 2])}"])
        rows.append(f"{layout},{draw.choice(['colocated', 'pd'])},{draw.choice([100, 2000])},"
                    f"{draw.choice([50, 400])},{load}")
    points = write(tmp_path / "points.csv", "\n".join(rows) + "\n")
    closed, events = (ask("eval", "serving", "--points", points, "length_spread=0.5", fidelity)
                      for fidelity in ("--fidelity=analytic", "--fidelity=event"))
    for one, other in zip(closed, events):
        assert 0.14 * 700 < one["gpu_power_w"] <= 700 and 0.14 * 700 < other["gpu_power_w"] <= 700
        assert one["gpu_power_w"] == approx(other["gpu_power_w"], rel=0.15)


def test_a_small_all_reduce_over_two_nodes_takes_what_nccl_does():
    # nccl-tests on 2 x 8 H100 took 138.6 us for the 16 KiB of one token.
    answer = ask("eval", "serving", "llm=llama-3.1-70b", "tp=16", "concurrency=1")
    assert 1e3 * answer["tpot_network_ms"] / 160 == approx(138.6, rel=1 / 3)
    assert answer["tpot_mean_ms"] > ask("eval", "serving", "llm=llama-3.1-70b", "tp=8",
                                        "concurrency=1")["tpot_mean_ms"]


@pytest.mark.parametrize("nodes, tokens, dispatch_us, combine_us",
                         [(2, 8, 23.6, 36.2), (4, 8, 32.0, 41.8), (4, 128, 143.0, 263.3),
                          (8, 128, 166.8, 304.7)])
def test_an_exchange_across_nodes_takes_what_deepep_does(tmp_path, nodes, tokens, dispatch_us,
                                                         combine_us):
    profile = write(tmp_path / "direct.toml",
                    "model = 'serving'\n[constants]\nnic_exchange_us = 0\nnic_efficiency = 0.85\n")
    gpus = 8 * nodes
    answer = ask(*V3, f"attention_dp={gpus}", f"ep={gpus}", f"concurrency={gpus * tokens}",
                 "input_len=8", "output_len=1000", "kv_dtype=fp8", f"profile={profile}")
    assert 1e3 * answer["tpot_network_ms"] / 58 == approx(dispatch_us + combine_us, rel=0.25)


def test_copies_of_experts_take_memory_and_even_out_the_load():
    def prefill(copies, *more):
        return ask(*V3, "gpu=gb200", "attention_dp=32", "ep=32", "input_len=4096", "output_len=1",
                   "concurrency=512", f"redundant_experts={copies}", *more)

    plain, copied = prefill(0), prefill(32)
    # One more expert on each GPU, in each of 58 layers.
    assert copied["weights_gb"] - plain["weights_gb"] == approx(58 * 3 * 7168 * 2048 / 1e9,
                                                                rel=1e-3)
    assert (1.05 * plain["input_tokens_per_s"] < copied["input_tokens_per_s"]
            < prefill(0, "routing_skew=0")["input_tokens_per_s"])


def test_latent_attention_multiplies_a_whole_tile_of_heads():
    def attention(tp, *more):
        return ask(*V3, "gpu=h200", "gpu_memory=2000 GB", "kv_dtype=fp8", f"tp={tp}",
                   "concurrency=64", "input_len=8192", *more)["tpot_kv_reads_ms"]

    # NVIDIA timed 128, 32 and 16 heads at 3,312, 1,631 and 1,634 us.
    assert attention(4) == approx(attention(8), rel=0.01)
    assert attention(1) == approx(2 * attention(8), rel=0.02)


@both_fidelities
def test_each_kind_of_draft_has_its_own_acceptance(fidelity):
    def tokens(*point):
        return ask(*point, "concurrency=16", "output_len=2000", fidelity)["tokens_per_step"]

    own = [*V3, "gpu=h200", "tp=8"]
    assert tokens(*own, "speculative_tokens=1") == approx(1.85, rel=0.01)
    assert tokens(*own, "speculative_tokens=3") == approx(1 + 0.85 + 0.51 + 0.306, rel=0.01)
    assert tokens(*own, "speculative_tokens=2", "acceptance_rate=0.5") == approx(1.75, rel=0.01)
    assert tokens("eval", "serving", "llm=llama-3.1-70b", "tp=4", "draft_llm=llama-3.1-8b",
                  "speculative_tokens=2") == approx(1 + 0.8 + 0.64, rel=0.01)
    assert "0.85 for each multi-token" in " ".join(
        call(*own, "speculative_tokens=1").stdout.split())


def test_checking_drafts_is_nearly_free_only_in_a_small_batch():
    def gain(clients):
        plain, drafted = (ask("eval", "serving", "llm=llama-3.1-70b", "tp=4", "input_len=16",
                              "output_len=200", "draft_head=true", f"concurrency={clients}",
                              f"speculative_tokens={drafts}")["tpot_mean_ms"] for drafts in (0, 3))
        return plain / drafted

    assert 2.952 > gain(1) > 2.3 > gain(128) > 1.1 > gain(1024)


def test_a_named_engine_keeps_experts_whole_where_it_cannot_load_slices():
    point = ["eval", "serving", "llm=qwen3-235b-a22b", "weight_dtype=fp8", "tp=8"]
    assert ask(*point)["reason"] == ask(*point, "engine=vllm", "ep=1")["reason"] == "shards"
    assert (ask(*point, "engine=vllm")["tpot_mean_ms"]
            == ask(*point, "engine=vllm", "ep=8")["tpot_mean_ms"] > 0)
    assert "ep is taken to be 8" in " ".join(call(*point, "engine=vllm").stdout.split())


@needs_shared
@pytest.mark.parametrize("table, metric, bound", [
    ("inferencex_node", "tpot_mean_ms", 0.15), ("inferencex_new_moe", "tpot_mean_ms", 0.12),
    ("inferencex_pd", "tpot_mean_ms", 0.12), ("inferencex_pd_mtp", "tpot_p50_ms", 0.14),
    ("trtllm_offline", "output_tokens_per_s", 0.13), ("vllm_open_loop", "tpot_mean_ms", 0.07),
    ("mlenergy", "joules_per_token", 0.15)])
def test_published_runs_are_feasible_and_near_and_nearer_than_aiconfigurator(table, metric, bound):
    rows = ask("eval", "serving", "--points", SHARED / "measured" / "serving" / f"{table}.csv")
    assert {row["status"] for row in rows} == {"ok"}
    assert mean(abs(row[metric] / row[f"measured_{metric}"] - 1)
                for row in rows if row[f"measured_{metric}"]) < bound
    for kind in ("tpot", "ttft"):
        ours, theirs = f"{kind}_mean_ms", f"peer_aic_{kind}_ms"
        if shared := [row for row in rows if row.get(theirs) and row[f"measured_{ours}"]]:
            errors = [median(abs(row[column] / row[f"measured_{ours}"] - 1) for row in shared)
                      for column in (ours, theirs)]
            assert errors[0] < errors[1]

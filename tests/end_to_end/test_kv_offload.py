"""A prefix cache in the host's memory, against timelines worked by hand."""

import json

import pytest
from driver import ask, call, write
from plain_serving import each_request, plain_point, trace_of
from pytest import approx

FIDELITIES = ["analytic", "event"]
CHAT = ["eval", "serving", "llm=qwen3-32b", "tp=2", "rounds=8", "input_len=4000", "output_len=200",
        "round_input_len=200", "max_batch_seqs=16", "--fidelity=event"]


@pytest.fixture
def plain(tmp_path):
    """A step takes 10 ms and 128 tokens of prompts. The link loads a token in a millisecond."""
    return [*plain_point(tmp_path, iteration_us=10_000), "max_batch_tokens=128", "block_tokens=1",
            "kv_offload_bandwidth=4 kB/s"]


def hashed_trace(folder, *rows):
    """Each row is an arrival, the names of its blocks of 512 tokens, and an output."""
    lines = [json.dumps({"timestamp": 1000 * arrival, "input_length": 512 * len(blocks) + 1,
                         "output_length": output, "hash_ids": [*blocks, 1000 + row]})
             for row, (arrival, blocks, output) in enumerate(rows)]
    return f"trace={write(folder / 'trace.jsonl', chr(10).join(lines))}"


@pytest.mark.parametrize("pools", [[], ["architecture=pd", "kv_link_bandwidth=1 TB/s"]])
def test_loads_take_the_link_in_turn_and_hold_up_nobody_else(tmp_path, plain, pools):
    # The third prompt fills the GPU. Then three come back, the last for a block that is loading.
    trace = hashed_trace(tmp_path, (0, [1], 2), (1, [2], 2), (2, [3, 4, 5, 6, 7], 2),
                         (9, [], 300), (10, [1], 2), (10, [2], 2), (10, [2], 2), (10, [], 2))
    answer, each = each_request(tmp_path, *plain, *pools, trace, "kv_memory=10.4 kB",
                                "kv_offload=1 MB")
    assert each["cached_tokens"][4:] == [512, 512, 512, 0]
    assert each["ttft_ms"][4:] == approx([512 + 15, 1024 + 15, 1024 + 15, 15], abs=15.1)
    assert each["tpot_ms"][3] == approx(10)
    assert answer["host_hit_rate"] == approx(2 / 3 * answer["prefix_hit_rate"])


@pytest.mark.parametrize("size, cached", [("0 kB", 500), ("4.8 kB", 700), ("1 MB", 1000)])
def test_a_context_that_is_evicted_while_its_user_thinks_is_loaded_again(tmp_path, plain, size,
                                                                         cached):
    # The GPU has 1,500 tokens. The second conversation takes 1,000, and leaves them when it ends.
    _, rounds = each_request(tmp_path, *plain, "kv_memory=6 kB", f"kv_offload={size}", "rounds=2",
                             "round_input_len=1", "think_time=20 min",
                             trace_of(tmp_path, (0, 1000, 1), (1, 1000, 1)))
    assert rounds["arrived_at"][3] < rounds["arrived_at"][1]
    assert rounds["cached_tokens"][1] == approx(cached, abs=5)
    assert rounds["ttft_ms"][1] == approx(cached - 500 + 10 * -((cached - 1002) // 128), abs=5)


@pytest.mark.parametrize("fidelity", FIDELITIES)
@pytest.mark.parametrize("llm, tp, bytes_on_a_gpu", [
    ("llama-3.1-8b", 2, 32 * 2 * 4 * 128 * 2),
    ("qwen3-30b-a3b", 8, 48 * 2 * 1 * 128 * 2)])  # Its four KV heads are each on two GPUs.
def test_each_gpu_loads_what_it_holds_and_a_slow_link_saturates(fidelity, llm, tp, bytes_on_a_gpu):
    answer = ask("eval", "serving", f"llm={llm}", f"tp={tp}", "input_len=4100", "prefix_len=4096",
                 "prefixes=40", "warm_cache=true", "output_len=2", "kv_memory=0.6 GB",
                 "kv_offload=1 TB", "kv_offload_bandwidth=10 MB/s", "requests=400", "--fidelity",
                 fidelity)
    assert answer["prefix_hit_rate"] == approx(4096 / 4100)
    load_ms = answer["host_hit_rate"] * 4100 * bytes_on_a_gpu / 1e4
    assert answer["ttft_mean_ms"] == approx(load_ms, rel=0.01)
    assert answer["saturation_requests_per_s"] == approx(1000 / load_ms, rel=0.15)


@pytest.mark.parametrize("load", ["request_rate=3", "concurrency=16",
                                  "concurrency=16 architecture=pd"])
def test_the_closed_form_follows_events(load):
    closed, events = (ask("eval", "serving", "llm=llama-3.1-8b", "input_len=9000", "output_len=100",
                          "prefix_len=8000", "prefixes=300", "requests=4000", "kv_offload=200 GB",
                          "kv_offload_bandwidth=2 GB/s", *load.split(), "--fidelity", fidelity)
                      for fidelity in FIDELITIES)
    for metric, error in [("prefix_hit_rate", 0.03), ("host_hit_rate", 0.04),
                          ("requests_per_s", 0.1), ("ttft_mean_ms", 0.3)]:
        assert closed[metric] == approx(events[metric], rel=error), metric


@pytest.mark.parametrize("fidelity", FIDELITIES)
def test_an_engine_that_copies_its_cache_to_the_host_needs_room_for_that(fidelity):
    def hits(engine, size):
        return ask("eval", "serving", "llm=llama-3.1-8b", "prefix_len=1000", "prefixes=100",
                   "output_len=2", "requests=1000", "kv_memory=2 GB", f"engine={engine}",
                   f"kv_offload={size} GB", "--fidelity", fidelity)["host_hit_rate"]

    assert hits("vllm", 2) == 0
    assert hits("vllm", 7) == approx(hits("trtllm", 5), rel=0.02) and hits("vllm", 7) > 0.2


def test_a_fleet_that_forgets_contexts_while_users_think_is_not_sustainable():
    # It keeps up with 0.4 conversations a second only if their rounds find their contexts.
    load = [*CHAT, "think_time=2 min", "request_rate=0.4", "requests=1500"]
    forgetful, offloading = ask(*load), ask(*load, "kv_offload=1 TB")
    assert not forgetful["sustainable"] and forgetful["ttft_mean_ms"] > 100_000
    assert offloading["sustainable"] and offloading["ttft_mean_ms"] < 5000


@pytest.mark.parametrize("plan, because", [
    ("llm=qwen3-8b prefix_cache=false", "there is no prefix_cache"),
    ("llm=qwen3-next-80b-a3b tp=4", "recurrent states")])
def test_a_host_cache_that_can_hold_nothing_is_named(plan, because):
    done = call("eval", "serving", *plan.split(), "kv_offload=1 TB")
    text = " ".join((done.stdout + done.stderr).split())
    assert because in text[text.index("kv_offload"):]

"""Requests of several rounds, and rollouts, against timelines worked by hand."""

import numpy as np
import pytest
from driver import ask, refusal
from plain_serving import each_request, plain_point, trace_of
from pytest import approx

LLAMA = ["eval", "serving", "llm=llama-3.1-8b"]


@pytest.fixture
def plain(tmp_path):
    """Every step takes 10 ms, and a prompt's step takes in 100 tokens."""
    return [*plain_point(tmp_path, iteration_us=10_000), "max_batch_tokens=100", "block_tokens=1"]


@pytest.mark.parametrize("more, prompts, cached", [
    ([], [1000, 1250, 1500], [0, 1049, 1299]),
    (["session_kv=recompute"], [1000, 1250, 1500], [0, 0, 0]),
    (["prefix_cache=false"], [1000, 1250, 1500], [0, 0, 0]),
    (["reasoning_len=30"], [1000, 1250, 1500], [0, 1000, 1250]),
    (["architecture=pd", "kv_link_bandwidth=1 TB/s"], [1000, 1250, 1500], [0, 1000, 1250]),
    (["round_output_len=5"], [1000, 1205, 1410], [0, 1004, 1209])])
def test_a_round_finds_what_the_last_left_and_computes_the_rest(tmp_path, plain, more, prompts,
                                                                cached):
    answer, rounds = each_request(tmp_path, *plain, "requests=1", "rounds=3", "input_len=1000",
                                  "output_len=50", "round_input_len=200", *more)
    assert (rounds["num_prefill_tokens"], rounds["cached_tokens"]) == (prompts, cached)
    assert rounds["ttft_ms"] == approx(10 * np.ceil((np.array(prompts) - cached) / 100), abs=0.01)
    assert answer["completed"] == 1 and answer["e2e_mean_ms"] == approx(sum(rounds["e2e_ms"]))


@pytest.mark.parametrize("fidelity", ["analytic", "event"])
def test_reasoning_is_billed_and_delays_the_answer(plain, fidelity):
    answer = ask(*plain, "input_len=100", "output_len=20", "reasoning_len=300", "--fidelity",
                 fidelity)
    assert answer["ttft_mean_ms"] == approx(10, abs=0.01)
    assert answer["answer_ttft_mean_ms"] == approx(10 + 300 * 10, abs=0.01)
    assert answer["output_tokens_per_s"] == approx(100)


def test_tools_take_their_mean_time_between_rounds(plain):
    answer = ask(*plain, "rounds=5", "tool_delay=2s", "input_len=1", "round_input_len=1",
                 "output_len=1", "requests=4000", "--fidelity=event")
    assert answer["e2e_mean_ms"] == approx(5 * 10 + 4 * 2000, rel=0.03)


def test_kept_kv_holds_newcomers_off_and_evicted_kv_gives_way(tmp_path, plain):
    # The cache has 1,500 tokens, and a second prompt of 1,000 comes in the first one's pause.
    point = [*plain, "kv_memory=6 kB", "rounds=2", "round_input_len=1", "tool_delay=1000s",
             trace_of(tmp_path, (0, 1000, 1), (1, 1000, 1))]
    _, evicted = each_request(tmp_path, *point, "session_kv=evict")
    assert evicted["queue_ms"][2] == 0 and evicted["cached_tokens"][1] == approx(500, abs=3)
    _, kept = each_request(tmp_path, *point, "session_kv=keep")
    assert kept["cached_tokens"][1] == 1000
    assert 1 + kept["queue_ms"][2] / 1e3 == approx(kept["arrived_at"][1] + 0.01)


def test_sticky_and_cache_aware_routers_bring_a_round_back_to_its_kv():
    def hits(router):
        return ask(*LLAMA, "replicas=4", "rounds=6", "tool_delay=1s", "request_rate=4",
                   "requests=500", f"router={router}", "--fidelity=event")["prefix_hit_rate"]

    prompts = 1024 + 512 * np.arange(6)
    most = (prompts[:-1] + 255).sum() / prompts.sum()
    assert hits("sticky") == approx(most) and hits("cache_aware") > 0.95 * most
    assert hits("round_robin") == approx(most / 4, rel=0.2)


@pytest.mark.parametrize("order, served", [
    ("fcfs", "a0 b0 c0 a1 b1 c1 a2 b2 c2"), ("continuing_first", "a0 a1 a2 b0 b1 b2 c0 c1 c2"),
    ("answers_first", "a0 a1 a2 b0 b1 b2 c0 c1 c2"),
    ("shortest_first", "c0 c1 c2 b0 b1 b2 a0 a1 a2")])
def test_the_queue_order_decides_who_is_served_next(tmp_path, plain, order, served):
    _, rounds = each_request(tmp_path, *plain, "max_batch_seqs=1", "rounds=3", "round_input_len=5",
                             f"queue_order={order}",
                             trace_of(tmp_path, (0, 90, 3), (0, 60, 3), (0, 30, 3)))
    starts = np.array(rounds["arrived_at"]) + np.array(rounds["queue_ms"]) / 1e3
    assert " ".join("abc"[i // 3] + str(i % 3) for i in np.argsort(starts)) == served


def test_answers_first_shortens_the_wait_of_last_rounds_under_load():
    def wait(order):
        return ask(*LLAMA, "rounds=5", "concurrency=200", "requests=600", "max_batch_seqs=32",
                   "tool_delay=10s", "length_spread=0.9", f"queue_order={order}",
                   "--fidelity=event")["answer_ttft_mean_ms"]

    assert wait("answers_first") < wait("continuing_first") < wait("fcfs")


def test_rollouts_share_their_prompt_and_end_with_the_longest(tmp_path, plain):
    answer, rollouts = each_request(
        tmp_path, *plain, "rollout_prompts=500", "group_size=4", "input_len=64", "replicas=500",
        "output_len=1000", "output_sigma=0.8", "max_output_len=9000", "router=sticky")
    lengths = np.array(rollouts["num_decode_tokens"])
    assert lengths.mean() == approx(1000, rel=0.05)
    assert np.log(lengths).std() == approx(0.8, abs=0.04)
    assert answer["makespan_s"] == approx(0.01 * lengths.max()) and lengths.max() <= 9000
    assert answer["prefix_hit_rate"] == approx(3 / 4 * 63 / 64)


def test_a_switch_stops_all_for_its_time_and_computes_the_contexts_again(tmp_path, plain):
    point = [*plain, "rollout_prompts=10", "group_size=1", "replicas=10", "input_len=50",
             "output_len=400", "output_sigma=1", "max_batch_tokens=100000"]
    answer, rollouts = each_request(tmp_path, *point)
    lengths = sorted(rollouts["num_decode_tokens"])
    switched, after = each_request(tmp_path, *point, "switch_at=0.3", "switch_time=7s",
                                   "tail_attention_dp=5")
    assert switched["switched_at_s"] == approx(0.01 * lengths[6], abs=0.011)
    assert switched["makespan_s"] == approx(answer["makespan_s"] + 7, abs=1e-3)
    assert sorted(after["num_decode_tokens"]) == lengths and switched["preemptions"] == 3
    assert ask(*point, "switch_at=0.3", "tail_attention_dp=3")["reason"] == "tail_layout"


@pytest.mark.parametrize("more", ["rounds=2", "rollout_prompts=4", "queue_order=shortest_first"])
def test_the_closed_form_names_what_it_cannot_represent(more):
    assert ask(*LLAMA, more)["reason"] == "needs_events"


@pytest.mark.parametrize("mistake, message", [
    (["rollout_prompts=4", "request_rate=1"], "a load of its own"),
    (["rounds=1000", "requests=1000000"], "over the limit"),
    (["rounds=1000", "output_len=100000000"], "contexts could pass")])
def test_mistakes_are_refused(mistake, message):
    assert message in refusal(*LLAMA, *mistake)

"""The rag model."""

import random

import pytest
from driver import ROOT, ask, call, frame_of, make_cube, refusal, write


def rag(*settings):
    return ask("eval", "rag", *settings)


def test_one_question_takes_what_serving_says_of_its_prompt():
    alone = ["gpus=2", "tp=1", "small_model_gpus=1", "concurrency=1", "length_spread=0"]
    serving = ask("eval", "serving", "llm=llama-3.1-8b", "concurrency=1", "output_len=256",
                  f"input_len={128 + 32 + 5 * 256}")
    for fidelity in ("analytic", "event"):
        answer = rag(*alone, "--fidelity", fidelity)
        assert answer["generate_ms"] == pytest.approx(serving["e2e_mean_ms"], rel=0.01)
        assert answer["queries_per_s"] * answer["latency_ms"] == pytest.approx(1000, rel=0.01)


@pytest.mark.parametrize("fidelity", ["analytic", "event"])
def test_a_slow_search_limits_the_rate_to_what_its_cores_do(fidelity):
    answer = rag("index=flat", "cpus=4", "cpu_bandwidth=1 TB/s", "concurrency=200",
                 "search_threads=1", "--fidelity", fidelity)
    assert answer["bottleneck"] == "search"
    assert answer["queries_per_s"] == pytest.approx(4000 / answer["search_ms"], rel=0.03)
    assert answer["retrieve_ms"] > answer["generate_ms"]
    assert answer["e2e_p99_ms"] == pytest.approx(200 * answer["search_ms"] / 4, rel=0.1)
    assert answer["cost_per_thousand_usd"] == pytest.approx(
        (8 * 2.5 + 4 * 0.04 + 1e6 * 768 * 4 / 1e9 * 0.005) / 3.6 / answer["queries_per_s"])


def test_the_index_is_paid_for_by_its_size_and_gpus_by_the_node():
    def price(*point):
        return rag("cpu_memory=2 TB", *point)["cost_per_hour_usd"]

    each = 768 * 4 + 64 * 4
    assert price("vectors=5e8") - price("vectors=1e6") == pytest.approx(499e6 * each / 1e9 * 0.005)
    assert price("gpus=9") == price("gpus=16") == pytest.approx(price("gpus=4") + 12 * 2.5)


def test_a_prompt_past_the_context_limit_is_infeasible():
    long = ["llm=qwen3-8b", "top_k=200"]
    assert rag(*long)["reason"] == "context"
    assert rag(*long, "max_model_len=65536")["status"] == "ok"


def test_a_large_reranker_is_the_bottleneck():
    assert rag("rerank_candidates=200", "reranker_parameters=3e9")["bottleneck"] == "rerank"


def test_the_index_takes_the_bytes_of_its_vectors_and_links():
    assert rag("index=flat", "vectors=1e6")["index_gb"] == pytest.approx(3.072)
    assert rag("index=hnsw", "vectors=1e6")["index_gb"] == pytest.approx(3.072 + 64 * 4e-3)
    assert rag("index=flat", "vectors=1e9")["reason"] == "cpu_memory"
    assert rag("index=ivf_pq", "vectors=1e9")["status"] == "ok"


def test_the_chosen_deployment_meets_the_limit_and_beats_each_given_one():
    load = ["llm=qwen3-32b", "rerank_candidates=40", "latency_slo=8 s"]
    chosen = rag(*load)
    assert chosen["latency_ms"] <= 8000
    for tp, apart in [(1, 0), (2, 0), (2, 2), (4, 0), (4, 4), (8, 0)]:
        given = rag(*load, f"tp={tp}", f"small_model_gpus={apart}")
        assert given["status"] != "ok" or given["queries_per_s"] < 1.02 * chosen["queries_per_s"]
    assert rag(*load[:2], "latency_slo=10 ms")["reason"] == "latency"


def test_a_log_of_the_same_calls_costs_the_same_as_the_flow(tmp_path):
    log = write(tmp_path / "log.csv", "question,stage,input_tokens,output_tokens,count\n"
                "q,encode,32,,\nq,search,,,\nq,rerank,288,,10\nq,generate,1440,64,\n"
                "q,encode,64,,\nq,search,,,\nq,rerank,320,,10\nq,generate,2784,256,\n")
    flow = rag("rounds=2", "rerank_candidates=10", "length_spread=0")
    logged = rag(f"call_log={log}", "rerank_candidates=10")
    assert logged["queries_per_s"] == pytest.approx(flow["queries_per_s"])
    write(log, "question,stage,input_tokens,output_tokens\nq,genrate,1,1\n")
    assert "log.csv:2" in refusal("eval", "rag", f"call_log={log}")


def test_quality_comes_from_the_table_or_not_at_all(tmp_path):
    write(tmp_path / "judged.csv", "top_k,index,quality\n3,hnsw,0.5\n5,hnsw,0.75\n")
    cube = make_cube(tmp_path, "model = 'rag'\nfixed.quality_table = 'judged.csv'\n"
                     "axes = { top_k = [3, 4, 5], gpus = [1, 2] }")
    cells = frame_of(cube)
    assert list(cells.quality.fillna(-1)) == [0.5, 0.5, -1, -1, 0.75, 0.75]
    assert list(cells.reason[2:4]) == ["unmeasured"] * 2
    assert rag("--with", "quality")["quality"] is None


def test_the_closed_form_agrees_with_events(tmp_path):
    sweep = write(tmp_path / "s.toml", "model = 'rag'\nfixed.gpus = 4\n[axes]\nrounds = [1, 3]\n"
                  "rerank_candidates = [0, 50]\nexpansions = [0, 3]\nconcurrency = [1, 16, 128]")
    report = ask("validate", sweep, "-o", tmp_path / "c.h5", "--metric", "queries_per_s")
    assert report["compared"] == 24 and report["p95_error"] < 0.15


def test_a_gpu_set_apart_batches_for_a_large_fleet():
    fleet = ["gpus=64", "small_model_gpus=1", "tp=1", "concurrency=2000"]
    closed, events = rag(*fleet), rag(*fleet, "--fidelity", "event")
    assert closed["queries_per_s"] == pytest.approx(events["queries_per_s"], rel=0.05)
    assert closed["queries_per_s"] > 1.5 * rag(*fleet, "small_model_batch=1")["queries_per_s"]
    assert closed["bottleneck"] == events["bottleneck"] == "generate"


@pytest.mark.parametrize("fidelity", ["analytic", "event"])
def test_a_lone_question_waits_for_every_round_before_its_first_token(fidelity):
    def serving(prompt, output):
        return ask("eval", "serving", "llm=llama-3.1-8b", f"input_len={prompt}",
                   f"output_len={output}")

    answer = rag("gpus=1", "rounds=2", "length_spread=0", "request_rate=1e-5", "--fidelity",
                 fidelity)
    first, last = serving(1440, 64), serving(2784, 256)
    before = answer["encode_ms"] + answer["retrieve_ms"] + first["e2e_mean_ms"]
    for figure in ("mean", "p50", "p99"):
        assert answer[f"ttft_{figure}_ms"] == pytest.approx(before + last["ttft_mean_ms"], rel=0.03)
        assert answer[f"e2e_{figure}_ms"] == pytest.approx(before + last["e2e_mean_ms"], rel=0.01)
    assert answer["queries_per_s"] == 1e-5


@pytest.mark.parametrize("fidelity", ["analytic", "event"])
def test_a_rate_past_what_the_cores_do_is_not_sustainable(fidelity):
    point = ["gpus=1", "index=flat", "cpus=2", "search_threads=1", "cpu_bandwidth=1 TB/s"]
    most = 2000 / rag(*point)["search_ms"]
    under, over = (rag(*point, f"request_rate={share * most}", "--fidelity", fidelity)
                   for share in (0.97, 1.03))
    assert (under["sustainable"], under["meets_targets"]) == (1, 1)
    assert (over["sustainable"], over["meets_targets"], over["bottleneck"]) == (0, 0, "search")
    assert over["queries_per_s"] == pytest.approx(most, rel=0.01)


@pytest.mark.parametrize("seed", range(8))
def test_a_target_is_met_just_where_its_percentile_is_within_it(seed):
    draw = random.Random(seed)
    point = ["gpus=2", "tp=1", f"small_model_gpus={draw.choice([0, 1])}", "small_model_batch=8",
             "search_threads=1", f"rounds={draw.choice([1, 2])}",
             f"rerank_candidates={draw.choice([0, 30])}", "--fidelity",
             ["analytic", "event"][seed % 2],
             draw.choice([f"request_rate={draw.uniform(1, 4)}", "concurrency=30"])]
    free = rag(*point)
    assert free["ttft_p50_ms"] <= free["ttft_p90_ms"] <= free["ttft_p99_ms"] < free["e2e_p99_ms"]
    assert free["e2e_mean_ms"] == free["latency_ms"]
    for scale in (0.98, 1.02):
        held = rag(*point, f"ttft_slo={scale * free['ttft_p90_ms']} ms", "slo_percentile=90")
        assert held["meets_targets"] == (scale > 1) == (held["slo_attainment"] >= 0.9)


def test_a_closed_loop_is_thinned_until_it_meets_ttft_slo():
    free, held = rag("gpus=2"), rag("gpus=2", "ttft_slo=120 ms")
    assert held["ttft_p99_ms"] <= 120 < free["ttft_p99_ms"] and held["meets_targets"] == 1
    assert held["chosen_concurrency"] < free["chosen_concurrency"]
    assert "give one of them" in refusal("eval", "rag", "concurrency=3", "request_rate=3")


def test_best_sizes_a_product_and_passes_over_overloads(tmp_path):
    cube = tmp_path / "c.h5"
    call("run", ROOT / "sweeps" / "examples" / "rag_product.toml", "-o", cube)
    cells = frame_of(cube).query("request_rate == 10 and status == 'ok'")
    [best] = ask("best", cube, "--minimize", "cost_per_hour_usd", "--at", "request_rate=10")
    assert best["cost_per_hour_usd"] == pytest.approx(
        cells.query("sustainable == 1 and ttft_p99_ms <= 1000").cost_per_hour_usd.min())
    assert cells.query("sustainable == 0").cost_per_hour_usd.min() < best["cost_per_hour_usd"]

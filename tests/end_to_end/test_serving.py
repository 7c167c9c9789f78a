"""Floors, triage, traces, calibration and the calculator, as a user meets them."""

import csv
import json
import re
import subprocess

import numpy as np
import pytest

from driver import ROOT, SHARED, ask, call, make_cube, needs_shared, refusal, write

H20 = ["llm=deepseek-v3.2", "gpu=h20", "weight_dtype=fp8", "reserved_memory=14 GB",
       "context_len=8192"]
SMALL = ["eval", "serving", "llm=llama-3.1-8b"]
EXAMPLES = ROOT / "sweeps" / "examples"
MEASURED = SHARED / "measured" / "serving"
TRACES = SHARED / "inputs" / "traces"


def read_rows(path):
    with open(path) as file:
        return list(csv.DictReader(file))


def test_the_case_of_sixteen_h20(tmp_path):
    call("run", EXAMPLES / "h20_floors.toml", "-o", tmp_path / "floors.h5")
    cells = {(c["llm"], c["layout"]): c
             for c in ask("export", tmp_path / "floors.h5", "--at", "concurrency=1")}
    tp, ep = cells["deepseek-v3.2", "tp16"], cells["deepseek-v3.2", "ep16"]
    dense = cells["deepseek-v3", "tp16"]
    assert tp["max_concurrency"] == pytest.approx(70, abs=1)
    # Each GPU has a sixteenth of 653.9 B routed weights and all 18.0 B others, of which 2.0 B in
    # embeddings and routers take two bytes. A token has 576 values and 132 bytes of index a layer.
    free = 96 * 2**30 - 14e9 - 653.9e9 / 16 - 18.0e9 - 2.0e9
    assert ep["max_concurrency"] == pytest.approx(16 * free / (8192 * 61 * 1284), rel=0.005)
    assert tp["ridge_flop_per_byte"] == pytest.approx(74)
    assert ask("eval", "floor", *H20, "tp=16", "gpu=h100-sxm")["ridge_flop_per_byte"] == (
        pytest.approx(590, abs=1))
    # Sparse attention reads 2,048 of the 8,192 tokens and every key of its indexer, and stores all.
    assert tp["kv_read_bytes"] == pytest.approx(dense["kv_read_bytes"] / 4 + 8192 * 61 * 132)
    assert tp["max_concurrency"] == pytest.approx(dense["max_concurrency"] * 1152 / 1284, rel=0.02)
    assert tp["floor_max_ms"] < ep["floor_max_ms"] and tp["floor_sum_ms"] < ep["floor_sum_ms"]


def test_walls_are_listed_where_a_sweep_finds_them():
    layout = [*H20, "attention_dp=16", "ep=16"]
    answer = ask("eval", "floor", *layout)
    assert answer["wall_order"] == "hbm, compute, kv_capacity"
    for wall, before in (("compute", "hbm"), ("kv_capacity", "compute")):
        first = int(answer[f"{wall}.binds_from_requests"])
        below, at = (ask("eval", "floor", *layout, f"concurrency={n}") for n in (first - 1, first))
        assert (below["bottleneck"], at["bottleneck"] or at["reason"]) == (before, wall)


def test_triage_places_a_step_and_opens_a_profiler_only_past_the_threshold():
    step = [*H20, "tp=16", "concurrency=64"]
    floors = ask("eval", "floor", *step)
    least, most = floors["floor_max_ms"], floors["floor_sum_ms"]

    def triage(milliseconds, *options):
        return ask("triage", *step, "--measured", f"{milliseconds} ms", *options)

    quarter = triage(least + (most - least) / 4)
    assert (quarter["position"], quarter["overlap"]) == pytest.approx((0.25, 0.75))
    usual = floors["expected_step_ms"]
    times = (least / 2, least, most - 0.01, most / 0.76, most / 0.74, usual / 0.76, usual / 0.74)
    assert [triage(time)["verdict"] for time in times] == [
        "below_floor", "near_floor", "between_floors", "near_sum", "normal", "normal", "profile"]
    assert triage(usual / 0.76, "--threshold", "10%")["open_profiler"]
    assert "needs a unit" in refusal("triage", *step, "--measured", "31")
    assert "exceed GPU memory" in refusal("triage", *H20, "--measured", "31 ms")


def test_triage_knows_a_healthy_step_and_suspects_the_network_across_nodes():
    def triage(tp, measured):
        return ask("triage", "llm=llama-3.1-70b", f"tp={tp}", "concurrency=32", "--measured",
                   measured)

    healthy = triage(8, "14.89ms")
    assert (healthy["verdict"], healthy["open_profiler"]) == ("normal", False)
    assert triage(8, "60ms")["suspect"] == "host"
    assert triage(16, "60ms")["suspects"] == "collectives, host, kernels"


def test_triage_takes_drafts_and_graphs():
    step = ["llm=llama-3.1-70b", "weight_dtype=fp8", "tp=8", "concurrency=8"]
    drafts = ["speculative_tokens=3", "acceptance_rate=0.5", "draft_llm=llama-3.1-8b"]
    plain, checked = ask("eval", "floor", *step), ask("eval", "floor", *step, *drafts)
    draft = ask("eval", "floor", *step, "llm=llama-3.1-8b")
    # The LLM takes four tokens for each read of its weights, and the draft runs three times.
    assert checked["flops"] == pytest.approx(4 * plain["flops"] + 3 * draft["flops"])
    assert checked["hbm_bytes"] == pytest.approx(plain["hbm_bytes"] + 3 * draft["hbm_bytes"], 0.01)
    assert checked["tokens_per_step"] == 1 + 1 / 2 + 1 / 4 + 1 / 8
    assert "draft" in ask("triage", *step, *drafts, "--measured", "200 ms")["suspects"]
    assert "draft_llm" in refusal("triage", *step, "speculative_tokens=3", "--measured", "9 ms")

    eager = f"{ask('eval', 'floor', *step, 'cuda_graphs=false')['expected_step_ms']} ms"
    assert ask("triage", *step, "--measured", eager)["suspect"] == "graphs"
    known = ask("triage", *step, "cuda_graphs=false", "--measured", eager)
    assert known["verdict"] == "normal" and "CUDA graph" in known["advice"]


def test_the_calculator_configures_without_mpi_or_hdf5(tmp_path):
    subprocess.run(["cmake", "-S", ROOT, "-B", tmp_path, "-DISOPLETH_CALCULATOR=ON",
                    "-DISOPLETH_UNITY=OFF",
                    *[f"-DCMAKE_DISABLE_FIND_PACKAGE_{name}=ON" for name in ("MPI", "HDF5")]],
                   check=True, capture_output=True)
    commands = json.loads((tmp_path / "compile_commands.json").read_text())
    assert any(entry["file"].endswith("floor/triage_command.cpp") for entry in commands)
    for entry in commands:
        with open(entry["file"]) as source:
            text = re.sub("#ifndef ISOPLETH_CALCULATOR.*?#endif", "", source.read(), flags=re.S)
        assert not any(f'#include "{folder}/' in text for folder in ("hdf5_schema", "worker"))


FORMS = {
    "vidur.csv": "arrived_at,num_prefill_tokens,num_decode_tokens\n5,600,7\n6.5,90,3\n9,40,2\n",
    "unsorted.csv": "num_decode_tokens;num_prefill_tokens;arrived_at [ms]\r\n2;40;4000\r\n"
                    "7;600;0\r\n3;90;1500\r\n",
    "azure.csv": "TIMESTAMP,ContextTokens,GeneratedTokens\n2023-12-31 23:59:59.2500000,600,7\n"
                 "2024-01-01T01:00:00.75+01:00,90,3\n2024-01-01 00:00:03.25,40,2\n",
    "burstgpt.csv": "Timestamp,Model,Request tokens,Response tokens,Total tokens,Log Type\n"
                    "1,A,600,7,607,x\n2,A,50,0,50,x\n2.5,B,90,3,93,x\n5,A,40,2,42,x\n",
    "mooncake.jsonl": "".join(
        json.dumps({"timestamp": t, "input_length": i, "output_length": o, "hash_ids": h}) + "\n"
        for t, i, o, h in [(0, 600, 7, [0, 1]), (1500, 90, 3, [2]), (4000, 40, 2, [3])]),
}


@pytest.mark.parametrize("name", FORMS)
def test_every_form_of_a_trace_gives_the_same_requests(tmp_path, name):
    call(*SMALL, f"trace={write(tmp_path / name, FORMS[name])}", "rate_scale=2",
         "--per-request", tmp_path / "out.csv")
    found = [[float(value) for value in list(row.values())[:3]]
             for row in read_rows(tmp_path / "out.csv")]
    assert np.array(found) == pytest.approx(np.array([[0, 600, 7], [0.75, 90, 3], [2, 40, 2]]))


@pytest.mark.parametrize("text, more, message", [
    ("when,in,out\n0,1,1\n", [], "not those of a known trace"),
    ("arrived_at,num_prefill_tokens,num_decode_tokens\n0,1,1\n1,-5,1\n", [], "t.csv:3"),
    ("TIMESTAMP,ContextTokens,GeneratedTokens\n01/02/24 10:00:00,1,1\n", [],
     "a year of four digits"),
    ("num_prefill_tokens,num_decode_tokens\n5,5\n", [], "give a request_rate or a concurrency"),
    (FORMS["vidur.csv"], ["request_rate=2"], "use rate_scale"),
    (FORMS["vidur.csv"], ["requests=4"], "more than the trace's 3"),
])
def test_a_bad_trace_is_refused_with_its_cause(tmp_path, text, more, message):
    assert message in refusal(*SMALL, f"trace={write(tmp_path / 't.csv', text)}", *more)


@needs_shared
@pytest.mark.parametrize("name, rows", [("azure_conv.csv", 19366), ("azure_code.csv", 8819),
                                        ("vidur_splitwise_conv.csv", 19366),
                                        ("burstgpt_3rows.csv", 3)])
def test_published_traces_are_served_whole(name, rows):
    answer = ask(*SMALL, f"trace={TRACES / name}", "--fidelity", "event")
    assert (answer["completed"], answer["rejected"]) == (rows, 0)


@needs_shared
@pytest.mark.parametrize("room", ["gpu_memory=1000 TB", "kv_offload=1000 TB"])
def test_a_cache_without_limit_finds_every_repeated_block_of_mooncake(room):
    seen, found, tokens = set(), 0, 0
    for line in (TRACES / "mooncake_conversation.jsonl").read_text().splitlines():
        request = json.loads(line)
        whole = request["hash_ids"][:request["input_length"] // 512]
        found += min(512 * sum(block in seen for block in whole), request["input_length"] - 1)
        tokens += request["input_length"]
        seen.update(whole)
    for fidelity in ("event", "analytic"):
        answer = ask(*SMALL, f"trace={TRACES / 'mooncake_conversation.jsonl'}", "rate_scale=0.2",
                     room, "--fidelity", fidelity)
        assert answer["prefix_hit_rate"] == pytest.approx(found / tokens)
        assert (answer["host_hit_rate"] > 0.25) == room.startswith("kv_offload")


def test_the_timeline_accounts_for_every_token(tmp_path):
    call(*SMALL, "concurrency=4", "input_len=3000", "output_len=50", "max_batch_tokens=2048",
         "replicas=2", "--timeline", tmp_path / "t.json")
    names = [event["name"].replace(",", "").split()
             for event in json.loads((tmp_path / "t.json").read_text())["traceEvents"]
             if event["ph"] == "X"]
    assert sum(int(name[1]) for name in names if name[0] == "prefill") == 40 * 3000
    assert sum(int(name[4]) if name[0] == "prefill" else int(name[1]) * int(name[2])
               for name in names if name[0] != "request") == 40 * 49


def test_capacity_is_searched_only_where_it_is_read(tmp_path):
    assert ask(*SMALL, "request_rate=1")["max_request_rate"] is None
    sweep = """model = "serving"
        store = ["gpus"]
        fixed = { llm = "llama-3.1-8b", request_rate = 1, tpot_slo = "20 ms" }
        axes.input_len = [1000]
        optimize = { maximize = "max_request_rate", over = { replicas = [1, 3, 2] } }"""
    assert ask("export", make_cube(tmp_path, sweep))[0]["gpus"] == 3


def test_the_deepseek_example_finds_the_fewest_replicas_that_meet_the_targets(tmp_path):
    call("run", EXAMPLES / "deepseek_serving.toml", "-o", tmp_path / "s.h5", "--set", "gpu=h200",
         "--set", "rate_scale=1")
    cell = ask("export", tmp_path / "s.h5", "--at", "layout=tp8")[0]

    def serve(replicas):
        return ask("eval", "serving", "llm=deepseek-v3", "gpu=h200", "tp=8", "weight_dtype=fp8",
                   "kv_dtype=fp8", f"trace={EXAMPLES / 'chat_trace.csv'}", f"replicas={replicas}",
                   f"max_batch_tokens={cell['best_max_batch_tokens']}", "--fidelity", "event")

    enough, fewer = serve(cell["best_replicas"]), serve(cell["best_replicas"] - 1)
    assert enough["ttft_p99_ms"] <= 2000 and enough["tpot_p99_ms"] <= 50
    assert fewer["ttft_p99_ms"] > 2000 or fewer["tpot_p99_ms"] > 50
    assert cell["cost_per_million_tokens_usd"] == pytest.approx(
        cell["gpus"] * 3.5 / 3600 * 1e6 / enough["output_tokens_per_s"])


SLOW_STACK = 'model = "serving"\n[constants]\nweight_efficiency = 0.6\ncompute_efficiency = 0.5\n'


def test_records_of_requests_recover_a_slower_stack(tmp_path):
    slow = f"profile={write(tmp_path / 'slow.toml', SLOW_STACK)}"
    call(*SMALL, slow, "request_rate=10", "requests=300", "length_spread=0.8",
         "--per-request", tmp_path / "seen.csv")
    header, rest = (tmp_path / "seen.csv").read_text().split("\n", 1)
    for name in ("ttft_ms", "tpot_ms", "e2e_ms"):
        header = header.replace(name, "measured_" + name)
    call("calibrate", "serving", write(tmp_path / "records.csv", f"{header}\n{rest}"),
         "llm=llama-3.1-8b", "-o", tmp_path / "fitted.toml")
    truth, before, after = (ask(*SMALL, "concurrency=16", profile)["tpot_mean_ms"] for profile in
                            (slow, "profile=default", f"profile={tmp_path / 'fitted.toml'}"))
    # One LLM at one load cannot tell slow weights from longer small kernels.
    assert before < 0.8 * truth and after == pytest.approx(truth, rel=0.07)


def test_benchmark_results_recover_it_too_and_say_what_was_left_out(tmp_path):
    slow = f"profile={write(tmp_path / 'slow.toml', SLOW_STACK)}"
    results = []
    for load, rate, clients in [("request_rate=2", 2, None), ("request_rate=10", 10, None),
                                ("concurrency=32", "inf", 32)]:
        seen = ask(*SMALL, slow, load, "requests=500", "--fidelity", "event")
        results.append({"model_id": "meta-llama/Llama-3.1-8B-Instruct", "num_prompts": 500,
                        "completed": 500, "request_rate": rate, "max_concurrency": clients,
                        "total_input_tokens": 500 * 1024, "total_output_tokens": 500 * 256,
                        "output_throughput": seen["output_tokens_per_s"], "backend": "vllm",
                        "mean_ttft_ms": seen["ttft_mean_ms"], "mean_tpot_ms": seen["tpot_mean_ms"]})
    results += [{**results[0], "completed": 100}, {**results[0], "backend": "x", "mean_tpot_ms": 1}]
    path = write(tmp_path / "bench.jsonl", "\n".join(map(json.dumps, results)))
    done = call("calibrate", "serving", path, "--only", "backend=vllm", "-o", tmp_path / "fit.toml")
    assert "bench.jsonl:4: left out" in done.stderr
    truth, after = (ask(*SMALL, "concurrency=16", profile)["tpot_mean_ms"]
                    for profile in (slow, f"profile={tmp_path / 'fit.toml'}"))
    assert after == pytest.approx(truth, rel=0.04)
    assert "mixes the backends" in call("calibrate", "serving", path, "-o", tmp_path / "f").stderr


@needs_shared
@pytest.mark.parametrize("name", ["vllm_dense", "vllm_moe", "vllm_rocm_dense", "trtllm_dense",
                                  "trtllm_h100", "sglang_mla"])
def test_no_measured_run_is_refused(name):
    rows = ask("eval", "serving", "--points", MEASURED / f"{name}.csv")
    assert {row["status"] for row in rows} == {"ok"}


# The mean error of TPOT in percent, for the default profile, which is fitted to all six.
BOUNDS = {"vllm_dense": 6.5, "vllm_moe": 11.5, "vllm_rocm_dense": 6.5, "trtllm_dense": 9.5,
          "trtllm_h100": 13, "sglang_mla": 15}


def error_of(name, metric, *more):
    rows = ask("eval", "serving", "--points", MEASURED / f"{name}.csv", *more)
    return 100 * np.mean([abs(row[metric] / row[f"measured_{metric}"] - 1) for row in rows])


@needs_shared
@pytest.mark.parametrize("fidelity", ["analytic", "event"])
@pytest.mark.parametrize("name", BOUNDS)
def test_the_default_profile_stays_near_the_measurements(name, fidelity):
    scheduler = ["scheduler=prefill_first"] if name == "sglang_mla" else []
    assert error_of(name, "tpot_mean_ms", "--fidelity", fidelity, *scheduler) <= BOUNDS[name]
    if name.endswith("dense"):
        assert error_of(name, "output_tokens_per_s", "--fidelity", fidelity) <= 7.5


@needs_shared
def test_a_stack_that_the_fit_has_not_seen_stays_near_them_too(tmp_path):
    samples = []
    for name in ("vllm_moe", "vllm_rocm_dense", "trtllm_dense"):
        header, *rows = (MEASURED / f"{name}.csv").read_text().splitlines()
        samples.append(write(tmp_path / f"{name}.csv", "\n".join([header, *rows[::7]])))
    call("calibrate", "serving", *samples, "profile=untuned", "max_batch_tokens=8192",
         "-o", tmp_path / "blind.toml")
    assert error_of("vllm_dense", "tpot_mean_ms", f"profile={tmp_path / 'blind.toml'}") <= 13


def test_the_fidelities_agree_on_the_validation_sweep(tmp_path):
    text = (ROOT / "tests" / "benchmarks" / "validate_serving.toml").read_text()
    closed, events = (ask("export", make_cube(tmp_path, text, "--fidelity", name, name=name))
                      for name in ("analytic", "event"))
    for metric in ("output_tokens_per_s", "tpot_mean_ms"):
        gaps = [abs(a[metric] / b[metric] - 1) for a, b in zip(closed, events)]
        assert np.percentile(gaps, 95) <= 0.06


OTHER_VALUES = {
    "llm": "mixtral-8x7b", "weight_dtype": "fp8", "kv_dtype": "fp8", "gpu": "h200",
    "gpu_memory": "14 GB", "gpu_price": 1, "gpus_per_node": 8, "nic_bandwidth": "50 Gb/s",
    "reserved_memory": "76.5 GB", "profile": "sglang", "tp": 4, "attention_dp": 2, "ep": 4, "pp": 2,
    "input_len": 900, "output_len": 30, "length_spread": 0.1, "prefix_len": 400, "prefixes": 90,
    "requests": 100, "request_rate": 50, "arrivals": "constant", "burstiness": 0.2, "replicas": 2,
    "router": "cache_aware", "scheduler": "prefill_first", "max_batch_tokens": 512,
    "max_batch_seqs": 4, "block_tokens": 512, "prefix_cache": False, "cuda_graphs": False,
    "routing_skew": 0, "ttft_slo": "100 ms", "tpot_slo": "5 ms", "slo_percentile": 1,
    "warm_cache": True}
USUAL_VALUES = {
    "llm": "qwen3-30b-a3b", "weight_dtype": "bf16", "kv_dtype": "bf16", "gpu": "h100-sxm",
    "gpu_memory": "85 GB", "gpu_price": 2, "gpus_per_node": 4, "nic_bandwidth": "400 Gb/s",
    "reserved_memory": "4 GB", "profile": "default", "tp": 2, "attention_dp": 4, "ep": 8, "pp": 1,
    "input_len": 2000, "output_len": 60, "length_spread": 0.5, "prefix_len": 100, "prefixes": 30,
    "requests": 300, "request_rate": 30, "arrivals": "poisson", "burstiness": 1, "replicas": 1,
    "router": "round_robin", "scheduler": "chunked_prefill", "max_batch_tokens": 4096,
    "max_batch_seqs": 64, "block_tokens": 16, "prefix_cache": True, "cuda_graphs": True,
    "routing_skew": 1, "ttft_slo": "2 s", "tpot_slo": "25 ms", "slo_percentile": 100,
    "warm_cache": False}


@pytest.mark.parametrize("fidelity", ["analytic", "event"])
def test_each_parameter_has_an_effect_and_the_same_one_in_a_sweep(tmp_path, fidelity):
    metrics = ["cost_per_million_tokens_usd", "ttft_mean_ms", "tpot_mean_ms", "slo_attainment",
               "kv_utilization", "meets_targets"]
    for name, other in OTHER_VALUES.items():
        fixed = "".join(f"{key} = {json.dumps(value)}\n"
                        for key, value in USUAL_VALUES.items() if key != name)
        sweep = (f'model = "serving"\nstore = {json.dumps(metrics)}\n'
                 f"axes.{name} = {json.dumps([USUAL_VALUES[name], other])}\n[fixed]\n{fixed}")
        usual, swept = ([cell[metric] for metric in metrics] for cell in ask(
            "export", make_cube(tmp_path, sweep, "--fidelity", fidelity, name=name)))
        alone = ask("eval", "serving", "--fidelity", fidelity,
                    *[f"{key}={value}" for key, value in {**USUAL_VALUES, name: other}.items()])
        assert swept == pytest.approx([alone[metric] for metric in metrics]), name
        assert swept != usual, name

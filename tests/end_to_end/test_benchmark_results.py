"""`calibrate` reads the result files of vLLM's and SGLang's benchmarks as they are saved."""

import json

import pytest
from driver import SHARED, ask, call, needs_shared, refusal, write

LOAD = ["input_len=1000", "output_len=200", "concurrency=16", "requests=160"]


def result_of(*server, **fields):
    """What the benchmark would save of a server that behaves as the default profile says."""
    seen = ask("eval", "serving", "llm=llama-3.1-8b", *LOAD, *server)
    return {"completed": 160, "request_rate": float("inf"), "max_concurrency": 16,
            "total_input_tokens": 160_000, "total_output_tokens": 32_000,
            "output_throughput": seen["output_tokens_per_s"], "mean_ttft_ms": seen["ttft_mean_ms"],
            "mean_tpot_ms": seen["tpot_mean_ms"], **fields}


def vllm_result(*server, model="meta-llama/Meta-Llama-3.1-8B-Instruct", **fields):
    return result_of(*server, backend="openai", model_id=model, num_prompts=160, **fields)


def fit(tmp_path, result, *more, how=ask):
    return how("calibrate", "serving", write(tmp_path / "r.json", json.dumps(result)), "-o",
               tmp_path / "p.toml", "gpu=h100-sxm", *more)


def misread(tmp_path, result, *more):
    return fit(tmp_path, result, *more)["tpot_mean_ms_error_before"]


@pytest.mark.parametrize("suffix, dtype", [("-FP8", "fp8"), ("-FP8-dynamic", "fp8"),
                                           ("-AWQ", "int4"), ("-quantized.w4a16", "int4"),
                                           ("-NVFP4/snapshots/0a1b", "nvfp4")])
def test_a_quantised_checkpoint_is_read_in_its_format(tmp_path, suffix, dtype):
    result = vllm_result(f"weight_dtype={dtype}", model="org/Llama-3.1-8B-Instruct" + suffix)
    assert misread(tmp_path, result) < 1e-3
    assert misread(tmp_path, result, "llm=llama-3.1-8b") < 1e-3
    assert "is quantised" in fit(tmp_path, result, "weight_dtype=bf16", how=refusal)


@pytest.mark.parametrize("suffix", ["-GPTQ-Int8", "-quantized.w8a8", "-GGUF", "-bnb-4bit"])
def test_a_quantisation_of_no_known_format_must_be_named(tmp_path, suffix):
    result = vllm_result("weight_dtype=fp8", model="org/Llama-3.1-8B" + suffix)
    assert "give the weight_dtype" in fit(tmp_path, result, how=refusal)
    assert misread(tmp_path, result, "weight_dtype=fp8") < 1e-3


def test_vllms_counts_of_drafts_become_speculation(tmp_path):
    # At a half, three drafts give 1/2 + 1/4 + 1/8 accepted tokens.
    result = vllm_result("speculative_tokens=3", "acceptance_rate=0.5", "draft_head=true",
                         spec_decode_num_drafts=8000, spec_decode_draft_tokens=24000,
                         spec_decode_accepted_tokens=7000)
    assert misread(tmp_path, result) < 1e-3


def test_sglangs_result_describes_its_server(tmp_path):
    server = {"model_path": "/models/Llama-3.1-8B", "tp_size": 2, "dp_size": 2,
              "quantization": "fp8", "kv_cache_dtype": "fp8_e4m3", "chunked_prefill_size": 4096}
    result = result_of("engine=sglang", "tp=2", "replicas=2", "weight_dtype=fp8", "kv_dtype=fp8",
                       "max_batch_tokens=4096", backend="sglang-oai", server_info=server)
    assert misread(tmp_path, result) < 1e-3
    assert "shows tp=2" in fit(tmp_path, result, "tp=1", how=call).stderr
    assert "speculative_tokens" in fit(tmp_path, {**result, "accept_length": 2.4}, how=refusal)


@needs_shared
@pytest.mark.parametrize("name, taken", [("sglang_result.jsonl", "engine=sglang"),
                                         ("vllm_drafts.json", "speculative_tokens=3"),
                                         ("vllm_fp8_model.json", "weight_dtype=fp8")])
def test_the_files_that_users_reported_are_read(tmp_path, name, taken):
    path = SHARED / "inputs" / "made_up" / name
    assert taken in call("calibrate", "serving", path, "-o", tmp_path / "p.toml").stderr


def test_runs_of_two_engines_give_each_its_factor(tmp_path):
    plain = "format_version = 2\nmodel = 'serving'\n[constants]\nlayer_us = 40\n"
    truth = write(tmp_path / "truth.toml",
                  plain + "[factors.vllm]\nlayer_us = 2\n[factors.trtllm]\nlayer_us = 0.5\n")
    runs = write(tmp_path / "runs.csv", "engine,tp,concurrency\n" + "".join(
        f"{engine},{tp},{clients}\n" for engine in ("vllm", "trtllm") for tp in (1, 2, 4)
        for clients in (1, 8, 32)))
    point = ["llm=llama-3.1-8b", "input_len=500", "output_len=100"]
    rows = ask("eval", "serving", "--points", runs, *point, f"profile={truth}")
    usual = ask("eval", "serving", "--points", runs, *point,
                f"profile={write(tmp_path / 'plain.toml', plain)}")
    # One stream waits for the small kernels of 32 layers: 40 us more in each, or 20 us less.
    assert [rows[i]["tpot_mean_ms"] - usual[i]["tpot_mean_ms"] for i in (0, 9)] == pytest.approx(
        [1.28, -0.64], rel=0.02)
    measured = write(tmp_path / "m.csv", "engine,tp,concurrency,measured_tpot_mean_ms\n" + "".join(
        "{engine},{tp},{concurrency},{tpot_mean_ms}\n".format(**row) for row in rows))
    call("calibrate", "serving", measured, *point, "-o", tmp_path / "p.toml")
    fitted = ask("eval", "serving", "--points", runs, *point, f"profile={tmp_path / 'p.toml'}")
    assert [row["tpot_mean_ms"] for row in fitted] == pytest.approx(
        [row["tpot_mean_ms"] for row in rows], rel=0.04)

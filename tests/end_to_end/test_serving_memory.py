"""What an engine loads, and the cache that it is left with."""

import csv
import json
import random

import pytest

from driver import SHARED, ask, call, needs_shared, write

GIB = 2**30
CAPACITIES = SHARED / "measured" / "serving" / "kv_capacity.csv"
# A layer of Llama 3.1 8B with its two norms, and its embedding, at two bytes a weight.
LAYER = 2 * (2 * 4096 * (4096 + 1024) + 3 * 4096 * 14336 + 2 * 4096)
TABLE = 2 * 128256 * 4096
LLAMA = {"model_type": "llama", "num_hidden_layers": 32, "hidden_size": 4096, "vocab_size": 128256,
         "tie_word_embeddings": False, "num_attention_heads": 32, "num_key_value_heads": 8,
         "intermediate_size": 14336, "max_position_embeddings": 8192}


def serve(settings):
    return ask("eval", "serving", *settings.split())


def variant(tmp_path, name="config", **changes):
    return write(tmp_path / f"{name}.json", json.dumps({**LLAMA, **changes}))


@needs_shared
def test_the_cache_is_what_vllm_printed():
    rows = [row for row in ask("eval", "serving", "--points", CAPACITIES)
            if "vllm 0.19" in row["note"]]
    assert len(rows) == 12
    for row in rows:
        assert row["kv_cache_tokens"] == pytest.approx(row["measured_kv_cache_tokens"], rel=0.03)


def test_a_sparse_latent_cache_has_its_scales_and_its_indexer():
    base = "llm=deepseek-v3.2 gpu=h200 tp=8 kv_memory=43.67GiB "
    assert serve(base + "kv_dtype=fp8")["kv_cache_tokens"] == pytest.approx(975_424, rel=2e-4)
    for more, each in (("", 1152 + 132), ("kv_dtype=fp8 engine=trtllm", 576 + 132),
                       ("kv_dtype=fp8 llm=deepseek-v3", 576)):
        assert serve(base + more)["kv_cache_tokens"] == pytest.approx(43.67 * GIB / 61 / each,
                                                                      abs=32)


def test_deepseek_fits_eight_h20():
    assert serve("llm=deepseek-v3 gpu=h20 tp=8")["status"] == "ok"


def test_each_engine_takes_its_share_of_something_else():
    def cache(engine, share):
        return serve(f"llm=llama-3.1-8b engine={engine} gpu_memory_utilization={share} "
                     "max_batch_seqs=1024")["kv_cache_gb"] * 1e9

    usable = 79.15 * GIB
    assert cache("vllm", 0.9) - cache("vllm", 0.5) == pytest.approx(0.4 * usable)
    assert cache("trtllm", 0.45) == pytest.approx(cache("trtllm", 0.9) / 2)
    assert cache("trtllm", 1) == pytest.approx(cache("vllm", 1))
    assert cache("sglang", 0.8) == pytest.approx(0.8 * usable - 32 * LAYER - 2 * TABLE, rel=0.01)
    # SGLang keeps 512 + 1.5 * 8192 + 2 * 256 + 128 MiB of 81,920 for itself.
    assert serve("llm=llama-3.1-8b engine=sglang")["kv_cache_gb"] * 1e9 == cache("sglang", 0.836)


def test_sampling_takes_room_for_every_sequence_of_a_sweep(tmp_path):
    points = write(tmp_path / "points.csv", "max_batch_seqs\n1024\n2048\n3072\n1024\n")
    tokens = [row["kv_cache_tokens"]
              for row in ask("eval", "serving", "llm=llama-3.1-8b", "--points", points)]
    assert tokens[0] == tokens[3] > tokens[1]
    assert tokens[0] - tokens[1] == pytest.approx(tokens[1] - tokens[2], abs=16)


def test_vllm_pads_its_groups_of_layers(tmp_path):
    llm = variant(tmp_path, model_type="mistral", sliding_window=1024,
                  layer_types=["full_attention"] * 10 + ["sliding_attention"] * 22)
    tokens = [serve(f"llm={llm} kv_memory=40GiB engine={engine}")["kv_cache_tokens"]
              for engine in ("vllm", "sglang")]
    assert tokens == [40 * GIB / (layers * 4096) for layers in (40, 32)]


@pytest.mark.parametrize("settings, reason", [
    ("llm=qwen3-235b-a22b weight_dtype=fp8 tp=8", "shards"),
    ("llm=qwen3-235b-a22b weight_dtype=fp8 tp=8 ep=2", None),
    ("llm=qwen3-235b-a22b weight_dtype=fp8 tp=8 fp8_scaling=tensor", None),
    ("llm=qwen3-235b-a22b weight_dtype=fp8 tp=8 ep=2 engine=vllm", "partial_ep"),
    ("llm=qwen3-235b-a22b weight_dtype=fp8 tp=8 ep=8 engine=vllm", None),
    ("llm=deepseek-v3 tp=32", "shards"),
    ("llm=deepseek-v3 tp=32 ep=32", "shards"),
    ("llm=deepseek-v3 tp=16", None),
    ("llm=gpt-oss-120b tp=8 engine=trtllm", None),
    ("llm=qwen2.5-7b tp=7", "kv_heads"),
    ("llm=qwen2.5-7b tp=8", "heads"),
    ("llm=qwen2.5-7b tp=28", None),
    ("llm=llama-3.1-8b weight_dtype=nvfp4 engine=trtllm", "kernels"),
    ("llm=llama-3.1-8b weight_dtype=nvfp4 engine=vllm", None),
    ("llm=llama-3.1-8b gpu=mi300x engine=trtllm", "kernels"),
    ("llm=llama-3.1-8b gpu=rtx-4090 engine=vllm max_model_len=131072", "max_model_len"),
    ("llm=llama-3.1-8b gpu=rtx-4090 engine=sglang max_model_len=131072", None),
])
def test_a_layout_that_the_engine_would_not_load(settings, reason):
    assert serve(settings)["reason"] == reason


def test_the_tightest_stage_decides(tmp_path):
    """Against the stages counted one by one."""
    draw = random.Random(1)
    for case in range(20):
        layers, window = draw.randint(4, 24), draw.choice([64, 512])
        stages, context = draw.randint(2, 4), draw.choice([100, 4096, 8000])
        slides = [draw.random() < 0.6 for _ in range(layers)]
        llm = variant(tmp_path, model_type="mistral", num_hidden_layers=layers,
                      sliding_window=window, layer_types=[
                          "sliding_attention" if one else "full_attention" for one in slides])
        counts = [layers // stages + (1 <= stages - 1 - i <= layers % stages)
                  for i in range(stages)]
        held = []
        for i, count in enumerate(counts):
            own = slides[sum(counts[:i]):][:count]
            free = 20e9 - count * LAYER - (i in (0, stages - 1)) * TABLE
            held.append(free / sum(4096 * min(context, window if one else context) for one in own))
        found = ask("eval", "floor", f"llm={llm}", f"pp={stages}", f"context_len={context}",
                    "gpu_memory=20 GB", "reserved_memory=0 GB")["max_concurrency"]
        assert found == pytest.approx(min(held)), case


@pytest.mark.parametrize("fidelity", ["analytic", "event"])
def test_a_draft_head_has_its_own_weights_and_cache(fidelity):
    base = f"llm=deepseek-v3 gpu=h200 tp=8 kv_memory=10GB concurrency=2 --fidelity {fidelity}"
    plain, drafting = serve(base), serve(base + " speculative_tokens=2")
    # The layer has 257 experts and 187 M weights of attention, and a copy of its projection.
    layer = (257 * 3 * 7168 * 2048 + 187e6) / 8 + 2 * 7168**2
    assert (drafting["weights_gb"] - plain["weights_gb"]) * 1e9 == pytest.approx(layer, rel=0.015)
    assert drafting["kv_cache_tokens"] == pytest.approx(10e9 / (62 * 1152), abs=16)


def test_a_pool_that_gives_its_ranks_does_not_inherit_tp():
    fleet = serve("llm=deepseek-v3 gpu=h200 tp=8 replicas=2 architecture=pd "
                  "decode_attention_dp=16 decode_ep=16")
    assert fleet["gpus"] == 2 * 8 + 2 * 16


def test_no_fleet_suffices_and_eval_says_why():
    text = call("eval", "serving", "llm=llama-3.1-70b", "tp=4", "input_len=32000", "request_rate=1",
                "ttft_slo=200ms", "--with", "min_replicas").stdout
    assert "even on an idle fleet" in text and "ttft_slo of 200 ms" in " ".join(text.split())


def test_notes_and_peers_figures_pass_through(tmp_path):
    points = write(tmp_path / "runs.csv", "tp,measured_tpot_mean_ms,peer_x_tpot_ms,note_version\n"
                                          '1,7,7.5,0.10\n2,5,,"1,2"\n')
    printed = call("eval", "serving", "llm=llama-3.1-8b", "--points", points, "--format", "csv")
    rows = list(csv.DictReader(printed.stdout.splitlines()))
    assert [(row["peer_x_tpot_ms"], row["note_version"]) for row in rows] == [
        ("7.5", "0.10"), ("", "1,2")]
    call("calibrate", "serving", points, "llm=llama-3.1-8b", "-o", tmp_path / "profile.toml")

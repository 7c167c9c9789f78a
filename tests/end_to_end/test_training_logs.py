"""calibrate on the logs of Megatron-LM and torchtitan."""

import random
import re

import pytest
from driver import ROOT, ask, call, refusal, write

MEGATRON = (ROOT / "tests/fuzz/seeds/megatron.log").read_text()
TITAN = (ROOT / "tests/fuzz/seeds/torchtitan.log").read_text()
ARGUMENTS = MEGATRON[:MEGATRON.index("[before")]
GPU = "gpu=h100-sxm"


def words(folder, text, *given):
    return ["calibrate", "training", write(folder / "job.log", text), *given, "--no-fit", "-o",
            folder / "p.toml"]


def read(folder, text, *given):
    """The parameters that it says it takes, and the step of each run."""
    said = call(*words(folder, text, *given)).stderr
    return (set(" ".join(re.findall(r"taking (\w+=.*)", said)).split()),
            [float(step) for step in re.findall(r"a step took (\S+) s", said)])


def with_arguments(**changed):
    kept = [line for line in MEGATRON.splitlines() if line.split()[0] not in changed]
    return "\n".join([kept[0], *(f"  {name} ..... {value}" for name, value in changed.items()),
                      *kept[1:]])


def iterations(times, batch=128, first=1):
    return "".join(f" iteration {first + i}/ 900 | elapsed time per iteration (ms): {time:.1f} | "
                   f"global batch size: {batch} |\n" for i, time in enumerate(times))


@pytest.mark.parametrize("text, given, plan, step, memory", [
    (MEGATRON, [GPU], f"{GPU} gpus_per_island=16 tp=2 pp=2 global_batch=128", 8, 40 * 1.073741824),
    (TITAN, [], "gpu=h200 global_batch=16 micro_batch=2 sharding=zero3 recompute=per_op "
                "compile=true", 2 * 8192 / 8192, None)], ids=["megatron", "torchtitan"])
def test_a_log_is_the_run_that_a_user_would_type(tmp_path, text, given, plan, step, memory):
    report = ask(*words(tmp_path, text, *given))
    typed = ask("eval", "training", "llm=llama-3.1-8b", "seq_len=8192", *plan.split())
    assert report["step_time_s_error_before"] == pytest.approx(
        abs(typed["step_time_s"] / step - 1), abs=1e-4)
    assert report.get("memory_gb_error_before") == (
        memory and pytest.approx(abs(typed["memory_gb"] / memory - 1), abs=1e-4))


@pytest.mark.parametrize("label", [" 0: ", "[1,0]<stdout>:", "[default0]:", "[pod/w-0/main] ",
                                   "2026-03-02T10:00:00.1Z \x1b[31m"])
def test_labels_colours_and_several_ranks_change_nothing(tmp_path, label):
    for text, given in [(MEGATRON, [GPU]), (TITAN, [])]:
        noisy = "".join(2 * f"{label}{line}\x1b[39m\r\n" for line in text.splitlines())
        assert read(tmp_path, noisy, *given) == read(tmp_path, text, *given)


@pytest.mark.parametrize("seed", range(5))
def test_the_steady_step_survives_warm_up_ramps_stalls_and_restarts(tmp_path, seed):
    draw = random.Random(seed)

    def start():
        steady = [8000 * draw.uniform(0.995, 1.005) for _ in range(12)]
        steady[draw.randrange(12)] *= 5
        return [60000, *(8000 * draw.uniform(1.2, 3) for _ in range(draw.randrange(10))), *steady]

    text = (ARGUMENTS + iterations([4000] * 60, batch=64) + iterations(start(), first=61)
            + ARGUMENTS + iterations(start(), first=70))
    taken, steps = read(tmp_path, text, GPU)
    assert "global_batch=128" in taken and steps == [pytest.approx(8, rel=0.005)]


def test_profiled_steps_are_left_out(tmp_path):
    text = with_arguments(profile=True, profile_step_start=3, profile_step_end=9, log_interval=1)
    times = [20000, 8000, 8000, *[9000] * 7, 8000]
    assert read(tmp_path, text[:text.index("[before")] + iterations(times), GPU)[1] == [8]


@pytest.mark.parametrize("changed, expected", [
    (dict(fp8="hybrid", recompute_granularity="full", recompute_method="uniform"),
     "precision=fp8 recompute=full"),
    (dict(recompute_granularity="selective", recompute_modules=["core_attn", "mlp"]),
     "recompute=selective recompute_modules=mlp"),
    (dict(decoder_last_pipeline_num_layers=14, use_distributed_optimizer=False),
     "stage_split=18+14 sharding=ddp"),
    (dict(pipeline_model_parallel_layout="Et*7|(t*9|)*2t*7,L",
          virtual_pipeline_model_parallel_size=2), "stage_split=7+9x2+7 vpp=2"),
    (dict(multi_latent_attention=True, hidden_size=7168, num_attention_heads=128, num_experts=256,
          moe_ffn_hidden_size=2048, num_layers=6, expert_model_parallel_size=4,
          moe_token_dispatcher_type="flex"), "llm=deepseek-v3 layers=6 ep=4 dispatcher=deepep")])
def test_megatrons_arguments_become_parameters(tmp_path, changed, expected):
    assert set(expected.split()) <= read(tmp_path, with_arguments(**changed), GPU)[0]


def test_recent_torchtitan_counts_in_tokens(tmp_path):
    start = """Building device mesh with parallelism: pp=2, dp_replicate=2, dp_shard=2, cp=1, tp=2
Building qwen3 8B
Applied FullAC activation checkpointing to the model
Swapped to Float8Linear layers
Using pipeline schedule Interleaved1F1B with 4 microbatches and 4 stages.
Trainer is initialized with 32768 tokens per DP rank, 131072 tokens per train step, \
gradient accumulation steps 1, maximum context length 4096, total steps 9
"""
    taken, steps = read(tmp_path, start + TITAN[TITAN.index("Training starts"):], GPU)
    assert steps == [131072 / 16 / 8192] and taken >= set(
        "llm=qwen3-8b gpus_per_island=16 sharding=hsdp shard_group=2 vpp=2 micro_batch=2 "
        "global_batch=32 precision=fp8 recompute=full".split())


@pytest.mark.parametrize("text, given, said", [
    (MEGATRON, [], "give gpu="),
    (iterations([9000] * 5), [GPU], "give gpus_per_island=... seq_len=... llm=..."),
    (ARGUMENTS + iterations([9000]), [GPU], "no step after its first"),
    (with_arguments(bf16=False), [GPU], "32 bits"),
    (with_arguments(multi_latent_attention=True, hidden_size=512), [GPU], "llm=")], ids=range(5))
def test_a_run_that_is_not_determined_is_refused_with_what_to_give(tmp_path, text, given, said):
    assert said in refusal(*words(tmp_path, text, *given))


def test_the_user_supplies_what_a_log_lacks_and_wins_over_it(tmp_path):
    assert read(tmp_path, iterations([9000] * 5), GPU, "llm=llama-3.1-8b", "gpus_per_island=8",
                "seq_len=4096") == ({"global_batch=128"}, [9])
    assert "shows tp=2, but the tp that you gave" in call(
        *words(tmp_path, MEGATRON, GPU, "tp=4")).stderr


def test_logs_are_rows_of_one_table(tmp_path):
    logs = [write(tmp_path / f"{i}.log", ARGUMENTS + iterations([time] * 5))
            for i, time in enumerate([8000, 8100, 30000, 7900])]
    report = ask("calibrate", "training", *logs, GPU, "-o", tmp_path / "p.toml")
    assert report["rows"] == 4 and report["outliers"].startswith(str(logs[2]))

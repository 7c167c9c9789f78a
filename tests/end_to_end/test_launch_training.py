"""Plans of training as commands of Megatron-LM and torchtitan, and such commands as plans."""

import csv
import os
import random
import subprocess

import pytest
from driver import ROOT, SHARED, ask, call, needs_shared, refusal, write

SEEDS = ROOT / "tests" / "fuzz" / "seeds"
MEGATRON_JOB = (SEEDS / "training_job-megatron.sh").read_text()
TORCHTITAN_JOB = (SEEDS / "training_job-torchtitan.toml").read_text()
ROOMY = "gpu_memory=1000TB"


def script_of(plan, *more):
    return call("launch", "training", *plan.split(), *more).stdout


def words_run(folder, script, **environment):
    """What torchrun is given when a POSIX shell runs the script."""
    write(folder / "torchrun", "#!/bin/sh\nprintf '%s\\0' \"$@\"\n").chmod(0o755)
    done = subprocess.run(["sh", write(folder / "job.sh", script)], cwd=folder, check=True,
                          env={"PATH": f"{folder}:{os.defpath}", "TMPDIR": folder, **environment},
                          capture_output=True, text=True)
    return done.stdout.split("\0")[:-1]


def line_run(folder, plan, **environment):
    return " ".join(words_run(folder, script_of(plan), **environment)) + " "


def read(folder, text, *given, name="job.sh"):
    answer = ask("eval", "training", "--from", write(folder / name, text), *given)
    return dict(word.replace("'", "").split("=", 1) for word in answer["read"].split())


def values(text):
    return dict(word.split("=") for word in text.split())


def metrics(answer):
    return {name: value for name, value in answer.items() if isinstance(value, (int, float))}


EITHER = {
    "gpus_per_island": [1, 4, 8, 12, 16, 48, 64, 64, 128, 256], "tp": [1, 1, 2, 4, 8],
    "pp": [1, 1, 2, 3, 4, 8], "vpp": ["", "", 2, 3], "cp": [1, 1, 1, 2], "ep": [1, 2, 8],
    "etp": ["", "", 1, 2], "sharding": ["", "ddp", "zero1", "zero2", "zero3", "hsdp"],
    "shard_group": ["", 4], "micro_batch": [1, 2], "global_batch": [192, 768],
    "seq_len": [2048, 8192], "tokens": ["", "2T", "12345678901"], "equal_loss": ["", "", "true"],
    "gpu": ["", "h200", "b200", "gb200"], "gpus_per_node": ["", "", "", 4],
    "gpu_price": ["", 3.25], "nic_bandwidth": ["", "200 Gb/s"], "async_tp": ["", "", "true"],
    "stage_split": ["", "", "even", "balanced"], "routing_skew": ["", 0, 0.2],
    "recompute_layers": ["", "", "", 2], "gpu_memory": ["1000 TB"],
}
CHOICES = {
    "megatron": {
        "llm": ["llama-3.1-70b", "llama-2-7b", "qwen2.5-1.5b", "qwen3-30b-a3b", "mixtral-8x7b",
                "deepseek-v3", "deepseek-v3.2", "gpt-oss-20b", "qwen3-next-80b-a3b", "glm-4.5-air"],
        "layers": ["", "", 13], "hidden": ["", "", "", 6144], "mtp_layers": ["", "", 1],
        "precision": ["", "", "fp16", "fp8", "mxfp8", "nvfp4"],
        "recompute": ["", "selective", "full"], "sequence_parallel": ["", "", "false"],
        "recompute_modules": ["", "", "moe_act+layernorm", "core_attn+mla_up_proj+mlp"],
        "offload_layers": ["", "", "", 2], "optimizer": ["", "adam_bf16", "muon"],
        "gradient_dtype": ["", "bf16"], "flash_attention": ["", "", "", "false"],
        "dispatcher": ["", "alltoall", "hybridep"], "overlap_dispatch": ["", "", "true"],
        "fused_experts": ["", "true"], "graph_capture": ["", "", "partial", "full"],
        "document_len": ["", "", 1024]},
    "torchtitan": {
        "llm": ["llama-3.1-8b", "llama-3.1-70b", "llama-3.1-405b", "qwen3-32b", "qwen3-30b-a3b",
                "deepseek-v3", "llama-4-scout", "gpt-oss-20b"],
        "precision": ["", "fp8", "mxfp8"], "recompute": ["", "none", "full", "per_op"],
        "schedule": ["", "", "gpipe", "zero_bubble"], "compile": ["", "true"],
        "dispatcher": ["", "", "deepep"]},
}


def feasible_plans(folder, framework, count, seed=20):
    generator = random.Random(seed)
    choices = {**EITHER, **CHOICES[framework], "framework": [framework]}
    rows = [{name: generator.choice(options) for name, options in choices.items()}
            for _ in range(40 * count)]
    with open(folder / "plans.csv", "w", newline="") as file:
        table = csv.DictWriter(file, choices)
        table.writeheader()
        table.writerows(rows)
    answers = ask("eval", "training", "--points", folder / "plans.csv")
    return [[f"{name}={value}" for name, value in row.items() if value != ""]
            for row, answer in zip(rows, answers) if answer["status"] == "ok"][:count]


@pytest.mark.parametrize("framework", CHOICES)
def test_a_command_reads_back_as_its_plan_with_nothing_given_again(tmp_path, framework):
    plans = feasible_plans(tmp_path, framework, 30)
    assert len(plans) == 30
    for plan in plans:
        script = write(tmp_path / "job.sh", call("launch", "training", *plan).stdout)
        back = metrics(ask("eval", "training", "--from", script))
        assert back == pytest.approx(metrics(ask("eval", "training", *plan)), rel=1e-9), plan


@pytest.mark.parametrize("plan", [
    "llm=deepseek-v3 gpus_per_island=256 pp=8 vpp=2 ep=32 mtp_layers=1",
    "llm=gpt-oss-120b gpus_per_island=16 ep=8", "llm=qwen3-32b layers=10",
    "layers=24 hidden=2048 heads=16 vocab=50304",
    "framework=torchtitan llm=qwen3-8b layers=40 hidden=5120 heads=40 ffn=17408"])
def test_the_flags_alone_give_the_plan_and_no_warning(tmp_path, plan):
    plan += f" {ROOMY} tokens={1024 * 4096 * 100}"
    lines = [line for line in script_of(plan).splitlines(True) if not line.startswith("#")]
    job = ("eval", "training", "--from", write(tmp_path / "job.sh", "".join(lines)), ROOMY,
           "gpu=h100-sxm")
    assert call(*job).stderr == ""
    assert metrics(ask(*job)) == pytest.approx(metrics(ask("eval", "training", *plan.split())))


def test_an_edited_flag_wins_over_the_comment(tmp_path):
    script = script_of("llm=llama-3.1-8b tp=2 tokens=1B")
    assert read(tmp_path, script)["tokens"] == "1e+09"
    edited = script.replace("--train-iters 239", "--train-iters 10")
    edited = edited.replace("--num-layers 32", "--num-layers 4")
    assert read(tmp_path, edited).items() >= values("tokens=41943040 layers=4").items()


def test_megatron_is_given_the_shape_the_layout_and_the_length(tmp_path):
    line = line_run(tmp_path, "llm=llama-3.1-70b gpus_per_island=512 tp=4 pp=8 vpp=5 tokens=2T "
                    "recompute=full", NODE_RANK="7", MASTER_ADDR="first")
    assert line.startswith("--nnodes 64 --nproc-per-node 8 --node-rank 7 --master-addr first ")
    for words in ["--num-layers 80 --hidden-size 8192 --num-attention-heads 64",
                  "--num-query-groups 8", "--ffn-hidden-size 28672 --swiglu", "--vocab-size 128256",
                  "--tensor-model-parallel-size 4 --pipeline-model-parallel-size 8",
                  "--num-virtual-stages-per-pipeline-rank 5", "--use-distributed-optimizer",
                  "--recompute-granularity full --recompute-method uniform", "--bf16",
                  "--train-iters 476838"]:  # 2T / (1024 * 4096) is 476,837.2.
        assert words + " " in line


def test_megatron_is_given_uneven_stages_and_experts(tmp_path):
    line = line_run(tmp_path, "llm=deepseek-v3 gpus_per_island=512 pp=8 vpp=2 ep=64 mtp_layers=1 "
                    f"stage_split=3+4x14+2 {ROOMY}")
    for words in ["--pipeline-model-parallel-layout Et*3|(t*4|)*14t*2mL",
                  "--moe-layer-freq [0]*3+[1]*58", "--q-lora-rank 1536 --kv-lora-rank 512",
                  "--moe-token-dispatcher-type flex --moe-flex-dispatcher-backend deepep"]:
        assert words + " " in line


def test_torchtitan_is_given_the_flavor_the_mesh_and_the_local_batch(tmp_path):
    line = line_run(tmp_path, "framework=torchtitan llm=llama-3.1-70b gpus_per_island=256 tp=4 "
                    "cp=2 pp=2 sharding=hsdp shard_group=8 global_batch=128 stage_split=41+39")
    for words in ["-m torchtitan.train --model.name llama3 --model.flavor 70B",
                  "data_parallel_replicate_degree 4", "data_parallel_shard_degree 4",
                  "local_batch_size 8", "fsdp_reshard_after_forward always", "ac_option op"]:
        assert words + " " in line


def test_a_last_server_that_is_partly_used_starts_fewer_ranks(tmp_path):
    plan = "llm=qwen2.5-1.5b gpus_per_island=12 global_batch=12"
    assert "--nproc-per-node 8 " in line_run(tmp_path, plan, NODE_RANK="0")
    assert "--nproc-per-node 4 " in line_run(tmp_path, plan, NODE_RANK="1")


@pytest.mark.parametrize("framework", CHOICES)
def test_the_text_of_the_user_stays_one_word(tmp_path, framework):
    odd = "it's $(touch made) `touch made`; \"x\"\ntouch made\n#"
    config = write(tmp_path / (odd + ".json"),
                   (ROOT / "models/llm/catalog/llama-3.1-8b.json").read_text())
    script = script_of(f"framework={framework} tp=2", f"llm={config}", "--checkpoint", odd)
    assert odd in words_run(tmp_path, script)
    assert not (tmp_path / "made").exists()


@pytest.mark.parametrize("plan, reason, named", [
    ("megatron pp=2 schedule=zero_bubble", "schedule", "schedule=zero_bubble"),
    ("megatron pp=2 schedule=dualpipe", "schedule", "schedule=dualpipe"),
    ("megatron pp=2 sharding=zero3", "sharding", "zero3"),
    ("megatron islands=2 sync=diloco", "islands", "DiLoCo"),
    ("megatron recompute=per_op", "recompute", "per_op"),
    ("megatron lora_rank=8", "optimizer", "lora_rank"),
    ("megatron compile=true", "tuning", "compile"),
    ("megatron pp=4 vpp=2 global_batch=12", "batch", "micro-batches"),
    ("megatron llm=mixtral-8x7b tp=2 sequence_parallel=false", "layout", "sequence_parallel"),
    ("torchtitan sharding=zero1", "sharding", "zero1"),
    ("torchtitan tp=8", "precision", "32 bits"),
    ("torchtitan llm=qwen3-8b pp=2", "layout", "pp"),
    ("torchtitan optimizer=muon", "optimizer", "muon"),
])
def test_what_a_framework_cannot_express_is_infeasible_and_refused(plan, reason, named):
    framework, *rest = plan.split()
    words = ["training", "llm=llama-3.1-8b", ROOMY, *rest]
    assert ask("eval", *words)["status"] == "ok"
    assert ask("eval", *words, f"framework={framework}")["reason"] == f"framework_{reason}"
    assert named in refusal("launch", *words, f"framework={framework}")
    if framework == "megatron":
        assert named in refusal("launch", *words)


@pytest.mark.parametrize("plan, named", [
    ("llm=gemma-3-27b", "norms after each block"),
    ("llm=mixtral-8x7b framework=torchtitan", "mixtral"),
    ("llm=llama-3.1-8b layers=4 framework=torchtitan", "no flavor")])
def test_an_llm_that_the_framework_lacks_is_refused(plan, named):
    assert named in refusal("launch", "training", ROOMY, *plan.split())


def test_megatron_changes_no_result_and_torchtitan_brings_its_defaults():
    plan = ["eval", "training", "llm=llama-3.1-8b", "gpus_per_island=16", "tp=2"]
    assert metrics(ask(*plan, "framework=megatron")) == metrics(ask(*plan))
    own = ask(*plan, "framework=torchtitan")
    stated = [*plan, "sharding=zero3", "recompute=per_op"]
    for metric in ["step_time_s", "memory_gb"]:
        assert own[metric] == pytest.approx(ask(*stated, "profile=torchtitan")[metric], rel=0.01)
        assert own[metric] > 1.05 * ask(*stated)[metric]


def test_the_dispatcher_has_no_effect_without_expert_parallelism():
    plan = ["eval", "training", "llm=qwen3-30b-a3b", ROOMY]
    assert metrics(ask(*plan, "dispatcher=deepep")) == metrics(ask(*plan))


@needs_shared
def test_torchtitan_can_express_its_own_published_runs():
    rows = ask("eval", "training", "--points", SHARED / "measured/training/torchtitan.csv",
               "framework=torchtitan", ROOMY)
    assert {row["status"] for row in rows} == {"ok"}


def test_a_batch_script_of_megatron_is_read(tmp_path):
    # 48 layers in 4 stages are 3 chunks of 4; 1000 steps of 512 sequences of 4096 tokens.
    assert read(tmp_path, MEGATRON_JOB) == values(
        "llm=qwen3-30b-a3b gpus_per_island=64 framework=megatron tp=2 pp=4 vpp=3 cp=1 ep=8 etp=1 "
        "sharding=zero1 sequence_parallel=true recompute=none flash_attention=true precision=fp8 "
        "dispatcher=deepep overlap_dispatch=false fused_experts=false optimizer=adam "
        "recompute_modules=moe_act+layernorm gradient_dtype=fp32 seq_len=4096 micro_batch=2 "
        "global_batch=512 tokens=2097152000")


def test_megatrons_own_defaults_fill_a_short_command(tmp_path):
    line = ("torchrun --nproc_per_node 4 --nnodes 2 pretrain_gpt.py --num-layers 24 --hidden-size "
            "1024 --num-attention-heads 16 --seq-length 1024 --micro-batch-size 4 --fp16 "
            "--merge-file merges.txt --train-samples 1000")
    assert read(tmp_path, line).items() >= values(
        "layers=24 hidden=1024 kv_heads=16 ffn=4096 gated_mlp=false vocab=50257 "
        "tied_embeddings=true gpus_per_island=8 gpus_per_node=4 sharding=ddp precision=fp16 "
        "gradient_dtype=bf16 global_batch=32 tokens=1024000").items()


def test_a_config_of_torchtitan_is_read(tmp_path):
    # 80 layers and two ends make 82 places in 8 chunks: two of 11 and six of 10.
    assert read(tmp_path, TORCHTITAN_JOB, name="job.toml") == values(
        "llm=llama-3.1-70b gpus_per_island=128 framework=torchtitan tp=8 pp=4 vpp=2 cp=1 "
        "schedule=interleaved sharding=zero2 recompute=full precision=fp8 compile=true "
        "stage_split=10+11+10x5+9 seq_len=8192 micro_batch=2 global_batch=64 tokens=262144000")


def test_flags_of_torchtitan_override_the_config_that_they_name(tmp_path):
    write(tmp_path / "70b.toml", TORCHTITAN_JOB)
    line = ("NGPU=16 CONFIG_FILE=70b.toml ./run_train.sh --compile.no-enable --model.flavor=8B "
            "--parallelism.data-parallel-shard-degree -1 --parallelism.pipeline_parallel_degree 1 "
            "--activation_checkpoint.mode selective")
    assert read(tmp_path, line).items() >= values(
        "llm=llama-3.1-8b gpus_per_island=16 sharding=zero3 compile=false recompute_layers=16 "
        "micro_batch=16 global_batch=32").items()


def test_what_is_not_modelled_or_is_missing_is_named(tmp_path):
    job = MEGATRON_JOB.replace("--moe-grouped-gemm", "--defer-embedding-wgrad-compute $MORE")
    warnings = call("eval", "training", "--from", write(tmp_path / "job.sh", job)).stderr
    for words in ["--defer-embedding-wgrad-compute", "lacks --moe-grouped-gemm", "$MORE", "gpu="]:
        assert words in warnings


@pytest.mark.parametrize("old, new, named, mend", [
    ("TP=2; PP=$((TP * 2))", "TP=$(cat tp); PP=4", "give tp=", "tp=2"),
    ("#SBATCH --nodes=8", "", "give gpus_per_island=", "gpus_per_island=64"),
    ("type flex", "type allgather", "give dispatcher=", "dispatcher=alltoall"),
    ("--swiglu", "--swiglu --moe-latent-size 64", "moe_latent_size", "llm=qwen3-30b-a3b")])
def test_what_a_script_leaves_open_is_asked_for(tmp_path, old, new, named, mend):
    job = ["eval", "training", "--from", write(tmp_path / "job.sh", MEGATRON_JOB.replace(old, new))]
    assert named in refusal(*job)
    assert ask(*job, mend)["status"] == "ok"


@pytest.mark.parametrize("text, named", [
    ("", "no command"), ("ls -l\necho 'open", "job.sh:2"), ("[tool]\nx = 1", "no config"),
    ("torchrun -m torchtitan.train --module llama3 --config llama3_8b", "Python function"),
    ("[model]\nflavor = '8B'", "gpus_per_island"),
    (MEGATRON_JOB.replace("--bf16", "--optimizer-cpu-offload"), "optimizer_cpu_offload")])
def test_other_files_are_refused(tmp_path, text, named):
    assert named in refusal("eval", "training", "--from", write(tmp_path / "job.sh", text))

"""`launch serving` writes scripts that start what was predicted, and `--from` reads them back."""

import json
import os
import random
import shlex
import subprocess

import pytest
from driver import ISOPLETH, ROOT, ask, call, refusal, write

SEEDS = ROOT / "tests" / "fuzz" / "seeds"
ENGINES = ["vllm", "sglang", "trtllm"]
RECORDER = """#!/bin/sh
printf '%s\\0' "$NODE" "$CUDA_VISIBLE_DEVICES" "${0##*/}" "$@" > "started.$$"
"""


def started_by(tmp_path, script, hosts=1):
    """Runs it on each host with programs that only record: (host, GPUs, words) for each."""
    (tmp_path / "bin").mkdir()
    for program in ("vllm", "vllm-router", "python3", "trtllm-serve", "mpirun"):
        write(tmp_path / "bin" / program, RECORDER).chmod(0o755)
    for host in range(hosts):
        subprocess.run(["sh", "-c", script], cwd=tmp_path, check=True, timeout=30,
                       env={"PATH": f"{tmp_path / 'bin'}:{os.defpath}", "NODE": str(host)})
    records = [path.read_text().split("\0")[:-1] for path in tmp_path.glob("started.*")]
    return sorted((int(host), gpus, words) for host, gpus, *words in records)


def launch(plan, *more):
    return call("launch", "serving", *plan.split(), *more).stdout


def value(words, flag):
    return words[words.index(flag) + 1]


def read(path, given="gpu=h200"):
    """The parameters that a file settles, and the warnings."""
    done = call("eval", "serving", "--from", path, *given.split(), "--format", "json")
    return set(shlex.split(json.loads(done.stdout)["read"])), done.stderr


def test_one_server_is_one_command_of_vllm(tmp_path):
    script = launch("llm=qwen3-32b weight_dtype=fp8 fp8_scaling=block kv_dtype=fp8 gpu=h200 tp=2 "
                    "max_model_len=8000 prefix_cache=false")
    assert started_by(tmp_path, script) == [(0, "", (
        "vllm serve Qwen/Qwen3-32B-FP8 --kv-cache-dtype fp8 --tensor-parallel-size 2 "
        "--max-model-len 8000 --max-num-batched-tokens 8192 --max-num-seqs 1024 "
        "--gpu-memory-utilization 0.9 --no-enable-prefix-caching").split())]


def test_sglang_counts_a_whole_replica_where_the_plan_counts_a_rank(tmp_path):
    script = launch("llm=deepseek-v3 gpu=h200 engine=sglang tp=2 attention_dp=8 ep=16 "
                    "max_batch_tokens=1024 max_batch_seqs=32 speculative_tokens=2")
    servers = started_by(tmp_path, script, hosts=2)
    assert [value(words, "--node-rank") for *_, words in servers] == ["0", "1"]
    expected = {"--tp-size": "16", "--dp-size": "8", "--ep-size": "16", "--nnodes": "2",
                "--chunked-prefill-size": "8192", "--max-running-requests": "256",
                "--speculative-num-draft-tokens": "3", "--moe-a2a-backend": "deepep",
                "--dist-init-addr": "host0:5000"}
    assert all({flag: value(words, flag) for flag in expected} == expected for *_, words in servers)


def test_trtllm_is_told_of_the_balancing_and_padding_that_the_model_assumes(tmp_path):
    script = launch("llm=deepseek-v3 gpu=h200 engine=trtllm attention_dp=16 ep=16 "
                    "redundant_experts=32")
    [(host, _, words)] = started_by(tmp_path, script, hosts=2)
    assert host == 0 and words[:5] == ["mpirun", "-n", "16", "--host", "host0:8,host1:8"]
    config = (tmp_path / value(words, "--config")).read_text().split("\n")
    assert {"enable_attention_dp: true", "  enable_balance: true", "  timeout_iters: 50",
            "  enable_padding: true", "    num_slots: 288"} <= set(config)


def test_experts_that_cannot_be_sliced_are_launched_whole_and_a_long_context_is_cut_to_fit():
    assert "--enable-expert-parallel" in launch(
        "llm=qwen3-235b-a22b weight_dtype=fp8 tp=8 engine=vllm")
    assert "--max-model-len auto" in launch("llm=llama-3.1-70b tp=2")


@pytest.mark.parametrize("engine", ENGINES)
def test_each_replica_has_gpus_of_its_own_and_the_router_knows_them_all(tmp_path, engine):
    script = launch(f"llm=qwen3-32b gpu=h200 engine={engine} architecture=pd prefill_tp=2 "
                    "prefill_replicas=5 decode_tp=4 decode_replicas=3")
    started = started_by(tmp_path, script, hosts=3)
    [router] = [words for _, gpus, words in started if not gpus]
    servers = [(host, gpus.split(","), words) for host, gpus, words in started if gpus]
    assert sorted(len(gpus) for _, gpus, _ in servers) == [2] * 5 + [4] * 3
    taken = {(host, int(gpu)) for host, gpus, _ in servers for gpu in gpus}
    assert len(taken) == 22 and max(gpu for _, gpu in taken) == 7
    known = " ".join(router) + "".join(path.read_text() for path in tmp_path.glob("*router.yaml"))
    addresses = {f"{value(words, '--host')}:{value(words, '--port')}" for *_, words in servers}
    assert len(addresses) == 8 and all(address in known for address in addresses)


@pytest.mark.parametrize("engine", ENGINES)
def test_a_users_text_stays_one_word(tmp_path, engine):
    name = "/my models/it's $(touch ran) `touch ran`; \"x\""
    trace = write(tmp_path / "a\ntouch ran #.csv",
                  (ROOT / "sweeps/examples/chat_trace.csv").read_text())
    script = launch(f"llm=qwen3-8b engine={engine} replicas=2 requests=20", f"trace={trace}",
                    "--checkpoint", name)
    assert [name in words for _, gpus, words in started_by(tmp_path, script) if gpus] == [True] * 2
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize("plan, named", [
    ("architecture=af", "architecture=af"),
    ("architecture=pd kv_transfer=layerwise", "kv_transfer=layerwise"),
    ("tp=4 ep=2", "engine=vllm"),
    ("scheduler=prefill_first", "scheduler=prefill_first"),
    ("architecture=pd decode_pp=2", "decode_pp=2"),
    ("max_batch_tokens=256 max_batch_seqs=512", "max_batch_seqs=512"),
    ("queue_order=shortest_first --fidelity event", "queue_order=shortest_first"),
    ("llm=qwen3-8b attention_dp=2", "attention_dp=2"),
    ("engine=sglang pp=2 speculative_tokens=2 draft_head=true", "pp=2"),
    ("engine=sglang attention_dp=16 ep=4", "ep=4"),
    ("engine=sglang output_reserve=7", "output_reserve=7"),
    ("engine=trtllm tp=2 attention_dp=2", "attention_dp=2"),
    ("engine=trtllm attention_dp=2 two_batch_overlap=true", "two_batch_overlap"),
    ("engine=trtllm input_len=9000", "whole_prompts=false"),
    ("--checkpoint Qwen/Qwen3-30B-A3B-FP8", "weight_dtype=fp8"),
    ("--checkpoint Qwen/Qwen3-32B", "llm=qwen3-30b-a3b"),
])
def test_what_an_engine_cannot_express_is_refused_by_name(plan, named):
    llm = [] if "llm=" in plan else ["llm=qwen3-30b-a3b"]
    assert named in refusal("launch", "serving", *llm, "gpu=h200", *plan.split())


def test_a_folder_is_launched_and_read_by_its_config(tmp_path):
    (tmp_path / "ours").mkdir()
    config = json.loads((ROOT / "models/llm/catalog/qwen3-8b.json").read_text())
    path = write(tmp_path / "ours" / "config.json", json.dumps(config))
    script = write(tmp_path / "serve.sh", launch(f"llm={path} weight_dtype=fp8"))
    assert f"vllm serve {path.parent} " in script.read_text()
    assert {f"llm={path}", "weight_dtype=fp8"} <= read(script)[0]

    write(script, "vllm serve ours")
    write(path, json.dumps({**config, "quantization_config": {
        "quant_method": "awq", "bits": 4, "group_size": 128}}))
    assert "weight_dtype=int4" in read(script, "llm=qwen3-8b")[0]
    write(path, json.dumps(config))
    write(path.parent / "hf_quant_config.json", "{}")
    assert "give the weight_dtype" in refusal("eval", "serving", "--from", script)


@pytest.mark.parametrize("seed, given, plan", [
    ("servers-vllm.sh", "",
     "llm=qwen3-235b-a22b engine=vllm weight_dtype=fp8 kv_dtype=fp8 tp=2 "
     "attention_dp=4 ep=8 pp=1 replicas=1 max_model_len=32768 max_batch_seqs=128 "
     "gpu_memory_utilization=0.85 prefix_cache=false speculative_tokens=2 draft_head=true"),
    ("servers-sglang.sh", "",
     "llm=deepseek-v3 engine=sglang architecture=pd router=round_robin gpu_memory_utilization=0.8 "
     "prefill_tp=8 prefill_pp=1 prefill_ep=1 prefill_attention_dp=1 prefill_replicas=2 "
     "prefill_max_batch_tokens=16384 decode_tp=1 decode_pp=1 decode_ep=16 decode_attention_dp=16 "
     "decode_replicas=1 decode_max_batch_seqs=128"),
    ("servers-trtllm.yaml", "llm=deepseek-v3",
     "engine=trtllm kv_dtype=fp8 tp=1 attention_dp=8 ep=8 pp=1 replicas=1 redundant_experts=32 "
     "max_batch_seqs=256 max_batch_tokens=4096 gpu_memory_utilization=0.8 max_graph_tokens=128 "
     "speculative_tokens=1 draft_head=true balance_steps=0"),
])
def test_files_as_people_write_them(seed, given, plan):
    assert read(SEEDS / seed, f"gpu=h200 {given}") == (set(plan.split()), "")


@pytest.mark.parametrize("text, plan", [
    ("python3 -m vllm.entrypoints.openai.api_server --model=meta-llama/Llama-3.3-70B-Instruct "
     "--tensor_parallel_size 4 --dtype half --enforce-eager",
     "llm=llama-3.1-70b tp=4 weight_dtype=fp16 cuda_graphs=false"),
    ("docker run --gpus all --rm -v /a:/b -p 8000:8000 --ipc=host vllm/vllm-openai:latest "
     "-dp 2 --model Qwen/Qwen3-32B-AWQ", "llm=qwen3-32b weight_dtype=int4 tp=1 replicas=2"),
    ("vllm serve /hub/models--Qwen--Qwen3-32B-FP8/snapshots/0a1b",
     "llm=qwen3-32b weight_dtype=fp8 fp8_scaling=block"),
    ("vllm serve Qwen/Qwen3-8B -dp 2 --kv-offloading-size 0.5",
     "replicas=2 kv_offload=0.536870912GB"),
    ("vllm serve Qwen/Qwen3-8B --kv-transfer-config '{\"kv_connector\": \"OffloadingConnector\", "
     "\"kv_role\": \"kv_both\", \"kv_connector_extra_config\": {\"cpu_bytes_to_use\": 2e11}}'",
     "kv_offload=200GB"),
    ("vllm serve nvidia/Llama-3.1-8B-Instruct-FP8", "weight_dtype=fp8 kv_dtype=fp8"),
    ("vllm serve Qwen/Qwen3-30B-A3B -q fp8 -cc.max_cudagraph_capture_size=64",
     "weight_dtype=fp8 fp8_scaling=tensor ep=1 max_graph_tokens=64"),
    ("sglang serve --model-path Qwen/Qwen3-32B --dp 2 --speculative-algo STANDALONE "
     "--speculative-draft-model-path Qwen/Qwen3-8B --speculative-num-steps 3",
     "replicas=2 router=round_robin draft_llm=qwen3-8b speculative_tokens=3 max_batch_seqs=48"),
    ("cat > x.yml <<END\nmax_batch_size: 9\nmax_seq_len: 4096\ncuda_graph_config: null\nEND\n"
     "trtllm-serve --trust_remote_code Qwen/Qwen3-8B --pp_size 2 --max_batch_size 16 "
     "--extra_llm_api_options x.yml",
     "llm=qwen3-8b pp=2 max_batch_seqs=32 max_model_len=4096 cuda_graphs=false"),
    ("K='{\"kv_connector\": \"NixlConnector\", \"kv_role\": \"kv_both\"}'\n"
     "vllm serve Qwen/Qwen3-8B --port 8200 -tp 2 --kv-transfer-config \"$K\" &\n"
     "vllm serve Qwen/Qwen3-8B --port 8100 --kv-transfer-config \"$K\" &\n"
     "python toy_proxy_server.py --prefiller-ports 8100 --decoder-ports 8200",
     "architecture=pd prefill_tp=1 decode_tp=2 router=round_robin"),
])
def test_the_forms_of_a_command(tmp_path, text, plan):
    found, warnings = read(write(tmp_path / "serve.sh", text + "\n"))
    assert set(plan.split()) <= found and not warnings


def test_a_config_of_vllm_gives_way_to_its_flags_and_those_to_the_user(tmp_path):
    config = write(tmp_path / "vllm.yaml", "model: Qwen/Qwen3-8B\ntensor-parallel-size: 2\n"
                   "max-num-seqs: 7\nspeculative-config: '{\"method\": \"eagle3\"}'\n")
    assert {"llm=qwen3-8b", "engine=vllm", "tp=2", "draft_head=true"} <= read(config)[0]
    script = write(tmp_path / "serve.sh", "vllm serve --config vllm.yaml -tp 4 -pp $STAGES\n")
    assert "give pp=" in refusal("eval", "serving", "--from", script)
    assert {"tp=4", "max_batch_seqs=7"} <= read(script, "pp=1")[0]


@pytest.mark.parametrize("text, named", [
    ("vllm serve Qwen/Qwen3-8B --enable-lora", "--enable-lora"),
    ("vllm serve Qwen/Qwen3-8B $MORE", "$MORE"),
    ("VLLM_ATTENTION_BACKEND=X vllm serve Qwen/Qwen3-8B", "VLLM_ATTENTION_BACKEND"),
    ("for i in 0 1; do vllm serve Qwen/Qwen3-8B --port 800$i & done", "replicas=N"),
    ("vllm serve deepseek-ai/DeepSeek-V3 -dp 16 -ep", "all-to-all"),
    ("trtllm-serve Qwen/Qwen3-8B", "enable_padding"),
    ("vllm serve Qwen/Qwen3-8B --kv-offloading-size 9 --kv-offloading-backend lmcache", "lmcache"),
    ("vllm serve Qwen/Qwen3-8B --kv-transfer-config.kv_connector MultiConnector", "kv_offload"),
    ("sglang serve --model Qwen/Qwen3-8B --enable-hierarchical-cache", "give kv_offload"),
])
def test_what_the_plan_lacks_is_named_in_a_warning(tmp_path, text, named):
    assert named in read(write(tmp_path / "serve.sh", text))[1]


@pytest.mark.parametrize("text, named", [
    ("vllm serve someone/Qwen3-8B-GGUF", "weight_dtype"),
    ("vllm serve Qwen/Qwen3-8B --quantization bitsandbytes", "weight_dtype"),
    ("vllm serve someone/unheard-of", "llm=NAME"),
    ("vllm serve Qwen/Qwen3-8B -dcp 2", "-dcp"),
    ("vllm serve Qwen/Qwen3-8B -tp two", "-tp"),
    ("vllm serve Qwen/Qwen3-8B --spec-method ngram", "ngram"),
    ("vllm serve Qwen/Qwen3-8B --config gone.yaml", "gone.yaml"),
    ("vllm serve Qwen/Qwen3-8B &\nvllm serve Qwen/Qwen3-8B -tp 2", "serve.sh:2"),
    ("sglang serve --model Qwen/Qwen3-8B --disaggregation-mode decode", "prefill"),
    ("sglang serve --model Qwen/Qwen3-8B --speculative-algo EAGLE --speculative-eagle-topk 4",
     "tree"),
    ("echo vllm serve Qwen/Qwen3-8B", "starts no server"),
])
def test_what_cannot_be_read_is_refused(tmp_path, text, named):
    assert named in refusal("eval", "serving", "--from", write(tmp_path / "serve.sh", text))


@pytest.mark.parametrize("engine, flag", [
    ("vllm", f"--kv-offloading-size {800e9 / 2 / 2**30}"), ("sglang", "--hicache-size 200"),
    ("trtllm", "host_cache_size: 200000000000")])
def test_each_engine_is_told_its_share_of_the_host_cache(tmp_path, engine, flag):
    layout = "attention_dp=4" if engine == "trtllm" else "tp=2 attention_dp=2"
    script = launch(f"llm=qwen3-30b-a3b gpu=h200 engine={engine} {layout} ep=4 kv_offload=800GB")
    assert flag in script
    assert "kv_offload=800GB" in read(write(tmp_path / "serve.sh", script))[0]


@pytest.mark.parametrize("plan", [
    "kv_offload=200GB prefix_cache=false", "kv_offload=200GB architecture=pd",
    "kv_offload=201GB engine=sglang tp=2", "kv_offload=1GB engine=sglang"])
def test_a_host_cache_that_an_engine_cannot_have_is_refused(plan):
    assert "kv_offload=" in refusal("launch", "serving", "llm=qwen3-8b", *plan.split())


def random_plan(draw, engine):
    llm = draw.choice(["qwen3-8b", "qwen3-32b", "llama-3.1-70b", "qwen3-30b-a3b", "gpt-oss-120b",
                       "deepseek-v3", "qwen3-next-80b-a3b"])
    has_experts = "-a3b" in llm or llm[0] in "gd"
    plan = {"llm": llm, "engine": engine, "gpu": draw.choice(["h200", "b200", "gb200"]),
            "concurrency": draw.choice([8, 600]), "input_len": 1500, "prefix_len": 512}

    def maybe(name, *values, chance=0.25):
        if draw.random() < chance:
            plan[name] = draw.choice(values)

    maybe("architecture", "pd", chance=0.4)
    for pool in ["prefill_", "decode_"] if "architecture" in plan else [""]:
        gpus = draw.choice([8, 16] if llm == "deepseek-v3" else [2, 4, 8])
        ranks = draw.choice([1, 2, gpus]) if has_experts else 1
        plan.update({pool + "tp": gpus // ranks, pool + "attention_dp": ranks})
        maybe(pool + "ep", gpus, gpus, 2, chance=0.7 * has_experts)
        maybe(pool + "pp", 2, chance=0.15)
        maybe(pool + "replicas", 2, 3, chance=0.5)
        maybe(pool + "max_batch_tokens", 2048, 20480)
        maybe(pool + "max_batch_seqs", 16, 200)
    maybe("weight_dtype", "fp8", "fp8", "fp16", "int4", "nvfp4", chance=0.4)
    maybe("fp8_scaling", "tensor", "block")
    maybe("kv_dtype", "fp8")
    maybe("max_model_len", 2048, 30000)
    maybe("gpu_memory_utilization", 0.75, 0.93)
    maybe("block_tokens", 64, 128)
    maybe("prefix_cache", "false")
    maybe("cuda_graphs", "false", chance=0.1)
    maybe("max_graph_tokens", 12, 768)
    maybe("router", "round_robin", "cache_aware", "sticky")
    maybe("speculative_tokens", 1, 2, 3)
    if "speculative_tokens" in plan:
        plan["draft_head"] = "true"
        maybe("draft_llm", "qwen3-8b", chance=0.5 * llm.startswith("qwen3-3"))
    for name, *values in [("scheduler", "chunked_prefill"), ("whole_prompts", "true", "false"),
                          ("output_reserve", 0, 100), ("balance_steps", 0, 9), ("kv_memory", "9GB"),
                          ("two_batch_overlap", "true"), ("redundant_experts", 32)]:
        maybe(name, *values, chance=0.1)
    return [f"{name}={setting}" for name, setting in plan.items()]


def numbers(answer):
    return {name: one for name, one in answer.items() if isinstance(one, (int, float))}


@pytest.mark.parametrize("engine", ENGINES)
def test_launch_and_then_from_give_back_the_same_plan(tmp_path, engine):
    draw = random.Random(engine)
    launched = 0
    for _ in range(int(os.environ.get("ISOPLETH_PLANS", 50))):
        plan = random_plan(draw, engine)
        done = subprocess.run([ISOPLETH, "launch", "serving", *plan], capture_output=True,
                              text=True)
        if done.returncode == 2:
            continue
        launched += 1
        lines = done.stdout.splitlines()
        again = shlex.split(next(line for line in lines if "--from FILE" in line).split("FILE")[1])
        assert {word.split("=")[0] for word in again} <= {
            "gpu", "concurrency", "input_len", "prefix_len", "llm", "draft_llm", "weight_dtype",
            "fp8_scaling", "kv_memory", "output_reserve"}
        script = write(tmp_path / "serve.sh", "\n".join(one for one in lines if one[:1] != "#"))
        back = call("eval", "serving", "--from", script, *again, "--format", "json")
        assert back.stderr == "", plan
        assert numbers(json.loads(back.stdout)) == numbers(ask("eval", "serving", *plan)), plan
    assert launched >= 15

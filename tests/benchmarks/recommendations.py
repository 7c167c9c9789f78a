#!/usr/bin/python3
"""Measure how good recommend's picks are, and rewrite their tables in the manual."""

import itertools
import tempfile
import time
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from statistics import mean, median

from blind_fits import blind_profile, rows_of
from fit_intervals import predict
from program import SHARED, Row, ask, rewrite, table, write_table

MARGIN = 1.02
CHAT = "input_len=2000 output_len=200 length_spread=0.5 ttft_slo=1s"
TIMED = ["serving llm=qwen3-32b weight_dtype=fp8 gpu=h200 gpus=32 input_len=4000 output_len=500 "
         "ttft_slo=300ms tpot_slo=10ms",
         "training llm=llama-3.1-70b gpu=h100-sxm gpus=512 tokens=2T"]
SERVING = [f"llm=llama-3.1-8b gpu=h100-sxm gpus=4 {CHAT} tpot_slo=15ms",
           f"llm=llama-3.1-70b weight_dtype=fp8 gpu=h200 gpus=8 {CHAT} tpot_slo=30ms engine=sglang",
           f"llm=qwen3-30b-a3b gpu=h100-sxm gpus=4 {CHAT} tpot_slo=20ms engine=vllm",
           "llm=qwen3-32b gpu=b200 gpus=8 input_len=8000 output_len=100 ttft_slo=2s tpot_slo=15ms",
           f"llm=qwen3-32b weight_dtype=fp8 gpu=h100-sxm request_rate=20 {CHAT} tpot_slo=25ms",
           f"llm=gpt-oss-120b gpu=h200 request_rate=30 {CHAT} tpot_slo=15ms engine=trtllm"]
TRAINING = ["llm=llama-3.1-8b gpu=h100-sxm gpus=16 global_batch=128",
            "llm=llama-3.1-70b gpu=h100-sxm gpus=64 global_batch=128",
            "llm=qwen3-30b-a3b gpu=h200 gpus=16 global_batch=64 micro_batch=1",
            "llm=qwen3-8b gpu=b200 gpus=32 global_batch=32 seq_len=32768 precision=fp8",
            "llm=qwen3-32b gpu=a100-80gb gpus=48 global_batch=192",
            "llm=llama-2-7b gpu=l40s gpus=16 global_batch=64"]
LAYOUT = {"tp", "pp", "vpp", "cp", "ep", "micro_batch", "sharding", "recompute", "schedule",
          "sequence_parallel", "stage_split"}


def recommend(question: str, scratch: Path) -> Row:
    pick: Row = ask("recommend", *question.split(), "-o", scratch / "study")[0]
    return pick


def fixed_in(question: str) -> list[str]:
    return [word for word in question.split() if not word.startswith("gpus=")]


def layouts(has_experts: bool, most: int) -> list[tuple[int, Row]]:
    """Each with the GPUs of one replica."""
    return [(tp * dp * pp, {"tp": tp, "attention_dp": dp, "ep": ep, "pp": pp})
            for tp, dp, pp in itertools.product([1, 2, 4, 8], [1, 2, 4, 8][:4 * has_experts or 1],
                                                [1, 2, 4])
            for ep in {1, tp * dp if has_experts else 1} if tp * dp * pp <= most]


def fleets(has_experts: bool, gpus: int) -> Iterator[Row]:
    """Every way to fill the GPUs with one pool or with two."""
    def own(pool: str, layout: Row, replicas: int) -> Row:
        return {pool + name: value for name, value in {**layout, "replicas": replicas}.items()}

    for each, layout in layouts(has_experts, gpus):
        yield own("", layout, gpus // each)
        for decode_each, decode in layouts(has_experts, gpus - each):
            for prefills in range(1, (gpus - decode_each) // each + 1):
                yield {"architecture": "pd", **own("prefill_", layout, prefills),
                       **own("decode_", decode, (gpus - prefills * each) // decode_each)}


def simulate(plans: list[Row], settings: list[str], scratch: Path) -> list[Row]:
    """Those that meet their targets. Events skip a plan that the closed form finds swamped."""
    def evaluate(rows: list[Row], *more: str) -> list[Row]:
        columns = {column: "" for row in rows for column in row}
        path = write_table(scratch / "plans.csv", [columns | row for row in rows])
        answers: list[Row] = ask("eval", "serving", "--points", path, *settings, *more)
        return answers

    rate = float([word for word in settings if word.startswith("request_rate=")][-1].split("=")[1])
    near = [plan for plan, row in zip(plans, evaluate(plans))
            if row["status"] == "ok" and row["requests_per_s"] > 0.85 * rate]
    return [plan for plan, row in zip(near, evaluate(near, "--fidelity=event") if near else [])
            if row["meets_targets"]]


def by_how_much(gain: float) -> str:
    return f"by {gain:.1%}" if gain > 5e-4 else "no"


def serving_line(question: str, scratch: Path) -> list[str]:
    """Nothing should carry 2% more than the pick, or the same load on fewer GPUs."""
    pick = recommend(f"serving {question}", scratch)
    sizes = ask("llm", question.split()[0].removeprefix("llm="))
    is_sized = "request_rate" in question
    gpus = int(pick["gpus"]) - is_sized
    plans = [{**fleet, "max_batch_tokens": tokens} for tokens in (512, 2048, 8192)
             for fleet in fleets(sizes["active_parameters"] < 0.8 * sizes["parameters"], gpus)]
    engine = [word for word in pick["eval"].split() if word.startswith("engine=")]
    settings = fixed_in(question) + engine
    if not is_sized:
        settings.append(f"request_rate={MARGIN * pick['requests_per_s']}")
    better = simulate(plans, settings, scratch) if plans else []
    verdict = f"by {len(better)} plans" if better else "no"
    if better and not is_sized:
        # One run near capacity passes or fails by luck, so the capacities themselves are compared.
        rate = max(ask("eval", "serving", *settings, *(f"{name}={plan[name]}" for name in plan),
                       "--fidelity=event", "--with=max_request_rate")["max_request_rate"]
                   for plan in better)
        verdict = by_how_much(rate / pick["requests_per_s"] - 1)
    holds = ask(*pick["eval"].split()[1:])["meets_targets"]
    return [f"`{question.replace(CHAT, '...')}`", f"{len(plans):,}", "yes" if holds else "no",
            verdict]


def training_line(question: str, scratch: Path) -> list[str]:
    pick = recommend(f"training {question} framework=megatron", scratch)
    over = {"tp": [1, 2, 4, 8], "pp": [1, 2, 3, 4, 6, 8, 12, 16], "vpp": [1, 2, 3, 4, 5, 8],
            "cp": [1, 2, 4], "ep": [1, 2, 4, 8, 16] if "a3b" in question else [1],
            "micro_batch": [1] if "micro_batch" in question else [1, 2, 4],
            "recompute": ["none", "full"], "sharding": ["ddp", "zero1", "zero3"]}
    sweep = scratch / "all.toml"
    sweep.write_text("model = 'training'\nfidelity = 'event'\nstore = ['wall_days']\n[axes]\n"
                     + "".join(f"{name} = {values}\n" for name, values in over.items()))
    fixed = [*fixed_in(question), "framework=megatron", f"gpus_per_island={pick['gpus']:.0f}"]
    ran = ask("run", sweep, "-o", scratch / "all.h5", "--force",
              *(f"--set={word}" for word in fixed))
    best = ask("export", scratch / "all.h5", "--where", "wall_days > 0")
    gain = pick["wall_days"] / min(cell["wall_days"] for cell in best) - 1
    return [f"`{question}`", f"{ran['ok']:,}", "yes" if pick["meets_targets"] else "no",
            by_how_much(gain)]


def measured_losses(name: str, scratch: Path) -> list[str]:
    """Over the jobs that a table holds in several layouts."""
    rows = rows_of("training", name)
    line = [f"`{name}`"]
    for profile in (blind_profile("training", name), name):
        jobs = defaultdict(list)
        for row, answer in zip(rows, predict("training", rows, profile, scratch)):
            jobs[tuple(value for column, value in row.items() if column not in LAYOUT
                       and not column.startswith(("id", "note", "measured_", "peer_")))
                 ].append((answer["step_time_s"], answer["measured_step_time_s"]))
        losses = [min(runs)[1] / min(measured for _, measured in runs) - 1
                  for runs in jobs.values() if len(runs) > 1]
        line += [str(len(losses))] * (len(line) == 1) + [
            f"{mean(losses):.1%} ({median(losses):.1%})"]
    return line


def timed_line(question: str, scratch: Path) -> list[str]:
    start = time.monotonic()
    recommend(question, scratch)
    return [f"`{question}`", f"{time.monotonic() - start:.1f} s"]


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        scratch = Path(folder)
        rewrite("speed.md", {"recommend": table(["Question", "Time"],
                                                [timed_line(one, scratch) for one in TIMED])})
        parts = {"exhaustive": table(["Question", "Plans", "Meets its targets", "Beaten"],
                                     [*(serving_line(one, scratch) for one in SERVING),
                                      *(training_line(one, scratch) for one in TRAINING)])}
        if SHARED.is_dir():
            names = ["megatron_a100_node", "megatron_a100_cluster", "megatron_b200",
                     "nanotron_h100"]
            parts["measured picks"] = table(
                ["Runs", "Jobs", "Left out", "Its own profile, in-sample"],
                [measured_losses(name, scratch) for name in names])
    rewrite("accuracy.md", parts)


if __name__ == "__main__":
    main()

#!/usr/bin/python3
"""Compares rag, agents and rollouts with plain_simulation.py, and writes the manual's tables.

Both sides are calculations. They share the times of single steps, and nothing else.
"""

import functools
import tempfile
from pathlib import Path

import numpy as np
import plain_simulation as plain
from program import Row, ask, read_table, rewrite, table

LLM = "llm=llama-3.1-8b"
EVENTS = ("--fidelity", "event")
TIMES = ["ttft_mean_ms", "ttft_p99_ms", "e2e_mean_ms", "e2e_p99_ms"]
# The rate, whether the small models share the LLM's GPUs, the rounds, the cores, and the rest.
PIPELINES: dict[str, tuple[int, bool, int, int, list[str]]] = {
    "Half of saturation": (15, True, 1, 32, []),
    "80% of saturation": (26, False, 1, 32, []),
    "Three rounds, reranked": (3, True, 3, 32, ["rerank_candidates=40"]),
    "A busy reranker": (7, False, 1, 32, ["rerank_candidates=200"]),
    "Two busy cores": (10, False, 1, 2, ["index=flat", "vectors=2.5e5"])}
# The clients, the hidden tokens of a round, and whether KV is kept.
AGENTS = {"8 agents": (8, 0, True), "64 agents": (64, 0, True),
          "64 that reason": (64, 100, True), "32 that recompute": (32, 0, False)}
# The deviation of the lengths, the places in a batch, and the rollouts left at a switch.
ROLLOUTS = {"Equal lengths": (0, 1024, 0), "A long tail": (1, 1024, 0),
            "16 places a replica": (1, 16, 0), "A switch to `tp` 4": (1, 1024, 16)}


def requests_of(*point: object) -> tuple[Row, list[Row]]:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "requests.csv"
        return ask("eval", "serving", LLM, *point, "--per-request", path), read_table(path)


@functools.cache
def step_times(tp: int) -> plain.StepTimes:
    """Each is read off one batch that runs alone."""
    def batch(size: int, prompt: int) -> Row:
        return requests_of(f"tp={tp}", f"concurrency={size}", f"requests={size}", "output_len=2",
                           f"input_len={prompt}")[1][0]

    front_end = float(batch(1, 1)["queue_ms"]) / 1e3
    lengths, sizes = np.array([1, 128, 256, 512, 1024, 2048, 4096, 8192]), [1, 8, 32, 128, 256]
    prefill = np.array([float(batch(1, n)["ttft_ms"]) / 1e3 - front_end for n in lengths])
    decode = [float(batch(size, 1)["tpot_ms"]) / 1e3 for size in sizes]
    pair = 2 * np.polyfit(lengths[-3:], prefill[-3:], 2)[0]
    tokens = np.arange(plain.Replica.BUDGET + 1)
    return plain.StepTimes(
        front_end, np.interp(tokens, sizes, decode).tolist(),
        np.interp(tokens, lengths, prefill - pair * lengths ** 2 / 2).tolist(),
        read=(float(batch(8, 1024)["tpot_ms"]) / 1e3 - decode[1]) / (8 * 1023), pair=float(pair))


def errors(found: Row, expected: dict[str, float]) -> dict[str, float]:
    return {name: found[name] / value - 1 for name, value in expected.items()}


def pipeline_errors(case: str, questions: int) -> dict[str, dict[str, float]]:
    rate, shares, rounds, cores, more = PIPELINES[case]
    point = ["eval", "rag", LLM, "tp=1", "small_model_batch=1", "search_threads=1", *more,
             f"cpus={cores}", "round_output_len=32"]
    alone = ask(*point, "gpus=2", "small_model_gpus=1", "concurrency=1", *EVENTS)
    stages = {stage: alone[f"{stage}_ms"] / 1e3 for stage in ("encode", "retrieve", "rerank")}
    expected = plain.pipeline(step_times(1), stages, rate=rate, replicas=2, rounds=rounds,
                              cores=cores, shares_gpus=shares, questions=questions)
    point += [f"gpus={3 - shares}", f"small_model_gpus={1 - shares}", f"rounds={rounds}",
              f"request_rate={rate}"]
    return {fidelity: errors(ask(*point, "--fidelity", fidelity), expected)
            for fidelity in ("event", "analytic")}


def agent_errors(case: str, each: int) -> dict[str, float]:
    clients, hidden, keeps_kv = AGENTS[case]
    found = ask("eval", "serving", LLM, "replicas=2", "router=sticky", f"concurrency={clients}",
                f"requests={clients * each}", "measure=steady", "rounds=6", "input_len=2000",
                "round_input_len=500", f"reasoning_len={hidden}", "output_len=60", "tool_delay=1s",
                f"session_kv={'evict' if keeps_kv else 'recompute'}", *EVENTS)
    return errors(found, plain.agents(step_times(1), clients=clients, each=each, replicas=2,
                                      rounds=6, prompt=2000, added=500, hidden=hidden, shown=60,
                                      pause=1, keeps_kv=keeps_kv))


def rollout_error(case: str) -> float:
    """The longest rollout decides, so both sides are given the same lengths."""
    sigma, places, left = ROLLOUTS[case]
    found, rows = requests_of(
        "replicas=4", "router=sticky", "rollout_prompts=64", "group_size=4", "input_len=1000",
        "output_len=1000", f"output_sigma={sigma}", "max_output_len=8000",
        f"max_batch_seqs={places}", f"switch_at={left / 256}", "tail_tp=4", "switch_time=5s")
    expected = plain.rollouts(step_times(1), [int(row["num_decode_tokens"]) for row in rows],
                              prompt=1000, group=4, replicas=4, places=places,
                              tail=(left, 5, step_times(4)) if left else None)
    return float(found["makespan_s"] / expected - 1)


def main() -> None:
    def signed(found: dict[str, float]) -> list[str]:
        return [f"{found[name]:+.1%}" for name in TIMES]

    header = ["Mean TTFT", "p99 TTFT", "Mean latency", "p99 latency"]
    rewrite("accuracy.md", {
        "independent-rag": table(["Case", "Fidelity", *header], [
            [case, f"`{fidelity}`", *signed(found)] for case in PIPELINES
            for fidelity, found in pipeline_errors(case, 30_000).items()]),
        "independent-agents": table(["Case", *header], [
            [case, *signed(agent_errors(case, 100))] for case in AGENTS]),
        "independent-rollouts": table(["Case", "Makespan"], [
            [case, f"{rollout_error(case):+.1%}"] for case in ROLLOUTS])})


if __name__ == "__main__":
    main()

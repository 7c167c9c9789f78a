"""The serving simulator against a plain one that takes every step, and against queueing theory."""

import csv
import json
import math
import random
from dataclasses import dataclass, field

import numpy as np
import pytest

from driver import ask, write
from plain_serving import GPU, LLM

STEP, EACH, DELAY = 0.010, 0.001, 0.0037
PROFILE = f"""model = "serving"
[constants]
iteration_us = {STEP * 1e6}
sequence_us = {EACH * 1e6}
front_end_ms = {DELAY * 1e3}
layer_us = 0
prefill_launch_us = 0
admission_steps = 0
"""


@pytest.fixture
def plain(tmp_path):
    def settings(window=None, profile=PROFILE):
        llm = write(tmp_path / "llm.json", json.dumps({**LLM, "sliding_window": window}))
        return ["eval", "serving", f"llm={llm}", f"gpu={write(tmp_path / 'gpu.toml', GPU)}",
                f"profile={write(tmp_path / 'profile.toml', profile)}"]
    return settings


@dataclass
class Request:
    arrival: float
    prompt: int
    answer: int
    generated: int = 0
    to_prefill: int = 0
    first: float = math.nan
    last: float = math.nan
    preemptions: int = 0
    unseen: int = 0
    gaps: list = field(default_factory=list)


@dataclass
class Engine:
    """Visits every sequence in every iteration."""
    blocks: int
    block: int
    budget: int
    seats: int
    prefill_first: bool
    window: float
    reserve: int
    whole_prompts: bool
    unseen: int

    def need(self, tokens):
        return math.ceil(min(tokens, self.window) / self.block)

    def used(self, running):
        return sum(self.need(r.prompt + r.generated) for r in running)

    def has_room(self, running, request):
        soon = request.prompt + min(request.generated + 1, request.answer - 1)
        reserved = sum(self.need(r.prompt + min(r.generated + self.reserve, r.answer - 1))
                       for r in [*running, request])
        return (len(running) < self.seats and self.used(running) + self.need(soon) <= self.blocks
                and (self.reserve == 0 or reserved <= self.blocks))

    def plan(self, running, waiting):
        while self.used(running) > self.blocks:
            waiting.insert(0, running.pop())
            waiting[0].preemptions += 1
        decodes = [r for r in running if r.to_prefill == 0]
        budget = self.budget - (0 if self.prefill_first else len(decodes))
        chunks = []
        for request in [] if running else waiting:
            request.unseen = 0
        for request in [r for r in running if r.to_prefill] + waiting:
            if waiting and request is waiting[0]:
                tokens = request.prompt + request.generated
                if (budget <= 0 or request.unseen > 0 or not self.has_room(running, request)
                        or (self.whole_prompts and chunks and tokens > budget)):
                    break
                running.append(waiting.pop(0))
                request.to_prefill = tokens
            if self.whole_prompts and not chunks and request.to_prefill <= self.budget:
                budget = max(budget, request.to_prefill)
            if budget <= 0:
                break
            chunks.append((request, min(budget, request.to_prefill)))
            budget -= chunks[-1][1]
        return [] if chunks and self.prefill_first else decodes, chunks

    def run(self, requests):
        coming = [r for r in requests if self.need(r.prompt + r.answer - 1) <= self.blocks]
        now, running, waiting, was_busy = 0.0, [], [], False
        while coming or running or waiting:
            if not running and not waiting and coming[0].arrival + DELAY > now:
                now, was_busy = coming[0].arrival + DELAY, False
            while coming and coming[0].arrival + DELAY <= now:
                waiting.append(coming.pop(0))
                waiting[-1].unseen = self.unseen if was_busy else 0
            decodes, chunks = self.plan(running, waiting)
            now += STEP + EACH * (len(decodes) + len(chunks))
            was_busy = True
            for request in waiting:
                request.unseen -= 1
            for request, tokens in chunks:
                request.to_prefill -= tokens
            for request in decodes + [r for r, _ in chunks if r.to_prefill == 0]:
                request.generated += 1
                request.first = now if request.generated == 1 else request.first
                request.gaps += [now - request.last] if request.generated > 1 else []
                request.last = now
            running = [r for r in running if r.generated < r.answer]


def simulate(settings, folder, *more):
    answer = ask(*settings, *more, "--per-request", folder / "requests.csv")
    with open(folder / "requests.csv") as file:
        rows = list(csv.DictReader(file))
    return answer, [{key: float(text or "nan") for key, text in row.items()} for row in rows]


@pytest.mark.parametrize("seed", range(60))
def test_random_workloads_match_a_simulator_that_takes_every_step(plain, tmp_path, seed):
    draw = random.Random(seed)
    engine = Engine(blocks=draw.randint(12, 60), block=draw.choice([5, 16]),
                    budget=draw.choice([7, 64, 500]), seats=draw.choice([3, 50]),
                    prefill_first=seed % 2 == 1, window=draw.choice([math.inf, math.inf, 45]),
                    reserve=draw.choice([0, 0, 20, 1000]), whole_prompts=draw.random() < 0.4,
                    unseen=draw.choice([0, 1, 6]))
    times = [0.0] + sorted(draw.uniform(0, 20) for _ in range(59))
    requests = [Request(t, draw.randint(1, 90), draw.choice([1, 2, draw.randint(3, 150)]))
                for t in times]
    trace = write(tmp_path / "trace.csv", "arrived_at,num_prefill_tokens,num_decode_tokens\n"
                  + "".join(f"{r.arrival!r},{r.prompt},{r.answer}\n" for r in requests))
    engine.run(requests)

    answer, rows = simulate(
        plain(window=None if engine.window == math.inf else engine.window), tmp_path,
        f"trace={trace}",
        f"kv_memory={4 * engine.blocks * engine.block + 0.5} B",
        f"block_tokens={engine.block}", f"max_batch_tokens={engine.budget}",
        f"max_batch_seqs={engine.seats}", "prefix_cache=false", "itl_slo=100.5ms",
        f"output_reserve={engine.reserve}", f"admission_steps={engine.unseen}",
        f"whole_prompts={str(engine.whole_prompts).lower()}",
        "scheduler=" + ("prefill_first" if engine.prefill_first else "chunked_prefill"))
    ttft = np.array([1e3 * (r.first - r.arrival) for r in requests])
    assert [row["ttft_ms"] for row in rows] == pytest.approx(ttft, nan_ok=True)
    assert [row["e2e_ms"] for row in rows] == pytest.approx(
        [1e3 * (r.last - r.arrival) for r in requests], nan_ok=True)
    assert [row["preemptions"] for row in rows] == [r.preemptions for r in requests]

    assert (answer["completed"], answer["rejected"]) == (sum(ttft >= 0), sum(np.isnan(ttft)))
    tpot = [1e3 * (r.last - r.first) / (r.answer - 1) for r in requests if r.generated > 1]
    for p in (50, 90, 99):
        assert answer[f"ttft_p{p}_ms"] == pytest.approx(np.nanpercentile(ttft, p))
        assert answer[f"tpot_p{p}_ms"] == pytest.approx(np.percentile(tpot, p))

    gaps = [1e3 * gap for r in requests for gap in r.gaps]
    assert answer["itl_p99_ms"] == pytest.approx(
        np.percentile(gaps, 99, method="inverted_cdf"), rel=0.01)
    stalls = [1e3 * max(r.gaps) for r in requests if r.gaps]
    assert answer["stall_p99_ms"] == pytest.approx(np.percentile(stalls, 99))
    smooth = sum(r.generated > 0 and max(r.gaps, default=0) <= 0.1005 for r in requests)
    assert answer["slo_attainment"] == pytest.approx(smooth / len(requests))


@pytest.mark.parametrize("fidelity, tolerance", [("event", 0.03), ("analytic", 1e-4)])
@pytest.mark.parametrize("use", [0.3, 0.8])
def test_one_seat_is_an_md1_queue(plain, fidelity, tolerance, use):
    service = 20 * (STEP + EACH)
    answer = ask(*plain(), "input_len=10", "output_len=20", "max_batch_seqs=1", "requests=400000",
                 f"request_rate={use / service}", "--fidelity", fidelity)
    wait = answer["ttft_mean_ms"] / 1e3 - DELAY - STEP - EACH
    assert wait == pytest.approx(use * service / (2 * (1 - use)), rel=tolerance)


@pytest.mark.parametrize("fidelity", ["event", "analytic"])
def test_littles_law_holds_for_clients_within_the_cache_and_beyond_it(fidelity):
    for clients in (8, 200):
        answer = ask("eval", "serving", "llm=llama-3.1-8b", "input_len=4096", "length_spread=0.5",
                     f"concurrency={clients}", f"requests={200 * clients}", "kv_memory=20 GB",
                     "--fidelity", fidelity)
        present = answer["requests_per_s"] * answer["e2e_mean_ms"] / 1e3
        assert present == pytest.approx(clients, rel=0.01)
        assert (answer["bottleneck"] == "kv_capacity") == (clients == 200)


def test_capacity_is_where_an_md1_queue_misses_its_target(plain):
    # Of Poisson arrivals, the share 1 - utilisation does not wait at all.
    service = 20 * (STEP + EACH)
    for fidelity in ("event", "analytic"):
        answer = ask(*plain(), "input_len=10", "output_len=20", "max_batch_seqs=1",
                     "request_rate=1", "requests=50000",
                     f"ttft_slo={DELAY + STEP + EACH + 1e-5} s",
                     "slo_percentile=60", "--with", "max_request_rate", "--fidelity", fidelity)
        assert answer["max_request_rate"] == pytest.approx(0.4 / service, rel=0.02)


def test_a_capacity_search_keeps_the_traces_bursts(plain, tmp_path):
    # Pairs, the second 0.1 s after the first, every 10 s: it waits unless the trace is slowed.
    times = [10 * (i // 2) + 0.1 * (i % 2) for i in range(200)]
    trace = write(tmp_path / "pairs.csv", "arrived_at,num_prefill_tokens,num_decode_tokens\n"
                  + "".join(f"{t},10,20\n" for t in times))
    answer = ask(*plain(), f"trace={trace}", "max_batch_seqs=1", "--fidelity", "event",
                 f"ttft_slo={DELAY + STEP + EACH + 1e-5} s",
                 "--with", "max_request_rate,min_replicas")
    assert answer["max_request_rate"] == pytest.approx(199 / times[-1] * 0.1 / 0.22, rel=0.01)
    assert answer["min_replicas"] == 2

"""A second simulation of retrieval pipelines, agents and rollouts, from the manual's rules alone.

It shares no code with the program. It is told what single steps take on an idle GPU, and works out
all queueing and batching for itself, one step at a time. Its caches never fill.
"""

import heapq
import itertools
import random
from collections import deque
from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np

# A process yields the time that it sleeps for, or a function that is given the way to wake it.
Wake = Callable[[], None]
Process = Iterator[float | Callable[[Wake], None]]


class Clock:
    def __init__(self) -> None:
        self.now = 0.0
        self.due: list[tuple[float, int, Process]] = []
        self.order = itertools.count()

    def start(self, process: Process, delay: float = 0) -> None:
        heapq.heappush(self.due, (self.now + delay, next(self.order), process))

    def waker(self, process: Process) -> Wake:
        return lambda: self.start(process)

    def run(self) -> None:
        while self.due:
            self.now, _, process = heapq.heappop(self.due)
            wish = next(process, None)
            if callable(wish):
                wish(self.waker(process))
            elif wish is not None:
                self.start(process, wish)


@dataclass
class StepTimes:
    """Seconds. The lists are by the tokens of a step, and leave attention out."""
    front_end: float
    decode: list[float]
    prefill: list[float]
    # For each token that a decode reads, and for each pair of tokens in a prompt.
    read: float
    pair: float


@dataclass
class Call:
    prompt: int
    output: int
    cached: int = 0
    first_token: float = np.nan
    last_step: int = 0
    seen_at_step: int = 0
    wake: Wake = lambda: None


class Replica:
    """Chunked prefill, first come, first served. A small model's batch goes between two steps."""
    BUDGET = 8192
    ADMISSION_STEPS = 0.25

    def __init__(self, clock: Clock, times: StepTimes, draw: random.Random, places: int) -> None:
        self.clock, self.times, self.draw, self.places = clock, times, draw, places
        self.waiting: deque[Call] = deque()
        self.ending: dict[int, list[Call]] = {}
        self.small: deque[tuple[float, Wake]] = deque()
        self.calls = self.decoding = self.context = self.steps = 0
        self.is_busy = self.is_stopped = False

    def submit(self, call: Call, wake: Wake) -> None:
        call.wake = wake
        is_late = self.decoding > 0 and self.draw.random() < self.ADMISSION_STEPS
        call.seen_at_step = self.steps + is_late
        self.calls += 1
        self.waiting.append(call)
        self.rouse()

    def take_turn(self, seconds: float, wake: Wake) -> None:
        self.small.append((seconds, wake))
        self.rouse()

    def rouse(self) -> None:
        if not self.is_busy:
            self.is_busy = True
            self.clock.start(self.work())

    def work(self) -> Process:
        while (self.small or self.calls) and not self.is_stopped:
            if self.small:
                yield self.small[0][0]
                self.small.popleft()[1]()
            else:
                yield from self.step()
            yield 0.0
        self.is_busy = False

    def step(self) -> Process:
        tokens, pairs, begun = self.decoding, 0.0, list[Call]()
        while (self.waiting and tokens < self.BUDGET and self.decoding + len(begun) < self.places
               and (self.waiting[0].seen_at_step <= self.steps or not self.decoding)):
            call = self.waiting[0]
            chunk = min(call.prompt - call.cached, self.BUDGET - tokens)
            tokens += chunk
            pairs += chunk * (call.cached + chunk / 2)
            call.cached += chunk
            if call.cached == call.prompt:
                begun.append(self.waiting.popleft())
        self.steps += 1
        products = self.times.prefill if tokens > self.decoding else self.times.decode
        yield products[tokens] + pairs * self.times.pair + self.context * self.times.read
        for call in begun:
            call.first_token, call.last_step = self.clock.now, self.steps + call.output - 1
            self.ending.setdefault(call.last_step, []).append(call)
            self.decoding += 1
            self.context += call.prompt
        self.context += self.decoding
        for call in self.ending.pop(self.steps, []):
            self.calls -= 1
            self.decoding -= 1
            self.context -= call.prompt + call.output
            call.wake()


class Fleet:
    def __init__(self, clock: Clock, times: StepTimes, replicas: int, places: int = 1024) -> None:
        self.times, self.draw = times, random.Random(1)
        self.replicas = [Replica(clock, times, self.draw, places) for _ in range(replicas)]

    def least_loaded(self) -> Replica:
        return min(self.replicas, key=lambda replica: replica.calls)

    def answer(self, call: Call, choose: Callable[[], Replica]) -> Process:
        yield self.times.front_end
        yield lambda wake: choose().submit(call, wake)


class Servers:
    """Like servers behind one queue."""

    def __init__(self, count: int) -> None:
        self.idle = count
        self.waiting: deque[Wake] = deque()

    def hold(self, seconds: float) -> Process:
        if self.idle == 0:
            yield self.waiting.append
        else:
            self.idle -= 1
        yield seconds
        if self.waiting:
            self.waiting.popleft()()
        else:
            self.idle += 1


def summary(ttfts: list[float], wholes: list[float]) -> dict[str, float]:
    """In milliseconds, without the first tenth and the last."""
    figures = {}
    for name, times in (("ttft", ttfts), ("e2e", wholes)):
        middle = 1e3 * np.array(times[len(times) // 10:-len(times) // 10])
        figures[f"{name}_mean_ms"] = float(middle.mean())
        figures[f"{name}_p99_ms"] = float(np.percentile(middle, 99))
    return figures


def pipeline(times: StepTimes, stages: dict[str, float], *, rate: float, replicas: int, rounds: int,
             cores: int, shares_gpus: bool, questions: int) -> dict[str, float]:
    """The default flow of `rag`, with 32 tokens from each round but the last."""
    clock = Clock()
    fleet, searchers, small_gpu = Fleet(clock, times, replicas), Servers(cores), Servers(1)
    ttfts: list[float] = []
    wholes: list[float] = []

    def small_model(seconds: float) -> Process:
        if shares_gpus:
            host = min(fleet.replicas, key=lambda replica: (len(replica.small), replica.calls))
            yield lambda wake: host.take_turn(seconds, wake)
        else:
            yield from small_gpu.hold(seconds)

    def question() -> Process:
        asked, prompt = clock.now, 128 + 32
        for left in reversed(range(rounds)):
            yield from small_model(stages["encode"])
            yield from searchers.hold(stages["retrieve"])
            if stages["rerank"] > 0:
                yield from small_model(stages["rerank"])
            output = (32 if left else 256) * fleet.draw.uniform(0.7, 1.3)
            call = Call(prompt + 5 * 256, round(output))
            yield from fleet.answer(call, fleet.least_loaded)
            prompt = call.prompt + 32
        ttfts.append(call.first_token - asked)
        wholes.append(clock.now - asked)

    for arrival in itertools.accumulate(fleet.draw.expovariate(rate) for _ in range(questions)):
        clock.start(question(), arrival)
    clock.run()
    return summary(ttfts, wholes)


def agents(times: StepTimes, *, clients: int, each: int, replicas: int, rounds: int, prompt: int,
           added: int, hidden: int, shown: int, pause: float, keeps_kv: bool) -> dict[str, float]:
    """A closed loop behind a sticky router."""
    clock = Clock()
    fleet = Fleet(clock, times, replicas)
    ttfts: list[float] = []
    wholes: list[float] = []

    def agent() -> Process:
        begun, home, call = clock.now, fleet.least_loaded(), Call(prompt, hidden + shown)
        for left in reversed(range(rounds)):
            sent = clock.now
            yield from fleet.answer(call, lambda: home)
            ttfts.append(call.first_token - sent)
            if left:
                yield fleet.draw.expovariate(1 / pause)
            kept = call.prompt + (0 if hidden else shown - 1)
            call = Call(call.prompt + shown + added, call.output, kept if keeps_kv else 0)
        wholes.append(clock.now - begun)

    def client() -> Process:
        for _ in range(each):
            yield from agent()

    for _ in range(clients):
        clock.start(client(), fleet.draw.uniform(0, rounds * pause))
    clock.run()
    return summary(ttfts, wholes)


def rollouts(times: StepTimes, outputs: list[int], *, prompt: int, group: int, replicas: int,
             places: int, tail: tuple[int, float, StepTimes] | None) -> float:
    """The makespan. `tail` has how many are left at a switch to one replica, and its two times."""
    clock = Clock()
    fleet = Fleet(clock, times, replicas, places)
    calls = [Call(prompt, output, prompt - 1 if i % group else 0)
             for i, output in enumerate(outputs)]
    ends: list[float] = []

    def rollout(call: Call, home: Replica) -> Process:
        yield from fleet.answer(call, lambda: home)
        ends.append(clock.now)
        if tail and len(calls) - len(ends) == tail[0]:
            for replica in fleet.replicas:
                replica.is_stopped = True

    for i, call in enumerate(calls):
        clock.start(rollout(call, fleet.replicas[i // group % replicas]))
    clock.run()
    if tail:
        last = Fleet(clock, tail[2], 1, places).replicas[0]
        for replica in fleet.replicas:
            for call in itertools.chain(*replica.ending.values()):
                left = call.last_step - replica.steps
                clock.start(rollout(Call(call.prompt + call.output - left, left), last), tail[1])
        clock.run()
    return max(ends)

#!/usr/bin/python3
"""Simulate ten million requests from files, and rewrite their table in docs/speed.md."""

import argparse
import json
import subprocess
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np

from program import PROGRAM, rewrite, table

FLEET = ["llm=llama-3.1-8b", "replicas=4"]
REQUESTS_PER_S = 16.5
AT_ONCE = 100_000

# Each is given a request's arrival in seconds, and its two lengths.
Line = Callable[[float, int, int], str]


def azure_line(time: float, prompt: int, answer: int) -> str:
    minutes, seconds = divmod(round(time * 1e6), 60_000_000)
    return (f"2024-05-{10 + minutes // 1440} {minutes // 60 % 24:02}:{minutes % 60:02}:"
            f"{seconds / 1e6:09.6f}+00:00,{prompt},{answer}\n")


def json_line(time: float, prompt: int, answer: int) -> str:
    return (f'{{"timestamp": {time * 1e3:.0f}, "input_length": {prompt}, '
            f'"output_length": {answer}}}\n')


FORMATS: dict[str, tuple[str, Line]] = {
    "CSV with dates": ("TIMESTAMP,ContextTokens,GeneratedTokens\n", azure_line),
    "JSON lines": ("", json_line),
}


def requests(count: int) -> Iterator[tuple[float, int, int]]:
    """Poisson arrivals, with log-normal lengths."""
    random = np.random.default_rng(1)
    now = 0.0
    for first in range(0, count, AT_ONCE):
        size = min(AT_ONCE, count - first)
        times = now + np.cumsum(random.exponential(1 / REQUESTS_PER_S, size))
        prompts, answers = (np.clip(random.lognormal(np.log(median), 0.8, size), 1, 30 * median)
                            for median in (800, 150))
        now = times[-1]
        yield from zip(times.tolist(), prompts.astype(int).tolist(), answers.astype(int).tolist())


def measure(trace: Path, count: int) -> list[str]:
    """From GNU time, since a fork of this process starts large."""
    used = trace.with_suffix(".used")
    done = subprocess.run(["time", "-o", used, "-f", "%e %U %S %M", PROGRAM, "eval", "serving",
                           *FLEET, f"trace={trace}", "--format", "json"],
                          stdout=subprocess.PIPE, check=True)
    if json.loads(done.stdout)["completed"] != count:
        raise SystemExit(f"not every request of {trace} was answered")
    wall, user, system, kibibytes = map(float, used.read_text().split())
    return [f"{trace.stat().st_size / 1e6:.0f} MB", f"{wall:.0f} s", f"{user + system:.0f} s",
            f"{kibibytes * 1024 / 1e6:.0f} MB"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--requests", type=int, default=10_000_000)
    count = parser.parse_args().requests
    rows = []
    for name, (header, line) in FORMATS.items():
        with tempfile.TemporaryDirectory() as folder:
            trace = Path(folder, "trace")
            with trace.open("w") as file:
                file.write(header)
                file.writelines(line(*request) for request in requests(count))
            rows.append([f"{count:,} requests, {name}", *measure(trace, count)])
    rewrite("speed.md", {"big": table(["Trace", "File", "Time", "CPU time", "Peak memory"], rows)})


if __name__ == "__main__":
    main()

#!/usr/bin/python3
"""Rewrite the table of docs/accuracy.md on what a cache-aware router gains in llm-d's runs."""

from collections import defaultdict
from statistics import geometric_mean

from program import SHARED, Row, ask, rewrite, table

RUNS = SHARED / "measured" / "serving" / "llmd_routing.csv"


def gain(rows: list[Row], column: str) -> float:
    """The mean of the cache-aware runs over that of the others, at one load."""
    def mean(is_aware: bool) -> float:
        return geometric_mean(float(row[column]) for row in rows
                              if (row["router"] == "cache_aware") == is_aware)
    return mean(True) / mean(False)


def summary(name: str, loads: list[list[Row]], metric: str, power: int) -> list[str]:
    """With a power of -1, less is better."""
    pairs = [(gain(rows, f"measured_{metric}") ** power, gain(rows, metric) ** power)
             for rows in loads]
    misses = [max(seen / ours, ours / seen) for seen, ours in pairs]
    return [name, *(f"{geometric_mean(side):.2f}" for side in zip(*pairs)),
            f"{sum(miss <= 1.5 for miss in misses)} of {len(misses)}", f"{max(misses):.2f}"]


def main() -> None:
    lines = []
    for fidelity in ("event", "analytic"):
        fleets: dict[str, dict[float, list[Row]]] = defaultdict(lambda: defaultdict(list))
        for row in ask("eval", "serving", "--points", RUNS, "measure=whole_run", "--fidelity",
                       fidelity):
            fleets[row["llm"]][float(row["request_rate"])].append(row)
        for words, metric, power in [("throughput", "output_tokens_per_s", 1),
                                     ("mean TTFT", "ttft_mean_ms", -1)]:
            lines += [summary(f"`{llm}`, {words}, {fidelity}", list(loads.values()), metric, power)
                      for llm, loads in fleets.items()]
    rewrite("accuracy.md", {"routing": table(
        ["Gain", "Measured", "Predicted", "Rates within a factor of 1.5", "Worst factor"], lines)})


if __name__ == "__main__":
    main()

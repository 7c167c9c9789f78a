"""Check the attention kernels against PyTorch and Cachegrind, and rewrite the manual's tables.

Run it with a Python that has torch.
"""

import time

import numpy as np
import torch  # type: ignore[import]

from attention_runs import Matrix, answer_of, counted_bytes
from program import ask, rewrite, table

SCHEDULES = ["naive", "moa", "tiled"]
SHAPES = [(1, 1, 1), (37, 5, 11), (500, 80, 33), (2048, 64, 64)]
# Sequence length, width, mask and cache. The first two fit K and V; the first, naive's scores.
COUNTED = [(256, 64, False, 1 << 22), (1024, 64, False, 1 << 21), (1024, 64, False, 1 << 18),
           (1024, 64, True, 1 << 18), (1024, 32, False, 1 << 17), (2048, 64, False, 1 << 18)]
attend = torch.nn.functional.scaled_dot_product_attention


def difference(schedule: str, scale: float) -> float:
    worst = 0.0
    for n, dk, dv in SHAPES:
        random = np.random.default_rng(n)
        arrays: list[Matrix] = [random.normal(size=(n, width)) for width in (dk, dk, dv)]
        q, k, v = scale * arrays[0], arrays[1], arrays[2]
        for causal in (False, True):
            theirs = attend(*(torch.from_numpy(x)[None, None] for x in (q, k, v)), is_causal=causal)
            ours = answer_of(schedule, q, k, v, causal, 1 << 18)
            worst = max(worst, float(np.abs(ours - theirs[0, 0].numpy()).max()))
    return worst


def torch_ms(dtype: object) -> float:
    q, k, v = (torch.randn(1, 1, 2048, 64, dtype=dtype) for _ in range(3))
    times: list[float] = []
    while sum(times) < 0.5:
        start = time.perf_counter()
        attend(q, k, v)
        times.append(time.perf_counter() - start)
    return 1e3 * min(times)


def speeds() -> str:
    rows = []
    for name, dtype in [("fp64", torch.float64), ("fp32", torch.float32)]:
        rounds = [[torch_ms(dtype), *(row["measured_time_ms"]
                                      for row in ask("attention", f"dtype={name}"))]
                  for _ in range(5)]
        best = [min(times) for times in zip(*rounds)]
        rows.append([name, *(f"{ms:.2f} ms" for ms in best), f"{best[0] / best[-1]:.2f}"])
    return table(["", f"PyTorch {torch.__version__}", *SCHEDULES, "PyTorch / tiled"], rows)


def traffic(n: int, d: int, causal: bool, cache: int) -> list[str]:
    cells = [f"{n}, {d}" + (", causal" if causal else ""), f"{cache >> 10} KiB"]
    for schedule in SCHEDULES:
        counted = counted_bytes(schedule, n, d, causal, cache)
        model = ask("eval", "attention", f"schedule={schedule}", f"seq_len={n}", f"dk={d}",
                    f"dv={d}", f"causal={causal}", "dtype=fp64", f"fast_memory={cache} B")
        cells.append(f"{counted / 1e6:,.2f} MB, {model['traffic_bytes'] / counted - 1:+.1%}")
    return cells


def main() -> None:
    torch.set_num_threads(1)
    rewrite("speed.md", {"attention kernels": speeds()})
    rewrite("accuracy.md", {
        "attention differences": table(["Deviation of the logits", *SCHEDULES], [
            [f"{scale:,}", *(f"{difference(schedule, scale):.1e}" for schedule in SCHEDULES)]
            for scale in (1, 30, 300, 3000)]),
        "attention traffic": table(["n, d", "Cache", *SCHEDULES],
                                   [traffic(*case) for case in COUNTED])})


if __name__ == "__main__":
    main()

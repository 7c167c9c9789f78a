#!/usr/bin/python3
"""Fit the [kernel_factors] of the GPU files, and rewrite their tables in docs/accuracy.md.

Profiles already hold what a B200 attains. So each kind of kernel first gets a roofline on the B200,
and the GB200's factors are what then carries those rooflines over to its own timings.
"""

import re
import tomllib
from typing import Callable

import numpy as np
from scipy.optimize import least_squares  # type: ignore[import]

from kernel_timings import (GPUS, KERNELS, Array, Timings, bytes_per_second, columns, datasheet,
                            kernels_of)
from program import ROOT, percent, read_table, rewrite, table

Factors = dict[str, float]

FACTORS = ["products_16_bit", "products_8_bit", "products_4_bit", "attention", "streaming",
           "cache_reads"]
NO_FACTORS = dict.fromkeys(FACTORS, 1.0)
SERVING = tomllib.loads((ROOT / "models/serving/profiles/default.toml").read_text())["constants"]
FITTED_RANKS = (8, 32)


def fit(ratios: Callable[[Array], Array], start: list[float]) -> Array:
    """The positive values that bring predicted over measured times nearest to one."""
    found = least_squares(lambda logs: np.log(ratios(np.exp(logs))), np.log(start),
                          loss="soft_l1", f_scale=0.05)
    return np.array(np.exp(found.x))


def ratios_of(kernel: Timings, roofline: Array, factors: Factors) -> Array:
    of_peak, of_bandwidth, fixed_us, fill = roofline
    busy = np.hypot(kernel.arithmetic / of_peak / factors[kernel.arithmetic_factor],
                    kernel.traffic / of_bandwidth / factors[kernel.traffic_factor])
    return np.array((fixed_us / 1e6 + busy * (1 + fill / kernel.parallel)) / kernel.measured)


def fit_roofline(kernel: Timings) -> Array:
    return fit(lambda values: ratios_of(kernel, values, NO_FACTORS)[~kernel.is_held_out],
               [0.5, 0.7, 5, 2])


def fit_factors(kernels: dict[str, Timings], rooflines: dict[str, Array]) -> Factors:
    def ratios(values: Array) -> Array:
        return np.concatenate([
            ratios_of(kernel, rooflines[name], dict(zip(FACTORS, values)))[~kernel.is_held_out]
            for name, kernel in kernels.items()])

    return dict(zip(FACTORS, fit(ratios, [1.0] * len(FACTORS))))


def error(ratios: Array) -> str:
    return percent(float(np.mean(np.abs(ratios - 1))))


def shares(rooflines: dict[str, dict[str, Array]]) -> str:
    def cell(name: str, own: dict[str, Array]) -> str:
        if name not in own:
            return ""
        shown = {"prompt attention": own[name][:1], "decode attention": own[name][1:2]}
        return " / ".join(f"{share:.2f}" for share in shown.get(name, own[name][:2]))

    return table(["Kernel", *(f"`{gpu}`" for gpu in rooflines)],
                 [[name, *(cell(name, own) for own in rooflines.values())]
                  for name in rooflines["b200"]])


def held_out_errors(kernels: dict[str, Timings], rooflines: dict[str, Array],
                    factors: Factors) -> str:
    rows = []
    for name, kernel in kernels.items():
        whole = np.array([1, 1, *rooflines[name][2:]])
        found = [ratios_of(kernel, whole, NO_FACTORS),
                 *(ratios_of(kernel, rooflines[name], some) for some in (NO_FACTORS, factors))]
        rows.append([name, str(kernel.is_held_out.sum()),
                     *(error(ratios[kernel.is_held_out]) for ratios in found)])
    return table(["Kernel", "Shapes", "Whole datasheet", "B200's shares", "With its factors"], rows)


def transfer_time(sent: Array) -> Array:
    bandwidth = bytes_per_second(datasheet("gb200")["scale_up_bandwidth"])
    return np.array(sent / SERVING["scale_up_efficiency"] / bandwidth)


def time_in_rounds(ranks: Array, sent: Array) -> Array:
    """A collective inside a node, as `serving` has it with the default profile."""
    latency, transfer = np.log2(ranks) * SERVING["scale_up_round_us"] / 1e6, transfer_time(sent)
    return np.array(latency + transfer + np.sqrt(latency * transfer))


def fit_all_to_all() -> tuple[Array, list[list[str]]]:
    """Its factor and its latency in microseconds, and the errors on the sizes left out."""
    rows = [row for row in read_table(KERNELS / "gb200_alltoall.csv")
            if row["op_name"] in ("alltoall_dispatch", "alltoall_combine")
            and row["kernel_source"] == "NVLinkTwoSided" and row["moe_dtype"] != "nvfp4"]
    ranks, tokens, hidden, chosen, ms = columns(
        rows, "moe_ep_size num_tokens hidden_size topk latency")
    width = [1 if (row["op_name"], row["moe_dtype"]) == ("alltoall_dispatch", "fp8") else 2
             for row in rows]
    sent = tokens * hidden * np.array(width) * (ranks - 1) * (1 - (1 - 1 / ranks) ** chosen)

    def ratios(values: Array) -> Array:
        return np.array((transfer_time(sent) / values[0] + values[1] / 1e6) / (ms / 1e3))

    found = fit(lambda values: ratios(values)[np.isin(ranks, FITTED_RANKS)], [1, 10])
    before, wide = time_in_rounds(ranks, sent) / (ms / 1e3), np.isin(ranks, (16, 64))
    parts = {"on 16 and 64 GPUs, up to 256 tokens": wide & (tokens <= 256),
             "on 16 and 64 GPUs, more tokens": wide & (tokens > 256), "on 2 and 4 GPUs": ranks < 8}
    return found, [[f"All-to-all {name}", str(part.sum()), error(before[part]),
                    error(ratios(found)[part])] for name, part in parts.items()]


def all_reduce_errors() -> list[list[str]]:
    ranks, values, ms = columns(read_table(KERNELS / "gb200" / "allreduce.csv"),
                                "num_gpus message_size latency")
    ratios = time_in_rounds(ranks, 4 * values * (1 - 1 / ranks)) / (ms / 1e3)
    parts = {"up to 8 MiB": values <= 1 << 22, "larger": values > 1 << 22}
    return [[f"All-reduce on 2 and 4 GPUs, {name}", str(part.sum()), error(ratios[part]), ""]
            for name, part in parts.items()]


def ultra_factor(rooflines: dict[str, Array], gpu: str, untimed: str) -> float:
    """The share attained falls as a power of the peak, from 16 bits to 4. This carries that on."""
    peaks = datasheet(gpu)["peak_tflops"]
    power = (np.log(rooflines["nvfp4 products"][0] / rooflines["bfloat16 products"][0])
             / np.log(peaks["nvfp4"] / peaks["bf16"]))
    return float((datasheet(untimed)["peak_tflops"]["nvfp4"] / peaks["nvfp4"]) ** power)


def write_factors(gpu: str, factors: Factors, latency_us: float) -> None:
    path = GPUS / f"{gpu}.toml"
    lines = "".join(f"{name} = {value:.2f}\n" for name, value in factors.items())
    text = re.sub(r"\[kernel_factors\][^[]*", f"[kernel_factors]\n{lines}\n", path.read_text())
    path.write_text(re.sub(r'(?<=all_to_all_latency = ")[\d.]+', f"{latency_us:.1f}", text))


def main() -> None:
    if not KERNELS.is_dir():
        print("skipped: ../shared is absent")
        return
    kernels = {gpu: kernels_of(gpu) for gpu in ("h100-sxm", "h200", "b200", "gb200")}
    rooflines = {gpu: {name: fit_roofline(kernel) for name, kernel in own.items()}
                 for gpu, own in kernels.items()}
    (all_to_all, latency_us), exchange_errors = fit_all_to_all()
    collectives = table(["Collective", "Timings", "Profile alone", "With the GPU's figures"],
                        exchange_errors + all_reduce_errors())
    rack = fit_factors(kernels["gb200"], rooflines["b200"])
    for timed, ultra in (("b200", "b300"), ("gb200", "gb300")):
        own = rack if timed == "gb200" else {}
        factors = {**own, "all_to_all": all_to_all}
        write_factors(timed, factors, latency_us)
        four_bit = own.get("products_4_bit", 1) * ultra_factor(rooflines[timed], timed, ultra)
        write_factors(ultra, {**factors, "products_4_bit": four_bit}, latency_us)
    rewrite("accuracy.md", {
        "kernel shares": shares(rooflines), "collectives": collectives,
        "kernels held out": held_out_errors(kernels["gb200"], rooflines["b200"], rack)})


if __name__ == "__main__":
    main()

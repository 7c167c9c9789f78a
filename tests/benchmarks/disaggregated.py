#!/usr/bin/python3
"""Predict the published figures for disaggregated serving, and rewrite their table in
docs/accuracy.md. Nothing is fitted to them."""

from dataclasses import dataclass

from program import ask, rewrite, table

# A pool under test is fed by another that is too large to be the limit.
V3 = "llm=deepseek-v3 weight_dtype=fp8 architecture=pd two_batch_overlap=true redundant_experts=32"
DECODE = "prefill_replicas=200 prefill_attention_dp=32 prefill_ep=32 length_spread=0"


@dataclass(frozen=True)
class Figure:
    name: str
    measured: float
    point: str
    metric: str
    # What else names the engine, where the model has it.
    engine: str = ""


def decoding(sequences: int, context: int) -> str:
    """One wave whose contexts average this."""
    return (f"concurrency={sequences} requests={sequences} input_len={context - 250} "
            "output_len=500 kv_link_bandwidth=1e3TB/s")


def prefilling(tokens: int, measured: int) -> Figure:
    return Figure(f"SGLang prefill, prompts of {tokens:,}: tokens/s", measured,
                  f"{V3} attention_dp=32 ep=32 input_len={tokens} output_len=1 "
                  f"concurrency=2048 requests=20480", "input_tokens_per_s",
                  "engine=sglang max_batch_tokens=16384 gpu_memory_utilization=0.85")


MOONCAKE = "llm=qwen3-8b gpu=h800 tp=8 architecture=pd input_len=32768 kv_link_bandwidth=200GB/s"
FIGURES = [
    Figure("SGLang decode, 72 H100: tokens/s", 200_538,
           f"{V3} {DECODE} decode_attention_dp=72 decode_ep=72 "
           f"{decoding(72 * 256, 2000)}", "step_tokens_per_s", "engine=sglang"),
    prefilling(1024, 230_696), prefilling(2048, 218_172), prefilling(4096, 201_208),
    Figure("DeepSeek decode, 144 H800: tokens/s", 266_400,
           f"{V3} {DECODE} gpu=h800 decode_attention_dp=144 decode_ep=144 "
           f"{decoding(round(266_400 / 21), 4989)}", "step_tokens_per_s"),
    Figure("Step-3, 16 + 16 H800: tokens/s", 129_248,
           "llm=step3 gpu=h800 weight_dtype=fp8 kv_dtype=fp8 architecture=af "
           "prefill_tp=8 prefill_replicas=2000 decode_attention_dp=16 ffn_gpus=16 "
           f"{decoding(6144, 4096)}", "step_tokens_per_s"),
    Figure("Mooncake, one prompt: TTFT in ms", 750, MOONCAKE, "ttft_mean_ms"),
    Figure("Mooncake, its transfer in ms", 31.7, MOONCAKE, "kv_transfer_ms"),
]


def predicted(figure: Figure, *more: str) -> float:
    answer = ask("eval", "serving", *figure.point.split(), *more, "--fidelity=event")
    if answer["status"] != "ok" or answer["preemptions"] > 0:
        raise SystemExit(f"{figure.name} does not fit: {answer}")
    if figure.metric != "step_tokens_per_s":
        return float(answer[figure.metric])
    return float(answer["completed"] / answer["tpot_mean_ms"] * 1e3)


def main() -> None:
    rows = []
    for figure in FIGURES:
        values = [predicted(figure, "routing_skew=0"), predicted(figure)]
        named = predicted(figure, *figure.engine.split()) if figure.engine else None
        rows.append([figure.name, f"{figure.measured:,g}",
                     *(f"{value:,.0f} ({value / figure.measured - 1:+.0%})" if value else ""
                       for value in [*values, named])])
    rewrite("accuracy.md", {"serving disaggregated": table(
        ["Figure", "Published", "Experts evenly loaded", "The profile's skew", "And its `engine`"],
        rows)})


if __name__ == "__main__":
    main()

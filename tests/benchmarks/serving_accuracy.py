#!/usr/bin/python3
"""Measure the serving model's errors, and rewrite the generated parts of docs/accuracy.md."""

import tempfile
from pathlib import Path
from statistics import mean, median

from program import SHARED, Row, ask, read_table, rewrite, table, write_table
from serving_runs import MEASURED, TABLES, fit, fit_default, rows_of

METRICS = ["output_tokens_per_s", "tpot_mean_ms", "ttft_mean_ms"]
LEFT_OUT = {"Layout on a GPU": ["gpu", "tp", "ep"], "Layout": ["tp", "ep"], "GPU": ["gpu"]}
ENGINE = ["gpu=rtx-pro-6000", "max_batch_tokens=2048", "max_batch_seqs=128"]
REPLAYS = {
    # Its cache is stated as 41,408 tokens, of 131,072 bytes each.
    "rtx4090_llama8b": ["llm=llama-3.1-8b", "gpu=rtx-4090", "max_batch_seqs=256",
                        f"kv_memory={41_408 * 131_072} B"],
    "rtxpro6000_llama8b": ["llm=llama-3.1-8b"],
    "rtxpro6000_qwen32b": ["llm=qwen3-32b", "tp=2"],
    "rtxpro6000_qwen30b_moe": ["llm=qwen3-30b-a3b", "attention_dp=2", "ep=2"],
}
FITTED_REQUESTS = 100


def predict(rows: list[Row], profile: object, scratch: Path, *options: str) -> list[Row]:
    answers: list[Row] = ask("eval", "serving", "--points", write_table(scratch / "rows.csv", rows),
                             f"profile={profile}", *options)
    return answers


def errors(answers: list[Row], metric: str) -> list[float]:
    return [abs(row[metric] / row[f"measured_{metric}"] - 1)
            for row in answers if row.get(f"measured_{metric}")]


def scores(answers: list[Row]) -> str:
    """The mean error of throughput and of TPOT, and the median error of TTFT."""
    found = [errors(answers, metric) for metric in METRICS]
    return " / ".join(f"{100 * average(values):.1f}" if values else "-"
                      for average, values in zip((mean, mean, median), found)) if answers else ""


def held_out(rows: list[Row], columns: list[str], start: object, scratch: Path) -> list[Row]:
    def group(row: Row) -> tuple[str, ...]:
        return tuple(row.get(column, "") for column in columns)

    groups = sorted({group(row) for row in rows})
    answers: list[Row] = []
    for one in groups if len(groups) > 1 else []:
        profile = fit([[row for row in rows if group(row) != one]], start, scratch / "fold.toml",
                      scratch)
        answers += predict([row for row in rows if group(row) == one], profile, scratch)
    return answers


def tables(scratch: Path) -> dict[str, str]:
    calibrated, default, tpots = [], [], []
    for name in TABLES:
        rows = rows_of(name)
        blind = fit_default([other for other in TABLES if other != name], scratch / "blind.toml",
                            scratch)
        calibrated.append([f"`{name}`", str(len(rows)), *[
            scores(held_out(rows, columns, blind, scratch)) for columns in LEFT_OUT.values()]])
        answers = [predict(rows, blind, scratch), predict(rows, "default", scratch),
                   predict(rows, "default", scratch, "--fidelity", "event")]
        default.append([f"`{name}`", *map(scores, answers)])
        tpots.append([mean(errors(one, "tpot_mean_ms")) for one in answers])
    means = [f"**{100 * mean(column):.1f}**" for column in zip(*tpots)]
    default.append(["**TPOT, mean of the six**", *means])
    return {"serving calibrated": table(["Runs", "Rows", *LEFT_OUT], calibrated),
            "serving default": table(["Runs", "Blind", "In-sample", "In-sample, events"], default)}


def replay(name: str, scratch: Path) -> list[str]:
    path, settings = MEASURED / "replay" / f"{name}.csv", [*ENGINE, *REPLAYS[name]]
    rows = read_table(path)
    unmeasured = [{key: value for key, value in row.items() if not key.startswith("measured_")}
                  for row in rows[FITTED_REQUESTS:]]
    first = write_table(scratch / "first.csv", rows[:FITTED_REQUESTS] + unmeasured)
    ask("calibrate", "serving", first, "-o", scratch / "replay.toml", *settings)

    def gaps(profile: object) -> list[str]:
        ask("eval", "serving", f"trace={path}", f"profile={profile}", *settings,
            "--per-request", scratch / "requests.csv")
        ours = read_table(scratch / "requests.csv")[FITTED_REQUESTS:]
        ratios = [mean(float(row[metric]) for row in ours)
                  / mean(float(row[f"measured_{metric}"]) for row in rows[FITTED_REQUESTS:])
                  for metric in ("tpot_ms", "e2e_ms", "ttft_ms")]
        return [f"{ratio - 1:+.1%}" for ratio in ratios]

    return [f"`{name}`", *gaps(scratch / "replay.toml"), " / ".join(gaps("default"))]


def main() -> None:
    if not SHARED.is_dir():
        print("skipped: ../shared is absent")
        return
    with tempfile.TemporaryDirectory() as folder:
        scratch = Path(folder)
        replays = table(["Replay", "TPOT", "End to end", "TTFT", "The same, default profile"],
                        [replay(name, scratch) for name in REPLAYS])
        rewrite("accuracy.md", {**tables(scratch), "serving replays": replays})


if __name__ == "__main__":
    main()

"""The published serving runs in ../shared/measured, and the model's errors on them."""

from pathlib import Path

from program import SHARED, Row, ask, read_table, write_table

MEASURED = SHARED / "measured" / "serving"
# These have no column for it.
ENGINES = {"vllm_dense": "vllm", "vllm_moe": "vllm", "vllm_rocm_dense": "vllm",
           "trtllm_dense": "trtllm", "trtllm_h100": "trtllm", "sglang_mla": "sglang"}
TABLES = [*ENGINES, "inferencex_node", "inferencex_new_moe", "inferencex_pd", "inferencex_pd_mtp",
          "trtllm_offline", "vllm_open_loop", "mlenergy", "llmd_routing"]
# Its TTFT holds stalls of seconds, which its end-to-end latency repeats.
STALLED = "sglang_mla"
# A row is scored on the first metric of each kind that it has.
KINDS = {"throughput": ["output_tokens_per_s"], "tpot": ["tpot_mean_ms", "tpot_p50_ms"],
         "ttft": ["ttft_mean_ms", "ttft_p50_ms"], "energy": ["joules_per_token"],
         "power": ["gpu_power_w"]}


def rows_of(name: str, names_engine: bool = True) -> list[Row]:
    rows = read_table(MEASURED / f"{name}.csv")
    for row in rows:
        if row["llm"].endswith(".json"):
            row["llm"] = str((MEASURED / row["llm"]).resolve())
        if names_engine and name in ENGINES:
            row["engine"] = ENGINES[name]
        if row.get("request_rate"):
            row["measure"] = "whole_run"
        if name == STALLED:
            row.update(measured_ttft_mean_ms="", measured_e2e_mean_ms="")
    return rows


def predict(rows: list[Row], profile: object, scratch: Path, *options: str) -> list[Row]:
    columns = {column: "" for row in rows for column in row}
    path = write_table(scratch / "rows.csv", [columns | row for row in rows])
    answers: list[Row] = ask("eval", "serving", "--points", path, f"profile={profile}", *options)
    return answers


def metric_of(row: Row, kind: str) -> str | None:
    return next((metric for metric in KINDS[kind] if row.get(f"measured_{metric}")), None)


def errors(answers: list[Row], kind: str) -> list[float]:
    """A run that the model refuses counts as wholly wrong."""
    return [abs((row[metric] or 0) / row[f"measured_{metric}"] - 1)
            for row in answers if (metric := metric_of(row, kind))]

"""eval and the reference commands."""

import csv
import io

import pytest
from driver import ROOT, SHARED, ask, call, needs_shared, refusal, write

POINT = ["eval", "training", "llm=llama-3.1-70b", "gpus_per_island=256", "tp=8", "pp=4"]


def test_eval_explains_time_memory_defaults_and_moot_parameters():
    text = call(*POINT, "islands=2", "inner_steps=5").stdout
    for part in ["the bottleneck is wan", "Where step_time_s goes", "activations_gb",
                 "gpu_price=2.5", "wan_bandwidth='10 Gb/s'",
                 "inner_steps has no effect, because sync is every_step"]:
        assert part in text
    assert "tp=" not in ask(*POINT)["assumed"].split()


def test_eval_names_the_fullest_stage_and_what_is_not_trained():
    def said(llm):
        text = call("eval", "training", f"llm={llm}", "gpus_per_island=128", "pp=16", "ep=8",
                    "gpu_memory=1 TB", "recompute=full").stdout
        return " ".join(text.split())

    # The first stage has the three dense layers, and only one of experts.
    assert "fullest_stage 1 " in said("deepseek-v3")
    assert "multi-token prediction (1) are not trained" in said("deepseek-v3")
    assert "parameters are not trained: only the language model" in said("gemma-3-27b")
    assert "not trained" not in said("llama-3.1-8b")


def test_an_infeasible_point_is_an_answer():
    answer = ask("eval", "training", "llm=llama-3.1-70b")
    assert (answer["status"], answer["reason"]) == ("infeasible", "memory")
    assert answer["cost_usd"] is None and "against 84.99 GB" in answer["verdict"]


def test_points_pass_columns_through_and_a_row_wins_over_the_command_line(tmp_path):
    table = write(tmp_path / "t.csv", 'id,wan_bandwidth [Mb/s],islands,team\n'
                                      '"=1+1",5000,,"a,b"\n007,,,\nc,,3,\n')
    out = call(*POINT, "islands=2", "wan_bandwidth=10Gb/s", "--points", table, "--keep", "team")
    rows = list(csv.DictReader(io.StringIO(out.stdout)))
    assert list(rows[0])[:6] == ["id", "wan_bandwidth [Mb/s]", "islands", "team", "status",
                                 "reason"]
    assert [row["id"] for row in rows] == ["'=1+1", "007", "c"] and rows[0]["team"] == "a,b"
    assert [float(row["sync_time_s"]) for row in rows[:2]] == pytest.approx([225.8, 112.9], abs=0.1)
    assert (rows[2]["reason"], rows[2]["sync_time_s"]) == ("batch", "")
    assert "--keep" in refusal(*POINT, "--points", table)
    priced = write(tmp_path / "p.csv", "Cost [EUR],islands\n5,1\n")
    assert ask(*POINT, "--points", priced, "--keep", "Cost [EUR]")[0]["status"] == "ok"


def test_a_bad_row_is_named_and_nothing_is_printed(tmp_path):
    table = write(tmp_path / "t.csv", "seq_len\n2048\n8k\n")
    assert "t.csv:3: seq_len" in refusal(*POINT, "--points", table)


@pytest.mark.parametrize("args, message", [
    (POINT + ["gpu=h100"], "did you mean h100-nvl or h100-sxm?"),
    (POINT + ["sharding=zero4"], "zero4 is not available"),
    (POINT + ["wan_bandwidth=10", "Gb/s"], "needs a unit"),
    (POINT + ["--format", "xml"], "table, csv, json"),
    (["eval", "trainig"], "did you mean training?"),
    (["evl"], "did you mean eval?"),
])
def test_bad_input_says_how_to_mend_it(args, message):
    assert message in refusal(*args)


def test_a_users_own_gpu_file_works_like_a_built_in_one(tmp_path):
    text = call("catalog", "gpus", "h100-sxm").stdout
    mine = write(tmp_path / "mine.toml", text.replace("price = 2.5", "price = 5"))
    assert ask(*POINT, f"gpu={mine}")["cost_usd"] == pytest.approx(2 * ask(*POINT)["cost_usd"])


def test_a_gpu_file_of_the_first_release_opens_and_has_no_power_until_it_is_given():
    gpu = f"gpu={ROOT / 'tests' / 'fixtures' / 'format_1' / 'gpu.toml'}"
    answer = ask(*POINT, gpu)
    assert answer["step_time_s"] == ask(*POINT)["step_time_s"]
    assert answer["device_memory_gb"] / answer["memory_fill"] == pytest.approx(0.99 * 85.899346)
    assert answer["power_mw"] is None and "give gpu_tdp" in answer["notes"]
    assert ask(*POINT, gpu, "gpu_tdp=700 W")["power_mw"] == ask(*POINT)["power_mw"]


def test_a_models_metrics_stand_under_each_heading_once():
    lines = call("models", "serving").stdout.splitlines()
    headings = [line for line in lines if line.startswith("metrics")]
    assert len(headings) == len(set(headings)) > 1


def test_the_reference_comes_from_the_declarations():
    reference = ask("models", "training")
    metrics = {item["name"] for item in reference if item["kind"] == "metric"}
    assert "cost_usd" in metrics and metrics <= set(ask(*POINT))
    assert "training" in [model["name"] for model in ask("models")]
    assert "default" in [profile["name"] for profile in ask("catalog", "profiles")]
    assert {"mixtral-8x7b", "deepseek-v3.2"} <= {llm["name"] for llm in ask("catalog", "llms")}
    assert {"h20", "rtx-pro-6000"} <= {gpu["name"] for gpu in ask("catalog", "gpus")}


DENSE_RUNS = ["nemo_h100", "fsdp_mpt", "megatron_a100_node", "megatron_a100_cluster",
              "megatron_b200", "megatron_selene", "nanotron_h100"]


def reasons_against(name, *settings):
    rows = ask("eval", "training", "--points", SHARED / "measured" / "training" / f"{name}.csv",
               *settings)
    return [row["reason"] for row in rows]


@needs_shared
def test_runs_that_really_ran_are_feasible_on_the_memory_that_they_had():
    reasons = [reason for name in DENSE_RUNS + ["megatron_moe"] for reason in reasons_against(name)]
    assert set(reasons) <= {None, "memory"}
    assert reasons.count("memory") <= 0.02 * len(reasons)
    for name in DENSE_RUNS:
        reasons = reasons_against(name, f"profile={name}")
        assert reasons.count(None) >= 0.99 * len(reasons), name

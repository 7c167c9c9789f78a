"""`suggest` writes small runs, which `calibrate` takes as they are and learns the sweep from."""

import csv
import io

import pytest
from driver import ask, call, refusal, write

PLANS = {
    "training": dict(llm="llama-3.1-70b", gpus_per_island=512, tp=8, pp=4, gpu="ours.toml",
                     nic_bandwidth="200 Gb/s"),
    "serving": dict(llm="qwen3-32b", tp=2, replicas=8, request_rate=20, gpu="ours.toml"),
}
SLOWER = {"training": "gemm_efficiency = 0.6\nscale_up_efficiency = 0.45",
          "serving": "weight_efficiency = 0.55\ncompute_efficiency = 0.45"}
ANSWER = {"training": "step_time_s", "serving": "tpot_mean_ms"}


def sweep_in(folder, model):
    write(folder / "ours.toml", call("catalog", "gpus", "h100-sxm").stdout)
    fixed = "".join(f"{name} = {value!r}\n" for name, value in PLANS[model].items())
    return write(folder / "sweep.toml", f'model = "{model}"\n[fixed]\n{fixed}')


def rows_of(text):
    return list(csv.DictReader(io.StringIO(text)))


@pytest.mark.parametrize("model", PLANS)
def test_measuring_the_runs_finds_a_slower_stack(tmp_path, model):
    (tmp_path / "elsewhere").mkdir()
    table = tmp_path / "elsewhere" / "runs.csv"
    done = call("suggest", sweep_in(tmp_path, model), "--runs", 4, "-o", table)
    assert "should narrow" in done.stderr
    truth = write(tmp_path / "truth.toml", f'model = "{model}"\n[constants]\n{SLOWER[model]}\n')
    rows = rows_of(table.read_text())
    results = ask("eval", model, "--points", table, f"profile={truth}")
    assert len(rows) == 4 and "pins down" in rows[0]["note"]
    for row, result in zip(rows, results):
        assert result["status"] == "ok" and result["gpus"] <= 16
        for column in [name for name in row if name.startswith("measured_")]:
            assert row[column] == ""
            row[column] = result[column.removeprefix("measured_")]
    with table.open("w") as file:
        writer = csv.DictWriter(file, list(rows[0]))
        writer.writeheader()
        writer.writerows(rows)
    call("calibrate", model, table, "-o", tmp_path / "fit.toml", "--no-cross-validation")

    plan = [f"{name}={value}" for name, value in (PLANS[model] | {"gpu": "h100-sxm"}).items()]
    true, before, after = (ask("eval", model, *plan, f"profile={profile}")[ANSWER[model]]
                           for profile in (truth, "default", tmp_path / "fit.toml"))
    assert abs(after - true) < abs(before - true) / 3
    assert "may hold measurements" in refusal("suggest", tmp_path / "sweep.toml", "-o", table)


def test_a_sweep_that_the_network_bounds_gets_a_run_across_nodes(tmp_path):
    sweep = write(tmp_path / "sweep.toml", """
        model = "training"
        fixed = { llm = "llama-3.1-8b", sharding = "zero3", nic_bandwidth = "10 Gb/s" }
        axes = { gpus_per_island = [64, 128] }""")
    [run] = rows_of(call("suggest", sweep, "--runs", 1).stdout)
    assert run["gpus_per_island"] == "16" and "nic_efficiency" in run["note"]
    assert {run["gpus_per_island"] for run in ask("suggest", sweep, "--max-gpus", 4)} == {4}

    candidates = write(tmp_path / "offers.csv",
                       "id,llm,gpus_per_island,sharding,nic_bandwidth [Gb/s]\n"
                       "node,llama-3.1-8b,8,zero3,10\nnodes,llama-3.1-8b,32,zero3,10\n"
                       "huge,llama-3.1-70b,8,ddp,10\n")
    assert [run["id"] for run in ask("suggest", sweep, "--candidates", candidates)] == [
        "nodes", "node"]


def test_what_cannot_be_narrowed_is_refused(tmp_path):
    sweep = sweep_in(tmp_path, "training")
    assert "--runs" in refusal("suggest", sweep, "--runs", 0)
    assert "no feasible plan" in refusal("suggest", sweep, "--set", "tp=7")
    assert "raise --max-gpus" in refusal("suggest", sweep_in(tmp_path, "serving"), "--max-gpus", 1,
                                         "--set", "llm=llama-3.1-70b", "--set", "tp=8")

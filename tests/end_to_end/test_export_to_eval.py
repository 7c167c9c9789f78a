"""What `export` writes is a table of points, and evaluating it gives the cube's values again."""

import csv
import io
import json
import shutil

import pytest
from driver import ROOT, ask, call, make_cube, refusal, write

SEARCH = """
model = "training"
require = ["wan_bandwidth < 50 or gpus_per_island > 8"]
[fixed]
llm = "llama-3.1-70b"
tokens = "1T"
islands = 2
wan_round_trip = "0.08 s"
[axes]
gpus_per_island = [8, 128]
wan_bandwidth = ["1.25 GB/s", "100 Gb/s"]
fleet = [{ name = "it's new", gpu = "h200", gpu_price = 2.125 }, { name = "own", gpu = "own.toml" }]
[derived]
share = "gpus_per_island / 8"
global_batch = "share * 64"
[optimize]
minimize = "cost_usd"
[optimize.over]
tp = [4, 8]
layout = [{ name = "deep", pp = 4, recompute = "full" }, { name = "flat", sharding = "zero3" }]
"""
EVENTS = """
model = "serving"
fidelity = "event"
seed = 7
fixed = { llm = "llama-3.1-8b", request_rate = 5, requests = 40, length_spread = 0.5 }
require = ["tp < 4"]
axes = { tp = [1, 4], ttft_slo = ["0.03 s", "1 s"], prefix_cache = [true, false] }
"""


def cube_of(tmp_path, sweep):
    shutil.copy(ROOT / "models/machine/gpus/h100-sxm.toml", tmp_path / "own.toml")
    (tmp_path / "elsewhere").mkdir()
    return make_cube(tmp_path, sweep)


def saved(tmp_path, *question):
    return write(tmp_path / "elsewhere" / "cells", call(*question).stdout)


def assert_same(cells, again):
    assert len(again) == len(cells)
    for cell, row in zip(cells, again):
        for name, value in cell.items():
            if type(value) in (int, float):
                assert row[name] == pytest.approx(value, rel=1e-6), name
            elif not isinstance(value, bool):
                assert row[name] == value, name


@pytest.mark.parametrize("model, sweep", [("training", SEARCH), ("serving", EVENTS)],
                         ids=["search", "events"])
def test_an_export_gives_its_cube_again(tmp_path, model, sweep):
    cube = cube_of(tmp_path, sweep)
    cells = ask("export", cube)
    assert {cell["status"] for cell in cells} == {"ok", "infeasible"}
    for form in "csv", "json":
        table = saved(tmp_path, "export", cube, "--format", form)
        assert_same(cells, ask("eval", model, "--points", table))
    header = call("eval", model, "--points", table).stdout.splitlines()[0].split(",")
    assert len(set(header)) == len(header)
    assert "no export of the model floor" in refusal("eval", "floor", "--points", table)


def test_an_edited_cell_wins_and_then_the_command_line(tmp_path):
    cube = cube_of(tmp_path, SEARCH)
    best = saved(tmp_path, "best", cube, "--minimize", "cost_usd", "--at", "fleet=it's new",
                 "--format", "csv")
    plan, = ask("eval", "training", "--points", best)
    assert plan["cost_usd"] == pytest.approx(
        float(next(csv.DictReader(io.StringIO(best.read_text())))["cost_usd"]), rel=1e-6)

    cell = next(cell for cell in ask("export", cube) if cell["status"] == "ok")
    edited = write(tmp_path / "t.json", json.dumps([{**cell, "gpu_price": 3 * 2.125}]))
    row, = ask("eval", "training", "--points", edited, "tokens=2T", "gpu_price=1")
    plan = {name.removeprefix("best_"): value for name, value in cell.items()}
    alone = ask("eval", "training", "llm=llama-3.1-70b", "tokens=2T", "islands=2", "gpu=h200",
                "wan_round_trip=80 ms", "wan_bandwidth=10 Gb/s", "gpu_price=6.375",
                "equal_loss=true",
                *(f"{name}={plan[name]}" for name in (
                    "gpus_per_island", "global_batch", "tp", "pp", "recompute", "sharding")))
    assert row["cost_usd"] == alone["cost_usd"] > 4 * cell["cost_usd"]


def test_a_long_json_export_is_read_a_line_at_a_time(tmp_path):
    cube = cube_of(tmp_path, "model = 'training'\nstore = ['wall_days']\nfixed.llm = 'qwen3-8b'\n"
                   "axes.tokens = { from = 1e9, to = 1e12, points = 4000 }")
    table = saved(tmp_path, "export", cube, "--format", "json")
    assert table.stat().st_size > 500_000
    again = csv.DictReader(io.StringIO(call("eval", "training", "--points", table).stdout))
    assert [float(row["tokens"]) for row in again] == [c["tokens"] for c in ask("export", cube)]

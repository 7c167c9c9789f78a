"""The atlas of serving plans and of fleets, in headless Chromium."""

import shlex

import numpy as np
import pandas as pd
import pytest

from browser import atlas_of, command_of, numbers_in, start_browser  # noqa: F401
from driver import ask, call, make_cube, write

LOADS = """model = "serving"
fixed = { llm = "llama-3.1-8b", ttft_slo = "500 ms", tpot_slo = "30 ms" }
axes = { request_rate = [10, 40, 160, 10000], replicas = [1, 2, 4, 8, 16], tp = [1, 2] }
"""
TOKEN_COST = "cost_per_million_tokens_usd"


def test_the_load_is_held_and_each_gets_its_own_plan(browser, tmp_path):
    cube = make_cube(tmp_path, LOADS)
    goal = ["--minimize", TOKEN_COST]
    plans = ask("best", cube, *goal, "--per", "request_rate")
    assert len({plan["replicas"] * plan["tp"] for plan in plans}) == 3
    with atlas_of(browser, cube, *goal) as page:
        *rows, hopeless = (row[1:] for row in page.rows("situations"))
        assert hopeless == ["10,000/s", "", "No plan qualifies."]
        page.press("situation-3")
        assert "At request rate 10,000/s, no plan qualifies" in page.text("plan")
        assert page.text("recommended-command") == ""
        assert not page.element("frontier").is_displayed()
        page.pick(map__across="replicas", map__up="TP")
        assert "best of all" not in page.element("map-at-request_rate").text
        for i, (plan, (rate, cost, choices)) in enumerate(zip(plans, rows, strict=True)):
            assert rate == "{request_rate:g}/s".format(**plan)
            assert choices.startswith("Rent {gpus:g} H100 SXM GPU".format(**plan))
            assert numbers_in(cost)[0] == pytest.approx(plan[TOKEN_COST], rel=1e-4)
            page.press(f"situation-{i}")
            assert page.text("recommended-command") == plan["command"]
            star, = page.traces("map", "recommended")
            assert star["x"] + star["y"] == pytest.approx([plan["replicas"], plan["tp"]])
            front = ask("pareto", cube, *goal, "--minimize", "tpot_mean_ms", "--distinct",
                        "--at", f"request_rate={plan['request_rate']}")
            page.pick(frontier__across="least mean time per token")
            assert page.traces("frontier", "frontier")[0]["y"] == pytest.approx(
                [row[TOKEN_COST] for row in front])
        assert not page.element("day").is_displayed()


def test_a_thinned_page_keeps_the_plan_of_each_circumstance(browser, tmp_path):
    cube = make_cube(tmp_path, """model = "floor"
        fixed.llm = "llama-3.1-8b"
        store = ["min_cost_per_million_tokens_usd"]
        axes.context_len = [301, 502, 703, 904, 1105]
        axes.concurrency = { from = 1, to = 4000, step = 1 }""")
    goal = ["--minimize", "min_" + TOKEN_COST]
    with atlas_of(browser, cube, *goal, "--across", "concurrency") as page:
        assert "keeps 1,000 of 4,000" in page.text("basis")
        for i, plan in enumerate(ask("best", cube, *goal, "--per", "context_len")):
            page.press(f"situation-{i}")
            assert page.traces("map", "recommended")[0]["x"] == pytest.approx([plan["concurrency"]])


FLEETS = """model = "serving"
store = ["cost_per_month_usd", "low_cost_per_month_usd", "high_cost_per_month_usd", "tpot_p99_ms"]
axes = { request_rate = [60, 300, 1200], reserved_gpus = [1, 8] }
[fixed]
llm = "llama-3.1-8b"
load_curve = "day.csv"
autoscale = true
reserved_price = 1.5
ttft_slo = "1 s"
tpot_slo = "30 ms"
"""


def check_day(page, plan, path):
    call(*shlex.split(plan["command"])[1:], "--periods", path)
    periods = pd.read_csv(path)
    for name, column in [("request rate", "request_rate"), ("replicas", "replicas"),
                         ("TTFT p99", "ttft_p99_ms"), ("TPOT p99", "tpot_p99_ms")]:
        steps, = page.traces("day", name)
        np.testing.assert_allclose(np.array([steps["x"][::2], steps["y"][::2]], float),
                                   periods[["time_h", column]].T)
    return periods


def test_a_fleets_page_gives_the_bill_and_the_day_for_each_load(browser, tmp_path):
    write(tmp_path / "day.csv", "time [h],load\n0,0.5\n14,1.5\n24,0.5\n")
    cube = make_cube(tmp_path, FLEETS)
    bill = "cost_per_month_usd"
    plans = ask("best", cube, "--minimize", bill, "--per", "request_rate")
    with atlas_of(browser, cube) as page:
        for i, (plan, (*_, cost, order)) in enumerate(zip(plans, page.rows("situations"))):
            assert numbers_in(cost) == pytest.approx(
                [plan[end + bill] for end in ("", "low_", "high_")], rel=1e-3)
            assert order.endswith(f"with {plan['reserved_gpus']:g} reserved.")
            page.press(f"situation-{i}")
            periods = check_day(page, plan, tmp_path / "periods.csv")
        assert len(plans) == len(page.rows("situations")) == 3
        assert [page.traces("day", f"{name} target")[0]["y"] for name in ("TTFT", "TPOT")] == [
            [1000, 1000], [30, 30]]
        noon = periods[periods.time_h >= 12].iloc[0]
        shown = page.point_at("day", noon.time_h + 12 / len(periods), noon.request_rate)
        assert shown["hours"].startswith("12 to")
        assert numbers_in(shown["replicas"])[0] == pytest.approx(noon.replicas, rel=5e-3)
        page.go("reserved_gpus == 1")
        other, = ask("best", cube, "--minimize", bill, "--where", "reserved_gpus == 1",
                     "--at", "request_rate=60")
        assert page.text("recommended-command") == other["command"]
        check_day(page, other, tmp_path / "periods.csv")

    write(tmp_path / "day.csv", "time [h],load\n0,1\n24,1\n")
    with atlas_of(browser, cube) as page:
        assert "day.csv has changed" in page.element("day").text
        assert not page.element("day-plot").is_displayed() and len(page.rows("situations")) == 3


def test_the_day_of_a_simulated_fleet_is_that_of_its_seed(browser, tmp_path):
    write(tmp_path / "ramp.csv", "time [min],load\n0,1\n20,3\n")
    cube = make_cube(tmp_path, """model = "serving"
        fidelity = "event"
        fixed = { llm = "llama-3.1-8b", request_rate = 1, load_curve = "ramp.csv" }
        axes.tp = [1, 2]""", "--seed", "7")
    plan, = ask("best", cube, "--minimize", "cost_per_day_usd")
    with atlas_of(browser, cube) as page:
        check_day(page, plan, tmp_path / "periods.csv")
        assert "--fidelity event" not in page.text("basis")


def test_a_serving_page_has_a_curve_for_each_gpu_and_architecture(browser, tmp_path):
    cube = make_cube(tmp_path, """model = "serving"
        fixed = { llm = "llama-3.1-8b", input_len = 1000, output_len = 200 }
        [axes]
        machine = [{ name = "new", gpu = "h200" }, { name = "old", gpu = "a100-80gb" }]
        architecture = ["colocated", "pd"]
        concurrency = { from = 1, to = 256, times = 4 }""")
    with atlas_of(browser, cube) as page:
        for name, held in [("H200, one pool", ["machine=new", "architecture=colocated"]),
                           ("A100 80GB, two pools", ["machine=old", "architecture=pd"])]:
            front = ask("pareto", cube, "--minimize", TOKEN_COST, "--minimize", "tpot_mean_ms",
                        *(f"--at={one}" for one in held))
            curve, = page.traces("tradeoff", name)
            assert len(front) > 2 and curve["y"] == pytest.approx([r[TOKEN_COST] for r in front])
            assert curve["x"] == pytest.approx([1000 / row["tpot_mean_ms"] for row in front])
        page.element("limit-latency").send_keys("8")
        assert page.text("recommended-command") == command_of(
            cube, "--minimize", TOKEN_COST, "--where", "tpot_p99_ms <= 8")


def test_a_plan_that_misses_says_which_target(browser, tmp_path):
    cube = make_cube(tmp_path, """model = "serving"
        fixed = { llm = "llama-3.1-8b", request_rate = 2, ttft_slo = "2 s", tpot_slo = "5 ms" }
        axes = { replicas = [1, 2], tp = [1, 4] }""")
    with atlas_of(browser, cube, "--across", "replicas") as page:
        assert page.point_at("map", 1, 1)["does not meet"] == (
            "the target of 5 ms for each later token")
        assert "meets_targets" not in page.text("map") + page.text("plan")

"""Which axes count as given, and what `best` and `atlas` say about them."""

import pytest

from driver import ask, call, make_cube

SERVING = 'model = "serving"\nfixed.llm = "llama-3.1-8b"\naxes.replicas = [1, 2]\n'
GOAL = ["--minimize", "cost_per_million_tokens_usd"]


def cases(first, second):
    return f'axes.x = [{{ name = "a", {first} }}, {{ name = "b = c", {second} }}]'


@pytest.mark.parametrize("axis, is_given", [
    ("axes.request_rate = [1, 2]", True),
    ("axes.gpu_price = [1, 2]", True),
    ("axes.concurrency = [2, 4]", False),
    ('axes.x = [1, 2]\nderived.request_rate = "3 * x"', True),
    ('axes.x = [1, 2]\nderived.tp = "x"', False),
    (cases("request_rate = 1, tp = 1", "request_rate = 4, tp = 2"), True),
    (cases("request_rate = 1, tp = 1", "request_rate = 1, tp = 2"), False),
    (cases("gpu_price = 1", "gpu_price = 2"), True),
    (cases('gpu = "h200", gpu_price = 1', "gpu_price = 2"), False)])
def test_an_axis_goes_by_the_parameters_that_it_moves(tmp_path, axis, is_given):
    cube = make_cube(tmp_path, SERVING + axis)
    name = axis.split()[0].removeprefix("axes.")
    assert (f"--per {name} " in call("best", cube, *GOAL).stderr) == is_given
    rule = ask("atlas", cube, "-o", tmp_path / "a.html")["recommends"]
    assert rule.endswith(f"for each {name}") == is_given


def test_best_is_quiet_once_the_question_deals_with_the_load(tmp_path):
    cube = make_cube(tmp_path, SERVING + "axes.request_rate = [1, 2]")
    assert "request_rate = " not in call("best", cube, *GOAL).stderr
    for question in ([*GOAL, "--per", "request_rate"], [*GOAL, "--at", "request_rate=2"],
                     [*GOAL, "--where", "request_rate == 2"], ["--maximize", "request_rate"]):
        assert "chose among" not in call("best", cube, *question).stderr


def test_a_page_says_when_it_has_plans_for_only_some(tmp_path):
    cube = make_cube(tmp_path, SERVING + "axes.input_len = { from = 1, to = 100, step = 1 }")
    assert "64 of 100 circumstances" in call("atlas", cube, "-o", tmp_path / "a.html").stderr


@pytest.mark.parametrize("more, goal", [
    ('fixed.request_rate = 2\nstore = ["cost_per_million_tokens_usd", "cost_per_month_usd"]',
     "month"),
    ("fixed.request_rate = 2\nfixed.autoscale = true", "day"),
    ("fixed.request_rate = 2", "million_tokens"),
    ('derived.request_rate = "2 * replicas"\nfixed.autoscale = true', "million_tokens"),
    ('axes.concurrency = [2, 64]\nstore = ["cost_per_million_tokens_usd", "cost_per_month_usd"]',
     "million_tokens")])
def test_the_bill_is_the_goal_only_where_plans_serve_one_load(tmp_path, more, goal):
    cube = make_cube(tmp_path, SERVING + more)
    rule = ask("atlas", cube, "-o", tmp_path / "a.html")["recommends"]
    assert f"the least cost_per_{goal}_usd" in rule

"""`best` says how often its winner stays the winner, as running the sweep again would show."""

import math
import re
from statistics import NormalDist

import pytest
from driver import ask, call, make_cube, write

TRAINING = """
model = "training"
[fixed]
llm = "llama-3.1-8b"
global_batch = 64
profile = "stack.toml"
[axes]
gpus_per_island = [16, 32, 64]
[optimize]
minimize = "cost_usd"
[optimize.over]
tp = [1, 2, 4]
pp = [1, 2, 4]
sharding = ["zero1", "zero3"]
"""
SERVING = """
model = "serving"
[fixed]
llm = "llama-3.1-8b"
gpus_per_node = 1
concurrency = 64
tpot_slo = "{target} ms"
profile = "stack.toml"
[optimize]
minimize = "gpus"
[optimize.over]
replicas = [1, 2, 4, 8, 16]
"""
STACKS = 20


def profile(model, name, value, spread=None):
    """With a spread, that one constant is uncertain and all others are known."""
    text = f'model = "{model}"\n[constants]\n{name} = {value}\n'
    if spread is None:
        return text
    listed = call("models", model).stdout.split("constants: set by a profile\n")[1]
    names = re.findall(r"^  (\w+)", listed.split("\n\n")[0], re.M)
    rows = [[0.0] * i + [spread ** 2 if one == name else 0.0] for i, one in enumerate(names)]
    return text + f"[covariance]\nconstants = {names}\nrows = {rows}\n"


def reruns(folder, sweep, model, name, value, spread, question):
    """The winner on stacks at evenly spaced quantiles of the constant."""
    for i in range(STACKS):
        factor = math.exp(spread * NormalDist().inv_cdf((i + 0.5) / STACKS))
        write(folder / "stack.toml", profile(model, name, min(1, value * factor)))
        yield next(iter(ask("best", make_cube(folder, sweep, "--force"), *question)), None)


def plan_of(row):
    return row and {name.removeprefix("best_"): row[name] for name in row
                    if name.startswith("best_") or name == "gpus_per_island"}


def check_against_reruns(folder, sweep, constant, question):
    write(folder / "stack.toml", profile(*constant))
    [winner] = ask("best", make_cube(folder, sweep, "--force"), *question)
    plans = [plan_of(row) for row in reruns(folder, sweep, *constant, question)]
    share = plans.count(plan_of(winner)) / STACKS
    assert 0.1 < share < 0.9
    assert winner["stays_best"] == pytest.approx(share, abs=0.1)
    runner_up = {name: str(value) for name, value in plan_of(winner).items()}
    runner_up |= dict(word.split("=") for word in winner["runner_up"].split())
    others = [{name: f"{value}" for name, value in plan.items()} for plan in plans
              if plan and plan != plan_of(winner)]
    assert others.count(runner_up) >= max(map(others.count, others)) - 1
    return winner


def test_a_deadline_and_the_layouts_of_each_cell_give_rivals(tmp_path):
    constant = ("training", "nic_efficiency", 0.2, 0.8)
    write(tmp_path / "stack.toml", profile(*constant))
    [middle] = ask("best", make_cube(tmp_path, TRAINING), "--minimize", "cost_usd", "--at",
                   "gpus_per_island=32")
    question = ["--minimize", "cost_usd", "--where", f"wall_days <= {1.02 * middle['wall_days']}"]
    assert check_against_reruns(tmp_path, TRAINING, constant, question)["disqualified"] > 0


def serving_near_its_target(folder, constant, margin, *options):
    write(folder / "stack.toml", profile(*constant))
    pair = ask("eval", "serving", "llm=llama-3.1-8b", "concurrency=64", "replicas=2",
               f"profile={folder / 'stack.toml'}", *options)
    return SERVING.format(target=margin * pair["tpot_p99_ms"])


def test_a_plan_that_just_misses_its_target_wins_on_a_faster_stack(tmp_path):
    constant = ("serving", "weight_efficiency", 0.6, 0.1)
    sweep = serving_near_its_target(tmp_path, constant, 0.98)
    winner = check_against_reruns(tmp_path, sweep, constant, ["--minimize", "gpus"])
    assert (winner["best_replicas"], winner["runner_up"]) == (4, "replicas=2")


def test_a_cube_of_events_is_judged_from_its_own_values(tmp_path):
    constant = ("serving", "weight_efficiency", 0.6, 0.1)
    sweep = serving_near_its_target(tmp_path, constant, 1.01, "--fidelity", "event")
    [winner] = ask("best", make_cube(tmp_path, sweep, "--fidelity", "event"), "--minimize", "gpus")
    assert (winner["best_replicas"], winner["runner_up"]) == (2, "replicas=4")
    assert 0.3 < winner["stays_best"] < 0.85


def test_each_group_is_judged_and_a_changed_input_is_a_reason(tmp_path):
    write(tmp_path / "stack.toml", profile("training", "nic_efficiency", 0.5, 1e-4))
    question = ["best", make_cube(tmp_path, TRAINING), "--minimize", "cost_usd"]
    rows = ask(*question, "--per", "gpus_per_island", "--top", 1)
    assert [row["stays_best"] for row in rows] == [1, 1, 1]
    assert [row["stays_best"] for row in ask(*question, "--top", 2)] == [1, None]
    assert "stays the best on 100%" in call(*question).stdout
    write(tmp_path / "stack.toml", profile("training", "nic_efficiency", 0.6))
    assert ask(*question)[0]["stays_best"] is None
    assert "unknown, because the input file" in " ".join(call(*question).stdout.split())

"""Questions to a cube, against NumPy and pandas on the same cube."""

import csv
import io
import itertools
import json
import shlex

import numpy as np
import pytest
from driver import CANDIDATES, MIXED, SEARCHED, TOY, ask, call, frame_of, make_cube, refusal

AXES = ["islands", "gpus_per_island", "wan_bandwidth", "sequence_parallel", "fleet"]


@pytest.fixture(scope="module")
def cube(tmp_path_factory):
    return make_cube(tmp_path_factory.mktemp("cube"), SEARCHED)


@pytest.fixture(scope="module")
def cells(cube):
    return frame_of(cube)


def places(rows, axes=AXES):
    rows = rows.to_dict("records") if hasattr(rows, "to_dict") else rows
    return [[row[axis] for axis in axes] for row in rows]


def test_best_ranks_as_a_stable_sort_does_across_chunks(tmp_path):
    cube = make_cube(tmp_path, MIXED.replace("[derived]", CANDIDATES + "[derived]"))
    cells = frame_of(cube)
    axes = AXES + ["tp", "pp", "vpp", "sharding", "recompute"]
    expected = cells.query("wall_days <= 300").sort_values("cost_usd", kind="stable").head(40)
    assert expected.cost_usd.duplicated().any()
    found = ask("best", cube, "--minimize", "cost_usd", "--where", "wall_days <= 300", "--top", 40)
    assert places(found, axes) == places(expected, axes)
    assert places(ask("export", cube), axes) == places(cells, axes)


def test_best_per_axis_at_a_value(cube, cells):
    chosen = cells.query("status == 'ok' and wan_bandwidth == 10 and fleet == 'a100'")
    expected = cells.loc[chosen.groupby("islands").tokens_per_s.idxmax()]
    assert places(ask("best", cube, "--maximize", "tokens_per_s", "--per", "islands", "--at",
                      "wan_bandwidth=1.25 GB/s", "--at", "fleet=a100")) == places(expected)


def test_best_within_a_margin_then_by_another_metric(cube, cells):
    near = cells[cells.cost_usd <= cells.cost_usd.min() * 1.05]
    found = ask("best", cube, "--minimize", "cost_usd", "--within", "5%", "--then-minimize",
                "wall_days")
    assert places(found) == places(cells.loc[[near.wall_days.idxmin()]])
    assert len(ask("best", cube, "--minimize", "cost_usd", "--within", "5%")) == len(near)


def test_questions_take_fixed_numbers_and_coordinates_as_tables_print_them(cube, cells):
    found = ask("export", cube, "--where", "global_batch * seq_len > 1e7", "--at",
                "wan_bandwidth=0.282 Gb/s")
    assert places(found) == places(cells.query("islands == 3 and 0.28 < wan_bandwidth < 0.29"))


def test_best_warns_only_at_an_end_that_could_move(tmp_path):
    cube = make_cube(tmp_path, "model = 'toy'\naxes = { x = [0, 3, 5], y = [1, 2, 4] }",
                     program=TOY)
    assert call("best", cube, "--minimize", "distance").stderr == ""
    warnings = call("best", cube, "--minimize", "sum").stderr
    assert "y = 1 is the lower end" in warnings and "x =" not in warnings


def test_no_feasible_plan_counts_the_cells_of_each_limit(tmp_path):
    cube = make_cube(tmp_path, """model = "toy"
        require = ["x != 1"]
        fixed = { y = 2, limit = 5 }
        axes.x = [0, 1, 2, 3, 4, 5]""", program=TOY)
    done = call("best", cube, "--minimize", "sum", "--where", "sum >= 9", "--format", "json")
    assert done.stdout == "[]\n"
    assert done.stderr.splitlines() == [
        "no feasible plan among 6 cells:",
        "  in 3 cells, x * y exceeds the limit (the nearest has 6 against 5)",
        "  in 2 cells, the plan misses sum >= 9 (the nearest has 4 against 9)",
        "  in 1 cell, the plan misses x != 1"]


@pytest.mark.parametrize("along, seen", [("wan_bandwidth", "bottleneck"),
                                         ("gpus_per_island", "plan")])
def test_regimes_are_the_differences_between_neighbours(cube, cells, along, seen):
    others = [axis for axis in AXES if axis != along]
    plan = [name for name in cells if name.startswith("best_")]
    changes, crossings = [], []
    for place, line in cells.groupby(others, sort=False):
        rows = line.to_dict("records")
        for a, b in zip(rows, rows[1:]):
            both_ok = a["status"] == b["status"] == "ok"
            kinds = {"feasibility": a["status"] != b["status"],
                     "bottleneck": both_ok and a["bottleneck"] != b["bottleneck"],
                     "plan": both_ok and any(a[name] != b[name] for name in plan)}
            changes += [[*place, kind, a[along], b[along]] for kind in kinds if kinds[kind]]
            if b["wall_days"] < 200 and not a["wall_days"] < 200:
                crossings.append([*place, a[along], b[along]])
    assert {change[-3] for change in changes} >= {"feasibility", seen}
    found = ask("regimes", cube, "--along", along)
    assert places(found, others + ["change", "before", "after"]) == changes
    found = ask("regimes", cube, "--along", along, "--when", "wall_days < 200")
    assert places(found, others + ["before", "after"]) == crossings


def test_regimes_says_so_when_there_is_none(cube):
    assert "no change" in call("regimes", cube, "--along", "wan_bandwidth", "--at",
                               "islands=1").stderr


def test_export_gives_the_stored_values_exactly(cube, cells):
    rows = list(csv.DictReader(io.StringIO(call("export", cube).stdout)))
    assert [row["status"] for row in rows] == list(cells.status)
    for name, dtype in [("cost_usd", "f4"), ("wan_bandwidth", "f8"), ("global_batch", "f8")]:
        values = np.array([row[name] or "nan" for row in rows], dtype)
        np.testing.assert_array_equal(values, cells[name])
    assert places(ask("export", cube, "--at", "islands=2", "--where", "best_sharding == zero3")
                  ) == places(cells.query("islands == 2 and best_sharding == 'zero3'"))


@pytest.mark.parametrize("args, message", [
    (["best", "--minimize", "cost"], "did you mean cost_usd?"),
    (["best"], "--minimize or --maximize"),
    (["best", "--minimise", "mfu"], "did you mean --minimize?"),
    (["best", "--minimize", "mfu", "--within", "2"], "such as 2%"),
    (["export", "--at", "wan_bandwidth=11 Gb/s"], "the nearest value is 10 Gb/s"),
    (["export", "--at", "wan_bandwidth=10"], "needs a unit"),
    (["export", "--where", "islands = 2"], "write =="),
    (["regimes", "--along", "island"], "did you mean islands?"),
])
def test_bad_questions_are_refused(cube, args, message):
    assert message in refusal(args[0], cube, *args[1:])


@pytest.fixture(scope="module")
def tied(tmp_path_factory):
    """Many chunks, with infeasible cells and ties."""
    cube = make_cube(tmp_path_factory.mktemp("tied"),
                     MIXED.replace("[derived]", CANDIDATES + "[derived]"))
    return cube, frame_of(cube), AXES + ["tp", "pp", "vpp", "sharding", "recompute"]


@pytest.mark.parametrize("goals", [{"cost_usd": 1, "tokens_per_s": -1},
                                   {"memory_gb": 1, "wall_days": 1},
                                   {"cost_usd": 1, "memory_gb": 1, "mfu": -1}])
def test_pareto_is_the_cells_that_no_other_beats(tied, goals):
    cube, cells, axes = tied
    ok = cells.query("status == 'ok' and wall_days < 2000")
    scores = ok[list(goals)].to_numpy(float) * list(goals.values())
    beaten = np.array([((scores <= s).all(1) & (scores < s).any(1)).any() for s in scores])
    front = scores[~beaten]
    near = np.array([(s <= front + 0.03 * abs(front)).all(1).any() for s in scores])
    options = [word for name, sign in goals.items()
               for word in ("--minimize" if sign > 0 else "--maximize", name)]

    def found(*more):
        return ask("pareto", cube, *options, "--where", "wall_days < 2000", *more)

    assert ok[~beaten].duplicated(list(goals)).any() and near.sum() > len(front)
    assert sorted(places(found(), axes)) == sorted(places(ok[~beaten], axes))
    assert sorted(places(found("--distinct"), axes)) == sorted(
        places(ok[~beaten].drop_duplicates(list(goals)), axes))
    wider = found("--within", "3%")
    assert sorted(places(wider, axes)) == sorted(places(ok[near], axes))
    assert sum(row["on_front"] for row in wider) == len(front)


def test_each_plan_comes_with_a_command_that_gives_its_figures_from_anywhere(tmp_path):
    folder = tmp_path / "it's $here"
    folder.mkdir()
    (folder / "my gpu.toml").write_text(call("catalog", "gpus", "h200").stdout)
    cube = make_cube(folder, SEARCHED.replace('"h100-sxm"', '"my gpu.toml"'))
    for row in ask("best", cube, "--minimize", "wall_days", "--per", "fleet"):
        answer = ask(*shlex.split(row["command"])[1:])
        assert np.float32(answer["cost_usd"]) == np.float32(row["cost_usd"])
    printed = call("best", cube, "--minimize", "wall_days", "--top", 1).stdout
    words = shlex.split(printed.split("To explain it:")[1].replace("\\\n", " "))
    assert words == shlex.split(ask("best", cube, "--minimize", "wall_days")[0]["command"])


def test_tables_fit_the_terminal_and_lose_no_column(tied):
    cube, cells, axes = tied
    for question in (["pareto", "--minimize", "cost_usd", "--minimize", "wall_days"],
                     ["best", "--minimize", "cost_usd"], ["regimes", "--along", "islands"]):
        text = call(question[0], cube, *question[1:]).stdout
        assert max(map(len, text.splitlines())) <= 100
        assert all(axis in text for axis in axes if axis not in question)


def test_scaling_is_growth_against_the_first_feasible_cell(cube, cells):
    rows = ask("scaling", cube, "--along", "gpus_per_island", "--threshold", "60%")
    others = [axis for axis in AXES if axis != "gpus_per_island"]
    lines = {key: line for key, line in cells.query("status == 'ok'").groupby(others, sort=False)}
    assert len(rows) == sum(map(len, lines.values()))
    for key, found in itertools.groupby(rows, lambda row: tuple(row[axis] for axis in others)):
        found, line = list(found), lines[key]
        size, speed, cost = (line[name].to_numpy(float)
                             for name in ("gpus_per_island", "tokens_per_s", "cost_usd"))
        efficiency = speed / speed[0] / (size / size[0])
        assert [row["efficiency"] for row in found] == pytest.approx(efficiency)
        assert [row["marginal_cost"] for row in found[1:]] == pytest.approx(
            np.diff(cost) / np.diff(speed))
        assert [row["knee"] for row in found] == list((efficiency < 0.6) & (
            np.cumsum(efficiency < 0.6) == 1))
    assert any(row["knee"] for row in rows)


def test_sensitivity_is_the_spread_along_each_axis_alone(cube, cells):
    rows = ask("sensitivity", cube, "--metric", "cost_usd")
    for row in rows:
        lines = cells.groupby([axis for axis in AXES if axis != row["axis"]]).cost_usd
        ratios = (lines.max().astype(float) / lines.min())[lines.count() > 1]
        assert (row["lines"], row["typical_ratio"], row["greatest_ratio"]) == pytest.approx(
            (len(ratios), np.exp(np.log(ratios).mean()), ratios.max()))
    assert len(rows) == len(AXES) and rows == sorted(rows, key=lambda row: -row["typical_ratio"])


TOY_LINE = """model = "toy"
fixed = { x = 4, limit = 42 }
axes.y = [1, 7, 20]
"""


def test_crossings_are_where_algebra_puts_them(tmp_path):
    # The toy's bottleneck turns where y passes x, and it is infeasible where x * y passes limit.
    cube = make_cube(tmp_path, TOY_LINE, program=TOY)
    rows = ask("regimes", cube, "--along", "y", "--refine", program=TOY)
    assert [(row["change"], row["crossing"]) for row in rows] == [
        ("bottleneck", pytest.approx(4)), ("feasibility", pytest.approx(10.5))]
    assert ask("regimes", cube, "--along", "y", "--refine", "--when", "sum > 9.25",
               program=TOY)[0]["crossing"] == pytest.approx(5.25)


def test_a_held_plan_crosses_elsewhere_than_one_optimised_anew(tmp_path):
    # The greatest x with x * y <= 42 wins: 8 at y = 5, 6 up to y = 7, and 4 up to 10.5.
    cube = make_cube(tmp_path, """model = "toy"
        fixed.limit = 42
        axes.y = [5, 9]
        optimize = { maximize = "sum", over = { x = [4, 6, 8] } }""", program=TOY)

    def crossings(*options):
        return [(row["from"], row["to"], row["crossing"])
                for row in ask("regimes", cube, "--along", "y", *options, program=TOY)]

    assert crossings("--refine")[1:] == [("x=8", "x=6", pytest.approx(5.25)),
                                         ("x=6", "x=4", pytest.approx(7))]
    assert crossings("--refine")[0][2] == pytest.approx(6)
    assert [row[2] for row in crossings("--hold-plan")] == [None, None]
    cube = make_cube(tmp_path, """model = "toy"
        axes.y = [0, 30]
        optimize = { minimize = "abs(sum - 12)", over = { x = [2, 8] } }""", name="b", program=TOY)
    # x = 8 is best until y = 7, and then x = 2.
    assert [crossings(option)[0][2] for option in ("--refine", "--hold-plan")] == (
        pytest.approx([7, 8]))


def test_refining_refuses_a_changed_input_and_needs_no_sweep_file(tmp_path):
    profile = tmp_path / "ours.toml"
    profile.write_text('model = "training"\n[constants]\nwan_efficiency = 0.5\n')
    cube = make_cube(tmp_path, """model = "training"
        fixed = { llm = "llama-3.1-8b", tp = 2, islands = 2, profile = "ours.toml" }
        axes.wan_bandwidth = ["10 Mb/s", "400 Gb/s"]""")
    (tmp_path / "cube.toml").unlink()
    question = ["regimes", cube, "--along", "wan_bandwidth", "--refine"]
    row, = ask(*question)
    assert [ask("eval", "training", "llm=llama-3.1-8b", "tp=2", "islands=2", f"profile={profile}",
                f"wan_bandwidth={row[side]} Gb/s")["bottleneck"]
            for side in ("last_before", "crossing")] == ["wan", "compute"]
    assert row["crossing"] == pytest.approx(row["last_before"], rel=1e-6)
    profile.write_text(profile.read_text().replace("0.5", "0.6"))
    assert "ours.toml has changed" in refusal(*question)


@pytest.mark.parametrize("question", [
    ["best", "--minimize", "sum"], ["best", "--minimize", "sum", "--at", "y=2"],
    ["pareto", "--minimize", "sum", "--minimize", "distance"], ["regimes", "--along", "x"],
    ["scaling", "--along", "x", "--metric", "sum"], ["sensitivity", "--metric", "sum"]])
def test_failed_cells_are_counted_aloud_and_never_win(tmp_path, question):
    cube = make_cube(tmp_path, """model = "toy"
        fixed.throw_at = 1
        axes = { x = [3, 2, 1], y = [2, 5] }""", program=TOY)
    done = call(question[0], cube, *question[1:], "--format", "json", program=TOY)
    assert ("1 of 3 cells" if "--at" in question else "2 of 6 cells") + " failed" in done.stderr
    assert all(row.get("x") != 1 for row in json.loads(done.stdout))


def test_a_long_answer_keeps_its_order_and_every_digit_in_each_format(tmp_path):
    cube = make_cube(tmp_path, MIXED.replace("[derived]", CANDIDATES + "[derived]"))
    cells = frame_of(cube)
    assert len(cells) > 20_000  # Threads write all but the first few thousand rows.
    as_csv = list(csv.DictReader(io.StringIO(call("export", cube, "--format", "csv").stdout)))
    for rows in as_csv, ask("export", cube):
        assert [row["sharding"] for row in rows] == cells.sharding.tolist()
        np.testing.assert_array_equal(np.float32([row["cost_usd"] or "nan" for row in rows]),
                                      cells.cost_usd)

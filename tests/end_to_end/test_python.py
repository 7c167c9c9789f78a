"""The Python package, against the command line and other people's readers of cubes."""

import dataclasses
import functools
import random
import re
import signal
import subprocess
import sys
import threading
import time
from typing import Literal

import h5py
import numpy as np
import pandas as pd
import pytest
import xarray as xr
from driver import (BUILD, ENVIRONMENT, MIXED, ROOT, SANITIZED, SEARCHED, ask, call, cells_done,
                    contents, frame_of, make_cube, refusal, wait_until, write)

if SANITIZED:
    pytest.skip("the interpreter is not built with the sanitizer", allow_module_level=True)
sys.path.insert(0, str(BUILD / "python"))
import isopleth  # noqa: E402

pytestmark = pytest.mark.filterwarnings("ignore:.*end of its range")
WITH_PACKAGE = {**ENVIRONMENT, "PYTHONPATH": str(BUILD / "python"), "MPLBACKEND": "agg"}
MANUAL = re.findall(r"```python\n(.*?)```", (ROOT / "docs/guides/use-python.md").read_text(), re.S)
PLAN = {"llm": "llama-3.1-70b", "gpus_per_island": 256, "tp": 4, "pp": 4}
EVENTS = {"model": "training", "fixed": {"llm": "llama-3.1-8b", "gpus_per_island": 64, "tp": 2},
          "axes": {"pp": [2, 4], "micro_batch": [1, 2]}}


def python(folder, text, ranks=None):
    launcher = ["mpirun", "-n", str(ranks)] if ranks else []
    done = subprocess.run([*launcher, sys.executable, write(folder / "script.py", text)],
                          cwd=folder, env=WITH_PACKAGE, capture_output=True, text=True, timeout=120)
    assert done.returncode == 0, done.stderr
    return done.stdout


def words(values):
    return [f"{name}={value}" for name, value in values.items()]


def assert_same_rows(frame, rows):
    assert len(rows) > 0
    pd.testing.assert_frame_equal(frame.fillna(np.nan), pd.DataFrame(rows).fillna(np.nan),
                                  check_dtype=False, rtol=1e-11)


@pytest.fixture(scope="module")
def searched(tmp_path_factory):
    return make_cube(tmp_path_factory.mktemp("searched"), SEARCHED)


@pytest.mark.parametrize("model, values", [
    ("training", PLAN), ("training", {**PLAN, "gpus_per_island": 4}),
    ("serving", {"llm": "llama-3.1-8b", "concurrency": 8, "prefix_cache": False})])
def test_evaluate_gives_the_json_of_eval(model, values):
    assert isopleth.evaluate(model, **values) == pytest.approx(ask("eval", model, *words(values)))


def test_each_row_of_a_frame_is_its_own_evaluation():
    draw = random.Random(1)
    options = {"tp": [1, 2, 4, 8, 3], "pp": [1, 2, None], "gpu": ["h100-sxm", "A100-80GB", ""],
               "sequence_parallel": [True, False], "gpus_per_island": [64, 256]}
    rows = [{name: draw.choice(values) for name, values in options.items()} for _ in range(60)]
    points = pd.DataFrame(rows, index=[f"r{i}" for i in range(60)]).assign(note="=mine")
    frame = isopleth.evaluate_points("training", points, llm="llama-3.1-70b", pp=4)
    pd.testing.assert_frame_equal(frame[points.columns], points)
    assert set(frame.status) == {"ok", "infeasible"}
    for row, (_, got) in zip(rows, frame.iterrows()):
        given = {name: value for name, value in row.items() if value not in (None, "")}
        wanted = isopleth.evaluate("training", **{"llm": "llama-3.1-70b", "pp": 4, **given})
        for name in ["status", "reason", "bottleneck", "cost_usd", "step_time_s"]:
            assert (None if pd.isna(got[name]) else got[name]) == wanted[name]


def test_a_frame_may_be_empty_or_have_units_in_its_headers():
    assert len(isopleth.evaluate_points("training", pd.DataFrame({"tp": []}), **PLAN)) == 0
    plan = {**PLAN, "islands": 2}
    frame = isopleth.evaluate_points("training", {"WAN bandwidth [Mb/s]": [500]}, **plan)
    wanted = isopleth.evaluate("training", wan_bandwidth="0.5 Gb/s", **plan)
    assert frame.cost_usd[0] == wanted["cost_usd"]


def test_bad_input_raises_the_programs_message(tmp_path):
    with pytest.raises(isopleth.InputError) as raised:
        isopleth.evaluate("training", tpp=4)
    assert refusal("eval", "training", "tpp=4") == f"isopleth: {raised.value}\n"
    with pytest.raises(isopleth.InputError, match="row 1: tp"):
        isopleth.evaluate_points("training", pd.DataFrame({"tp": [1, -2]}), llm="llama-3.1-8b")
    with pytest.raises(isopleth.InputError, match="did you mean axes"):
        isopleth.run({"model": "training", "axis": {"tp": [1]}}, tmp_path / "cube.h5")
    with pytest.raises(isopleth.InputError, match="missing.h5"):
        isopleth.open(tmp_path / "missing.h5")


def test_runs_in_one_process_make_the_programs_cube(tmp_path, searched):
    sweep = searched.with_suffix(".toml")
    for threads in (1, 2):
        cube = tmp_path / f"{threads}.h5"
        assert isopleth.run(sweep, cube, threads=threads)["finished"]
        assert contents(cube) == contents(searched)
    isopleth.run(sweep, tmp_path / "children.h5", cell_time_limit=60)
    assert contents(tmp_path / "children.h5") == contents(searched)


def test_a_dict_is_a_sweep(tmp_path):
    import tomllib
    tables = tomllib.loads(MIXED)
    tables["axes"]["islands"] = np.arange(1, 4)
    isopleth.run(tables, tmp_path / "dict.h5", set={"tp": [2, 4], "pp": 4, "recompute": "full"})
    wanted = make_cube(tmp_path, MIXED, "--set", "tp=[2, 4]", "--set", "pp=4", "--set",
                       "recompute=full")
    assert contents(tmp_path / "dict.h5") == contents(wanted)
    assert isopleth.plan(tables)["cells"] == 3 * 5 * 10 * 2 * 2
    at = {"islands": 2, "gpus_per_island": 256, "tp": 4, "fleet": "a100"}
    cube = isopleth.open(tmp_path / "dict.h5")
    assert_same_rows(cube.regimes("wan_bandwidth", refine=True, at=at),
                     ask("regimes", wanted, "--along", "wan_bandwidth", "--refine",
                         *[f"--at={word}" for word in words(at)]))


@pytest.mark.parametrize("question, options", [
    ("best", {"minimize": "cost_usd", "where": "wall_days <= 300", "per": "islands"}),
    ("best", {"maximize": "tokens_per_s", "top": 3}),
    ("best", {"minimize": "cost_usd", "within": "5%", "then_minimize": "wall_days"}),
    ("pareto", {"minimize": "cost_usd", "maximize": "tokens_per_s"}),
    ("regimes", {"along": "wan_bandwidth"}),
    ("scaling", {"along": "gpus_per_island", "threshold": "80%"}),
    ("sensitivity", {"metric": "cost_usd"}),
    ("export", {"where": "islands == 2"})])
def test_questions_give_the_programs_rows(searched, question, options):
    flags = [f"--{name.replace('_', '-')}={value}" for name, value in options.items()]
    assert_same_rows(getattr(isopleth.open(searched), question)(**options),
                     ask(question, searched, *flags))


def test_a_row_of_an_answer_names_its_cell(searched):
    cube = isopleth.open(searched)
    best = cube.best(minimize="cost_usd", where="islands > 1")
    assert best.gpus_per_island.dtype == np.int64
    cell = cube.export(at={axis: best[axis][0] for axis in cube.to_xarray().dims})
    assert list(cell.cost_usd) == list(best.cost_usd)


def test_xarray_has_names_and_the_files_numbers(searched):
    with h5py.File(searched), xr.open_dataset(searched):
        data = isopleth.open(searched).to_xarray()
    assert list(data.fleet.values) == ["new h100", "a100"]
    assert data.wan_bandwidth.units == "Gb/s"
    frame = data.to_dataframe(dim_order=data.status.dims).reset_index()
    wanted = frame_of(searched)
    assert set(wanted.status) == {"ok", "infeasible"}
    for name in ["status", "reason", "bottleneck", "best_sharding"]:
        assert list(frame[name]) == list(wanted[name])
    np.testing.assert_array_equal(frame.cost_usd, wanted.cost_usd)


def test_a_damaged_cube_leaves_the_process_whole(tmp_path, searched):
    whole, draw, refused = searched.read_bytes(), random.Random(2), 0
    wanted = isopleth.open(searched).best(minimize="cost_usd").cost_usd[0]
    for _ in range(150):
        start = draw.randrange(len(whole) - 64)
        (tmp_path / "bad.h5").write_bytes(whole[:start] + draw.randbytes(64) + whole[start + 64:])
        try:
            best = isopleth.open(tmp_path / "bad.h5").best(minimize="cost_usd")
            assert best.cost_usd[0] == wanted
        except isopleth.InputError:
            refused += 1
    assert refused > 20


def test_validate_search_calibrate_and_atlas(tmp_path):
    found = isopleth.validate(EVENTS, tmp_path / "v.h5", metric="step_time_s", tolerance=1e-9)
    assert found["within_tolerance"] is False
    isopleth.open(tmp_path / "v.h5").atlas(tmp_path / "page.html", title="My own study")
    assert "My own study" in (tmp_path / "page.html").read_text()

    goals = {"search": {"minimize": ["cost_usd", "memory_gb"]}}
    assert isopleth.search({**EVENTS, **goals}, tmp_path / "s.h5", budget=3)["tried"] == 3

    runs = pd.DataFrame({"tp": [2, 4, 8, 2, 4, 8], "pp": [1, 1, 1, 2, 2, 2]})
    fixed = {"llm": "llama-3.1-8b", "gpus_per_island": 64}
    slower = 1.2 * isopleth.evaluate_points("training", runs, **fixed).step_time_s
    profile = tmp_path / "profile.toml"
    measured = runs.assign(measured_step_time_s=slower)
    isopleth.calibrate("training", measured, output=profile, **fixed)
    fitted = isopleth.evaluate_points("training", runs, profile=profile, **fixed).step_time_s
    np.testing.assert_allclose(fitted, slower, rtol=0.05)


def test_a_function_is_a_model(tmp_path):
    @isopleth.model(metrics=["area", "sides"])
    def tile(width: float, count: int = 2, shape: Literal["square", "half"] = "square",
             framed: bool = False):
        assert (type(count), type(framed)) == (int, bool)
        if width == 3:
            raise KeyError("three")
        return None if width > 3 else {"area": width**2 * count / (1 + (shape == "half")),
                                       "sides": 4}

    assert isopleth.evaluate(tile, width=2, shape="half")["area"] == 4
    sweep = {"model": tile, "axes": {"width": range(1, 5), "shape": ["square", "half"]}}
    with pytest.warns(UserWarning, match="KeyError: 'three'"):
        counts = isopleth.run(sweep, tmp_path / "cube.h5", threads=2)
    assert (counts["ok"], counts["failed"], counts["infeasible"]) == (4, 2, 2)
    area = isopleth.open(tmp_path / "cube.h5").to_xarray().area
    assert area.sel(width=[1, 2]).values.tolist() == [[2, 1], [8, 4]]
    with pytest.raises(isopleth.InputError, match="child processes"):
        isopleth.run(sweep, tmp_path / "limited.h5", cell_time_limit=1)


def test_results_of_an_edited_function_are_never_reused(tmp_path):
    def scaled(prices):
        @isopleth.model("y")
        def price(x):
            return x * prices["h100"]
        return {"model": price, "axes": {"x": [1, 2]}}

    assert isopleth.run(scaled({"h100": 2}), tmp_path / "cube.h5")["evaluated"] == 2
    assert isopleth.run(scaled({"h100": 2}), tmp_path / "cube.h5")["evaluated"] == 0
    with pytest.raises(isopleth.InputError, match="version"):
        isopleth.run(scaled({"h100": 3}), tmp_path / "cube.h5")


@pytest.mark.parametrize("before, after", [
    ("K = np.int64(3)", "K = np.int64(4)"),
    ("K = np.array([1, 2])", "K = np.array([1, 3])"),
    ("K = {1, 2}", "K = {1, 3}"),
    ("K = Costs(1)", "K = Costs(2)"),
    ("K = functools.cache(lambda: 1)", "K = functools.cache(lambda: 2)"),
    ("K = functools.partial(max, 1)", "K = functools.partial(max, 2)"),
    ("K = lambda a, b: a - b", "K = lambda b, a: b - a"),
])
def test_a_function_s_version_follows_what_it_names(before, after):
    def version(line):
        names = {"np": np, "functools": functools,
                 "Costs": dataclasses.make_dataclass("Costs", ["price"])}
        exec(f"{line}\ndef f(x): return K", names)
        return isopleth.model("y")(names["f"]).version

    assert version(before) == version(before) != version(after)


def test_a_function_s_exception_names_its_line_and_ctrl_c_is_no_failure():
    @isopleth.model("y")
    def inverse(x):
        if x == 2:
            signal.raise_signal(signal.SIGINT)
        return 1 / x

    with pytest.raises(RuntimeError, match=r"ZeroDivisionError.*\(in inverse, line \d+\)"):
        isopleth.evaluate(inverse, x=0)
    with pytest.raises(KeyboardInterrupt):
        isopleth.evaluate(inverse, x=2)
    with pytest.raises(KeyboardInterrupt):
        isopleth.evaluate_points(inverse, pd.DataFrame({"x": [1, 2, 3]}))


def test_an_unfinished_run_can_be_inspected_and_assembled(tmp_path):
    @isopleth.model("y", typical_time=0.02, version=1)
    def slow(x):
        time.sleep(0.02)
        return x

    path = tmp_path / "cube.h5"
    sweep = {"model": slow, "axes": {"x": range(5000)}}
    assert not isopleth.run(sweep, path, time_limit=0.5, set=None)["finished"]
    done = isopleth.open(path).info()["ok"]
    assert 0 < done < 5000
    isopleth.assemble(path, tmp_path / "part.h5")
    part = isopleth.open(tmp_path / "part.h5")
    assert part.to_xarray().y.count() == done
    first = part.best(minimize=["y"], where=None).y[0]
    assert part.export(at={"x": xr.DataArray(first)}).y.tolist() == [first]


SLOW = """
import time, isopleth

@isopleth.model("y", typical_time=0.01)
def slow(x):
    time.sleep(0.01)
    return x * x

def run():
    return isopleth.run({"model": slow, "axes": {"x": range(600)}}, "cube.h5", threads=2)
"""


def test_ctrl_c_stops_a_run_that_the_same_process_resumes(tmp_path):
    script = write(tmp_path / "script.py", SLOW + """
try:
    run()
except KeyboardInterrupt:
    print(run()["evaluated"])
""")
    with subprocess.Popen([sys.executable, script], cwd=tmp_path, env=WITH_PACKAGE,
                          stdout=subprocess.PIPE, text=True,
                          preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)) as child:
        wait_until(lambda: cells_done(tmp_path / "cube.h5") > 0)
        child.send_signal(signal.SIGINT)
        assert 0 < int(child.communicate(timeout=60)[0]) < 600
    assert child.returncode == 0
    np.testing.assert_array_equal(frame_of(tmp_path / "cube.h5").y, np.arange(600)**2)


def test_other_threads_go_on_and_progress_is_told():
    ticks, reports, done = [], [], threading.Event()

    def tick():
        while not done.is_set():
            ticks.append(len(reports))
            time.sleep(0.001)

    def stop_after_three(count, total):
        reports.append((count, total))
        if len(reports) == 3:
            raise TimeoutError

    thread = threading.Thread(target=tick)
    thread.start()
    points = pd.DataFrame({"global_batch": 64 * np.arange(16, 20016)})
    with pytest.raises(TimeoutError):
        isopleth.evaluate_points("training", points, fidelity="event", progress=stop_after_three,
                                 **PLAN)
    done.set()
    thread.join()
    assert ticks.count(2) > 2
    assert 0 < reports[2][0] < reports[2][1] == 20000


def test_ranks_share_a_function_and_run_again(tmp_path):
    printed = python(tmp_path, """
import os, time, isopleth

@isopleth.model("rank", typical_time=0.01, version=1)
def who(x):
    time.sleep(0.01)
    return int(os.environ["OMPI_COMM_WORLD_RANK"])

try:
    isopleth.run({"model": who, "axes": {"z": [1]}}, "bad.h5")
except isopleth.InputError:
    os.write(1, b"refused ")
for name in "ab":
    ran = isopleth.run({"model": who, "axes": {"x": range(100)}}, name + ".h5")
    os.write(1, f"{bool(ran)} ".encode())
""", ranks=3)
    assert sorted(printed.split()) == ["False"] * 4 + ["True"] * 2 + ["refused"] * 3
    for name in "ab":
        assert set(frame_of(tmp_path / f"{name}.h5")["rank"]) >= {1, 2}


def test_the_manual_goes_from_a_sweep_to_a_plot(tmp_path):
    assert len(MANUAL[0].splitlines()) <= 20
    assert "cost_usd" in python(tmp_path, MANUAL[0])
    assert (tmp_path / "islands.png").read_bytes().startswith(b"\x89PNG")


def test_the_manuals_function_finds_youngs_interval(tmp_path):
    python(tmp_path, MANUAL[1])
    best = ask("best", tmp_path / "checkpoints.h5", "--minimize", "lost_fraction", "--per", "disk")
    assert [row["interval"] for row in best] == pytest.approx(
        [(2 * write_time * 36000)**0.5 for write_time in (20, 300)], abs=50)
    assert call("--version").stdout.split() == ["isopleth", isopleth.__version__]


def test_a_suggested_frame_goes_to_calibrate(tmp_path):
    runs = isopleth.suggest({"model": "training", "fixed": PLAN}, runs=2, max_gpus=8)
    assert list(runs.gpus_per_island) == [8, 8] and runs.measured_step_time_s.isna().all()
    runs["measured_step_time_s"] = isopleth.evaluate_points("training", runs).step_time_s
    assert isopleth.calibrate("training", runs, output=tmp_path / "ours.toml")["rows"] == 2


def test_a_recommended_plan_is_launched_and_read_back(tmp_path):
    job = {"llm": "llama-3.1-8b", "global_batch": 64}
    pick = isopleth.recommend("training", output=tmp_path, gpu=["h200", "a100-80gb"], gpus=8,
                              progress=False, **job).iloc[0]
    back = isopleth.evaluate("training", from_file=tmp_path / "launch.sh", fidelity="event")
    assert back["step_time_s"] == pytest.approx(pick["step_time_s"])
    assert "vllm serve" in isopleth.launch("serving", llm="llama-3.1-8b", engine="vllm")

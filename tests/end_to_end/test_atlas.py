"""The atlas in headless Chromium, against the cube as xarray reads it."""

import json
import os
import re
import shlex
import shutil
import time
from contextlib import contextmanager

import numpy as np
import pandas as pd
import pytest
from selenium import webdriver
from selenium.webdriver.chrome.service import Service
from selenium.webdriver.common.by import By
from selenium.webdriver.support.ui import Select, WebDriverWait

from driver import ROOT, SEARCHED, TOY, ask, call, frame_of, make_cube, refusal, write

QUIET = ("--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking "
         "--disable-component-update --disable-sync --disable-dev-shm-usage --window-size=1200,900")


@pytest.fixture(scope="module")
def browser():
    options = webdriver.ChromeOptions()
    options.binary_location = shutil.which("chromium") or shutil.which("chromium-browser") or ""
    for flag in QUIET.split() + (["--no-sandbox"] if os.geteuid() == 0 else []):
        options.add_argument(flag)
    options.set_capability("goog:loggingPrefs", {"browser": "ALL", "performance": "ALL"})
    with webdriver.Chrome(service=Service(shutil.which("chromedriver")), options=options) as driver:
        yield driver


class Page:
    def __init__(self, browser):
        self.browser = browser

    def element(self, name):
        return self.browser.find_element(By.ID, name)

    def pick(self, **choices):
        for name, text in choices.items():
            Select(self.element(name.replace("__", "-"))).select_by_visible_text(text)

    def traces(self, figure, name):
        return self.browser.execute_script(
            "return JSON.parse(JSON.stringify(arguments[0].data.filter((t) => t.name === "
            "arguments[1])))", self.element(f"{figure}-plot"), name)

    def regions(self):
        trace, = self.traces("map", "regions")
        return np.array(trace["meta"])[np.array(trace["z"])]

    def shades(self):
        return np.array(self.traces("map", "shades")[0]["customdata"], float)

    def point_at(self, figure, x, y):
        plot = self.element(f"{figure}-plot")
        self.browser.execute_script("arguments[0].scrollIntoView({block: 'center'})", plot)
        offset = self.browser.execute_script(
            """const [{_fullLayout: {xaxis, yaxis, width, height}}, x, y] = arguments;
            return [xaxis._offset + xaxis.d2p(x) - width / 2,
                    yaxis._offset + yaxis.d2p(y) - height / 2];""", plot, x, y)
        actions = webdriver.ActionChains(self.browser)
        actions.move_to_element_with_offset(plot, *map(round, offset)).perform()
        WebDriverWait(self.browser, 20).until(lambda _: self.element("tooltip").is_displayed())
        return self.element("tooltip").text.split("\n")


@contextmanager
def atlas_of(browser, cube, *options, **launch):
    """Afterwards, nothing may have been logged or fetched."""
    path = cube.with_suffix(".html")
    call("atlas", cube, "-o", path, *options, **launch)
    browser.get_log("performance")
    browser.get(path.as_uri())
    state = WebDriverWait(browser, 60).until(
        lambda _: browser.execute_script("return document.body.dataset.state"))
    assert (state, browser.get_log("browser")) == ("ready", [])
    yield Page(browser)
    assert browser.get_log("browser") == []
    events = [json.loads(entry["message"])["message"] for entry in browser.get_log("performance")]
    urls = {event["params"]["request"]["url"] for event in events
            if event["method"] == "Network.requestWillBeSent"}
    assert {url for url in urls if not url.startswith(("data:", "blob:", "chrome:"))} == {
        path.as_uri()}


@pytest.fixture(scope="module")
def cube(tmp_path_factory):
    return make_cube(tmp_path_factory.mktemp("cube"), SEARCHED)


def grid(cells, up, across, column):
    return cells.pivot(index=up, columns=across, values=column).to_numpy()


def test_the_map_shows_the_cube_on_any_two_axes(browser, cube):
    cells = frame_of(cube)
    with atlas_of(browser, cube) as page:
        page.pick(map__across="WAN bandwidth", map__up="GPUs per island", map__at__islands="2",
                  map__at__sequence_parallel="true", map__at__fleet="a100")
        held = cells.query("islands == 2 and sequence_parallel and fleet == 'a100'")
        names = np.where(held.status == "ok", held.bottleneck + "-bound", "infeasible")
        shown = [[name.split(":")[0].lower() for name in row] for row in page.regions()]
        assert shown == grid(held.assign(n=names), "gpus_per_island", "wan_bandwidth", "n").tolist()
        assert len(set(names)) == 3 and any("wall_days <= 400" in n for n in page.regions().flat)
        edges = page.traces("map", "regions")[0]["x"]
        assert list(np.digitize(sorted(set(held.wan_bandwidth)), edges)) == list(range(1, 11))

        page.pick(map__across="islands", map__colour="wall days", map__at__fleet="best of all",
                  map__at__wan_bandwidth="best of all", map__goal="least cost")
        cheapest = cells.query("sequence_parallel").sort_values("cost_usd", kind="stable")
        cheapest = cheapest.drop_duplicates(["gpus_per_island", "islands"])
        np.testing.assert_array_equal(page.shades(),
                                      grid(cheapest, "gpus_per_island", "islands", "wall_days"))


def test_lines_of_equal_value_lie_where_the_model_has_that_value(browser, tmp_path):
    cube = make_cube(tmp_path, """model = "toy"
        axes = { x = { from = 11, to = 40, step = 1 }, y = { from = 1, to = 20, step = 1 } }""",
                     program=TOY)
    with atlas_of(browser, cube, program=TOY) as page:
        lines = [line for line in page.traces("map", "contour") if line["x"]]
        assert len(lines) > 4
        for line in lines:
            sums = [x + y for x, y in zip(line["x"], line["y"]) if x is not None]
            assert sums == pytest.approx([line["meta"]] * len(sums), rel=1e-3)


def test_it_opens_on_the_answer_and_the_frontier_of_the_commands(browser, cube):
    goal = ["--minimize", "cost_usd", "--where", "wall_days <= 60"]
    best, = ask("best", cube, *goal)
    with atlas_of(browser, cube, *goal) as page:
        words = page.element("answer").text
        assert f"GPUs per island {best['gpus_per_island']}" in words and best["fleet"] in words
        assert f"${round(best['cost_usd'], -3):,.0f}" in words
        for across, option, metric in [(None, "--maximize", "tokens_per_s"),
                                       ("least memory", "--minimize", "memory_gb")]:
            if across:
                page.pick(frontier__across=across)
            front = ask("pareto", cube, *goal, option, metric, "--distinct")
            line, = page.traces("frontier", "frontier")
            assert np.float32([line["x"], line["y"]]).T.tolist() == np.float32(
                [[row[metric], row["cost_usd"]] for row in front]).tolist()


def test_pointing_shows_the_plan_and_a_click_its_command(browser, cube):
    best, = ask("best", cube, "--minimize", "wall_days")
    with atlas_of(browser, cube, "--minimize", "wall_days") as page:
        lines = page.point_at("map", best["wan_bandwidth"], best["gpus_per_island"])
        shown = dict(zip(lines[::2], lines[1::2]))
        assert (shown["TP"], shown["sharding"]) == (str(best["best_tp"]), best["best_sharding"])
        webdriver.ActionChains(browser).click().perform()
        command = WebDriverWait(browser, 20).until(
            lambda _: browser.find_element(By.CSS_SELECTOR, "#map pre").text)
    assert np.float32(ask(*shlex.split(command)[1:])["cost_usd"]) == np.float32(best["cost_usd"])


def test_scaling_curves_and_their_knees_are_those_of_the_command(browser, tmp_path):
    cube = tmp_path / "sizes.h5"
    call("run", ROOT / "sweeps" / "examples" / "island_size.toml", "-o", cube)
    rows = ask("scaling", cube, "--along", "gpus_per_island", "--at", "wan_bandwidth=10 Gb/s")
    with atlas_of(browser, cube) as page:
        page.pick(scaling__along="GPUs per island", scaling__compare="global batch",
                  scaling__at__wan_bandwidth="10 Gb/s")
        speed, efficiency = page.traces("scaling", "2,048")
        own = [row for row in rows if row["global_batch"] == 2048]
        assert speed["y"] == pytest.approx([row["tokens_per_s"] for row in own])
        assert efficiency["y"] == pytest.approx([row["efficiency"] for row in own])
        assert page.traces("scaling", "knee")[0]["x"] == [
            row["gpus_per_island"] for row in rows if row["knee"]]


def test_a_validation_opens_on_the_map_of_its_worst_errors(browser, tmp_path):
    sweep = write(tmp_path / "s.toml", "model = 'toy'\n"
                  "axes = { x = [0, 1, 2, 6], y = [0, 1, 3, 4, 7], doubled = [false, true] }")
    cube = tmp_path / "c.h5"
    report = ask("validate", sweep, "-o", cube, "--metric", "distance", program=TOY)
    cells = frame_of(cube).query("doubled")
    with atlas_of(browser, cube, "--across", "x", "--up", "y", program=TOY) as page:
        np.testing.assert_allclose(page.shades(), grid(cells, "y", "x", "distance_error"))
        shades, = page.traces("map", "shades")
        assert -shades["zmin"] == shades["zmax"] == report["max_error"]
        assert f"{report['max_error']:.0%} at worst" in page.element("map").text


def test_the_map_can_open_on_a_metric(browser, cube):
    with atlas_of(browser, cube, "--colour", "wall_days") as page:
        assert "Wall time" in page.traces("map", "shades")[0]["colorbar"]["title"]["text"]
    assert "wall_days" in refusal("atlas", cube, "-o", cube.parent / "a.html", "--colour=wall_day")


def test_figures_save_as_png_and_svg(browser, cube, tmp_path):
    browser.execute_cdp_cmd("Page.setDownloadBehavior",
                            {"behavior": "allow", "downloadPath": str(tmp_path)})
    with atlas_of(browser, cube) as page:
        for name, start in (("map.png", b"\x89PNG"), ("map.svg", b"<svg")):
            page.element(name.replace(".", "-")).click()
            WebDriverWait(browser, 30).until(lambda _: (tmp_path / name).exists())
            time.sleep(0.2)
            assert (tmp_path / name).read_bytes().startswith(start)


def test_text_from_the_sweep_stays_text(browser, tmp_path):
    markup = "</script><img src=x onerror=document.title=1><b>&amp;%{x}"
    cube = make_cube(tmp_path, f"""# {markup}
        model = "toy"
        axes.x = [1, 2]
        axes.case = [{{ name = "{markup}", y = 1 }}, {{ name = "<!--", y = 5 }}]""", program=TOY)
    with atlas_of(browser, cube, "--title", markup, program=TOY) as page:
        assert browser.title == page.element("title").text == markup
        assert page.element("answer").text.count(markup) == 2
        for figure in ("map", "scaling"):
            assert markup in page.element(f"{figure}-plot").get_attribute("textContent")
        assert browser.find_elements(By.TAG_NAME, "img") == []


def test_a_large_cube_is_thinned_and_says_so_but_its_answer_is_exact(browser, tmp_path):
    cube = make_cube(tmp_path, """model = "toy"
        axes.x = { from = 0, to = 1499, step = 1 }
        axes.y = { from = 0.25, to = 300, step = 0.25 }""", program=TOY)
    with atlas_of(browser, cube, "--minimize", "distance", program=TOY) as page:
        words = page.element("answer").text
        assert "x 3 and y 2" in words and "of 1,500 values" in words and "of 1,200 values" in words
        page.pick(map__across="x", map__up="y", map__colour="sum")
        x, y = browser.execute_script(
            "return JSON.parse(arguments[0].textContent).axes.map((axis) => axis.values)",
            page.element("atlas-data"))
        assert (x[0], x[-1], y[0], y[-1]) == (0, 1499, 0.25, 300) and 3 in x and 2 in y
        np.testing.assert_array_equal(page.shades(), np.add.outer(y, x))
    assert cube.with_suffix(".html").stat().st_size < 20e6


@pytest.mark.parametrize("sweep, says", [
    ("fixed = { x = 1, y = 1 }", "the only one"),
    ("fixed = { y = 1, throw_at = 1 }\naxes.x = [1, 2]", "Failed, and without values: 1 cell"),
    ("fixed.limit = 0\naxes = { x = [1, 2], y = [1, 2] }", "No plan qualifies")])
def test_a_cube_with_little_in_it_still_opens(browser, tmp_path, sweep, says):
    cube = make_cube(tmp_path, f'model = "toy"\n{sweep}', program=TOY)
    with atlas_of(browser, cube, program=TOY) as page:
        assert says in page.element("answer").text


def test_it_replaces_only_an_atlas(cube, tmp_path):
    mine = write(tmp_path / "a.html", "mine")
    assert "another kind of file" in refusal("atlas", cube, "-o", mine)
    assert "not an axis" in refusal("atlas", cube, "-o", tmp_path / "b.html", "--across", "tp")


LOADS = """model = "serving"
fixed = { llm = "llama-3.1-8b", ttft_slo = "500 ms", tpot_slo = "30 ms" }
axes = { request_rate = [10, 40, 160, 10000], replicas = [1, 2, 4, 8, 16], tp = [1, 2] }
"""
TOKEN_COST = "cost_per_million_tokens_usd"


def rows_of(page):
    return [[cell.text for cell in row.find_elements(By.TAG_NAME, "td")[1:]]
            for row in page.element("situations").find_elements(By.CSS_SELECTOR, "tbody tr")]


def number_in(text):
    return float(re.search(r"[\d,.]+", text)[0].replace(",", "")) * (1e6 if "M" in text else 1)


def test_the_load_is_held_and_each_gets_its_own_plan(browser, tmp_path):
    cube = make_cube(tmp_path, LOADS)
    goal = ["--minimize", TOKEN_COST]
    plans = ask("best", cube, *goal, "--per", "request_rate")
    assert len({plan["replicas"] * plan["tp"] for plan in plans}) == 3
    with atlas_of(browser, cube, *goal) as page:
        *rows, hopeless = rows_of(page)
        assert hopeless == ["10,000/s", "", "No plan qualifies."]
        page.element("situation-3").click()
        assert "At request rate 10,000/s, no plan qualifies" in page.element("plan").text
        assert not page.element("frontier").is_displayed()
        page.pick(map__across="replicas", map__up="TP")
        assert "best of all" not in page.element("map-at-request_rate").text
        for i, (plan, (rate, cost, choices)) in enumerate(zip(plans, rows, strict=True)):
            assert (rate, choices) == ("{request_rate:g}/s".format(**plan),
                                       "replicas {replicas:g}, TP {tp:g}".format(**plan))
            assert number_in(cost) == pytest.approx(plan[TOKEN_COST], rel=5e-3)
            page.element(f"situation-{i}").click()
            assert f"At request rate {rate}, the recommended plan" in page.element("plan").text
            star, = page.traces("map", "recommended")
            assert star["x"] + star["y"] == pytest.approx([plan["replicas"], plan["tp"]])
            front = ask("pareto", cube, *goal, "--minimize", "tpot_mean_ms", "--distinct",
                        "--at", f"request_rate={plan['request_rate']}")
            page.pick(frontier__across="least TPOT mean")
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
        assert "keeps 1000 of 4,000" in page.element("plan").text
        for i, plan in enumerate(ask("best", cube, *goal, "--per", "context_len")):
            page.element(f"situation-{i}").click()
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
        for i, (plan, (_, cost, choices)) in enumerate(zip(plans, rows_of(page), strict=True)):
            assert [number_in(text) for text in re.findall(r"\$\S+", cost)] == pytest.approx(
                [plan[end + bill] for end in ("", "low_", "high_")], rel=5e-3)
            assert choices == f"reserved GPUs {plan['reserved_gpus']:g}"
            page.element(f"situation-{i}").click()
            assert browser.find_element(By.CLASS_NAME, "tile").text == (
                cost.split()[0] + "\ncost per month")
            periods = check_day(page, plan, tmp_path / "periods.csv")
        assert len(plans) == 3
        assert [page.traces("day", f"{name} target")[0]["y"] for name in ("TTFT", "TPOT")] == [
            [1000, 1000], [30, 30]]
        noon = periods[periods.time_h >= 12].iloc[0]
        lines = page.point_at("day", noon.time_h + 12 / len(periods), noon.request_rate)
        shown = dict(zip(lines[::2], lines[1::2]))
        assert shown["hours"].startswith("12 to")
        assert number_in(shown["replicas"]) == pytest.approx(noon.replicas, rel=5e-3)

    write(tmp_path / "day.csv", "time [h],load\n0,1\n24,1\n")
    with atlas_of(browser, cube) as page:
        assert "day.csv has changed" in page.element("day").text
        assert not page.element("day-plot").is_displayed() and len(rows_of(page)) == 3


def test_the_day_of_a_simulated_fleet_is_that_of_its_seed(browser, tmp_path):
    write(tmp_path / "ramp.csv", "time [min],load\n0,1\n20,3\n")
    cube = make_cube(tmp_path, """model = "serving"
        fidelity = "event"
        fixed = { llm = "llama-3.1-8b", request_rate = 1, load_curve = "ramp.csv" }
        axes.tp = [1, 2]""", "--seed", "7")
    plan, = ask("best", cube, "--minimize", "cost_per_day_usd")
    with atlas_of(browser, cube) as page:
        check_day(page, plan, tmp_path / "periods.csv")

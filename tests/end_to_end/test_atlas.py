"""The atlas's figures in headless Chromium, against the cube as xarray reads it."""

import shlex
import time
from xml.etree import ElementTree

import numpy as np
import pytest
from selenium.webdriver.common.by import By
from selenium.webdriver.common.keys import Keys

from browser import atlas_of, command_of, start_browser  # noqa: F401
from driver import ROOT, SEARCHED, TOY, ask, call, frame_of, make_cube, refusal, wait_until, write

BANDWIDTH = "bandwidth between islands"


@pytest.fixture(scope="module")
def cube(tmp_path_factory):
    return make_cube(tmp_path_factory.mktemp("cube"), SEARCHED)


def grid(cells, up, across, column):
    return cells.pivot(index=up, columns=across, values=column).to_numpy()


def test_the_map_shows_the_cube_on_any_two_axes(browser, cube):
    cells = frame_of(cube)
    with atlas_of(browser, cube) as page:
        page.pick(map__across=BANDWIDTH, map__up="GPUs per island", map__at__islands="2",
                  map__at__sequence_parallel="true", map__at__fleet="a100")
        held = cells.query("islands == 2 and sequence_parallel and fleet == 'a100'")
        words = {"compute": "the GPUs' arithmetic", "wan": "the network between islands"}
        names = np.where(held.status == "ok", held.bottleneck.map(words), "cannot run")
        shown = [[name.split(":")[0] for name in row] for row in page.regions()]
        assert shown == grid(held.assign(n=names), "gpus_per_island", "wan_bandwidth", "n").tolist()
        assert len(set(names)) == 3 and any("duration <= 400" in n for n in page.regions().flat)
        edges = page.traces("map", "regions")[0]["x"]
        assert list(np.digitize(sorted(set(held.wan_bandwidth)), edges)) == list(range(1, 11))

        page.pick(map__across="islands", map__colour="duration", map__at__fleet="best of all",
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
        assert page.text("recommended-command") == best["command"]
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
        shown = page.point_at("map", best["wan_bandwidth"], best["gpus_per_island"])
        assert (shown["TP"], shown["sharding"]) == (str(best["best_tp"]), best["best_sharding"])
        page.click(page.spot("map", best["wan_bandwidth"], best["gpus_per_island"]))
        command = page.chosen("map")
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
        assert "Duration" in page.traces("map", "shades")[0]["colorbar"]["title"]["text"]
    assert "wall_days" in refusal("atlas", cube, "-o", cube.parent / "a.html", "--colour=wall_day")


def test_a_saved_figure_has_its_title_and_what_it_holds(browser, cube, tmp_path):
    with atlas_of(browser, cube, "--title", "Our run") as page:
        page.pick(map__at__fleet="a100")
        assert page.saved("map-png", tmp_path / "map.png").read_bytes().startswith(b"\x89PNG")
        for figure in ("map", "frontier", "scaling"):
            picture = ElementTree.parse(page.saved(f"{figure}-svg", tmp_path / f"{figure}.svg"))
            words = " ".join(picture.getroot().itertext())
            assert "Our run: " in words and ("fleet a100" in words) == (figure == "map")


def test_text_from_the_sweep_stays_text(browser, tmp_path):
    markup = "</script><img src=x onerror=document.title=1><b>&amp;%{x}"
    cube = make_cube(tmp_path, f"""# {markup}
        model = "toy"
        axes.x = [1, 2]
        axes.case = [{{ name = "{markup}", y = 1 }}, {{ name = "<!--", y = 5 }}]""", program=TOY)
    with atlas_of(browser, cube, "--title", markup, program=TOY) as page:
        assert browser.title == page.element("title").text == markup
        assert markup in page.text("plan") and markup in page.text("question")
        page.go(f'case == "{markup}" and x == "{markup}"')
        assert markup in page.text("limits")
        page.go(f'case == "{markup}"')
        assert len(page.rows("plans")) == 2 and markup in page.text("plans")
        for figure in ("map", "scaling"):
            assert markup in page.element(f"{figure}-plot").get_attribute("textContent")
        assert browser.find_elements(By.TAG_NAME, "img") == []


def test_a_large_cube_is_thinned_and_says_so_but_its_answer_is_exact(browser, tmp_path):
    cube = make_cube(tmp_path, """model = "toy"
        axes.x = { from = 0, to = 1499, step = 1 }
        axes.y = { from = 0.25, to = 300, step = 0.25 }""", program=TOY)
    with atlas_of(browser, cube, "--minimize", "distance", program=TOY) as page:
        words = page.text("plan") + page.text("basis")
        assert "x 3 and y 2" in words and "of 1,500 values" in words and "of 1,200 values" in words
        page.pick(map__across="x", map__up="y", map__colour="sum")
        x, y = browser.execute_script(
            "return JSON.parse(arguments[0].textContent).axes.map((axis) => axis.values)",
            page.element("atlas-data"))
        assert (x[0], x[-1], y[0], y[-1]) == (0, 1499, 0.25, 300) and 3 in x and 2 in y
        np.testing.assert_array_equal(page.shades(), np.add.outer(y, x))
    assert cube.with_suffix(".html").stat().st_size < 10e6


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


@pytest.fixture(scope="module")
def dense(tmp_path_factory):
    """Its bandwidths are a few pixels apart."""
    return make_cube(tmp_path_factory.mktemp("dense"), """model = "training"
        fixed = { llm = "llama-3.1-70b", islands = 4, sync = "diloco", tp = 4, pp = 4 }
        axes.gpus_per_island = [128, 256, 512]
        axes.micro_batch = [1, 2]
        axes.wan_bandwidth = { from = "100 Mb/s", to = "1 Tb/s", points = 161, scale = "log" }""")


CHEAPEST = ["--minimize", "cost_usd"]


def test_the_star_gives_its_own_command_whatever_the_pointer_passed_before(browser, dense):
    with atlas_of(browser, dense, *CHEAPEST) as page:
        for figure in ("frontier", "map"):
            star, = page.traces(figure, "recommended")
            at = page.spot(figure, star["x"][0], star["y"][0])
            page.mouse("mouseMoved", {**at, "x": at["x"] + 14})
            page.click({**at, "x": at["x"] + 3})
            assert page.chosen(figure) == command_of(dense, *CHEAPEST)


def test_the_boundary_is_named_where_the_command_finds_it(browser, dense):
    best, = ask("best", dense, *CHEAPEST)
    change, = ask("regimes", dense, "--along", "wan_bandwidth",
                  *(f"--at={axis}={best[axis]}" for axis in ("gpus_per_island", "micro_batch")))
    with atlas_of(browser, dense, *CHEAPEST) as page:
        boundary = f"{change['after']:.4g} Gb/s"
        assert f"below {boundary}, the network between islands sets the pace" in page.text("regime")
        assert boundary in page.text("map-plot")


def test_the_best_of_all_is_the_best_in_the_metric_that_is_shown(browser, dense):
    cheapest = frame_of(dense).groupby("gpus_per_island").cost_usd.min()
    with atlas_of(browser, dense) as page:
        page.pick(scaling__along="GPUs per island", scaling__compare="nothing",
                  scaling__at__wan_bandwidth="best of all", scaling__at__micro_batch="best of all",
                  scaling__metric="cost")
        assert page.traces("scaling", "cost")[0]["y"] == pytest.approx(list(cheapest))


def test_a_zoom_keeps_its_ticks_and_a_double_click_ends_it(browser, dense):
    def scale():
        return browser.execute_script(
            "return [arguments[0]._fullLayout.xaxis.range, "
            "arguments[0].querySelectorAll('.xtick').length]", page.element("frontier-plot"))

    def double_click(at):
        """On a busy machine it may come out as two single ones."""
        page.click(at)
        page.click(at, count=2)
        time.sleep(0.6)
        return scale()[0]

    with atlas_of(browser, dense, *CHEAPEST) as page:
        page.pick(frontier__across="least duration")
        whole, _ = scale()
        star, = page.traces("frontier", "recommended")
        start = page.spot("frontier", star["x"][0], star["y"][0])
        end = {"x": start["x"] - 25, "y": start["y"] - 60}
        page.mouse("mouseMoved", start)
        page.mouse("mousePressed", start, button="left", clickCount=1)
        page.mouse("mouseMoved", end, button="left", buttons=1)
        page.mouse("mouseReleased", end, button="left", clickCount=1)
        wait_until(lambda: scale()[0] != whole and scale()[1] >= 3, seconds=10)
        wait_until(lambda: double_click(end) == whole, seconds=20)
        page.click(page.spot("frontier", star["x"][0], star["y"][0]))
        assert page.chosen("frontier") == command_of(dense, *CHEAPEST)


def test_the_keyboard_reaches_plans_and_terms(browser, dense):
    best, = ask("best", dense, *CHEAPEST)
    bandwidths = sorted(set(frame_of(dense).wan_bandwidth))
    with atlas_of(browser, dense, *CHEAPEST) as page:
        browser.find_element(By.TAG_NAME, "body").send_keys(Keys.TAB)
        assert browser.switch_to.active_element.text == "islands"
        assert "fast network inside" in page.element("tooltip").text
        page.element("map-frame").send_keys(Keys.ENTER)
        assert page.chosen("map") == best["command"]
        page.element("map-frame").send_keys(Keys.ARROW_LEFT)
        below = bandwidths[bandwidths.index(best["wan_bandwidth"]) - 1]
        assert f"wan_bandwidth='{below:.12g} Gb/s'" in page.chosen("map")


@pytest.fixture
def phone(browser):
    browser.execute_cdp_cmd("Emulation.setDeviceMetricsOverride",
                            {"width": 390, "height": 800, "deviceScaleFactor": 1, "mobile": True})
    browser.execute_cdp_cmd("Emulation.setTouchEmulationEnabled", {"enabled": True})
    yield browser
    browser.execute_cdp_cmd("Emulation.setTouchEmulationEnabled", {"enabled": False})
    browser.execute_cdp_cmd("Emulation.clearDeviceMetricsOverride", {})


def test_on_a_phone_a_tap_shows_the_plan_a_swipe_scrolls_and_no_labels_overlap(phone, dense):
    def touch(*points):
        for kind, point in [("touchStart", points[:1]), *(("touchMove", [p]) for p in points[1:]),
                            ("touchEnd", [])]:
            phone.execute_cdp_cmd("Input.dispatchTouchEvent", {"type": kind, "touchPoints": point})

    best, = ask("best", dense, *CHEAPEST)
    with atlas_of(phone, dense, *CHEAPEST) as page:
        assert phone.execute_script("return document.documentElement.scrollWidth") == 390
        at = page.spot("map", best["wan_bandwidth"], best["gpus_per_island"])
        touch(at)
        assert wait_until(lambda: page.chosen("map"), seconds=10) == best["command"]
        view = "return [scrollY, arguments[0]._fullLayout.yaxis.range]"
        top, zoom = phone.execute_script(view, page.element("map-plot"))
        touch(*({**at, "y": at["y"] - 20 * step} for step in range(6)))
        wait_until(lambda: phone.execute_script("return scrollY") > top + 40, seconds=10)
        assert phone.execute_script(view, page.element("map-plot"))[1] == zoom
        assert phone.execute_script("""
            const boxes = [...document.querySelectorAll(
                ".annotation-text, .xtick text, .x2tick text, .legendtext")]
                .map((label) => label.getBoundingClientRect()).filter(({width}) => width);
            return [boxes.length > 20, boxes.flatMap((a, i) => boxes.slice(0, i).filter((b) =>
                a.left < b.right && b.left < a.right && a.top < b.bottom && b.top < a.bottom
            )).length]
            """) == [True, 0]

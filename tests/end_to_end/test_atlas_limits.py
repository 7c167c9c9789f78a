"""The atlas's decision, its live limits, its table and its address, against `best`."""

import csv
import random
import shlex
from urllib.parse import quote

import pytest
from selenium.webdriver.common.by import By
from selenium.webdriver.common.keys import Keys

from browser import atlas_of, command_of, numbers_in, start_browser  # noqa: F401
from driver import SEARCHED, TOY, ask, call, frame_of, make_cube, wait_until

CHEAPEST = ["--minimize", "cost_usd"]


@pytest.fixture(scope="module")
def cube(tmp_path_factory):
    return make_cube(tmp_path_factory.mktemp("cube"), SEARCHED)


def test_the_page_opens_on_a_decision_with_its_commands_a_click_below(browser, tmp_path):
    cube = make_cube(tmp_path, """model = "training"
        store = ["cost_usd", "wall_days"]
        fixed = { llm = "llama-3.1-8b", tokens = "100B", sharding = "zero1", gpu = "h200" }
        axes = { gpus_per_island = [16, 64, 256], tp = [1, 2] }""")
    question = [*CHEAPEST, "--where", "wall_days <= 3"]
    plan = ask(*shlex.split(command_of(cube, *question))[1:])
    with atlas_of(browser, cube, address="#where=" + quote("wall_days <= 3")) as page:
        words = page.element("plan").text
        assert words.startswith(f"Rent {plan['gpus']:g} H200 GPUs.") and "zero1" not in words
        for tile, metric in zip(browser.find_elements(By.CLASS_NAME, "tile"),
                                ["cost_usd", "wall_days"]):
            assert numbers_in(tile.text) == pytest.approx(
                [plan[end + metric] for end in ("", "low_", "high_")], rel=5e-3)
        assert "the GPUs' arithmetic" in words
        assert page.element("how").get_attribute("open") is None
        browser.find_element(By.TAG_NAME, "summary").click()
        assert page.element("recommended-command").text == command_of(cube, *question)
        assert "torchrun" in call(*shlex.split(page.text("launch-command"))[1:]).stdout
        again = shlex.split(page.text("best-command").replace("CUBE", str(cube)))[2:]
        assert command_of(*again) == page.text("recommended-command")
        browser.execute_cdp_cmd("Browser.grantPermissions",
                                {"permissions": ["clipboardReadWrite", "clipboardSanitizedWrite"]})
        browser.find_element(By.CSS_SELECTOR, "#commands button").click()
        assert browser.execute_async_script(
            "navigator.clipboard.readText().then(arguments[0])") == command_of(cube, *question)


def random_condition(draw, cells):
    def bound(metric):
        return f"{metric} {draw.choice(['<', '<='])} {draw.choice(list(cells[metric])):.9g}"

    return draw.choice([
        bound("wall_days"), bound("cost_usd"), bound("power_mw"), bound("memory_gb"),
        f"islands * gpus_per_island >= {draw.choice([64, 128, 384])}", "fleet != a100",
        "(best_sharding == 'zero3' or sequence_parallel == false)", 'wan_bandwidth <= "900 mbit/s"',
        "-mfu^2 < -0.04 * min(islands, 2, best_tp)", "floor(wall_days / 7) % 2 == 1",
        "(islands > 1 ? sync_time_s : 99) > 2", f'wall_days >= "{draw.randint(9, 40)} Week"',
        "tokens / tokens_per_s < 1e7"])


@pytest.mark.parametrize("goal", [CHEAPEST, ["--maximize", "tokens_per_s / power_mw", "--within",
                                             "10%", "--then-minimize", "wall_days"]])
def test_random_limits_give_the_answer_of_best(browser, cube, goal):
    draw = random.Random(23)
    cells = frame_of(cube).query("status == 'ok'")
    answers = set()
    with atlas_of(browser, cube, *goal) as page:
        for _ in range(10):
            where = " and ".join(random_condition(draw, cells) for _ in range(draw.randint(1, 3)))
            page.go(where)
            answers.add(answer := command_of(cube, *goal, "--where", where))
            assert page.text("recommended-command") == answer, where
            assert "cannot be read" not in page.text("plan"), where
    assert len(answers) > 4


def test_a_thinned_page_is_exact_for_its_limits_and_says_when_it_is_not(browser, tmp_path):
    cube = make_cube(tmp_path, """model = "training"
        store = ["cost_usd", "wall_days", "power_mw", "memory_gb"]
        fixed = { llm = "llama-3.1-8b", sync = "diloco", global_batch = 6144 }
        [axes]
        islands = [2, 3, 4]
        gpus_per_island = [16, 64, 256]
        tp = [1, 2]
        wan_bandwidth = { from = "100 Mb/s", to = "1 Tb/s", points = 3000, scale = "log" }""")
    draw = random.Random(23)
    cells = frame_of(cube).query("status == 'ok'")
    kept = set()
    with atlas_of(browser, cube, *CHEAPEST, "--where", "wall_days <= 20") as page:
        grid = browser.execute_script("return JSON.parse(arguments[0].textContent).axes[3].values",
                                      page.element("atlas-data"))
        for _ in range(20):
            near = cells.iloc[draw.randrange(len(cells))]
            bounds = {name: near[name] for name in ("wall_days", "power_mw", "cost_usd")
                      if name == "wall_days" or draw.random() < 0.5}
            page.go(" and ".join(f"{name} <= {limit:.9g}" for name, limit in bounds.items()))
            admitted = cells[(cells[list(bounds)] <= list(bounds.values())).all(axis=1)]
            best = admitted.loc[admitted.cost_usd.idxmin()]
            assert page.text("recommended-command").endswith(
                "islands={islands:g} gpus_per_island={gpus_per_island:g} tp={tp:g} "
                "wan_bandwidth='{wan_bandwidth:.12g} Gb/s'".format(**best))
            assert "cannot answer" not in page.text("plan")
            kept.add(best.wan_bandwidth in grid)
        assert False in kept
        page.go("memory_gb <= 50")
        assert "cannot answer exactly for memory_gb <= 50" in page.text("plan")


def test_fields_and_the_address_follow_each_other(browser, cube):
    def shows(where):
        wait_until(lambda: page.text("recommended-command") == answers[where], seconds=10)

    both = "wall_days <= 90 and cost_usd <= 1500000"
    answers = {where: command_of(cube, *CHEAPEST, "--where", where)
               for where in ("1", "wall_days <= 90", both)}
    assert answers["1"] != answers["wall_days <= 90"]
    with atlas_of(browser, cube, *CHEAPEST) as page:
        page.element("limit-deadline").send_keys("90", Keys.TAB, "$1.5M", Keys.TAB)
        shows(both)
        assert browser.current_url.endswith("#where=" + quote(both))
        page.pick(map__colour="MFU")
        browser.refresh()
        page.wait_until_ready()
        shows(both)
        assert page.element("limit-budget").get_attribute("value") == "1,500,000"
        assert page.traces("map", "shades")
        for where in (both, "wall_days <= 90", "1"):
            browser.back()
            shows(where)
        assert page.element("limit-deadline").get_attribute("value") == ""


def test_when_nothing_qualifies_the_page_shows_the_nearest_miss(browser, cube):
    fastest, = ask("best", cube, "--minimize", "wall_days")
    with atlas_of(browser, cube, address="#where=wall_days<=1&&islands>0") as page:
        assert "No plan qualifies" in page.text("plan") and page.text("recommended-command") == ""
        assert f"at most 1 day, with {fastest['wall_days']:.4g} days" in page.text("nearest-miss")
        for where, cause in [("wall_day < 3", "wall_day is unknown"), ("1 < islands < 3", "`and`"),
                             ("wall_days < 60 d", "quote a quantity"), ("fleet = a100", "=="),
                             ("(islands > 1", "bracket"), ("fleet == h300", "never h300")]:
            page.go(where)
            assert cause.lower() in page.element("limits").text.lower()
            assert page.text("recommended-command") == ""


def test_the_table_sorts_and_two_plans_stand_side_by_side(browser, cube, tmp_path):
    cells = frame_of(cube).query("wall_days <= 200")
    with atlas_of(browser, cube, *CHEAPEST, "--where", "wall_days <= 200") as page:
        assert [numbers_in(row[1])[0] for row in page.rows("plans")] == pytest.approx(
            sorted(cells.cost_usd)[:10], abs=0.5)
        page.press("sort-wall_days")
        with open(page.saved("plans-csv", tmp_path / "plans.csv")) as file:
            saved = [float(row["wall_days [d]"]) for row in csv.DictReader(file)]
        assert saved == pytest.approx(sorted(cells.wall_days))
        browser.find_elements(By.CSS_SELECTOR, "[id^=plans-b]")[1].click()
        plans = [ask(*shlex.split(command_of(cube, *goal, "--where", "wall_days <= 200"))[1:])
                 for goal in (CHEAPEST, ["--minimize", "wall_days"])]
        shown = {name: values for name, *values in page.rows("comparison")}
        for name, metric in [("duration", "wall_days"), ("compute", "compute_s"),
                             ("activations", "activations_gb"), ("GPU cost", "gpu_cost_usd")]:
            assert [numbers_in(text)[0] for text in shown[name]] == pytest.approx(
                [plan[metric] for plan in plans], rel=1e-3)


def test_names_stay_text_in_the_saved_table(browser, tmp_path):
    names = ["=1+1", 'a,"b"', "constructor"]
    cases = ", ".join(f"{{ name = '{name}', y = {i} }}" for i, name in enumerate(names))
    cube = make_cube(tmp_path, f'model = "toy"\naxes.case = [{cases}]', program=TOY)
    with atlas_of(browser, cube, program=TOY) as page:
        with open(page.saved("plans-csv", tmp_path / "plans.csv")) as file:
            assert [row["case"] for row in csv.DictReader(file)] == ["'=1+1", *names[1:]]

"""Opens an atlas in headless Chromium, and uses it as a reader would."""

import json
import os
import re
import shutil
from contextlib import contextmanager

import numpy as np
import pytest
from selenium import webdriver
from selenium.webdriver.chrome.service import Service
from selenium.webdriver.common.by import By
from selenium.webdriver.support.ui import Select, WebDriverWait

from driver import ask, call

QUIET = ("--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking "
         "--disable-component-update --disable-sync --disable-dev-shm-usage --window-size=1200,900")


@pytest.fixture(scope="module", name="browser")
def start_browser():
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
        """Once the figures have caught up."""
        self.browser.execute_async_script("""const wait = () =>
            document.querySelector("[aria-busy=true]") ? setTimeout(wait, 10) : arguments[0]();
            wait();""")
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

    def text(self, name):
        return self.element(name).get_attribute("textContent")

    def press(self, name):
        self.browser.execute_script("arguments[0].scrollIntoView({block: 'center'})",
                                    self.element(name))
        self.element(name).click()

    def go(self, where):
        """As by editing the address."""
        self.browser.execute_async_script(
            """addEventListener("hashchange", () => arguments[1](), {once: true});
            location.hash = "where=" + encodeURIComponent(arguments[0]) + "&n=" + Math.random();""",
            where)

    def wait_until_ready(self):
        state = WebDriverWait(self.browser, 60, 0.05).until(
            lambda _: self.browser.execute_script("return document.body.dataset.state"))
        assert (state, self.browser.get_log("browser")) == ("ready", [])

    def spot(self, figure, x, y):
        """Where a point of a figure is in the window, once that is in view."""
        return self.browser.execute_script(
            """const [plot, x, y] = arguments;
            plot.scrollIntoView({block: "center"});
            const [{xaxis, yaxis}, {left, top}] = [plot._fullLayout, plot.getBoundingClientRect()];
            return {x: left + xaxis._offset + xaxis.d2p(x), y: top + yaxis._offset + yaxis.d2p(y)};
            """, self.element(f"{figure}-plot"), x, y)

    def mouse(self, kind, at, **more):
        self.browser.execute_cdp_cmd("Input.dispatchMouseEvent", {"type": kind, **at, **more})

    def click(self, at, count=1):
        for kind in ("mousePressed", "mouseReleased"):
            self.mouse(kind, at, button="left", clickCount=count)

    def point_at(self, figure, x, y):
        """What the tooltip then lists."""
        self.mouse("mouseMoved", self.spot(figure, x, y))
        WebDriverWait(self.browser, 20, 0.05).until(lambda _: self.text("tooltip"))
        lines = self.element("tooltip").text.split("\n")
        return dict(zip(lines[::2], lines[1::2]))

    def chosen(self, figure):
        """The command of the plan that has been picked in a figure."""
        return "".join(pre.text for pre in self.browser.find_elements(
            By.CSS_SELECTOR, f"#{figure} .chosen pre"))

    def rows(self, name):
        return self.browser.execute_script(
            """return [...arguments[0].querySelectorAll("tbody tr")].map(
                (row) => [...row.children].map((cell) => cell.innerText.trim()))""",
            self.element(name))

    def saved(self, button, path):
        self.browser.execute_cdp_cmd("Page.setDownloadBehavior",
                                     {"behavior": "allow", "downloadPath": str(path.parent)})
        self.press(button)
        WebDriverWait(self.browser, 30, 0.05).until(lambda _: path.exists() and path.stat().st_size)
        return path


def numbers_in(text):
    return [float(number.replace(",", "")) for number in re.findall(r"\d[\d,]*(?:\.\d+)?", text)]


def command_of(cube, *question, **launch):
    """That of the plan which `best` finds, or nothing."""
    return "".join(row["command"] for row in ask("best", cube, *question, **launch))


@contextmanager
def atlas_of(browser, cube, *options, address="", **launch):
    """Afterwards, nothing may have been logged or fetched."""
    path = cube.with_suffix(".html")
    call("atlas", cube, "-o", path, *options, **launch)
    browser.get("about:blank")
    browser.get_log("performance")
    browser.get(path.as_uri() + address)
    page = Page(browser)
    page.wait_until_ready()
    yield page
    assert browser.get_log("browser") == []
    events = [json.loads(entry["message"])["message"] for entry in browser.get_log("performance")]
    urls = {event["params"]["request"]["url"] for event in events
            if event["method"] == "Network.requestWillBeSent"}
    assert {url for url in urls if not url.startswith(("data:", "blob:", "chrome:"))} == {
        path.as_uri()}

#!/usr/bin/python3
"""Time the atlas of a large cube in Chromium, and rewrite its table in docs/speed.md.

The argument is the cube, such as the one of 10^8 cells that questions.py makes.
"""

import os
import shutil
import statistics
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

from selenium import webdriver
from selenium.webdriver.chrome.service import Service

from program import ask, rewrite, table

FLAGS = ("--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking "
         "--disable-component-update --disable-sync --window-size=1200,900")
DEADLINES = [3, 5, 8, 10, 15, 20, 30, 45, 60]
# Milliseconds until the decision is painted, and until every figure is.
CHANGE = """
const [days, done] = arguments;
const painted = () => new Promise((go) => requestAnimationFrame(() => {
  const channel = new MessageChannel();
  channel.port1.onmessage = go;
  channel.port2.postMessage(0);
}));
(async () => {
  const field = Object.assign(document.getElementById("limit-deadline"), {value: days});
  const start = performance.now();
  const decided = painted().then(() => performance.now() - start);
  field.dispatchEvent(new Event("input"));
  do await painted(); while (document.querySelector("[aria-busy=true]"));
  done([await decided, performance.now() - start,
        document.getElementById("recommended-command").textContent]);
})();
"""


def open_browser() -> Any:
    options: Any = webdriver.ChromeOptions()
    options.binary_location = shutil.which("chromium") or ""
    for flag in FLAGS.split() + (["--no-sandbox"] if os.geteuid() == 0 else []):
        options.add_argument(flag)
    return webdriver.Chrome(service=Service(shutil.which("chromedriver") or ""), options=options)


def main() -> None:
    cube = sys.argv[1]
    with tempfile.TemporaryDirectory() as folder, open_browser() as browser:
        page = Path(folder) / "atlas.html"
        start = time.monotonic()
        made = ask("atlas", cube, "-o", page)
        seconds = time.monotonic() - start
        browser.get(page.as_uri())
        while not browser.execute_script("return document.body.dataset.state"):
            time.sleep(0.1)
        changes = [browser.execute_async_script(CHANGE, days) for days in DEADLINES]
    same = sum(
        command == "".join(row["command"] for row in ask(
            "best", cube, "--minimize", "cost_usd", "--where", f"wall_days <= {days}"))
        for days, (_, _, command) in zip(DEADLINES, changes))
    times = [f"{statistics.median(spans):.0f} ms, at most {max(spans):.0f}"
             for spans in list(zip(*changes))[:2]]
    rewrite("speed.md", {"atlas": table(
        ["Cells", "To make", "Size", "Decision", "All figures", "As `best`"],
        [[f"{made['cells']:,}", f"{seconds:.0f} s", f"{made['size_mb']:.1f} MB", *times,
          f"{same} of {len(DEADLINES)}"]])})


if __name__ == "__main__":
    main()

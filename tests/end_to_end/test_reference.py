"""The reference pages say what the program declares."""

import re
import subprocess
import sys

from driver import ISOPLETH, ROOT, call

REFERENCE = ROOT / "docs" / "reference"


def generated_pages(folder):
    texts = {page.name: page.read_text() for page in folder.glob("*.md")}
    return {name: text for name, text in texts.items() if text.startswith("<!-- Written by")}


def test_the_pages_are_those_that_the_declarations_give(tmp_path):
    subprocess.run([sys.executable, REFERENCE / "generate.py", ISOPLETH, tmp_path], check=True)
    fresh, committed = generated_pages(tmp_path), generated_pages(REFERENCE)
    stale = [name for name in fresh | committed if fresh.get(name) != committed.get(name)]
    assert fresh and not stale, f"{stale}: run python3 docs/reference/generate.py build/isopleth"


def test_every_option_in_the_help_is_under_its_command():
    for text in (REFERENCE / "commands.md").read_text().split("\n## ")[1:]:
        command = text.splitlines()[0].split()
        options = set(re.findall(r"--[\w-]+", call(*command, "--help").stdout)) - {"--help"}
        assert options == set(re.findall(r"--\w[\w-]*", text)) - {"--help"}, command

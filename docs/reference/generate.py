"""Writes the reference pages from the program's own declarations, so that they cannot drift.

    python3 docs/reference/generate.py build/isopleth [FOLDER]
"""

import argparse
import json
import re
import subprocess
import textwrap
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

Row = dict[str, Any]

NOTICE = "<!-- Written by docs/reference/generate.py from the program's declarations. -->"

# For each kind of declaration, its heading, its introduction and its columns.
KINDS = {
    "parameter": ("Parameters", "Give a parameter as `NAME=VALUE` on the command line, or as a key "
                  "in a sweep file.", ["name", "unit", "meaning", "values", "default"]),
    "metric": ("Metrics", "These are the model's answers.", ["name", "unit", "meaning"]),
    "reason": ("Reasons", "A point without an answer names one of these.", ["name", "meaning"]),
    "constant": ("Constants", "`isopleth catalog profiles NAME` prints the values in a built-in "
                 "profile.", ["name", "unit", "meaning", "values"]),
}
CATALOG = {"gpus": "GPUs", "llms": "LLMs", "profiles": "Profiles"}


@dataclass(frozen=True)
class Program:
    path: Path

    def text(self, *arguments: str) -> str:
        return subprocess.check_output([self.path.absolute(), *arguments], encoding="utf-8")

    def rows(self, *arguments: str) -> list[Row]:
        return list(json.loads(self.text(*arguments, "--format", "json")))


def paragraph(text: str, bullet: str = "") -> str:
    return textwrap.fill(text, 120, initial_indent=bullet, subsequent_indent=" " * len(bullet),
                         break_long_words=False, break_on_hyphens=False)


def cell(column: str, value: object) -> str:
    if value is None:
        return ""
    if isinstance(value, int | float):
        return f"{round(value, 3):,}"
    if column in ("name", "argument"):
        return f"`{value}`".replace("|", r"\|")
    return re.sub(r"([|*<])", r"\\\1", str(value))


def table(rows: Sequence[Row], columns: Iterable[str]) -> str:
    """A Markdown table, without the columns that no row fills."""
    filled = [column for column in columns if any(row[column] is not None for row in rows)]
    lines = [filled, ["---"] * len(filled),
             *([cell(column, row[column]) for column in filled] for row in rows)]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def distinct(rows: Iterable[Row], column: str) -> list[str]:
    return list(dict.fromkeys(row[column] for row in rows))


def section(text: str, heading: str) -> str:
    """The indented lines under a heading of the program's plain output."""
    found = re.search(rf"^{heading}\n((?: .*\n)*)", text, re.M)
    return found[1] if found else ""


def entries(lines: str) -> list[tuple[str, str]]:
    """The names and meanings in a section of --help, where a long name has its meaning below."""
    return re.findall(r"^  (\S.*?)(?:\n +|  +)(\S.*)", lines, re.M)


def command_blocks(program: Program, *words: str) -> Iterator[str]:
    text = program.text(*words, "--help")
    summary, usage = text.split("\n\n")[0].split("\nUsage: ")
    if words:
        yield f"## {' '.join(words)}"
        yield paragraph(summary + ".")
        yield f"```text\n{usage}\n```"
        arguments = entries(section(text, "Positionals:") + section(text, "Options:"))
        yield table([{"argument": name.replace(" REQUIRED", ""), "meaning": meaning,
                      "required": "yes" if " REQUIRED" in name else None}
                     for name, meaning in arguments if name != "-h,--help"],
                    ["argument", "meaning", "required"])
    commands = entries(section(text, "Subcommands:"))
    if commands:
        yield table([{"command": f"[{name}](#{'-'.join([*words, name])})", "purpose": purpose}
                     for name, purpose in commands], ["command", "purpose"])
    for name, _ in commands:
        yield from command_blocks(program, *words, name)


def commands_page(program: Program) -> Iterator[str]:
    yield "# Commands"
    yield paragraph("This page lists every command with its arguments, as `isopleth COMMAND "
                    "--help` does. The [catalog](catalog.md) leads to each model's parameters.")
    yield from command_blocks(program)


def catalog_page(program: Program) -> Iterator[str]:
    yield "# Catalog"
    yield paragraph("These models, GPUs, LLMs and profiles are built in. `isopleth catalog KIND "
                    "NAME` prints the file of a GPU, an LLM or a profile with its sources, to read "
                    "or to copy and edit.")
    yield "## Models"
    yield table([model | {"model": f"[{model['name']}]({model['name']}.md)"}
                 for model in program.rows("models")], ["model", "fidelities", "summary"])
    for kind, heading in CATALOG.items():
        rows = program.rows("catalog", kind)
        yield f"## {heading}"
        yield table(rows, rows[0])


def model_page(program: Program, model: Row) -> Iterator[str]:
    name = model["name"]
    yield f"# The {name} model"
    yield paragraph(f"{model['summary']}. `isopleth models {name}` prints these declarations, and "
                    "[Accuracy](../accuracy.md) says what each model has been checked against.")
    yield f"Fidelities: {', '.join(f'`{one}`' for one in model['fidelities'].split())}."
    declared = program.rows("models", name)
    for kind in distinct(declared, "kind"):
        heading, introduction, columns = KINDS[kind]
        yield f"## {heading}"
        yield paragraph(introduction)
        of_kind = [row for row in declared if row["kind"] == kind]
        for group in distinct(of_kind, "group"):
            if group:
                yield f"### {group[0].upper()}{group[1:]}"
            yield table([row for row in of_kind if row["group"] == group], columns)
    text = program.text("models", name)
    if bottlenecks := section(text, "bottlenecks").split():
        yield "## Bottlenecks"
        yield paragraph(", ".join(f"`{one}`" for one in bottlenecks) + ".")
    if assumptions := re.split("^  - ", section(text, "assumptions"), flags=re.M)[1:]:
        yield "## Assumptions"
        yield "\n".join(paragraph(" ".join(one.split()), bullet="- ") for one in assumptions)


def write_pages(program: Program, folder: Path) -> None:
    pages = {"commands": commands_page(program), "catalog": catalog_page(program),
             **{model["name"]: model_page(program, model) for model in program.rows("models")}}
    for name, blocks in pages.items():
        (folder / f"{name}.md").write_text("\n\n".join([NOTICE, *blocks]) + "\n", encoding="utf-8")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description="Write the reference pages.")
    parser.add_argument("program", type=Path)
    parser.add_argument("folder", type=Path, nargs="?", default=Path(__file__).parent)
    options = parser.parse_args()
    write_pages(Program(options.program), options.folder)

"""Quoted cells, against Python's csv module."""

import csv
import io
import random

import pytest
from driver import call, refusal, write


@pytest.mark.parametrize("separator", ",;\t")
def test_what_python_quotes_is_read_back(tmp_path, separator):
    draw = random.Random(0)
    notes = ["<" + "".join(draw.choices('a ,;\t""\n', k=draw.randrange(6))) + ">"
             for _ in range(200)]
    with open(tmp_path / "t.csv", "w", newline="") as file:
        csv.writer(file, delimiter=separator, quoting=csv.QUOTE_NONNUMERIC).writerows(
            [["note", "seq_len"], *([note, 128] for note in notes)])
    printed = call("eval", "attention", "--points", tmp_path / "t.csv").stdout
    assert [row["note"] for row in csv.DictReader(io.StringIO(printed))] == notes


@pytest.mark.parametrize("cell", ['a"b', '"a"b', '"a" "b"', '"never closed'])
def test_a_stray_quote_is_refused_with_its_line(tmp_path, cell):
    table = write(tmp_path / "t.csv", f"seq_len,note\n128,fine\n128,{cell}\n")
    assert "t.csv:3: a quote is out of place" in refusal("eval", "attention", "--points", table)

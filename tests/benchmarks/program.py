"""Runs the built program, and writes the tables of the manual."""

import csv
import json
import os
import re
import resource
import subprocess
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parents[2]
SHARED = ROOT.parent / "shared"
PROGRAM = Path(os.environ.get("ISOPLETH_BUILD", ROOT / "build")) / "isopleth"
# Lets Open MPI run as root and on few cores, and keeps its traffic on this machine.
MPI_ENVIRONMENT = {
    **os.environ,
    "OMPI_ALLOW_RUN_AS_ROOT": "1",
    "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1",
    "OMPI_MCA_rmaps_base_oversubscribe": "1",
    "OMPI_MCA_pml": "ob1",
    "OMPI_MCA_btl": "self,vader",
    "OMPI_MCA_oob_tcp_if_include": "lo",
}

Row = dict[str, Any]


def ask(*args: object) -> Any:
    command = [str(PROGRAM), *map(str, args), "--format", "json"]
    done = subprocess.run(command, capture_output=True, text=True)
    if done.returncode != 0:
        raise SystemExit(done.stderr)
    return json.loads(done.stdout)


def children_cpu_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def read_table(path: Path) -> list[Row]:
    with path.open() as file:
        return list(csv.DictReader(file))


def write_table(path: Path, rows: list[Row]) -> Path:
    with path.open("w") as file:
        writer = csv.DictWriter(file, list(rows[0]))
        writer.writeheader()
        writer.writerows(rows)
    return path


def table(header: list[str], rows: list[list[str]]) -> str:
    rule = ["---"] + ["--:"] * (len(header) - 1)
    return "\n".join("| " + " | ".join(row) + " |" for row in [header, rule, *rows])


def percent(value: float | None) -> str:
    return "" if value is None else f"{value:.1%}"


def rewrite(page: str, parts: dict[str, str]) -> None:
    """Replace what stands between <!-- name --> and <!-- end --> for each part."""
    path = ROOT / "docs" / page
    text = path.read_text()
    for name, part in parts.items():
        if text.count(f"<!-- {name} -->") != 1:
            raise SystemExit(f"{path} needs exactly one <!-- {name} -->")
        text = re.sub(f"(<!-- {name} -->\n).*?(<!-- end -->)", rf"\g<1>{part}\n\2", text, 1, re.S)
        print(part, end="\n\n")
    path.write_text(text)

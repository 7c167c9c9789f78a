#!/usr/bin/python3
"""Fit the shipped training profiles again. Then run fit_intervals.py, rebuild, and run
training_accuracy.py. With --factors, only take the default's factors for torchtitan from its
profile again."""

import re
import sys
import tempfile
import tomllib
from pathlib import Path

from program import write_table
from training_runs import (BEHIND_DEFAULT, EXPERTS, NO_MEMORY_LIMIT, PROFILES, RECENT,
                           WITH_PROFILES, fit, fit_default)


def constants_on_hopper(profile: Path) -> dict[str, float]:
    tables = tomllib.loads(profile.read_text())
    return {**tables["constants"], **tables["architecture"]["hopper"]}


def write_factors(framework: str) -> None:
    """Its profile over the default, on the architecture of its runs, where they differ by 2%."""
    default = PROFILES / "default.toml"
    usual = constants_on_hopper(default)
    own = constants_on_hopper(PROFILES / f"{framework}.toml")
    lines = [f"{name} = {own[name] / usual[name]:.4g}\n" for name in usual
             if name in own and abs(own[name] - usual[name]) > 0.02 * usual[name]]
    header = f"[factors.{framework}]\n"
    text = re.sub(re.escape(header) + r"(.+\n)*\n", "", default.read_text())
    default.write_text(text.replace("[evidence]", header + "".join(lines) + "\n[evidence]", 1))


def fit_all() -> None:
    default = PROFILES / "default.toml"
    fit_default(BEHIND_DEFAULT, default, "--description", "A typical recent stack, fitted to runs "
                "by NVIDIA, MosaicML, KAIST, Samsung and Moore Threads")
    with tempfile.TemporaryDirectory() as folder:
        for source in WITH_PROFILES:
            # These tables do not say all that their runs did to fit, so that they fitted says
            # nothing about memory.
            lifted = [NO_MEMORY_LIMIT] * (source in [EXPERTS, *RECENT])
            fit([write_table(Path(folder) / source.path.name, source.rows())], default,
                PROFILES / f"{source.name}.toml", *lifted, "--description",
                f"{source.stack}, fitted to runs by {source.credit}")


if __name__ == "__main__":
    if sys.argv[1:] != ["--factors"]:
        fit_all()
    write_factors("torchtitan")

"""The conda recipe, and how ./quickstart turns to conda-forge. Nothing is downloaded or built."""

import shutil
import subprocess

import pytest
from driver import ROOT, call, write

RECIPE = ROOT / "packaging" / "conda" / "recipe.yaml"
STOPPED = 42


def quickstart(folder, *words, stand_in):
    """On a machine without apt, as far as the program `stand_in`, which prints its arguments."""
    shutil.copy(ROOT / "quickstart", folder)
    shutil.copytree(RECIPE.parent, folder / "packaging" / "conda")
    programs = folder / "bin"
    programs.mkdir()
    for name in "bash cat dirname getconf rm sed".split():
        (programs / name).symlink_to(shutil.which(name))
    write(programs / stand_in, f"#!/bin/sh\nprintf '%s\\n' \"$@\"\nexit {STOPPED}\n").chmod(0o755)
    return subprocess.run([folder / "quickstart", *words], env={"PATH": str(programs)},
                          capture_output=True, text=True)


@pytest.mark.parametrize("program", ["micromamba", "mamba", "conda"])
def test_without_apt_the_recipes_requirements_come_from_conda_forge_alone(tmp_path, program):
    done = quickstart(tmp_path, stand_in=program)
    assert done.returncode == STOPPED, done.stderr
    options, _, packages = done.stdout.partition("--override-channels\n--channel\nconda-forge\n")
    assert f"--prefix\n{tmp_path}/build/conda\n" in options
    assert {"cxx-compiler", "cmake >=3.22", "hdf5", "xarray"} < set(packages.splitlines())
    assert "isopleth" not in packages


@pytest.mark.parametrize("words, code", [([], STOPPED), (["conda"], 2)])
def test_without_conda_it_says_so_and_builds_only_if_conda_was_not_asked_for(tmp_path, words, code):
    done = quickstart(tmp_path, *words, stand_in="cmake")
    assert done.returncode == code
    assert "put micromamba, mamba or conda on the PATH" in done.stderr


def test_the_recipe_has_the_programs_version():
    assert f"  version: {call('--version').stdout.split()[1]}\n" in RECIPE.read_text()

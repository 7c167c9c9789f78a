"""The installed program, and a model of one's own."""

import importlib
import json
import math
import shutil
import subprocess
import sys

import pytest
from driver import BUILD, ROOT, SANITIZED, ask, call


def shell(*words, **options):
    done = subprocess.run(list(map(str, words)), capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def assert_stands_alone(prefix, folder):
    """Its package names no path of the checkout, and its own example gives an atlas."""
    assert not [path for path in prefix.rglob("*.cmake") if str(ROOT) in path.read_text()]
    sweep = prefix / "share" / "isopleth" / "examples" / "iowa_frankfurt.toml"
    shell(prefix / "bin" / "isopleth", "run", sweep, "-o", "c.h5", cwd=folder)
    shell(prefix / "bin" / "isopleth", "atlas", "c.h5", "-o", "page.html", cwd=folder)
    assert "Plotly" in (folder / "page.html").read_text()
    assert "--complete" in (prefix / "share/bash-completion/completions/isopleth").read_text()


def test_a_model_of_ones_own_builds_against_a_moved_prefix_and_gets_every_command(tmp_path):
    shell("cmake", "--install", BUILD, "--prefix", tmp_path / "first")
    prefix = (tmp_path / "first").rename(tmp_path / "moved")
    assert_stands_alone(prefix, tmp_path)
    source = shutil.copytree(prefix / "share/isopleth/examples/own_model", tmp_path / "source")
    assert len((source / "checkpoints.cpp").read_text().splitlines()) < 60
    shell("cmake", "-S", source, "-B", tmp_path / "build", f"-DCMAKE_PREFIX_PATH={prefix}")
    shell("cmake", "--build", tmp_path / "build")

    program, cube = str(tmp_path / "build" / "checkpoints"), tmp_path / "own.h5"
    call("run", source / "sweep.toml", "-o", cube, program=program, ranks=2)
    best = ask("best", cube, "--minimize", "lost_share", "--at", "nodes=1024", program=program)[0]
    assert best["interval"] == pytest.approx(math.sqrt(2 * 2 * 365 * 1440 / 1024), rel=0.06)
    assert json.loads(shell(program, "atlas", cube, "-o", "own.html", "--format", "json",
                            cwd=tmp_path))["cells"] == 11 * 60
    assert {"training", "checkpoints"} <= {row["name"] for row in ask("models", program=program)}


@pytest.mark.skipif(SANITIZED, reason="the interpreter is not built with the sanitizer")
def test_pip_installs_the_wheel_with_the_module_and_the_command(tmp_path, monkeypatch):
    monkeypatch.chdir(ROOT)
    monkeypatch.syspath_prepend(ROOT / "python" / "packaging")
    wheel = tmp_path / importlib.import_module("backend").pack(BUILD, tmp_path)
    monkeypatch.chdir(tmp_path)
    shell(sys.executable, "-m", "venv", "--system-site-packages", "environment")
    shell("environment/bin/pip", "install", "--no-index", wheel)
    module = shell("environment/bin/python", "-c", """
import isopleth
isopleth.run({"model": "training", "fixed": {"llm": "llama-3.1-8b"}, "axes": {"tp": [4, 8]}},
             "cube.h5")
print(isopleth.__file__)""")
    assert module.startswith(str(tmp_path / "environment"))
    assert ask("info", "cube.h5", program="environment/bin/isopleth")["ok"] == 2


@pytest.mark.skipif(not shutil.which("dpkg-shlibdeps"), reason="this is not Debian")
def test_the_deb_names_its_libraries_and_needs_no_checkout(tmp_path):
    shell("cpack", "--config", BUILD / "CPackConfig.cmake", "-B", tmp_path, cwd=tmp_path)
    package, = tmp_path.glob("isopleth_*.deb")
    assert "libhdf5" in shell("dpkg-deb", "--field", package, "Depends")
    shell("dpkg-deb", "--extract", package, tmp_path / "root")
    assert_stands_alone(tmp_path / "root" / "usr", tmp_path)

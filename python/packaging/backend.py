"""Builds the wheel for pip, with CMake and the system's libraries.

It needs no other Python package, so that it also works on a cluster without a package index.
CMAKE_ARGS in the environment is passed to CMake.
"""

import base64
import hashlib
import io
import os
import re
import shlex
import subprocess
import sys
import sysconfig
import tarfile
import tempfile
import zipfile
from pathlib import Path

VERSION = re.findall(r"project\(isopleth VERSION (\S+)", Path("CMakeLists.txt").read_text())[0]
STEM = f"isopleth-{VERSION}"
METADATA = f"""\
Metadata-Version: 2.1
Name: isopleth
Version: {VERSION}
Summary: Sweeps LLM training and serving plans into HDF5 cubes, and answers questions of them
Requires-Python: >=3.10
Requires-Dist: numpy
Requires-Dist: pandas
Requires-Dist: xarray
""".encode()


def compile_in(build: Path) -> None:
    configured = subprocess.run(
        ["cmake", "-S", ".", "-B", build, f"-DPython_EXECUTABLE={sys.executable}",
         "-DISOPLETH_PYTHON_PACKAGE=REQUIRED", *shlex.split(os.environ.get("CMAKE_ARGS", ""))])
    if configured.returncode != 0:
        sys.exit("CMake lacks what it names above; ./quickstart installs all that the build needs")
    jobs = os.environ.get("CMAKE_BUILD_PARALLEL_LEVEL", str(os.cpu_count()))
    subprocess.run(["cmake", "--build", build, "--parallel", jobs], check=True)


def write_wheel(path: Path, files: dict[str, bytes]) -> None:
    record = f"{STEM}.dist-info/RECORD"
    lines = [f"{record},,\n"]
    for name, data in files.items():
        digest = base64.urlsafe_b64encode(hashlib.sha256(data).digest()).rstrip(b"=").decode()
        lines.append(f"{name},sha256={digest},{len(data)}\n")
    with zipfile.ZipFile(path, "w") as wheel:
        for name, data in {**files, record: "".join(lines).encode()}.items():
            entry = zipfile.ZipInfo(name)
            entry.external_attr = (0o100755 if "/scripts/" in name else 0o100644) << 16
            wheel.writestr(entry, data, zipfile.ZIP_DEFLATED)


def pack(build: Path, wheel_directory: str) -> str:
    """Makes a wheel of a finished build, and returns its name."""
    python = f"cp{sys.version_info.major}{sys.version_info.minor}"
    tag = f"{python}-{python}{sys.abiflags}-{re.sub('[-.]', '_', sysconfig.get_platform())}"
    files = {f"isopleth/{path.name}": path.read_bytes()
             for path in sorted((build / "python/isopleth").iterdir()) if path.is_file()}
    files[f"{STEM}.data/scripts/isopleth"] = (build / "isopleth").read_bytes()
    files[f"{STEM}.dist-info/METADATA"] = METADATA
    files[f"{STEM}.dist-info/WHEEL"] = (
        f"Wheel-Version: 1.0\nGenerator: isopleth\nRoot-Is-Purelib: false\nTag: {tag}\n".encode())
    name = f"{STEM}-{tag}.whl"
    write_wheel(Path(wheel_directory, name), files)
    return name


def build_wheel(wheel_directory: str, config_settings: object = None,
                metadata_directory: object = None) -> str:
    with tempfile.TemporaryDirectory() as folder:
        compile_in(Path(folder))
        return pack(Path(folder), wheel_directory)


def build_sdist(sdist_directory: str, config_settings: object = None) -> str:
    tracked = subprocess.run(["git", "ls-files", "-z"], check=True, capture_output=True, text=True)
    name = f"{STEM}.tar.gz"
    with tarfile.open(Path(sdist_directory, name), "w:gz") as archive:
        for path in filter(None, tracked.stdout.split("\0")):
            archive.add(path, f"{STEM}/{path}")
        entry = tarfile.TarInfo(f"{STEM}/PKG-INFO")
        entry.size = len(METADATA)
        archive.addfile(entry, io.BytesIO(METADATA))
    return name

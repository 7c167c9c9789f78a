"""Cubes open in h5py, ncdump and both engines of xarray."""

import hashlib
import json
import subprocess

import h5py
import numpy as np
import pytest
import xarray as xr
from driver import SEARCHED, ask, call, labels, make_cube, refusal, write

AXES = ("islands", "gpus_per_island", "wan_bandwidth", "sequence_parallel", "fleet")
engines = pytest.mark.parametrize("engine", ["netcdf4", "h5netcdf"])


@pytest.fixture(scope="module")
def cube(tmp_path_factory):
    return make_cube(tmp_path_factory.mktemp("cube"), SEARCHED)


@engines
def test_xarray_selects_by_coordinate(cube, engine):
    data = xr.load_dataset(cube, engine=engine)
    assert data.cost_usd.dims == AXES and data.cost_usd.dtype == np.float32
    assert data.wall_days.dtype == np.float32 and data.sequence_parallel.dtype == bool
    assert data.global_batch.dims == ("islands",) and data.gpu_price.dims == ("fleet",)
    assert list(data.global_batch) == [1024, 2048, 3072]
    assert list(labels(data.gpu)) == ["h100-sxm", "a100-80gb"]
    assert (np.isnan(data.cost_usd) == (labels(data.status) != "ok")).all()
    assert (np.isnan(data.best_tp) == (labels(data.best_sharding) == "unset")).all()
    cell = data.sel(wan_bandwidth=10, islands=2, gpus_per_island=256, fleet="new h100",
                    sequence_parallel=True)
    assert cell.sync_time_s == pytest.approx(112.9, abs=0.05)


def test_h5py_sees_scales_chunks_and_provenance(cube):
    with h5py.File(cube) as file:
        assert tuple(dimension[0].name[1:] for dimension in file["mfu"].dims) == AXES
        assert (file["mfu"].compression, file["mfu"].shuffle) == ("gzip", True)
        assert np.isnan(file["mfu"].fillvalue) and "_FillValue" not in file["status"].attrs
        assert file["status"].attrs["flag_meanings"] == "pending ok infeasible failed"
        assert file["wan_bandwidth"].attrs["units"] == "Gb/s"
        assert (file.attrs["schema_version"], file.attrs["sweep"]) == (1, SEARCHED)
        assert json.loads(file.attrs["resolved"])["seq_len"] == "4096"
        gpu = call("catalog", "gpus", "h100-sxm").stdout.encode()
        hashes = json.loads(file.attrs["input_files"])
        assert hashes["built-in GPU h100-sxm"] == hashlib.sha256(gpu).hexdigest()


def test_ncdump_reads_the_header_and_the_data(cube):
    dump = subprocess.run(["ncdump", cube], capture_output=True, text=True, check=True).stdout
    assert f"float cost_usd({', '.join(AXES)})" in dump
    assert 'fleet = "new h100", "a100"' in dump and "phony" not in dump


@engines
def test_a_sweep_without_axes_is_one_cell(tmp_path, engine):
    cube = make_cube(tmp_path, """model = "training"
        fixed.llm = "llama-2-7b"
        derived.global_batch = "2 * 32"
        optimize = { maximize = "mfu", over = { tp = [2, 4], flash_attention = [false, true] } }""")
    data = xr.load_dataset(cube, engine=engine)
    assert (data.best_tp, data.best_flash_attention, data.global_batch) == (2, 1, 64)
    assert ask("best", cube, "--maximize", "mfu")[0]["best_flash_attention"] is True
    assert len(ask("pareto", cube, "--maximize", "mfu", "--minimize", "memory_gb")) == 1


@engines
def test_many_axes_and_many_names_fit(tmp_path, engine):
    names = [f"a{i}" for i in range(31)]
    cases = ", ".join(f"{{ name = 'n{i}', gpu_price = {300 - i} }}" for i in range(300))
    cube = make_cube(tmp_path, "\n".join(
        ["model = 'training'", "fixed.llm = 'llama-2-7b'", f"require = ['{'+'.join(names)} > 0']",
         f"optimize = {{ minimize = 'cost_usd', over.offer = [{cases}] }}", "[axes]"]
        + [f"{name} = [1]" for name in names]))
    data = xr.load_dataset(cube, engine=engine)
    assert data.best_offer.dims == tuple(names) and labels(data.best_offer).item() == "n299"


def test_foreign_damaged_and_newer_files_are_refused(cube, tmp_path):
    with h5py.File(tmp_path / "other.h5", "w") as file:
        file["x"] = [1]
    (tmp_path / "cut.h5").write_bytes(cube.read_bytes()[:5000])
    for path in [tmp_path / "other.h5", tmp_path / "cut.h5", write(tmp_path / "text.h5", "hello")]:
        assert "not an Isopleth cube" in refusal("info", path)
    (tmp_path / "new.h5").write_bytes(cube.read_bytes())
    with h5py.File(tmp_path / "new.h5", "r+") as file:
        file.attrs.modify("schema_version", 99)
    assert "newer Isopleth" in refusal("info", tmp_path / "new.h5")

"""calibrate names a row that is far off, and is not dragged by it."""

import itertools
import random
import tomllib

import pytest
from driver import ask, call, write

PLAN = ["vocab=32000", "heads=32", "layers=16", "global_batch=64", "gpus_per_island=32",
        "sharding=zero3", "gpu_memory=1 TB"]
ROWS = [f"run-{i},{hidden},{tp},{length}" for i, (hidden, tp, length)
        in enumerate(itertools.product([2048, 4096, 6144], [1, 4], [2048, 8192]))]
HEADER = "id,hidden,tp,seq_len"


def table(folder, slip=1):
    """A stack a fifth slower than the default, with 3% of noise."""
    draw = random.Random(1)
    path = write(folder / "runs.csv", "\n".join([HEADER, *ROWS]))
    times = [1.2 * row["step_time_s"] * draw.lognormvariate(0, 0.03)
             for row in ask("eval", "training", *PLAN, "--points", path)]
    times[5] *= slip
    return write(path, "\n".join([HEADER + ",measured_step_time_s",
                                  *(f"{row},{time}" for row, time in zip(ROWS, times))]))


def fit(folder, slip):
    report = ask("calibrate", "training", table(folder, slip), *PLAN, "-o", folder / "p.toml")
    return report, ask("eval", "training", *PLAN, f"profile={folder / 'p.toml'}", "--points",
                       folder / "runs.csv")


@pytest.mark.parametrize("slip", [2, 10, 1000, 0.001])
def test_one_bad_row_in_a_dozen_is_named_and_changes_little(tmp_path, slip):
    (clean, expected), (report, rows) = fit(tmp_path, 1), fit(tmp_path, slip)
    assert (clean["outlying_rows"], clean["outliers"]) == (0, None)
    assert (report["outliers"], report["outlier_ids"]) == (f"{tmp_path / 'runs.csv'}:7", "run-5")
    assert report["cross_validated_error"] == pytest.approx(clean["cross_validated_error"],
                                                            abs=0.01)
    for name in ["step_time_s", "low_step_time_s", "high_step_time_s"]:
        assert [row[name] for row in rows] == pytest.approx([row[name] for row in expected],
                                                            rel=0.04)


def test_no_fit_keeps_the_constants_and_records_their_error(tmp_path):
    profile = tmp_path / "p.toml"
    said = call("calibrate", "training", table(tmp_path, 10), *PLAN, "--no-fit", "-o", profile)
    assert "runs.csv:7 (run-5) looks like an outlier" in said.stderr
    written = tomllib.loads(profile.read_text())
    assert written["constants"] == {} and written["evidence"]["runs"] == 11
    # Between the usual error of 6%, and the logarithm of 1.2.
    assert 0.1 < written["evidence"]["error"]["step_time"] < 0.19

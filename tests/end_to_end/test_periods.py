"""What `eval` shows and writes of a plan that changes over time."""

import numpy as np
import pandas as pd
import pytest

from driver import call, refusal, write

PLAN = ["eval", "serving", "llm=llama-3.1-8b", "request_rate=10", "tpot_slo=20 ms"]


def test_the_file_has_every_period_and_the_table_merges_them(tmp_path):
    ramp = write(tmp_path / "ramp.csv", "time [h],load\n0,1\n24,5\n")
    done = call(*PLAN, f"load_curve={ramp}", "autoscale=true", "--periods", tmp_path / "p.csv")
    periods = pd.read_csv(tmp_path / "p.csv")
    middles = periods.time_h + 12 / len(periods)
    assert len(periods) > 24 and periods.replicas.nunique() > 1
    np.testing.assert_allclose(periods.request_rate, 10 * (1 + middles / 6), rtol=1e-6)

    header, *lines = done.stdout.partition("\nOver time")[2].split("\n\n")[0].splitlines()[1:]
    table = pd.DataFrame([line.replace(",", "").split() for line in lines], columns=header.split())
    hours = periods.groupby(periods.time_h // 1).agg({
        "time_h": "first", "replicas": "mean", "tpot_p99_ms": "max", "slo_attainment": "min"})
    np.testing.assert_allclose(table[hours.columns].astype(float), hours, rtol=1e-3)


@pytest.mark.parametrize("curve, says", [(False, "does not change over time"), (True, "--periods")])
def test_periods_need_a_plan_that_changes_and_spare_its_inputs(tmp_path, curve, says):
    flat = write(tmp_path / "flat.csv", "time [h],load\n0,1\n1,1\n")
    assert says in refusal(*PLAN, *[f"load_curve={flat}"] * curve, "--periods", flat)
    assert flat.read_text().startswith("time [h]")

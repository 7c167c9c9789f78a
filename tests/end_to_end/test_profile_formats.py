"""What profiles of each format say about how far to trust them."""

import tomllib

import pytest
from driver import ROOT, ask, call, write

FIXTURES = ROOT / "tests" / "fixtures"
SECOND = FIXTURES / "profile_format_2" / "serving_profile.toml"


def answer(folder, model, profile, *plan):
    return ask("eval", model, *plan, f"profile={profile}", "--points",
               write(folder / "point.csv", "llm,tp\nllama-3.1-8b,4"))[0]


def width(row, metric):
    return row[f"high_{metric}"] / row[f"low_{metric}"]


@pytest.mark.parametrize("model, metric", [("training", "step_time_s"),
                                           ("serving", "tpot_mean_ms")])
def test_the_first_format_gets_the_wide_interval_of_the_default(tmp_path, model, metric):
    # The width follows where the time goes, so only a profile that changes nothing has the same.
    bare = write(tmp_path / "bare.toml", f'format_version = 1\nmodel = "{model}"\n[constants]\n')
    fixture = FIXTURES / "format_1" / f"{model}_profile.toml"
    old, same, default = (width(answer(tmp_path, model, profile), metric)
                          for profile in (fixture, bare, "default"))
    assert old > 1.5 and same == pytest.approx(default)


def test_the_second_format_keeps_its_factors_evidence_and_covariance(tmp_path):
    vllm = answer(tmp_path, "serving", SECOND, "engine=vllm")
    assert 1 < width(vllm, "tpot_mean_ms") < width(
        answer(tmp_path, "serving", "default", "engine=vllm"), "tpot_mean_ms")
    call("calibrate", "serving", ROOT / "tests/fuzz/seeds/nccl-labels.txt", f"profile={SECOND}",
         "gpu=h200", "-o", tmp_path / "p.toml")
    before, after = (tomllib.loads(path.read_text()) for path in (SECOND, tmp_path / "p.toml"))
    assert (after["factors"], after["evidence"]) == (before["factors"], before["evidence"])
    assert set(after["covariance"]["constants"]) > {
        name for name in before["covariance"]["constants"] if "nic_efficiency" not in name}

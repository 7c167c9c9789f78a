"""The searches for the fewest replicas and the highest rate."""

import pytest
from driver import ask, call

FIDELITIES = ["analytic", "event"]
POINT = ["serving", "llm=llama-3.1-8b", "output_len=16", "request_rate=1"]


@pytest.mark.parametrize("fidelity", FIDELITIES)
@pytest.mark.parametrize("target, cause", [
    # 60,000 tokens are 0.96 PFLOP in the weights alone, a second at the H100's peak.
    ("ttft_slo=500ms", "against a ttft_slo of 500 ms"),
    # A step reads 15 GB at no more than 3.35 TB/s.
    ("itl_slo=4ms", "against an itl_slo of 4 ms")])
def test_a_fleet_that_cannot_be_large_enough_says_why(fidelity, target, cause):
    done = call("eval", *POINT, "input_len=60000", target, "--with", "min_replicas",
                "--fidelity", fidelity)
    said = " ".join((done.stdout + done.stderr).split())
    assert "No number of replicas meets the targets: even on an idle fleet 100%" in said
    assert cause in said


def test_the_highest_rate_by_events_holds_and_a_higher_one_does_not():
    point = [*POINT, "input_len=2000", "length_spread=0.5", "ttft_slo=200ms", "--fidelity", "event"]
    most = ask("eval", *point, "--with", "max_request_rate")["max_request_rate"]
    verdicts = [ask("eval", *point, f"request_rate={share * most}", "requests=50000")
                for share in (0.9, 1.1)]
    assert [verdict["meets_targets"] for verdict in verdicts] == [1, 0]

"""A fleet over time: load curves, the autoscaler, reserved GPUs and failures."""

import csv
import json
import math
import random

import numpy as np
import pytest
from driver import ROOT, ask, call, frame_of, make_cube, refusal, write
from pytest import approx

FIDELITIES = ["analytic", "event"]
POINT = ["serving", "llm=llama-3.1-8b", "input_len=2000", "output_len=100", "length_spread=0.5",
         "gpu_price=2", "ttft_slo=1s", "tpot_slo=40ms"]
# Two hours, with a mean load of (0.25 + 1.5 + 2 + 1.25) / 4.
HILL = "time [min],load\n0,0.25\n30,0.25\n60,2.75\n90,1.25\n120,1.25\n"
POOLS = ["architecture=pd"]


@pytest.fixture
def hill(tmp_path):
    return f"load_curve={write(tmp_path / 'hill.csv', HILL)}"


def evaluate(*words, fidelity="analytic"):
    return ask("eval", *POINT, *words, "--fidelity", fidelity)


def requests_of(folder, *words):
    path = folder / "requests.csv"
    found = ask("eval", *POINT, *words, "--fidelity", "event", "--per-request", path)
    with open(path) as rows:
        return found, [{name: float(cell or "nan") for name, cell in row.items()}
                       for row in csv.DictReader(rows)]


@pytest.mark.parametrize("fidelity", FIDELITIES)
def test_a_fixed_fleet_serves_the_area_under_the_curve_and_is_billed_throughout(hill, fidelity):
    found = evaluate(hill, "request_rate=4", "replicas=2", fidelity=fidelity)
    assert found["completed"] == approx(4 * 7200 * 1.25)
    assert found["requests_per_s"] == approx(5)
    assert found["gpu_hours"] == approx(4)
    assert found["cost_per_day_usd"] == approx(2 * 2 * 24)
    assert found["cost_per_month_usd"] == approx(2 * 2 * 730)
    assert found["cost_per_million_tokens_usd"] == approx(8 / (36000 * 75) * 1e6, rel=0.01)


def test_a_flat_curve_is_the_steady_state(tmp_path):
    flat = write(tmp_path / "flat.csv", "time [h],load\n0,2\n24,2\n")
    over_time = evaluate(f"load_curve={flat}", "request_rate=5")
    steady = evaluate("request_rate=10")
    for name in ["ttft_mean_ms", "ttft_p99_ms", "tpot_p50_ms", "tpot_p99_ms", "slo_attainment",
                 "output_tokens_per_s", "cost_per_million_tokens_usd", "gpu_power_w"]:
        assert over_time[name] == approx(steady[name], rel=2e-3), name


def test_events_send_requests_as_the_curve_says(tmp_path, hill):
    _, requests = requests_of(tmp_path, hill, "request_rate=2", "replicas=2")
    counts, _ = np.histogram([row["arrived_at"] for row in requests], bins=4, range=(0, 7200))
    for count, load in zip(counts, [0.25, 1.5, 2, 1.25]):
        assert abs(count - 3600 * load) < 4 * math.sqrt(3600 * load)


def test_the_worst_hour_is_that_of_the_requests_themselves(tmp_path, hill):
    found, requests = requests_of(tmp_path, hill, "request_rate=9")
    sent = np.array([row["arrived_at"] for row in requests])
    met = np.array([row["ttft_ms"] <= 1000 and row["tpot_ms"] <= 40 for row in requests])
    hours = [met[(sent >= start) & (sent < start + 3600)].mean() for start in range(0, 3601, 300)]
    assert found["slo_attainment"] == approx(met.mean()) and met.mean() < 0.9
    assert found["worst_hour_attainment"] == approx(min(hours)) and min(hours) < met.mean()


@pytest.mark.parametrize("fidelity", FIDELITIES)
def test_a_fleet_that_is_enough_for_the_mean_but_not_the_peak_is_not_sustainable(hill, fidelity):
    most = evaluate("request_rate=1")["saturation_requests_per_s"]
    lax = ["ttft_slo=1000h", "tpot_slo=1h", f"request_rate={0.6 * most}"]
    assert evaluate(*lax)["meets_targets"] == 1
    assert evaluate(*lax, hill, fidelity=fidelity)["meets_targets"] == 0


@pytest.mark.parametrize("pools", [[], POOLS])
def test_an_autoscaler_saves_gpu_hours_and_both_fidelities_agree_on_them(hill, pools):
    point = [hill, "request_rate=15", "input_len=4000", "output_len=8", "tpot_slo=1s",
             "autoscale=true", "headroom=0.4", *pools]
    formulas, events = evaluate(*point), evaluate(*point, fidelity="event")
    assert events["meets_targets"] == formulas["meets_targets"] == 1
    assert formulas["gpu_hours"] == approx(events["gpu_hours"], rel=0.1)
    assert events["gpu_hours"] < 0.8 * 2 * events["gpus"]
    assert formulas["low_gpu_hours"] < formulas["gpu_hours"] < formulas["high_gpu_hours"]


def test_pools_scale_apart(hill):
    point = [hill, "request_rate=20", "autoscale=true", *POOLS]
    reading = evaluate(*point, "input_len=8000", "output_len=20")
    writing = evaluate(*point, "input_len=200", "output_len=2000")
    assert reading["prefill_peak_replicas"] > 3 * reading["peak_replicas"]
    assert writing["peak_replicas"] > 3 * writing["prefill_peak_replicas"]


@pytest.fixture
def step(tmp_path):
    """Ten minutes of ten times the load, at regular gaps, in the middle of an hour."""
    curve = write(tmp_path / "step.csv",
                  "time [min],load\n0,1\n20,1\n20,10\n30,10\n30,1\n60,1\n")
    return [f"load_curve={curve}", "request_rate=5", "arrivals=constant", "autoscale=true",
            "autoscale_rate=20"]


@pytest.mark.parametrize("fidelity", FIDELITIES)
@pytest.mark.parametrize("cooldown", [1, 15])
def test_replicas_are_billed_from_the_count_that_asks_for_them_through_the_cooldown(
        step, fidelity, cooldown):
    found = evaluate(*step, f"cooldown={cooldown}min", "boot_time=0s", fidelity=fidelity)
    # The first count of the rush comes at 21 min, and the last at 30 min.
    assert found["peak_replicas"] == math.ceil(50 * 1.15 / 20) == 3
    assert found["gpu_hours"] == approx(1 + 2 * (9 + cooldown) / 60, rel=0.01)


def test_a_new_replica_takes_nothing_until_it_has_loaded_its_weights(tmp_path, step):
    found, requests = requests_of(tmp_path, *step, "boot_time=30s", "weight_load_bandwidth=200MB/s")
    # 8.03 billion parameters of two bytes.
    start = 30 + 16.06e9 / 200e6
    assert found["replica_start_s"] == approx(start, rel=0.01)
    first = min(row["arrived_at"] for row in requests if row["replica"] > 0)
    assert first == approx(21 * 60 + start, abs=1)


@pytest.mark.parametrize("fidelity", FIDELITIES)
def test_a_slow_start_costs_attainment_and_the_bounds_hold(step, fidelity):
    quick, slow = (evaluate(*step, f"boot_time={time}", fidelity=fidelity)
                   for time in ("0s", "5min"))
    assert slow["slo_attainment"] < quick["slo_attainment"] - 0.1
    assert evaluate(*step, "replicas=2", fidelity=fidelity)["peak_replicas"] == 2
    always = evaluate(*step, "autoscale_min=8", fidelity=fidelity)
    assert (always["gpu_hours"], always["slo_attainment"]) == approx((8, 1), abs=0.01)


def test_a_sweep_finds_the_cheapest_mix_of_reserved_and_on_demand_gpus(tmp_path, step):
    cube = make_cube(tmp_path, """
model = "serving"
store = ["cost_per_hour_usd", "on_demand_gpu_hours"]
[fixed]
llm = "llama-3.1-8b"
gpu_price = 2
reserved_price = 1
load_curve = "step.csv"
request_rate = 5
arrivals = "constant"
autoscale = true
autoscale_rate = 20
cooldown = "1 min"
boot_time = "0 s"
input_len = 2000
output_len = 100
[axes]
reserved_gpus = [0, 1, 2, 3]
""")
    rows = frame_of(cube)
    # The first GPU is always used, and two more for a sixth of the time.
    assert list(rows.on_demand_gpu_hours) == approx([1 + 2 / 6, 2 / 6, 1 / 6, 0])
    assert list(rows.cost_per_hour_usd) == approx([2 + 4 / 6, 1 + 4 / 6, 2 + 2 / 6, 3])
    assert ask("best", cube, "--minimize", "cost_per_hour_usd")[0]["reserved_gpus"] == 1


@pytest.mark.parametrize("fidelity, tolerance", [("analytic", 0.01), ("event", 0.04)])
@pytest.mark.parametrize("replicas", [1, 2])
def test_an_idle_fleet_serves_whenever_one_replica_is_up(tmp_path, fidelity, tolerance, replicas):
    month = write(tmp_path / "month.csv", "time [d],load\n0,1\n30,1\n")
    found = evaluate(f"load_curve={month}", "request_rate=0.005", f"replicas={replicas}",
                     "gpu_mtbf=3h", "repair_time=1h", "boot_time=0s",
                     "weight_load_bandwidth=1000GB/s", fidelity=fidelity)
    assert found["slo_attainment"] == approx(1 - 0.25 ** replicas, abs=tolerance)
    assert found["replica_failures"] == approx(replicas * 30 * 24 / 4, rel=4 * tolerance)
    assert found["completed"] == approx(0.005 * 30 * 86400)


def test_failures_call_for_a_spare():
    point = ["request_rate=50", "slo_percentile=99.9", "--with", "min_replicas"]
    needed = evaluate(*point)["min_replicas"]
    assert evaluate(*point, "gpu_mtbf=500h")["min_replicas"] == needed + 1


def test_no_request_is_lost_whatever_fails_or_scales(tmp_path, step):
    draw = random.Random(21)
    options = [POOLS, [], ["rounds=3", "round_input_len=100"], ["attention_dp=2"],
               ["prefix_len=500", "prefixes=20"], ["itl_slo=1s"], ["kv_memory=2GB"]]
    for seed in range(12):
        words = [word for option in options if draw.random() < 0.5 for word in option]
        router = draw.choice(["round_robin", "least_loaded", "cache_aware", "sticky"])
        scaling = ["replicas=2", "autoscale=false"] if seed % 4 else [
            "cooldown=0s", "autoscale_rate=1", "prefill_autoscale_rate=2"]
        found = ask("eval", *POINT, *step, "request_rate=0.5", *words, f"router={router}",
                    "gpu_mtbf=0.1h", "repair_time=10s", "boot_time=5s", *scaling,
                    "--fidelity", "event", "--seed", seed)
        assert found["completed"] == 0.5 * 60 * 150 and found["replica_failures"] > 0, words


@pytest.mark.parametrize("fidelity", FIDELITIES)
def test_an_autoscaler_follows_a_trace(tmp_path, fidelity):
    times = [i / 2 for i in range(3600)] + [1800 + i / 60 for i in range(36000)]
    times += [2400 + i / 2 for i in range(3600)]
    trace = write(tmp_path / "trace.jsonl", "".join(
        json.dumps({"timestamp": round(1000 * time), "input_length": 2000, "output_length": 100})
        + "\n" for time in times))
    found = ask("eval", "serving", "llm=llama-3.1-8b", f"trace={trace}", "autoscale=true",
                "autoscale_rate=20", "cooldown=1min", "--fidelity", fidelity)
    assert found["peak_replicas"] == math.ceil(60 * 1.15 / 20) == 4
    assert found["gpu_hours"] == approx((70 + 3 * 10) / 60, rel=0.05)


@pytest.mark.parametrize("text", [
    "Weekday\n\nTime;Load\n00:00;0,25\n00:30;0,25\n01:00;2,75\n\n01:30;1,25\n02:00;1,25\n",
    "load\ttime\n25%\t11:00 AM\n25%\t11:30 AM\n275%\t12:00 PM\n125%\t12:30 PM\n125%\t1:00 PM\n",
    "time,load\n0,0.25\n30 min,0.25\n1 h,2.75\n1.5h,1.25\n7200 s,1.25\n",
    "time,load\n2026-03-01 23:00:00,0.25\n2026-03-01 23:30:00,0.25\n2026-03-02 00:00:00,2.75\n"
    "2026-03-02 00:30:00,1.25\n2026-03-02 01:00:00,1.25\n"])
def test_a_curve_is_read_as_people_save_it(tmp_path, hill, text):
    other = write(tmp_path / "other.csv", text)
    point = ["request_rate=20", "autoscale=true"]
    assert evaluate(f"load_curve={other}", *point)["gpu_hours"] == (
        evaluate(hill, *point)["gpu_hours"])


@pytest.mark.parametrize("text, words, cause", [
    ("time,load\n0,1\n6,2\n", [], "c.csv:3: time = 6 needs a unit"),
    ("time [h],load\n0,1\n6,2\n5,1\n", [], "c.csv:4: time = 5 is before"),
    ("time [h],load\n0,1\n6,-2\n", [], "c.csv:3: load"),
    ("time [h],load\n0,1\n", [], "from its first row to its last"),
    ("time [h],load\n0,0\n1,0\n", [], "0 throughout"),
    ("hour,rate\n0,1\n1,1\n", [], "has hour and rate"),
    (HILL, ["request_rate=1e5", "--fidelity", "event"], "--fidelity analytic"),
    (HILL, ["autoscale=true", "autoscale_min=3", "replicas=2"], "autoscale_min = 3"),
    (HILL, ["reserved_gpus=2"], "needs a reserved_price")])
def test_bad_input_is_refused_with_its_cause(tmp_path, text, words, cause):
    curve = write(tmp_path / "c.csv", text)
    assert cause in refusal("eval", *POINT, f"load_curve={curve}", "request_rate=1", *words)


@pytest.mark.parametrize("word", ["autoscale=true", "gpu_mtbf=100h"])
def test_clients_have_no_day_to_follow(word):
    assert "arrive over time" in refusal("eval", *POINT, "concurrency=8", word)


def test_the_example_costs_less_for_each_request_as_traffic_grows(tmp_path):
    cube = tmp_path / "month.h5"
    call("run", ROOT / "sweeps" / "examples" / "monthly_cost.toml", "-o", cube)
    plans = frame_of(cube).query("meets_targets == 1").sort_values("cost_per_month_usd")
    best = plans.groupby("request_rate").first().reset_index()
    each = list(best.cost_per_month_usd / best.request_rate)
    assert len(each) == 3 and each == sorted(each, reverse=True)
    assert all(best.reserved_gpus > 0)

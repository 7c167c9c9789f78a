"""Unequal sites, events and timelines, as a user meets them."""

import collections
import itertools
import json

import numpy as np
import pytest
import xarray as xr
from driver import ROOT, SHARED, ask, call, contents, make_cube, needs_shared, refusal, write

EXAMPLES = ROOT / "sweeps" / "examples"
SITES = EXAMPLES / "sites" / "iowa_frankfurt.toml"
POINT = ["eval", "training", "llm=llama-3.1-70b", "global_batch=4096", f"sites={SITES}"]


def test_iowa_alone_meets_sixty_days_and_a_tighter_deadline_needs_both(tmp_path):
    cube = tmp_path / "c.h5"
    call("run", EXAMPLES / "iowa_frankfurt.toml", "-o", cube)
    assert [row["use_sites"] for row in ask("export", cube)] == ["iowa", "frankfurt",
                                                                 "iowa+frankfurt"]
    for days, sites in [(60, "iowa"), (38, "iowa+frankfurt")]:
        best = ask("best", cube, "--minimize", "cost_usd", "--where", f"wall_days <= {days}")
        assert best[0]["use_sites"] == sites


def test_eval_reports_each_site_and_names_the_limit():
    waiting, hidden = ask(*POINT), ask(*POINT, "sync=streaming_diloco")
    assert waiting["limited_by"] == "the link between iowa and frankfurt"
    assert hidden["limited_by"].startswith("the site ")
    assert hidden["iowa.sequences"] + hidden["frankfurt.sequences"] == 4096
    assert hidden["iowa.tokens_per_s"] + hidden["frankfurt.tokens_per_s"] == pytest.approx(
        hidden["tokens_per_s"])
    assert min(hidden["iowa.busy_fraction"], hidden["frankfurt.busy_fraction"]) > 0.9
    assert "unequal batches" in hidden["notes"]
    assert ask(*POINT, "precision=fp8")["infeasible_site"] == "frankfurt"


def test_a_site_takes_a_layout_that_no_search_of_equal_islands_beats(tmp_path):
    alone = ask(*POINT, "use_sites=iowa")
    same = ask(*POINT[:-1], "gpus_per_island=512", *alone["iowa.layout"].split())
    assert same["step_time_s"] == pytest.approx(alone["step_time_s"])
    cube = make_cube(tmp_path, """model = "training"
        fixed = { llm = "llama-3.1-70b", global_batch = 4096, gpus_per_island = 512 }
        [optimize]
        minimize = "step_time_s"
        [optimize.over]
        tp = [1, 2, 4, 8]
        pp = [1, 2, 4, 8, 16]
        vpp = [1, 2, 5, 10]
        cp = [1, 2]
        micro_batch = [1, 2]
        schedule = ["interleaved", "zero_bubble"]
        sharding = ["ddp", "zero1", "zero2", "zero3", "hsdp"]
        recompute = ["none", "selective", "full"]""")
    assert alone["step_time_s"] <= ask("export", cube)[0]["step_time_s"] * (1 + 1e-6)


def test_a_site_chooses_its_micro_batch_too(tmp_path):
    sites = write(tmp_path / "s.toml", '[[site]]\nname = "a"\ngpu = "h100-sxm"\ngpus = 256\n')
    point = ["eval", "training", "llm=qwen3-30b-a3b", f"sites={sites}"]
    costs = [ask(*point, f"micro_batch={size}")["cost_usd"] for size in (1, 2, 4)]
    assert ask(*point)["cost_usd"] == pytest.approx(min(costs)) and min(costs) < 0.9 * costs[0]


def test_a_sweep_searches_a_site_again_whenever_its_layouts_may_differ(tmp_path):
    cube = make_cube(tmp_path, f"""model = "training"
        store = ["step_time_s"]
        fixed = {{ llm = "llama-3.1-8b", sites = "{SITES}", use_sites = "frankfurt", pp = 2 }}
        [axes]
        seq_len = [4096, 16384]
        gpu_memory = ["20 GB", "80 GB"]
        global_batch = [512, 1024]""", "--threads=1")
    rows = ask("export", cube)
    assert len({row["step_time_s"] for row in rows}) == 8
    for row in rows:
        alone = ask("eval", "training", "llm=llama-3.1-8b", f"sites={SITES}", "use_sites=frankfurt",
                    "pp=2", f"seq_len={row['seq_len']}", f"gpu_memory={row['gpu_memory']}GB",
                    f"global_batch={row['global_batch']}")
        assert row["step_time_s"] == pytest.approx(alone["step_time_s"], rel=1e-5)


def test_cases_may_mix_sites_with_equal_islands_and_events_repeat_on_any_workers(tmp_path):
    sweep = f"""model = "training"
        fidelity = "event"
        fixed = {{ llm = "llama-3.1-8b", global_batch = 1024, tp = 2, jitter = 0.02 }}
        [axes]
        sync = ["every_step", "streaming_diloco"]
        fleet = [{{ name = "two", sites = "{SITES}" }},
                 {{ name = "one", gpu = "h200", gpus_per_island = 256, islands = 2 }}]"""
    cube = make_cube(tmp_path, sweep, "--threads", 1)
    assert ask("info", cube)["ok"] == 4
    assert contents(make_cube(tmp_path, sweep, name="ranks", ranks=3)) == contents(cube)
    assert contents(make_cube(tmp_path, sweep, "--seed", 1, name="seeded")) != contents(cube)


def test_the_fidelities_agree(tmp_path):
    sweep = (ROOT / "tests" / "benchmarks" / "validate_training.toml").read_text()
    closed, events = [
        xr.load_dataset(make_cube(tmp_path, sweep, "--fidelity", name, name=name)).step_time_s
        for name in ["analytic", "event"]]
    gaps = abs(closed / events - 1).values
    assert 0 < np.median(gaps) <= 0.02 and np.quantile(gaps, 0.95) <= 0.08


def test_a_timeline_is_a_chrome_trace_whose_threads_never_overlap(tmp_path):
    point = ["eval", "training", "llm=llama-3.1-8b", "gpus_per_island=16", "tp=2", "pp=4",
             "islands=2", "global_batch=32", "--timeline"]
    answer = ask(*point, tmp_path / "t.json")
    events = json.loads((tmp_path / "t.json").read_text())["traceEvents"]
    names = {(e["name"], e["pid"], e["tid"]): e["args"]["name"] for e in events if e["ph"] == "M"}
    threads = collections.defaultdict(list)
    for event in (event for event in events if event["ph"] == "X"):
        threads[event["pid"], event["tid"]].append(event)
    for spans in threads.values():
        assert all(a["ts"] + a["dur"] <= b["ts"] + 1e-4 for a, b in zip(spans, spans[1:]))
    compute = next(spans for (pid, tid), spans in threads.items()
                   if (names["process_name", pid, 0], names["thread_name", pid, tid])
                   == ("island stage 2", "compute"))
    order = [name for name, _ in itertools.groupby(span["name"] for span in compute)]
    assert order[:5] == ["forward 0", "forward 1", "backward 0", "forward 2", "backward 1"]
    assert compute[-1]["ts"] / 1e6 == pytest.approx(answer["step_time_s"] - answer["wan_s"],
                                                    rel=0.05)
    assert "another kind of file" in refusal(*point, write(tmp_path / "notes", "precious"))


@needs_shared
def test_the_ring_through_ten_real_regions_is_the_best_of_all_orders(tmp_path):
    table = SHARED / "measured" / "training" / "links_ten_regions.csv"
    links = {frozenset(row[:2]): (float(row[2]) * 1e9, float(row[3]) / 2e3)
             for row in (line.split(",") for line in table.read_text().split("\n")[1:] if line)}
    regions = sorted(set().union(*links))
    sites = write(tmp_path / "sites.toml", f'links = "{table}"\n' + "".join(
        f'[[site]]\nname = "{name}"\ngpu = "h100-sxm"\ngpus = 8\n' for name in regions))
    bits = ask("llm", "llama-3.1-8b")["parameters"] * 16 / 10
    hop = {(a, b): bits / bandwidth + latency for pair, (bandwidth, latency) in links.items()
           for a, b in itertools.permutations(pair)}
    best = min(max(map(hop.get, zip((regions[0], *rest), (*rest, regions[0]))))
               for rest in itertools.permutations(regions[1:]))
    answer = ask("eval", "training", "llm=llama-3.1-8b", f"sites={sites}", "sync=diloco")
    assert answer["sync_time_s"] == pytest.approx(18 * best)

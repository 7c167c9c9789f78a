"""Copies of a trace, conversations, and traces too large to hold."""

import csv
import hashlib
import json
import random
import subprocess
from collections import defaultdict

import numpy as np
import pytest

from driver import ISOPLETH, SANITIZED, SHARED, ask, call, needs_shared, refusal, write

SMALL = ["eval", "serving", "llm=llama-3.1-8b"]
VIDUR = "arrived_at,num_prefill_tokens,num_decode_tokens\n"
FIDELITIES = pytest.mark.parametrize("fidelity", ["event", "analytic"])


def json_lines(path, rows):
    return write(path, "".join(json.dumps(row) + "\n" for row in rows))


def requests_of(tmp_path, *words):
    call(*SMALL, *words, "--per-request", tmp_path / "out.csv")
    with open(tmp_path / "out.csv") as file:
        return [{name: float(value or "nan") for name, value in row.items()}
                for row in csv.DictReader(file)]


def own_reuse(rows, block):
    seen, found = set(), 0
    for row in rows:
        whole = row["hash_ids"][:row["input_length"] // block]
        found += min(block * sum(one in seen for one in whole), row["input_length"] - 1)
        seen.update(whole)
    return found / sum(row["input_length"] for row in rows)


def chats(seed, think=20.0):
    """In Bailian's format. An answer's length tells its conversation, and a prompt's its turn."""
    draw, rows = random.Random(seed), []
    for chat in range(30):
        time, parent = draw.uniform(0, 100), -1
        for turn in range(1, draw.randint(2, 5)):
            rows.append({"chat_id": len(rows), "parent_chat_id": parent, "timestamp": time,
                         "input_length": 160 * turn + 5, "output_length": 100 + chat,
                         "type": "text", "turn": turn,
                         "hash_ids": [0, *range(100 * chat + 1, 100 * chat + 10 * turn + 1)]})
            time, parent = time + think * draw.uniform(1, 2), len(rows) - 1
    return sorted(rows, key=lambda row: row["timestamp"])


def test_a_copy_is_the_trace_shifted_round_its_span(tmp_path):
    times = [0, 1, 1.5, 2, 40, 41, 70, 100]
    trace = write(tmp_path / "t.csv", VIDUR + "".join(f"{t},{100 + i},5\n"
                                                      for i, t in enumerate(times)))
    offsets = set()
    for seed in (1, 2):
        rows = requests_of(tmp_path, f"trace={trace}", "trace_copies=3", "--seed", seed)
        shifts = [sorted(round(row["arrived_at"] - time, 4) % 100 for row in rows
                         if row["num_prefill_tokens"] == 100 + i) for i, time in enumerate(times)]
        assert np.array(shifts) == pytest.approx(np.array([shifts[0]] * len(times)), abs=1e-3)
        assert shifts[0][0] == 0 and len(shifts[0]) == 3
        offsets.update(shifts[0])
    assert len(offsets) == 5


@FIDELITIES
def test_copies_multiply_the_rate_over_the_same_time(tmp_path, fidelity):
    trace = write(tmp_path / "t.csv", VIDUR + "".join(f"{i},500,20\n" for i in range(401)))
    words = [*SMALL, f"trace={trace}", "trace_copies=5", "--fidelity", fidelity]
    for more, requests, rate, span in [([], 2005, 5, 400), (["rate_scale=2"], 2005, 10, 200),
                                       (["requests=101"], 505, 5, 100)]:
        answer = ask(*words, *more)
        assert (answer["completed"], answer["requests_per_s"]) == (requests, pytest.approx(rate))
        assert answer["duration_s"] == pytest.approx(span, rel=0.02)


def test_copies_of_a_day_multiply_its_peak(tmp_path):
    times = [*range(0, 86400, 600), *range(36000, 46800, 10)]
    trace = write(tmp_path / "t.csv", VIDUR + "".join(f"{t},100,5\n" for t in sorted(times)))
    rows = requests_of(tmp_path, f"trace={trace}", "trace_copies=5")
    assert sum(39600 <= row["arrived_at"] < 43200 for row in rows) == pytest.approx(5 * 366, abs=5)


@FIDELITIES
def test_more_copies_need_more_replicas(tmp_path, fidelity):
    draw = random.Random(1)
    trace = write(tmp_path / "t.csv", VIDUR + "".join(f"{draw.uniform(0, 200)},4000,50\n"
                                                      for _ in range(400)))
    sweep = write(tmp_path / "s.toml", f"""
        model = "serving"
        fidelity = "{fidelity}"
        store = ["min_replicas", "max_request_rate"]
        fixed = {{ llm = "llama-3.1-8b", trace = "{trace}", ttft_slo = "2 s" }}
        axes = {{ trace_copies = [1, 16] }}""")
    call("run", sweep, "-o", tmp_path / "c.h5")
    one, many = ask("export", tmp_path / "c.h5")
    assert many["max_request_rate"] == pytest.approx(one["max_request_rate"], rel=0.3)
    assert one["min_replicas"] == 1
    assert many["min_replicas"] == pytest.approx(32 / many["max_request_rate"], abs=1.5)


def test_copies_are_moot_without_arrivals_and_refused_past_the_limit(tmp_path):
    assert "trace_copies" in ask(*SMALL, "trace_copies=2")["moot"]
    trace = write(tmp_path / "t.csv", VIDUR + "0,5,5\n1,5,5\n2,5,5\n")
    assert "3 rows times trace_copies" in refusal(*SMALL, f"trace={trace}", "trace_copies=1e7")


@FIDELITIES
@pytest.mark.parametrize("copies", [1, 4])
def test_a_cache_without_limit_finds_the_reuse_of_conversations(tmp_path, fidelity, copies):
    rows = chats(copies)
    answer = ask(*SMALL, f"trace={json_lines(tmp_path / 't.jsonl', rows)}",
                 f"trace_copies={copies}", "--fidelity", fidelity)
    assert answer["prefix_hit_rate"] == pytest.approx(own_reuse(rows, 16))


@needs_shared
@FIDELITIES
@pytest.mark.parametrize("name, block, copies, reuse", [
    ("traces/mooncake_conversation.jsonl", 512, 3, 0.331),
    ("made_up/bailian_trace.jsonl", 16, 2, 0)])
def test_copies_keep_the_reuse_of_a_published_format(fidelity, name, block, copies, reuse):
    path = SHARED / "inputs" / name
    rows = [json.loads(line) for line in path.read_text().splitlines()]
    assert own_reuse(rows, block) == pytest.approx(reuse, abs=5e-4)
    answer = ask(*SMALL, f"trace={path}", f"trace_copies={copies}", "rate_scale=0.1",
                 "gpu_memory=1000 TB", "--fidelity", fidelity)
    assert answer["prefix_hit_rate"] == pytest.approx(own_reuse(rows, block), abs=1e-5)
    assert answer["completed"] == copies * len(rows)
    span = (rows[-1]["timestamp"] - rows[0]["timestamp"]) / (1000 if block == 512 else 1)
    assert answer["duration_s"] == pytest.approx(10 * span, rel=0.03)


def test_a_shift_keeps_in_order_the_turns_that_only_hashes_show(tmp_path):
    rows = [{"timestamp": 10_000 * turn, "input_length": 512 * turn + 1, "output_length": 2,
             "hash_ids": list(range(turn + 1))} for turn in range(1, 8)]
    for row in requests_of(tmp_path, f"trace={json_lines(tmp_path / 't.jsonl', rows)}",
                           "trace_copies=6"):
        assert row["cached_tokens"] == row["num_prefill_tokens"] - 513


@pytest.mark.parametrize("seed, think", [(1, 0.3), (2, 0), (3, 20)])
def test_a_turn_goes_at_its_time_or_when_its_parent_is_answered(tmp_path, seed, think):
    rows = chats(seed, think)
    start = rows[0]["timestamp"]
    random.Random(seed).shuffle(rows)
    served = {(row["num_decode_tokens"], row["num_prefill_tokens"]): row for row in
              requests_of(tmp_path, f"trace={json_lines(tmp_path / 't.jsonl', rows)}")}
    delayed = 0
    for row in rows:
        due = row["timestamp"] - start
        parent = served.get((row["output_length"], row["input_length"] - 160))
        ended = parent["arrived_at"] + parent["e2e_ms"] / 1000 if parent else 0
        assert served[row["output_length"], row["input_length"]]["arrived_at"] == pytest.approx(
            max(due, ended), abs=1e-6)
        delayed += ended > due
    assert (delayed > 10) == (think < 1)


def test_the_turns_of_every_copy_wait_for_their_own_parents(tmp_path):
    trace = json_lines(tmp_path / "t.jsonl", chats(4, think=0.1))
    sent, ended = defaultdict(list), defaultdict(list)
    for row in requests_of(tmp_path, f"trace={trace}", "trace_copies=5"):
        turn = row["num_decode_tokens"], row["num_prefill_tokens"]
        sent[turn].append(row["arrived_at"])
        ended[turn].append(row["arrived_at"] + row["e2e_ms"] / 1000)
    later = [(chat, prompt) for chat, prompt in sent if prompt > 165]
    assert len(later) > 10
    for chat, prompt in later:
        assert np.all(np.sort(sent[chat, prompt]) >= np.sort(ended[chat, prompt - 160]) - 1e-6)


def test_json_lines_may_be_written_in_any_way_that_json_allows(tmp_path):
    trace = write(tmp_path / "t.jsonl", """// exported
        {"timestamp": 0, "input_length": 600, "output_length": 7, "ok": true}
        {"output_length":"3","input_length":9e1,"timestamp":1500.0,"note":"a \\" , }"}
        // a pause
        { "timestamp" : 4000 , "input_length" : 40 , "output_length" : 2, "more": {"a": null} }""")
    assert [list(row.values())[:3] for row in requests_of(tmp_path, f"trace={trace}")] == [
        [0, 600, 7], [pytest.approx(1.5), 90, 3], [4, 40, 2]]


def test_a_sticky_router_keeps_a_conversation_on_its_replica(tmp_path):
    rows = requests_of(tmp_path, f"trace={json_lines(tmp_path / 't.jsonl', chats(5, think=1))}",
                       "replicas=4", "router=sticky", "rate_scale=20")
    assert len({(row["num_decode_tokens"], row["replica"]) for row in rows}) == 30
    assert len({row["replica"] for row in rows}) == 4


def test_parents_that_are_missing_rejected_or_late(tmp_path):
    def trace(*turns):
        return f"""trace={json_lines(tmp_path / 't.jsonl', [
            dict(chat_id=chat, parent_chat_id=parent, timestamp=time, input_length=prompt,
                 output_length=2) for chat, parent, time, prompt in turns])}"""
    answer = ask(*SMALL, trace((1, 77, 0, 9), (2, 1, 1, 10**6), (3, 2, 2, 9)))
    assert (answer["completed"], answer["rejected"]) == (2, 1)
    assert "parents are not in the trace: 1 row" in answer["notes"]
    assert "line 1 is on line 2" in refusal(*SMALL, trace((1, 2, 0, 9), (2, 1, 1, 9)))


def test_a_long_replay_forgets_requests_but_not_their_times(tmp_path):
    """Requests that never meet take as long in every hour, so a hundred stand for all."""
    lines = [f"{2 * i},{100 + i % 100 * 37},{1 + i % 4}\n" for i in range(1_200_000)]
    short = write(tmp_path / "s.csv", VIDUR + "".join(lines[:100]))
    ttfts = np.tile([row["ttft_ms"] for row in requests_of(tmp_path, f"trace={short}")], 12_000)
    target = np.mean(np.unique(ttfts)[69:71])
    done = subprocess.run(
        ["time", "-f", "%M", ISOPLETH, *SMALL, f"ttft_slo={target} ms", "--format", "json",
         f"trace={write(tmp_path / 'l.csv', VIDUR + ''.join(lines))}"], capture_output=True,
        check=True)
    answer = json.loads(done.stdout)
    assert answer["completed"] == len(lines)
    assert answer["slo_attainment"] == pytest.approx(np.mean(ttfts <= target))
    assert answer["ttft_mean_ms"] == pytest.approx(ttfts.mean(), rel=1e-5)
    for share in (50, 90, 99):
        assert answer[f"ttft_p{share}_ms"] == pytest.approx(np.percentile(ttfts, share), rel=1e-3)
    assert SANITIZED or int(done.stderr.split()[-1]) < 200_000


def test_a_large_trace_is_known_to_ranks_and_cubes_by_its_hash(tmp_path):
    text = VIDUR[:-1] + ",note\n" + "".join(f"{i},100,2,{'x' * 10_000}\n" for i in range(3400))
    trace = write(tmp_path / "t.csv", text)
    sweep = write(tmp_path / "s.toml", """
        model = "serving"
        store = ["completed"]
        fixed = { llm = "llama-3.1-8b", trace = "t.csv" }
        axes = { trace_copies = [1, 2, 3] }""")
    call("run", sweep, "-o", tmp_path / "c.h5", ranks=2)
    assert [cell["completed"] for cell in ask("export", tmp_path / "c.h5")] == [3400, 6800, 10200]
    assert hashlib.sha256(text.encode()).hexdigest().encode() in (tmp_path / "c.h5").read_bytes()

    # A waiting job's snapshot has the path and the hash, and not the 34 MB.
    reference = f"\0streamed:{hashlib.sha256(text.encode()).hexdigest()} {trace}"
    inputs = write(tmp_path / "job.inputs",
                   f"ISOPLETH INPUTS 1\n1\n{len(str(trace))} {len(reference)}\n"
                   f"{trace}{reference}\n")
    write(trace, text.replace("\n7,100", "\n7,101"))
    assert "has changed since the run first read it" in refusal(
        "run", sweep, "-o", tmp_path / "d.h5", "--inputs", inputs)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_blocks_may_cut_a_character_a_line_end_or_a_quoted_cell(tmp_path, encoding):
    text = VIDUR[:-1] + ",note\r\n" + "".join(
        f'{i},100,2,"{"é€😀" * (i % 23)}\r\n{"." * (i % 7)}"\r\n' for i in range(12_000))
    trace = tmp_path / "t.csv"
    trace.write_bytes(text.encode(encoding))
    assert ask(*SMALL, f"trace={trace}", "--fidelity", "analytic")["completed"] == 12_000
    trace.write_bytes((text + "12000,-1,2,\r\n").encode(encoding))
    assert "t.csv:24002:" in refusal(*SMALL, f"trace={trace}")

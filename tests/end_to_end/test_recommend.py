"""`recommend`, from a question to a study and a launch."""

import re
import shlex
import signal

import pytest
from driver import ask, call, make_cube, refusal, start, wait_until, write
from pytest import approx

TRAINING = ["training", "llm=llama-3.1-8b", "tokens=100B", "global_batch=128"]
CHAT = ["serving", "llm=llama-3.1-8b", "input_len=2000", "output_len=50", "ttft_slo=500ms"]


def recommend(tmp_path, *question, **launch):
    return ask("recommend", *question, "-o", tmp_path / "study", **launch)


def again(command, *more):
    return ask(*shlex.split(command)[1:], *more)


def test_the_training_pick_is_that_of_brute_force_and_each_row_is_reproduced(tmp_path):
    rows = recommend(tmp_path, *TRAINING, "gpus=16", "framework=megatron")
    assert [row["role"] for row in rows] == ["pick", "alternative", "alternative"]
    assert len({(row["tp"], row["pp"]) for row in rows}) == 3
    for row in rows:
        answer = again(row["eval"])
        for metric in ("wall_days", "high_wall_days", "cost_usd", "gpus"):
            assert answer[metric] == approx(row[metric])
        assert "torchrun" in again(row["launch"])["command"]
    cube = make_cube(tmp_path, """model = "training"
        fidelity = "event"
        fixed = { llm = "llama-3.1-8b", tokens = "100B", global_batch = 128, gpus_per_island = 16 }
        axes = { tp = [1, 2, 4], pp = [1, 2, 4], vpp = [1, 4], micro_batch = [1, 2] }""")
    fastest = ask("best", cube, "--minimize", "wall_days")[0]
    assert rows[0]["wall_days"] <= fastest["wall_days"] * 1.0001
    study = tmp_path / "study"
    assert again(rows[0]["launch"])["command"] in (study / "launch.sh").read_text()
    assert "isopleth atlas" in (study / "plans.html").read_text()
    assert ask("run", study / "plans.toml", "-o", study / "plans.h5")["evaluated"] == 0


def test_what_the_user_gives_stays_fixed(tmp_path):
    for row in recommend(tmp_path, *TRAINING, "gpus=16", "tp=8", "recompute=full"):
        words = shlex.split(row["eval"])
        assert [word for word in words if word.startswith(("tp=", "recompute="))] == [
            "tp=8", "recompute=full"]


def test_an_awkward_number_of_gpus_is_no_slower_than_fewer_and_is_launched(tmp_path):
    plain = ask("eval", *TRAINING, "gpus_per_island=24", "tp=2", "pp=3", "--fidelity=event")
    days = [recommend(tmp_path, *TRAINING, f"gpus={gpus}")[0] for gpus in (24, 32, 37)]
    assert days[0]["wall_days"] <= plain["wall_days"] and all(pick["launch"] for pick in days)
    assert days[2]["wall_days"] <= days[1]["wall_days"]


def test_an_llm_that_megatron_lacks_goes_to_torchtitan(tmp_path):
    pick = recommend(tmp_path, "training", "llm=llama-4-scout", "gpu=h200", "gpus=64")[0]
    assert "framework=torchtitan" in pick["launch"]


def test_a_launch_is_found_past_a_gpu_that_cannot_run_and_with_fixed_experts(tmp_path):
    in_fp8 = [*TRAINING, "gpus=8", "precision=fp8"]
    assert recommend(tmp_path, *in_fp8, "gpu=a100-80gb,h200")[0]["launch"]
    assert recommend(tmp_path, *CHAT, "llm=qwen3-30b-a3b", "ep=2", "request_rate=2")[0]["launch"]


def test_a_deadline_takes_the_fewest_gpus_and_a_miss_says_how_many(tmp_path):
    pick = recommend(tmp_path, *TRAINING, "deadline=5d")[0]
    assert pick["wall_days"] <= 5
    miss = recommend(tmp_path, *TRAINING, "deadline=5d", f"gpus={pick['gpus'] - 8:.0f}")[0]
    assert (miss["role"], miss["meets_targets"]) == ("nearest_miss", 0) and miss["wall_days"] > 5
    assert f"{pick['gpus']:.0f} h100-sxm" in miss["must_change"]


def test_a_short_run_is_told_in_minutes(tmp_path):
    question = [*TRAINING[:2], "tokens=50M", "gpus=8"]
    said = call("recommend", *question, "-o", tmp_path / "study").stdout
    minutes = float(re.search(r"It takes (\S+) \(.*\) minutes", said)[1])
    assert minutes == approx(recommend(tmp_path, *question)[0]["wall_days"] * 24 * 60, rel=0.01)


def test_of_several_gpus_the_cheapest_is_picked(tmp_path):
    kinds = ["a100-80gb", "h100-sxm", "b200"]
    costs = [recommend(tmp_path, *TRAINING, "gpus=16", f"gpu={gpu}")[0]["cost_usd"]
             for gpu in kinds]
    pick = recommend(tmp_path, *TRAINING, "gpus=16", "gpu=" + ",".join(kinds))[0]
    assert (pick["gpu"], pick["cost_usd"]) == (kinds[costs.index(min(costs))], approx(min(costs)))


def test_the_serving_pick_holds_its_load_and_no_plain_layout_holds_more(tmp_path):
    rows = recommend(tmp_path, *CHAT, "tpot_slo=25ms", "gpus=2", ranks=2)
    question = [*CHAT, "tpot_slo=25ms", "engine=vllm"]
    launched = ask("eval", *CHAT, "tpot_slo=25ms", "--from", tmp_path / "study" / "launch.sh",
                   f"request_rate={rows[0]['requests_per_s']:.6g}", "--fidelity=event")
    assert launched["meets_targets"] == 1
    for row in rows:
        answer = again(row["eval"])
        assert answer["meets_targets"] == 1 and answer["gpus"] <= 2
        assert answer["requests_per_s"] == approx(row["requests_per_s"])
    more = f"request_rate={1.05 * rows[0]['requests_per_s']}"
    for layout in (["tp=2"], ["replicas=2"], ["architecture=pd"]):
        assert ask("eval", *question, *layout, more, "--fidelity=event")["meets_targets"] == 0


def test_a_load_takes_the_fewest_gpus(tmp_path):
    question = [*CHAT, "tpot_slo=25ms", "request_rate=40", "tp=1", "pp=1", "max_batch_tokens=2048",
                "max_batch_seqs=256", "architecture=colocated"]
    pick = recommend(tmp_path, *question)[0]
    assert again(pick["eval"])["meets_targets"] == 1
    assert again(pick["eval"], f"replicas={pick['replicas'] - 1:.0f}")["meets_targets"] == 0
    miss = recommend(tmp_path, *question, "gpus=1")[0]
    assert miss["role"] == "nearest_miss" and "requests a second" in miss["must_change"]


def test_a_target_that_one_client_misses_is_named_with_what_it_would_take(tmp_path):
    miss = recommend(tmp_path, *CHAT, "tpot_slo=1ms", "gpus=2")[0]
    needed = float(miss["must_change"].split("tpot_slo to ")[1].split()[0])
    assert again(miss["eval"])["meets_targets"] == 0
    assert again(miss["eval"], f"tpot_slo={needed}ms")["meets_targets"] == 1


def test_the_present_job_is_compared_on_its_own_gpus(tmp_path):
    slow = [*TRAINING, "gpus_per_island=16", "tp=8", "recompute=full"]
    script = write(tmp_path / "job.sh", ask("launch", *slow)["command"])
    rows = recommend(tmp_path, "training", "--from", script)
    assert rows[-1]["role"] == "present" and rows[0]["gpus"] == 16
    assert rows[-1]["step_time_s"] == approx(ask("eval", *slow, "--fidelity=event")["step_time_s"])
    assert rows[0]["wall_days"] < 0.8 * rows[-1]["wall_days"] and "longer" in rows[-1]["trade"]


def test_an_edited_study_is_kept_and_files_are_found_from_its_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write(tmp_path / "our stack's.toml", "model = 'training'\n[constants]\nnic_efficiency = 0.5\n")
    question = ["recommend", *TRAINING, "gpus=8", "profile=our stack's.toml", "-o", "study"]
    pick = ask(*question)[0]
    assert again(pick["eval"])["wall_days"] == approx(pick["wall_days"])
    sweep = tmp_path / "study" / "plans.toml"
    before = {path: path.read_bytes() for path in sweep.parent.rglob("*.*")}
    refusal(*question, "llm=llama-3.1-405b")
    assert {path: path.read_bytes() for path in sweep.parent.rglob("*.*")} == before
    edited = write(sweep, sweep.read_text().replace("100B", "200B")).read_text()
    assert "has been edited" in refusal(*question) and sweep.read_text() == edited
    call(*question, "--force")


def test_a_study_outlives_a_question_that_is_killed_and_one_that_is_refused(tmp_path):
    recommend(tmp_path, *TRAINING, "gpus=8")
    study = tmp_path / "study"
    before = {path: path.read_bytes() for path in study.rglob("*.*")}
    killed = start("recommend", *CHAT, "gpus=32", "-o", study)
    wait_until(lambda: (study / "plans.toml.earlier").exists() and (study / "plans.toml").exists())
    killed.kill()
    assert killed.wait() == -signal.SIGKILL
    refusal("recommend", "training", "llm=llama-3.1-405b", "gpus=8", "-o", study)
    assert {path: path.read_bytes() for path in study.rglob("*.*")} == before


@pytest.mark.parametrize("question, says", [
    (TRAINING, "gpus=512"), (CHAT, "request_rate"), (["rag", "gpus=8"], "training or serving"),
    ([*CHAT, "gpus=2", "deadline=3d"], "no deadline"), ([*TRAINING, "deadline=3"], "needs a unit"),
    ([*CHAT, "gpus=2", "rounds=3"], "rounds"), ([*TRAINING, "gpus=0"], "gpus"),
    (["training", "llm=llama-3.1-405b", "gpus=8"], "exceeds GPU memory"),
    (["serving", "llm=deepseek-v3", "gpus=2"], "exceed GPU memory"),
    ([*CHAT, "gpus=4", "tp=2", "replicas=3"], "more GPUs than"),
    ([*TRAINING, "deadlin=3d"], "did you mean deadline"),
    ([*TRAINING, "gpus=8", "gpu=h200,b200", "gpu_price=2"], "GPU file")])
def test_a_question_without_an_answer_is_refused_with_its_cause(tmp_path, question, says):
    assert says in refusal("recommend", *question, "-o", tmp_path / "study")

"""Files as people and their spreadsheets save them."""

import csv
import io

import pytest
from driver import ask, call, contents, make_cube, refusal, write

POINTS = ("id,llm,gpus_per_island,wan_bandwidth [Gb/s],islands,gpu_price,"
          "sequence_parallel,tp,seq_len\n"
          "a,llama-3.1-8b,64,2.5,2,2.125,false,2,2048\nb,qwen3-8b,32,10,2,1.75,true,2,1000\n")
SWEEP = """model = "training"
require = ["tp < 4 and pp >= 1"]
[fixed]
llm = "llama-3.1-8b"
sequence_parallel = true
gpu_memory = "80 GB"
wan_round_trip = "50 ms"
seq_len = 1000
[axes]
tp = { from = 1, to = 4, times = 2 }
"""
TRACE = "TIMESTAMP,ContextTokens,GeneratedTokens\n{},900,40\n{},300,50\n{},2000,9\n"
ENCODINGS = {
    "a byte-order mark": lambda text: text.encode("utf-8-sig"),
    "CRLF": lambda text: text.replace("\n", "\r\n").encode(),
    "UTF-16": lambda text: text.encode("utf-16"),
    "empty lines": lambda text: ("\n" + text.replace("\n", "\n\n")).encode(),
}
TABLES = {
    "tabs": lambda text: text.replace(",", "\t"),
    "decimal commas": lambda text: text.replace(",", ";").replace(".5", ",5")
    .replace("2.125", "2,125").replace("1.75", "1,75").replace("2048", "2.048"),
    "quoted decimal commas": lambda text: text.replace("2.5", '"2,5"'),
    "thousands": lambda text: text.replace("2048", '"2,048"').replace("1000", "1\u00a0000"),
    "a title": lambda text: "Plans, for review\nSaved:,2024-05-01\n\n" + text,
    "a padded title": lambda text: "Plans,,,,,,,,\n,,,,,,,,\n" + text,
    "a title in every cell": lambda text: "Our,plans,for,the,next,run,as,of,May\n" + text,
    "a separator line": lambda text: "sep=;\n" + text.replace(",", ";"),
    "spaces": lambda text: text.replace(",", " , "),
    "words": lambda text: text.replace("gpus_per_island", "GPUs per Island").replace("[Gb/s]",
                                                                                     "(Gbit/s)"),
    "spellings": lambda text: text.replace("true", "TRUE").replace("64", "64.0")
    .replace("1000", "1E3").replace("llama", "Llama").replace("1.75", "$1.75"),
    "an index column": lambda text: text.removeprefix("id"),
    "an empty column": lambda text: "".join(f",{line}\n" for line in text.splitlines()),
}


def saved(path, text):
    path.write_bytes(text if isinstance(text, bytes) else text.encode())
    return path


@pytest.mark.parametrize("form", [*ENCODINGS, *TABLES])
def test_a_table_gives_the_same_in_any_form(tmp_path, form):
    def costs(text):
        rows = ask("eval", "training", "--points", saved(tmp_path / "t.csv", text))
        return [row["cost_usd"] for row in rows]

    assert all(costs(POINTS)) and costs({**ENCODINGS, **TABLES}[form](POINTS)) == costs(POINTS)


@pytest.mark.parametrize("change", [
    *ENCODINGS.values(), str.upper, lambda text: text.replace(" = ", "\u00a0=\u00a0"),
    lambda text: text.replace("true", "True").replace("1000", "1e3").replace("to = 4", "to = 4.0"),
    lambda text: text.replace("80 GB", "80gb").replace("50 ms", "0.05 Seconds")])
def test_a_sweep_gives_the_same_in_any_form(tmp_path, change):
    call("run", saved(tmp_path / "changed.toml", change(SWEEP)), "-o", tmp_path / "changed.h5")
    assert contents(tmp_path / "changed.h5") == contents(make_cube(tmp_path, SWEEP))


def replay(path, *times):
    return "eval", "serving", "llm=llama-3.1-8b", "--fidelity", "event", (
        f"trace={write(path / 'trace.csv', TRACE.format(*times))}")


@pytest.mark.parametrize("times", [
    ("2023-11-12 23:59:59.5", "2023-11-13T01:00:01+01:00", "2023/11/12 23:59:58 UTC"),
    ("12/11/2023 23:59:59.5", "13/11/2023 00:00:01", "12/11/2023 23:59:58"),
    ("11/12/2023 11:59:59.5 PM", "11/13/2023 12:00:01 AM", "11/12/2023 11:59:58 pm"),
    ("01.02.2023 23:59:59.5", "02.02.2023 00:00:01", "01.02.2023 23:59:58"),
    ("12 Nov 2023 23:59:59.5", "November 13 2023 00:00:01", "12-NOV-2023 23:59:58"),
    ("01/02/2023 10:00:01.5", "01/02/2023 10:00:03", "01/02/2023 10:00:00")])
def test_a_trace_gives_the_same_with_any_dates_in_any_order(tmp_path, times):
    assert ask(*replay(tmp_path, *times)) == ask(*replay(tmp_path, 1.5, 3, 0))


def test_a_trace_may_group_the_digits_of_its_counts(tmp_path):
    command = replay(tmp_path, 1.5, 3, 0)
    plain = ask(*command)
    write(tmp_path / "trace.csv", TRACE.format(1.5, 3, 0).replace("2000", '"2,000"'))
    assert ask(*command) == plain


@pytest.mark.parametrize("times, cause", [
    (("01/02/2023 10:00:00", "02/02/2023 10:00:00", "02/02/2023 10:00:01"), "day or the month"),
    (("2023-01-02 10:00:00", "01/03/2023 10:00:00", "01/03/2023 10:00:01"), "day or the month"),
    (("2023-11-12 23:59", "2023-11-12 23:59", "2023-11-12 23:59"), "to the second"),
    ((45246.76, 45246.77, 45246.78), "timestamp [d]"),
    ((1700000000000, 1700000000100, 1700000000200), "timestamp [ms]")])
def test_times_that_could_mean_two_things_are_refused(tmp_path, times, cause):
    assert cause in refusal(*replay(tmp_path, *times))


@pytest.mark.parametrize("table, cause", [
    ("llm;gpu_price\nqwen3-8b;2,125\n", "decimals or thousands"),
    ("llm;seq_len\nqwen3-8b;2.000\n", "decimals or thousands"),
    ("llm;gpu_price\nqwen3-8b;2.125\nqwen3-8b;0,5\n", "other numbers have a decimal comma"),
    ("id,llm,tp\na,qwen3-8b,2\nTotal,qwen3-8b,2\n", "t.csv:3: this row adds up"),
    ("```csv\nllm\nqwen3-8b\n```\n", "Markdown fence"),
    ("llm,gpu,sync\nqwen3-8b,h200,diloco,oops\n", "t.csv:2: this row has 4 cells"),
    ("llm,wan_bandwidth [GB/S]\nqwen3-8b,2\n", "bits or bytes"),
    ("llm,gpu_memory\nqwen3-8b,80 Gb\n", "bits or bytes"),
    ("llm,gpu_price\nqwen3-8b,2,5\nqwen3-8b,2\n", "t.csv:2: this row has 3 cells")])
def test_cells_that_could_mean_two_things_are_refused(tmp_path, table, cause):
    assert cause in refusal("eval", "training", "--points", write(tmp_path / "t.csv", table))


def test_no_exported_cell_is_a_formula(tmp_path):
    names = ["=1+1", "+cmd", "-x", "@sum(1)", " =2", "a;=3", 'b",=4']
    cases = ", ".join(f"{{ name = '{name}', tp = 1 }}" for name in names)
    cube = make_cube(tmp_path, f"model = 'training'\nfixed.llm = 'qwen3-8b'\naxes.c = [{cases}]")
    exported = [row["c"] for row in csv.DictReader(io.StringIO(call("export", cube).stdout))]
    assert [cell.removeprefix("'") for cell in exported] == names
    assert not any(cell.lstrip()[0] in "=+-@" for cell in exported)


def test_a_list_in_another_column_changes_no_number_and_stays_a_list(tmp_path):
    table = write(tmp_path / "t.csv", 'llm,gpu_price,build,note\nqwen3-8b,1.250,"1,2","0,1"\n')
    row, = ask("eval", "training", "--points", table, "--keep", "build")
    assert (row["gpu_price"], row["build"], row["note"]) == (1.25, "1,2", "0,1")


@pytest.mark.parametrize("model, constant", [("training", "gemm_efficiency"),
                                             ("serving", "compute_efficiency")])
def test_a_misspelt_architecture_is_called_an_extrapolation(tmp_path, model, constant):
    def is_flagged(architecture):
        profile = write(tmp_path / "p.toml", f"format_version = 1\nmodel = '{model}'\n"
                        f"architecture.{architecture}.{constant} = 0.5")
        done = call("eval", model, "llm=llama-3.1-8b", "gpu=h100-sxm", "tp=8", f"profile={profile}")
        return "the profile has no" in done.stdout.lower()

    assert is_flagged("hoper") and not is_flagged("Hopper")


@pytest.mark.parametrize("name, cause", [("iowa.", "did you mean iowa?"), ("x", "joins two")])
def test_a_slip_in_a_table_of_links_drops_no_link(tmp_path, name, cause):
    write(tmp_path / "links.csv",
          f"from,to,bandwidth [Gb/s],Remarks\n{name},paris,1,new\niowa,tokyo,2,\n")
    sites = "".join(f"[[site]]\nname = '{site}'\ngpu = 'h200'\ngpus = 8\n"
                    for site in ("iowa", "paris"))
    assert cause in refusal("eval", "training", "llm=qwen3-8b", "sites=" + str(
        write(tmp_path / "sites.toml", "links = 'links.csv'\n" + sites)))

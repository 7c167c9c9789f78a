"""Every isopleth command in the manual runs, and every link leads somewhere."""

import functools
import os
import re
import shutil
import subprocess

import manual
import pytest
from driver import BUILD, ENVIRONMENT, EXAMPLE, ROOT, SHARED, call, write

PAGES = [page for pattern in ("README.md", "SKILL.md", "docs/**/*.md", "hdf5_schema/README.md",
                              "packaging/**/README.md", "models/*/README.md")
         for page in sorted(ROOT.glob(pattern))]
SEEDS = ROOT / "tests" / "fuzz" / "seeds"
SWEEP = ("model = 'training'\nfixed = { llm = 'llama-3.1-8b', tp = 2, global_batch = 64 }\n"
         "axes = { gpus_per_island = [16, 32] }\n")
# What stands for the reader's own files.
OWN_FILES = {
    "sweep.toml": SWEEP,
    "wider.toml": SWEEP.replace("32]", "32, 64]"),
    "runs.csv": "llm,gpus_per_island,tp,measured_step_time_s\nllama-3.1-8b,64,2,9\n"
                "llama-3.1-8b,32,4,19\n",
    "faiss.csv": "index,vectors,measured_search_ms\nflat,20000,9\nflat,50000,22\n",
    "all_reduce.log": "# busbw\n" + (SEEDS / "nccl.txt").read_text(),
    "megatron.log": (SEEDS / "megatron.log").read_text(),
    "results.jsonl": (SEEDS / "vllm.json").read_text().replace('"m"', '"llama-3.1-8b"'),
    "ours.csv": "".join((ROOT / "sweeps/examples/chat_trace.csv").open().readlines()[:100]),
    "h100_timings/gemm.csv": "op_name,gemm_dtype,m,n,k,latency\ngemm,bfloat16,1,8192,8192,0.05\n",
}


def name_of(page):
    return str(page.relative_to(ROOT))


def commands_in(page):
    return [line for line in manual.commands_to_run(page.read_text())
            if "../shared" not in line or SHARED.is_dir()]


@functools.cache
def help_of(command):
    return call(*command.split(), "--help").stdout


@pytest.fixture(scope="module")
def example_cube(tmp_path_factory):
    cube = tmp_path_factory.mktemp("example") / "cube.h5"
    call("run", EXAMPLE, "-o", cube)
    return cube


@pytest.mark.parametrize("page", filter(commands_in, PAGES), ids=name_of)
def test_the_commands_run(tmp_path, page, example_cube):
    folder = tmp_path / "checkout"
    (folder / "h100_timings").mkdir(parents=True)
    for name, text in {**OWN_FILES, **manual.files_shown(page.read_text())}.items():
        write(folder / name, text)
    for name in ("sweeps", "tests"):
        (folder / name).symlink_to(ROOT / name)
    for name in ("build", "calculator"):
        (folder / name).symlink_to(BUILD)
    (tmp_path / "shared").symlink_to(SHARED)
    if "run sweep.toml -o cube.h5" in page.read_text():
        call("run", folder / "sweep.toml", "-o", folder / "cube.h5")
    else:
        shutil.copy(example_cube, folder)
    environment = {**ENVIRONMENT, "PATH": f"{BUILD}:{os.environ['PATH']}", "HOME": str(tmp_path)}
    for line in commands_in(page):
        done = subprocess.run(["bash", "-o", "pipefail", "-c", line], cwd=folder, env=environment,
                              stdin=subprocess.DEVNULL, capture_output=True, text=True)
        assert done.returncode == 0, (line, done.stderr)


@pytest.mark.parametrize("page", PAGES, ids=name_of)
def test_what_is_not_run_exists(page):
    for name in manual.files_of_commands_not_run(page.read_text()):
        assert (ROOT / name).exists(), name
    for command, options in manual.commands_mentioned(page.read_text()):
        assert re.search(rf"Usage: \S*isopleth {command.split()[0]}\b", help_of(command)), command
        assert set(options) <= {"--help", *re.findall(r"--[a-z-]+", help_of(command))}, command


@pytest.mark.parametrize("command", [
    "./build/isopleth models", "mpirun -n 2 isopleth run a.toml -o a.h5",
    "COLUMNS=80 isopleth models", "time ~/bin/isopleth models"])
@pytest.mark.parametrize("block", [
    "```sh\n{}\n```\n", "```console\n$ {}\n```\n", "```text\n{}\n```\n", "```\n{}\n```\n",
    "1. Ask:\n\n   ```bash\n   {}\n   ```\n", "Ask:\n\n    {}\n"])
def test_no_spelling_hides_a_command(block, command):
    assert manual.commands_to_run(block.format(command)) == [command]


def test_a_cluster_is_spared_and_a_benchmark_is_looked_for():
    page = ("```sh\nsrun --mpi=pmix isopleth info a.h5\nisopleth submit --nodes 2\n"
            "cd a && isopleth models\ntests/gone.py build/isopleth\n```\n"
            "Try `isopleth bset a.h5 --top 2`.")
    assert manual.commands_to_run(page) == [
        "isopleth info a.h5", "isopleth submit --dry-run --nodes 2", "cd a && isopleth models"]
    assert manual.files_of_commands_not_run(page) == ["tests/gone.py"]
    assert [options for _, options in manual.commands_mentioned(page)] == [["--top"]]


@pytest.mark.parametrize("page", PAGES, ids=name_of)
def test_the_links_lead_somewhere_and_no_table_of_figures_is_empty(page):
    assert not re.search(r"<!-- (?!end)[\w ]+ -->\n<!-- end", page.read_text())
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text().lower(), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", one).replace(" ", "-") for one in headings]

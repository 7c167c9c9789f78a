"""Every isopleth command in the manual runs, and every link leads somewhere."""

import os
import re
import shutil
import subprocess

import pytest
from driver import BUILD, ENVIRONMENT, EXAMPLE, ROOT, SHARED, call, write

PAGES = [ROOT / "README.md", ROOT / "hdf5_schema" / "README.md", *sorted(ROOT.glob("docs/**/*.md")),
         *sorted(ROOT.glob("models/*/README.md"))]
SEEDS = ROOT / "tests" / "fuzz" / "seeds"
SWEEP = ("model = 'training'\nfixed = { llm = 'llama-3.1-8b', tp = 2, global_batch = 64 }\n"
         "axes = { gpus_per_island = [16, 32] }\n")
# What stands for the reader's own files.
OWN_FILES = {
    "sweep.toml": SWEEP,
    "wider.toml": SWEEP.replace("32]", "32, 64]"),
    "runs.csv": "llm,gpus_per_island,tp,measured_step_time_s\nllama-3.1-8b,64,2,9\n"
                "llama-3.1-8b,32,4,19\n",
    "all_reduce.log": "# busbw\n" + (SEEDS / "nccl.txt").read_text(),
    "megatron.log": (SEEDS / "megatron.log").read_text(),
    "results.jsonl": (SEEDS / "vllm.json").read_text().replace('"m"', '"llama-3.1-8b"'),
    "ours.csv": "".join((ROOT / "sweeps/examples/chat_trace.csv").open().readlines()[:100]),
    "h100_timings/gemm.csv": "op_name,gemm_dtype,m,n,k,latency\ngemm,bfloat16,1,8192,8192,0.05\n",
}


def commands_in(page):
    blocks = "".join(re.findall(r"^```sh\n(.*?)^```", page.read_text(), re.S | re.M))
    lines = blocks.replace("\\\n", " ").splitlines()
    return [line.replace("isopleth submit", "isopleth submit --dry-run") for line in lines
            if re.match("(build/)?isopleth ", line)
            and ("../shared" not in line or SHARED.is_dir())]


@pytest.fixture(scope="module")
def example_cube(tmp_path_factory):
    cube = tmp_path_factory.mktemp("example") / "cube.h5"
    call("run", EXAMPLE, "-o", cube)
    return cube


@pytest.mark.parametrize("page", filter(commands_in, PAGES), ids=lambda page: page.stem)
def test_the_commands_run(tmp_path, page, example_cube):
    folder = tmp_path / "checkout"
    (folder / "h100_timings").mkdir(parents=True)
    for name, text in OWN_FILES.items():
        write(folder / name, text)
    for text, name in re.findall(r"^```toml\n(# (\S+)\n.*?)^```", page.read_text(), re.S | re.M):
        write(folder / name, text)
    (folder / "sweeps").symlink_to(ROOT / "sweeps")
    (folder / "build").symlink_to(BUILD)
    (tmp_path / "shared").symlink_to(SHARED)
    if "run sweep.toml -o cube.h5" in page.read_text():
        call("run", folder / "sweep.toml", "-o", folder / "cube.h5")
    else:
        shutil.copy(example_cube, folder)
    for line in commands_in(page):
        done = subprocess.run(["bash", "-c", line], cwd=folder, capture_output=True, text=True,
                              env={**ENVIRONMENT, "PATH": f"{BUILD}:{os.environ['PATH']}"})
        assert done.returncode == 0, (line, done.stderr)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_the_links_lead_somewhere_and_no_table_of_figures_is_empty(page):
    assert not re.search(r"<!-- (?!end)[\w ]+ -->\n<!-- end", page.read_text())
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text().lower(), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", one).replace(" ", "-") for one in headings]

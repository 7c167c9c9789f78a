"""What bash offers at a Tab, with the script that is installed for it."""

import subprocess

import pytest
from driver import ISOPLETH, ROOT, ask

# As bash calls the function: with the line, and with what follows the last space or "=".
PRESS_TAB = """
source "$1"
COMP_LINE=$2 COMP_POINT=${#2}
_isopleth "$0" "${2##*[ =]}"
printf '%s\\n' "${COMPREPLY[@]}"
"""


def offered(line):
    script = ROOT / "packaging" / "completion" / "isopleth.bash"
    done = subprocess.run(["bash", "-c", PRESS_TAB, ISOPLETH, script, "isopleth " + line],
                          capture_output=True, text=True)
    assert done.stderr == ""
    return set(done.stdout.split())


@pytest.mark.parametrize("line, expected", [
    ("rec", "recommend"),
    ("eval tr", "training"),
    ("launch ", "training serving"),
    ("eval --seed 3 training wan_ba", "wan_bandwidth="),
    ("eval training sharding=", "ddp zero1 zero2 zero3 hsdp"),
    ("eval training note='a b' flash_attention=t", "true"),
    ("eval training llm=llama-3.1-7", "llama-3.1-70b"),
    ("eval serving --fidelity ", "analytic event"),
    ("eval serving --with max_req", "max_request_rate"),
    ("recommend training dead", "deadline="),
    ("recommend serving gpu=h200,h100-s", "h200,h100-sxm"),
    ("triage context_l", "context_len="),
    ("best c.h5 --where 'a -- b' --mini", "--minimize"),
    ("best c.h5 --format ", "table csv json"),
    ("submit --nodes 2 -- run s.toml --reu", "--reuse"),
    ("catalog ", "gpus llms profiles"),
    # Bash then offers files.
    ("run ", ""),
    ("eval training --points ", ""),
    ("eval serving trace=", ""),
    ("eval no_model t", ""),
    ("no_command -", ""),
])
def test_tab_offers(line, expected):
    assert offered(line) == set(expected.split())


def test_every_parameter_and_gpu_of_the_reference_is_offered():
    assert offered("eval serving ") == {
        row["name"] + "=" for row in ask("models", "serving") if row["kind"] == "parameter"}
    gpus = {row["name"] for row in ask("catalog", "gpus")}
    assert offered("eval serving decode_gpu=") == offered("catalog gpus ") == gpus

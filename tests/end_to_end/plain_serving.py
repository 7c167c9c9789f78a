"""An LLM, a GPU and a profile so plain that serving can be worked out by hand."""

import csv
import json

from driver import ask, write

# A layer caches 4 bytes a token, on a GPU so fast that only the profile's overheads take time.
LLM = {"model_type": "mistral", "num_hidden_layers": 1, "hidden_size": 1, "num_attention_heads": 1,
       "num_key_value_heads": 1, "head_dim": 1, "intermediate_size": 1, "vocab_size": 1,
       "sliding_window": None}
GPU = """description = "Plain"
architecture = "plain"
memory = "100 GB"
memory_bandwidth = "1000 TB/s"
scale_up = "switch"
scale_up_bandwidth = "1 GB/s"
nic_bandwidth = "1 GB/s"
price = 1
peak_tflops = { bf16 = 1e7 }
"""
IDLE = {"iteration_us": 0, "sequence_us": 0, "front_end_ms": 0, "layer_us": 0,
        "prefill_launch_us": 0, "eager_launch_us": 0, "stream_us": 0, "draft_us": 0,
        "pool_router_ms": 0, "admission_steps": 0}


def plain_point(folder, llm=None, more_profile="", **constants):
    """The start of an `eval` command."""
    profile = "model = 'serving'\n[constants]\n" + "".join(
        f"{name} = {value}\n" for name, value in {**IDLE, **constants}.items()) + more_profile
    config = write(folder / "llm.json", json.dumps({**LLM, **(llm or {})}))
    return ["eval", "serving", f"llm={config}", f"gpu={write(folder / 'gpu.toml', GPU)}",
            f"profile={write(folder / 'profile.toml', profile)}"]


def trace_of(folder, *rows):
    """Each row is an arrival, an input and an output."""
    text = "".join(",".join(map(str, row)) + "\n" for row in rows)
    return "trace=" + str(write(folder / "trace.csv",
                                "arrived_at,num_prefill_tokens,num_decode_tokens\n" + text))


def each_request(folder, *point):
    """By events: the whole answer, and a list for each column of the requests."""
    answer = ask(*point, "--per-request", folder / "requests.csv")
    with open(folder / "requests.csv") as file:
        rows = list(csv.DictReader(file))
    return answer, {name: [float(row[name] or "nan") for row in rows] for name in rows[0]}

#!/bin/bash
MODEL=${MODEL:-Qwen/Qwen3-235B-A22B-FP8}
TP=2
export VLLM_LOGGING_LEVEL=INFO

vllm serve "$MODEL" \
  -tp $TP -dp 4 --enable-expert-parallel \
  --max-model-len 32K --max_num_seqs=128 \
  --gpu-memory-utilization 0.85 --kv-cache-dtype fp8_e4m3 \
  --no-enable-prefix-caching \
  --speculative-config '{"method": "eagle3", "model": "/heads/qwen", "num_speculative_tokens": 2}' \
  --served-model-name qwen big --port 8000 > vllm.log 2>&1

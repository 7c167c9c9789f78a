python -m sglang.launch_server --model deepseek-ai/DeepSeek-R1 --tp 8 --trust-remote-code \
  --disaggregation-mode prefill --chunked-prefill-size 16384 --port 30000 &
for_decode="--tp 16 --dp 16 --enable-dp-attention --moe-a2a-backend deepep --nnodes 2"
python -m sglang.launch_server --model deepseek-ai/DeepSeek-R1 $for_decode --node-rank 0 \
  --disaggregation-mode decode --max-running-requests 2048 --mem-frac 0.8 &
python -m sglang.launch_server --model deepseek-ai/DeepSeek-R1 $for_decode --node-rank 1 \
  --disaggregation-mode decode --max-running-requests 2048 --mem-frac 0.8 &
python -m sglang_router.launch_router --pd-disaggregation --policy round_robin \
  --prefill http://p0:30000 8998 --prefill http://p1:30000 --decode http://d0:30000

#!/bin/bash
#SBATCH --job-name=moe
#SBATCH --nodes=8  # of 8 GPUs
export CUDA_DEVICE_MAX_CONNECTIONS=1
SIZE=${1:-30b}
DTYPE=fp8
TP=2; PP=$((TP * 2))

case "$SIZE" in
  30b|30B) LAYERS=48 ;;
  *) LAYERS=94 ;;
esac

MODEL=(
  --num-layers $LAYERS --hidden-size 2048 --ffn-hidden-size 6144
  --num-attention-heads 32 --group-query-attention --num-query-groups 4 --kv-channels 128
  --swiglu --disable-bias-linear --qk-layernorm --normalization RMSNorm  # as in Qwen3
  --untie-embeddings-and-output-weights --position-embedding-type rope --vocab-size 151936
  --num-experts 128 --moe-router-topk 8 --moe-ffn-hidden-size 768
)
SPEED="--moe-grouped-gemm --overlap-grad-reduce \
  --overlap-param-gather --use-distributed-optimizer --cross-entropy-loss-fusion"
if [[ "$DTYPE" == "fp8" ]]; then
  SPEED+=" --fp8-format hybrid"
else
  SPEED+=" --grad-reduce-in-bf16"
fi

echo "starting with --num-layers $LAYERS on $(hostname)"
srun torchrun --nnodes $SLURM_NNODES --nproc_per_node=8 --rdzv_endpoint "$(hostname):29500" \
  pretrain_gpt.py "${MODEL[@]}" $SPEED --bf16 --attention-dropout 0.0 --hidden-dropout 0.0 \
  --tensor-model-parallel-size $TP --pipeline-model-parallel-size ${PP} --sequence-parallel \
  --expert-model-parallel-size 8 --expert-tensor-parallel-size 1 \
  --moe-token-dispatcher-type flex --moe-enable-deepep \
  --num-layers-per-virtual-pipeline-stage 4 \
  --recompute-granularity selective --recompute-modules moe_act layernorm \
  --seq-length 4096 --max-position-embeddings 4096 --micro-batch-size 2 --global-batch-size 512 \
  --train-iters 1000 --lr 3e-4 --data-path "$DATA" --save "$HOME/run" 2>&1 | tee log.txt

tensor_parallel_size: 8
moe_expert_parallel_size: 8
enable_attention_dp: true
max_batch_size: 256
max_num_tokens: 4096
kv_cache_config:
  dtype: fp8
  free_gpu_memory_fraction: 0.8
cuda_graph_config:
  enable_padding: true
  batch_sizes: [1, 8, 64]
speculative_config:
  decoding_type: MTP
  num_nextn_predict_layers: 1
moe_config:
  load_balancer:
    num_slots: 288

#include "tests/support/model_cases.hpp"

#include <fmt/core.h>

namespace isopleth::testing {
namespace {

const std::string gpu_values =
    "gpu=h200 gpu_memory=20GB gpu_price=1 nic_bandwidth=10Gb/s profile=untuned "
    "gpus_per_node=4 nodes_per_pod=2 oversubscription=2 ";
const std::string layout_values = gpu_values +
                                  "llm=qwen3-8b reserved_memory=30GB kv_memory=1GB "
                                  "redundant_experts=8 gpu_memory_utilization=0.5 ";
const std::string memory_ladder =
    "gpu_memory=20GB gpu_memory=40GB gpu_memory=60GB gpu_memory=80GB gpu_memory=200GB";
const std::string nic_ladder =
    "nic_bandwidth=1Gb/s nic_bandwidth=50Gb/s nic_bandwidth=60Gb/s nic_bandwidth=4Tb/s";
const std::string hbm_ladder = "gpu=hbm1 gpu=hbm2 gpu=hbm3 gpu=hbm8";

ModelCase training() {
  const std::string far =
      "llm=llama-3.1-8b gpus_per_island=16 islands=4 global_batch=256 wan_round_trip=50ms ";
  return {
      .model = "training",
      .points =
          {far + "gpu_mtbf=3000h jitter=0.05",
           far + "sync=streaming_diloco topology=gossip wan_bandwidth=100Mb/s",
           far + "topology=hierarchical sharding=hsdp nic_bandwidth=800Gb/s",
           far + "gpu=gb200 gpus_per_island=128 tp=4 nodes_per_pod=1 oversubscription=16",
           "llm=qwen3-30b-a3b gpus_per_island=64 tp=2 pp=4 recompute=full",
           "llm=qwen3-30b-a3b gpus_per_island=64 pp=4 ep=8",
           "llm=llama-3.1-8b sites=sites sync=diloco global_batch=64",
           "llm=qwen2.5-1.5b gpus_per_island=4 islands=2 pp=2 global_batch=16 jitter=0.1 event"},
      .values = gpu_values +
                "llm=qwen3-8b layers=16 hidden=2048 heads=16 kv_heads=4 head_dim=64 ffn=4096 "
                "vocab=1000 experts=64 recompute_layers=2 offload_layers=2 lora_rank=8 "
                "mtp_layers=1 stage_split=13x3+9 etp=2 routing_skew=0.5 document_len=512 "
                "experts_per_token=2 expert_ffn=512 shard_group=4 sites=other_sites use_sites=a "
                "wan_round_trip=200ms wan_streams=1 "
                "group_size=4 wan_price=1 egress_price=0.1 jitter=0.2 gpu_mtbf=500h "
                "checkpoint_interval=1h nic_price=0.01 gpu_tdp=300 server_power_factor=1.2",
      .speed = "tokens_per_s",
      .ladders = {
          memory_ladder, nic_ladder, hbm_ladder,
          "wan_bandwidth=10Mb/s wan_bandwidth=1Gb/s wan_bandwidth=1.1Gb/s wan_bandwidth=1Tb/s"}};
}

ModelCase serving() {
  const std::string small = "llm=llama-3.1-8b requests=60 ";
  const std::string experts =
      "llm=qwen3-30b-a3b attention_dp=4 ep=4 gpus_per_node=2 concurrency=64 requests=128 ";
  const std::string over_time =
      "llm=llama-3.1-8b request_rate=20 load_curve=curve gpu_mtbf=100h reserved_gpus=1 "
      "reserved_price=1 ";
  return {
      .model = "serving",
      .points = {"llm=llama-3.1-8b concurrency=600", small + "weight_dtype=fp8 concurrency=8",
                 small + "request_rate=20 ttft_slo=60ms tpot_slo=8ms capacity",
                 experts + "speculative_tokens=2 draft_head=true", experts + "architecture=pd",
                 experts + "architecture=af", experts + "nodes_per_pod=1 oversubscription=4",
                 small + "gpu=gb200 concurrency=8", "llm=llama-3.1-8b trace=trace",
                 over_time + "autoscale=true architecture=pd", over_time + "replicas=4",
                 small + "concurrency=8 prefix_len=512 output_sigma=1 replicas=2 event",
                 small + "concurrency=30 rounds=3 max_batch_seqs=8 tool_delay=1s replicas=2 event",
                 small + "concurrency=4 prefix_len=900 prefixes=20 kv_memory=1GB kv_offload=1GB",
                 ("llm=qwen3-30b-a3b rollout_prompts=8 output_sigma=1 replicas=4 switch_at=0.5 "
                  "tail_tp=2 event")},
      .values = layout_values +
                "length_spread=0.5 output_sigma=0.5 max_output_len=100 prefix_len=256 requests=30 "
                "concurrency=3 request_rate=2 "
                "output_reserve=100 balance_steps=20 admission_steps=9 block_tokens=64 itl_slo=9ms "
                "prefill_max_batch_tokens=512 prefill_max_batch_seqs=1 "
                "decode_max_batch_tokens=8 decode_max_batch_seqs=2 "
                "max_model_len=500 max_graph_tokens=4 draft_head=false "
                "trace=other_trace round_output_len=10 reasoning_len=50 tool_delay=5s "
                "think_time=5s kv_offload=100GB kv_offload_bandwidth=1GB/s "
                "rollout_prompts=4 switch_at=0.2 tail_tp=4 tail_pp=2 tail_ep=2 "
                "tail_attention_dp=2 max_batch_tokens=1024 max_batch_seqs=2 routing_skew=1 "
                "speculative_tokens=1 acceptance_by_position=0.5,0.1 "
                "draft_llm=qwen3-8b kernel_tables=kernels.csv prefill_gpu=h200 prefill_gpu_price=1 "
                "prefill_tp=2 prefill_pp=2 prefill_ep=2 "
                "prefill_attention_dp=8 prefill_replicas=2 decode_gpu=h200 decode_gpu_price=1 "
                "decode_tp=2 decode_pp=2 decode_ep=2 "
                "decode_attention_dp=8 decode_replicas=2 kv_link_bandwidth=10Gb/s ffn_gpu=h200 "
                "ffn_gpu_price=1 ffn_gpus=8 ffn_ep=2 "
                "load_curve=other_curve autoscale_min=2 headroom=1 autoscale_rate=3 cooldown=0s "
                "prefill_autoscale_rate=3 boot_time=5s weight_load_bandwidth=0.1GB/s gpu_mtbf=10h "
                "repair_time=10h reserved_gpus=0 reserved_price=2 "
                "af_link_bandwidth=10Gb/s ttft_slo=1ms tpot_slo=1ms",
      .speed = "output_tokens_per_s",
      .ladders = {memory_ladder, nic_ladder, hbm_ladder,
                  "kv_link_bandwidth=1Gb/s kv_link_bandwidth=30Gb/s kv_link_bandwidth=1Tb/s",
                  "af_link_bandwidth=1Gb/s af_link_bandwidth=30Gb/s af_link_bandwidth=1Tb/s"},
      .slack = 0.005};
}

ModelCase rag() {
  const std::string full = "gpus=2 rounds=2 expansions=2 rerank_candidates=20 compression=0.5 ";
  return {.model = "rag",
          .points = {full + "index=ivf_pq", full + "concurrency=200", "gpus=5 index=flat cpus=2",
                     "gpus=2 gpu=gb200 weight_dtype=fp8",
                     "gpus=1 quality_table=quality encoder=a variant=a",
                     "gpus=2 request_rate=20 ttft_slo=120ms"},
          .values =
              "llm=qwen3-8b gpu=h200 gpu_memory=20GB gpu_price=1 profile=untuned "
              "serving_profile=vllm expansions=1 chunk_overlap=0.5 rerank_candidates=10 "
              "call_log=calls encoder=b variant=b vectors=50000 nlist=100 quality_table=quality "
              "cpu_memory=1GB cpu_bandwidth=0.1GB/s tp=2 small_model_gpus=1 "
              "small_model_batch=2 search_threads=2 concurrency=3 latency_slo=4s max_batch_seqs=4 "
              "max_batch_tokens=1024 max_model_len=500 gpus_per_node=3 gpu_memory_utilization=0.1 "
              "request_rate=3 ttft_slo=80ms slo_percentile=50",
          .speed = "queries_per_s",
          .ladders = {memory_ladder, hbm_ladder,
                      "cpu_bandwidth=0.1GB/s cpu_bandwidth=1GB/s cpu_bandwidth=50GB/s"},
          .slack = 0.01};
}

}  // namespace

const std::vector<ModelCase>& model_cases() {
  const std::string weather =
      " temperature_f=80 dew_point_f=70 gain_ft=90 loss_ft=50 altitude_ft=4000";
  static const std::vector<ModelCase> all = {
      training(),
      serving(),
      rag(),
      {.model = "floor",
       .points = {"llm=qwen3-30b-a3b attention_dp=4 ep=4 gpus_per_node=2 concurrency=64 "
                  "nodes_per_pod=1 oversubscription=4",
                  "llm=qwen3-8b gpu=gb200 weight_dtype=fp8",
                  "llm=qwen3-32b tp=2 concurrency=8 speculative_tokens=2 draft_head=true"},
       .values = layout_values +
                 "gpus_per_node=8 max_model_len=500 max_graph_tokens=4 "
                 "speculative_tokens=1 acceptance_by_position=0.5,0.2 draft_llm=qwen3-8b",
       .speed = "floor_max_ms",
       .ladders = {memory_ladder, nic_ladder, hbm_ladder}},
      {.model = "attention",
       .points = {"schedule=tiled", "schedule=naive causal=true", "schedule=moa seq_len=30000"},
       .values = "gpu=a100-80gb cpu=cpu fast_memory=64KiB memory_bandwidth=1GB/s "
                 "fast_bandwidth=1GB/s peak_tflops=1 efficiency=0.1",
       .speed = "time_ms",
       .ladders = {"fast_memory=4KiB fast_memory=100KiB fast_memory=1MiB fast_memory=1GiB",
                   "memory_bandwidth=1GB/s memory_bandwidth=1TB/s"}},
      {.model = "race_time",
       .points = {"gender=M time_s=1500 distance_m=8k target_m=5k" + weather,
                  "gender=F sport=outdoor time_s=12 distance_m=100 wind_mps=-5",
                  "gender=F sport=indoor time_s=300 distance_m=Mile lap_m=200"},
       .values = "time_s=1400 distance_m=6k actual_m=8100 target_m=10k temperature_f=90 "
                 "dew_point_f=50 gain_ft=10 loss_ft=10 altitude_ft=9000 "
                 "pressure_hpa=800 wind_mps=1 lap_m=150 riegel_b=1.2"},
      {.model = "race_variability",
       .points = {"results=results gender=M"},
       .values = "results=other_results target_m=5k riegel_b=1.2",
       .always_moot = "wind_cap_mps"},
      {.model = "race_progress",
       .points = {"results=careers athlete=1"},
       .values = "results=other_results athlete=2 target_m=5k riegel_b=1.2",
       .always_moot = "wind_cap_mps"}};
  return all;
}

InputFiles::Snapshot case_files() {
  const std::string site =
      "[[site]]\ngpu = 'h100-sxm'\ngpus = 8\nwan_bandwidth = '5 Gb/s'\nname = ";
  const std::string trace =
      "arrived_at,num_prefill_tokens,num_decode_tokens\n0,900,50\n0.1,2000,300\n";
  const std::string results =
      "athlete,gender,meet,date,nationals,time_s,reported_m,actual_m,gain_ft,loss_ft,altitude_ft,"
      "temperature_f,dew_point_f\n"
      "1,M,1,2024-09-01,0,1500,8000,8100,90,40,3000,80,70\n1,M,2,2024-09-08,0,900,5000,,,,,,\n"
      "1,M,3,2024-09-15,0,1550,8000,,,,,,\n1,M,4,2024-11-01,1,1450,8000,,,,,,\n";
  InputFiles::Snapshot files = {
      {"curve", "time [min],load\n0,1\n3,4\n6,1\n9,1\n"},
      {"other_curve", "time [min],load\n0,1\n5,2\n"},
      {"sites", site + "'a'\n" + site + "'b'\n"},
      {"other_sites", site + "'a'\n" + site + "'b'\n" + site + "'c'\n"},
      {"trace", trace + "0.5,100,20\n"},
      {"other_trace", trace + "3,4000,20\n"},
      {"kernels.csv",
       "op_name,gemm_dtype,m,n,k,latency\ngemm,bfloat16,1,4096,4096,0.1\ngemm,bfloat16,8192,4096,"
       "4096,2\n"},
      {"quality", "encoder,variant,quality\na,a,0.5\n"},
      {"calls", "question,stage,input_tokens,output_tokens\n1,search,,\n1,generate,900,40\n"},
      {"cpu",
       "memory = '64 GB'\nfast_memory = '1 MiB'\nmemory_bandwidth = '9 GB/s'\nfast_bandwidth = '50 "
       "GB/s'\nfp64_gflops = 40\nfp32_gflops = 80"},
      {"results", results},
      {"careers",
       results + "1,M,6,2025-10-01,0,1450,8000,,,,,,\n2,M,1,2024-09-01,0,1600,8000,,,,,,\n"},
      {"other_results", results + "1,M,5,2024-10-01,0,1600,8000,,,,,,\n"}};
  for (const int terabytes : {1, 2, 3, 8}) {
    files[fmt::format("hbm{}", terabytes)] = fmt::format(
        "description = ''\narchitecture = 'hopper'\nmemory = '80 GiB'\nmemory_bandwidth = '{} "
        "TB/s'\nscale_up = 'switch'\n"
        "scale_up_bandwidth = '450 GB/s'\nnic_bandwidth = '400 Gb/s'\nprice = 2\npeak_tflops = {{ "
        "bf16 = 990, fp8 = 1980 }}",
        terabytes);
  }
  return files;
}

}  // namespace isopleth::testing

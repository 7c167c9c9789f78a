#include "models/serving/deploy/launch/job.hpp"

#include "models/serving/deploy/launch/hosts.hpp"
#include "models/serving/plan/cluster_plan.hpp"
#include "models/serving/plan/read_load.hpp"

namespace isopleth::serving::launch {
namespace {

std::string value_in(const PointRequest& plan, std::string_view name) {
  const std::size_t index = plan.spec().parameter_index(name);
  return format_value(plan.settings.parameters()[index], plan.point.values[index]);
}

Pool pool_of(const Point& point, const ClusterPlan& cluster, const PoolPlan& pool) {
  constexpr Count margin = 2;
  Layout layout = pool.main.layout;
  if (!pool.main.has_experts()) {
    layout.ep = 1;
    layout.redundant_experts = 0;
  }
  const Engine engine = cluster.engine(point, pool);
  return {.name = pool.name,
          .role = pool.role,
          .gpu = pool.main.gpu,
          .machine = pool.main.fabric.machine,
          .layout = layout,
          .replicas = cluster.replicas(point, pool),
          .hosts = hosts_spanned(layout, pool.main.fabric.machine.server()),
          .engine = engine,
          .defaults = pool.defaults,
          .batch_tokens = static_cast<Count>(pool.constants.batch_tokens),
          .graph_tokens = static_cast<Count>(pool.graph_tokens),
          .memory_share = pool.memory.share,
          .has_room_for_any_context =
              pool.memory.longest_context(engine.block_tokens) >= margin * engine.max_model_len};
}

/// What none of the engines has.
void refuse_the_unbuilt(const Job& job, const PointRequest& plan, const Pattern& load) {
  const Point point = plan.point.point();
  const Inputs& in = declarations().in;
  const auto given = [&](const char* name) { return as_argument(name, value_in(plan, name)); };
  const PoolsSettings pools = in.pools.read(point);
  job.refuse_if(pools.architecture == Architecture::af, "architecture=af",
                "it has no pool for FFNs alone; use pd");
  job.refuse_if(pools.architecture == Architecture::pd && pools.kv_transfer == Transfer::layerwise,
                "kv_transfer=layerwise", "it does not send KV layer by layer; use whole");
  job.refuse_if(in.rollouts.read(point).switches(), given("switch_at"),
                "a server keeps its layout; launch each layout on its own");

  const Engine& engine = job.pools.front().engine;
  job.refuse_if(engine.queue_order == QueueOrder::shortest_first ||
                    (engine.queue_order != QueueOrder::fcfs && load.rounds > 1),
                given("queue_order"), "it has no such order; use fcfs");
  job.refuse_if(in.engine.kv_offload(point) > 0 && (!engine.prefix_cache || engine.host.size == 0),
                given("kv_offload"),
                "that needs a prefix_cache, and an LLM without recurrent states; leave it out");
  if (load.rounds > 1 && plan.gives("session_kv")) {
    job.refuse_if(
        engine.session_kv != (engine.prefix_cache ? SessionKv::evict : SessionKv::recompute),
        given("session_kv"), "only its prefix cache keeps KV between rounds; leave that out");
  }
  for (const Pool& pool : job.pools) {
    const Layout& layout = pool.layout;
    job.refuse_if(job.experts == 0 && layout.attention_dp > 1,
                  pool.own("attention_dp", layout.attention_dp),
                  "this LLM has no experts for ranks to share; use replicas");
    job.refuse_if(layout.redundant_experts > 0 && layout.ep == 1,
                  fmt::format("{} and {}", given("redundant_experts"), pool.own("ep", 1)),
                  "copies of experts need expert parallelism");
  }
}

void add_draft_to(Job& job, const PointRequest& plan, const SetupSources& setup) {
  const DraftRequest draft = setup.draft(plan.point.point());
  job.drafts = draft.tokens;
  if (draft.tokens == 0) return;
  if (draft.other != nullptr) {
    const Checkpoint weights = choose_checkpoint(
        {value_in(plan, "draft_llm"), *draft.other, draft.other_formats.nominal}, "");
    job.draft = Draft::other_llm;
    job.draft_checkpoint = weights.name;
    job.warnings.push_back(weights.warning);
  } else if (draft.llm.draft_layers.empty()) {
    job.draft = Draft::head;
    job.draft_checkpoint = "/path/to/eagle3-head";
    job.warnings.push_back(
        fmt::format("Put an EAGLE-3 head that was trained for this LLM in the place of {}.",
                    job.draft_checkpoint));
  } else {
    job.draft = Draft::own_layers;
  }
}

void add_weights_to(Job& job, const PointRequest& plan, const SetupSources& setup,
                    const std::string& checkpoint) {
  const Point point = plan.point.point();
  const Llm& llm = setup.llm(point);
  const WeightEncoding encoding = setup.formats(point, llm).nominal;
  const bool is_flexible = job.engine != EngineName::trtllm;
  job.weights = choose_checkpoint({.source = value_in(plan, "llm"),
                                   .llm = llm,
                                   .encoding = encoding,
                                   .fp8_cache = job.pools.front().layout.cache == CacheFormat::fp8,
                                   .can_quantize = is_flexible,
                                   .can_drop_cache_scales = is_flexible},
                                  checkpoint);
  job.warnings.push_back(job.weights.warning);
  job.remarks.push_back(job.weights.remark);
  if (!checkpoint.empty() && !job.weights.warning.empty() && encoding.format == WeightFormat::fp8 &&
      !plan.gives("fp8_scaling"))
    job.unsaid.emplace_back(encoding.group > 0 ? "fp8_scaling=block" : "fp8_scaling=tensor");
  if (bits_of(encoding.format) == 16 && encoding.format != llm.quantization.nominal.format)
    job.dtype = encoding.format == WeightFormat::fp16 ? "float16" : "bfloat16";

  const Count limit = setup.context_limit(point);
  if (plan.gives("max_model_len") || limit < llm.longest_context) job.max_model_len = limit;
  if (llm.longest_context > 0 && limit > llm.longest_context) {
    job.warnings.push_back(fmt::format(
        "The LLM was made for {} tokens. For more, scale its positions as its model card says.",
        llm.longest_context));
  }
}

/// Whether the script's flags give back a parameter that the user has set.
bool is_said(const Job& job, std::string name) {
  for (const char* pool : {"prefill_", "decode_"}) {
    if (name.starts_with(pool)) name.erase(0, std::string_view(pool).size());
  }
  if (index_of(split("llm weight_dtype fp8_scaling"), name))
    return job.weights.is_known && job.draft != Draft::other_llm;
  if (name == "kv_memory" || name == "output_reserve")
    return (job.engine == EngineName::vllm) == (name == "kv_memory");
  return index_of(
             split("engine max_model_len kv_dtype gpu_memory_utilization tp attention_dp ep pp "
                   "redundant_experts cuda_graphs max_graph_tokens speculative_tokens "
                   "draft_head replicas router scheduler max_batch_tokens max_batch_seqs "
                   "whole_prompts balance_steps block_tokens prefix_cache two_batch_overlap "
                   "architecture kv_offload"),
             name)
      .has_value();
}

}  // namespace

Count experts_of(const Llm& llm) {
  Count experts = 0;
  for (const BlockGroup& group : summarize_llm(llm).groups)
    experts = std::max(experts, group.shape.experts);
  return experts;
}

Job job_of(PointRequest& plan, const std::string& checkpoint) {
  const Inputs& in = declarations().in;
  const Sources& sources = sources_of(plan.settings.model());
  Job job;
  if (!plan.gives("engine")) {
    plan.point.give(plan.spec().parameter_index("engine"), static_cast<double>(job.engine));
    job.remarks.emplace_back("No engine was named, so this is the plan with engine=vllm.");
  }
  const Point point = plan.point.point();
  job.engine = in.setup.memory.engine(point).value_or(job.engine);

  ClusterPlan cluster(sources, point);
  cluster.cost_iterations(point);
  if (Outcome outcome; cluster.rules_out(point, outcome))
    throw InputError("with engine={} this plan is {}", engine_names.of(job.engine),
                     describe_outcome(plan.spec(), outcome));
  if (cluster.prefill() != nullptr)
    job.pools.push_back(pool_of(point, cluster, *cluster.prefill()));
  job.pools.push_back(pool_of(point, cluster, cluster.decode()));

  const Pattern load = read_load(point, sources.trace(point)).pattern;
  job.router = in.engine.router(point);
  job.experts = experts_of(sources.setup.llm(point));
  job.longest_prompt = load.longest_prompt();
  job.two_batch_overlap = in.kernels.two_batch_overlap(point);
  if (const std::optional<Bytes> cache = in.setup.memory.read(point, 0).cache)
    job.cache_bytes = std::llround(*cache);
  refuse_the_unbuilt(job, plan, load);
  if (in.operation.scales(point))
    job.warnings.emplace_back(
        "This starts a fixed number of replicas. Scaling them is up to your orchestrator; eval "
        "gives the rate to set it to, as autoscale_rate_at_peak.");
  add_weights_to(job, plan, sources.setup, checkpoint);
  add_draft_to(job, plan, sources.setup);

  for (const Parameter& parameter : plan.settings.parameters()) {
    const std::string& name = parameter.name;
    if ((!plan.gives(name) && name != "gpu") || is_said(job, name)) continue;
    job.unsaid.push_back(as_argument(name, value_in(plan, name)));
    if (name == "kv_memory" || name == "reserved_memory")
      job.warnings.push_back(
          fmt::format("No flag sets {}. It is taken to be what the engine's log will show.", name));
  }
  return job;
}

}  // namespace isopleth::serving::launch

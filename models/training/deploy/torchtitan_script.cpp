#include "models/training/deploy/torchtitan_script.hpp"

#include "models/training/deploy/torchtitan_arguments.hpp"
#include "models/training/deploy/torchtitan_flavors.hpp"
#include "models/training/deploy/torchtitan_stages.hpp"

namespace isopleth::training {
namespace {

void add_torchtitan_flavor(const PlannedJob& job, JobScript& script) {
  const Llm& llm = job.plan().setup.llm;
  const TorchtitanFlavor& flavor = flavor_of(llm);
  std::string name(flavor.name);
  if (torchtitan_model_of(llm).masks_documents) {
    script.comments.emplace_back(
        "This flavor keeps documents apart, so its attention is as long as yours are.");
  } else if (job.packs_documents()) {
    name += "_flex";
    if (find_flavor(flavor.model, name) == nullptr) {
      throw InputError("torchtitan's {} {} does not keep documents apart; leave out document_len",
                       flavor.model, flavor.name);
    }
  }
  script.flags.add("model.name", flavor.model);
  script.flags.add("model.flavor", name);
}

void add_torchtitan_mesh(const PlannedJob& job, Flags& flags) {
  const Layout& layout = job.plan().layout;
  const Strategy& strategy = job.plan().strategy;
  flags.add("parallelism.data_parallel_replicate_degree",
            layout.replicas().ranks / strategy.shard_group);
  flags.add("parallelism.data_parallel_shard_degree", strategy.shard_group / layout.cp);
  if (strategy.sharding != Sharding::ddp) {
    flags.add("parallelism.fsdp_reshard_after_forward",
              strategy.sharding == Sharding::zero2 ? "never" : "always");
  }
  for (const auto& [ours, theirs] : torchtitan_degrees)
    flags.add(std::string("parallelism.") + theirs, job.count(ours));
  flags.add_if(layout.tp > 1 && layout.tuning.async_tp,
               "--parallelism.enable_async_tensor_parallel");
  if (layout.ep == 1) return;
  flags.add("parallelism.expert_parallel_degree", layout.ep);
  flags.add("parallelism.expert_tensor_parallel_degree", layout.expert_tp());
  flags.add_if(layout.dispatcher() == Dispatcher::deepep,
               "--parallelism.expert_parallel_comm_backend deepep");
  flags.add_if(layout.routing_skew == 0.0, "--debug.moe_force_load_balance");
}

/// By the weights of the two ends, if any give these chunks.
bool add_split_by_ends(const std::vector<Count>& chunks, const IslandPlan& plan, Flags& flags) {
  const Count layers = plan.setup.layers();
  const Count count = std::ssize(chunks);
  const Count largest = std::ranges::max(chunks);
  const auto over = [](Count whole, Count part) { return (whole + part - 1) / part; };
  if (plan.strategy.schedule == Schedule::zero_bubble) return false;
  for (Count embedding = 0; embedding <= largest; ++embedding) {
    for (Count head = 0; head <= largest; ++head) {
      const Count places = layers + embedding + head;
      const Count each = over(places, count);
      if (std::max(embedding, head) > places / count ||
          (plan.strategy.chunks > 2 && over(places, each) != count) ||
          torchtitan_chunks(layers, count, embedding, head) != chunks)
        continue;
      flags.add("parallelism.pipeline_parallel_first_stage_less_layers", embedding);
      flags.add("parallelism.pipeline_parallel_last_stage_less_layers", head);
      if (plan.strategy.chunks > 2)
        flags.add("parallelism.pipeline_parallel_layers_per_stage", each);
      return true;
    }
  }
  return false;
}

/// Only a config can list the modules of each chunk.
void add_split_by_modules(const std::vector<Count>& chunks, JobScript& script) {
  std::vector<std::string>& lines = script.preparations;
  lines.insert(lines.end(), {"stages=$(mktemp)", R"(cat > "$stages" <<'EOF')", "[parallelism]",
                             "module_fqns_per_model_part = ["});
  Count layer = 0;
  for (std::size_t chunk = 0; chunk < chunks.size(); ++chunk) {
    std::vector<std::string> modules;
    if (chunk == 0) modules.emplace_back(R"("tok_embeddings")");
    for (Count i = 0; i < chunks[chunk]; ++i)
      modules.push_back(fmt::format(R"("layers.{}")", layer++));
    if (chunk + 1 == chunks.size()) modules.emplace_back(R"("norm", "output")");
    lines.push_back(fmt::format("  [{}],", join(modules, ", ")));
  }
  lines.insert(lines.end(), {"]", "EOF"});
  script.last_words.emplace_back(R"(--job.config_file "$stages")");
}

void add_torchtitan_batch(const PlannedJob& job, JobScript& script) {
  const IslandPlan& plan = job.plan();
  const Layout& layout = plan.layout;
  Flags& flags = script.flags;
  flags.add("training.seq_len", layout.seq_len);
  flags.add("training.global_batch_size", job.count("global_batch"));
  // A pipeline cuts the local batch into micro-batches. Without one, each is a local batch.
  flags.add("training.local_batch_size",
            layout.pp > 1 ? job.count("global_batch") / plan.dp : layout.micro_batch);
  flags.add("training.steps", job.steps());
  if (layout.pp == 1) return;
  flags.add("parallelism.pipeline_parallel_microbatch_size", layout.micro_batch);
  Schedule schedule = plan.strategy.schedule;
  if (schedule == Schedule::interleaved && plan.strategy.chunks == 1)
    schedule = Schedule::one_forward_one_backward;
  flags.add(
      "parallelism.pipeline_parallel_schedule",
      std::ranges::find(torchtitan_schedules, schedule_names.of(schedule), &Synonym::ours)->theirs);
  if (!add_split_by_ends(job.chunks(), plan, flags)) add_split_by_modules(job.chunks(), script);
}

void add_torchtitan_recomputation(const IslandPlan& plan, Flags& flags) {
  const Layout& layout = plan.layout;
  const Count redone = layout.memory.recompute_layers * layout.pp * plan.strategy.chunks;
  if (layout.recompute == Recompute::full) return flags.add("activation_checkpoint.mode", "full");
  if (layout.recompute == Recompute::none && redone == 0)
    return flags.add("activation_checkpoint.mode", "none");
  flags.add("activation_checkpoint.mode", "selective");
  flags.add("activation_checkpoint.selective_ac_option",
            redone == 0 ? "op" : std::to_string(plan.setup.layers() / redone));
}

void add_torchtitan_precision(const IslandPlan& plan, Flags& flags) {
  if (plan.layout.precision == NumberFormat::bf16) return;
  const bool is_float8 = plan.layout.precision == NumberFormat::fp8;
  const std::string linear = is_float8 ? "quantize.linear.float8" : "quantize.linear.mx";
  const std::string grouped = is_float8 ? "quantize.grouped_mm.float8" : "quantize.grouped_mm.mx";
  const bool has_experts = plan.setup.experts() > 0;
  flags.add("model.converters", has_experts ? linear + "," + grouped : linear);
  flags.add(linear + ".filter_fqns", has_experts ? "output,router.gate" : "output");
  if (has_experts) flags.add(grouped + ".fqns", "experts");
  flags.add_if(is_float8 && plan.strategy.sharding != Sharding::ddp,
               "--quantize.linear.float8.enable_fsdp_float8_all_gather "
               "--quantize.linear.float8.precompute_float8_dynamic_scale_for_fsdp");
}

}  // namespace

JobScript torchtitan_script(const PlannedJob& job, const std::string& checkpoint) {
  JobScript script{
      .comments = {"It trains on a sample, with a tokenizer for tests, until DATASET and HF_ASSETS "
                   "name yours. Set LR to your learning rate."},
      .preparations = {"export PYTORCH_ALLOC_CONF=expandable_segments:True"},
      .program = "-m torchtitan.train",
      .last_words = {R"(--model.hf_assets_path "${HF_ASSETS:-./tests/assets/tokenizer}")",
                     R"(--training.dataset "${DATASET:-c4_test}")",
                     R"(--optimizer.lr "${LR:-3e-4}")"}};
  Flags& flags = script.flags;
  add_torchtitan_flavor(job, script);
  add_torchtitan_mesh(job, flags);
  add_torchtitan_batch(job, script);
  add_torchtitan_recomputation(job.plan(), flags);
  add_torchtitan_precision(job.plan(), flags);
  flags.add_if(job.plan().layout.tuning.compile, "--compile.enable");
  flags.add_if(true, "--checkpoint.enable");
  flags.add("checkpoint.interval", job.steps_between_checkpoints());
  if (!checkpoint.empty()) flags.add("checkpoint.initial_load_path", checkpoint);
  return script;
}

}  // namespace isopleth::training

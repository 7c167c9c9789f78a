#include "models/training/results/diagnostics.hpp"

#include <algorithm>
#include <cmath>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "models/core/text.hpp"

namespace isopleth::training {
namespace {

/// As parameters, so that it can be given to `eval`.
std::string describe_layout(const IslandPlan& plan) {
  const Layout& layout = plan.layout;
  std::string text = fmt::format("tp={} pp={}", layout.tp, layout.pp);
  if (plan.strategy.chunks > 1) text += fmt::format(" vpp={}", plan.strategy.chunks);
  if (layout.cp > 1) text += fmt::format(" cp={}", layout.cp);
  if (layout.ep > 1) text += fmt::format(" ep={}", layout.ep);
  if (layout.micro_batch > 1) text += fmt::format(" micro_batch={}", layout.micro_batch);
  if (const Schedule schedule = plan.strategy.schedule;
      schedule != Schedule::one_forward_one_backward && schedule != Schedule::interleaved)
    text += fmt::format(" schedule={}", schedule_names.of(schedule));
  text += fmt::format(" sharding={}", sharding_names.of(plan.strategy.sharding));
  if (plan.strategy.sharding == Sharding::hsdp)
    text += fmt::format(" shard_group={}", plan.strategy.shard_group);
  if (layout.recompute != Recompute::none)
    text += fmt::format(" recompute={}", recompute_names.of(layout.recompute));
  if (layout.precision != NumberFormat::bf16)
    text += fmt::format(" precision={}", number_format_names.of(layout.precision));
  if (layout.tp > 1 && !layout.sequence_parallel) text += " sequence_parallel=false";
  return text;
}

std::vector<Finding> describe_site(const IslandPlan& plan, Seconds own_step, Seconds step) {
  const double tokens = plan.sequences * real(plan.layout.seq_len);
  return {{"site", plan.site->name},
          {"gpu", plan.setup.gpu->description},
          {"gpus", plan.gpus()},
          {"layout", describe_layout(plan)},
          {"sequences", plan.sequences},
          {"tokens_per_s", tokens / step},
          {"own_step_s", own_step},
          {"busy_fraction", own_step / step},
          {"memory_gb", plan.memory.total() / gigabyte}};
}

/// In the order that a micro-batch visits them, with the draft layers.
std::vector<Count> chunk_sizes(const IslandPlan& plan) {
  const LayerList& layers = plan.setup.layer_list;
  std::vector<Count> sizes = split_layers(layers, plan.layout.stages(), plan.strategy.chunks);
  sizes.back() += layers.drafts;
  return sizes;
}

std::vector<Finding> describe_stages(const IslandPlan& plan) {
  const auto stages = static_cast<std::size_t>(plan.layout.stages());
  if (stages == 1) return {};
  const std::vector<Count> chunks = chunk_sizes(plan);
  std::vector<Count> held(stages);
  for (std::size_t chunk = 0; chunk < chunks.size(); ++chunk) held[chunk % stages] += chunks[chunk];
  std::vector<Finding> facts = {
      {"stage_layers", fmt::format("{}", fmt::join(held, ", "))},
      {"fullest_stage", real(fullest_stage(plan.stage_memory, plan.micro_batches).stage)}};
  if (chunks.size() > stages)
    facts.push_back({"chunk_layers", fmt::format("{}", fmt::join(chunks, ", "))});
  return facts;
}

}  // namespace

Findings describe_infeasible(const Fleet& fleet) {
  if (const std::string refusal = fleet.refusal(); !refusal.empty()) return {.warnings = {refusal}};
  if (fleet.blocked_site() == nullptr) return {};
  return {.facts = {{"infeasible_site", fleet.blocked_site()->name}}};
}

Findings describe_run(const Point& point, const Fleet& fleet, const WideArea& wan,
                      const StepTiming& timing) {
  Findings findings;
  if (fleet.sites() == nullptr) {
    findings.facts = describe_stages(fleet.plans().front());
    if (fleet.replicas() == 1) return findings;
    findings.facts.push_back({"limiting_link", wan.limit()});
    if (wan.link.latency > 0 && !declarations().in.wide_area.read(point).streams) {
      findings.facts.push_back(
          {"streams_needed", std::ceil(wan.uplink * 2 * wan.link.latency / wan.stream_window)});
    }
    return findings;
  }

  const Seconds step = timing.step();
  for (std::size_t i = 0; i < fleet.plans().size(); ++i) {
    findings.parts.push_back(describe_site(fleet.plans()[i], timing.islands[i].total(), step));
  }
  const std::string& site = fleet.plans()[timing.slowest].site->name;
  const bool wan_binds = timing.wan_wait > std::ranges::max(timing.islands[timing.slowest].parts);
  findings.facts = {{"limited_by", wan_binds ? wan.limit() : "the site " + site},
                    {"limiting_site", site}};
  if (fleet.replicas() > 1) {
    findings.facts.push_back({"limiting_link", wan.limit()});
    findings.facts.push_back({"site_order", join(wan.sites->graph.names, ", ")});
  }
  return findings;
}

}  // namespace isopleth::training

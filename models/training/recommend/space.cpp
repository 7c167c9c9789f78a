#include "models/training/recommend/space.hpp"

#include <bit>
#include <cmath>
#include <numeric>
#include <set>

#include "models/core/error.hpp"
#include "models/training/cost/layout_space.hpp"

namespace isopleth::training {
namespace {

Count count_of(PlanProbe& probe, const char* parameter, const Assignments& choices = {}) {
  const double value = probe.value(parameter, choices);
  return std::isnan(value) ? 0 : std::llround(value);
}

/// In each island, if every GPU ran at its peak. NaN for one of several kinds that cannot run it.
double gpus_at_peak(const PlanQuestion& question, const std::string& gpu) {
  const Count islands = count_of(question.probe, "islands");
  Assignments alone = {{"gpu", gpu},
                       {"gpu_memory", "1000000000 GB"},
                       {"schedule", "1f1b"},
                       {"sharding", "zero1"},
                       {"recompute", "none"},
                       {"stage_split", "even"},
                       {"global_batch", std::to_string(islands)}};
  for (const char* ways : {"gpus_per_island", "tp", "pp", "vpp", "cp", "ep", "etp", "micro_batch"})
    alone.push_back({ways, "1"});
  const Candidate one = question.probe.screen(alone);
  if (one.metrics.empty() && question.gpu_kinds.size() > 1) return no_value;
  if (one.metrics.empty()) throw InputError("no plan can run on {}: each is {}", gpu, one.verdict);
  return question.probe.value("tokens") * one["mfu"] / one["tokens_per_s"] / *question.deadline;
}

/// What is left of a size once the batch and the powers of two have taken their share.
Count odd_pipeline_of(Count size, Count batch) {
  const Count rest = size / std::gcd(size, batch);
  return rest >> std::countr_zero(static_cast<std::uint64_t>(rest));
}

constexpr Count longest_odd_pipeline = 15;

Count server_of(PlanProbe& probe, const std::string& gpu) {
  return std::min<Count>(8, count_of(probe, "gpus_per_node", {{"gpu", gpu}}));
}

Count next_size(Count size, Count server) {
  return size + (size < server ? std::min(size, server - size) : server);
}

/// A size that only an odd pipeline divides may be slower than a smaller one.
void add_smaller_sizes(const PlanQuestion& question, Count most, std::set<Count>& sizes) {
  const Count batch = count_of(question.probe, "global_batch");
  if (odd_pipeline_of(most, batch) == 1) return;
  const Count server = server_of(question.probe, question.gpu_kinds.front());
  for (Count size = 1; size < most; size = next_size(size, server)) {
    if (2 * size > most && odd_pipeline_of(size, batch) <= longest_odd_pipeline) sizes.insert(size);
  }
}

/// Whole servers whose count a pipeline and the batch can divide. They lie close together where the
/// deadline should be met, and are powers of two beyond, where memory or the network may force
/// them.
void add_sizes(const PlanQuestion& question, const std::string& gpu, std::set<Count>& sizes) {
  constexpr double best_mfu = 0.75, poor_mfu = 0.15, worst_mfu = 0.02;
  constexpr Count memory_may_need = 1024, largest_island = 1 << 20;
  const double at_peak = gpus_at_peak(question, gpu);
  if (std::isnan(at_peak)) return;
  const Count batch = count_of(question.probe, "global_batch");
  const Count server = server_of(question.probe, gpu);
  const double most = std::clamp(at_peak / worst_mfu, real(memory_may_need), real(largest_island));
  for (Count size = 1; real(size) <= most; size = next_size(size, server)) {
    const bool is_power = std::has_single_bit(static_cast<std::uint64_t>(size));
    const bool is_close =
        real(size) <= at_peak / poor_mfu && odd_pipeline_of(size, batch) <= longest_odd_pipeline;
    if ((real(size) >= at_peak / best_mfu || size == largest_island) && (is_power || is_close))
      sizes.insert(size);
  }
}

std::set<Count> island_sizes(const PlanQuestion& question) {
  PlanProbe& probe = question.probe;
  const Count islands = count_of(probe, "islands");
  if (probe.gives("gpus_per_island")) return {count_of(probe, "gpus_per_island")};
  if (question.gpus && *question.gpus % islands != 0)
    throw InputError("gpus={} does not divide among {} islands", *question.gpus, islands);
  std::set<Count> sizes;
  if (question.gpus) sizes.insert(*question.gpus / islands);
  if (question.gpus && !question.deadline)
    add_smaller_sizes(question, *question.gpus / islands, sizes);
  if (question.deadline) {
    for (const std::string& gpu : question.gpu_kinds) add_sizes(question, gpu, sizes);
  }
  if (sizes.empty())
    throw InputError("give the GPUs that you have, as gpus=512, or a deadline, as deadline=30d");
  return sizes;
}

template <class Enum, std::size_t Size>
std::vector<std::string> names_in(const EnumNames<Enum, Size>& names,
                                  const std::vector<Enum>& values) {
  std::vector<std::string> texts;
  texts.reserve(values.size());
  for (const Enum value : values) texts.emplace_back(names.of(value));
  return texts;
}

std::vector<std::string> texts_in(const std::set<Count>& counts) {
  return texts_of({counts.begin(), counts.end()});
}

}  // namespace

PlanSpace space_for(const PlanQuestion& question) {
  PlanProbe& probe = question.probe;
  const std::set<Count> sizes = island_sizes(question);
  const Count layers = count_of(probe, "layers");
  const Count heads = count_of(probe, "heads");
  const Count experts = count_of(probe, "experts");
  std::set<Count> tps, pps, micro_batches;
  std::set<Count> vpps = {1, 2, 3, 4};
  for (const Count size : sizes) {
    for (const Count tp : layout_space::tp(size)) {
      if (heads % tp == 0) tps.insert(tp);
    }
    for (const Count pp : unless_given(probe, "pp", layout_space::pp(size, layers))) {
      pps.insert(pp);
      for (const Count vpp : layout_space::vpp(layers, pp)) vpps.insert(vpp);
    }
  }
  for (Count size = 1; size <= layout_space::largest_micro_batch; size *= 2)
    micro_batches.insert(size);
  std::vector<std::string> recomputes =
      names_in(recompute_names, layout_space::recompute(probe.value("flash_attention") != 0));
  if (probe.text("framework") == "torchtitan")
    recomputes.emplace_back(recompute_names.of(Recompute::per_op));

  PlanSpace space{
      .store = {"cost_usd", "wall_days", "low_cost_usd", "high_cost_usd", "low_wall_days",
                "high_wall_days", "tokens_per_s", "mfu", "memory_fill", "gpus"},
      .axes = {{"gpu", question.gpu_kinds}},
      .require = {"gpus_per_island % (tp * pp * cp) == 0",
                  "global_batch % (gpus_per_island / (tp * pp * cp) * micro_batch) == 0"},
      .goal = question.deadline || question.gpu_kinds.size() > 1 ? "cost_usd" : "wall_days"};
  add_choice(space.axes, probe, "gpus_per_island", texts_in(sizes));
  add_choice(space.axes, probe, "tp", texts_in(tps));
  add_choice(space.axes, probe, "pp", texts_in(pps));
  add_choice(space.searched, probe, "cp", texts_of(layout_space::cp(count_of(probe, "seq_len"))));
  if (experts > 1) add_choice(space.searched, probe, "ep", texts_of(layout_space::ep(experts)));
  add_choice(space.searched, probe, "micro_batch", texts_in(micro_batches));
  add_choice(space.searched, probe, "recompute", recomputes);
  add_choice(space.searched, probe, "sharding", names_in(sharding_names, layout_space::sharding()));
  // The closed form is least sure of interleaving, so with one size each `vpp` may reach events.
  add_choice(sizes.size() == 1 ? space.axes : space.searched, probe, "vpp", texts_in(vpps));
  // A few chunks of unequal length can be what lets a layout fit.
  if (!probe.gives("vpp"))
    space.require.push_back(
        fmt::format("vpp == 1 or pp > 1 and (vpp <= 4 or ceil({} / pp) % vpp == 0)", layers));
  if (question.deadline)
    space.where.push_back("wall_days <= " + exact_number(*question.deadline / day));
  if (question.deadline && question.gpus)
    space.where.push_back(fmt::format("gpus <= {}", *question.gpus));
  return space;
}

}  // namespace isopleth::training

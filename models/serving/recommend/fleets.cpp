#include "models/serving/recommend/fleets.hpp"

#include <cmath>
#include <set>

#include "models/core/error.hpp"
#include "models/serving/cost/layout_space.hpp"
#include "models/serving/plan/fleet.hpp"

namespace isopleth::serving {
namespace {

/// One pool's kind of replica.
struct Design {
  /// What its parameters start with.
  std::string pool;
  Layout layout;
  bool has_experts = false;
  /// The limits under which it did best, and how many replicas it then needs: for the load, or for
  /// each request a second.
  Assignments limits{};
  double replicas = unbounded;

  [[nodiscard]] double gpus_needed() const { return replicas * real(layout.gpus()); }

  [[nodiscard]] Assignments choices(Count count, const std::string& as) const {
    Assignments all = {{as + "tp", std::to_string(layout.tp)}};
    if (layout.attention_dp > 1)
      all.push_back({as + "attention_dp", std::to_string(layout.attention_dp)});
    if (has_experts) all.push_back({as + "ep", std::to_string(layout.ep)});
    return all + Assignments{{as + "pp", std::to_string(layout.pp)},
                             {as + "replicas", std::to_string(count)}};
  }
  [[nodiscard]] Assignments choices(Count count) const { return choices(count, pool); }

  [[nodiscard]] std::string name(Count count) const {
    std::string text = fmt::format("{}x tp{}", count, layout.tp);
    if (layout.attention_dp > 1) text += fmt::format(" dp{}", layout.attention_dp);
    if (layout.ep > 1) text += fmt::format(" ep{}", layout.ep);
    return layout.pp > 1 ? fmt::format("{} pp{}", text, layout.pp) : text;
  }
};

class FleetFinder {
 public:
  FleetFinder(const PlanQuestion& question, const std::string& gpu)
      : probe_(question.probe), gpus_(question.gpus), gpu_{{"gpu", gpu}} {}

  /// Gives why the widest layout cannot run, if none can.
  std::string add_fleets(std::vector<PlanSpace::Case>& fleets) {
    constexpr std::size_t colocated_designs = 10, prefill_designs = 3, decode_designs = 4;
    const bool is_stated = probe_.gives("architecture");
    const bool has_pools = is_stated ? probe_.text("architecture") == "pd" : names_pools();
    if (!has_pools) {
      for (const Design& design : best_designs("", colocated_designs))
        add_colocated(design, fleets);
    }
    if (has_pools || (!is_stated && !probe_.gives("replicas"))) {
      const std::vector<Design> decoders = best_designs("decode_", decode_designs);
      for (const Design& prefill : best_designs("prefill_", prefill_designs)) {
        for (const Design& decode : decoders) add_pools(prefill, decode, fleets);
      }
    }
    return refusal_;
  }

 private:
  /// With no limit on the GPUs, a replica may still have only so many.
  static constexpr Count widest_replica = 64;

  [[nodiscard]] bool names_pools() const {
    return std::ranges::any_of(probe_.spec().parameters, [&](const Parameter& parameter) {
      return (parameter.name.starts_with("prefill_") || parameter.name.starts_with("decode_")) &&
             probe_.gives(parameter.name);
    });
  }

  std::vector<Count> values(const std::string& pool, const std::string& name,
                            const std::vector<Count>& usual) {
    return unless_given(probe_, pool + name, unless_given(probe_, name, usual));
  }

  /// Data-parallel attention comes without a pipeline, and engines have none in a decode pool.
  std::vector<Layout> layouts(const std::string& pool) {
    const Count most = gpus_.value_or(widest_replica);
    std::vector<Layout> all;
    for (const Count tp : values(pool, "tp", layout_space::tp(most))) {
      for (const Count dp :
           values(pool, "attention_dp", layout_space::attention_dp(most / tp, has_experts_))) {
        for (const Count pp :
             values(pool, "pp", layout_space::pp(dp > 1 || pool == "decode_" ? 1 : most / tp))) {
          for (const Count ep : values(pool, "ep", layout_space::ep(tp * dp, has_experts_)))
            all.push_back({.tp = tp, .pp = pp, .ep = ep, .attention_dp = dp});
        }
      }
    }
    const Count for_the_other_pool = pool.empty() ? 0 : 1;
    std::erase_if(all, [&](const Layout& layout) {
      return gpus_ && layout.gpus() + for_the_other_pool > *gpus_;
    });
    return all;
  }

  /// The other pool is this one's like, many times over, and its target is lifted.
  [[nodiscard]] Assignments alone(const Design& design, Count count) const {
    constexpr Count plenty = 32;
    Assignments own = gpu_ + design.limits + design.choices(count);
    if (design.pool.empty()) return own;
    const bool prefills = design.pool == "prefill_";
    const Count others = std::min(plenty * count, most_ranks / design.layout.attention_dp);
    Assignments fleet = own + design.choices(others, prefills ? "decode_" : "prefill_");
    fleet.push_back({"architecture", "pd"});
    for (const std::string& target : split(prefills ? "tpot_slo itl_slo" : "ttft_slo"))
      fleet.push_back({target, "1e9 ms"});
    return fleet;
  }

  double replicas_needed(const Design& design) {
    const Count count =
        gives_load(probe_)
            ? 1
            : std::max<Count>(1, *gpus_ / design.layout.gpus() / (design.pool.empty() ? 1 : 2));
    const Candidate found =
        probe_.screen(alone(design, count), {gives_load(probe_) ? "gpus" : "max_request_rate"});
    if (found.metrics.empty()) {
      refusal_ = found.verdict;
      return no_value;
    }
    if (!gives_load(probe_)) return real(count) / found["max_request_rate"];
    return fewest([&](Count replicas) { return holds(alone(design, replicas)); },
                  most_ranks / design.layout.gpus());
  }

  bool holds(const Assignments& fleet) { return probe_.screen(fleet)["meets_targets"] == 1; }

  template <class Holds>
  static double fewest(Holds is_enough, Count most) {
    if (!is_enough(most)) return unbounded;
    Count too_few = 0;
    Count enough = 1;
    for (; enough < most && !is_enough(enough); enough = std::min(2 * enough, most))
      too_few = enough;
    while (enough - too_few > 1) {
      const Count middle = (too_few + enough) / 2;
      (is_enough(middle) ? enough : too_few) = middle;
    }
    return real(enough);
  }

  /// At a small and a large budget, and with few and with no drafts, as far as the pool feels them.
  /// Nothing if the layout cannot run.
  std::optional<Design> at_its_best(const std::string& pool, const Layout& layout) {
    const std::vector<Count> budgets =
        pool == "decode_" ? std::vector<Count>{4096} : std::vector<Count>{8192, 1024};
    const std::set<Count> drafts = {drafts_.front(),
                                    drafts_[pool == "prefill_" ? 0 : drafts_.size() / 2]};
    std::optional<Design> best;
    for (const Count tokens : unless_given(probe_, "max_batch_tokens", budgets)) {
      for (const Count drafted : drafts) {
        Design design{pool,
                      layout,
                      has_experts_,
                      {{"max_batch_tokens", std::to_string(tokens)},
                       {"speculative_tokens", std::to_string(drafted)}}};
        design.replicas = replicas_needed(design);
        if (!std::isnan(design.replicas) && (!best || design.replicas < best->replicas))
          best = design;
      }
    }
    return best;
  }

  std::vector<Design> best_designs(const std::string& pool, std::size_t most) {
    std::vector<Design> designs;
    for (const Layout& layout : layouts(pool)) {
      if (const std::optional<Design> design = at_its_best(pool, layout))
        designs.push_back(*design);
    }
    std::ranges::stable_sort(designs, {}, &Design::gpus_needed);
    // Where none meets the targets, all stay, so that the nearest miss is among them.
    if (!pool.empty() || (!designs.empty() && designs.front().replicas < unbounded))
      std::erase_if(designs, [](const Design& design) { return design.replicas == unbounded; });
    if (!designs.empty() && designs.front().replicas < unbounded) keep_best(designs, most);
    return designs;
  }

  /// Where only a few replicas fill the GPUs, it matters as much what they leave over. So the best
  /// of each size stays too.
  void keep_best(std::vector<Design>& designs, std::size_t most) const {
    constexpr Count few = 8;
    const bool is_coarse = gpus_ && few * designs.front().layout.gpus() > *gpus_;
    std::set<Count> sizes;
    std::vector<Design> kept;
    for (const Design& design : designs) {
      const bool is_new_size = sizes.insert(design.layout.gpus()).second;
      if (kept.size() < most || (is_coarse && is_new_size)) kept.push_back(design);
    }
    designs = std::move(kept);
  }

  /// Around what the closed form needs, since finer limits or events may need more or fewer.
  static std::set<Count> counts_near(double replicas, std::initializer_list<double> factors) {
    std::set<Count> counts = {std::max<Count>(1, std::llround(replicas) - 1),
                              std::max<Count>(1, std::llround(replicas)),
                              std::llround(replicas) + 1};
    for (const double factor : factors)
      counts.insert(std::max<Count>(1, std::llround(factor * replicas)));
    return counts;
  }

  void add(std::vector<PlanSpace::Case>& fleets, const std::string& name, Assignments choices) {
    std::erase_if(choices, [&](const Assignment& one) { return probe_.gives(one.name); });
    const std::string whole =
        fmt::format("{} {}", std::filesystem::path(gpu_.front().value).stem().string(), name);
    if (!index_named(fleets, whole)) fleets.push_back({whole, gpu_ + choices});
  }

  void add_colocated(const Design& design, std::vector<PlanSpace::Case>& fleets) {
    std::set<Count> counts;
    if (gives_load(probe_) && design.replicas < unbounded)
      counts = counts_near(design.replicas, {0.85, 0.9, 0.95, 1.05, 1.1, 1.25, 1.5});
    // All the user's GPUs: for the most load, or for the nearest miss.
    const Count all = std::max<Count>(1, gpus_.value_or(widest_replica) / design.layout.gpus());
    if (counts.empty() || (gpus_ && all < *counts.rbegin())) counts.insert(all);
    for (const Count count : unless_given(probe_, "replicas", {counts.begin(), counts.end()}))
      add(fleets, design.name(count),
          design.choices(count) + Assignments{{"architecture", "colocated"}});
  }

  void add_pools(const Design& prefill, const Design& decode,
                 std::vector<PlanSpace::Case>& fleets) {
    const Count each_prefill = prefill.layout.gpus();
    const Count each_decode = decode.layout.gpus();
    std::set<std::pair<Count, Count>> sizes;
    if (gives_load(probe_)) {
      for (const Count prefills : counts_near(prefill.replicas, {1.15})) {
        for (const Count decodes : counts_near(decode.replicas, {0.9, 1.15}))
          sizes.emplace(prefills, decodes);
      }
    }
    const double balanced = prefill.gpus_needed() + decode.gpus_needed();
    if (gpus_ && (!gives_load(probe_) || real(*gpus_) < balanced)) {
      const double scale = real(*gpus_) / balanced;
      for (const Count prefills : counts_near(scale * prefill.replicas, {0.8, 1.2}))
        sizes.emplace(prefills, (*gpus_ - prefills * each_prefill) / each_decode);
      for (const Count decodes : counts_near(scale * decode.replicas, {}))
        sizes.emplace((*gpus_ - decodes * each_decode) / each_prefill, decodes);
    }
    for (const auto& [wanted_prefills, wanted_decodes] : sizes) {
      const Count prefills = values("prefill_", "replicas", {wanted_prefills}).front();
      const Count decodes = values("decode_", "replicas", {wanted_decodes}).front();
      if (prefills < 1 || decodes < 1) continue;
      add(fleets,
          fmt::format("prefill {} + decode {}", prefill.name(prefills), decode.name(decodes)),
          Assignments{{"architecture", "pd"}} + prefill.choices(prefills) +
              decode.choices(decodes));
    }
  }

  PlanProbe& probe_;
  std::optional<Count> gpus_;
  Assignments gpu_;
  std::vector<Count> drafts_ = drafts_to_try(probe_);
  bool has_experts_ =
      index_named(probe_.without_moot({{"ep", "1"}, {"architecture", "colocated"}}), "ep")
          .has_value();
  std::string refusal_ = "wider than the GPUs that you have";
};

}  // namespace

bool gives_load(const PlanProbe& probe) {
  return probe.gives("request_rate") || probe.gives("concurrency") || probe.gives("trace");
}

std::vector<Count> drafts_to_try(PlanProbe& probe) {
  const Assignments drafting = {{"speculative_tokens", "1"}};
  if (probe.gives("speculative_tokens") || probe.gives("acceptance_by_position"))
    return {std::llround(probe.value("speculative_tokens"))};
  const bool has_draft = probe.gives("draft_llm") || probe.value("draft_head", drafting) == 1;
  return has_draft ? layout_space::speculative_tokens() : std::vector<Count>{0};
}

std::vector<PlanSpace::Case> fleets_for(const PlanQuestion& question) {
  std::vector<PlanSpace::Case> fleets;
  std::string refusal;
  for (const std::string& gpu : question.gpu_kinds)
    refusal = FleetFinder(question, gpu).add_fleets(fleets);
  if (fleets.empty())
    throw InputError(
        "no layout can serve this; the last that was tried is {}. Mend that, or for memory give "
        "more GPUs or a smaller weight_dtype",
        refusal);
  return fleets;
}

}  // namespace isopleth::serving

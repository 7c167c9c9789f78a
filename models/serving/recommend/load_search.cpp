#include <cmath>
#include <set>

#include "models/serving/recommend/fleet_search.hpp"

namespace isopleth::serving {
namespace {

/// The cheapest fleet that carries the user's load.
class LoadSearch final : public FleetSearch {
 public:
  using FleetSearch::FleetSearch;

  PlanSpace space() override {
    PlanSpace space = fleets_and_limits();
    space.store.emplace_back("cost_per_million_tokens_usd");
    space.goal = "cost_per_hour_usd";
    // Every limit costs the same, so none is searched for: they are all in the cube.
    std::ranges::move(space.searched, std::back_inserter(space.axes));
    space.searched.clear();
    if (question().gpus) space.where = {fmt::format("gpus - idle_gpus <= {}", *question().gpus)};
    return space;
  }

  /// For each price, from a little below the least that the closed form needs, the few plans with
  /// the most room under their targets; and the cheapest of each family.
  std::vector<Candidate> shortlist(std::vector<Candidate> screened) override {
    constexpr double cheapest_tried = 0.8, most_excess = 1.5, most_variants = 2,
                     for_each_rival = 0.06;
    std::ranges::stable_sort(screened, {}, [&](const Candidate& plan) { return order(plan); });
    if (!screened.empty() && screened.front()["meets_targets"] == 1) enough_ = screened.front();
    std::erase_if(screened, [&](const Candidate& plan) { return !fits(plan); });
    if (screened.empty() || screened.front()["meets_targets"] == 0)
      return nearest_misses(std::move(screened));

    const double least = screened.front()["cost_per_hour_usd"];
    std::erase_if(screened, [&](const Candidate& plan) {
      return plan["cost_per_hour_usd"] < cheapest_tried * least ||
             (plan["meets_targets"] == 0 && miss_of(plan) > most_excess);
    });
    std::ranges::stable_sort(screened, {}, [&](const Candidate& plan) {
      return std::pair(plan["cost_per_hour_usd"], miss_of(plan));
    });
    std::map<double, double> at_price;
    std::map<std::pair<double, std::string>, double> of_design;
    std::set<std::string> families;
    return by_promise(std::move(screened), [&](const Candidate& plan) {
      const double price = plan["cost_per_hour_usd"];
      if (++of_design[{price, design_of(plan)}] > most_variants) return std::pair(1.0, price);
      const bool is_new = plan["meets_targets"] == 1 && families.insert(family_of(plan)).second;
      return std::pair(
          0.0, is_new ? 0 : std::abs(std::log(price / least)) + for_each_rival * at_price[price]++);
    });
  }

  [[nodiscard]] std::size_t most_finalists() const override { return is_out_of_reach_ ? 4 : 28; }
  [[nodiscard]] std::vector<std::string> confirmed_metrics() const override {
    std::vector<std::string> metrics = split(
        "cost_per_hour_usd gpus idle_gpus meets_targets sustainable output_tokens_per_s "
        "tpot_mean_ms ttft_mean_ms ttft_p99_ms tpot_p99_ms stall_p99_ms");
    if (is_out_of_reach_) metrics.emplace_back("max_request_rate");
    return metrics;
  }

  /// At one price, a single pool is the simpler to run. The nearest miss carries the most.
  [[nodiscard]] std::vector<double> order(const Candidate& plan) const override {
    if (plan["meets_targets"] == 0)
      return {1, -std::fmax(0, plan["max_request_rate"]), miss_of(plan)};
    return {0, plan["cost_per_hour_usd"], plan.choice("architecture") == "pd" ? 1.0 : 0.0,
            miss_of(plan), plan["tpot_mean_ms"]};
  }

  Candidate settle(const Candidate& plan) override {
    Candidate shown = probe().confirm(plan.choices);
    if (is_out_of_reach_) shown.metrics["max_request_rate"] = plan["max_request_rate"];
    return shown;
  }

  std::string what_must_change(const Candidate& miss) override {
    std::vector<std::string> ways;
    if (enough_ && !fits(*enough_))
      ways.push_back(
          fmt::format("about {} {}", readable_number((*enough_)["gpus"]), enough_->choice("gpu")));
    if (miss["max_request_rate"] > 0)
      ways.push_back(fmt::format("a load of {:.3g} requests a second", miss["max_request_rate"]));
    if (const auto changes = targets_to_relax(probe(), miss);
        miss["sustainable"] == 1 && !changes.empty())
      ways.push_back("raising " + join_with_and(changes));
    if (ways.empty())
      return "No load would meet these targets. Relax them, or take a faster GPU or a longer "
             "max_model_len.";
    return fmt::format("It would take {}.", join(ways, ", or "));
  }

 private:
  std::vector<Candidate> nearest_misses(std::vector<Candidate> plans) {
    constexpr std::size_t most_searched = 600;
    is_out_of_reach_ = true;
    std::ranges::stable_sort(plans, std::greater{},
                             [](const Candidate& plan) { return plan["gpus"]; });
    plans.resize(std::min(plans.size(), most_searched));
    for (Candidate& plan : plans)
      plan.metrics["max_request_rate"] =
          probe().screen(plan.choices, {"max_request_rate"})["max_request_rate"];
    std::ranges::stable_sort(plans, {}, [&](const Candidate& plan) { return order(plan); });
    return plans;
  }

  /// Under 1 where it has room under its targets.
  [[nodiscard]] double miss_of(const Candidate& plan) const {
    return plan["sustainable"] == 1 ? worst_excess(probe(), plan) : unbounded;
  }

  /// The cheapest that carries the load, however many GPUs the user has.
  std::optional<Candidate> enough_;
  /// Whether the closed form finds that no plan within those GPUs meets the targets.
  bool is_out_of_reach_ = false;
};

}  // namespace

std::unique_ptr<PlanSearch> search_for_load(const PlanQuestion& question) {
  return std::make_unique<LoadSearch>(question);
}

}  // namespace isopleth::serving

#include <cmath>
#include <set>

#include "models/serving/recommend/fleet_search.hpp"

namespace isopleth::serving {
namespace {

/// The most requests on the user's GPUs; or among kinds of GPU, the cheapest tokens.
class CapacitySearch final : public FleetSearch {
 public:
  using FleetSearch::FleetSearch;

  PlanSpace space() override {
    PlanSpace space = fleets_and_limits();
    space.maximizes = question().gpu_kinds.size() == 1;
    space.goal = space.maximizes ? "max_request_rate" : "cost_at_capacity_usd";
    return space;
  }

  /// The closed form errs alike for plans of one design, so each further variant counts as a little
  /// worse. The best of each family counts as better, so that there are real alternatives.
  std::vector<Candidate> shortlist(std::vector<Candidate> screened) override {
    constexpr double for_each_variant = 0.03, for_a_new_family = 0.5;
    std::erase_if(screened, [&](const Candidate& plan) { return !fits(plan); });
    std::ranges::stable_sort(screened, {}, [&](const Candidate& plan) { return order(plan); });
    std::map<std::string, double> variants;
    std::set<std::string> families;
    if (!screened.empty()) size_the_final(screened.front());
    return by_promise(std::move(screened), [&](const Candidate& plan) {
      const std::vector<double> standing = order(plan);
      return std::pair(standing[0],
                       std::log(standing[1]) + for_each_variant * variants[design_of(plan)]++ -
                           (families.insert(family_of(plan)).second ? for_a_new_family : 0));
    });
  }

  [[nodiscard]] std::size_t most_finalists() const override { return finalists_; }
  [[nodiscard]] std::vector<std::string> confirmed_metrics() const override {
    return {"max_request_rate",  "cost_at_capacity_usd", "gpus",        "idle_gpus",
            "cost_per_hour_usd", "ttft_p99_ms",          "tpot_p99_ms", "stall_p99_ms"};
  }

  /// The latencies in a cube are those of one client.
  [[nodiscard]] std::vector<double> order(const Candidate& plan) const override {
    if (!(plan["max_request_rate"] > 0)) return {1, worst_excess(probe(), plan)};
    return {0,
            question().gpu_kinds.size() == 1 ? 1 / plan["max_request_rate"]
                                             : plan["cost_at_capacity_usd"],
            plan["gpus"]};
  }

  /// A run of the usual length is noisier than the search, so the rate steps down until it holds.
  Candidate settle(const Candidate& plan) override {
    constexpr double least_step = 0.005;
    constexpr int most_steps = 8;
    double rate = plan["max_request_rate"];
    if (!(rate > 0)) return probe().confirm(plan.choices + Assignments{{"concurrency", "1"}});
    Candidate shown;
    for (int step = 0; step < most_steps && shown["meets_targets"] != 1; ++step) {
      rate *= 1 - least_step * step * step;
      shown = probe().confirm(
          plan.choices +
          Assignments{{"request_rate", fmt::format("{:.4g}", rate * (1 - least_step / 10))}});
    }
    const Candidate closed = probe().screen(plan.choices, {"low_max_request_rate"});
    shown.metrics["max_request_rate"] = shown["requests_per_s"];
    for (const char* end : {"low_max_request_rate", "high_max_request_rate"})
      shown.metrics[end] = shown["requests_per_s"] * closed[end] / closed["max_request_rate"];
    return shown;
  }

  std::vector<std::string> account_for(const Candidate& plan) override {
    std::vector<std::string> lines = FleetSearch::account_for(plan);
    if (plan["high_max_request_rate"] > 0) {
      lines.front() = fmt::format(
          "It carries {} requests a second within the targets. The rest is at that load.",
          with_interval(plan, "max_request_rate"));
    }
    return lines;
  }

  std::string what_must_change(const Candidate& miss) override {
    const std::vector<std::string> changes = targets_to_relax(probe(), miss);
    if (changes.empty())
      return "Some requests are longer than it can hold; raise max_model_len, or shorten them.";
    return fmt::format(
        "Even for one client you would have to raise {}, or take a faster GPU, fewer bits or a "
        "draft.",
        join_with_and(changes));
  }

 private:
  /// A search by events takes as long as the fleet has tokens to give, so a large fleet has fewer.
  void size_the_final(const Candidate& leader) {
    constexpr double tokens_a_second_in_all = 6e5, fewest = 5;
    const double tokens_a_second =
        leader["cost_per_hour_usd"] / hour * 1e6 / leader["cost_at_capacity_usd"];
    finalists_ = static_cast<std::size_t>(std::fmax(
        fewest,
        std::fmin(static_cast<double>(finalists_), tokens_a_second_in_all / tokens_a_second)));
  }

  std::size_t finalists_ = 14;
};

}  // namespace

std::unique_ptr<PlanSearch> search_capacity(const PlanQuestion& question) {
  return std::make_unique<CapacitySearch>(question);
}

}  // namespace isopleth::serving

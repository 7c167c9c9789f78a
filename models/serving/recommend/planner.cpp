#include "models/serving/recommend/planner.hpp"

#include <cmath>
#include <set>

#include "models/core/error.hpp"
#include "models/serving/cost/layout_space.hpp"
#include "models/serving/recommend/fleets.hpp"
#include "models/serving/recommend/words.hpp"

namespace isopleth::serving {
namespace {

/// `promise` sees the plans in their order, and the least comes first.
template <class Promise>
std::vector<Candidate> by_promise(std::vector<Candidate> plans, Promise promise) {
  std::multimap<std::pair<double, double>, Candidate*> ranked;
  for (Candidate& plan : plans) ranked.emplace(promise(plan), &plan);
  std::vector<Candidate> sorted;
  sorted.reserve(plans.size());
  for (const auto& [key, plan] : ranked) sorted.push_back(std::move(*plan));
  return sorted;
}

/// What the two kinds of question share.
class FleetSearch : public PlanSearch {
 public:
  explicit FleetSearch(const PlanQuestion& question) : question_(question) {}

  [[nodiscard]] std::string design_of(const Candidate& plan) const override {
    std::string design = plan.choice("gpu");
    for (const char* name : {"tp", "attention_dp", "ep", "pp"})
      design +=
          fmt::format(" {}/{}", plan.choice(name), plan.choice(std::string("decode_") + name));
    return design;
  }

  [[nodiscard]] std::string family_of(const Candidate& plan) const override {
    const bool has_pipeline = std::ranges::any_of(plan.choices, [](const Assignment& one) {
      return one.name.ends_with("pp") && one.value != "1";
    });
    return fmt::format("{} {} {}", plan.choice("gpu"), plan.choice("architecture"), has_pipeline);
  }

  [[nodiscard]] std::vector<Trade> trades() const override {
    return {{"max_request_rate", "carries {} more requests", "carries {} fewer requests", true},
            {"cost_per_hour_usd", "costs {} more an hour", "costs {} less an hour"},
            {"tpot_mean_ms", "takes {} longer for each token", "takes {} less time for each token"},
            {"ttft_mean_ms", "takes {} longer to the first token",
             "takes {} less time to the first token"},
            {"stall_p99_ms", "has stalls that are {} longer", "has stalls that are {} shorter"}};
  }

  std::string describe(const Candidate& plan) override { return describe_fleet(probe(), plan); }
  std::vector<std::string> account_for(const Candidate& plan) override {
    return account_for_fleet(probe(), plan);
  }

 protected:
  [[nodiscard]] const PlanQuestion& question() const { return question_; }
  [[nodiscard]] PlanProbe& probe() const { return question_.probe; }
  [[nodiscard]] bool fits(const Candidate& plan) const {
    return !question_.gpus || plan["gpus"] - plan["idle_gpus"] <= real(*question_.gpus);
  }

  [[nodiscard]] PlanSpace fleets_and_limits() const {
    PlanSpace space{.store = confirmed_metrics(),
                    .axes = {{.name = "fleet", .cases = fleets_for(question_)}}};
    add_choice(space.axes, probe(), "max_batch_tokens", texts_of(layout_space::max_batch_tokens()));
    if (const std::vector<Count> drafts = drafts_to_try(probe()); drafts.size() > 1)
      add_choice(space.axes, probe(), "speculative_tokens", texts_of(drafts));
    add_choice(space.searched, probe(), "max_batch_seqs", texts_of(layout_space::max_batch_seqs()));
    return space;
  }

 private:
  PlanQuestion question_;
};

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
    return by_promise(std::move(screened), [&](const Candidate& plan) {
      const std::vector<double> standing = order(plan);
      return std::pair(standing[0],
                       std::log(standing[1]) + for_each_variant * variants[design_of(plan)]++ -
                           (families.insert(family_of(plan)).second ? for_a_new_family : 0));
    });
  }

  [[nodiscard]] std::size_t most_finalists() const override { return 14; }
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
};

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
  /// the most room under their targets.
  std::vector<Candidate> shortlist(std::vector<Candidate> screened) override {
    constexpr double cheapest_tried = 0.8, most_excess = 1.5, most_variants = 2,
                     for_each_rival = 0.06;
    std::ranges::stable_sort(screened, {}, [&](const Candidate& plan) { return order(plan); });
    if (!screened.empty() && screened.front()["meets_targets"] == 1) enough_ = screened.front();
    std::erase_if(screened, [&](const Candidate& plan) { return !fits(plan); });
    if (screened.empty() || screened.front()["meets_targets"] == 0) return screened;

    const double least = screened.front()["cost_per_hour_usd"];
    std::erase_if(screened, [&](const Candidate& plan) {
      return plan["cost_per_hour_usd"] < cheapest_tried * least ||
             (plan["meets_targets"] == 0 && miss_of(plan) > most_excess);
    });
    std::ranges::stable_sort(screened, {}, [&](const Candidate& plan) { return miss_of(plan); });
    std::map<double, double> at_price;
    std::map<std::pair<double, std::string>, double> of_design;
    return by_promise(std::move(screened), [&](const Candidate& plan) {
      const double price = plan["cost_per_hour_usd"];
      if (++of_design[{price, design_of(plan)}] > most_variants) return std::pair(1.0, price);
      return std::pair(0.0, std::abs(std::log(price / least)) + for_each_rival * at_price[price]++);
    });
  }

  [[nodiscard]] std::size_t most_finalists() const override { return 24; }
  [[nodiscard]] std::vector<std::string> confirmed_metrics() const override {
    return {"cost_per_hour_usd",   "gpus",         "idle_gpus",    "meets_targets", "sustainable",
            "output_tokens_per_s", "tpot_mean_ms", "ttft_mean_ms", "ttft_p99_ms",   "tpot_p99_ms",
            "stall_p99_ms"};
  }

  [[nodiscard]] std::vector<double> order(const Candidate& plan) const override {
    if (plan["meets_targets"] == 0)
      return {1, 1 - plan["sustainable"],
              plan["sustainable"] == 1 ? miss_of(plan) : -plan["output_tokens_per_s"]};
    return {0, plan["cost_per_hour_usd"], miss_of(plan), plan["tpot_mean_ms"]};
  }

  Candidate settle(const Candidate& plan) override { return probe().confirm(plan.choices); }

  std::string what_must_change(const Candidate& miss) override {
    std::vector<std::string> ways;
    const double rate = probe().screen(miss.choices, {"max_request_rate"})["max_request_rate"];
    if (enough_ && !fits(*enough_))
      ways.push_back(fmt::format("have about {} {}", readable_number((*enough_)["gpus"]),
                                 enough_->choice("gpu")));
    if (rate > 0) ways.push_back(fmt::format("send it about {:.3g} requests a second", rate));
    if (const auto changes = targets_to_relax(probe(), miss);
        miss["sustainable"] == 1 && !changes.empty())
      ways.push_back("raise " + join_with_and(changes));
    if (ways.empty())
      return "Some requests are longer than it can hold; raise max_model_len, or shorten them.";
    return fmt::format("You would have to {}.", join(ways, ", or "));
  }

 private:
  /// Under 1 where it has room under its targets.
  [[nodiscard]] double miss_of(const Candidate& plan) const {
    return plan["sustainable"] == 1 ? worst_excess(probe(), plan) : unbounded;
  }

  /// The cheapest that carries the load, however many GPUs the user has.
  std::optional<Candidate> enough_;
};

std::unique_ptr<PlanSearch> search_for(const PlanQuestion& question) {
  PlanProbe& probe = question.probe;
  if (question.deadline)
    throw InputError("serving has no deadline; give a request_rate, and targets such as ttft_slo");
  if (probe.text("architecture") == "af")
    throw InputError(
        "no engine launches architecture=af, so recommend does not search it; sweep it with run");
  if (gives_load(probe)) return std::make_unique<LoadSearch>(question);
  if (!question.gpus)
    throw InputError("give the GPUs that you have, as gpus=32, or the load, as request_rate=20");
  return std::make_unique<CapacitySearch>(question);
}

}  // namespace

const Planner& planner() {
  static const Planner declared = [] {
    Planner made{.software = "engine",
                 .usual_software = engine_names.list(),
                 .chooses = {"architecture", "speculative_tokens"},
                 .metrics = {"gpus", "requests_per_s", "max_request_rate", "output_tokens_per_s",
                             "cost_per_hour_usd", "cost_per_million_tokens_usd", "ttft_mean_ms",
                             "ttft_p99_ms", "tpot_mean_ms", "tpot_p99_ms", "slo_attainment"},
                 .search = search_for};
    for (const char* pool : {"", "prefill_", "decode_"}) {
      for (const std::string& name :
           split("tp attention_dp ep pp replicas max_batch_tokens max_batch_seqs"))
        made.chooses.push_back(pool + name);
    }
    return made;
  }();
  return declared;
}

}  // namespace isopleth::serving

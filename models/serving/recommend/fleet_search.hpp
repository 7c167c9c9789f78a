// The two questions of serving: how much load some GPUs carry, and how few carry a load.
#pragma once

#include "models/serving/cost/layout_space.hpp"
#include "models/serving/recommend/fleets.hpp"
#include "models/serving/recommend/words.hpp"

namespace isopleth::serving {

std::unique_ptr<PlanSearch> search_capacity(const PlanQuestion& question);
std::unique_ptr<PlanSearch> search_for_load(const PlanQuestion& question);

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

/// What the two share.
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
    // Unless it cuts prompts into chunks, TensorRT-LLM needs a budget that holds the longest.
    if (probe().text("engine") == "trtllm")
      add_choice(space.axes, probe(), "whole_prompts", {"true", "false"});
    space.require = {"max_batch_seqs <= max_batch_tokens"};
    add_choice(space.searched, probe(), "max_batch_seqs", texts_of(layout_space::max_batch_seqs()));
    return space;
  }

 private:
  PlanQuestion question_;
};

}  // namespace isopleth::serving

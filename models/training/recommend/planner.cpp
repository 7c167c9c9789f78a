#include "models/training/recommend/planner.hpp"

#include <cmath>

#include "models/core/error.hpp"
#include "models/training/recommend/space.hpp"

namespace isopleth::training {
namespace {

struct TimeUnit {
  const char* name;
  Seconds length;
};

TimeUnit unit_for(Seconds duration) {
  if (duration >= day) return {"days", day};
  return duration >= hour ? TimeUnit{"hours", hour} : TimeUnit{"minutes", hour / 60};
}

class TrainingSearch final : public PlanSearch {
 public:
  explicit TrainingSearch(const PlanQuestion& question)
      : question_(question), probe_(question.probe) {
    if (probe_.gives("sites"))
      throw InputError("each of the sites chooses its own layout already; use eval or run");
    if (question.gpus && probe_.gives("gpus_per_island"))
      throw InputError("gpus and gpus_per_island both give the size; give one of them");
  }

  PlanSpace space() override { return space_for(question_); }

  /// Events may put a plan on the other side of the deadline, so near misses go through, and the
  /// best plan of each size and GPU comes before the second of any.
  std::vector<Candidate> shortlist(std::vector<Candidate> screened) override {
    constexpr double doubt = 1.03;
    constexpr std::size_t of_the_best = 8;
    std::ranges::stable_sort(screened, {},
                             [&](const Candidate& plan) { return standing(plan, doubt); });
    const auto is_too_large = [&](const Candidate& plan) {
      return question_.gpus && plan["gpus"] > real(*question_.gpus);
    };
    const auto larger = std::ranges::find_if(screened, [&](const Candidate& plan) {
      return is_too_large(plan) && plan["wall_days"] <= days_allowed();
    });
    if (larger != screened.end()) enough_ = *larger;
    std::erase_if(screened, is_too_large);
    std::map<std::string, std::size_t> seen;
    std::vector<Candidate> first, later;
    for (Candidate& plan : screened) {
      const std::size_t place = seen[family_of(plan)]++;
      (place < (seen.size() <= 3 ? of_the_best : 1) ? first : later).push_back(std::move(plan));
    }
    std::ranges::move(later, std::back_inserter(first));
    return first;
  }

  [[nodiscard]] std::size_t most_finalists() const override { return 60; }
  [[nodiscard]] std::vector<std::string> confirmed_metrics() const override {
    return {"cost_usd", "wall_days", "memory_fill", "gpus"};
  }
  [[nodiscard]] std::vector<double> order(const Candidate& plan) const override {
    return standing(plan, 1);
  }
  Candidate settle(const Candidate& plan) override { return probe_.confirm(plan.choices); }

  [[nodiscard]] std::string design_of(const Candidate& plan) const override {
    return join(
        {plan.choice("gpu"), plan.choice("gpus_per_island"), plan.choice("tp"), plan.choice("pp")},
        " ");
  }

  [[nodiscard]] std::string family_of(const Candidate& plan) const override {
    return fmt::format("{} {}", plan.choice("gpu"), plan["gpus"]);
  }

  [[nodiscard]] std::vector<Trade> trades() const override {
    return {{"cost_usd", "costs {} more", "costs {} less"},
            {"wall_days", "takes {} longer", "takes {} less time"},
            {"gpus", "needs {} more GPUs", "needs {} fewer GPUs"},
            {"memory_fill", "fills {} more of a GPU's memory", "fills {} less of a GPU's memory"}};
  }

  std::string describe(const Candidate& plan) override {
    const auto value = [&](const char* name) { return probe_.value(name, plan.choices); };
    std::vector<std::string> ways;
    const auto add = [&](double count, const char* phrase) {
      if (count > 1) ways.push_back(fmt::format(fmt::runtime(phrase), readable_number(count)));
    };
    add(value("islands"), "{} islands");
    add(value("tp"), "each layer split over {} GPUs");
    add(value("cp"), "each sequence split over {} GPUs");
    add(value("ep"), "the experts spread over {} GPUs");
    add(value("pp"), "a pipeline of {} stages");
    add(plan["dp"], value("islands") > 1 ? "{} data-parallel copies in each island"
                                         : "{} data-parallel copies");
    if (probe_.text("recompute", plan.choices) != "none")
      ways.emplace_back("activations recomputed");
    return fmt::format("{} {}{}{}.", readable_number(plan["gpus"]),
                       probe_.text("gpu", plan.choices), ways.empty() ? "" : ", with ",
                       join_with_and(ways));
  }

  std::vector<std::string> account_for(const Candidate& plan) override {
    constexpr double tight = 0.95;
    const TimeUnit unit = unit_for(plan["wall_days"] * day);
    std::vector<std::string> lines = {
        fmt::format("It takes {} {} and costs {}.",
                    with_interval(plan, "wall_days", "", day / unit.length), unit.name,
                    with_interval(plan, "cost_usd", "$")),
        fmt::format("It is bound by {}, which takes {:.0f}% of a step. It reaches {:.0f}% of the "
                    "GPUs' peak and fills {:.0f}% of their memory.",
                    phrase_for(probe_.spec(), plan.bottleneck),
                    100 * plan[plan.bottleneck + "_s"] / plan["step_time_s"], 100 * plan["mfu"],
                    100 * plan["memory_fill"]),
        fmt::format("It trains on {} tokens, in batches of {} sequences of {}.",
                    readable_number(plan["trained_tokens"]),
                    readable_number(probe_.value("global_batch")),
                    readable_number(probe_.value("seq_len")))};
    if (plan["wall_days"] <= days_allowed() && plan["high_wall_days"] > days_allowed())
      lines.emplace_back("At the slow end of its interval it misses the deadline.");
    if (!question_.deadline && question_.gpus && plan["gpus"] < real(*question_.gpus))
      lines.push_back(
          fmt::format("It leaves some of your {} GPUs unused, since no layout gains by them at "
                      "this global_batch.",
                      *question_.gpus));
    if (plan["memory_fill"] > tight)
      lines.emplace_back(
          "Its memory is tighter than the model can vouch for, so try a few steps before you "
          "commit.");
    return lines;
  }

  std::string what_must_change(const Candidate& miss) override {
    const TimeUnit unit = unit_for(miss["wall_days"] * day);
    const std::string later =
        fmt::format("The deadline would have to be {:.4g} {}",
                    std::ceil(10 * miss["wall_days"] * (day / unit.length)) / 10, unit.name);
    if (!enough_)
      return later +
             ". More GPUs do not help at this global_batch; raise it, or train on fewer tokens.";
    return fmt::format("{}, or you would need {} {}.", later, readable_number((*enough_)["gpus"]),
                       enough_->choice("gpu"));
  }

 private:
  [[nodiscard]] double days_allowed() const { return question_.deadline.value_or(unbounded) / day; }

  /// Among kinds of GPU the least cost. On one kind the fewest GPUs for a deadline, or the fastest.
  [[nodiscard]] std::vector<double> standing(const Candidate& plan, double allowance) const {
    if (plan["wall_days"] > allowance * days_allowed()) return {1, plan["wall_days"]};
    if (question_.gpu_kinds.size() > 1) return {0, plan["cost_usd"], plan["wall_days"]};
    return {0, question_.deadline ? plan["gpus"] : 0, plan["wall_days"], plan["cost_usd"]};
  }

  PlanQuestion question_;
  PlanProbe& probe_;
  /// The best that meets the deadline on more GPUs than the user has.
  std::optional<Candidate> enough_;
};

Assignments plain_plan(PlanProbe& probe) {
  double gpus = 1;
  for (const char* ways : {"tp", "pp", "cp", "ep"}) gpus *= probe.value(ways);
  for (const char* ways : {"etp", "shard_group"}) gpus *= probe.gives(ways) ? probe.value(ways) : 1;
  if (probe.gives("gpus_per_island")) gpus = probe.value("gpus_per_island");
  return {{"gpus_per_island", exact_number(gpus)}, {"gpu_memory", "1000000 GB"}};
}

}  // namespace

const Planner& planner() {
  static const Planner declared{
      .software = "framework",
      .usual_software = {"megatron", "torchtitan"},
      .chooses = {"gpus_per_island", "tp", "pp", "vpp", "cp", "ep", "etp", "micro_batch",
                  "recompute", "recompute_layers", "sharding", "shard_group", "schedule",
                  "stage_split", "sequence_parallel"},
      .metrics = {"gpus", "wall_days", "cost_usd", "step_time_s", "tokens_per_s", "mfu",
                  "memory_fill"},
      .plain_plan = plain_plan,
      .search = [](const PlanQuestion& question) -> std::unique_ptr<PlanSearch> {
        return std::make_unique<TrainingSearch>(question);
      }};
  return declared;
}

}  // namespace isopleth::training

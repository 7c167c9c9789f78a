#include "models/rag/plan/planner.hpp"

#include <cmath>
#include <tuple>

#include "models/serving/cost/layout_space.hpp"

namespace isopleth::rag {
namespace {

constexpr std::size_t shortlist = 3;
constexpr Count most_concurrency = 1 << 16;
constexpr Count largest_flood = 1 << 18;

Count as_concurrency(double questions, Count most) {
  return static_cast<Count>(std::clamp(questions, 1.0, real(most)));
}

/// An overload has no steady state. Its times are those of a flood, and then of a queue that grows
/// evenly for ten minutes; in the end no question meets a target.
void add_backlog(Plan& plan, double rate) {
  constexpr Seconds span = 600;
  Performance& found = plan.performance;
  found.rate = found.saturation = std::min(rate, found.rate);
  const Seconds longest = span * (rate / found.rate - 1);
  found.times.at(limiting_stage(plan)) += longest / 2;
  for (serving::Latency* times : {&found.ttft, &found.e2e}) {
    *times = {times->mean + longest / 2, times->p50 + longest / 2, times->p90 + 0.9 * longest,
              times->p99 + 0.99 * longest};
  }
  found.keeps_up = false;
  found.attainment = 0;
}

class DeploymentFinder {
 public:
  DeploymentFinder(const Point& point, const ServingSide& side, const Pipeline& pipeline,
                   Bytes small_weights)
      : point_(point),
        side_(side),
        pipeline_(pipeline),
        small_weights_(small_weights),
        limit_(fixed_.latency_slo_ms * millisecond) {}

  std::optional<Plan> choose(const EvaluatorOptions& options) {
    for (const Count tp : choices(fixed_.tp, serving::layout_space::tp(hardware_.gpus)))
      add_placements(tp);
    rank();
    if (options.fidelity == Fidelity::event) {
      // Those that differ only in batches and threads are too alike to be worth a simulation each.
      std::vector<Plan> distinct;
      for (const Plan& plan : plans_) {
        const auto is_alike = [&](const Plan& other) {
          return other.deployment.tp == plan.deployment.tp &&
                 other.deployment.small_gpus == plan.deployment.small_gpus;
        };
        if (distinct.size() < shortlist && std::ranges::none_of(distinct, is_alike))
          distinct.push_back(plan);
      }
      plans_ = std::move(distinct);
      for (Plan& plan : plans_) run_events(plan, options.seed);
      rank();
    }
    if (plans_.empty()) return std::nullopt;
    Plan& best = plans_.front();
    const bool is_overloaded = !best.performance.keeps_up;
    if (options.fidelity != Fidelity::event) {
      if (is_overloaded)
        best.performance = solve(best.deployment, flooding_concurrency(best.deployment));
      estimate_percentiles(best.deployment, best.performance);
    }
    if (load_.rate) {
      if (is_overloaded) add_backlog(best, *load_.rate);
      best.concurrency =
          std::max<Count>(1, std::llround(best.performance.rate * best.performance.latency()));
    }
    return best;
  }

 private:
  static std::vector<Count> powers_of(Count base, Count up_to) {
    std::vector<Count> powers;
    for (Count power = 1; power <= up_to; power *= base) powers.push_back(power);
    return powers;
  }

  static std::vector<Count> choices(std::optional<Count> fixed, std::vector<Count> usual) {
    return fixed ? std::vector{*fixed} : std::move(usual);
  }

  /// GPUs that no replica can use go to the small models anyway.
  void add_placements(Count tp) {
    const Count gpus = hardware_.gpus;
    std::vector<Count> apart = {0};
    for (Count replicas = (gpus - 1) / tp; replicas > 0; replicas -= 1 + (gpus / tp - replicas) / 4)
      apart.push_back(gpus - replicas * tp);
    const Generator* sharing =
        generators_.emplace_back(Generator::make(side_, point_, tp, small_weights_, pipeline_.flow))
            .get();
    const Generator* alone =
        generators_.emplace_back(Generator::make(side_, point_, tp, 0, pipeline_.flow)).get();
    for (const Count small_gpus : choices(fixed_.small_model_gpus, apart)) {
      const Generator* generator = small_gpus == 0 ? sharing : alone;
      if (generator == nullptr || gpus - small_gpus < tp ||
          small_weights_ > generator->scenario().fleet.memory.total)
        continue;
      for (const Count batch : choices(fixed_.small_model_batch, {1, 8, 64})) {
        for (const Count threads :
             choices(fixed_.search_threads, powers_of(4, std::min<Count>(16, hardware_.cpus)))) {
          if (threads <= hardware_.cpus)
            add({&pipeline_, generator, tp, (gpus - small_gpus) / tp, small_gpus, batch, threads,
                 hardware_.cpus / threads});
        }
      }
    }
  }

  void add(Deployment deployment) {
    deployment.saturation = saturation_of(deployment);
    Plan& plan = plans_.emplace_back(Plan{.deployment = deployment});
    if (load_.rate) {
      plan.performance = solve_open(deployment);
      return;
    }
    if (fixed_.concurrency) {
      plan.concurrency = *fixed_.concurrency;
    } else {
      const Performance open = solve_within(deployment, limit_);
      plan.concurrency = as_concurrency(open.rate * open.latency(), most_concurrency);
    }
    settle(plan, [&](Count concurrency) { return solve(deployment, real(concurrency)); });
  }

  /// A run at a rate cannot tell a slow drift from a long burst, so a flood decides whether the
  /// deployment keeps up.
  void run_events(Plan& plan, std::uint64_t seed) const {
    const auto closed_loop = [&](Count clients) {
      return simulate(plan.deployment, clients, seed);
    };
    Performance& found = plan.performance;
    if (!load_.rate) {
      const double saturation = found.saturation;
      settle(plan, closed_loop);
      found.saturation = std::max(saturation, found.rate);
      return;
    }
    const Count flood = as_concurrency(flooding_concurrency(plan.deployment), largest_flood);
    const Count under_way =
        found.keeps_up ? as_concurrency(2 * found.rate * found.latency(), flood) : flood;
    found = closed_loop(flood);
    const double saturation = found.rate;
    found.keeps_up = *load_.rate < saturation;
    if (found.keeps_up) {
      found = simulate_open(plan.deployment, under_way, seed);
      found.rate = *load_.rate;
    }
    found.saturation = saturation;
  }

  /// With fewer questions under way, if that is the planner's to choose and a target needs it.
  template <class Predict>
  void settle(Plan& plan, Predict predict) const {
    constexpr double least_cut = 0.95;
    constexpr double half = 0.5;
    plan.performance = predict(plan.concurrency);
    while ((plan.performance.latency() > limit_ || !plan.performance.meets(load_)) &&
           plan.concurrency > 1 && !fixed_.concurrency) {
      const double cut = std::min({least_cut, limit_ / plan.performance.latency(),
                                   std::max(half, plan.performance.attainment / load_.share)});
      plan.concurrency = as_concurrency(cut * real(plan.concurrency), plan.concurrency);
      plan.performance = predict(plan.concurrency);
    }
  }

  /// Overloads come last, and misses before them. Misses and rates within about a percent count as
  /// equal, and then the quicker answer wins.
  void rank() {
    constexpr double steps_in_a_factor_of_e = 100;
    std::ranges::stable_sort(plans_, {}, [&](const Plan& plan) {
      const Performance& found = plan.performance;
      if (!found.keeps_up) return std::tuple(true, -found.saturation, 0.0, 0.0, 0.0);
      const Seconds latency = found.latency();
      const double shortfall =
          found.meets(load_) ? 0 : 1 + std::round(100 * (1 - found.attainment));
      return std::tuple(false, std::max(latency, limit_), shortfall,
                        -std::round(steps_in_a_factor_of_e * std::log(found.rate)), latency);
    });
  }

  const Point& point_;
  Hardware hardware_ = declarations().in.hardware.read(point_);
  FixedDeployment fixed_ = declarations().in.deployment.read(point_);
  const ServingSide& side_;
  const Pipeline& pipeline_;
  const Load& load_ = pipeline_.load;
  Bytes small_weights_;
  Seconds limit_;
  std::vector<std::unique_ptr<Generator>> generators_;
  std::vector<Plan> plans_;
};

}  // namespace

std::optional<Plan> choose_plan(const Point& point, const ServingSide& side,
                                const Pipeline& pipeline, Bytes small_weights,
                                const EvaluatorOptions& options) {
  return DeploymentFinder(point, side, pipeline, small_weights).choose(options);
}

Stage limiting_stage(const Plan& plan) {
  constexpr double nearly_always = 0.8;
  constexpr double most_of_the_time = 0.5;
  const Performance& found = plan.performance;
  if (found.use[search] > nearly_always) return search;
  if (found.small_model_use() > (plan.deployment.shares_gpus() ? most_of_the_time : nearly_always))
    return std::ranges::max(small_model_stages, {},
                            [&](Stage stage) { return found.use.at(stage); });
  return static_cast<Stage>(std::ranges::max_element(found.times) - found.times.begin());
}

}  // namespace isopleth::rag

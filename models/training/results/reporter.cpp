#include "models/training/results/reporter.hpp"

#include <algorithm>

#include "models/training/results/bill.hpp"
#include "models/training/results/intervals.hpp"
#include "models/training/results/memory_metrics.hpp"
#include "models/training/results/power_metrics.hpp"
#include "models/training/results/step_metrics.hpp"

namespace isopleth::training {
namespace {

template <class... Keys>
std::ptrdiff_t count_among(const std::vector<std::size_t>& metrics, Keys... keys) {
  return (std::ranges::count(metrics, keys.index) + ...);
}

void report_run(const Outputs& out, const RunLength& run, Outcome& outcome) {
  outcome[out.trained_tokens] = run.steps * run.batch_tokens;
  outcome[out.failures] = run.steps * run.step * run.lost.failures;
  outcome[out.useful_fraction] = 1 / run.lost.wall_clock;
  outcome[out.checkpoint_interval_s] = run.lost.checkpoint_interval;
}

void report_loss(const Outputs& out, const Loss& loss, const Work& work, Outcome& outcome) {
  outcome[out.loss] = work.equal_loss ? loss.matched : loss.reached;
  outcome[out.loss_penalty] = loss.penalty;
  outcome[out.token_overhead] = loss.token_overhead;
}

}  // namespace

Reporter::Reporter(const std::vector<std::size_t>& wanted)
    : wants_loss_(count_among(wanted, out_.loss, out_.token_overhead, out_.loss_penalty) > 0),
      wants_power_(count_among(wanted, out_.power_mw, out_.island_power_mw, out_.energy_mwh) > 0),
      wants_intervals_(has_interval(declared_.spec, wanted)) {}

void Reporter::be_brief(const std::vector<std::size_t>& metrics) {
  is_brief_ = count_among(metrics, out_.step_time_s, out_.tokens_per_s, out_.wall_days,
                          out_.cost_usd) == std::ssize(metrics);
  needs_cost_ = !is_brief_ || count_among(metrics, out_.cost_usd) > 0;
}

void Reporter::report(const Point& point, const Fleet& fleet, const WideArea& wan,
                      const StepTiming& timing, Outcome& outcome) {
  if (!timer_.time(point, fleet, wan, timing.step())) return outcome.rule_out(Infeasible::failures);
  const RunLength& run = timer_.run();
  outcome[out_.step_time_s] = run.step;
  outcome[out_.tokens_per_s] = run.batch_tokens / run.step;
  outcome[out_.wall_days] = run.wall_clock * (1 / day);
  if (needs_cost_) report_cost(declared_, point, fleet, wan, run, outcome);
  if (!is_brief_) report_rest(point, fleet, wan, timing, outcome);
}

void Reporter::report_rest(const Point& point, const Fleet& fleet, const WideArea& wan,
                           const StepTiming& timing, Outcome& outcome) {
  const RunLength& run = timer_.run();
  report_rates(out_, fleet, timing, run.batch_tokens, outcome);
  report_run(out_, run, outcome);
  report_parts(out_, timing, outcome);
  if (!needs_cost_) report_cost(declared_, point, fleet, wan, run, outcome);
  if (wants_loss_)
    report_loss(out_, timer_.loss(point, fleet, wan), declared_.in.work.read(point), outcome);
  if (wants_power_) report_power(declared_, point, fleet, run.wall_clock, outcome);
  report_memory(out_, fleet.plans(), outcome);
  if (!wants_intervals_) return;
  describe_step(fleet, timing, features_);
  report_intervals(out_, intervals_.factors(fleet.setup().evidence, features_).front(), outcome);
}

}  // namespace isopleth::training

// How the times of single questions lie around the closed form's means. A question takes what its
// calls would take on idle machines, and then a delay of which two moments are known.
#include <cmath>

#include "models/rag/plan/deployment.hpp"
#include "models/serving/analytic/estimate.hpp"

namespace isopleth::rag {
namespace {

/// A part of one question's time.
struct Elapsed {
  Seconds least = 0, delay = 0;
  double delay_variance = 0;
  /// That the lengths of the LLM's answers add.
  double length_variance = 0;
};

class Questions {
 public:
  Questions(const Deployment& deployment, const Performance& means)
      : on_(deployment), means_(means), flow_(deployment.pipeline->flow) {}

  [[nodiscard]] serving::Mixture to_first_token() const { return mixture(false); }
  [[nodiscard]] serving::Mixture to_last_token() const { return mixture(true); }

 private:
  [[nodiscard]] serving::Mixture mixture(bool with_answer) const {
    serving::Mixture all;
    for (const std::vector<Call>& calls : flow_.questions)
      add(all, 1 / real(std::ssize(flow_.questions)), elapsed(calls, with_answer));
    return all;
  }

  /// Of the LLM, as far as its first token.
  [[nodiscard]] Seconds when_idle(Stage stage, double input) const {
    if (is_llm(stage)) return on_.generator->idle_ttft(input);
    return stage == search ? on_.search_time(input) : on_.batch_time(stage, input);
  }

  [[nodiscard]] Elapsed elapsed(const std::vector<Call>& calls, bool with_answer) const {
    const Seconds idle_tpot = std::min(means_.tpot, on_.generator->at(0).tpot);
    const Call* answer = with_answer ? nullptr : answer_among(calls);
    Elapsed sum;
    for (const Call& call : calls) {
      sum.least += when_idle(call.stage, call.input);
      sum.delay += delay_at(call.stage);
      sum.delay_variance += means_.wait_variance.at(call.stage);
      if (&call == answer) break;
      if (!is_llm(call.stage)) continue;
      const double steps = call.output - 1;
      sum.least += steps * idle_tpot;
      sum.delay += steps * (means_.tpot - idle_tpot);
      sum.delay_variance += std::pow(steps * means_.tpot_deviation, 2);
      sum.length_variance += std::pow(flow_.spread * call.output * means_.tpot, 2) / 3;
    }
    return sum;
  }

  /// Of the mean call there, before any token but its first.
  [[nodiscard]] Seconds delay_at(Stage stage) const {
    const ByStage<Demand>& demand = on_.pipeline->demand;
    const Demand& own = demand.at(stage);
    if (!is_llm(stage))
      return means_.times.at(stage) / own.calls - when_idle(stage, own.input / own.calls);
    return (means_.times.at(stage) - (own.output - own.calls) * means_.tpot) / own.calls -
           on_.generator->at(0).ttft;
  }

  /// A delay that varies more than an exponential one is that for some questions and nothing for
  /// the rest. One that varies less is partly fixed. Lengths spread the whole evenly.
  static void add(serving::Mixture& all, double share, const Elapsed& time) {
    constexpr int fine = 16;
    const Seconds delay = std::max(0.0, time.delay);
    const Seconds deviation = delay > 0 ? std::sqrt(time.delay_variance) : 0;
    const double chance =
        deviation > delay ? 2 * delay * delay / (time.delay_variance + delay * delay) : 1;
    const Seconds tail = deviation > delay ? delay / chance : deviation;
    const Seconds fixed = time.least + time.delay - chance * tail;
    const Seconds reach = std::min(fixed, std::sqrt(3 * time.length_variance));
    all.add_even(share * (1 - chance), fixed - reach, 2 * reach);
    const int strata = reach > 0 ? fine : 1;
    for (int i = 0; i < strata; ++i)
      all.add_tailed(share * chance / strata, fixed + reach * ((2.0 * i + 1) / strata - 1), tail);
  }

  const Deployment& on_;
  const Performance& means_;
  const Flow& flow_;
};

}  // namespace

double estimate_attainment(const Deployment& deployment, const Performance& means) {
  const Seconds target = deployment.pipeline->load.ttft_slo;
  return target < unbounded ? Questions(deployment, means).to_first_token().share_within(target)
                            : 1;
}

void estimate_percentiles(const Deployment& deployment, Performance& means) {
  const Questions questions(deployment, means);
  means.ttft = questions.to_first_token().latency();
  means.e2e = questions.to_last_token().latency();
}

}  // namespace isopleth::rag

// Ninety per cent intervals: a prediction, divided and multiplied by one factor.
#pragma once

#include <optional>

#include "models/core/error_process.hpp"
#include "models/core/model.hpp"

namespace isopleth {

/// The metrics `low_M` and `high_M`.
struct IntervalKeys {
  MetricKey of, low, high;

  void set(Outcome& outcome, double least, double most) const {
    outcome[low] = least;
    outcome[high] = most;
  }
  void spread(Outcome& outcome, double factor) const {
    set(outcome, outcome[of] / factor, outcome[of] * factor);
  }
};

IntervalKeys declare_interval(ModelSpec& spec, MetricKey of, bool is_headline);

/// Whether any of these metrics is the end of an interval.
bool has_interval(const ModelSpec& spec, const std::vector<std::size_t>& metrics);

/// Whoever wants the end of an interval needs the metric that it bounds.
EvaluatorOptions with_bounded(const ModelSpec& spec, EvaluatorOptions options);

/// One for each evaluator, since it keeps what it has worked out of the profile.
class Intervals {
 public:
  explicit Intervals(const ModelSpec& spec) : spec_(spec) {}

  /// A factor for each of the model's quantities. They are valid until the next call.
  const std::vector<double>& factors(const EvidenceAt& evidence, const Features& features);

 private:
  [[nodiscard]] double novelty(const Coverage& coverage, const Features& features) const;

  const ModelSpec& spec_;
  EvidenceAt evidence_;
  std::optional<ErrorProcess> process_;
  std::vector<double> factors_;
};

}  // namespace isopleth

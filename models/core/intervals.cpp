#include "models/core/intervals.hpp"

#include <algorithm>
#include <cmath>

#include "models/core/text.hpp"

namespace isopleth {

IntervalKeys declare_interval(ModelSpec& spec, MetricKey of, bool is_headline) {
  const Metric whole = spec.metrics.at(of.index);
  const auto end = [&](const char* which) {
    return spec.add_metric(
        {.name = fmt::format("{}_{}", which, whole.name),
         .meaning = fmt::format("The {} end of the 90% interval of {}", which, whole.name),
         .unit = whole.unit,
         .headline = is_headline,
         .expensive = whole.expensive,
         .interval_of = whole.name});
  };
  return {.of = of, .low = end("low"), .high = end("high")};
}

bool has_interval(const ModelSpec& spec, const std::vector<std::size_t>& metrics) {
  return std::ranges::any_of(
      metrics, [&](std::size_t metric) { return !spec.metrics[metric].interval_of.empty(); });
}

EvaluatorOptions with_bounded(const ModelSpec& spec, EvaluatorOptions options) {
  for (const std::size_t metric : std::vector(options.wanted)) {
    if (const auto bounded = index_named(spec.metrics, spec.metrics[metric].interval_of))
      options.wanted.push_back(*bounded);
  }
  return options;
}

/// The variance that a plan adds on a typical stack: by its time in parts where stacks differ most,
/// and by lying outside all of the runs.
double Intervals::novelty(const Coverage& coverage, const Features& features) const {
  constexpr double for_each_doubling = 0.04;
  double doubt = 0;
  for (std::size_t i = 0; i < features.shares.size(); ++i)
    doubt += spec_.features.shares[i].spread * features.shares[i];
  double variance = doubt * doubt;
  for (std::size_t i = 0; i < coverage.sizes.size(); ++i) {
    const double size = features.sizes[i];
    const auto [least, most] = coverage.sizes[i];
    if (size < least || size > most)
      variance += std::pow(for_each_doubling * std::log2(size / std::clamp(size, least, most)), 2);
  }
  for (std::size_t i = 0; i < coverage.kinds.size(); ++i) {
    if (!coverage.kinds[i].contains(features.kinds[i]))
      variance += spec_.features.kinds[i].spread * spec_.features.kinds[i].spread;
  }
  return variance;
}

/// However far a plan is from a stack's own runs, it is known no worse than on a typical stack,
/// unless those runs show that the model fits badly.
const std::vector<double>& Intervals::factors(const EvidenceAt& evidence,
                                              const Features& features) {
  const Evidence& own = *evidence.own;
  if (evidence != evidence_) {
    evidence_ = evidence;
    process_.reset();
    if (!own.anchors.empty()) process_.emplace(spec_.features, own.anchors);
  }
  const double from_typical = novelty(evidence.typical->coverage, features);
  const double from_own = process_ ? process_->variance(features) : 0;
  factors_.resize(spec_.quantities.size());
  for (std::size_t i = 0; i < factors_.size(); ++i) {
    const Quantity& quantity = spec_.quantities[i];
    const auto widened = [&](double half_width, double variance) {
      return std::sqrt(half_width * half_width +
                       quantity.per_distance * quantity.per_distance * variance);
    };
    double half_width = evidence.typical->half_widths[i];
    if (process_ && !std::isnan(own.errors[i])) {
      const double near = quantity.per_error * own.errors[i];
      half_width = std::min(widened(near, from_own),
                            widened(std::max(near, half_width), from_typical + from_own / 4));
    } else {
      half_width = widened(half_width, from_typical);
    }
    factors_[i] = std::exp(half_width);
  }
  return factors_;
}

}  // namespace isopleth

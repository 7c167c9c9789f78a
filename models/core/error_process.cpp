#include "models/core/error_process.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "models/core/text.hpp"

namespace isopleth {
namespace {

// Standard deviations of the logarithm of an error: what all of a stack's runs share, what belongs
// to one part of the time, what a doubling of a size adds, what only close runs share, and noise.
constexpr double stack_spread = 0.15;
constexpr double part_spread = 0.3;
constexpr double doubling_spread = 0.02;
constexpr double local_spread = 0.1;
constexpr double run_noise = 0.05;
// How far apart runs are still close.
constexpr double close_share = 0.4;
constexpr double close_doublings = 6;

constexpr double squared(double value) { return value * value; }

}  // namespace

ErrorProcess::ErrorProcess(const FeatureSpec& spec, const std::vector<Features>& anchors)
    : spec_(spec), centre_(spec.sizes.size()) {
  for (const Features& anchor : anchors) {
    for (std::size_t i = 0; i < centre_.size(); ++i)
      centre_[i] += std::log2(anchor.sizes[i]) / static_cast<double>(anchors.size());
  }
  for (const Features& anchor : anchors) {
    locate(anchor, place_);
    std::vector<double> row;
    const double left = unexplained(place_, row);
    row.push_back(std::sqrt(left + squared(run_noise)));
    factor_.push_back(std::move(row));
    anchors_.push_back(place_);
  }
}

double ErrorProcess::variance(const Features& features) {
  locate(features, place_);
  return unexplained(place_, solved_);
}

void ErrorProcess::locate(const Features& features, Place& place) {
  place.shares = features.shares;
  place.doublings.resize(centre_.size());
  for (std::size_t i = 0; i < centre_.size(); ++i)
    place.doublings[i] = std::log2(features.sizes[i]) - centre_[i];
  place.kinds.clear();
  for (const std::string& kind : features.kinds) {
    place.kinds.push_back(index_of(kind_names_, kind).value_or(kind_names_.size()));
    if (place.kinds.back() == kind_names_.size()) kind_names_.push_back(kind);
  }
}

double ErrorProcess::kernel(const Place& one, const Place& other) const {
  double shared = squared(stack_spread);
  double distance = 0;
  for (std::size_t i = 0; i < one.shares.size(); ++i) {
    shared += squared(part_spread) * one.shares[i] * other.shares[i];
    distance += squared(one.shares[i] - other.shares[i]) * (1 / squared(close_share));
  }
  for (std::size_t i = 0; i < one.doublings.size(); ++i) {
    shared += squared(doubling_spread) * one.doublings[i] * other.doublings[i];
    distance += squared(one.doublings[i] - other.doublings[i]) * (1 / squared(close_doublings));
  }
  for (std::size_t i = 0; i < one.kinds.size(); ++i) {
    if (one.kinds[i] == other.kinds[i]) {
      shared += squared(spec_.kinds[i].spread);
    } else {
      distance += 1;
    }
  }
  return shared + squared(local_spread) * std::exp(-std::sqrt(distance));
}

double ErrorProcess::unexplained(const Place& place, std::vector<double>& solved) const {
  double left = kernel(place, place);
  solved.clear();
  for (std::size_t i = 0; i < anchors_.size(); ++i) {
    const double known = std::inner_product(solved.begin(), solved.end(), factor_[i].begin(), 0.0);
    solved.push_back((kernel(place, anchors_[i]) - known) / factor_[i].back());
    left -= squared(solved.back());
  }
  return std::max(0.0, left);
}

std::vector<Features> choose_anchors(const FeatureSpec& spec, std::vector<Features> runs) {
  std::vector<Features> anchors;
  while (!runs.empty() && anchors.size() < most_anchors) {
    ErrorProcess process(spec, anchors);
    std::vector<double> variances(runs.size());
    std::ranges::transform(runs, variances.begin(),
                           [&](const Features& run) { return process.variance(run); });
    const auto next = runs.begin() + (std::ranges::max_element(variances) - variances.begin());
    anchors.push_back(std::move(*next));
    runs.erase(next);
  }
  return anchors;
}

}  // namespace isopleth

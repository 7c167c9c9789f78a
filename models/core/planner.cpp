#include "models/core/planner.hpp"

#include <cmath>

namespace isopleth {
namespace {

/// An interval of tens of percent deserves no more than three digits.
std::string three_digits(double value, const char* currency) {
  return currency + readable_number(std::stod(fmt::format("{:.3g}", value)));
}

}  // namespace

std::string with_interval(const Candidate& plan, const std::string& metric, const char* currency,
                          double scale) {
  const std::string value = three_digits(scale * plan[metric], currency);
  const std::string low = three_digits(scale * plan["low_" + metric], currency);
  const std::string high = three_digits(scale * plan["high_" + metric], currency);
  return low == high ? value : fmt::format("{} ({} to {})", value, low, high);
}

std::string phrase_for(const ModelSpec& spec, const std::string& bottleneck) {
  const auto share = index_named(spec.features.shares, bottleneck);
  return share ? spec.features.shares[*share].phrase : "";
}

std::vector<Count> unless_given(PlanProbe& probe, std::string_view parameter,
                                std::vector<Count> usual) {
  return probe.gives(parameter) ? std::vector<Count>{std::llround(probe.value(parameter))}
                                : std::move(usual);
}

void add_choice(std::vector<PlanSpace::Dimension>& dimensions, const PlanProbe& probe,
                const std::string& parameter, const std::vector<std::string>& values) {
  if (!probe.gives(parameter)) dimensions.push_back({parameter, values});
}

std::vector<std::string> texts_of(const std::vector<Count>& counts) {
  std::vector<std::string> texts(counts.size());
  std::ranges::transform(counts, texts.begin(), [](Count count) { return std::to_string(count); });
  return texts;
}

}  // namespace isopleth

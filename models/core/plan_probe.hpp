// Evaluates single plans of one question, each a few choices on top of what the user gave.
#pragma once

#include <map>

#include "models/core/point_request.hpp"
#include "models/core/text.hpp"

namespace isopleth {

using Assignments = std::vector<Assignment>;

/// A later value of a name replaces an earlier one.
Assignments operator+(Assignments base, const Assignments& more);

struct Candidate {
  Assignments choices{};
  /// None where it cannot run, and then `verdict` says why.
  std::map<std::string, double, std::less<>> metrics{};
  std::string bottleneck{};
  std::string verdict{};
  std::vector<std::string> caveats{};

  /// NaN for a metric that it lacks.
  [[nodiscard]] double operator[](std::string_view metric) const;
  /// Empty for a choice that it does not make.
  [[nodiscard]] std::string choice(std::string_view name) const;
};

class PlanProbe {
 public:
  /// Each of `given` is `name=value`.
  PlanProbe(const CatalogEntry& model, const std::vector<std::string>& given)
      : request_(model, given) {}

  [[nodiscard]] const ModelSpec& spec() const { return request_.spec(); }
  [[nodiscard]] bool gives(std::string_view parameter) const { return request_.gives(parameter); }

  /// In its declared unit, whether it is chosen, given or assumed; NaN where it has no value.
  double value(std::string_view parameter, const Assignments& choices = {});
  std::string text(std::string_view parameter, const Assignments& choices = {});
  /// Those that have an effect there.
  Assignments without_moot(const Assignments& choices);

  /// By the closed form, with little more than the metrics that are `wanted`.
  Candidate screen(const Assignments& choices, const std::vector<std::string>& wanted = {});
  /// By events, with all that `eval` would give.
  Candidate confirm(const Assignments& choices);

 private:
  PointValues point_with(const Assignments& choices);
  Candidate evaluate(const Assignments& choices, const EvaluatorOptions& options);

  PointRequest request_;
};

}  // namespace isopleth

// A profile's constants as unknowns, which vary within their uncertainty: together where a fit has
// left their covariance, and otherwise each alone by its declared spread. Plans share the unknowns
// of their profile, architecture and stack, so neighbouring plans err together.
#pragma once

#include <map>
#include <memory>
#include <optional>

#include "models/core/model.hpp"

namespace isopleth {

/// For each unknown, the logarithm of a factor on it. Those past its end stay as they are.
using Shift = std::vector<double>;

struct VariedPlan {
  PointValues point;
  std::vector<double> constants{};
  /// Those that bear on it.
  std::vector<std::size_t> unknowns{};
  std::unique_ptr<Evaluator> evaluator{};
};

class VariedConstants {
 public:
  /// Plans are evaluated in closed form, with these metrics.
  VariedConstants(const Model& model, const std::vector<std::size_t>& wanted, std::uint64_t seed)
      : model_(model), options_{.seed = seed, .wanted = wanted} {}

  /// It may add unknowns. Throws an `InputError` if the point has no one set of constants.
  VariedPlan plan_at(const PointValues& point);

  /// A plan that does not fit in memory is infeasible, but may have metrics. One on which the model
  /// fails has none.
  [[nodiscard]] Outcome evaluate(VariedPlan& plan, const Shift& shift = {}) const;

  [[nodiscard]] std::size_t size() const { return unknowns_.size(); }
  [[nodiscard]] const Constant& constant_of(std::size_t unknown) const {
    return model_.spec().constants[unknowns_[unknown].constant];
  }
  [[nodiscard]] double covariance(std::size_t one, std::size_t other) const;

  /// Of the unknowns so far, in opposite pairs.
  [[nodiscard]] std::vector<Shift> draw(std::size_t pairs) const;

 private:
  struct Unknown {
    const Evidence* profile;
    std::size_t constant;
    Platform scope;
    /// Its place in the profile's covariance.
    std::optional<std::size_t> entry{};

    bool operator==(const Unknown&) const = default;
  };

  std::vector<std::size_t> unknowns_on(const Evidence* profile, const Platform& platform);

  const Model& model_;
  EvaluatorOptions options_;
  std::vector<Unknown> unknowns_;
  std::map<std::pair<const Evidence*, Platform>, std::vector<std::size_t>> by_platform_;
};

/// How many plans of a model can be evaluated in closed form while someone waits. It is reckoned,
/// not timed, so that answers do not depend on the machine.
std::size_t affordable_evaluations(const Model& model, const std::vector<std::size_t>& wanted);

}  // namespace isopleth

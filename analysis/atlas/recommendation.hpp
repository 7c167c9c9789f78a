// The plan that an atlas opens on, and the goals of the frontier around it.
#pragma once

#include "analysis/best.hpp"

namespace isopleth {

/// A share of the best speed. The last sliver of speed can take most of a margin in cost.
inline constexpr double speed_not_worth_buying = 0.02;

struct Recommendation {
  /// With what was left out filled in.
  BestQuestion question;
  std::string rule{};
  BestAnswer answer{};
  /// The two goals of the frontier, if the cube has two metrics.
  std::vector<Goal> front_goals{};
};

/// Asks one question of any slice of a cube.
class Recommender {
 public:
  /// Unless `asked` has a goal: the cheapest plan. Where no limit is given either, and the plans
  /// are no fleets with a bill, about the fastest within 5% of that.
  Recommender(const Cube& cube, const std::vector<std::string>& at, BestQuestion asked,
              const Catalog& catalog);

  [[nodiscard]] const BestQuestion& question() const { return question_; }
  /// Whether it then takes the cheapest plan that is nearly as fast.
  [[nodiscard]] bool economises() const { return is_unasked_ && question_.then; }

  [[nodiscard]] Recommendation recommend(const std::vector<std::string>& at) const;

 private:
  [[nodiscard]] std::vector<Goal> front_goals(const std::vector<std::string>& at) const;

  const Cube& cube_;
  const Catalog& catalog_;
  BestQuestion question_;
  bool is_unasked_;
  /// The cube's metrics, from those that matter most.
  std::vector<Goal> goals_;
};

}  // namespace isopleth

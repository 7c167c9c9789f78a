// The plan that an atlas opens on, and the frontier around it.
#pragma once

#include "analysis/best.hpp"

namespace isopleth {

struct Recommendation {
  /// With what was left out filled in.
  BestQuestion question;
  std::string rule{};
  BestAnswer answer{};
  /// The two goals of the frontier, if the cube has two metrics; and its cells.
  std::vector<Goal> front_goals{};
  std::vector<Index> front{};
  Index whole_front = 0;
};

/// Asks one question of any slice of a cube.
class Recommender {
 public:
  /// Unless `asked` has a goal: the least bill for a fleet, and else about the fastest plan within
  /// 5% of the cheapest.
  Recommender(const Cube& cube, const std::vector<std::string>& at, BestQuestion asked,
              const Catalog& catalog);

  [[nodiscard]] const BestQuestion& question() const { return question_; }

  [[nodiscard]] Recommendation recommend(const std::vector<std::string>& at,
                                         std::size_t most_front_cells) const;

 private:
  void add_front(Recommendation& found, const std::vector<std::string>& at,
                 std::size_t most_kept) const;

  const Cube& cube_;
  const Catalog& catalog_;
  BestQuestion question_;
  bool is_unasked_;
  /// The cube's metrics, from those that matter most.
  std::vector<Goal> goals_;
};

}  // namespace isopleth

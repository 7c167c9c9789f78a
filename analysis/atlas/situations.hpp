// A situation is one value on each axis that users are given. An atlas recommends a plan for each,
// and never one situation over another.
#pragma once

#include "analysis/atlas/recommendation.hpp"

namespace isopleth {

struct Situation {
  /// One for each of `Situations::axes`.
  std::vector<double> values;
  /// The slice of the cube that it is.
  std::vector<std::string> at;
  Recommendation found;
};

struct Situations {
  /// As `Recommender` has them.
  BestQuestion question;
  bool economises = false;
  /// The circumstances. With none, the whole scan is the one situation.
  std::vector<std::size_t> axes;
  /// In row-major order. Where there are too many, the axes are thinned evenly.
  std::vector<Situation> kept{};
  Index whole = 1;
  /// The one with a plan that is most at the model's defaults, such as a trace at its own rate.
  std::size_t opening = 0;
  /// Of the cells of all situations, kept or not.
  Tally tally{};

  /// The recommended cells, from that of the opening situation.
  [[nodiscard]] std::vector<Index> winners() const;
};

Situations study_situations(const Cube& cube, const std::vector<std::string>& at,
                            const BestQuestion& asked, const Catalog& catalog);

}  // namespace isopleth

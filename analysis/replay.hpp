// Evaluates a cube's sweep again, at values between those of its grid or with other plans.
#pragma once

#include <memory>
#include <optional>

#include "analysis/range_ends.hpp"
#include "models/core/catalog.hpp"
#include "sweeps/stored_inputs.hpp"

namespace isopleth {

class Replay {
 public:
  struct Cell {
    /// As a scan of the cube would give it.
    Row row;
    /// Its plan, where the sweep searches.
    Index candidate = 0;
  };

  /// Throws an `InputError` if an input file, or the model, is not what the cube was made with.
  Replay(const Cube& cube, const Catalog& catalog);
  Replay(const Replay&) = delete;
  Replay& operator=(const Replay&) = delete;

  /// The cell with the axes of `like`, but `value` on `axis`. It searches all plans, unless one is
  /// held.
  Cell evaluate(const Row& like, std::size_t axis, double value, std::optional<Index> held = {});

  /// The sweep's objective for the plan that won in this cell, and with the next value of one
  /// `best_NAME`.
  Step step_inwards(const Row& row, const std::string& searched);

 private:
  const CubeLayout& layout_;
  Sweep sweep_;
  std::vector<StoredInput> stored_inputs_;
  Walk walk_;
  Frame frame_;
};

}  // namespace isopleth

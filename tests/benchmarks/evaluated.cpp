// Prints how many of a training sweep's candidates the model evaluates, in the tiles of a run on
// two threads. A formula or a bound rules out the rest. Its arguments are the sweep and any
// name=value.
#include <exception>

#include <fmt/core.h>

#include "models/training/training.hpp"
#include "sweeps/sweep_file.hpp"
#include "sweeps/tiling.hpp"
#include "sweeps/walk.hpp"

int main(int count, char** arguments) try {
  using namespace isopleth;
  if (count < 2) return 2;
  const Sweep sweep =
      read_sweep({.path = arguments[1], .overrides = {arguments + 2, arguments + count}},
                 Catalog({training_model()}));
  const Tiling tiling = choose_tiling(sweep, 2);
  Walk walk(sweep);
  Index evaluated = 0;
  for (Index item = 0; item < tiling.items(); ++item)
    evaluated += walk.evaluate(tiling.cells_of(item), tiling.cells.tile, tiling.candidates_of(item))
                     .evaluated;
  fmt::print("{}\n", evaluated);
} catch (const std::exception& error) {
  std::fputs(error.what(), stderr);
  return 1;
}

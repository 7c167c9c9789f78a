// The rag model as users see it. Each group of parameters is declared, read and explained in its
// own file under `parameters/`; the rest of the model sees only the plain values that those give.
#pragma once

#include <vector>

#include "models/rag/metrics.hpp"
#include "models/rag/parameters/deployment.hpp"
#include "models/rag/parameters/flow.hpp"
#include "models/rag/parameters/hardware.hpp"
#include "models/rag/parameters/index.hpp"
#include "models/rag/parameters/load.hpp"
#include "models/rag/parameters/models.hpp"
#include "models/rag/parameters/quality.hpp"

namespace isopleth::rag {

/// In the order in which they are listed.
struct Inputs {
  ModelSpec& spec;
  FlowParameters flow{spec};
  ModelParameters models{spec};
  IndexParameters index{spec};
  /// Those so far may change an answer. The rest only change how soon it comes.
  std::vector<std::size_t> algorithm = declared_so_far();
  QualityParameters quality{spec};
  HardwareParameters hardware{spec};
  DeploymentParameters deployment{spec};
  LoadParameters load{spec};
  /// All that are handed on to `serving`.
  BorrowedParameters::Places for_serving = all_borrowed();

 private:
  [[nodiscard]] std::vector<std::size_t> declared_so_far() const;
  [[nodiscard]] BorrowedParameters::Places all_borrowed() const;
};

/// All but the parameters and metrics.
ModelSpec outline();

struct Declarations {
  ModelSpec spec = outline();
  Inputs in{spec};
  Outputs out = declare_metrics(spec, in.algorithm);
};

const Declarations& declarations();

}  // namespace isopleth::rag

// The serving model as users see it. Each group of parameters is declared, read and explained in
// its own file under `parameters/`; the rest of the model sees only the plain values that those
// give.
#pragma once

#include "models/serving/metrics.hpp"
#include "models/serving/parameters/arrivals.hpp"
#include "models/serving/parameters/engine.hpp"
#include "models/serving/parameters/kernels.hpp"
#include "models/serving/parameters/lengths.hpp"
#include "models/serving/parameters/operation.hpp"
#include "models/serving/parameters/pools.hpp"
#include "models/serving/parameters/rollouts.hpp"
#include "models/serving/parameters/rounds.hpp"
#include "models/serving/parameters/setup.hpp"
#include "models/serving/parameters/targets.hpp"

namespace isopleth::serving {

/// In the order in which they are listed.
struct Inputs {
  ModelSpec& spec;
  SetupParameters setup{spec};
  EngineParameters engine{spec};
  KernelParameters kernels{spec};
  LengthParameters lengths{spec};
  ArrivalParameters arrivals{spec};
  RoundParameters rounds{spec};
  RolloutParameters rollouts{spec};
  PoolsParameters pools{spec};
  OperationParameters operation{spec};
  TargetParameters targets{spec};
};

/// All but the parameters and metrics.
ModelSpec outline();

struct Declarations {
  ModelSpec spec = outline();
  Inputs in{spec};
  Outputs out = declare_metrics(spec);
};

const Declarations& declarations();

}  // namespace isopleth::serving

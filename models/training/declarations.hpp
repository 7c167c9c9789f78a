// The training model as users see it. Each group of parameters is declared, read and explained in
// its own file under `parameters/`; the rest of the model sees only the plain values that those
// give.
#pragma once

#include "models/training/metrics.hpp"
#include "models/training/parameters/failures.hpp"
#include "models/training/parameters/hardware.hpp"
#include "models/training/parameters/layout.hpp"
#include "models/training/parameters/llm.hpp"
#include "models/training/parameters/memory.hpp"
#include "models/training/parameters/pipeline.hpp"
#include "models/training/parameters/power.hpp"
#include "models/training/parameters/sync.hpp"
#include "models/training/parameters/tuning.hpp"
#include "models/training/parameters/wide_area.hpp"
#include "models/training/parameters/work.hpp"

namespace isopleth::training {

/// In the order in which they are listed.
struct Inputs {
  ModelSpec& spec;
  LlmParameters llm{spec};
  HardwareParameters hardware{spec};
  LayoutParameters layout{spec};
  TuningParameters tuning{spec};
  MemoryParameters memory{spec};
  PipelineParameters pipeline{spec};
  WorkParameters work{spec};
  WideAreaParameters wide_area{spec};
  SyncParameters sync{spec};
  FailureParameters failures{spec};
  PowerParameters power{spec};

  /// With the parts of it that other groups hold.
  [[nodiscard]] Layout read_layout(const Point& point, const Setup& setup) const {
    Layout result = layout.read(point, setup, hardware.fabric(point, setup), work.read(point),
                                wide_area.read(point).wan_pp);
    tuning.read_into(result, point);
    result.memory = memory.read(point);
    if (setup.framework) layout.follow_framework(result, point);
    return result;
  }
};

/// All but the parameters and metrics.
ModelSpec outline();

struct Declarations {
  ModelSpec spec = outline();
  Inputs in{spec};
  Outputs out = declare_metrics(spec);
};

const Declarations& declarations();

}  // namespace isopleth::training

// The groups of parameters that `floor` and `serving` share.
#pragma once

#include "models/serving/parameters/formats.hpp"
#include "models/serving/parameters/graphs.hpp"
#include "models/serving/parameters/hardware.hpp"
#include "models/serving/parameters/layout.hpp"
#include "models/serving/parameters/llm.hpp"
#include "models/serving/parameters/memory.hpp"
#include "models/serving/parameters/speculation.hpp"

namespace isopleth::serving {

struct SetupParameters {
  ModelSpec& spec;
  LlmParameters llm{spec};
  FormatParameters formats{spec};
  HardwareParameters hardware{spec};
  MemoryParameters memory{spec};
  LayoutParameters layout{spec};
  GraphParameters graphs{spec};
  SpeculationParameters speculation{spec};
};

}  // namespace isopleth::serving

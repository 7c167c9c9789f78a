// The GPUs, and the profile of the software on them.
#pragma once

#include "models/machine/gpu_parameters.hpp"
#include "models/machine/profile.hpp"
#include "models/serving/constants.hpp"
#include "models/serving/parameters/stages.hpp"

namespace isopleth::serving {

class HardwareParameters {
  ParameterGroup group_;

 public:
  GpuParameters gpu{group_, {setup_stage, setup_stage, price_stage, setup_stage}, {"gpu"}};

  SourceKey<ProfileOverDefault> profile = group_.add_source<ProfileOverDefault>(
      setup_stage, profile_reader(profile_format()),
      {.name = "profile",
       .meaning = "Constants of the serving stack: a built-in profile or a path",
       .fallback = "default"});

  explicit HardwareParameters(ModelSpec& spec) : group_{spec, "Hardware"} {}

  static void note_gpu(Explanation& result, const ProfileOverDefault& chosen, const Gpu& on) {
    result.caveat_if(
        !chosen.covers(on.architecture), "architecture",
        "The profile has no measurements on {} GPUs; their efficiencies are extrapolated.",
        on.architecture);
  }
};

}  // namespace isopleth::serving

isopleth_library(machine
  SOURCES gpu.cpp kernel_timings.cpp link_constants.cpp logged_gpu.cpp nccl_reader.cpp
          network.cpp placement.cpp profile.cpp profile_evidence.cpp
  PUBLIC isopleth::core
  PRIVATE isopleth::readers)
isopleth_embed(machine builtin_gpus GPU "gpus/*.toml")

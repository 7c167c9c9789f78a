isopleth_library(sweeps
  SOURCES axis_values.cpp defaults.cpp stored_inputs.cpp expensive_metrics.cpp expression.cpp fingerprint.cpp
          formula.cpp frame.cpp named_files.cpp requirement.cpp rules.cpp sections.cpp sweep.cpp
          sweep_file.cpp tiling.cpp variables.cpp walk.cpp walk_rows.cpp
  PUBLIC isopleth::core
  PRIVATE isopleth::readers PkgConfig::muparser OpenSSL::Crypto)

isopleth_library(core
  SOURCES answer.cpp box.cpp catalog.cpp caveats.cpp cores.cpp error.cpp error_process.cpp
          evidence.cpp input_files.cpp intervals.cpp model.cpp normal.cpp outcome.cpp
          output_file.cpp overwrite.cpp parameter.cpp plan_probe.cpp planner.cpp
          point_request.cpp posix_file.cpp progress.cpp
          settings.cpp text.cpp units.cpp value.cpp
  PUBLIC fmt::fmt
  PRIVATE Boost::headers nlohmann_json::nlohmann_json)
target_compile_definitions(isopleth_core PUBLIC ISOPLETH_VERSION="${PROJECT_VERSION}")

isopleth_library(readers
  SOURCES decode.cpp json_file.cpp json_rows.cpp kernel_table.cpp log_lines.cpp logged_runs.cpp
          nccl_log.cpp nccl_programs.cpp number_marks.cpp shell_expansion.cpp shell_values.cpp
          shell_words.cpp table.cpp timestamp.cpp toml_file.cpp trace_file.cpp
          yaml_file.cpp
  PUBLIC isopleth::core tomlplusplus::tomlplusplus nlohmann_json::nlohmann_json
  PRIVATE libcsv::libcsv libyaml::libyaml Boost::headers)

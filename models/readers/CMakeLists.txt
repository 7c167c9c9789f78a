isopleth_library(readers
  SOURCES decode.cpp flat_json.cpp json_file.cpp json_rows.cpp kernel_table.cpp log_lines.cpp
          logged_runs.cpp nccl_log.cpp nccl_programs.cpp number_marks.cpp separated_rows.cpp
          shell_expansion.cpp shell_values.cpp shell_words.cpp table.cpp timestamp.cpp
          toml_file.cpp trace.cpp trace_file.cpp trace_links.cpp yaml_file.cpp
  PUBLIC isopleth::core tomlplusplus::tomlplusplus nlohmann_json::nlohmann_json
  PRIVATE Iconv::Iconv libyaml::libyaml Boost::headers)

isopleth_library(cli
  SOURCES cli.cpp completion.cpp printer.cpp row_stream.cpp row_text.cpp table_layout.cpp
          commands/catalog.cpp commands/eval.cpp commands/launch.cpp commands/llm.cpp commands/model_command.cpp
          commands/models.cpp
  PUBLIC isopleth::core
  PRIVATE isopleth::api CLI11::CLI11 Threads::Threads)
target_include_directories(isopleth_cli PUBLIC "$<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>"
                           "$<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>")

if(NOT ISOPLETH_CALCULATOR)
  target_sources(isopleth_cli PRIVATE
    process.cpp run_arguments.cpp commands/assemble.cpp commands/atlas.cpp commands/best.cpp
    commands/calibrate.cpp commands/export.cpp commands/info.cpp commands/pareto.cpp
    commands/plan.cpp commands/recommend.cpp commands/regimes.cpp commands/run.cpp
    commands/scaling.cpp commands/search.cpp commands/sensitivity.cpp commands/submit.cpp
    commands/suggest.cpp commands/validate.cpp)
endif()

# What a program with models of its own links to.
add_library(isopleth_isopleth INTERFACE)
add_library(isopleth::isopleth ALIAS isopleth_isopleth)
set_target_properties(isopleth_isopleth PROPERTIES EXPORT_NAME isopleth)
set_property(GLOBAL APPEND PROPERTY isopleth_libraries isopleth_isopleth)
target_link_libraries(isopleth_isopleth INTERFACE isopleth::cli isopleth::builtin_models)
# As for the built-in models, so that one's own give the same values on every processor.
target_compile_options(isopleth_isopleth INTERFACE -ffp-contract=off)

add_executable(isopleth main.cpp)
target_link_libraries(isopleth PRIVATE isopleth::isopleth)
set_target_properties(isopleth PROPERTIES RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}"
                      INSTALL_RPATH_USE_LINK_PATH ON)
isopleth_compile_options(isopleth)

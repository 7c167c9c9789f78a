find_package(GTest REQUIRED)
find_package(rapidcheck REQUIRED)
include(GoogleTest)

isopleth_library(test_support
  SOURCES support/scratch.cpp support/simulated_cluster.cpp support/toy_model.cpp
  PUBLIC isopleth::orchestrator isopleth::training)

add_executable(unit_tests
  analysis/questions_test.cpp
  analysis/search_test.cpp
  hdf5_schema/chunk_codec_test.cpp
  hdf5_schema/journal_test.cpp
  hdf5_schema/shard_test.cpp
  models/attention_test.cpp
  models/core_test.cpp
  models/events_test.cpp
  support/model_cases.cpp
  models/every_model_test.cpp
  models/intervals_test.cpp
  models/llm_test.cpp
  models/machine_test.cpp
  models/racks_test.cpp
  models/readers_test.cpp
  models/shell_words_test.cpp
  models/serving_closed_form_test.cpp
  models/serving_events_test.cpp
  models/serving_cost_test.cpp
  models/serving_test.cpp
  models/training_pipeline_test.cpp
  models/training_properties_test.cpp
  models/training_events_test.cpp
  models/training_memory_test.cpp
  models/training_layers_test.cpp
  models/training_run_test.cpp
  models/training_stages_test.cpp
  models/training_test.cpp
  models/training_wide_area_test.cpp
  orchestrator/master_test.cpp
  sweeps/formula_test.cpp
  sweeps/shortcuts_test.cpp
  sweeps/sweep_file_test.cpp
  sweeps/walk_test.cpp)
target_link_libraries(unit_tests PRIVATE
  isopleth::test_support isopleth::isopleth isopleth::attention isopleth::readers isopleth::events isopleth::serving GTest::gmock GTest::gtest_main
  rapidcheck Eigen3::Eigen hdf5::hdf5 PkgConfig::hwy)
isopleth_compile_options(unit_tests)
target_compile_options(unit_tests PRIVATE -O0)
gtest_discover_tests(unit_tests PROPERTIES ENVIRONMENT "RC_PARAMS=seed=1 max_success=300")

# The command line around a model that can be told to throw, crash, hang or dawdle.
add_executable(isopleth_toy end_to_end/toy_program.cpp)
target_link_libraries(isopleth_toy PRIVATE isopleth::cli isopleth::test_support)
isopleth_compile_options(isopleth_toy)

add_executable(frozen_ranks end_to_end/frozen_ranks.cpp)
target_link_libraries(frozen_ranks PRIVATE isopleth::worker)
isopleth_compile_options(frozen_ranks)

add_executable(master_benchmark benchmarks/master.cpp)
target_link_libraries(master_benchmark PRIVATE isopleth::test_support)
isopleth_compile_options(master_benchmark)

add_executable(count_evaluated benchmarks/evaluated.cpp)
target_link_libraries(count_evaluated PRIVATE isopleth::sweeps isopleth::training)
isopleth_compile_options(count_evaluated)

# Never built here; it tells clang-tidy how the example is compiled.
add_executable(own_model EXCLUDE_FROM_ALL ../examples/own_model/checkpoints.cpp)
target_link_libraries(own_model PRIVATE isopleth::isopleth)

add_executable(attention_once benchmarks/attention_once.cpp)
target_link_libraries(attention_once PRIVATE isopleth::attention)
isopleth_compile_options(attention_once)

# libFuzzer supplies its main, so it builds only with Clang; see tests/sanitize.sh.
add_executable(fuzz EXCLUDE_FROM_ALL fuzz/fuzz.cpp)
target_link_libraries(fuzz PRIVATE
  isopleth::isopleth isopleth::sweeps isopleth::hdf5_schema isopleth::llm isopleth::readers)
target_link_options(fuzz PRIVATE -fsanitize=fuzzer)

# Debian's packages are installed for the system's Python, whatever comes first on the PATH.
find_program(ISOPLETH_PYTHON python3 HINTS /usr/bin REQUIRED)
file(GLOB end_to_end_tests CONFIGURE_DEPENDS end_to_end/test_*.py)
foreach(path IN LISTS end_to_end_tests)
  get_filename_component(name "${path}" NAME_WE)
  add_test(NAME end_to_end.${name}
           COMMAND "${ISOPLETH_PYTHON}" -B -m pytest -q -rs -p no:cacheprovider "${path}")
  set_tests_properties(end_to_end.${name} PROPERTIES
    TIMEOUT 900 ENVIRONMENT "ISOPLETH_BUILD=${PROJECT_BINARY_DIR}")
endforeach()

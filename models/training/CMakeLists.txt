isopleth_library(training
  SOURCES constants.cpp declarations.cpp metrics.cpp training.cpp trials.cpp
          analytic/batch_split.cpp analytic/evaluator.cpp analytic/island.cpp
          analytic/layer_cost.cpp analytic/scheduled_layers.cpp analytic/site_layouts.cpp
          analytic/run_columns.cpp analytic/step_floor.cpp
          cost/activations.cpp cost/muon.cpp
          cost/dispatch.cpp cost/launches.cpp
          cost/failures.cpp cost/kernels.cpp cost/layer_list.cpp cost/layer_work.cpp
          cost/layout.cpp cost/loss.cpp cost/memory.cpp cost/ring_order.cpp cost/sharding.cpp
          cost/site_network.cpp cost/stage_map.cpp cost/stage_split.cpp
          cost/stragglers.cpp cost/topologies.cpp
          deploy/carried_values.cpp deploy/flags.cpp deploy/job_command.cpp deploy/launcher.cpp
          deploy/log_readers.cpp deploy/logged_job.cpp deploy/megatron_arguments.cpp
          deploy/megatron_command.cpp deploy/megatron_limits.cpp deploy/megatron_llm.cpp
          deploy/megatron_llm_match.cpp deploy/megatron_log.cpp deploy/megatron_script.cpp
          deploy/megatron_stages.cpp deploy/named_arguments.cpp deploy/planned_job.cpp
          deploy/size_values.cpp deploy/torchtitan_arguments.cpp deploy/torchtitan_config.cpp
          deploy/torchtitan_flavors.cpp deploy/torchtitan_limits.cpp deploy/torchtitan_log.cpp
          deploy/torchtitan_script.cpp deploy/torchtitan_stages.cpp
          event/evaluator.cpp event/exchange.cpp event/folded_gpu.cpp event/rounds.cpp
          event/layer_plans.cpp event/schedules.cpp event/step.cpp
          parameters/memory.cpp parameters/sites_file.cpp
          plan/explain.cpp plan/fleet.cpp plan/sources.cpp plan/wide_area.cpp
          recommend/planner.cpp recommend/space.cpp
          results/bill.cpp results/diagnostics.cpp results/intervals.cpp results/memory_metrics.cpp
          results/power_metrics.cpp results/reporter.cpp results/step_metrics.cpp
  PUBLIC isopleth::core isopleth::machine isopleth::llm
  PRIVATE isopleth::events isopleth::readers Boost::headers)
if(NOT ISOPLETH_CALCULATOR)
  target_sources(isopleth_training PRIVATE analytic/run_lanes.cpp)
  target_link_libraries(isopleth_training PRIVATE PkgConfig::hwy)
  # Highway includes this file again for each instruction set.
  set_source_files_properties(analytic/run_lanes.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
endif()
isopleth_embed(training builtin_training_profiles "training profile" "profiles/*.toml")

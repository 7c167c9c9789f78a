isopleth_library(serving
  SOURCES constants.cpp declarations.cpp evaluator.cpp metrics.cpp serving.cpp trials.cpp
          analytic/blend.cpp analytic/demand.cpp analytic/over_time.cpp
          analytic/closed_form.cpp analytic/closed_loop.cpp analytic/estimate.cpp
          analytic/gaps.cpp analytic/host_link.cpp analytic/loops.cpp
          analytic/occupancy.cpp analytic/open_loop.cpp
          analytic/overflow.cpp analytic/prompt_queue.cpp analytic/service.cpp
          analytic/summary.cpp analytic/tandem.cpp analytic/trace_loop.cpp analytic/waves.cpp
          cost/block_kinds.cpp cost/cache_groups.cpp cost/deployment.cpp cost/footprint.cpp
          cost/forward_pass.cpp cost/iteration.cpp cost/loading.cpp cost/measured_kernels.cpp
          cost/memory.cpp cost/packing.cpp cost/speculation.cpp cost/weights.cpp cost/work.cpp
          deploy/benchmark_reader.cpp deploy/benchmark_results.cpp deploy/engines.cpp
          deploy/launch/checkpoints.cpp deploy/launch/find_commands.cpp deploy/launch/hosts.cpp
          deploy/launch/job.cpp deploy/launch/launcher.cpp deploy/launch/options.cpp
          deploy/launch/read_plan.cpp deploy/launch/routers.cpp deploy/launch/script.cpp
          deploy/launch/sglang.cpp deploy/launch/trtllm.cpp deploy/launch/vllm.cpp
          event/clients.cpp event/cluster.cpp event/disaggregated.cpp event/paged_cache.cpp
          event/pool.cpp event/rank.cpp event/replica.cpp event/results.cpp event/simulator.cpp
          event/elastic_fleet.cpp event/latency_sample.cpp event/roster.cpp
          event/steady_state.cpp event/switching.cpp event/tally.cpp event/token_gaps.cpp
          floor/floor.cpp floor/resources.cpp floor/triage.cpp floor/triage_command.cpp
          plan/cluster_plan.cpp plan/draft.cpp plan/explain.cpp plan/read_load.cpp plan/read_scenario.cpp
          plan/autoscaler.cpp plan/operation.cpp plan/setup.cpp
          recommend/capacity_search.cpp recommend/fleets.cpp recommend/load_search.cpp
          recommend/planner.cpp recommend/words.cpp
          results/bill.cpp results/history.cpp results/operation_findings.cpp
          results/pool_capacity.cpp
          results/bottleneck.cpp results/capacity.cpp results/diagnostics.cpp
          results/energy.cpp results/features.cpp results/intervals.cpp results/report_metrics.cpp
          workload/host_cache.cpp workload/load_curve.cpp
          workload/load.cpp workload/prefix_cache.cpp workload/rounds.cpp workload/trace_copies.cpp
          workload/workload.cpp
  PUBLIC isopleth::core isopleth::machine isopleth::llm isopleth::readers isopleth::events
  PRIVATE Boost::headers)
isopleth_embed(serving builtin_serving_profiles "serving profile" "profiles/*.toml")

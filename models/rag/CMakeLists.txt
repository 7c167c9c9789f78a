isopleth_library(rag
  SOURCES constants.cpp declarations.cpp evaluator.cpp metrics.cpp rag.cpp
          analytic/closed_form.cpp analytic/latencies.cpp
          cost/flow.cpp cost/retrieval.cpp
          event/simulation.cpp
          parameters/call_log.cpp parameters/quality_table.cpp
          plan/explain.cpp plan/generator.cpp plan/planner.cpp
  PUBLIC isopleth::core
  PRIVATE isopleth::external isopleth::serving Boost::headers)
isopleth_embed(rag builtin_rag_profiles "rag profile" "profiles/*.toml")

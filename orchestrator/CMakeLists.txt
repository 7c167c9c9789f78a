isopleth_library(orchestrator
  SOURCES deduplicator.cpp dispatcher.cpp estimate.cpp features.cpp master.cpp output.cpp
          reused_cube.cpp roll_call.cpp run.cpp search.cpp search_space.cpp snapshot.cpp
          task_builder.cpp transfer.cpp
  PUBLIC isopleth::worker isopleth::analysis
  PRIVATE Boost::headers)

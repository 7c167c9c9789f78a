isopleth_library(api
  SOURCES catalog.cpp completion.cpp evaluate.cpp event_files.cpp launch.cpp models.cpp periods.cpp
          exported_points.cpp point_table.cpp points.cpp
  PUBLIC isopleth::core isopleth::readers
  PRIVATE isopleth::machine isopleth::llm)

if(NOT ISOPLETH_CALCULATOR)
  target_sources(isopleth_api PRIVATE
    calibration.cpp cube_text.cpp info.cpp measured_runs.cpp questions.cpp regimes.cpp runs.cpp
    scaling.cpp submit.cpp suggest.cpp validate.cpp winners.cpp
    recommend/page.cpp recommend/question.cpp recommend/recommend.cpp recommend/study_folder.cpp)
  target_link_libraries(isopleth_api PUBLIC isopleth::orchestrator isopleth::slurm)
endif()

isopleth_library(running
  SOURCES altitude.cpp careers.cpp cross_country.cpp keys.cpp notation.cpp race_progress.cpp
          race_time.cpp race_variability.cpp release.cpp release_update.cpp results.cpp
          results_command.cpp standard.cpp submission.cpp track.cpp
  PUBLIC isopleth::core
  PRIVATE isopleth::readers)

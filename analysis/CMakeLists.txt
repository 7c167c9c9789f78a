isopleth_library(analysis
  SOURCES agreement.cpp best.cpp circumstances.cpp crossings.cpp cube_model.cpp dominance.cpp
          draw_distinct.cpp eval_command.cpp goal.cpp line_effects.cpp line_sorter.cpp lines.cpp
          near_ties.cpp ordered_pool.cpp
          pareto.cpp plan_points.cpp range_ends.cpp readers.cpp regimes.cpp regret.cpp
          replay.cpp requirement.cpp rows.cpp scaling.cpp scan.cpp sensitivity.cpp staleness.cpp
          tally.cpp atlas/atlas.cpp atlas/contenders.cpp atlas/details.cpp
          atlas/fleet.cpp atlas/limits.cpp atlas/page_data.cpp atlas/recommendation.cpp
          atlas/sample.cpp atlas/situations.cpp calibration/calibrate.cpp
          calibration/evidence_of_fit.cpp calibration/least_squares.cpp calibration/outliers.cpp
          calibration/run_predictor.cpp calibration/unknowns.cpp search/gaussian_process.cpp
          search/hypervolume.cpp search/proposal.cpp trust/plan_trust.cpp trust/referee.cpp
          trust/rivals.cpp trust/robustness.cpp trust/run_choice.cpp trust/typical_plans.cpp
          trust/varied_constants.cpp
  PUBLIC isopleth::hdf5_schema isopleth::sweeps
  PRIVATE Boost::headers Eigen3::Eigen nlohmann_json::nlohmann_json OpenSSL::Crypto Threads::Threads
          PkgConfig::libdeflate)
isopleth_embed(analysis atlas_files "atlas file" "atlas/page/*.html" "atlas/page/*.css"
               "atlas/page/*.js" ${plotly_js})

isopleth_library(analysis
  SOURCES agreement.cpp best.cpp calibrate.cpp crossings.cpp eval_command.cpp evidence_of_fit.cpp goal.cpp least_squares.cpp
          near_ties.cpp pareto.cpp plan_points.cpp plan_trust.cpp range_ends.cpp regimes.cpp regret.cpp replay.cpp requirement.cpp
          rows.cpp scaling.cpp scan.cpp sensitivity.cpp staleness.cpp tally.cpp
          outliers.cpp run_predictor.cpp unknowns.cpp
          draw_distinct.cpp referee.cpp rivals.cpp robustness.cpp run_choice.cpp typical_plans.cpp varied_constants.cpp
          atlas/atlas.cpp atlas/recommendation.cpp atlas/sample.cpp
          search/gaussian_process.cpp search/hypervolume.cpp search/proposal.cpp
  PUBLIC isopleth::hdf5_schema isopleth::sweeps
  PRIVATE Boost::headers Eigen3::Eigen nlohmann_json::nlohmann_json OpenSSL::Crypto)
isopleth_embed(analysis atlas_files "atlas file" "atlas/page/*.html" "atlas/page/*.css"
               "atlas/page/*.js" ${plotly_js})

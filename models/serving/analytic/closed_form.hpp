// The closed form of `serving`: mean values and queueing theory, in microseconds.
#pragma once

#include <memory>

#include "models/serving/plan/predictor.hpp"

namespace isopleth::serving {

/// Figures that cost a search each, and stay zero unless they are asked for.
struct Percentiles {
  bool of_ttft = false, of_gaps = false;
};

std::unique_ptr<Predictor> make_closed_form(std::uint64_t seed, Percentiles wanted = {});

}  // namespace isopleth::serving

// One GPU's share of some weights, which may be in several formats.
#pragma once

#include <array>

#include "models/llm/weight_format.hpp"
#include "models/machine/gpu.hpp"

namespace isopleth::serving {

/// What products run in. Weights in a format that the GPU lacks, or that are made for 16-bit
/// activations, are unpacked as they are read.
NumberFormat arithmetic_of(const WeightEncoding& encoding, const Gpu& gpu);

struct Weights {
  double parameters = 0;
  Bytes bytes = 0;
  /// Of those, the ones that hold four-bit weights.
  Bytes four_bit_bytes = 0;
  /// The parameters that are unpacked, and by `NumberFormat` those that are not.
  double unpacked = 0;
  std::array<double, number_format_names.size()> native{};
  /// Of those that run in FP8, the ones with a scale for each block.
  double block_scaled = 0;
  /// For one token's products, at the datasheet's rates.
  Seconds least_time = 0;

  void add(double count, const WeightEncoding& encoding, const Gpu& gpu);
  void add(const Weights& other, double times);

  /// What most of their products run in.
  [[nodiscard]] NumberFormat arithmetic(const Gpu& gpu) const;
};

}  // namespace isopleth::serving

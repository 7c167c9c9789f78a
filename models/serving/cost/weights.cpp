#include "models/serving/cost/weights.hpp"

#include <algorithm>

namespace isopleth::serving {

NumberFormat arithmetic_of(const WeightEncoding& encoding, const Gpu& gpu) {
  NumberFormat wanted = gpu.sixteen_bits();
  if (encoding.format == WeightFormat::fp16) wanted = NumberFormat::fp16;
  if (encoding.format == WeightFormat::fp8) wanted = NumberFormat::fp8;
  if (encoding.format == WeightFormat::mxfp8) wanted = NumberFormat::mxfp8;
  if (encoding.format == WeightFormat::mxfp4) wanted = NumberFormat::mxfp4;
  if (encoding.format == WeightFormat::nvfp4) wanted = NumberFormat::nvfp4;
  return gpu.has(wanted) && !encoding.weight_only ? wanted : gpu.sixteen_bits();
}

void Weights::add(double count, const WeightEncoding& encoding, const Gpu& gpu) {
  const NumberFormat format = arithmetic_of(encoding, gpu);
  const bool is_unpacked = bits_of(encoding.format) < 16 && format <= NumberFormat::fp16;
  parameters += count;
  bytes += count * encoding.bytes();
  if (bits_of(encoding.format) == 4) four_bit_bytes += count * encoding.bytes();
  (is_unpacked ? unpacked : native.at(static_cast<std::size_t>(format))) += count;
  if (format == NumberFormat::fp8 && encoding.group > 0) block_scaled += count;
  least_time += 2 * count / gpu.peak(format);
}

void Weights::add(const Weights& other, double times) {
  for (double Weights::* const sum :
       {&Weights::parameters, &Weights::bytes, &Weights::four_bit_bytes, &Weights::unpacked,
        &Weights::block_scaled, &Weights::least_time})
    this->*sum += times * other.*sum;
  for (std::size_t i = 0; i < native.size(); ++i) native.at(i) += times * other.native.at(i);
}

NumberFormat Weights::arithmetic(const Gpu& gpu) const {
  const auto* most = std::ranges::max_element(native);
  return *most > unpacked ? static_cast<NumberFormat>(most - native.begin()) : gpu.sixteen_bits();
}

}  // namespace isopleth::serving

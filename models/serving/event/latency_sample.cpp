#include "models/serving/event/latency_sample.hpp"

#include <bit>
#include <cmath>
#include <limits>
#include <numeric>

namespace isopleth::serving {

/// Each percentile is sought only among those above the one before.
Latency latency_of(std::vector<Seconds>& values) {
  if (values.empty()) return {};
  Latency latency{.mean = std::accumulate(values.begin(), values.end(), 0.0) /
                          real(std::ssize(values))};
  auto settled = values.begin();
  const auto percentile = [&](double share) {
    const double place = share * real(std::ssize(values) - 1);
    const auto below = values.begin() + static_cast<Count>(place);
    std::nth_element(settled, below, values.end());
    settled = below;
    const Seconds above =
        below + 1 == values.end() ? *below : *std::min_element(below + 1, values.end());
    return std::lerp(*below, above, place - std::floor(place));
  };
  latency.p50 = percentile(0.5);
  latency.p90 = percentile(0.9);
  latency.p99 = percentile(0.99);
  return latency;
}

Latency LatencySample::latency() { return binned_ > 0 ? binned_latency() : latency_of(values_); }

/// The leading bits of a positive number rise with its logarithm.
void LatencySample::bin_values() {
  constexpr int bits_in_an_octave = 10;
  constexpr int dropped_bits = std::numeric_limits<Seconds>::digits - 1 - bits_in_an_octave;
  constexpr Seconds shortest = 0x1p-20;
  constexpr Seconds longest = 0x1p32;
  const auto bin_of = [&](Seconds time) {
    return (std::bit_cast<std::uint64_t>(std::clamp(time, shortest, longest)) -
            std::bit_cast<std::uint64_t>(shortest)) >>
           dropped_bits;
  };
  bins_.resize(bin_of(longest) + 1);
  for (const Seconds time : values_) {
    Bin& bin = bins_[bin_of(time)];
    ++bin.count;
    bin.sum += time;
  }
  binned_ += values_.size();
  values_.clear();
}

Latency LatencySample::binned_latency() {
  bin_values();
  const auto value_at = [&](std::size_t place) {
    auto bin = bins_.begin();
    for (; place >= bin->count; ++bin) place -= bin->count;
    return bin->sum / static_cast<double>(bin->count);
  };
  const auto percentile = [&](double share) {
    const double place = share * static_cast<double>(binned_ - 1);
    const auto below = static_cast<std::size_t>(place);
    return std::lerp(value_at(below), value_at(below + 1), place - std::floor(place));
  };
  Seconds sum = 0;
  for (const Bin& bin : bins_) sum += bin.sum;
  return {.mean = sum / static_cast<double>(binned_),
          .p50 = percentile(0.5),
          .p90 = percentile(0.9),
          .p99 = percentile(0.99)};
}

}  // namespace isopleth::serving

#include "models/serving/event/token_gaps.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>
#include <utility>

namespace isopleth::serving {

/// The leading bits of a positive number rise with its logarithm.
void GapHistogram::add(Seconds gap, double count) {
  constexpr int dropped_bits = std::numeric_limits<Seconds>::digits - 1 - bits_in_an_octave;
  const std::size_t index = (std::bit_cast<std::uint64_t>(std::clamp(gap, shortest, longest)) -
                             std::bit_cast<std::uint64_t>(shortest)) >>
                            dropped_bits;
  Bin& bin = bins_[index];
  if (bin.count == 0) used_.push_back(index);
  bin.count += count;
  bin.sum += count * gap;
}

void GapHistogram::mark() {
  for (const std::size_t index : used_)
    past_.push_back({period_, index, std::exchange(bins_[index], {})});
  used_.clear();
  ++period_;
}

Seconds GapHistogram::percentile(double share, std::size_t first, std::size_t last) const {
  std::vector<Bin> bins = last >= period_ ? bins_ : std::vector<Bin>(bins_.size());
  for (const auto& [period, index, bin] : past_) {
    if (period >= first && period <= last)
      bins[index] = {bins[index].count + bin.count, bins[index].sum + bin.sum};
  }
  double left = 0;
  for (const Bin& bin : bins) left += share * bin.count;
  for (const Bin& bin : bins) {
    left -= bin.count;
    if (left <= 0 && bin.count > 0) return bin.sum / bin.count;
  }
  return 0;
}

void TokenGaps::add_token(std::uint32_t id, Seconds time) {
  Stream& stream = streams[id];
  const Seconds gap = time - std::exchange(stream.token, time);
  if (std::isnan(gap)) return;
  all.add(gap, 1);
  stream.longest_gap = std::max(stream.longest_gap, gap);
}

void BatchGaps::decode(const Stretch& stretch, Count sequences) {
  /// Later steps are counted in parts, within each of which they grow by no more than this share.
  constexpr double most_growth = 0.01;
  const Seconds first_end = stretch.after(1);
  for (const std::uint32_t id : joined_) run_->add_token(id, first_end);
  if (const Count others = sequences - std::ssize(joined_); others > 0) {
    run_->all.add(first_end - last_step_, real(others));
    add_peak({first_end, first_end - last_step_});
  }
  joined_.clear();
  last_step_ = stretch.end();
  if (stretch.steps == 1) return;

  const double later = real(stretch.steps - 1);
  const auto parts = static_cast<Count>(
      std::min(later, 1 + later * stretch.growth / (most_growth * stretch.first)));
  const double each = later / real(parts);
  for (Count part = 0; part < parts; ++part) {
    run_->all.add(stretch.first + stretch.growth * (0.5 + (real(part) + 0.5) * each),
                  each * real(sequences));
  }
  add_peak({last_step_, stretch.first + stretch.growth * later});
}

void BatchGaps::add_peak(Gap gap) {
  while (!peaks_.empty() && peaks_.back().length <= gap.length) peaks_.pop_back();
  peaks_.push_back(gap);
}

void BatchGaps::leave(std::uint32_t id) {
  if (std::erase(joined_, id) > 0) return;
  TokenGaps::Stream& stream = run_->streams[id];
  const auto peak = std::ranges::upper_bound(peaks_, stream.token, {}, &Gap::end);
  if (peak != peaks_.end()) stream.longest_gap = std::max(stream.longest_gap, peak->length);
  stream.token = last_step_;
}

}  // namespace isopleth::serving

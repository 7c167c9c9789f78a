// The gaps that clients see between tokens. The tokens of one speculative step come together, and
// make one gap. All sequences of a batch see the same gaps, so none is visited in a step but its
// first and its last.
#pragma once

#include <cstdint>
#include <vector>

#include "models/serving/event/ledger.hpp"
#include "models/serving/event/stretch.hpp"

namespace isopleth::serving {

/// Gaps in bins under 1% wide, apart for each period of a run.
class GapHistogram {
 public:
  void add(Seconds gap, double count);
  /// Ends a period. The gaps that come before the first call are period 0.
  void mark();
  /// The mean of the bin that holds it, over the periods from `first` to `last`; 0 without gaps.
  [[nodiscard]] Seconds percentile(double share, std::size_t first, std::size_t last) const;

 private:
  struct Bin {
    double count = 0;
    Seconds sum = 0;
  };
  struct PastBin {
    std::size_t period, index;
    Bin bin;
  };

  static constexpr int bits_in_an_octave = 7;
  static constexpr Seconds shortest = 0x1p-16, longest = 0x1p16;

  std::vector<Bin> bins_ = std::vector<Bin>((32 << bits_in_an_octave) + 1);
  /// The bins that this period has added to.
  std::vector<std::size_t> used_;
  std::vector<PastBin> past_;
  std::size_t period_ = 0;
};

/// Of a whole run.
struct TokenGaps {
  struct Stream {
    /// Its latest token, until it has taken a step in its batch; from then on, that step's.
    Seconds token = no_value;
    Seconds longest_gap = 0;
  };

  /// For each request.
  Ledger<Stream> streams;
  GapHistogram all{};

  /// One request's, on its own.
  void add_token(std::uint32_t id, Seconds time);
};

/// Keeps the `TokenGaps` of the sequences that one rank decodes.
class BatchGaps {
 public:
  /// `run` must outlive it.
  explicit BatchGaps(TokenGaps& run) : run_(&run) {}

  void add_token(std::uint32_t id, Seconds time) { run_->add_token(id, time); }
  void join(std::uint32_t id) { joined_.push_back(id); }
  void decode(const Stretch& stretch, Count sequences);
  void leave(std::uint32_t id);

 private:
  struct Gap {
    Seconds end, length;
  };

  void add_peak(Gap gap);

  TokenGaps* run_;
  /// The sequences that have yet to take a step.
  std::vector<std::uint32_t> joined_;
  /// Each gap that no later one has matched, so the first after a time is the longest since.
  std::vector<Gap> peaks_;
  Seconds last_step_ = 0;
};

}  // namespace isopleth::serving

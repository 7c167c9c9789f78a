// The closed form's estimates of how latencies are distributed around their means.
#pragma once

#include <span>
#include <vector>

#include "models/serving/plan/predictor.hpp"

namespace isopleth::serving {

/// A quantity known only by its mean, its deviation and the least that it can be.
class LogNormal {
 public:
  LogNormal(Seconds mean, Seconds deviation, Seconds least = 0);

  [[nodiscard]] double share_within(Seconds limit) const;
  [[nodiscard]] Latency latency() const;

 private:
  Seconds least_;
  /// Of the part beyond that.
  Seconds mean_;
  double sigma_;
};

/// Requests of several kinds. Each takes a least time, and then a wait that is either spread evenly
/// or has an exponential tail.
class Mixture {
 public:
  void add_even(double share, Seconds least, Seconds longest_wait) {
    add({share, least, longest_wait, false});
  }
  void add_tailed(double share, Seconds least, Seconds mean_wait) {
    add({share, least, mean_wait, true});
  }

  /// All of `other`, as this share and that much later.
  void add_all(double share, const Mixture& other, Seconds later);

  [[nodiscard]] Seconds mean() const;
  [[nodiscard]] Seconds deviation() const;
  [[nodiscard]] double share_within(Seconds limit) const;
  [[nodiscard]] Latency latency() const;

 private:
  struct Kind {
    double share;
    Seconds least;
    Seconds wait;
    bool is_tailed;

    [[nodiscard]] Seconds mean() const { return least + (is_tailed ? wait : wait / 2); }
  };

  void add(const Kind& kind) {
    constexpr std::size_t usual_kinds = 16;
    if (kinds_.empty()) kinds_.reserve(usual_kinds);
    if (kind.share > 0) kinds_.push_back(kind);
  }
  [[nodiscard]] Seconds percentile(double share, std::span<const Seconds> ends) const;

  std::vector<Kind> kinds_;
};

}  // namespace isopleth::serving

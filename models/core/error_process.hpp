// A model's errors as a Gaussian process over the features of its predictions: like plans err
// alike. Only the variance is used, so the runs' own errors are not needed. It is small near the
// runs, and grows with every way in which a plan differs from them all.
#pragma once

#include <vector>

#include "models/core/evidence.hpp"

namespace isopleth {

class ErrorProcess {
 public:
  ErrorProcess(const FeatureSpec& spec, const std::vector<Features>& anchors);

  /// Of the logarithm of the error, beyond what calibration on the anchors has removed.
  [[nodiscard]] double variance(const Features& features);

 private:
  /// Features as the kernel reads them: sizes in doublings from the anchors' mean, and kinds as
  /// numbers.
  struct Place {
    std::vector<double> shares, doublings;
    std::vector<std::size_t> kinds;
  };

  void locate(const Features& features, Place& place);
  [[nodiscard]] double kernel(const Place& one, const Place& other) const;
  /// Solves the triangular system for the kernel between a place and the anchors so far.
  double unexplained(const Place& place, std::vector<double>& solved) const;

  const FeatureSpec& spec_;
  std::vector<double> centre_;
  std::vector<std::string> kind_names_;
  std::vector<Place> anchors_;
  /// Cholesky's factor of the anchors' kernel matrix, row by row.
  std::vector<std::vector<double>> factor_;
  Place place_;
  std::vector<double> solved_;
};

inline constexpr std::size_t most_anchors = 32;

/// Takes the run of which those taken so far say least, again and again.
std::vector<Features> choose_anchors(const FeatureSpec& spec, std::vector<Features> runs);

}  // namespace isopleth

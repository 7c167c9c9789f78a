// What a profile knows of the runs that it was fitted to, and how a model describes a prediction so
// that it can be compared with them. Intervals and caveats follow from the two.
#pragma once

#include <set>
#include <string>
#include <vector>

#include "models/core/calibration.hpp"

namespace isopleth {

/// What a prediction is like, in the order of its model's `FeatureSpec`.
struct Features {
  /// Of its time, by where that goes.
  std::vector<double> shares{};
  /// All above zero.
  std::vector<double> sizes{};
  std::vector<std::string> kinds{};
};

struct FeatureSpec {
  struct Feature {
    std::string name;
    /// For sentences. That of a size or a kind has `{}` for the value: "{} GPUs".
    std::string phrase;
    /// How far the logarithm of an error moves when a kind changes. For a share, how far it moves
    /// from stack to stack where that part takes all the time.
    double spread = 0;
  };
  std::vector<Feature> shares{}, sizes{}, kinds{};
};

/// Something that a model predicts with an error of its own, such as the time of a step.
struct Quantity {
  std::string name;
  /// The metrics whose errors are its errors.
  std::vector<std::string> measured_as;
  /// The half-width of its interval, in logarithms, for each unit of the cross-validated error and
  /// of the distance from the runs.
  double per_error = 0, per_distance = 0;
  /// After calibration on most stacks. It steadies the error of a few runs.
  double usual_error = 0;
  /// The quantity whose error stands in where this one was not measured, if any.
  std::string like{};
};

/// The bounds of what some runs had.
struct Coverage {
  struct Range {
    double least = 0, most = 0;
  };
  Count runs = 0;
  std::vector<double> largest_shares{};
  std::vector<Range> sizes{};
  std::vector<std::set<std::string>> kinds{};

  void add(const Features& run);
};

/// Of the logarithms of fitted constants. Any other varies alone, by its declared spread.
struct Covariance {
  struct Entry {
    std::size_t constant = 0;
    /// With a stack, it is that stack's factor.
    Platform scope{};
  };
  std::vector<Entry> entries{};
  /// The lower triangle, row by row.
  std::vector<std::vector<double>> rows{};
};

struct Evidence {
  Coverage coverage{};
  /// For each quantity, or NaN. A profile of one stack has the mean error on runs that were left
  /// out of its fit. That of a typical stack has the half-width that covered nine in ten of the
  /// runs of other stacks.
  std::vector<double> errors{}, half_widths{};
  /// A few of the runs, which span the rest.
  std::vector<Features> anchors{};
  Covariance covariance{};
};

/// Both are null for a model without profiles.
struct EvidenceAt {
  /// The profile's, and that of a typical stack, which may be the same.
  const Evidence* own = nullptr;
  const Evidence* typical = nullptr;

  /// That of the runs behind the profile, or else behind the default.
  [[nodiscard]] const Coverage& coverage() const {
    return (own->coverage.runs > 0 ? own : typical)->coverage;
  }
  bool operator==(const EvidenceAt&) const = default;
};

}  // namespace isopleth

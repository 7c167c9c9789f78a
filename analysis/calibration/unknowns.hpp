// The numbers that a calibration fits. Each is the logarithm of a constant over its start, in units
// of the constant's spread, for all runs or for those of one architecture or stack.
#pragma once

#include <Eigen/Core>

#include "analysis/calibration/calibrate.hpp"

namespace isopleth {

class Unknowns {
 public:
  /// `starts` has the constants of each run. Only those that `is_fitted` marks become unknowns.
  Unknowns(const ModelSpec& spec, std::vector<ConstantsAt> starts,
           const std::vector<bool>& is_fitted);

  [[nodiscard]] Eigen::Index count() const { return std::ssize(unknowns_); }
  [[nodiscard]] bool bears_on(std::size_t unknown, std::size_t run) const;
  [[nodiscard]] Eigen::VectorXd lower() const { return bounds(&Range::first); }
  [[nodiscard]] Eigen::VectorXd upper() const { return bounds(&Range::second); }

  /// Of the constants and factors that they stand for.
  [[nodiscard]] std::vector<double> values_at(const Eigen::VectorXd& position) const;
  /// All of the model's, under those values.
  [[nodiscard]] std::vector<double> constants_of(std::size_t run,
                                                 const std::vector<double>& values) const;

  /// The constants and the covariance of a fit that ended here.
  [[nodiscard]] Calibration describe(const Eigen::VectorXd& position,
                                     const Eigen::MatrixXd& covariance) const;

 private:
  using Range = std::pair<double, double>;

  void add(std::size_t constant);
  [[nodiscard]] Range range_of(const FittedConstant& unknown) const;
  [[nodiscard]] double spread_of(std::size_t unknown) const {
    return spec_.constants[unknowns_[unknown].constant].spread;
  }
  [[nodiscard]] Eigen::VectorXd bounds(double Range::* end) const;

  const ModelSpec& spec_;
  std::vector<ConstantsAt> starts_;
  bool has_factors_ = false;
  std::vector<FittedConstant> unknowns_;
};

}  // namespace isopleth

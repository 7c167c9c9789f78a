#include "analysis/trust/run_choice.hpp"

#include <cmath>

#include <Eigen/Core>

#include "analysis/trust/varied_constants.hpp"
#include "models/core/text.hpp"

namespace isopleth {
namespace {

/// For each of some metrics, the slope of its logarithm in each unknown.
using Slopes = std::vector<Eigen::VectorXd>;

/// Over a standard deviation each way, which sees traffic that is only just hidden.
Slopes slopes_of(VariedPlan plan, const VariedConstants& varied,
                 const std::vector<std::size_t>& metrics) {
  Slopes slopes(metrics.size(), Eigen::VectorXd::Zero(static_cast<Eigen::Index>(varied.size())));
  Shift shift(varied.size());
  for (const std::size_t unknown : plan.unknowns) {
    const double step = std::sqrt(varied.covariance(unknown, unknown));
    shift[unknown] = step;
    const Outcome above = varied.evaluate(plan, shift);
    shift[unknown] = -step;
    const Outcome below = varied.evaluate(plan, shift);
    shift[unknown] = 0;
    for (std::size_t i = 0; i < metrics.size(); ++i) {
      const double slope =
          std::log(above.metrics[metrics[i]] / below.metrics[metrics[i]]) / 2 / step;
      if (std::isfinite(slope)) slopes[i][static_cast<Eigen::Index>(unknown)] = slope;
    }
  }
  return slopes;
}

class RunChooser {
 public:
  RunChooser(const Model& model, const RunQuestion& question, const Context& context)
      : spec_(model.spec()), question_(question), varied_(model, wanted_by(question), 0) {
    // Every unknown must be known before any slope is laid out.
    for (const PointValues& plan : question.plans) varied_.plan_at(plan);
    for (const RunOnOffer& offer : question.offers) varied_.plan_at(offer.point);
    const auto size = static_cast<Eigen::Index>(varied_.size());
    covariance_.resize(size, size);
    for (Eigen::Index i = 0; i < covariance_.size(); ++i) {
      covariance_(i) = varied_.covariance(static_cast<std::size_t>(i / size),
                                          static_cast<std::size_t>(i % size));
    }
    const auto slopes_at = [&](const PointValues& point, const std::vector<std::size_t>& metrics) {
      context.throw_if_stopped();
      return slopes_of(varied_.plan_at(point), varied_, metrics);
    };
    importance_.setZero(size, size);
    for (const PointValues& plan : question.plans) add_plan(slopes_at(plan, question.answers));
    for (const RunOnOffer& offer : question.offers)
      offers_.push_back(slopes_at(offer.point, question.measured));
  }

  RunChoice choose(const Context& context) {
    RunChoice choice{.before = deviations()};
    std::vector<bool> is_taken(offers_.size());
    while (choice.runs.size() < std::min(question_.runs, offers_.size())) {
      context.throw_if_stopped();
      const std::size_t offer = most_useful(is_taken);
      is_taken[offer] = true;
      const Eigen::VectorXd before = covariance_.diagonal();
      for (const Eigen::VectorXd& part : explained_by(offer))
        covariance_.noalias() -= part * part.transpose();
      choice.runs.push_back({offer, most_narrowed(offer, before)});
    }
    choice.after = deviations();
    return choice;
  }

 private:
  static std::vector<std::size_t> wanted_by(const RunQuestion& question) {
    std::vector<std::size_t> wanted = question.answers;
    std::ranges::copy(question.measured, std::back_inserter(wanted));
    return wanted;
  }

  [[nodiscard]] double variance_of(const Eigen::VectorXd& slope) const {
    return slope.dot(covariance_ * slope);
  }

  /// A plan on the edge of overload has slopes without bound, and must not decide everything.
  void add_plan(Slopes slopes) {
    constexpr double widest = 0.4;
    for (std::size_t i = 0; i < slopes.size(); ++i) {
      const double noise = spec_.metrics[question_.answers[i]].noise;
      const Eigen::VectorXd weighted =
          slopes[i] / std::max(noise, std::sqrt(variance_of(slopes[i])) / widest);
      importance_.noalias() += weighted * weighted.transpose();
    }
    plans_.push_back(std::move(slopes));
  }

  /// Measuring the run takes the square of each of these from the covariance.
  [[nodiscard]] Slopes explained_by(std::size_t offer) const {
    // What calibration takes the error of one measurement to be.
    constexpr double run_error = 0.05;
    Slopes parts;
    for (const Eigen::VectorXd& slope : offers_[offer]) {
      const double noise = run_error * spec_.metrics[question_.measured[parts.size()]].noise;
      Eigen::VectorXd part = covariance_ * slope;
      for (const Eigen::VectorXd& earlier : parts) part -= earlier.dot(slope) * earlier;
      parts.emplace_back(part / std::sqrt(std::max(0.0, slope.dot(part)) + noise * noise));
    }
    return parts;
  }

  [[nodiscard]] std::size_t most_useful(const std::vector<bool>& is_taken) const {
    constexpr double about_as_useful = 0.9;
    std::vector<double> gains(offers_.size());
    for (std::size_t i = 0; i < gains.size(); ++i) {
      if (is_taken[i]) continue;
      for (const Eigen::VectorXd& part : explained_by(i)) gains[i] += part.dot(importance_ * part);
    }
    const double enough = about_as_useful * std::ranges::max(gains);
    const auto standing = [&](std::size_t i) {
      return std::tuple<bool, bool, double, double>(is_taken[i], gains[i] < enough,
                                                    question_.offers[i].cost, -gains[i]);
    };
    std::size_t best = 0;
    for (std::size_t i = 1; i < gains.size(); ++i) {
      if (standing(i) < standing(best)) best = i;
    }
    return best;
  }

  /// Of the constants that act on the run itself.
  [[nodiscard]] std::vector<std::string> most_narrowed(std::size_t offer,
                                                       const Eigen::VectorXd& before) const {
    constexpr std::size_t most_named = 3;
    constexpr double worth_naming = 0.1;
    Eigen::VectorXd gains = (before - covariance_.diagonal()).cwiseProduct(importance_.diagonal());
    for (Eigen::Index i = 0; i < gains.size(); ++i) {
      constexpr double felt = 0.01;
      if (std::ranges::none_of(offers_[offer], [&](const Eigen::VectorXd& slope) {
            return std::abs(slope[i]) > felt;
          }))
        gains[i] = 0;
    }
    std::vector<std::string> names;
    const double least = gains.size() == 0 ? 0 : worth_naming * gains.maxCoeff();
    for (Eigen::Index top = 0; gains.size() > 0 && names.size() < most_named &&
                               gains.maxCoeff(&top) > std::max(least, 0.0);
         gains[top] = 0) {
      const std::string& name = varied_.constant_of(static_cast<std::size_t>(top)).name;
      if (!index_of(names, name)) names.push_back(name);
    }
    return names;
  }

  [[nodiscard]] std::vector<double> deviations() const {
    std::vector<double> medians;
    for (std::size_t i = 0; i < question_.answers.size(); ++i) {
      std::vector<double> variances;
      variances.reserve(plans_.size());
      for (const Slopes& plan : plans_) variances.push_back(std::max(0.0, variance_of(plan[i])));
      std::ranges::sort(variances);
      medians.push_back(std::sqrt(variances[variances.size() / 2]));
    }
    return medians;
  }

  const ModelSpec& spec_;
  const RunQuestion& question_;
  VariedConstants varied_;
  Eigen::MatrixXd covariance_;
  /// The sum of the answers' variances is the trace of this times the covariance.
  Eigen::MatrixXd importance_;
  std::vector<Slopes> plans_, offers_;
};

}  // namespace

RunChoice choose_runs(const Model& model, const RunQuestion& question, const Context& context) {
  return RunChooser(model, question, context).choose(context);
}

}  // namespace isopleth

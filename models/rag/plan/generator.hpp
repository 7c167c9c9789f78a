// The LLM of a pipeline, which the `serving` model lays out and prices.
#pragma once

#include <memory>

#include "models/rag/declarations.hpp"
#include "models/serving/plan/predictor.hpp"
#include "models/serving/plan/read_scenario.hpp"

namespace isopleth::rag {

/// The files and the values that `rag` hands on.
class ServingSide {
 public:
  ServingSide();

  /// Does nothing for a parameter that is not handed on.
  void load(std::size_t parameter, const std::string& name_or_path,
            const std::filesystem::path& folder, InputFiles& files);

  [[nodiscard]] const serving::Sources& sources() const { return sources_; }
  /// A point of `serving`, for one replica.
  [[nodiscard]] PointValues point_for(const Point& point, Count tp) const;
  /// The number formats that the point's LLM is served in, or those that it would be if none were
  /// given.
  void explain_formats(Explanation& result, const Point& point, bool as_released = false) const;

 private:
  serving::Sources sources_;
  PointValues fallbacks_;
};

/// How a replica serves the mean call, at some rate of calls.
struct Pace {
  double rate = 0;
  Seconds ttft = 0, tpot = 0;
  /// Known only for random arrivals.
  Seconds ttft_deviation = 0, tpot_deviation = 0;
};

/// One replica.
class Generator {
 public:
  /// Null if the LLM does not fit. Other models take `small_model_bytes` of each GPU's memory.
  static std::unique_ptr<Generator> make(const ServingSide& side, const Point& point, Count tp,
                                         Bytes small_model_bytes, const Flow& flow);

  Generator(const ServingSide& side, const Point& point, Count tp);

  [[nodiscard]] const serving::Scenario& scenario() const { return scenario_; }
  [[nodiscard]] double saturation() const { return paces_.back().rate; }
  /// By the closed form, for clients who each wait for their answer.
  [[nodiscard]] Pace at(double rate) const;
  /// The same for calls that come at random to several replicas, at `rate` for each. Its times are
  /// infinite if they fall behind.
  [[nodiscard]] Pace at_random(double rate, Count replicas) const;
  /// For a prompt of this length that meets no other.
  [[nodiscard]] Seconds idle_ttft(double input) const;

 private:
  void find_paces(const Flow& flow, bool is_open_loop);

  PointValues point_;
  serving::ClusterPlan cluster_;
  serving::Scenario scenario_;
  /// The flow's calls as `serving` sees them, and their mean prompt.
  serving::Pattern calls_;
  double mean_input_ = 0;
  /// How many calls each of those stands for, and how much later its first token comes.
  double merged_ = 1;
  Seconds longer_prefill_ = 0;
  std::unique_ptr<serving::Predictor> with_percentiles_;
  /// For more and more clients, as long as the rate grows.
  std::vector<Pace> paces_;
};

}  // namespace isopleth::rag

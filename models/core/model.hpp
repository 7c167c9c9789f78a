// A model is a pure function from named parameters to named metrics. The engine knows nothing else
// about it, and it knows nothing of the engine.
//
// Its life has two phases. First `load` is called for each file that a sweep names. From then on
// the model is constant and shared, and each worker asks it for an `Evaluator` of its own.
#pragma once

#include <algorithm>
#include <cstdint>
#include <map>
#include <memory>
#include <string>
#include <type_traits>
#include <vector>

#include "models/core/evidence.hpp"
#include "models/core/explanation.hpp"
#include "models/core/input_files.hpp"
#include "models/core/outcome.hpp"
#include "models/core/parameter.hpp"

namespace isopleth {

class ColumnEvaluator;
class ObjectiveBound;
struct Launcher;
struct LogReader;
struct ModelCommand;
struct Planner;
struct Records;
struct Timeline;
struct TrialRules;

struct Fidelity {
  /// The places in `ModelSpec::fidelities` of the closed form, and of events if the model has them.
  enum Level : std::size_t { analytic, event };

  std::string name;
  /// A rough cost of one evaluation. It sizes work items and never affects a result.
  double typical_seconds;
};

/// An upper bound that a buyer would set, such as a deadline. An atlas has a field for each.
struct BuyerLimit {
  /// The limit whose `id` is "budget" is on the cost that the page leads with, if there is one.
  std::string id, label;
  /// It bounds the first of these that a cube stores, or else a `formula` of them all.
  std::vector<std::string> metrics;
  std::string formula{}, formula_unit{};
};

/// Everything that a model declares about itself.
struct ModelSpec {
  std::string name;
  std::string summary;
  /// Raised whenever results change, so that a run never mixes old results with new.
  int version = 1;
  std::vector<Fidelity> fidelities = {{.name = "analytic", .typical_seconds = 1e-7}};
  std::vector<Parameter> parameters{};
  std::vector<Metric> metrics{};
  /// In the order that they are checked: a later reason is a nearer miss.
  std::vector<Reason> reasons{};
  std::vector<std::string> bottlenecks{};
  /// What a profile may set, and the profiles that are built in.
  std::vector<Constant> constants{};
  Shelf profiles{};
  /// The software that a profile may have factors for, such as inference engines.
  std::vector<std::string> stacks{};
  /// Constants that profiles of earlier releases set, and that the model no longer reads.
  std::vector<std::string> retired_constants{};
  /// The metric that is at most 1 exactly where a plan fits in memory, if there is one. Calibration
  /// holds it below 1 for runs that ran, and above for those that ran out of memory.
  std::string fill_metric{};
  /// The group of parameters whose values cross-validation leaves out together, and what to call
  /// such values.
  std::string held_out_group{};
  std::string held_out_name{};
  /// The source parameter whose file has a line for each of an event simulation's `Records`.
  std::string record_source{};
  /// See model_tools.hpp.
  std::vector<const ModelCommand*> commands{};
  std::vector<const LogReader*> log_readers{};
  /// What holds for every result, for the user to see beside it.
  std::vector<std::string> assumptions{};
  /// Whether any name that a sweep uses is an input, with numbers, truth values or text.
  bool takes_any_name = false;
  /// For intervals and caveats; see evidence.hpp.
  FeatureSpec features{};
  std::vector<Quantity> quantities{};
  /// How its plans shrink to runs that are worth measuring; see model_tools.hpp.
  const TrialRules* trials = nullptr;
  /// For `recommend` and `launch`; see planner.hpp and launcher.hpp.
  const Planner* planner = nullptr;
  const Launcher* launcher = nullptr;
  /// For the atlas: the limits, most important first; the facts of `Findings` that are parts of a
  /// whole; and the parameters under which `Findings` has periods that differ.
  std::vector<BuyerLimit> limits{};
  std::vector<Metric> part_facts{};
  std::vector<std::string> changes_over_time{};

  /// Declares a parameter, whose kind follows from `T`: `double`, `Count`, `bool`, an enumeration
  /// whose `EnumNames` list the `choices`, or `std::size_t` for a source, counted in the order
  /// loaded.
  template <class T>
  Key<T> add(Parameter parameter) {
    if constexpr (std::is_same_v<T, Count>) parameter.kind = Kind::integer;
    if constexpr (std::is_same_v<T, bool>) parameter.kind = Kind::boolean;
    if constexpr (std::is_enum_v<T>) parameter.kind = Kind::choice;
    if constexpr (std::is_same_v<T, std::size_t>) parameter.kind = Kind::source;
    parameters.push_back(std::move(parameter));
    return {parameters.size() - 1};
  }

  MetricKey add_metric(Metric metric);

  void set_purpose(MetricKey metric, Purpose purpose) {
    metrics.at(metric.index).purpose = purpose;
  }

  /// All but the expensive ones.
  [[nodiscard]] std::vector<std::size_t> usual_metrics() const;

  /// These throw an `InputError` that suggests the nearest name.
  [[nodiscard]] std::size_t parameter_index(std::string_view wanted) const;
  [[nodiscard]] std::size_t metric_index(std::string_view wanted) const;
  [[nodiscard]] std::size_t fidelity_index(std::string_view wanted) const;
};

/// Throws an `InputError` unless a cube can have a variable of this name.
void check_own_name(const std::string& name);

/// A name that a sweep has made up. It is in each `Point`, after the model's own.
struct OwnName {
  Parameter parameter;
  Key<double> key;
};

/// What a sweep tells its model once it has been read.
struct Surroundings {
  /// That its paths are relative to.
  std::filesystem::path folder;
  std::vector<OwnName> own_names;
};

/// Values are read to 12 digits.
inline constexpr double largest_seed = 1e12;

struct EvaluatorOptions {
  std::size_t fidelity = Fidelity::analytic;
  /// The only source of randomness: never a cell's position, tile or rank.
  std::uint64_t seed = 0;
  /// Where an event simulation records what happens, if anyone wants to see.
  Timeline* timeline = nullptr;
  Records* records = nullptr;
  /// The metrics that will be read. A model may leave the others unset.
  std::vector<std::size_t> wanted{};

  [[nodiscard]] bool wants(MetricKey metric) const {
    return std::ranges::find(wanted, metric.index) != wanted.end();
  }
};

class Evaluator {
 public:
  virtual ~Evaluator() = default;

  /// Fills in `outcome`, which arrives feasible and sized. No parameter of a stage before
  /// `first_changed_stage` differs from the last call, so work from those stages may be reused.
  virtual void evaluate(const Point& point, int first_changed_stage, Outcome& outcome) = 0;

  /// Where candidates compete, few are kept. This says that only these metrics, and not the
  /// bottleneck, are read after `evaluate`; the rest may then wait for a call of `complete`.
  virtual void judged_by(const std::vector<std::size_t>& /*metrics*/) {}
  virtual void complete(const Point& /*point*/, Outcome& /*outcome*/) {}

  /// See shortcuts.hpp. Each is null where the model has none, and lasts as long as the evaluator.
  virtual ObjectiveBound* bound_on(MetricKey /*objective*/, bool /*maximize*/) { return nullptr; }
  virtual ColumnEvaluator* columns() { return nullptr; }

  /// One for each declared metric. Until the next call, those that list their `reads` are taken
  /// from here and not measured. Empty for none.
  virtual void take_as_measured(const std::vector<double>& /*metrics*/) {}

  /// For calibration: evaluates with these values in place of the profile's, and gives metrics even
  /// for a plan that it predicts does not fit. One evaluator only ever sees one point.
  virtual void evaluate_with(const std::vector<double>& constants, const Point& point,
                             Outcome& outcome);

  /// Of the last evaluation, which had metrics. Only for a model that declares `features`.
  [[nodiscard]] virtual Features features(const Point& /*point*/,
                                          const Outcome& /*outcome*/) const {
    return {};
  }

  /// What the last evaluation found, beyond its metrics.
  [[nodiscard]] virtual Findings findings(const Point& /*point*/,
                                          const Outcome& /*outcome*/) const {
    return {};
  }
};

class Model {
 public:
  virtual ~Model() = default;

  [[nodiscard]] virtual const ModelSpec& spec() const = 0;

  /// Loads the next value of a source parameter. Paths are relative to `folder`.
  virtual void load(std::size_t parameter, const std::string& name_or_path,
                    const std::filesystem::path& folder, InputFiles& files);

  virtual void settle_in(const Surroundings& /*sweep*/) {}

  /// Throws an `InputError` if the parameters given do not go together.
  virtual void check(const Point& /*point*/) const {}

  /// The fidelity for a point when the user names none. A sweep takes the last that any cell asks
  /// for.
  [[nodiscard]] virtual std::size_t default_fidelity(const Point& /*point*/) const {
    return Fidelity::analytic;
  }

  [[nodiscard]] virtual std::unique_ptr<Evaluator> evaluator(
      const EvaluatorOptions& options) const = 0;

  [[nodiscard]] virtual Explanation explain(const Point& /*point*/) const { return {}; }

  /// A rough cost of one evaluation, given what has been loaded.
  [[nodiscard]] virtual double typical_seconds(std::size_t fidelity) const {
    return spec().fidelities.at(fidelity).typical_seconds;
  }

  /// For a model that declares constants: their values at a point.
  [[nodiscard]] virtual ConstantsAt constants_at(const Point& point) const;

  [[nodiscard]] virtual EvidenceAt evidence_at(const Point& /*point*/) const { return {}; }

  /// The constants that a measurement of the network fixes, on the hardware of `point`.
  [[nodiscard]] virtual std::map<std::size_t, double> constants_from(const LinkMeasurement& link,
                                                                     const Point& point) const;

  /// The same, for a model that can also tell where a measurement only bounds a constant.
  [[nodiscard]] virtual LinkReading read_link(const LinkMeasurement& link,
                                              const Point& point) const;
};

}  // namespace isopleth

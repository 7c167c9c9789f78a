// What a model tells `recommend`: the space of sensible plans for a question, which of those are
// worth a simulation, and how to say what was found.
#pragma once

#include <memory>

#include "models/core/plan_probe.hpp"

namespace isopleth {

struct PlanQuestion {
  /// Has all else that the user gave.
  PlanProbe& probe;
  /// At least one.
  std::vector<std::string> gpu_kinds;
  /// Beside a load or a deadline, the most that may be used.
  std::optional<Count> gpus{};
  std::optional<Seconds> deadline{};
};

/// A sweep, less what the user gave.
struct PlanSpace {
  struct Case {
    std::string name;
    Assignments values;
  };
  /// It has either values or cases.
  struct Dimension {
    std::string name;
    std::vector<std::string> values{};
    std::vector<Case> cases{};
  };

  std::vector<std::string> store;
  std::vector<Dimension> axes{}, searched{};
  std::vector<std::string> require{};
  /// A metric. It decides among the `searched` values, and the atlas recommends by it.
  std::string goal{};
  bool maximizes = false;
  /// For the atlas.
  std::vector<std::string> where{};
};

/// A figure by which plans are compared.
struct Trade {
  std::string metric;
  /// With `{}` for a percentage.
  std::string more, less;
  bool more_is_better = false;
};

/// One question's search.
class PlanSearch {
 public:
  virtual ~PlanSearch() = default;

  virtual PlanSpace space() = 0;
  /// From the feasible cells of that space, those to simulate, in the order of their promise.
  virtual std::vector<Candidate> shortlist(std::vector<Candidate> screened) = 0;
  [[nodiscard]] virtual std::size_t most_finalists() const = 0;
  /// What the simulations must give, so that `order` can.
  [[nodiscard]] virtual std::vector<std::string> confirmed_metrics() const = 0;

  /// The less the better. It starts with 0 for a plan that meets the targets, and with 1 for a
  /// miss.
  [[nodiscard]] virtual std::vector<double> order(const Candidate& plan) const = 0;
  /// Simulates it in full, at the load that it is to be shown at.
  virtual Candidate settle(const Candidate& plan) = 0;

  /// Plans of one design differ only in tuning, and are no alternatives to each other.
  [[nodiscard]] virtual std::string design_of(const Candidate& plan) const = 0;
  /// Designs of different families are different answers, such as another GPU or architecture.
  [[nodiscard]] virtual std::string family_of(const Candidate& plan) const = 0;
  [[nodiscard]] virtual std::vector<Trade> trades() const = 0;

  // The rest are in sentences, and take a plan that has been settled.
  virtual std::string describe(const Candidate& plan) = 0;
  /// Its figures with their intervals, and what bounds it.
  virtual std::vector<std::string> account_for(const Candidate& plan) = 0;
  virtual std::string what_must_change(const Candidate& nearest_miss) = 0;
};

struct Planner {
  /// The parameter that names the software, and its values in the order that they are tried.
  std::string software;
  std::vector<std::string> usual_software;
  /// The parameters that it chooses unless they are given.
  std::vector<std::string> chooses;
  /// The columns of the answer.
  std::vector<std::string> metrics;
  /// The choices of a plan that runs wherever what the user gave can, whatever its memory.
  Assignments (*plain_plan)(PlanProbe& probe);
  /// Throws an `InputError` for a question that it cannot take.
  std::unique_ptr<PlanSearch> (*search)(const PlanQuestion& question);
};

/// "25.5 (18.1 to 36)". Each figure is multiplied by `scale`.
std::string with_interval(const Candidate& plan, const std::string& metric,
                          const char* currency = "", double scale = 1);

/// "computing", for a bottleneck that is one of the model's shares of time; else empty.
std::string phrase_for(const ModelSpec& spec, const std::string& bottleneck);

/// The values of a choice: the one that the user gave, or else all of these.
std::vector<Count> unless_given(PlanProbe& probe, std::string_view parameter,
                                std::vector<Count> usual);

/// Leaves out a parameter that the user gave.
void add_choice(std::vector<PlanSpace::Dimension>& dimensions, const PlanProbe& probe,
                const std::string& parameter, const std::vector<std::string>& values);

std::vector<std::string> texts_of(const std::vector<Count>& counts);

}  // namespace isopleth

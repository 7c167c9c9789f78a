// What must hold for every built-in model, around points that between them use all of its features.
#include <algorithm>
#include <cmath>
#include <optional>

#include <gtest/gtest.h>
#include <isopleth/isopleth.hpp>
#include <rapidcheck.h>

#include "models/core/settings.hpp"
#include "models/core/text.hpp"
#include "tests/support/model_cases.hpp"

namespace isopleth::testing {
namespace {

class Bench {
 public:
  explicit Bench(const ModelCase& tested)
      : tested_(tested),
        settings_(builtin_models().find(tested.model).make({}), InputFiles(case_files())) {}

  [[nodiscard]] const ModelSpec& spec() const { return settings_.spec(); }

  /// Nothing if the model refuses the mix.
  std::optional<Outcome> outcome_at(const std::string& words) {
    PointValues point = settings_.fallbacks();
    EvaluatorOptions options{.wanted = spec().usual_metrics()};
    for (const std::string& word : split(words)) {
      if (word == "event") {
        options.fidelity = Fidelity::event;
      } else if (word == "capacity") {
        options.wanted.push_back(spec().metric_index("max_request_rate"));
      } else {
        const auto [name, value] = parse_assignment(word);
        point.give(spec().parameter_index(name),
                   settings_.parse(spec().parameter_index(name), value));
      }
    }
    try {
      settings_.check(point);
    } catch (const InputError&) {
      return std::nullopt;
    }
    Outcome outcome{.metrics = std::vector(spec().metrics.size(), no_value)};
    settings_.model().evaluator(options)->evaluate(point.point(), 0, outcome);
    return outcome;
  }

  /// As "name=value": those that the case lists, every choice, and multiples of the default.
  [[nodiscard]] std::vector<std::string> settings_of(const Parameter& parameter) const {
    std::vector<std::string> found = split(tested_.values);
    std::erase_if(found,
                  [&](const std::string& word) { return !word.starts_with(parameter.name + "="); });
    std::vector<std::string> values =
        parameter.kind == Kind::boolean ? split("true false") : parameter.choices;
    if (parameter.is_number() && !parameter.fallback.empty()) {
      for (const double factor : {0.5, 2.0, 4.0}) {
        const double value = factor * parse_value(parameter, parameter.fallback);
        if (parameter.admits(value))
          values.push_back(join(split(format_value(parameter, value)), ""));
      }
    }
    for (const std::string& value : values) found.push_back(parameter.name + "=" + value);
    return found;
  }

  [[nodiscard]] std::string random_point(const std::vector<std::string>& bases) const {
    std::string words = *rc::gen::elementOf(bases);
    for (int changes = *rc::gen::inRange(0, 7); changes > 0; --changes)
      words += " " + *rc::gen::elementOf(settings_of(*rc::gen::elementOf(spec().parameters)));
    return words;
  }

 private:
  const ModelCase& tested_;
  Settings settings_;
};

bool differ(const Outcome& a, const Outcome& b) {
  const auto is_same = [](double x, double y) {
    return x == y || (std::isnan(x) && std::isnan(y));
  };
  return a.feasible != b.feasible ||
         (a.feasible && !std::ranges::equal(a.metrics, b.metrics, is_same));
}

class EveryModel : public ::testing::TestWithParam<std::size_t> {
 protected:
  const ModelCase& tested = model_cases().at(GetParam());
  Bench bench{tested};
};

TEST_P(EveryModel, HasNoParameterThatChangesNothing) {
  for (const Parameter& parameter : bench.spec().parameters) {
    const auto matters_at = [&](const std::string& base) {
      const Outcome before = bench.outcome_at(base).value();
      EXPECT_TRUE(before.feasible) << base;
      return std::ranges::any_of(bench.settings_of(parameter), [&](const std::string& setting) {
        const std::optional<Outcome> after = bench.outcome_at(fmt::format("{} {}", base, setting));
        return after && differ(before, *after);
      });
    };
    EXPECT_NE(std::ranges::any_of(tested.points, matters_at),
              index_of(split(tested.always_moot), parameter.name).has_value())
        << parameter.name;
  }
}

TEST_P(EveryModel, GivesFiniteAnswersThatAreNotNegativeNorAboveThePeak) {
  EXPECT_TRUE(rc::check([&] {
    const std::string point = bench.random_point(tested.points);
    const std::optional<Outcome> outcome = bench.outcome_at(point);
    if (!outcome || !outcome->feasible) return;
    for (const std::size_t i : bench.spec().usual_metrics()) {
      const std::string& name = bench.spec().metrics[i].name;
      const double value = outcome->metrics[i];
      // No loss is predicted for adapters.
      if (name.starts_with("loss") && point.find("lora_rank=8") != std::string::npos) continue;
      // A trend has either sign, and an athlete with one race has none.
      if (name.ends_with("_trend_s") || name.ends_with("_improvement_percent")) {
        RC_ASSERT(!std::isinf(value));
        continue;
      }
      const bool is_share = name == "mfu" || name.ends_with("_fraction") ||
                            name.ends_with("utilization") || name == "slo_attainment";
      const bool may_be_negative = name == "wind_s" || name == "reduction_percent";
      if (!std::isfinite(value) || (value < 0 && !may_be_negative) ||
          (is_share && value > 1 + 1e-9))
        RC_FAIL(fmt::format("{} is {} at {}", name, value, point));
    }
  }));
}

TEST_P(EveryModel, IsNoSlowerInClosedFormWithMoreBandwidthOrMemory) {
  if (tested.ladders.empty()) GTEST_SKIP() << "it has no hardware";
  std::vector<std::string> bases = tested.points;
  std::erase_if(bases, [](const std::string& point) { return point.ends_with("event"); });
  const std::size_t speed = bench.spec().metric_index(tested.speed);
  const double sign = bench.spec().metrics[speed].unit == "ms" ? -1 : 1;
  EXPECT_TRUE(rc::check([&] {
    const std::string point = bench.random_point(bases);
    double before = -unbounded;
    for (const std::string& rung : split(*rc::gen::elementOf(tested.ladders))) {
      const std::optional<Outcome> outcome = bench.outcome_at(fmt::format("{} {}", point, rung));
      if (!outcome) continue;
      const double now = outcome->feasible ? sign * outcome->metrics[speed] : -unbounded;
      if (now < before - tested.slack * std::abs(before))
        RC_FAIL(
            fmt::format("{} fell from {} to {} at {} {}", tested.speed, before, now, point, rung));
      before = now;
    }
  }));
}

INSTANTIATE_TEST_SUITE_P(Builtin, EveryModel,
                         ::testing::Range<std::size_t>(0, model_cases().size()),
                         [](const auto& test) { return model_cases().at(test.param).model; });

}  // namespace
}  // namespace isopleth::testing

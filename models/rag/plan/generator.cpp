#include "models/rag/plan/generator.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "models/serving/analytic/closed_form.hpp"

namespace isopleth::rag {

ServingSide::ServingSide() {
  for (const Parameter& parameter : serving::declarations().spec.parameters) {
    const bool has_fallback = !parameter.fallback.empty() && parameter.kind != Kind::source;
    fallbacks_.values.push_back(has_fallback ? parse_value(parameter, parameter.fallback)
                                             : no_value);
  }
  fallbacks_.given.resize(fallbacks_.values.size());
}

void ServingSide::load(std::size_t parameter, const std::string& name_or_path,
                       const std::filesystem::path& folder, InputFiles& files) {
  for (const auto& [here, there] : declarations().in.for_serving) {
    if (here == parameter) sources_.load(there, name_or_path, folder, files);
  }
}

PointValues ServingSide::point_for(const Point& point, Count tp) const {
  PointValues values = fallbacks_;
  for (const auto& [here, there] : declarations().in.for_serving)
    values.values[there] = point[Key<double>{here}];
  serving::declarations().in.setup.layout.give_tp(values, tp);
  return values;
}

void ServingSide::explain_formats(Explanation& result, const Point& point, bool as_released) const {
  const PointValues values = point_for(point, 1);
  Explanation theirs;
  serving::declarations().in.setup.formats.explain(
      theirs, (as_released ? fallbacks_ : values).point(), sources_.setup.llm(values.point()));
  for (const auto& [here, there] : declarations().in.for_serving) {
    for (const auto& [parameter, value] : theirs.followed) {
      if (parameter == there) result.followed.push_back({here, value});
    }
    for (const auto& [parameter, because] : theirs.moot) {
      if (parameter == there) result.moot.push_back({here, because});
    }
  }
  result.notes.insert(result.notes.end(), theirs.notes.begin(), theirs.notes.end());
}

Generator::Generator(const ServingSide& side, const Point& point, Count tp)
    : point_(side.point_for(point, tp)),
      cluster_(side.sources(), point_.point()),
      with_percentiles_(serving::make_closed_form(0, {.of_ttft = true})) {
  cluster_.cost_iterations(point_.point());
}

std::unique_ptr<Generator> Generator::make(const ServingSide& side, const Point& point, Count tp,
                                           Bytes small_model_bytes, const Flow& flow) {
  auto made = std::make_unique<Generator>(side, point, tp);
  if (Outcome verdict; made->cluster_.rules_out(made->point_.point(), verdict)) return nullptr;
  made->scenario_ = serving::read_scenario(made->point_.point(), side.sources(), made->cluster_);
  made->scenario_.fleet.memory.cache -= small_model_bytes;
  if (real(made->scenario_.longest_context() + 1) < flow.longest_context()) return nullptr;
  made->find_paces(flow, declarations().in.load.read(point).rate.has_value());
  return made->paces_.empty() ? nullptr : std::move(made);
}

/// The calls become uniform lengths of the same means, in runs so long that their start is nothing.
/// Where long answers follow long prompts, decoding reads more than those means say. An open loop,
/// which must know its saturation, has the same tokens in fewer and longer calls, that read as
/// much.
void Generator::find_paces(const Flow& flow, bool is_open_loop) {
  constexpr Count calls_for_each_client = 1000;
  const ByStage<Demand> demand = flow.demand();
  const double calls = demand[expand].calls + demand[generate].calls;
  const double input = demand[expand].input + demand[generate].input;
  mean_input_ = input / calls;
  if (is_open_loop) merged_ = flow.prompt_of_mean_token() / mean_input_;
  const double output = merged_ * (demand[expand].output + demand[generate].output) / calls;
  const double reach = std::min(1.0, flow.output_deviation() * std::numbers::sqrt3);
  calls_ = scenario_.load.pattern;
  calls_.input = std::llround((1 + reach) * merged_ * input / calls);
  calls_.output = std::max<Count>(1, std::llround((1 + reach) * output));
  calls_.spread = 2 * reach / (1 + reach);
  serving::Scenario loaded = scenario_;
  loaded.load.pattern = calls_;

  const std::unique_ptr<serving::Predictor> closed_form = serving::make_closed_form(0);
  for (Count clients = 1; clients < 2 * scenario_.fleet.engine.max_sequences;
       clients += 1 + clients / 4) {
    loaded.load.clients = clients;
    loaded.load.pattern.requests = calls_for_each_client * clients;
    const serving::Report report = closed_form->serve(loaded);
    if (report.completed == 0) return;
    if (clients == 1)
      longer_prefill_ = (report.ttft.mean - scenario_.front_end) * (1 - 1 / merged_);
    const Pace pace{merged_ * real(clients) / (report.ttft.mean + (output - 1) * report.tpot.mean),
                    report.ttft.mean - longer_prefill_, report.tpot.mean};
    if (paces_.empty() || pace.rate > saturation()) paces_.push_back(pace);
    if (report.limit != serving::Limit::none) return;
  }
}

Pace Generator::at(double rate) const {
  const auto above =
      std::ranges::lower_bound(paces_, std::min(rate, saturation()), {}, &Pace::rate);
  if (above == paces_.begin()) return *above;
  const Pace& below = *(above - 1);
  const double share = std::min(1.0, (rate - below.rate) / (above->rate - below.rate));
  return {rate, std::lerp(below.ttft, above->ttft, share),
          std::lerp(below.tpot, above->tpot, share)};
}

Pace Generator::at_random(double rate, Count replicas) const {
  /// An exponential wait's 99th percentile is this many deviations above its mean.
  const double deviations = std::log(100) - 1;
  serving::Scenario loaded = scenario_;
  loaded.fleet.replicas *= replicas;
  loaded.load = {.pattern = calls_, .is_steady = true, .rate = rate / merged_ * real(replicas)};
  loaded.load.pattern.requests = serving::most_default_requests;
  if (!with_percentiles_->sustains(loaded)) return {rate, unbounded, unbounded};
  const serving::Report report = with_percentiles_->serve(loaded);
  return {.rate = rate,
          .ttft = report.ttft.mean - longer_prefill_,
          .tpot = report.tpot.mean,
          .ttft_deviation = std::max(0.0, report.ttft.p99 - report.ttft.mean) / deviations,
          .tpot_deviation = std::max(0.0, report.tpot.p99 - report.tpot.mean) / deviations};
}

Seconds Generator::idle_ttft(double input) const {
  return std::lerp(scenario_.front_end, paces_.front().ttft, input / mean_input_);
}

}  // namespace isopleth::rag

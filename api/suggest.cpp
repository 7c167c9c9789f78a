#include "api/suggest.hpp"

#include <set>

#include "analysis/draw_distinct.hpp"
#include "analysis/trust/run_choice.hpp"
#include "analysis/trust/typical_plans.hpp"
#include "analysis/trust/varied_constants.hpp"
#include "api/points.hpp"
#include "models/core/model_tools.hpp"
#include "models/core/option_values.hpp"
#include "models/core/output_file.hpp"
#include "models/core/text.hpp"
#include "sweeps/sweep_file.hpp"

namespace isopleth::api {
namespace {

namespace fs = std::filesystem;

/// Two of the usual servers, so that a run can cross the network.
constexpr Count usual_trial_gpus = 16;
constexpr std::size_t most_plans_to_narrow = 48;

class Suggestion {
 public:
  Suggestion(const Context& context, const SuggestQuery& query, Sweep sweep)
      : context_(context),
        query_(query),
        rules_(*sweep.spec().trials),
        question_{.plans = typical_plans(sweep, most_plans_to_narrow, context), .runs = query.runs},
        seed_(sweep.options.seed),
        request_(context.catalog.find(sweep.spec().name), {}) {
    request_.settings = std::move(sweep.settings);
    request_.point = request_.settings.fallbacks();
    for (PointValues& plan : question_.plans) {
      plan.values.resize(spec().parameters.size());
      plan.given.resize(spec().parameters.size());
      std::ignore = model().constants_at(plan.point());
    }
    for (const std::string& name : rules_.answers)
      question_.answers.push_back(spec().metric_index(name));
    if (query.candidates) {
      offer_candidates(*query.candidates);
    } else {
      offer_trials();
    }
    for (const std::string& name : question_.measured.empty() ? rules_.measured : Names{})
      question_.measured.push_back(spec().metric_index(name));
    choice_ = choose_runs(model(), question_, context);
  }

  [[nodiscard]] Rows table() const {
    Rows rows;
    rows.lines.resize(choice_.runs.size());
    const auto add_column = [&](const std::string& header, auto value_for) {
      rows.headings.push_back({header});
      for (std::size_t i = 0; i < rows.lines.size(); ++i)
        rows.lines[i].push_back(value_for(choice_.runs[i]));
    };
    using Run = RunChoice::Run;
    if (std::ranges::any_of(labels_, [](const Label& label) { return !label.id.empty(); }))
      add_column("id", [&](const Run& run) { return text_or_nothing(labels_[run.offer].id); });
    for (std::size_t i = 0; i < spec().parameters.size(); ++i) {
      const auto is_given = [&](const Run& run) { return point_of(run).given[i] != 0; };
      if (std::ranges::none_of(choice_.runs, is_given)) continue;
      add_column(Heading{spec().parameters[i].name, spec().parameters[i].unit}.with_unit(),
                 [&](const Run& run) { return is_given(run) ? cell(i, point_of(run)) : Value{}; });
    }
    for (const std::size_t metric : question_.measured)
      add_column("measured_" + spec().metrics[metric].name, [](const Run&) { return Value{}; });
    add_column("note", [&](const Run& run) { return Value{note_on(run)}; });
    return rows;
  }

  [[nodiscard]] std::vector<std::string> notices() const {
    const auto factor = [](double deviation) { return std::exp(1.645 * deviation); };
    std::vector<std::string> lines;
    if (choice_.runs.size() < query_.runs)
      lines.push_back(
          fmt::format("warning: only {} on offer", counted(choice_.runs.size(), "run")));
    if (unfit_candidates_ > 0)
      lines.push_back(fmt::format("left out {} that cannot run, or that --max-gpus rules out",
                                  counted(unfit_candidates_, "candidate")));
    lines.push_back(fmt::format(
        "in the median of {}, these runs should narrow the constants' part of the 90% interval:",
        counted(question_.plans.size(), "plan")));
    for (std::size_t i = 0; i < rules_.answers.size(); ++i) {
      lines.push_back(fmt::format("  {}, from a factor of {:.2f} either way to {:.2f}",
                                  rules_.answers[i], factor(choice_.before[i]),
                                  factor(choice_.after[i])));
    }
    lines.push_back(
        fmt::format("fill in what you measure, and then: isopleth calibrate {} {} -o ours.toml{}",
                    spec().name, shell_word(query_.output.value_or("TABLE")), starting_profile()));
    return lines;
  }

 private:
  using Names = std::vector<std::string>;
  struct Label {
    TrialSize size;
    std::string id{};
    std::size_t line = 0;
  };

  [[nodiscard]] const Model& model() const { return request_.settings.model(); }
  [[nodiscard]] const ModelSpec& spec() const { return request_.spec(); }
  [[nodiscard]] const PointValues& point_of(const RunChoice::Run& run) const {
    return question_.offers[run.offer].point;
  }

  [[nodiscard]] PointResult result_at(const PointValues& point) const {
    context_.throw_if_stopped();
    PointResult result;
    result.compute(*model().evaluator({.seed = seed_}), spec(), point.point(), 0);
    return result;
  }

  /// A run that is meant to be quick must not be lost to an error in its predicted memory.
  [[nodiscard]] std::optional<TrialSize> size_if_it_runs(const PointValues& trial, Count most_gpus,
                                                         double fullest) const {
    const PointResult result = result_at(trial);
    if (result.status != Status::ok) return std::nullopt;
    const auto fill = index_named(spec().metrics, spec().fill_metric);
    const TrialSize size = rules_.size_of(result.outcome);
    if (size.gpus > real(most_gpus) || (fill && result.outcome.metrics[*fill] > fullest))
      return std::nullopt;
    return size;
  }

  void offer_trials() {
    constexpr double fullest = 0.85;
    constexpr double seconds_to_start = 60;
    const Count most_gpus = query_.most_gpus.value_or(usual_trial_gpus);
    std::vector<PointValues> trials;
    std::set<std::string> seen;
    for (const PointValues& plan : question_.plans) {
      for (PointValues& trial :
           rules_.shrink({model(), plan, result_at(plan).outcome, most_gpus})) {
        std::string key;
        for (const double value : trial.values) key += exact_number(value) + " ";
        if (seen.insert(key).second) trials.push_back(std::move(trial));
      }
    }
    const std::size_t most = std::max(query_.runs, affordable_evaluations(model(), {}) / 64);
    for (const Index i : draw_distinct(trials.size(), trials.size(), seed_)) {
      if (labels_.size() == std::max<std::size_t>(most, 100)) break;
      const std::optional<TrialSize> size = size_if_it_runs(trials[i], most_gpus, fullest);
      if (!size) continue;
      labels_.push_back({*size});
      question_.offers.push_back({trials[i], size->gpus * (seconds_to_start + size->duration)});
    }
    if (labels_.empty())
      throw InputError("no run like the sweep's plans fits on {}; raise --max-gpus",
                       counted(static_cast<Index>(most_gpus), "GPU"));
  }

  /// Rows are read as `calibrate` will read them, under the sweep's profile.
  void offer_candidates(const std::string& path) {
    if (const auto profile = index_named(spec().parameters, "profile");
        profile && question_.plans.front().given[*profile] != 0)
      request_.point.give(*profile, question_.plans.front().values[*profile]);
    InputFiles files;
    const Table table = parse_points(files.read(path), request_.spec(), query_.keep);
    const PointColumns columns = columns_of(table, path);
    const PointTable points(request_, columns, query_.keep);
    for (std::size_t i = 0; i < spec().metrics.size(); ++i) {
      if (index_named(table.columns, "measured_" + spec().metrics[i].name))
        question_.measured.push_back(i);
    }
    const auto id = index_named(table.columns, "id");
    PointValues point = request_.point;
    for (std::size_t row = 0; row < table.rows.size(); ++row) {
      points.move_to(row, point);
      const auto size =
          size_if_it_runs(point, query_.most_gpus.value_or(std::numeric_limits<Count>::max()), 1);
      if (!size) continue;
      labels_.push_back({*size, id ? table.rows[row].cells[*id] : "", table.rows[row].line});
      question_.offers.push_back({point});
    }
    unfit_candidates_ = table.rows.size() - labels_.size();
    if (labels_.empty())
      throw InputError("{}: no row can run{}; `isopleth eval {} --points` says why", path,
                       query_.most_gpus ? " within --max-gpus" : "", spec().name);
  }

  /// A path is made absolute, so that the table can be kept anywhere.
  [[nodiscard]] Value cell(std::size_t parameter, const PointValues& point) const {
    const Parameter& declared = request_.settings.parameters()[parameter];
    const double value = point.values[parameter];
    if (declared.kind != Kind::source) return value_of(declared, value);
    std::string name = format_value(declared, value);
    const fs::path beside_sweep = fs::path(query_.source.path).parent_path() / name;
    for (const InputFile& file : request_.settings.files_behind(parameter, value)) {
      if (file.is_builtin()) continue;
      const std::string origin = fs::path(file.origin).lexically_normal();
      const bool is_beside = origin.starts_with(beside_sweep.lexically_normal().string());
      return fs::weakly_canonical(fs::absolute(is_beside ? beside_sweep : fs::path(name))).string();
    }
    return name;
  }

  [[nodiscard]] std::string note_on(const RunChoice::Run& run) const {
    const Label& label = labels_[run.offer];
    std::string note = label.line > 0 ? fmt::format("Line {}: ", label.line) : "";
    note += counted(static_cast<Index>(label.size.gpus), "GPU");
    if (std::isfinite(label.size.duration))
      note += " for " + readable_duration(std::max(1.0, label.size.duration));
    return note + (run.pins.empty() ? ". It adds nothing to the others."
                                    : fmt::format(". It pins down {}.", join(run.pins, ", ")));
  }

  /// Given on the command line, it also hands on its evidence.
  [[nodiscard]] std::string starting_profile() const {
    const auto profile = index_named(spec().parameters, "profile");
    const PointValues& first = point_of(choice_.runs.front());
    if (!profile || first.given[*profile] == 0) return "";
    return " " + as_argument("profile", std::get<std::string>(cell(*profile, first)));
  }

  const Context& context_;
  const SuggestQuery& query_;
  const TrialRules& rules_;
  RunQuestion question_;
  std::uint64_t seed_;
  PointRequest request_;
  /// For each offer.
  std::vector<Label> labels_;
  std::size_t unfit_candidates_ = 0;
  RunChoice choice_;
};

std::string csv_of(const Rows& rows) {
  std::string text = join(names_of(rows.headings), ",") + '\n';
  for (const std::vector<Value>& line : rows.lines) {
    std::vector<std::string> cells(line.size());
    std::ranges::transform(line, cells.begin(), csv_text);
    text += join(cells, ",") + '\n';
  }
  return text;
}

}  // namespace

void SuggestQuery::set_limits(const std::optional<std::string>& count,
                              const std::optional<std::string>& gpus) {
  constexpr double most_runs = 100;
  if (count) runs = static_cast<std::size_t>(whole_number("--runs", *count, 1, most_runs));
  if (gpus) most_gpus = static_cast<Count>(whole_number("--max-gpus", *gpus, 1, 1 << 24));
}

Answer suggest(const Context& context, const SuggestQuery& query, RowSink& rows) {
  if (!query.keep.empty() && !query.candidates) throw InputError("--keep goes with --candidates");
  if (query.source.fidelity.value_or("analytic") != "analytic")
    throw InputError("suggest works in closed form; leave out --fidelity");
  std::error_code ignored;
  if (query.output && fs::is_regular_file(*query.output, ignored) &&
      !fs::is_empty(*query.output, ignored))
    throw InputError(
        "-o {}: that file exists, and may hold measurements; delete it, or choose "
        "another name",
        *query.output);
  Sweep sweep = read_sweep(query.source, context.catalog);
  if (sweep.spec().trials == nullptr)
    throw InputError("{} has no runs to suggest; training and serving have", sweep.spec().name);
  const Suggestion suggestion(context, query, std::move(sweep));
  const Rows table = suggestion.table();
  if (query.output) write_output(*query.output, csv_of(table), "measured_");
  rows.begin(table.headings);
  for (const std::vector<Value>& line : table.lines) rows.add(line);
  return {.notices = suggestion.notices()};
}

}  // namespace isopleth::api

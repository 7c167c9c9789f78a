#include "api/calibration.hpp"

#include <cmath>
#include <ranges>

#include "analysis/calibration/evidence_of_fit.hpp"
#include "api/measured_runs.hpp"
#include "models/core/model_tools.hpp"
#include "models/core/output_file.hpp"
#include "models/core/overwrite.hpp"
#include "models/core/text.hpp"
#include "models/machine/profile.hpp"
#include "models/readers/json_rows.hpp"
#include "models/readers/logged_runs.hpp"

namespace isopleth::api {
namespace {

/// Everything that was measured.
struct Measurements {
  std::vector<MeasuredRun> runs;
  /// The constants that logs show, and the tool behind each.
  LoggedConstants known;
  std::map<std::size_t, std::string> tools;
  std::vector<std::string> sources;
  /// The logs of one tool are the rows of one table.
  std::map<const LogReader*, std::size_t> tables_of_logs;
};

/// The runs in the log, if it has any.
Table add_log(Measurements& measured, const LogReader& reader, const InputFile& file,
              PointRequest& request, const Context& context, const CalibrationQuery& query) {
  Table runs;
  LoggedConstants constants;
  std::vector<std::string> notices;
  reader.read({file, request, query.only, notices, runs, constants});
  std::ranges::for_each(notices, context.notify);
  for (const auto& [constant, logged] : constants) {
    measured.tools.emplace(constant, reader.name);
    if (keep_logged(measured.known, constant, logged)) continue;
    context.notify(fmt::format("{}: its {} of {:.3g} gives way to an earlier log's", file.origin,
                               request.spec().constants[constant].name, logged.value));
  }
  return runs;
}

void add_file(Measurements& measured, const InputFile& file, PointRequest& request,
              const Context& context, const CalibrationQuery& query) {
  const std::vector<const LogReader*>& readers = request.spec().log_readers;
  const auto reader =
      std::ranges::find_if(readers, [&](const LogReader* one) { return one->recognises(file); });
  const bool is_log = reader != readers.end();
  Table table = is_log ? add_log(measured, **reader, file, request, context, query)
                       : parse_points(file, request.spec(), query.keep);
  if (!is_log) at(file.origin, [&] { keep_only(table, query.only); });
  measured.sources.push_back(std::filesystem::path(file.origin).filename());
  if (is_log && table.columns.empty()) return;
  std::size_t number = measured.sources.size();
  if (is_log) number = measured.tables_of_logs.emplace(*reader, number).first->second;
  for (MeasuredRun& run : read_measured_runs(request, table, file.origin,
                                             is_log ? std::vector<std::string>{} : query.keep)) {
    run.table = number;
    measured.runs.push_back(std::move(run));
  }
}

/// A constant that a log fixed varies alone, by about what repeats of such a measurement differ.
void fix_in_covariance(Covariance& covariance, std::size_t constant) {
  constexpr double repeatability = 0.03;
  for (std::size_t i = covariance.entries.size(); i-- > 0;) {
    if (covariance.entries[i].constant != constant) continue;
    const auto place = static_cast<std::ptrdiff_t>(i);
    covariance.entries.erase(covariance.entries.begin() + place);
    covariance.rows.erase(covariance.rows.begin() + place);
    for (std::vector<double>& row : covariance.rows | std::views::drop(place))
      row.erase(row.begin() + place);
  }
  covariance.entries.push_back({.constant = constant});
  covariance.rows.emplace_back(covariance.entries.size(), 0.0).back() =
      repeatability * repeatability;
}

/// What the starting profile set stays, under what has now been found.
std::string profile_text(PointRequest& request, const Measurements& measured,
                         const Calibration& calibration, const std::string& description) {
  const ModelSpec& spec = request.spec();
  const std::size_t parameter = spec.parameter_index("profile");
  Profile profile =
      request.point.given[parameter] != 0
          ? Profile(
                request.settings.files_behind(parameter, request.point.values[parameter]).back(),
                spec)
          : Profile();
  Evidence evidence = evidence_of_fit(spec, calibration, profile.evidence());
  for (const auto& [constant, logged] : measured.known) {
    profile.drop_factors(constant);
    profile.set(
        {}, constant, logged.value,
        (logged.is_fixed ? "measured by " : "only bounded by ") + measured.tools.at(constant));
    if (logged.is_fixed) fix_in_covariance(evidence.covariance, constant);
  }
  for (const FittedConstant& fitted : calibration.constants) {
    if (!calibration.has_factors) profile.drop_factors(fitted.constant);
    profile.set(fitted.scope, fitted.constant, fitted.value,
                fitted.is_pinned ? "" : "not pinned down by the data");
  }
  profile.set_evidence(std::move(evidence));
  return profile.text(spec, description);
}

std::string name_of(const FittedConstant& fitted, const ModelSpec& spec) {
  return fitted.scope.name_of(spec.constants[fitted.constant]);
}

void add_sections(Answer& answer, const ModelSpec& spec, const Measurements& measured,
                  const Calibration& calibration) {
  const auto percent = [](const Errors& errors) {
    return std::isnan(errors.mean)
               ? "-"
               : fmt::format("{:.1f}% ({:.1f}%)", 100 * errors.mean, 100 * errors.median);
  };
  Lines errors = {{"metric", "rows", "before", "fitted, in-sample", "cross-validated"}};
  for (const MetricErrors& metric : calibration.errors) {
    errors.push_back({spec.metrics[metric.metric].name, std::uint64_t{metric.rows},
                      percent(metric.at_start), percent(metric.fitted),
                      percent(metric.cross_validated)});
  }
  if (errors.size() > 1) answer.add_section("Mean (and median) absolute error", errors);
  Lines pinned = {{"constant", "from", "to", "give or take"}};
  Lines bounded;
  for (const auto& [constant, logged] : measured.known) {
    const std::string& name = spec.constants[constant].name;
    if (logged.is_fixed) {
      pinned.push_back({name, {}, logged.value, measured.tools.at(constant)});
    } else {
      bounded.push_back({name, logged.value});
    }
  }
  answer.add_section("Only bounded by a log, and started at", bounded);
  for (const FittedConstant& fitted : calibration.constants) {
    if (fitted.is_pinned)
      pinned.push_back({name_of(fitted, spec), fitted.start, fitted.value,
                        fmt::format("{:.0f}%", 100 * fitted.uncertainty)});
  }
  if (pinned.size() > 1) answer.add_section("Pinned down by the data", pinned);

  constexpr double noticeable = 0.05;
  Lines moved;
  std::vector<std::string> unmoved;
  for (const FittedConstant& fitted : calibration.constants) {
    if (fitted.is_pinned) continue;
    if (std::abs(fitted.value / fitted.start - 1) > noticeable) {
      moved.push_back({name_of(fitted, spec), fitted.start, fitted.value});
    } else {
      unmoved.push_back(name_of(fitted, spec));
    }
  }
  answer.add_section("Not pinned down, but moved together: others could explain the runs as well",
                     moved);
  answer.add_texts("Not pinned down, and left where they started", unmoved, Section::Form::words);
}

void add_outliers(Answer& answer, const ModelSpec& spec, const std::vector<MeasuredRun>& runs,
                  const std::vector<Outlier>& outliers) {
  constexpr std::size_t most_warnings = 10;
  std::vector<std::string> places;
  std::vector<std::string> ids;
  for (const auto& [index, metric, predicted] : outliers) {
    const MeasuredRun& run = runs[index];
    const double measured = run.measured.at(metric);
    if (!index_of(places, run.place)) {
      places.push_back(run.place);
      if (!run.id.empty()) ids.push_back(run.id);
    }
    if (places.size() > most_warnings) continue;
    answer.notices.push_back(fmt::format(
        "warning: {}{} looks like an outlier and is left out: its {} of {} is {} times the {} that "
        "the other rows predict",
        run.place, run.id.empty() ? "" : " (" + run.id + ")", spec.metrics[metric].name,
        readable_number(measured), readable_number(measured / predicted),
        readable_number(predicted)));
  }
  if (places.size() > most_warnings) {
    answer.notices.push_back(
        fmt::format("warning: so are {} more rows; --format json lists them all",
                    places.size() - most_warnings));
  }
  answer.add({{{"outlying_rows"}, std::uint64_t{places.size()}}});
  answer.add_details({{{"outliers"}, text_or_nothing(join(places, "; "))},
                      {{"outlier_ids"}, text_or_nothing(join(ids, "; "))}});
}

Answer report_fit(const ModelSpec& spec, const std::string& output, const Measurements& measured,
                  const Calibration& calibration) {
  std::vector<std::string> unpinned;
  for (const FittedConstant& fitted : calibration.constants) {
    if (!fitted.is_pinned) unpinned.push_back(name_of(fitted, spec));
  }
  const std::string left_out = calibration.left_out_groups ? spec.held_out_name : "rows";
  Answer answer;
  answer.fields = {
      {{"profile"}, output},
      {{"rows"}, std::uint64_t{measured.runs.size()}},
      {{"left_out"}, text_or_nothing(calibration.folds > 0 ? left_out : "")},
      {{"folds"}, std::uint64_t{calibration.folds}},
      {{"cross_validated_error"},
       calibration.errors.empty() ? no_value : calibration.errors.front().cross_validated.mean},
      {{"rows_predicted_infeasible"}, std::uint64_t{calibration.predicted_infeasible.size()}}};
  add_outliers(answer, spec, measured.runs, calibration.outliers);
  add_sections(answer, spec, measured, calibration);
  for (const MetricErrors& errors : calibration.errors) {
    const std::string& metric = spec.metrics[errors.metric].name;
    answer.add_details({{{metric + "_error_before"}, errors.at_start.mean},
                        {{metric + "_error_fitted"}, errors.fitted.mean},
                        {{metric + "_error_cross_validated"}, errors.cross_validated.mean},
                        {{metric + "_median_cross_validated"}, errors.cross_validated.median}});
  }
  answer.add_details({{{"not_pinned"}, text_or_nothing(join(unpinned, " "))}});
  constexpr double failed_fit = 0.25;
  for (const MetricErrors& errors : calibration.errors) {
    if (errors.fitted.median < failed_fit) continue;
    answer.notices.push_back(fmt::format(
        "warning: {} is still {:.0f}% off after the fit; check the table's units and parameters",
        spec.metrics[errors.metric].name, 100 * errors.fitted.median));
  }
  if (!calibration.predicted_infeasible.empty()) {
    answer.notices.push_back(fmt::format(
        "warning: the model says that {} would not fit, first at {}; they were used all the same",
        counted(calibration.predicted_infeasible.size(), "measured run"),
        calibration.predicted_infeasible.front()));
  }
  return answer;
}

}  // namespace

Answer calibrate(const Context& context, const CalibrationQuery& query) {
  PointRequest request = request_for(context, query.point);
  if (request.spec().constants.empty())
    throw InputError("{} has no constants to calibrate", request.spec().name);
  if (query.paths.empty()) throw InputError("calibrate needs a table or a log");
  Measurements measured;
  InputFiles files(query.files);
  for (const std::string& path : query.paths)
    add_file(measured, files.read(path), request, context, query);
  refuse_to_overwrite("-o", query.output, paths_of(files));
  refuse_to_overwrite("-o", query.output, paths_of(request.settings.files()));
  const Calibration calibration = isopleth::calibrate(request.settings.model(), measured.runs,
                                                      measured.known, query.fitting, context);
  const std::string description =
      query.description.value_or("Fitted to " + join(measured.sources, ", "));
  write_output(query.output, profile_text(request, measured, calibration, description),
               Profile::signature);
  return report_fit(request.spec(), query.output, measured, calibration);
}

}  // namespace isopleth::api

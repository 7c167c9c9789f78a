#include "api/points.hpp"

#include <algorithm>
#include <map>

#include "api/exported_points.hpp"
#include "models/core/overflow.hpp"
#include "models/core/text.hpp"
#include "models/core/units.hpp"

namespace isopleth::api {
namespace {

/// An evaluator for each fidelity and set of files, since changing those costs most.
class RowEvaluator {
 public:
  RowEvaluator(const PointRequest& request, const PointTable& table)
      : request_(request), table_(table), point_(request.point) {}

  const PointResult& evaluate(std::size_t row) {
    constexpr std::size_t most_evaluators = 64;
    table_.move_to(row, point_);
    const Model& model = request_.settings.model();
    table_.read_source_key(row, key_);
    if (!request_.names_fidelity)
      key_.push_back(static_cast<std::int64_t>(model.default_fidelity(point_.point())));
    if (evaluators_.size() > most_evaluators) evaluators_.clear();
    Staged& staged = evaluators_[key_];
    if (!staged.evaluator) staged.evaluator = model.evaluator(request_.options_at(point_));
    const bool is_fresh = !staged.last_row || staged.result.status == Status::failed;
    staged.result.compute(*staged.evaluator, model.spec(), point_.point(),
                          is_fresh ? 0 : table_.first_changed_stage(*staged.last_row, row));
    staged.last_row = row;
    return staged.result;
  }

 private:
  struct Staged {
    std::unique_ptr<Evaluator> evaluator;
    std::optional<std::size_t> last_row;
    PointResult result;
  };

  const PointRequest& request_;
  const PointTable& table_;
  PointValues point_;
  std::vector<std::int64_t> key_;
  std::map<std::vector<std::int64_t>, Staged> evaluators_;
};

void evaluate_rows(const Context& context, PointRequest& request, const PointColumns& columns,
                   const std::vector<std::string>& keep, const VisitResult& visit) {
  constexpr std::size_t most_between_reports = 256;
  const PointTable table(request, columns, keep);
  if (columns.rows == 0) return;
  RowEvaluator evaluator(request, table);
  ProgressMeter progress(context.on_progress, columns.rows);
  for (std::size_t row = 0, next_report = 0; row < columns.rows; ++row) {
    // A row may take nanoseconds or minutes, and reading the clock costs as much as a quick one.
    if (row == next_report) {
      context.throw_if_stopped();
      progress.show();
      next_report += progress.count_in(0.01, most_between_reports);
    }
    visit(row, evaluator.evaluate(row));
    progress.advance(1);
  }
}

}  // namespace

PointRequest request_for(const Context& context, const PointQuery& query) {
  PointRequest request(context.catalog.find(query.model), query.assignments);
  request.options.seed = query.seed;
  for (const std::string& name : split(join(query.with, ","), ","))
    request.options.wanted.push_back(
        at("--with", [&] { return request.spec().metric_index(name); }));
  if (query.fidelity) request.name_fidelity(*query.fidelity);
  return request;
}

void PointResult::compute(Evaluator& evaluator, const ModelSpec& spec, const Point& point,
                          int first_changed_stage) {
  if (first_changed_stage == 0) outcome.metrics.assign(spec.metrics.size(), no_value);
  outcome.feasible = true;
  try {
    evaluator.evaluate(point, first_changed_stage, outcome);
    status = outcome.feasible ? Status::ok : Status::infeasible;
    for (std::size_t i = 0; outcome.feasible && i < spec.metrics.size(); ++i) {
      if (overflows(outcome.metrics[i]))
        throw std::overflow_error(describe_overflow(spec.metrics[i]));
    }
  } catch (const std::exception& error) {
    status = Status::failed;
    failure = dynamic_cast<const std::bad_alloc*>(&error) != nullptr
                  ? "there is not enough memory for it"
                  : error.what();
    is_bad_input = dynamic_cast<const InputError*>(&error) != nullptr;
  }
}

std::string_view PointResult::reason(const ModelSpec& spec) const {
  if (exported_reason) return *exported_reason;
  if (status == Status::infeasible) return spec.reasons.at(outcome.reason).name;
  return status == Status::failed ? std::string_view(failure) : "";
}

std::string_view PointResult::bottleneck(const ModelSpec& spec) const {
  if (status != Status::ok || spec.bottlenecks.empty()) return "";
  return spec.bottlenecks.at(outcome.bottleneck);
}

std::vector<Field> PointResult::fields(const ModelSpec& spec) const {
  std::vector<Field> all = {{{"status"}, std::string(name_of(status))},
                            {{"reason"}, text_or_nothing(std::string(reason(spec)))},
                            {{"bottleneck"}, text_or_nothing(std::string(bottleneck(spec)))}};
  for (std::size_t i = 0; i < spec.metrics.size(); ++i) {
    all.push_back({{spec.metrics[i].name, spec.metrics[i].unit},
                   status == Status::ok ? outcome.metrics[i] : no_value});
  }
  return all;
}

void evaluate_points(const Context& context, PointRequest& request, const PointColumns& columns,
                     const std::vector<std::string>& keep, const VisitResult& visit) {
  if (!is_export(columns)) return evaluate_rows(context, request, columns, keep, visit);
  const ExportedPoints exported(context, request, columns, keep);
  std::size_t next = 0;
  const auto repeat_verdicts_before = [&](std::size_t row) {
    for (; next < row; ++next)
      visit(next, {.status = exported.status(next), .exported_reason = exported.reason(next)});
  };
  evaluate_rows(context, request, exported.points(), {},
                [&](std::size_t point, const PointResult& result) {
                  repeat_verdicts_before(exported.row_of(point));
                  visit(next++, result);
                });
  repeat_verdicts_before(columns.rows);
}

void evaluate_file(const Context& context, const PointQuery& query, const PointsFile& file,
                   RowSink& rows) {
  PointRequest request = request_for(context, query);
  const ModelSpec& spec = request.spec();
  InputFiles files;
  const Table table = parse_points(files.read(file.path), spec, file.keep);
  const PointColumns columns = columns_of(table, file.path);

  // An export's results give way to the new ones.
  std::vector<std::pair<std::size_t, bool>> repeated;
  std::vector<Heading> headings;
  for (std::size_t i = 0; i < table.columns.size(); ++i) {
    const std::string& name = table.columns[i].name;
    if (is_export(columns) && is_result(name, spec)) continue;
    const bool may_be_number = is_export(columns)
                                   ? !is_remark(name)
                                   : index_named(spec.parameters, name) || is_measurement(name);
    repeated.emplace_back(i, may_be_number && !file.repeats_text);
    headings.push_back({table.columns[i].header});
  }
  for (const Field& field : PointResult{.status = Status::pending}.fields(spec))
    headings.push_back(field.heading);
  rows.begin(headings);
  evaluate_points(
      context, request, columns, file.keep, [&](std::size_t row, const PointResult& result) {
        std::vector<Value> values;
        for (const auto& [column, may_be_number] : repeated) {
          const std::string& cell = table.rows[row].cells[column];
          const std::optional<double> number = may_be_number ? parse_number(cell) : std::nullopt;
          values.push_back(number ? Value(*number) : text_or_nothing(cell));
        }
        for (Field& field : result.fields(spec)) values.push_back(std::move(field.value));
        rows.add(values);
      });
}

}  // namespace isopleth::api

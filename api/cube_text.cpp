#include "api/cube_text.hpp"

#include <algorithm>
#include <numeric>

#include "analysis/eval_command.hpp"
#include "analysis/goal.hpp"
#include "analysis/staleness.hpp"
#include "models/core/text.hpp"
#include "sweeps/requirement.hpp"

namespace isopleth::api {
namespace {

Index total(const StatusCounts& counts) {
  return std::accumulate(counts.begin(), counts.end(), Index{0});
}

std::string abridged_values(const CubeAxis& axis) {
  constexpr std::size_t most_shown = 8;
  std::vector<std::string> texts;
  for (std::size_t i = 0; i < axis.values.size(); ++i) {
    const bool is_shown = axis.values.size() <= most_shown || i < 3 || i + 2 >= axis.values.size();
    if (is_shown)
      texts.push_back(axis.is_number() ? fmt::format("{:.6g}", axis.values[i])
                                       : format_value(axis, axis.values[i]));
    if (!is_shown && i == 3) texts.emplace_back("...");
  }
  return fmt::format("{} {}", join(texts, ", "), axis.unit);
}

/// Each sentence once. One that is not true of all the plans says of which it is.
std::vector<std::string> caveats_by_plan(const std::vector<std::vector<std::string>>& plans) {
  std::vector<std::string> lines;
  for (const std::vector<std::string>& plan : plans) {
    for (const std::string& sentence : plan) {
      std::vector<std::string> numbers;
      for (std::size_t i = 0; i < plans.size(); ++i) {
        if (index_of(plans[i], sentence)) numbers.push_back(std::to_string(i + 1));
      }
      const std::string line = numbers.size() == plans.size()
                                   ? sentence
                                   : fmt::format("Plan {}: {}", join(numbers, ", "), sentence);
      if (!index_of(lines, line)) lines.push_back(line);
    }
  }
  return lines;
}

}  // namespace

CellColumns::CellColumns(const Scan& scan, bool only_ok)
    : scan_(scan), only_ok_(only_ok), order_(scan.rank()) {
  std::iota(order_.begin(), order_.end(), 0);
  const std::vector<CubeVariable>& variables = scan.cube().layout().variables;
  for (const Role role : {Role::best, Role::input, Role::outcome, Role::metric}) {
    for (std::size_t i = 0; i < variables.size(); ++i) {
      if (variables[i].role == role) order_.push_back(scan.stored(i));
    }
  }
}

std::vector<Heading> CellColumns::headings() const {
  std::vector<Heading> headings;
  headings.reserve(order_.size());
  for (const std::size_t i : order_) {
    const bool is_verdict =
        i == scan_.stored(CubeLayout::status) || i == scan_.stored(CubeLayout::reason);
    headings.push_back(
        {scan_.variables()[i].name, scan_.variables()[i].unit, only_ok_ && is_verdict});
  }
  return headings;
}

std::vector<Value> CellColumns::values(const Row& row) const {
  std::vector<Value> values;
  values.reserve(order_.size() + 2);  // Callers add a column or two.
  for (const std::size_t i : order_) {
    const Variable& variable = scan_.variables()[i];
    // In every category but status, code 0 stands for no value.
    const bool is_unset =
        variable.kind == Kind::choice && i > scan_.stored(CubeLayout::status) && row[i] == 0;
    if (is_unset) {
      values.emplace_back();
    } else {
      values.push_back(variable.is_float32 ? Value(static_cast<float>(row[i]))
                                           : value_of(variable, row[i]));
    }
  }
  return values;
}

void add_plans(Answer& answer, RowSink& rows, const Scan& scan, std::span<const Index> cells,
               PlanTrust& trust, const std::vector<ExtraColumn>& extras) {
  constexpr std::size_t most_commands = 5;
  const CellColumns columns(scan, true);
  std::vector<Heading> headings = columns.headings();
  std::ranges::copy(trust.interval_headings(), std::back_inserter(headings));
  for (const ExtraColumn& extra : extras) headings.push_back(extra.heading);
  headings.push_back({.name = "caveats", .is_detail = true});
  headings.push_back({.name = "command", .is_detail = true});
  rows.begin(headings);
  std::vector<std::string> commands;
  std::vector<std::vector<std::string>> caveats;
  std::size_t plan = 0;
  scan.for_each_row_at(cells, [&](const Row& row) {
    std::vector<Value> values = columns.values(row);
    const PlanTrust::Found found = trust.of(row);
    for (const double end : found.interval_ends) values.emplace_back(static_cast<float>(end));
    for (const ExtraColumn& extra : extras)
      values.push_back(plan < extra.values.size() ? extra.values[plan] : Value{});
    ++plan;
    values.push_back(text_or_nothing(join(found.caveats, " ")));
    if (caveats.size() < most_commands) caveats.push_back(found.caveats);
    const std::string command = command_to_explain(scan, row);
    values.push_back(text_or_nothing(command));
    if (!command.empty() && commands.size() < most_commands) commands.push_back(command);
    rows.add(values);
  });
  answer.add_texts(cells.size() > most_commands
                       ? fmt::format("Caveats of the first {}", most_commands)
                       : "Caveats",
                   caveats_by_plan(caveats), Section::Form::sentences);
  std::string title = cells.size() == 1 ? "To explain it:" : "To explain each, in order:";
  if (cells.size() > most_commands)
    title = fmt::format("To explain the first {} (--format csv has all):", most_commands);
  answer.add_texts(title, commands, Section::Form::commands);
}

std::vector<Heading> LineColumns::headings() const {
  std::vector<Heading> headings;
  for (std::size_t axis = 0; axis < scan_.rank(); ++axis) {
    if (axis != along_)
      headings.push_back({scan_.variables()[axis].name, scan_.variables()[axis].unit});
  }
  return headings;
}

void LineColumns::start_row(const Row& row, std::vector<Value>& values) const {
  values.clear();
  for (std::size_t axis = 0; axis < scan_.rank(); ++axis) {
    if (axis != along_) values.push_back(value_of(scan_.variables()[axis], row[axis]));
  }
}

std::vector<Field> count_fields(const StatusCounts& counts) {
  std::vector<Field> fields = {{{"cells"}, total(counts)}};
  for (const Status status : {Status::ok, Status::infeasible, Status::failed, Status::pending}) {
    fields.push_back({{std::string(name_of(status))}, count_of(counts, status)});
  }
  return fields;
}

Lines axis_lines(const std::vector<CubeAxis>& axes) {
  Lines lines;
  for (const CubeAxis& axis : axes)
    lines.push_back({axis.name, Index{axis.values.size()}, abridged_values(axis)});
  return lines;
}

void add_setup(Answer& answer, const CubeLayout& layout) {
  const Provenance& provenance = layout.provenance;
  std::vector<std::string> resolved;
  resolved.reserve(provenance.resolved.size());
  for (const auto& [name, value] : provenance.resolved)
    resolved.push_back(as_argument(name, value));
  Lines files;
  for (const auto& [origin, hash] : provenance.input_files) files.push_back({origin, hash});

  answer.add_texts("Stored", names_of(layout.variables), Section::Form::words);
  answer.add_texts("Fixed, defaults included", resolved, Section::Form::words);
  answer.add_section("Input files and their SHA-256", files);
  answer.add_texts("Assumptions", provenance.assumptions, Section::Form::sentences);
}

void note_exclusions(Answer& answer, const Tally& tally) {
  const Index cells = total(tally.counts);
  if (tally.admitted == 0) {
    answer.notices.push_back(fmt::format("no feasible plan among {}:", counted(cells, "cell")));
    std::vector<Limit> limits = tally.limits;
    std::ranges::stable_sort(limits, std::greater{}, &Limit::cells);
    for (const Limit& limit : limits) {
      if (limit.cells == 0) break;
      const std::string nearest = describe_shortfall(limit.nearest, limit.unit);
      answer.notices.push_back(
          fmt::format("  in {}, {}{}", counted(limit.cells, "cell"), limit.meaning,
                      nearest.empty() ? "" : fmt::format(" (the nearest has {})", nearest)));
    }
  }
  if (!tally.misses.nearest.empty())
    answer.notices.push_back("the nearest miss is " + tally.misses.nearest);
  if (tally.misses.cells > 0) {
    answer.notices.push_back(
        fmt::format("left out {} without {}; --include-misses lets such plans compete",
                    counted(tally.misses.cells, "feasible plan"), tally.misses.condition));
  }
  for (const Status status : {Status::failed, Status::pending}) {
    const Index count = count_of(tally.counts, status);
    if (count == 0) continue;
    answer.notices.push_back(
        fmt::format("warning: {} of {} {}, with no values; see `isopleth info`",
                    readable_number(static_cast<double>(count)), counted(cells, "cell"),
                    status == Status::failed ? "failed" : "are pending"));
  }
}

void note_what_has_changed(Answer& answer, const Cube& cube, const Catalog& catalog) {
  const Provenance& made = cube.layout().provenance;
  for (const std::string& reason : why_stale(made, catalog))
    answer.notices.push_back(
        fmt::format("warning: {}, so the eval commands may give other answers", reason));
  if (goal_for(cube.layout(), Purpose::requirement) || !index_named(catalog.entries(), made.model))
    return;
  const std::unique_ptr<Model> model = catalog.find(made.model).make({});
  if (const auto metrics = requirement_metrics(model->spec()); !metrics.empty()) {
    answer.notices.push_back(
        fmt::format("warning: the cube does not store {}, so a plan that misses it may win; run "
                    "the sweep again",
                    model->spec().metrics[metrics.front()].name));
  }
}

void note_failures(Answer& answer, const Cube& cube) {
  for (const Failure& failure : cube.failures(1)) {
    answer.notices.push_back(fmt::format(
        "warning: the model failed in {}, first with: {}\n--retry-failed computes those cells "
        "again",
        counted(count_of(cube.summary().counts, Status::failed), "cell"), failure.message));
  }
}

}  // namespace isopleth::api

#include "api/cube_text.hpp"
#include "api/questions.hpp"
#include "models/core/error.hpp"
#include "models/core/text.hpp"
#include "models/core/units.hpp"

namespace isopleth::api {
namespace {

using Text = std::optional<std::string>;

Goal throughput_of(const CubeLayout& layout, const Text& given) {
  if (!given) {
    for (const Purpose purpose : {Purpose::throughput, Purpose::time}) {
      if (const auto goal = goal_for(layout, purpose)) return *goal;
    }
    throw InputError("the cube stores no throughput or time; name what grows with --metric");
  }
  const auto stored = index_named(layout.variables, *given);
  return {*given, !stored || (layout.variables[*stored].purpose != Purpose::time &&
                              !is_duration(layout.variables[*stored].unit))};
}

Text cost_of(const CubeLayout& layout, const Text& given) {
  for (const Purpose purpose : {Purpose::spending, Purpose::cost}) {
    if (const auto goal = goal_for(layout, purpose)) return given.value_or(goal->formula);
  }
  return given;
}

Heading heading_for(const Scan& scan, const std::string& formula) {
  const auto variable = index_named(scan.variables(), formula);
  return {formula, variable ? scan.variables()[*variable].unit : ""};
}

}  // namespace

Answer scaling(const Context& context, const CubeQuery& cube, const ScalingQuery& query,
               RowSink& rows) {
  const Cube opened = open_cube(context, cube.path);
  Scan scan(opened, cube.at);
  const ScalingQuestion question{
      .along = at("--along", [&] { return scan.axis_named(query.along); }),
      .throughput = throughput_of(opened.layout(), query.metric),
      .cost = cost_of(opened.layout(), query.cost),
      .threshold = query.threshold,
      .where = query.where,
      .only_knees = query.only_knees};
  const LineColumns lines(scan, question.along);
  const Variable& along = scan.variables()[question.along];
  std::vector<Heading> headings = lines.headings();
  headings.insert(headings.end(), {{along.name, along.unit},
                                   heading_for(scan, question.throughput.formula),
                                   {"speedup"},
                                   {"efficiency"},
                                   {"marginal_efficiency"},
                                   {"knee"}});
  if (question.cost)
    headings.insert(headings.end(), {heading_for(scan, *question.cost), {"marginal_cost"}});

  rows.begin(headings);
  std::vector<Value> values;
  const ScalingAnswer found =
      find_scaling(scan, question, [&](const Row& row, const ScalingStep& step) {
        lines.start_row(row, values);
        values.push_back(value_of(along, row[question.along]));
        values.emplace_back(static_cast<float>(step.metric));
        for (const double ratio : {step.speedup, step.efficiency, step.marginal_efficiency})
          values.emplace_back(ratio);
        values.emplace_back(step.is_knee);
        if (question.cost) {
          values.emplace_back(static_cast<float>(step.cost));
          values.emplace_back(step.marginal_cost);
        }
        rows.add(values);
      });
  Answer answer;
  if (found.lines > 0) {
    answer.notices.push_back(fmt::format("efficiency falls below {:g}% on {} of {}",
                                         100 * question.threshold, found.knees,
                                         counted(found.lines, "line")));
    if (!question.throughput.maximize)
      answer.notices.push_back(fmt::format("throughput is 1 / {}", question.throughput.formula));
  }
  note_exclusions(answer, found.tally);
  return answer;
}

}  // namespace isopleth::api

#include <algorithm>
#include <cmath>

#include "analysis/crossings.hpp"
#include "api/cube_text.hpp"
#include "api/questions.hpp"
#include "models/core/error.hpp"
#include "models/core/text.hpp"

namespace isopleth::api {
namespace {

void note_what_did_not_change(Answer& answer, const RegimesAnswer& found,
                              const RegimesQuestion& question, const std::string& axis) {
  if (found.changes == 0) {
    answer.notices.push_back(
        question.when
            ? fmt::format("no change: {} does not turn true along {}", *question.when, axis)
            : fmt::format("no change of bottleneck, feasibility or plan along {}, between "
                          "neighbours that both have values",
                          axis));
  }
  if (!question.when) return;
  if (found.lines_true_from_start > 0) {
    answer.notices.push_back(fmt::format("it is true from the first {} on {}", axis,
                                         counted(found.lines_true_from_start, "line")));
  }
  if (found.lines_never_true > 0)
    answer.notices.push_back(
        fmt::format("it is never true on {}", counted(found.lines_never_true, "line")));
}

}  // namespace

Answer regimes(const Context& context, const CubeQuery& cube, const RegimesQuery& query,
               RowSink& rows) {
  const Cube opened = open_cube(context, cube.path);
  Scan scan(opened, cube.at);
  const RegimesQuestion question{
      .along = at("--along", [&] { return scan.axis_named(query.along); }), .when = query.when};
  const auto finder =
      query.refine || query.hold_plan
          ? std::make_unique<CrossingFinder>(opened, context.catalog, question, query.hold_plan)
          : nullptr;
  const Variable& along = scan.variables()[question.along];
  if (along.is_number() &&
      !std::ranges::is_sorted(scan.cube().layout().axes[question.along].values)) {
    context.notify(fmt::format(
        "warning: {} does not ascend; neighbours, before and after follow its order in the sweep",
        along.name));
  }
  const LineColumns lines(scan, question.along);
  std::vector<Heading> headings = lines.headings();
  headings.insert(
      headings.end(),
      {{"change"}, {"from"}, {"to"}, {"before", along.unit}, {"after", along.unit}, {"reason"}});
  if (finder != nullptr)
    headings.insert(headings.end(), {{"last_before", along.unit}, {"crossing", along.unit}});

  rows.begin(headings);
  Index without_crossing = 0;
  std::vector<Value> row;
  const RegimesAnswer found =
      find_regimes(scan, question, [&](const Change& seen, const Row& before, const Row& after) {
        for (const auto& [change, last, first] : finder != nullptr
                                                     ? finder->find(seen, before, after)
                                                     : std::vector<Crossing>{{seen}}) {
          lines.start_row(before, row);
          row.insert(row.end(),
                     {change.kind, change.from, change.to, value_of(along, before[question.along]),
                      value_of(along, after[question.along]), text_or_nothing(change.reason)});
          if (finder != nullptr)
            row.insert(row.end(), {value_of(along, last), value_of(along, first)});
          if (finder != nullptr && std::isnan(first)) ++without_crossing;
          rows.add(row);
        }
      });
  Answer answer;
  if (without_crossing > 0)
    answer.notices.push_back(fmt::format(
        "no crossing for {}: the plan that is held does not make it between the two values",
        counted(without_crossing, "change")));
  note_what_did_not_change(answer, found, question, along.name);
  note_exclusions(answer, found.tally);
  return answer;
}

}  // namespace isopleth::api

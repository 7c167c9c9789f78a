#include "api/questions.hpp"

#include <unordered_map>

#include "analysis/eval_command.hpp"
#include "analysis/rows.hpp"
#include "analysis/sensitivity.hpp"
#include "api/cube_text.hpp"
#include "hdf5_schema/journal.hpp"
#include "models/core/error.hpp"
#include "models/core/output_file.hpp"
#include "models/core/overwrite.hpp"
#include "models/core/text.hpp"

namespace isopleth::api {

Cube open_cube(const Context& context, const std::string& path) {
  if (std::filesystem::exists(path) && std::filesystem::exists(journal_path(path))) {
    context.notify(
        fmt::format("warning: the run that writes {} is not finished; these answers are from the "
                    "cube that is there now",
                    path));
  }
  return Cube(path, [&context] { context.throw_if_stopped(); });
}

std::optional<Goal> goal_of(const std::optional<std::string>& minimize,
                            const std::optional<std::string>& maximize) {
  if (minimize && maximize) throw InputError("give something to minimize or to maximize, not both");
  if (minimize) return Goal{.formula = *minimize};
  if (maximize) return Goal{.formula = *maximize, .maximize = true};
  return std::nullopt;
}

Answer sensitivity(const Context& context, const CubeQuery& cube, const std::string& metric,
                   const std::vector<std::string>& where, RowSink& rows) {
  const Cube opened = open_cube(context, cube.path);
  Scan scan(opened, cube.at);
  const SensitivityAnswer found = find_sensitivity(scan, metric, where);
  const auto stored = index_named(scan.variables(), metric);

  rows.begin({{"axis"},
              {"typical_ratio"},
              {"greatest_ratio"},
              {"mean_range", stored ? scan.variables()[*stored].unit : ""},
              {"changes_feasibility"},
              {"lines"}});
  for (const AxisEffect& effect : found.effects) {
    rows.add({scan.variables()[effect.axis].name, effect.typical_ratio, effect.greatest_ratio,
              effect.mean_range, effect.changes_feasibility, effect.lines});
  }
  Answer answer;
  note_exclusions(answer, found.tally);
  return answer;
}

Provenance read_arrays(const Context& context, const std::string& cube,
                       const std::function<void(const CubeArray&)>& visit) {
  const Cube opened = open_cube(context, cube);
  const CubeLayout& layout = opened.layout();
  for (const CubeAxis& axis : layout.axes)
    visit({axis, {axis.name}, {axis.values.size()}, axis.values});
  for (std::size_t index = 0; index < layout.variables.size(); ++index) {
    const CubeVariable& variable = layout.variables[index];
    CubeArray array{.declared = variable,
                    .is_single_precision = variable.encoding() == Encoding::float32};
    Box box{Position(layout.axes.size(), 0), Shape(layout.axes.size(), 1)};
    for (const std::size_t axis : variable.axes) {
      box.extent[axis] = layout.axes[axis].values.size();
      array.axes.push_back(layout.axes[axis].name);
      array.shape.push_back(box.extent[axis]);
    }
    opened.read(index, box, array.values);
    visit(array);
  }
  return layout.provenance;
}

Answer export_cells(const Context& context, const CubeQuery& cube,
                    const std::vector<std::string>& where, RowSink& rows) {
  const Cube opened = open_cube(context, cube.path);
  Scan scan(opened, cube.at);
  std::unordered_map<Index, std::string> messages;
  for (Failure& failure : scan.cube().failures(std::numeric_limits<Index>::max())) {
    messages.emplace(failure.cell, std::move(failure.message));
  }
  const CellColumns columns(scan, false);
  std::vector<Heading> headings = columns.headings();
  if (!messages.empty()) headings.push_back({"failure_message"});
  ArgumentsBeyondColumns arguments(scan);
  const bool has_arguments = arguments.are_recorded();
  if (has_arguments) headings.push_back({.name = "eval_arguments", .is_detail = true});

  rows.begin(headings);
  bool has_rows = false;
  const Tally tally = for_each_row(scan, where, [&](const Row& row, Index cell) {
    std::vector<Value> values = columns.values(row);
    if (!messages.empty())
      values.push_back(messages.contains(cell) ? Value{messages.at(cell)} : Value{});
    if (has_arguments) values.emplace_back(arguments.of(row));
    rows.add(values);
    has_rows = true;
  });
  Answer answer;
  if (!has_rows) note_exclusions(answer, tally);
  return answer;
}

Answer write_atlas(const Context& context, const std::string& cube, const AtlasRequest& request,
                   const std::string& page) {
  const Cube opened = open_cube(context, cube);
  refuse_to_overwrite("-o", page, {cube});
  const Atlas atlas = make_atlas(opened, request, context.catalog);
  write_output(page, atlas.page, atlas_signature);
  Answer answer{.fields = {{{"page"}, page},
                           {{"size_mb"}, static_cast<double>(atlas.page.size()) / 1e6},
                           {{"cells"}, atlas.cells},
                           {{"cells_in_page"}, atlas.cells_in_page},
                           {{"recommends"}, atlas.rule}}};
  note_exclusions(answer, atlas.tally);
  std::ranges::copy(atlas.notices, std::back_inserter(answer.notices));
  note_what_has_changed(answer, opened, context.catalog);
  return answer;
}

}  // namespace isopleth::api

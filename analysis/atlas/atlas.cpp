#include "analysis/atlas/atlas.hpp"

#include <algorithm>
#include <array>

#include <nlohmann/json.hpp>
#include <openssl/evp.h>

#include "analysis/agreement.hpp"
#include "analysis/atlas/fleet.hpp"
#include "analysis/atlas/sample.hpp"
#include "analysis/atlas/situations.hpp"
#include "analysis/eval_command.hpp"
#include "analysis/scaling.hpp"
#include "analysis/staleness.hpp"
#include "models/core/error.hpp"
#include "models/core/input_files.hpp"
#include "models/core/text.hpp"

namespace isopleth {

/// The files of `page/`, and plotly.js if the build found it.
Shelf atlas_files();

namespace {

using nlohmann::json;

constexpr std::size_t largest_page = 19'500'000;
/// A sweep file can hold an axis of a million values.
constexpr std::size_t longest_sweep_text = 200'000;

std::string_view file_named(std::string_view name) {
  const Shelf shelf = atlas_files();
  if (const auto index = index_named(shelf.files, name)) return shelf.files[*index].text;
  throw std::runtime_error(fmt::format(
      "this build has no {}.js; install python3-plotly or set ISOPLETH_PLOTLY_JS, and build again",
      name));
}

std::string base64(const Buffer& bytes) {
  Buffer text(4 * ((bytes.size() + 2) / 3) + 1);
  return {text.begin(), text.begin() + EVP_EncodeBlock(text.data(), bytes.data(),
                                                       static_cast<int>(bytes.size()))};
}

/// Nothing in it can end the script element that it stands in.
std::string script_safe(const json& value) {
  std::string safe;
  for (const char letter : value.dump(-1, ' ', false, json::error_handler_t::replace)) {
    if (letter == '<') {
      safe += "\\u003c";
    } else {
      safe += letter;
    }
  }
  return safe;
}

json describe(const Parameter& parameter) {
  constexpr std::array kinds = {"real", "integer", "boolean", "name", "name"};
  return {{"name", parameter.name},
          {"meaning", parameter.meaning},
          {"unit", parameter.unit},
          {"kind", kinds.at(static_cast<std::size_t>(parameter.kind))},
          {"labels", parameter.choices}};
}

json describe(const CubeVariable& variable) {
  constexpr std::array encodings = {"float32", "float64", "uint8", "uint16", "uint32"};
  json description = describe(static_cast<const Parameter&>(variable));
  description.update({{"role", role_names.at(static_cast<std::size_t>(variable.role))},
                      {"purpose", purpose_names.at(static_cast<std::size_t>(variable.purpose))},
                      {"axes", variable.axes},
                      {"encoding", encodings.at(static_cast<std::size_t>(variable.encoding()))}});
  return description;
}

json describe(const Goal& goal) {
  return {{"name", trim(goal.formula)}, {"maximize", goal.maximize}};
}

json describe(const Provenance& made) {
  const bool is_cut = made.sweep.size() > longest_sweep_text;
  return {{"version", made.isopleth_version},
          {"model", made.model},
          {"fidelity", made.fidelity},
          {"seed", made.seed},
          {"sweepPath", made.sweep_path},
          {"sweep", made.sweep.substr(0, longest_sweep_text) + (is_cut ? "\n..." : "")},
          {"overrides", made.overrides},
          {"assumptions", made.assumptions},
          {"resolved", made.resolved},
          {"evalArguments", eval_arguments_of(made)},
          {"inputFiles", made.input_files},
          {"fingerprints", {made.inputs_fingerprint, made.space_fingerprint}}};
}

json describe(const Scan& scan, const Recommendation& found) {
  const auto rows_at = [&](const std::vector<Index>& cells) {
    json rows = json::array();
    scan.for_each_row_at(cells, [&](const Row& row) { rows.push_back(row); });
    return rows;
  };
  json limits = json::array();
  for (const Limit& limit : found.answer.tally.limits) {
    if (limit.cells > 0 && found.answer.winners.empty())
      limits.push_back({{"meaning", limit.meaning},
                        {"cells", limit.cells},
                        {"nearest", describe_shortfall(limit.nearest, limit.unit)}});
  }
  const Misses& misses = found.answer.tally.misses;
  json goals = json::array();
  for (const Goal& goal : found.front_goals) goals.push_back(describe(goal));
  return {{"goal", describe(found.question.goal)},
          {"rule", found.rule},
          {"where", found.question.where},
          {"winners", rows_at(found.answer.winners)},
          {"warnings", found.answer.warnings},
          {"limits", limits},
          {"misses",
           {{"condition", misses.condition}, {"cells", misses.cells}, {"nearest", misses.nearest}}},
          {"frontGoals", goals},
          {"front", rows_at(found.front)},
          {"wholeFront", found.whole_front}};
}

json describe(const Day& over_time) {
  json columns = json::object();
  for (const std::vector<Finding>& period : over_time.periods) {
    for (const Finding& finding : period) {
      if (const double* number = std::get_if<double>(&finding.value))
        columns[finding.name].push_back(*number);
    }
  }
  return {{"periods", columns}, {"given", over_time.given}, {"obstacle", over_time.obstacle}};
}

json describe(const Agreement& found) {
  json metrics = json::array();
  for (const MetricAgreement& metric : found.metrics) {
    const ErrorSummary& all = metric.overall;
    metrics.push_back({{"name", all.name},
                       {"cells", all.cells},
                       {"median", all.median},
                       {"p95", all.p95},
                       {"worst", all.worst}});
  }
  return {{"feasibilityDiffers", found.closed_form_only + found.events_only},
          {"bottleneckDiffers", found.both - found.same_bottleneck},
          {"metrics", metrics}};
}

/// Everything but the cells. page/types.d.ts describes it.
json describe(const Scan& scan, const AtlasRequest& request, const Situations& situations) {
  const CubeLayout& layout = scan.cube().layout();
  json data = {{"title", request.title.value_or("")},
               {"at", request.at},
               {"counts", situations.tally.counts},
               {"circumstances", situations.axes},
               {"wholeSituations", situations.whole},
               {"provenance", describe(layout.provenance)},
               {"kneeEfficiency", usual_efficiency_threshold},
               {"axes", json::array()},
               {"opening", {{"situation", situations.opening}}}};
  for (const Situation& situation : situations.kept) {
    data["situations"].push_back({{"values", situation.values},
                                  {"answer", describe(scan, situation.found)},
                                  {"day", describe(situation.day)}});
  }
  for (const CubeAxis& axis : layout.axes) data["axes"].push_back(describe(axis));
  for (const CubeVariable& variable : layout.variables)
    data["variables"].push_back(describe(variable));
  for (const Reason& reason : layout.reasons) data["reasons"].push_back(reason.meaning);
  if (goal_for(layout, Purpose::error)) data["agreement"] = describe(find_agreement(scan.cube()));
  const auto open_on = [&](const std::string& role, const std::optional<std::string>& name) {
    if (name) data["opening"][role] = at("--" + role, [&] { return scan.axis_named(*name); });
  };
  open_on("across", request.across);
  open_on("up", request.up);
  open_on("along", request.along);
  if (request.colour) {
    std::vector<std::string> colourable;
    for (const CubeVariable& variable : layout.variables) {
      if (variable.role == Role::metric || variable.role == Role::best ||
          variable.name == "bottleneck")
        colourable.push_back(variable.name);
    }
    if (!index_of(colourable, *request.colour))
      throw InputError("--colour: {} is not a stored metric or a searched value; {}",
                       *request.colour, suggestion(*request.colour, colourable));
    data["opening"]["colour"] =
        layout.axes.size() + index_named(layout.variables, *request.colour).value_or(0);
  }
  return data;
}

void add_sample(json& data, const Scan& scan, const Sample& sample) {
  const CubeLayout& layout = scan.cube().layout();
  for (std::size_t axis = 0; axis < layout.axes.size(); ++axis) {
    json& description = data["axes"][axis];
    description["wholeLength"] = scan.region().extent[axis];
    for (const Index position : sample.kept[axis])
      description["values"].push_back(layout.axes[axis].values[position]);
  }
  for (std::size_t i = 0; i < layout.variables.size(); ++i)
    data["variables"][i]["packed"] = base64(sample.columns[i]);
  data["admitted"] = base64(sample.columns.back());
}

std::string page_around(const json& data) {
  std::string scripts = fmt::format(
      "<script type=\"application/json\" id=\"atlas-data\">{}</script>\n", script_safe(data));
  for (const char* name :
       {"plotly", "words", "cube", "controls", "figure", "outlines", "situations", "answer", "day",
        "trust", "frontier", "map", "scaling", "basis", "main"})
    scripts += fmt::format("<script>\n{}</script>\n", file_named(name));
  std::string page(file_named("page"));
  const auto fill = [&](std::string_view mark, std::string_view text) {
    page.replace(page.find(mark), mark.size(), text);
  };
  fill("/* style */", file_named("style"));
  fill("<!-- scripts -->", scripts);
  return page;
}

std::string rule_of(const Situations& situations, const CubeLayout& layout) {
  std::vector<std::string> held(situations.axes.size());
  std::ranges::transform(situations.axes, held.begin(),
                         [&](std::size_t axis) { return layout.axes[axis].name; });
  return situations.kept[situations.opening].found.rule +
         (held.empty() ? "" : ", for each " + join_with_and(held));
}

std::vector<std::string> notices_of(const Situations& situations) {
  std::vector<std::string> notices;
  const std::size_t kept = situations.kept.size();
  if (kept < situations.whole) {
    notices.push_back(fmt::format("the page has plans for {} of {}; --at gives any other", kept,
                                  counted(situations.whole, "circumstance")));
  }
  if (const std::size_t answered = situations.winners().size(); answered > 0 && answered < kept) {
    notices.push_back(fmt::format("no plan qualifies in {} of {}", kept - answered,
                                  counted(kept, "circumstance")));
  }
  for (const Situation& situation : situations.kept) {
    const std::string notice = "warning: a plan's day is not drawn: " + situation.day.obstacle;
    if (!situation.day.obstacle.empty() && !index_of(notices, notice)) notices.push_back(notice);
  }
  return notices;
}

}  // namespace

Atlas make_atlas(const Cube& cube, const AtlasRequest& request, const Catalog& catalog) {
  const Scan scan(cube, request.at);
  const Situations situations = study_situations(cube, request.at, request.best, catalog);
  json data = describe(scan, request, situations);
  data["bill"] = bill_of(scan, catalog).value_or(Goal{}).formula;
  data["stale"] = why_stale(cube.layout().provenance, catalog);

  constexpr std::size_t room_for_coordinates = 800'000;
  const std::size_t fixed = page_around(data).size() + room_for_coordinates;
  if (fixed >= largest_page)
    throw InputError("the cube's names alone are too many for a page; shorten its axes of names");
  std::vector<Position> through;
  for (const Index winner : situations.winners())
    through.push_back(unflatten(winner, cube.layout().shape()));
  if (through.empty()) through.push_back(scan.region().origin);
  const Recommendation& opening = situations.kept[situations.opening].found;
  const Sample sample = take_sample(cube, request.at, opening.question.where, through,
                                    (largest_page - fixed) / 4 * 3);
  add_sample(data, scan, sample);
  return {page_around(data),
          rule_of(situations, cube.layout()),
          volume(scan.region().extent),
          volume(sample.shape()),
          situations.tally,
          notices_of(situations)};
}

}  // namespace isopleth

#include "analysis/atlas/page_data.hpp"

#include <algorithm>
#include <array>

#include <openssl/evp.h>

#include "analysis/agreement.hpp"
#include "analysis/eval_command.hpp"
#include "analysis/requirement.hpp"
#include "analysis/scaling.hpp"
#include "hdf5_schema/chunk_codec.hpp"
#include "models/core/error.hpp"
#include "models/core/text.hpp"

namespace isopleth {
namespace {

using nlohmann::json;

/// A sweep file can hold an axis of a million values.
constexpr std::size_t longest_sweep_text = 200'000;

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
  // A page made from events does not advise them.
  std::vector<std::string> assumptions = made.assumptions;
  std::erase_if(assumptions, [&](const std::string& text) {
    return text.find("--fidelity " + made.fidelity) != std::string::npos;
  });
  const bool is_cut = made.sweep.size() > longest_sweep_text;
  return {{"version", made.isopleth_version},
          {"model", made.model},
          {"fidelity", made.fidelity},
          {"seed", made.seed},
          {"sweepPath", made.sweep_path},
          {"sweep", made.sweep.substr(0, longest_sweep_text) + (is_cut ? "\n..." : "")},
          {"overrides", made.overrides},
          {"assumptions", assumptions},
          {"resolved", made.resolved},
          {"evalArguments", eval_arguments_of(made)},
          {"inputFiles", made.input_files},
          {"fingerprints", {made.inputs_fingerprint, made.space_fingerprint}}};
}

json describe(const BestQuestion& question) {
  return {{"goal", describe(question.goal)},
          {"then", question.then ? describe(*question.then) : json()},
          {"within", question.within},
          {"where", question.where},
          {"includesMisses", question.includes_misses}};
}

json describe(const Situation& situation) {
  const BestAnswer& answer = situation.found.answer;
  json limits = json::array();
  for (const Limit& limit : answer.tally.limits) {
    if (limit.cells > 0 && answer.winners.empty())
      limits.push_back({{"meaning", limit.meaning},
                        {"cells", limit.cells},
                        {"nearest", describe_shortfall(limit.nearest, limit.unit)}});
  }
  json goals = json::array();
  for (const Goal& goal : situation.found.front_goals) goals.push_back(describe(goal));
  return {{"values", situation.values},
          {"winner", answer.winners.empty() ? json() : json(answer.winners.front())},
          {"warnings", answer.warnings},
          {"obstacles", limits},
          {"frontGoals", goals}};
}

json describe(const Day& over_time) {
  json columns = json::object();
  for (const std::vector<Finding>& period : over_time.periods) {
    for (const Finding& finding : period) {
      if (const double* number = std::get_if<double>(&finding.value))
        columns[finding.name].push_back(*number);
    }
  }
  return {{"periods", columns}, {"given", over_time.given}};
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

void add_opening(json& opening, const Scan& scan, const AtlasRequest& request) {
  const CubeLayout& layout = scan.cube().layout();
  const auto open_on = [&](const std::string& role, const std::optional<std::string>& name) {
    if (name) opening[role] = at("--" + role, [&] { return scan.axis_named(*name); });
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
    opening["colour"] =
        layout.axes.size() + index_named(layout.variables, *request.colour).value_or(0);
  }
}

json packed(const std::vector<double>& values, Encoding encoding) {
  return values.empty() ? "" : base64(ChunkEncoder().encode(values, encoding));
}

json packed(const std::vector<Index>& cells) {
  return packed({cells.begin(), cells.end()}, Encoding::float64);
}

}  // namespace

std::string base64(const Buffer& bytes) {
  Buffer text(4 * ((bytes.size() + 2) / 3) + 1);
  return {text.begin(), text.begin() + EVP_EncodeBlock(text.data(), bytes.data(),
                                                       static_cast<int>(bytes.size()))};
}

json describe_atlas(const Scan& scan, const AtlasRequest& request, const Situations& situations,
                    const std::vector<LimitField>& limits) {
  const CubeLayout& layout = scan.cube().layout();
  json data = {{"title", request.title.value_or("")},
               {"at", request.at},
               {"counts", situations.tally.counts},
               {"circumstances", situations.axes},
               {"wholeSituations", situations.whole},
               {"question", describe(situations.question)},
               {"economises", situations.economises},
               {"speedNotWorthBuying", speed_not_worth_buying},
               {"provenance", describe(layout.provenance)},
               {"kneeEfficiency", usual_efficiency_threshold},
               {"axes", json::array()},
               {"limits", json::array()},
               {"opening", {{"situation", situations.opening}}}};
  const auto requirement_of = [&](const std::vector<Goal>& goals) {
    return join(Conditions(scan, goals, {}, situations.question.includes_misses).all(), "");
  };
  data["question"]["requirement"] = requirement_of(situations.question.goals());
  for (const Situation& situation : situations.kept)
    data["situations"].push_back(describe(situation));
  for (const CubeAxis& axis : layout.axes) data["axes"].push_back(describe(axis));
  for (const CubeVariable& variable : layout.variables) {
    json& description = data["variables"].emplace_back(describe(variable));
    if (variable.role == Role::metric)
      description["requirement"] = requirement_of({{variable.name}});
  }
  for (const auto& [name, text] : layout.provenance.resolved) {
    const std::vector<std::string> words = split(text);
    if (words.size() == 2 && needs_unit(words[1])) data["units"][words[1]] = nullptr;
  }
  for (const Variable& variable : scan.variables()) data["units"][variable.unit] = nullptr;
  for (const auto& [unit, factors] : data["units"].items()) factors = conversions_to(unit);
  for (const auto& [id, label, formula, unit, missing] : limits)
    data["limits"].push_back(
        {{"id", id}, {"label", label}, {"formula", formula}, {"unit", unit}, {"missing", missing}});
  for (const Reason& reason : layout.reasons) data["reasons"].push_back(reason.meaning);
  if (goal_for(layout, Purpose::error)) data["agreement"] = describe(find_agreement(scan.cube()));
  add_opening(data["opening"], scan, request);
  return data;
}

void add_contenders(json& data, const Scan& scan, const ContestRules& contest,
                    const std::vector<Index>& cells) {
  std::vector<std::vector<double>> columns(scan.variables().size());
  scan.for_each_row_at(cells, [&](const Row& row) {
    for (std::size_t i = 0; i < row.size(); ++i) columns[i].push_back(row[i]);
  });
  json& own = data["contenders"] = {{"goals", json::array()},
                                    {"limits", contest.limits},
                                    {"fixed", contest.fixed},
                                    {"requirement", contest.requirement},
                                    {"cells", packed(cells)}};
  for (const Goal& goal : contest.goals) own["goals"].push_back(describe(goal));
  for (const std::vector<double>& column : columns)
    own["columns"].push_back(packed(column, Encoding::float64));
}

void add_details(json& data, const Details& details) {
  json& own = data["details"] = {{"cells", packed(details.cells)},
                                 {"metrics", json::array()},
                                 {"days", json::object()},
                                 {"obstacle", details.obstacle}};
  for (std::size_t i = 0; i < details.metrics.size(); ++i) {
    const Metric& metric = details.metrics[i];
    json& description = own["metrics"].emplace_back(
        describe(Parameter{.name = metric.name, .meaning = metric.meaning, .unit = metric.unit}));
    description.update({{"role", "metric"},
                        {"partOf", metric.part_of},
                        {"packed", packed(details.columns[i], Encoding::float32)}});
  }
  for (const auto& [cell, over_time] : details.days)
    own["days"][std::to_string(cell)] = describe(over_time);
}

void add_sample(json& data, const Scan& scan, const Sample& sample) {
  const CubeLayout& layout = scan.cube().layout();
  const Shape whole_strides = strides(layout.shape());
  for (std::size_t axis = 0; axis < layout.axes.size(); ++axis) {
    json& description = data["axes"][axis];
    description["wholeLength"] = scan.region().extent[axis];
    for (const Index position : sample.kept[axis]) {
      description["values"].push_back(layout.axes[axis].values[position]);
      description["offsets"].push_back(position * whole_strides[axis]);
    }
  }
  for (std::size_t i = 0; i < layout.variables.size(); ++i)
    data["variables"][i]["packed"] = base64(sample.columns[i]);
}

}  // namespace isopleth

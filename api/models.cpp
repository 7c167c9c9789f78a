#include <algorithm>
#include <span>

#include "api/reference.hpp"
#include "models/core/error.hpp"
#include "models/core/text.hpp"

namespace isopleth::api {
namespace {

/// One line of a model's reference.
struct Item {
  std::string kind, group, name, unit, fallback, values, meaning;
};

std::vector<Item> items_of(const ModelSpec& spec) {
  std::vector<Item> items;
  for (const Parameter& p : spec.parameters) {
    const std::string fallback = p.fallback.empty() ? p.otherwise : p.fallback;
    items.push_back({"parameter", p.group, p.name, p.unit, fallback.empty() ? "required" : fallback,
                     describe_range(p), p.meaning});
  }
  for (const Metric& metric : spec.metrics) {
    std::string group = metric.headline ? "stored by default" : "stored on request";
    if (metric.expensive) group = "computed only when stored, or asked for with eval --with";
    if (!metric.part_of.empty()) group = "parts of " + metric.part_of;
    items.push_back({.kind = "metric",
                     .group = group,
                     .name = metric.name,
                     .unit = metric.unit,
                     .meaning = metric.meaning});
  }
  for (const Reason& reason : spec.reasons)
    items.push_back({.kind = "reason",
                     .group = "why a plan is infeasible",
                     .name = reason.name,
                     .meaning = reason.meaning});
  for (const Parameter& c : spec.constants)
    items.push_back(
        {"constant", "set by a profile", c.name, c.unit, "", describe_range(c), c.meaning});
  return items;
}

Answer sections_for(const ModelSpec& spec, std::vector<Item> items) {
  Answer answer;
  answer.add_texts("", {spec.name + ": " + spec.summary + "\n"}, Section::Form::verbatim);
  for (auto first = items.begin(); first != items.end();) {
    const auto last = std::stable_partition(first + 1, items.end(), [&](const Item& item) {
      return item.kind == first->kind && item.group == first->group;
    });
    Lines lines;
    for (const Item& item : std::span(first, last)) {
      lines.push_back({Heading{item.name, item.unit}.with_unit(), item.meaning});
      if (item.kind == "parameter")
        lines.push_back(
            {std::string(), fmt::format("  {}; default: {}", item.values, item.fallback)});
    }
    answer.add_section(
        fmt::format("{}s{}{}", first->kind, first->group.empty() ? "" : ": ", first->group), lines);
    first = last;
  }
  answer.add_texts("bottlenecks", spec.bottlenecks, Section::Form::words);
  answer.add_texts("assumptions", spec.assumptions, Section::Form::sentences);
  return answer;
}

}  // namespace

Answer list_models(const Context& context, RowSink& rows) {
  rows.begin({{"name"}, {"fidelities"}, {"summary"}});
  for (const CatalogEntry& entry : context.catalog.entries()) {
    const std::unique_ptr<Model> model = entry.make({});
    rows.add({entry.name, join(names_of(model->spec().fidelities), " "), model->spec().summary});
  }
  return {};
}

Answer describe_model(const Context& context, const std::string& model, RowSink& rows) {
  const std::unique_ptr<Model> made = context.catalog.find(model).make({});
  const std::vector<Item> items = items_of(made->spec());
  std::vector<Heading> headings;
  for (const std::string& name : split("name kind group unit default values meaning"))
    headings.push_back({.name = name, .is_detail = true});
  rows.begin(headings);
  for (const Item& item : items) {
    rows.add({item.name, item.kind, text_or_nothing(item.group), text_or_nothing(item.unit),
              text_or_nothing(item.fallback), text_or_nothing(item.values), item.meaning});
  }
  return sections_for(made->spec(), items);
}

std::vector<OfferedCommand> model_commands(const Catalog& catalog) {
  std::vector<OfferedCommand> offered;
  for (const CatalogEntry& entry : catalog.entries()) {
    const std::unique_ptr<Model> model = entry.make({});
    for (const ModelCommand* command : model->spec().commands)
      offered.push_back({entry.name, command});
  }
  return offered;
}

Answer run_model_command(const Context& context, const std::string& command,
                         const std::vector<std::string>& assignments,
                         const std::map<std::string, std::string>& options, RowSink& rows) {
  for (const OfferedCommand& offered : model_commands(context.catalog)) {
    if (offered.command->name != command) continue;
    PointRequest request(context.catalog.find(offered.model), assignments);
    return offered.command->run({request, options, rows});
  }
  throw InputError("no model has the command {}", command);
}

}  // namespace isopleth::api

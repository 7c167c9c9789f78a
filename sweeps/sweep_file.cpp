#include "sweeps/sweep_file.hpp"

#include <algorithm>
#include <array>
#include <utility>

#include "models/core/error.hpp"
#include "models/core/text.hpp"
#include "models/readers/decode.hpp"
#include "sweeps/defaults.hpp"
#include "sweeps/fingerprint.hpp"
#include "sweeps/frame.hpp"
#include "sweeps/requirement.hpp"
#include "sweeps/rules.hpp"
#include "sweeps/variables.hpp"

namespace isopleth {
namespace {

constexpr std::string_view sweep_keys =
    "model fidelity seed store require fixed axes derived optimize search";
constexpr std::string_view inner_keys =
    "minimize maximize where over from to step times points scale include subsets_of name";
/// A reason's code is one byte.
constexpr std::size_t most_reasons = 256;

const CatalogEntry& model_of(const InputFile& input, const Catalog& catalog) {
  const toml::table file = parse_toml(input, [](const std::string& key) { return key == "model"; });
  if (!file.contains("model")) refuse_unknown_keys(file, "a sweep file", split(sweep_keys));
  const toml::node& node = required(file, "model");
  const std::string name = scalar_text(node, "model");
  return at(place_of(node), [&]() -> const CatalogEntry& { return catalog.find(name); });
}

/// A sweep's own names keep their case. A program may read any name, so with one only the sweep's
/// headings do not.
IsKeyword keywords_of(const CatalogEntry& model) {
  const std::unique_ptr<Model> bare = model.make({});
  std::vector<std::string> words = names_of(bare->spec().parameters);
  if (bare->spec().takes_any_name) {
    words = split("model fixed axes derived optimize search " + model.name);
  } else {
    for (const auto& more :
         {split(sweep_keys), split(inner_keys), model.table_keys, model.pacing_keys, {model.name}})
      words.insert(words.end(), more.begin(), more.end());
  }
  return [words](const std::string& word) { return index_of(words, word).has_value(); };
}

ModelTable read_model_table(const toml::table& file, const CatalogEntry& model) {
  ModelTable table;
  const toml::node* node = file.get(model.name);
  if (node == nullptr) return table;
  std::vector<std::string> keys = model.table_keys;
  std::ranges::copy(model.pacing_keys, std::back_inserter(keys));
  refuse_unknown_keys(*node, fmt::format("[{}]", model.name), keys);
  for (const auto& [key, values] : entries_of(*node, model.name)) {
    for (const toml::node* value : elements_of(*values))
      table[key].push_back(scalar_text(*value, key));
  }
  return table;
}

EvaluatorOptions read_options(const toml::table& file, const SweepSource& source,
                              const ModelSpec& spec) {
  EvaluatorOptions options;
  if (!source.compared.empty()) {
    if (!index_named(spec.fidelities, "event"))
      throw InputError("{} has no event level to validate against", spec.name);
  } else if (source.fidelity) {
    options.fidelity = at("--fidelity", [&] { return spec.fidelity_index(*source.fidelity); });
  } else if (const toml::node* node = file.get("fidelity")) {
    const std::string name = scalar_text(*node, "fidelity");
    options.fidelity = at(place_of(*node), [&] { return spec.fidelity_index(name); });
  }
  if (file.contains("seed")) {
    options.seed = static_cast<std::uint64_t>(required_value(
        file, {.name = "seed", .kind = Kind::integer, .minimum = 0, .maximum = largest_seed}));
  }
  options.seed = source.seed.value_or(options.seed);
  return options;
}

void read_store(const toml::table& file, Sweep& sweep) {
  const ModelSpec& spec = sweep.spec();
  const auto store = [&](std::size_t metric) {
    if (sweep.variables[sweep.first_metric() + metric].name != spec.metrics[metric].name) {
      throw InputError("{} is both a stored metric and a name of the sweep's own; rename yours",
                       spec.metrics[metric].name);
    }
    if (!index_of(sweep.stored, metric)) sweep.stored.push_back(metric);
  };
  for (const toml::node* node : list_at(file, "store")) {
    const std::string name = scalar_text(*node, "each name in store");
    const auto variable = index_named(sweep.variables, name);
    const bool is_always_stored = index_of(std::array{"status", "reason", "bottleneck"}, name) ||
                                  (variable && sweep.is_derived(*variable));
    if (is_always_stored) continue;
    at(place_of(*node), [&] { store(spec.metric_index(name)); });
  }
  at(sweep.source.path, [&] {
    for (std::size_t metric = 0; metric < spec.metrics.size(); ++metric) {
      if (!file.contains("store") && spec.metrics[metric].headline) store(metric);
    }
  });
  for (const Objective& goal : sweep.goals) {
    for (const std::size_t variable : goal.formula.reads) {
      if (sweep.variables[variable].is_float32) store(variable - sweep.first_metric());
    }
  }
  for (const auto* names : {&sweep.source.compared, &sweep.source.also_stored}) {
    for (const std::string& name : *names) at("--metric", [&] { store(spec.metric_index(name)); });
  }
  at(sweep.source.path, [&] { std::ranges::for_each(requirement_metrics(spec), store); });
}

/// Those that are stored, and those that judge candidates.
std::vector<std::size_t> metrics_read(const Sweep& sweep) {
  std::vector<std::size_t> metrics = sweep.stored;
  std::ranges::copy(sweep.judged_metrics(), std::back_inserter(metrics));
  return metrics;
}

void assign_stages(Sweep& sweep) {
  const std::vector<Dimensions> dependencies = sweep.dependencies();
  for (std::size_t dimension = 0; dimension < sweep.dimensions.size(); ++dimension) {
    int& stage = sweep.dimensions[dimension].stage;
    for (std::size_t parameter = 0; sweep.is_parameter(parameter); ++parameter) {
      if (dependencies[parameter][dimension])
        stage = std::min(stage, sweep.variables[parameter].stage);
    }
  }
}

void check_expense(const Sweep& sweep) {
  constexpr std::size_t most_goals = 4;
  const bool optimizes_what_is_measured = !sweep.measured_variables().empty() &&
                                          (sweep.configuration() >> sweep.rank).any() &&
                                          !sweep.configuration().all();
  if (sweep.is_validation() && sweep.pays())
    throw InputError("validate would pay for every cell twice; leave the evaluator out");
  if (!sweep.is_search()) return;
  if (sweep.goals.empty() || sweep.goals.size() > most_goals)
    throw InputError(
        R"(search needs a [search] table with one to {} goals, as in maximize = ["quality"] and minimize = ["cost_usd"])",
        most_goals);
  if (std::ranges::none_of(sweep.goals,
                           [&](const Objective& goal) { return sweep.is_measured(goal); }))
    throw InputError(
        "no goal in [search] reads a metric, so there is nothing to search for; use run");
  if (optimizes_what_is_measured ||
      (sweep.objective && sweep.pays() && sweep.configuration().all()))
    throw InputError(
        "[optimize] varies something that a paid metric reads, which no budget would count; make "
        "it an axis");
}

Surroundings surroundings_of(const Sweep& sweep) {
  Surroundings around{.folder = std::filesystem::path(sweep.source.path).parent_path()};
  for (std::size_t own = sweep.bottleneck_variable() + 1; own < sweep.variables.size(); ++own)
    around.own_names.push_back({sweep.variables[own], {own}});
  return around;
}

/// Lets the model refuse a mix of parameters.
void check_with_model(const Sweep& sweep) {
  for_each_landmark(sweep, [&](Frame& frame) {
    // Otherwise the cell is infeasible, and the model never sees it.
    if (frame.derive_all()) sweep.settings.check(frame.point_values());
  });
}

}  // namespace

Sweep read_sweep(SweepSource source, const Catalog& catalog) {
  InputFiles files(std::move(source.files), make_sha256);
  const InputFile input = files.read(source.path);
  std::string text = decode_document(input);
  const CatalogEntry& model = model_of(input, catalog);
  const toml::table file = parse_toml(input, keywords_of(model));
  std::vector<std::string> keys = split(sweep_keys);
  if (!model.table_keys.empty()) keys.push_back(model.name);
  refuse_unknown_keys(file, "a sweep file", keys);
  ModelTable model_table = read_model_table(file, model);

  Sweep sweep{.source = std::move(source),
              .text = std::move(text),
              .settings = Settings(at(fmt::format("{}: [{}]", input.origin, model.name),
                                      [&] { return model.make(model_table); }),
                                   std::move(files))};
  for (const std::string& key : model.pacing_keys) model_table.erase(key);
  sweep.model_table = std::move(model_table);
  sweep.options = read_options(file, sweep.source, sweep.spec());

  Sections sections(file, std::filesystem::path(sweep.source.path).parent_path());
  for (const std::string& assignment : sweep.source.overrides) sections.set(assignment);
  const VariableBinder binder(sweep, sections);
  read_rules(file, sections, binder, sweep);
  turn_on_switches(sweep);
  impose_requirement(sweep);
  read_store(file, sweep);
  sweep.options.wanted = metrics_read(sweep);
  assign_stages(sweep);
  sweep.settings.settle_model(surroundings_of(sweep));
  at(sweep.source.path, [&] {
    if (sweep.reasons().all.size() > most_reasons)
      throw InputError("the sweep has too many formulas; join some conditions with `and`");
    check_expense(sweep);
    check_with_model(sweep);
  });
  if (!sweep.is_validation() && !sweep.source.fidelity && !file.contains("fidelity"))
    sweep.options.fidelity = default_fidelity(sweep);
  sweep.source.files = sweep.settings.files().snapshot();
  return sweep;
}

}  // namespace isopleth

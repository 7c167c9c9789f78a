#include "models/machine/profile.hpp"

#include <algorithm>
#include <cmath>

#include "models/core/error.hpp"
#include "models/core/text.hpp"
#include "models/machine/profile_evidence.hpp"

namespace isopleth {
namespace {

constexpr int profile_format_version = 2;

std::map<std::size_t, double> read_constants(const toml::node& node, const ModelSpec& model) {
  std::vector<std::string> known = names_of(model.constants);
  std::ranges::copy_if(
      model.retired_constants, std::back_inserter(known),
      [&](const std::string& name) { return node.at_path(name).node() != nullptr; });
  refuse_unknown_keys(node, fmt::format("a {} profile's constants", model.name), known);
  std::map<std::size_t, double> values;
  for (std::size_t i = 0; i < model.constants.size(); ++i) {
    if (node.as_table()->contains(model.constants[i].name)) {
      values[i] = required_value(*node.as_table(), model.constants[i]);
    }
  }
  return values;
}

std::map<std::size_t, double> read_factors(const toml::node& node, const ModelSpec& model) {
  refuse_unknown_keys(node, fmt::format("a {} profile's factors", model.name),
                      names_of(model.constants));
  std::map<std::size_t, double> factors;
  for (std::size_t i = 0; i < model.constants.size(); ++i) {
    const Parameter factor{.name = model.constants[i].name, .minimum = 1e-6, .maximum = 1e6};
    if (node.as_table()->contains(factor.name))
      factors[i] = required_value(*node.as_table(), factor);
  }
  return factors;
}

std::string table_header(const Platform& scope) {
  if (!scope.stack.empty()) return "factors." + scope.stack;
  if (scope.architecture.empty()) return "constants";
  const bool is_bare = std::ranges::all_of(
      scope.architecture, [](unsigned char c) { return std::isalnum(c) != 0 || c == '-'; });
  return "architecture." + (is_bare ? scope.architecture : toml_string(scope.architecture));
}

}  // namespace

Profile::Profile(const InputFile& file, const ModelSpec& model) {
  const toml::table table = parse_toml(file);
  check_format_version(table, profile_format_version);
  refuse_unknown_keys(table, "a profile",
                      {"format_version", "model", "description", "constants", "architecture",
                       "factors", "evidence", "covariance"});
  required_value(table, {.name = "model", .kind = Kind::choice, .choices = {model.name}});
  if (const toml::node* text = table.get("description")) {
    description_ = scalar_text(*text, "description");
  }
  if (const toml::node* constants = table.get("constants")) {
    general_ = read_constants(*constants, model);
    std::ranges::copy_if(
        model.retired_constants, std::back_inserter(retired_),
        [&](const std::string& name) { return constants->as_table()->contains(name); });
  }
  if (const toml::node* architectures = table.get("architecture")) {
    for (const auto& [name, node] : entries_of(*architectures, "architecture")) {
      by_architecture_[lower_case(name)] = read_constants(*node, model);
    }
  }
  if (const toml::node* factors = table.get("factors")) {
    refuse_unknown_keys(*factors, "factors", model.stacks);
    for (const auto& [name, node] : entries_of(*factors, "factors"))
      factors_[name] = read_factors(*node, model);
  }
  evidence_ = read_evidence(table, model);
}

void Profile::apply(ConstantsAt& constants) const {
  const auto set_values = [&](const Values& values) {
    for (const auto& [index, value] : values) {
      constants.values.at(index) = value;
      constants.factors.at(index) = 1;
    }
  };
  set_values(general_);
  if (covers(constants.architecture)) set_values(by_architecture_.at(constants.architecture));
  if (!factors_.contains(constants.stack)) return;
  for (const auto& [index, factor] : factors_.at(constants.stack)) {
    constants.values.at(index) *= factor / constants.factors.at(index);
    constants.factors.at(index) = factor;
  }
}

void Profile::set(const Platform& scope, std::size_t constant, double value,
                  const std::string& remark) {
  if (!scope.stack.empty()) {
    factors_[scope.stack][constant] = value;
  } else if (!scope.architecture.empty()) {
    by_architecture_[scope.architecture][constant] = value;
  } else {
    for (auto& [name, values] : by_architecture_) values.erase(constant);
    general_[constant] = value;
  }
  if (!remark.empty()) remarks_[{scope, constant}] = "  # " + remark;
}

void Profile::drop_factors(std::size_t constant) {
  for (auto& [stack, factors] : factors_) factors.erase(constant);
}

std::string Profile::text(const ModelSpec& model, const std::string& description) const {
  std::string result =
      fmt::format("format_version = {}\nmodel = {}\ndescription = {}\n", profile_format_version,
                  toml_string(model.name), toml_string(description));
  const auto add_table = [&](const Platform& scope, const Values& values) {
    result += fmt::format("\n[{}]\n", table_header(scope));
    for (const auto& [constant, value] : values) {
      const auto remark = remarks_.find({scope, constant});
      result += fmt::format("{} = {:.4g}{}\n", model.constants[constant].name, value,
                            remark != remarks_.end() ? remark->second : "");
    }
  };
  add_table({}, general_);
  for (const auto& [name, values] : by_architecture_) add_table({.architecture = name}, values);
  for (const auto& [name, factors] : factors_) {
    if (!factors.empty()) add_table({.stack = name}, factors);
  }
  return result + evidence_text(evidence_, model);
}

ProfileOverDefault::ProfileOverDefault(const ModelSpec& model, const std::string& name_or_path,
                                       const std::filesystem::path& folder, InputFiles& files)
    : model_(&model), default_(files.read(model.profiles, "default"), model) {
  const InputFile chosen = files.read(model.profiles, name_or_path, folder);
  chosen_ = name_or_path == "default" ? default_ : Profile(chosen, model);
  is_typical_ = std::ranges::none_of(chosen_.evidence().half_widths,
                                     [](double one) { return std::isnan(one); });
}

ConstantsAt ProfileOverDefault::constants(const Platform& platform) const {
  const std::vector<Constant>& declared = model_->constants;
  ConstantsAt found{.architecture = platform.architecture,
                    .values = std::vector(declared.size(), no_value),
                    .stack = platform.stack,
                    .factors = std::vector(declared.size(), 1.0)};
  default_.apply(found);
  chosen_.apply(found);
  for (std::size_t i = 0; i < declared.size(); ++i) {
    const double within = std::clamp(found.values[i], declared[i].minimum, declared[i].maximum);
    if (within != found.values[i]) found.factors[i] *= within / found.values[i];
    found.values[i] = within;
  }
  return found;
}

}  // namespace isopleth

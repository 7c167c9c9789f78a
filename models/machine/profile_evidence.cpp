#include "models/machine/profile_evidence.hpp"

#include <cmath>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "models/core/error.hpp"
#include "models/core/error_process.hpp"
#include "models/core/text.hpp"

namespace isopleth {
namespace {

constexpr double least_size = 1e-9;

double number_in(const toml::node& node, const std::string& name, double least, double most) {
  return parse_at(place_of(node), {.name = name, .minimum = least, .maximum = most},
                  scalar_text(node, name));
}

std::vector<double> by_quantity(const toml::table& evidence, const char* key,
                                const ModelSpec& model) {
  std::vector<double> values;
  for (const Quantity& quantity : model.quantities) {
    const toml::node* node = evidence[key][quantity.name].node();
    values.push_back(node != nullptr ? number_in(*node, key, 0, 10) : no_value);
  }
  return values;
}

/// A feature that the profile does not know of is taken to be covered, or alike in all anchors.
Features read_anchor(const toml::node& node, const FeatureSpec& spec) {
  const auto number = [&](const std::string& name, double least, double most, double otherwise) {
    const toml::node* value = node.at_path(name).node();
    return value != nullptr ? number_in(*value, name, least, most) : otherwise;
  };
  if (!node.is_table()) throw InputError("{}: each anchor must be a table", place_of(node));
  Features anchor;
  for (const auto& share : spec.shares) anchor.shares.push_back(number(share.name, 0, 1, 0));
  for (const auto& size : spec.sizes)
    anchor.sizes.push_back(number(size.name, least_size, 1e30, 1));
  for (const auto& kind : spec.kinds)
    anchor.kinds.emplace_back(node.at_path(kind.name).value_or(""));
  return anchor;
}

Coverage read_coverage(const toml::table& evidence, const FeatureSpec& spec) {
  Coverage coverage{
      .runs = static_cast<Count>(required_value(
          evidence, {.name = "runs", .kind = Kind::integer, .minimum = 1, .maximum = 1e15}))};
  for (const auto& share : spec.shares) {
    const toml::node* node = evidence["largest_share"][share.name].node();
    coverage.largest_shares.push_back(node != nullptr ? number_in(*node, share.name, 0, 1) : 1);
  }
  for (const auto& size : spec.sizes) {
    const std::vector<const toml::node*> ends = list_at(evidence, "range." + size.name);
    const double least = ends.empty() ? 0 : number_in(*ends.front(), size.name, least_size, 1e30);
    coverage.sizes.push_back(
        {least, ends.empty() ? unbounded : number_in(*ends.back(), size.name, least, 1e30)});
  }
  for (const auto& kind : spec.kinds) {
    std::set<std::string>& seen = coverage.kinds.emplace_back();
    for (const toml::node* node : list_at(evidence, "seen." + kind.name))
      seen.insert(scalar_text(*node, kind.name));
  }
  return coverage;
}

/// Each name is a constant's, with any architecture or stack after a colon. Those of retired
/// constants are passed over.
Covariance read_covariance(const toml::table& profile, const ModelSpec& model) {
  const std::vector<const toml::node*> names = list_at(profile, "covariance.constants");
  const std::vector<const toml::node*> rows = list_at(profile, "covariance.rows");
  Covariance covariance;
  std::vector<std::size_t> kept;
  for (std::size_t i = 0; i < names.size(); ++i) {
    if (i >= rows.size() || elements_of(*rows[i]).size() != i + 1)
      throw InputError(
          "{}: row {} of the covariance must have {}; calibrate again, or delete [covariance]",
          place_of(*names[i]), i + 1, counted(i + 1, "number"));
    const std::string name = scalar_text(*names[i], "a constant");
    const std::size_t colon = name.find(':');
    const std::string scope = colon == std::string::npos ? "" : name.substr(colon + 1);
    const auto constant = index_named(model.constants, name.substr(0, colon));
    if (!constant) continue;
    kept.push_back(i);
    covariance.entries.push_back({*constant, index_of(model.stacks, scope)
                                                 ? Platform{.stack = scope}
                                                 : Platform{.architecture = scope}});
    const std::vector<const toml::node*> cells = elements_of(*rows[i]);
    std::vector<double>& row = covariance.rows.emplace_back();
    for (const std::size_t column : kept)
      row.push_back(number_in(*cells[column], "a covariance", -100, 100));
  }
  return covariance;
}

/// An inline table of what `text_of` gives for each position, less the empty.
template <class Named, class TextOf>
std::vector<std::string> assignments(const std::vector<Named>& items, TextOf text_of) {
  std::vector<std::string> found;
  for (std::size_t i = 0; i < items.size(); ++i) {
    if (const std::string text = text_of(i); !text.empty())
      found.push_back(items[i].name + " = " + text);
  }
  return found;
}

std::string anchor_text(const Features& anchor, const FeatureSpec& spec) {
  std::vector<std::string> all =
      assignments(spec.kinds, [&](std::size_t i) { return toml_string(anchor.kinds[i]); });
  std::ranges::copy(
      assignments(spec.sizes,
                  [&](std::size_t i) { return fmt::format("{:.6g}", anchor.sizes[i]); }),
      std::back_inserter(all));
  std::ranges::copy(
      assignments(spec.shares,
                  [&](std::size_t i) {
                    return anchor.shares[i] < 5e-4 ? "" : fmt::format("{:.3f}", anchor.shares[i]);
                  }),
      std::back_inserter(all));
  return fmt::format("  {{ {} }},\n", join(all, ", "));
}

std::string covariance_text(const Covariance& covariance, const ModelSpec& model) {
  if (covariance.entries.empty()) return "";
  std::string text =
      "\n[covariance]  # Of the logarithms of the fitted constants.\nconstants = [\n";
  for (const auto& [constant, scope] : covariance.entries)
    text += fmt::format("  {},\n", toml_string(scope.name_of(model.constants[constant])));
  text += "]\nrows = [\n";
  for (const std::vector<double>& row : covariance.rows)
    text += fmt::format("  [{:.4g}],\n", fmt::join(row, ", "));
  return text + "]\n";
}

}  // namespace

Evidence read_evidence(const toml::table& profile, const ModelSpec& model) {
  Evidence evidence{.errors = std::vector(model.quantities.size(), no_value),
                    .half_widths = std::vector(model.quantities.size(), no_value),
                    .covariance = read_covariance(profile, model)};
  const toml::node* node = profile.get("evidence");
  if (node == nullptr) return evidence;
  refuse_unknown_keys(*node, "evidence",
                      {"runs", "error", "half_width", "largest_share", "range", "seen", "anchors"});
  const toml::table& table = *node->as_table();
  evidence.coverage = read_coverage(table, model.features);
  evidence.errors = by_quantity(table, "error", model);
  evidence.half_widths = by_quantity(table, "half_width", model);
  const std::vector<const toml::node*> anchors = list_at(table, "anchors");
  if (anchors.size() > most_anchors)
    throw InputError("{}: a profile has at most {} anchors", place_of(*anchors.back()),
                     most_anchors);
  for (const toml::node* anchor : anchors)
    evidence.anchors.push_back(read_anchor(*anchor, model.features));
  return evidence;
}

std::string evidence_text(const Evidence& evidence, const ModelSpec& model) {
  const FeatureSpec& spec = model.features;
  const Coverage& coverage = evidence.coverage;
  std::string text;
  const auto add = [&](const char* table, const std::vector<std::string>& lines) {
    for (const std::string& line : lines) text += fmt::format("{}.{}\n", table, line);
  };
  const auto add_by_quantity = [&](const char* table, const std::vector<double>& values) {
    add(table, assignments(model.quantities, [&](std::size_t i) {
          return i >= values.size() || std::isnan(values[i]) ? ""
                                                             : fmt::format("{:.3g}", values[i]);
        }));
  };
  if (coverage.runs > 0) {
    text =
        fmt::format("\n[evidence]  # The runs behind the constants.\nruns = {}\n", coverage.runs);
    add_by_quantity("error", evidence.errors);
    add_by_quantity("half_width", evidence.half_widths);
    add("seen", assignments(spec.kinds, [&](std::size_t i) {
          std::vector<std::string> seen;
          for (const std::string& kind : coverage.kinds[i]) seen.push_back(toml_string(kind));
          return "[" + join(seen, ", ") + "]";
        }));
    add("range", assignments(spec.sizes, [&](std::size_t i) {
          const auto [least, most] = coverage.sizes[i];
          return most < unbounded ? fmt::format("[{:.6g}, {:.6g}]", least, most) : "";
        }));
    add("largest_share", assignments(spec.shares, [&](std::size_t i) {
          return fmt::format("{:.2f}", coverage.largest_shares[i]);
        }));
    text += "anchors = [\n";
    for (const Features& anchor : evidence.anchors) text += anchor_text(anchor, spec);
    text += "]\n";
  }
  return text + covariance_text(evidence.covariance, model);
}

}  // namespace isopleth

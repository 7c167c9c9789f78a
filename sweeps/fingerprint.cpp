#include "sweeps/fingerprint.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <span>
#include <stdexcept>

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <openssl/evp.h>
#include <openssl/sha.h>

#include "models/core/text.hpp"

namespace isopleth {
namespace {

/// Keeps a fact short enough to show, and still unique.
std::string abridged(const std::string& text) {
  constexpr std::size_t longest = 80;
  if (text.size() <= longest) return text;
  return fmt::format("{:.48}... #{:.16}", text, sha256(text));
}

bool names_files(const Sweep& sweep, std::size_t variable, double value) {
  return sweep.variables[variable].kind == Kind::source && !std::isnan(value);
}

std::string describe_value(const Sweep& sweep, std::size_t variable, double value) {
  if (std::isnan(value)) return "not given";
  if (!names_files(sweep, variable, value)) return format_value(sweep.variables[variable], value);
  std::string hashes;
  for (const InputFile& file : sweep.settings.files_behind(variable, value))
    hashes += hash_of(file);
  return hashes.empty() ? format_value(sweep.variables[variable], value)
                        : fmt::format("file contents #{:.16}", sha256(hashes));
}

/// A model may treat a value that is given differently from the same value by default.
const char* by_default(std::uint8_t given) { return given != 0 ? "" : " by default"; }

std::string describe_position(const Sweep& sweep, const Axis& axis, Index i) {
  // A file's name is a coordinate here, so it counts as well as the contents.
  std::string text = format_value(sweep.variables[axis.variables.front()], axis.value(i));
  for (std::size_t column = 0; column < axis.variables.size(); ++column) {
    const std::size_t variable = axis.variables[column];
    if (column == 0 && !names_files(sweep, variable, axis.value(i))) continue;
    text += fmt::format(" {}={}", sweep.variables[variable].name,
                        describe_value(sweep, variable, axis.value(i, column)));
    if (!axis.given.empty()) text += by_default(axis.given[i * axis.variables.size() + column]);
  }
  return text;
}

std::string describe_axis(const Sweep& sweep, const Axis& axis) {
  std::vector<std::string> positions(axis.size());
  for (Index i = 0; i < axis.size(); ++i) positions[i] = describe_position(sweep, axis, i);
  return abridged(join(positions, ", "));
}

void add_axes(Facts& facts, const std::string& section, std::span<const Axis> axes,
              const Sweep& sweep) {
  if (!axes.empty()) facts[section] = join(names_of(axes), ", ");
  for (const Axis& axis : axes) facts[section + "." + axis.name] = describe_axis(sweep, axis);
}

void add_conditions(Facts& facts, const std::string& key, const std::vector<Formula>& conditions) {
  std::vector<std::string> texts(conditions.size());
  std::ranges::transform(conditions, texts.begin(), &Formula::compact);
  if (!texts.empty()) facts[key] = join(texts, "; ");
}

class Sha256 final : public Digest {
 public:
  Sha256() {
    if (!context_ || EVP_DigestInit(context_.get(), EVP_sha256()) != 1)
      throw std::runtime_error("OpenSSL offers no SHA-256");
  }

  void add(std::string_view bytes) override {
    EVP_DigestUpdate(context_.get(), bytes.data(), bytes.size());
  }

  std::string finish() override {
    std::array<unsigned char, SHA256_DIGEST_LENGTH> digest{};
    EVP_DigestFinal(context_.get(), digest.data(), nullptr);
    return fmt::format("{:02x}", fmt::join(digest, ""));
  }

 private:
  std::unique_ptr<EVP_MD_CTX, decltype(&EVP_MD_CTX_free)> context_{EVP_MD_CTX_new(),
                                                                   EVP_MD_CTX_free};
};

}  // namespace

std::string sha256(std::string_view bytes) {
  Sha256 digest;
  digest.add(bytes);
  return digest.finish();
}

std::unique_ptr<Digest> make_sha256() { return std::make_unique<Sha256>(); }

std::string hash_of(const InputFile& file) {
  const std::string_view hash = file.referred_hash();
  return hash.empty() ? sha256(file.bytes) : std::string(hash);
}

std::string model_fact(const ModelSpec& spec) {
  return fmt::format("{} version {}", spec.name, spec.version);
}

Facts input_facts(const Sweep& sweep) {
  const ModelSpec& spec = sweep.spec();
  Facts facts = {{"model", model_fact(spec)},
                 {"fidelity", spec.fidelities.at(sweep.options.fidelity).name},
                 {"seed", std::to_string(sweep.options.seed)}};
  for (const auto& [key, values] : sweep.model_table)
    facts[spec.name + "." + key] = join(values, "\n");
  for (const std::size_t variable : sweep.constants()) {
    // The sweep itself may have given a switch, so only its value counts.
    const bool is_switch = !sweep.variables[variable].on_where_varied.empty();
    facts["fixed." + sweep.variables[variable].name] =
        describe_value(sweep, variable, sweep.fixed[variable]) +
        (is_switch ? "" : by_default(sweep.given[variable]));
  }
  for (const Derived& rule : sweep.derived) {
    facts["derived." + sweep.variables[rule.variable].name] = rule.formula.compact();
  }
  std::vector<std::string> stored;
  stored.reserve(sweep.stored.size());
  for (const std::size_t metric : sweep.stored) stored.push_back(spec.metrics[metric].name);
  facts["store"] = join(stored, ", ");
  if (sweep.is_validation()) facts["validate"] = join(sweep.source.compared, ", ");
  add_conditions(facts, "require", sweep.require);
  add_conditions(facts, "optimize.where", sweep.where);
  add_axes(facts, "optimize.over", sweep.searched(), sweep);
  if (sweep.objective) {
    facts[sweep.objective->maximize ? "optimize.maximize" : "optimize.minimize"] =
        sweep.objective->formula.compact();
  }
  return facts;
}

Facts space_facts(const Sweep& sweep) {
  Facts facts;
  add_axes(facts, "axes", sweep.axes(), sweep);
  if (sweep.cells_wanted() < sweep.cells()) facts["sample"] = std::to_string(sweep.cells_wanted());
  if (!sweep.is_search()) return facts;
  facts["search"] = fmt::format("in batches of {}", sweep.batch);
  for (std::size_t i = 0; i < sweep.goals.size(); ++i)
    facts[fmt::format("search.{}.{}", i + 1, sweep.goals[i].maximize ? "maximize" : "minimize")] =
        sweep.goals[i].formula.compact();
  return facts;
}

Facts coordinate_facts(const Sweep& sweep) {
  Facts facts;
  for (const Axis& axis : sweep.axes()) {
    const Variable& own = sweep.variables[axis.variables.front()];
    if (axis.variables.size() == 1 && own.kind != Kind::source) continue;
    for (Index i = 0; i < axis.size(); ++i)
      facts[axis.name + "=" + format_value(own, axis.value(i))] =
          abridged(describe_position(sweep, axis, i));
  }
  return facts;
}

std::string fingerprint(const Facts& facts) {
  std::string all;
  for (const auto& [key, value] : facts)
    all += fmt::format("{}:{}={}:{}\n", key.size(), key, value.size(), value);
  return sha256(all);
}

std::map<std::string, std::string> input_file_hashes(const Sweep& sweep) {
  std::map<std::string, std::string> hashes;
  const auto add = [&](std::size_t variable, double value) {
    if (!names_files(sweep, variable, value)) return;
    for (const InputFile& file : sweep.settings.files_behind(variable, value))
      hashes[file.origin] = hash_of(file);
  };
  for (const std::size_t variable : sweep.constants()) add(variable, sweep.fixed[variable]);
  for (const Axis& axis : sweep.dimensions) {
    for (std::size_t i = 0; i < axis.values.size(); ++i)
      add(axis.variables[i % axis.variables.size()], axis.values[i]);
  }
  return hashes;
}

}  // namespace isopleth

#include "analysis/staleness.hpp"

#include "models/core/error.hpp"
#include "models/core/text.hpp"
#include "sweeps/fingerprint.hpp"
#include "sweeps/sweep_file.hpp"

namespace isopleth {
namespace {

namespace fs = std::filesystem;

std::string unchanged_contents(const fs::path& path, const std::string& hash) {
  std::error_code ignored;
  // A pipe would be waited for.
  if (path.stem() == "*" ? !fs::is_directory(path.parent_path(), ignored)
                         : !fs::is_regular_file(path, ignored))
    throw InputError("the input file {} is gone", path.string());
  InputFiles files({}, make_sha256);
  files.stream(path).for_each_block([](std::string_view /*block*/) {});
  const InputFile file{path.string(), files.snapshot().at(path.string())};
  if (hash_of(file) != hash)
    throw InputError("the input file {} has changed since the cube was made", path.string());
  return std::string(file.bytes);
}

void check_model_version(const Provenance& made, const Catalog& catalog) {
  const Provenance now{
      .model = made.model,
      .input_facts = {{"model", model_fact(catalog.find(made.model).make({})->spec())}}};
  if (const auto change = model_change(made, now)) throw InputError("the cube {}", *change);
}

SweepSource source_of(const Provenance& made) {
  SweepSource source{
      .path = made.sweep_path,
      .overrides = made.overrides,
      .fidelity = made.fidelity,
      .seed = static_cast<std::uint64_t>(parse_value(
          {.name = "seed", .kind = Kind::integer, .minimum = 0, .maximum = largest_seed},
          made.seed)),
      .is_search = made.is_search(),
      .files = {{made.sweep_path, made.sweep}}};
  for (const auto& [origin, hash] : made.input_files) {
    if (InputFile{origin, ""}.is_builtin()) continue;
    // From where the run found it; or, if it is gone from there, from the working folder.
    const fs::path there = fs::path(made.run_folder) / origin;
    std::error_code ignored;
    const bool has_moved = !fs::exists(there.stem() == "*" ? there.parent_path() : there, ignored);
    source.files[origin] = unchanged_contents(has_moved ? fs::path(origin) : there, hash);
  }
  return source;
}

/// The files that the program has built in, and its defaults.
void check_builtins(const Provenance& made, const Sweep& sweep) {
  for (const auto& [origin, hash] : input_file_hashes(sweep)) {
    const auto then = made.input_files.find(origin);
    if (then != made.input_files.end() && then->second != hash)
      throw InputError("the {} has changed since the cube was made", origin);
  }
  for (const auto& [key, value] : input_facts(sweep)) {
    const auto then = made.input_facts.find(key);
    if (key.starts_with("fixed.") && then != made.input_facts.end() && then->second != value)
      throw InputError("{} was {} when the cube was made, and is now {}", key, then->second, value);
  }
}

}  // namespace

std::optional<std::string> model_change(const Provenance& made, const Provenance& now) {
  const auto before = made.input_facts.find("model");
  const std::string& after = now.input_facts.at("model");
  if (made.model != now.model || before == made.input_facts.end() || before->second == after)
    return std::nullopt;
  return fmt::format("was made with {}, and this program has {}, whose results differ",
                     before->second, after);
}

std::vector<std::string> why_stale(const Provenance& made, const Catalog& catalog) {
  std::vector<std::string> reasons;
  const auto note_failure = [&](const auto& check) {
    try {
      check();
    } catch (const InputError& error) {
      reasons.emplace_back(error.what());
    }
  };
  if (!made.eval_arguments.contains("")) return reasons;
  for (const auto& file : made.input_files) {
    if (!InputFile{file.first, ""}.is_builtin())
      note_failure(
          [&] { unchanged_contents(fs::path(made.run_folder) / file.first, file.second); });
  }
  if (!index_named(catalog.entries(), made.model)) return reasons;
  note_failure([&] { check_model_version(made, catalog); });
  if (reasons.empty() && made.isopleth_version != ISOPLETH_VERSION)
    note_failure([&] { check_builtins(made, read_sweep(source_of(made), catalog)); });
  return reasons;
}

Sweep unchanged_sweep(const Provenance& made, const Catalog& catalog) {
  try {
    check_model_version(made, catalog);
    Sweep sweep = read_sweep(source_of(made), catalog);
    check_builtins(made, sweep);
    // A validation's fingerprints also cover what it compared.
    if (made.input_facts.contains("validate")) return sweep;
    if (fingerprint(input_facts(sweep)) != made.inputs_fingerprint ||
        fingerprint(space_facts(sweep)) != made.space_fingerprint)
      throw InputError("this program reads the cube's sweep in another way");
    return sweep;
  } catch (const InputError& error) {
    throw InputError("{}; restore that, or run the sweep again into a new cube", error.what());
  }
}

}  // namespace isopleth

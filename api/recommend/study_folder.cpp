#include "api/recommend/study_folder.hpp"

#include <array>

#include "hdf5_schema/journal.hpp"
#include "hdf5_schema/shard.hpp"
#include "models/core/error.hpp"
#include "models/core/output_file.hpp"
#include "models/core/units.hpp"
#include "models/readers/toml_file.hpp"
#include "sweeps/fingerprint.hpp"

namespace isopleth::api {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view seal_start =
    "\n# Written by isopleth recommend, which keeps this file once it is edited: ";

constexpr std::array study_files = {StudyFolder::sweep,          StudyFolder::cube,
                                    StudyFolder::atlas,          StudyFolder::finalists_sweep,
                                    StudyFolder::finalists_cube, StudyFolder::launch};

fs::path set_aside(const fs::path& file) { return file.string() + ".earlier"; }

std::string sealed(std::string_view text) {
  constexpr std::size_t digits = 12;
  return fmt::format("{}{}{}\n", text, seal_start, sha256(text).substr(0, digits));
}

bool is_unedited(const fs::path& path) {
  InputFiles files;
  const std::string_view text = files.read(path).bytes;
  return text == sealed(text.substr(0, text.rfind(seal_start)));
}

std::string toml_value(const std::string& text) {
  const bool is_bare = text == "true" || text == "false" ||
                       (parse_number(text) && exact_number(*parse_number(text)) == text);
  return is_bare ? text : toml_string(text);
}

std::string toml_list(std::vector<std::string> texts) {
  std::ranges::transform(texts, texts.begin(), toml_value);
  return "[" + join(texts, ", ") + "]";
}

std::string dimension_text(const PlanSpace::Dimension& dimension) {
  if (dimension.cases.empty())
    return fmt::format("{} = {}\n", dimension.name, toml_list(dimension.values));
  std::string text = dimension.name + " = [\n";
  for (const auto& [name, values] : dimension.cases) {
    text += "  { name = " + toml_string(name);
    for (const auto& [parameter, value] : values)
      text += fmt::format(", {} = {}", parameter, toml_value(value));
    text += " },\n";
  }
  return text + "]\n";
}

}  // namespace

std::string sweep_text(const std::string& model, const std::string& fidelity,
                       const Assignments& fixed, const PlanSpace& space) {
  std::string text = fmt::format("model = {}\nfidelity = {}\nstore = {}\n", toml_string(model),
                                 toml_string(fidelity), toml_list(space.store));
  if (!space.require.empty()) text += fmt::format("require = {}\n", toml_list(space.require));
  text += "\n[fixed]\n";
  for (const auto& [name, value] : fixed) text += fmt::format("{} = {}\n", name, toml_value(value));
  text += "\n[axes]\n";
  for (const PlanSpace::Dimension& axis : space.axes) text += dimension_text(axis);
  if (space.searched.empty()) return text;
  text += fmt::format("\n[optimize]\n{} = {}\n\n[optimize.over]\n",
                      space.maximizes ? "maximize" : "minimize", toml_string(space.goal));
  for (const PlanSpace::Dimension& choice : space.searched) text += dimension_text(choice);
  return text;
}

StudyFolder::StudyFolder(fs::path path, bool force) : path_(std::move(path)) {
  const auto refuse = [&](const char* name, const char* why) {
    throw InputError("-o: {} {}; choose another folder, or add --force to replace it",
                     file(name).string(), why);
  };
  for (const char* name : {sweep, finalists_sweep, launch}) {
    if (!force && fs::exists(file(name)) && !is_unedited(file(name)))
      refuse(name, "has been edited, or is your own");
  }
  for (const auto& [result, source] : {std::pair(cube, sweep), std::pair(atlas, sweep),
                                       std::pair(finalists_cube, finalists_sweep)}) {
    const bool has_results = fs::exists(file(result)) || fs::exists(journal_path(file(result)));
    if (!force && has_results && !fs::exists(file(source))) refuse(result, "is not from recommend");
  }
  // A question that was killed has left the last whole study aside, and its own files in place.
  for (const char* name : study_files) {
    if (!fs::exists(file(name))) continue;
    if (fs::exists(set_aside(file(name))))
      fs::remove(file(name));
    else
      fs::rename(file(name), set_aside(file(name)));
  }
}

StudyFolder::~StudyFolder() {
  std::error_code not_there;
  for (const char* name : study_files) {
    if (is_kept_) {
      fs::remove(set_aside(file(name)), not_there);
      continue;
    }
    fs::remove(file(name), not_there);
    fs::remove(journal_path(file(name)), not_there);
    fs::remove_all(shards_path(journal_path(file(name))), not_there);
    fs::rename(set_aside(file(name)), file(name), not_there);
  }
}

fs::path StudyFolder::write(const char* name, const std::string& text) const {
  std::error_code error;
  fs::create_directories(file(name).parent_path(), error);
  if (error)
    throw InputError("-o: the folder {} cannot be made: {}", path_.string(), error.message());
  write_output(file(name), sealed(text), "");
  return file(name);
}

}  // namespace isopleth::api

// The four tables of a sweep file that give names their values, with `--set` applied.
#pragma once

#include <deque>
#include <filesystem>
#include <string>
#include <vector>

#include "models/readers/toml_file.hpp"

namespace isopleth {

struct SweepEntry {
  std::string name;
  const toml::node* node;
  /// The table it is in, such as "axes".
  std::string section;
  /// What its paths are relative to.
  std::filesystem::path folder{};
  /// For an axis of cases, the names of those to keep; null for all.
  const toml::node* only_cases = nullptr;

  /// "sweep.toml:12: axes.tp", or the flag that set it.
  [[nodiscard]] std::string place() const;
  [[nodiscard]] bool has_cases() const;
};

class Sections {
 public:
  /// `file` must outlive this.
  Sections(const toml::table& file, const std::filesystem::path& folder);
  Sections(const Sections&) = delete;
  Sections& operator=(const Sections&) = delete;

  /// Applies one `name=value`. One value pins an axis or replaces whatever else set the name; a
  /// list or a range makes it an axis.
  void set(const std::string& assignment);

  [[nodiscard]] bool is_overridden(const std::string& name) const;

  [[nodiscard]] bool was_read_by_replaced_formula(const std::string& name) const;

  std::vector<SweepEntry> fixed, axes, over, derived;

 private:
  std::vector<std::string> overridden_;
  std::string replaced_formulas_;
  std::deque<toml::table> parsed_overrides_;
};

}  // namespace isopleth

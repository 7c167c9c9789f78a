// The output of a job on a cluster. Launchers and loggers put labels and times before its lines, so
// a reader looks for its words anywhere in a line.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "models/core/input_files.hpp"

namespace isopleth {

struct LogLine {
  std::size_t number = 0;
  /// Without colours, and with one space for each run of blanks.
  std::string text{};

  [[nodiscard]] bool has(std::string_view words) const {
    return text.find(words) != std::string::npos;
  }

  /// What follows the first place that has these words; empty if none does.
  [[nodiscard]] std::string_view after(std::string_view words) const;
  [[nodiscard]] std::string word_after(std::string_view words) const;
  /// It may have commas between its thousands.
  [[nodiscard]] std::optional<double> number_after(std::string_view words) const;
};

/// Those that are not blank. Bytes that are not text, as a killed job leaves, do no harm.
std::vector<LogLine> log_lines(const InputFile& file);

bool any_line_has(const InputFile& file, std::string_view words);

}  // namespace isopleth

// Results go to standard output, as a table for people or as CSV or JSON for programs. Everything
// else goes to standard error.
#pragma once

#include <optional>

#include "cli/row_stream.hpp"
#include "models/core/answer.hpp"

namespace isopleth::cli {

enum class Format { table, csv, json };

Format parse_format(const std::string& name);

/// CSV and JSON stream their rows; a table waits, to know its widths. Only a table shows units and
/// sections, and only the others show details.
class Printer final : public RowSink {
 public:
  /// As the user chose it, if they did.
  explicit Printer(std::optional<Format> chosen)
      : chosen_(chosen), format_(chosen.value_or(Format::table)) {}

  [[nodiscard]] Format format() const { return format_; }
  void prefer(Format usual) { format_ = chosen_.value_or(usual); }

  void begin(std::vector<Heading> headings) override { headings_ = std::move(headings); }
  void add(const std::vector<Value>& row) override;
  /// Ends the rows, if there were any, and prints the rest.
  void finish(const Answer& answer);

 private:
  void print_header();
  void print_table();
  void print_record(const std::vector<Field>& fields);
  void print_section(const Section& section);

  std::optional<Format> chosen_;
  Format format_;
  std::vector<Heading> headings_;
  std::optional<RowStream> stream_;
  Rows table_;
  std::size_t rows_ = 0;
  bool has_printed_ = false;
};

/// From here on, a reader that closes its pipe neither ends the program nor makes it fail.
void outlive_readers();

/// A line on standard error, after whatever has been printed so far.
void tell(const std::string& message);

}  // namespace isopleth::cli

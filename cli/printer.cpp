#include "cli/printer.hpp"

#include <algorithm>
#include <atomic>
#include <csignal>
#include <iostream>
#include <utility>

#include <fmt/core.h>

#include "cli/table_layout.hpp"
#include "models/core/text.hpp"

namespace isopleth::cli {
namespace {

std::atomic<bool> has_lost_a_reader = false;

/// A longer answer is printed as several tables, so that it need not be held whole.
constexpr std::size_t rows_in_a_table = 10'000;

std::string json_members(const std::vector<Heading>& headings, const std::vector<Value>& row) {
  std::vector<std::string> members(row.size());
  for (std::size_t i = 0; i < row.size(); ++i)
    members[i] = json_text(headings[i].name) + ": " + json_text(row[i]);
  return join(members, ",\n  ");
}

}  // namespace

Format parse_format(const std::string& name) {
  const Parameter format{
      .name = "--format", .kind = Kind::choice, .choices = {"table", "csv", "json"}};
  return static_cast<Format>(parse_value(format, name));
}

/// Put off until there is a row, so that a question which turns out to be bad prints nothing.
void Printer::print_header() {
  const std::vector<std::string> names = names_of(headings_);
  if (format_ == Format::csv) {
    RowText text = RowText::csv(names.size());
    std::cout << text.of({names.begin(), names.end()});
    stream_.emplace(std::move(text), "");
  }
  if (format_ == Format::json) {
    stream_.emplace(RowText::json(names), ",\n  ");
    std::cout << '[';
  }
}

void Printer::add(const std::vector<Value>& row) {
  if (rows_++ == 0) print_header();
  if (format_ == Format::table) table_.add(row);
  if (table_.lines.size() == rows_in_a_table) print_table();
  if (format_ == Format::json && rows_ == 1) std::cout << "\n  ";
  if (stream_) stream_->add(row);
}

void Printer::print_table() {
  table_.begin(headings_);
  Answer visible;
  visible.add_table("", std::exchange(table_, {}));
  for (const Section& section : visible.sections) print_section(section);
}

void Printer::print_record(const std::vector<Field>& fields) {
  std::vector<Value> row;
  Lines lines;
  for (const auto& [heading, value] : fields) {
    headings_.push_back(heading);
    row.push_back(value);
    if (!heading.is_detail)
      lines.push_back({heading.name, fmt::format("{} {}", table_text(value), heading.unit)});
  }
  if (format_ == Format::csv) add(row);
  if (format_ == Format::json) std::cout << "{\n  " << json_members(headings_, row) << "\n}\n";
  if (format_ == Format::table) print_aligned(lines);
  has_printed_ = !lines.empty();
}

void Printer::print_section(const Section& section) {
  using enum Section::Form;
  if (std::exchange(has_printed_, true)) std::cout << '\n';
  if (!section.title.empty()) std::cout << section.title << '\n';
  if (section.form == columns) return print_aligned(section.lines, "  ");
  if (section.form == table) return print_fitted(section.lines);
  std::vector<std::string> texts;
  for (const std::vector<Value>& line : section.lines)
    texts.push_back(std::get<std::string>(line.front()));
  if (section.form == words) return print_wrapped(texts, "  ", "  ");
  for (const std::string& text : texts) {
    if (section.form == sentences) print_wrapped(split(text), "  - ", "    ");
    if (section.form == commands) print_command(text);
    if (section.form == verbatim) std::cout << text;
  }
}

void Printer::finish(const Answer& answer) {
  if (!headings_.empty()) {
    if (rows_ == 0) print_header();
    if (stream_) stream_->flush();
    if (format_ == Format::json) std::cout << (rows_ == 0 ? "]\n" : "\n]\n");
    print_table();
  } else if (!answer.fields.empty()) {
    print_record(answer.fields);
  }
  for (const Section& section : answer.sections) {
    if (format_ == Format::table) print_section(section);
  }
  std::ranges::for_each(answer.notices, tell);
  if (!std::cout.flush() && !has_lost_a_reader)
    throw std::runtime_error("cannot write the results to standard output");
}

/// Unlike ignoring the signal, a handler is not inherited by the programs that a model starts.
void outlive_readers() {
  std::signal(SIGPIPE, [](int) { has_lost_a_reader = true; });
}

void tell(const std::string& message) {
  std::cout.flush();
  std::cerr << terminal_safe(message, true) + '\n';
}

}  // namespace isopleth::cli

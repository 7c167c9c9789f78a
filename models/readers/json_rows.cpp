#include "models/readers/json_rows.hpp"

#include <algorithm>
#include <deque>
#include <map>
#include <span>

#include "models/core/error.hpp"
#include "models/core/limits.hpp"
#include "models/core/text.hpp"
#include "models/readers/decode.hpp"
#include "models/readers/flat_json.hpp"
#include "models/readers/json_file.hpp"
#include "models/readers/number_marks.hpp"

namespace isopleth {
namespace {

using Fields = std::span<const JsonField>;
/// With the object's line, or its place in an array.
using VisitObject = std::function<void(Fields, std::size_t)>;

void visit_object(const nlohmann::json& object, const std::string& origin, std::size_t line,
                  const VisitObject& visit) {
  if (!object.is_object()) throw InputError("{}:{}: each row must be a JSON object", origin, line);
  std::deque<std::string> texts;
  std::vector<JsonField> fields;
  for (const auto& [key, value] : object.get_ref<const nlohmann::json::object_t&>()) {
    std::string& text = texts.emplace_back();
    if (!value.is_null()) text = value.is_string() ? value.get<std::string>() : value.dump();
    fields.push_back({key, text});
  }
  visit(fields, line);
}

std::string_view after_comments(std::string_view text) {
  for (text = trim(text); text.starts_with("//");)
    text = trim(text.substr(std::min(text.find('\n'), text.size())));
  return text;
}

bool has_an_object_a_line(std::string_view text) {
  const std::string_view rest = after_comments(text);
  const std::string_view first_line = trim(rest.substr(0, rest.find('\n')));
  return first_line.starts_with('{') && first_line.ends_with('}');
}

/// As `export` writes it: the brackets on lines of their own, and an object on each line between.
bool is_an_array_of_lines(std::string_view text) {
  if (!text.starts_with("[\n  {")) return false;
  const std::string_view first = text.substr(0, text.find('\n', 2));
  return first.ends_with("},") && first.find('{', 5) == std::string_view::npos;
}

/// Without the brackets and commas of the array that it may be part of.
std::string_view object_on(std::string_view line, bool is_in_array) {
  line = trim(line);
  if (is_in_array && (line == "[" || line == "]")) return "";
  if (is_in_array && line.ends_with(',')) line.remove_suffix(1);
  return line;
}

void for_each_object(const StreamedFile& file, const VisitObject& visit) {
  // A shorter array is parsed whole, so that it may be laid out in any way.
  constexpr std::size_t long_array = 500'000;
  std::string document;
  std::vector<JsonField> fields;
  std::size_t line = 0;
  bool is_array = false;
  for_each_piece(file, [&](std::string_view text) {
    if (line == 0 && document.empty())
      is_array = text.size() > long_array && is_an_array_of_lines(text);
    if (line == 0 && !is_array && (!document.empty() || !has_an_object_a_line(text))) {
      // Enough of one that is too large for it to be refused.
      if (document.size() <= largest_document_mib << 20) document += text;
      return;
    }
    for (std::size_t start = 0, end = 0; start < text.size(); start = end + 1) {
      end = std::min(text.find('\n', start), text.size());
      const std::string_view row = object_on(text.substr(start, end - start), is_array);
      ++line;
      if (split_flat_object(row, fields)) {
        visit(fields, line);
      } else if (!after_comments(row).empty()) {
        visit_object(parse_json({fmt::format("{}:{}", file.origin, line), row}), file.origin, line,
                     visit);
      }
    }
  });
  if (line > 0) return;
  const nlohmann::json whole = parse_json({file.origin, document});
  if (!whole.is_array()) return visit_object(whole, file.origin, 1, visit);
  for (const nlohmann::json& row : whole) visit_object(row, file.origin, ++line, visit);
}

/// The column of each key, in the order in which they first come, and within a row by spelling.
class Keys {
 public:
  [[nodiscard]] const std::vector<Table::Column>& columns() const { return columns_; }

  /// For each field. Rows nearly always have the keys of the row before.
  const std::vector<std::size_t>& places_of(Fields fields) {
    if (std::ranges::equal(fields, last_keys_, {}, &JsonField::key)) return last_places_;
    last_keys_.clear();
    for (const JsonField& field : fields) last_keys_.emplace_back(field.key);
    std::vector<std::string> sorted = last_keys_;
    std::ranges::sort(sorted);
    for (const std::string& key : sorted) place_of(key);
    last_places_.clear();
    for (const std::string& key : last_keys_) last_places_.push_back(place_of(key));
    return last_places_;
  }

 private:
  std::size_t place_of(const std::string& key) {
    Table::Column column = parse_header(key);
    const auto [place, is_new] = places_.try_emplace(column_name(key), places_.size());
    if (is_new) columns_.push_back(std::move(column));
    return place->second;
  }

  std::vector<Table::Column> columns_;
  std::map<std::string, std::size_t> places_;
  std::vector<std::string> last_keys_;
  std::vector<std::size_t> last_places_;
};

StreamedTable stream_json_rows(const StreamedFile& file, const KnownColumns& columns) {
  Keys keys;
  std::size_t rows = 0;
  for_each_object(file, [&](Fields fields, std::size_t line) {
    ++rows;
    keys.places_of(fields);
    if (keys.columns().size() > most_columns)
      throw InputError("{}:{}: the rows have over {} different keys", file.origin, line,
                       most_columns);
  });
  std::vector<std::size_t> counts;
  for (std::size_t i = 0; i < keys.columns().size(); ++i) {
    if (columns.has_counts(keys.columns()[i])) counts.push_back(i);
  }
  return {keys.columns(), rows, [file, keys, counts](const StreamedTable::Visit& visit) {
            Keys known = keys;
            Table::Row row{};
            for_each_object(file, [&](Fields fields, std::size_t line) {
              const std::vector<std::size_t>& places = known.places_of(fields);
              row.line = line;
              row.cells.resize(known.columns().size());
              for (std::string& cell : row.cells) cell.clear();
              for (std::size_t i = 0; i < fields.size(); ++i)
                row.cells[places[i]] = trim(fields[i].value);
              for (const std::size_t i : counts)
                NumberColumn{.has_counts = true}.make_plain(row.cells[i]);
              visit(row);
            });
          }};
}

}  // namespace

bool is_json(const InputFile& file) {
  // UTF-16 and a byte-order mark put a few other bytes first.
  constexpr std::string_view filler{"\xEF\xBB\xBF\xFE\xFF\0 \t\r\n", 10};
  const std::size_t first = file.bytes.find_first_not_of(filler);
  const std::string_view text =
      after_comments(file.bytes.substr(std::min(first, file.bytes.size())));
  return text.starts_with('{') || text.starts_with('[');
}

Table parse_json_rows(const InputFile& file) {
  return stream_json_rows(streamed(file), {}).whole();
}

StreamedTable stream_rows(const StreamedFile& file, const KnownColumns& known) {
  return is_json({file.origin, file.start}) ? stream_json_rows(file, known)
                                            : stream_table(file, known);
}

}  // namespace isopleth

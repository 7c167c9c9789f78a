#include "models/rag/parameters/call_log.hpp"

#include <algorithm>
#include <map>

#include "models/core/error.hpp"
#include "models/core/text.hpp"
#include "models/readers/json_rows.hpp"

namespace isopleth::rag {
namespace {

constexpr double most_logged_tokens = 1 << 27;
constexpr double most_in_a_call = 10'000;

class LogReader {
 public:
  explicit LogReader(const Table& table) {
    for (const Table::Column& column : table.columns) columns_.push_back(column.name);
    for (const char* needed : {"question", "stage", "input_tokens", "output_tokens"}) {
      if (!index_of(columns_, needed))
        throw InputError(
            "it has no column {}; a call log has question, stage, input_tokens and output_tokens",
            needed);
    }
  }

  void add(const Table::Row& row) {
    const Parameter stages{.name = "stage", .kind = Kind::choice, .choices = stage_names.list()};
    const auto stage = static_cast<Stage>(parse_value(stages, lower_case(text(row, "stage"))));
    const double count = text(row, "count").empty() ? 1 : number(row, "count", most_in_a_call);
    if (text(row, "question").empty())
      throw InputError("question is empty; give the one that this call is for");
    const auto [place, is_new] = places_.try_emplace(text(row, "question"), flow.questions.size());
    if (is_new) flow.questions.emplace_back();
    std::vector<Call>& calls = flow.questions[place->second];
    if (is_llm(stage)) {
      if (count > 1)
        throw InputError(
            "an LLM's calls side by side are not modelled; give each a row, and they run in turn");
      calls.push_back({stage, number(row, "input_tokens", most_logged_tokens),
                       number(row, "output_tokens", most_logged_tokens)});
    } else {
      calls.push_back({stage, stage == search
                                  ? count
                                  : count * number(row, "input_tokens", most_logged_tokens)});
    }
    note_model(is_llm(stage) ? generate : stage, text(row, "model"));
  }

  Flow flow;

 private:
  [[nodiscard]] std::string text(const Table::Row& row, const char* column) const {
    const auto place = index_of(columns_, column);
    return place ? std::string(trim(row.cells[*place])) : "";
  }

  [[nodiscard]] double number(const Table::Row& row, const char* column, double maximum) const {
    return parse_value({.name = column, .kind = Kind::integer, .minimum = 1, .maximum = maximum},
                       text(row, column));
  }

  void note_model(Stage stage, const std::string& name) {
    std::string& known = flow.models.at(stage);
    if (known.empty()) known = name;
    if (!name.empty() && name != known)
      throw InputError(
          "this call is to {}, and an earlier one to {}; one LLM, and one model for each other "
          "stage, is modelled",
          name, known);
  }

  std::vector<std::string> columns_;
  std::map<std::string, std::size_t> places_;
};

}  // namespace

Flow parse_call_log(const InputFile& file) {
  const Table table = parse_rows(
      file, {.texts = {"question", "model"}, .counts = {"input_tokens", "output_tokens", "count"}});
  LogReader reader = at(file.origin, [&] { return LogReader(table); });
  for_each_row(table, file.origin, [&](const Table::Row& row) { reader.add(row); });
  if (reader.flow.longest_context() == 0)
    throw InputError("{} has no call to generate or expand", file.origin);
  return std::move(reader.flow);
}

}  // namespace isopleth::rag

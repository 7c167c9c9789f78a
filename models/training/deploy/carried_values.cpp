#include "models/training/deploy/carried_values.hpp"

#include "models/core/value.hpp"
#include "models/readers/decode.hpp"
#include "models/readers/shell_words.hpp"
#include "models/training/declarations.hpp"

namespace isopleth::training {
namespace {

constexpr std::string_view carrying_mark = "# isopleth:";
constexpr std::string_view rounded_mark = "rounded_";

bool is_carried(const Parameter& parameter) {
  if (index_of(std::array{"llm", "document_len", "equal_loss", "routing_skew"}, parameter.name))
    return true;
  return !index_of(std::array{"gpus_per_island", "framework"}, parameter.name) &&
         !index_of(
             std::array{"LLM", "Layout", "Tuning", "Memory and fine-tuning", "Stages", "Work"},
             parameter.group);
}

}  // namespace

std::string carrying_comment(const PointRequest& request,
                             const std::map<std::string, double>& in_flags,
                             std::vector<std::string>& notices) {
  std::vector<std::string> words = {std::string(carrying_mark)};
  const std::vector<Parameter>& parameters = request.settings.parameters();
  for (std::size_t i = 0; i < parameters.size(); ++i) {
    const std::string& name = parameters[i].name;
    const double value = request.point.values[i];
    if (const auto rounded = in_flags.find(name); rounded != in_flags.end()) {
      if (round_coordinate(rounded->second) == value) continue;
      words.push_back(fmt::format("{0}={1} {2}{0}={3}", name, exact_number(value), rounded_mark,
                                  exact_number(rounded->second)));
    } else if (is_carried(parameters[i]) && (request.point.given[i] != 0 || name == "gpu")) {
      const std::string text = format_value(parameters[i], value);
      if (terminal_safe(text) == text) {
        words.push_back(as_argument(name, text));
      } else {
        notices.push_back(
            fmt::format("warning: no comment can hold this {}; give it again with --from", name));
      }
    }
  }
  return join(words, " ");
}

PlanValues read_carried(const InputFile& file) {
  const ModelSpec& spec = declarations().spec;
  PlanValues carried;
  for (const std::string& line : split(decode_text(file), "\n")) {
    if (!line.starts_with(carrying_mark)) continue;
    const std::vector<ShellCommand> commands =
        read_shell_commands({"its isopleth comment", std::string_view(line).substr(2)});
    for (const ShellWord& word : std::span(commands.at(0).words).subspan(1)) {
      const auto [name, value] = parse_assignment(word.text);
      const bool is_rounded = name.starts_with(rounded_mark);
      const Parameter& parameter =
          spec.parameters[spec.parameter_index(name.substr(is_rounded ? rounded_mark.size() : 0))];
      if (!is_carried(parameter) && parameter.name != "tokens" &&
          parameter.name != "gpus_per_island")
        throw InputError("its isopleth comment has {}, which is for the flags to say", name);
      carried[name] = value;
    }
  }
  return carried;
}

void add_carried(const PlanValues& carried, FrameworkPlan& plan) {
  bool has_other_length = false;
  for (const auto& [name, value] : carried) {
    if (name.starts_with(rounded_mark) || name == "llm") continue;
    const auto rounded = carried.find(std::string(rounded_mark) + name);
    std::string& in_plan = plan.values[name];
    if (in_plan.empty() || (rounded != carried.end() && rounded->second == in_plan)) {
      in_plan = value;
      plan.open.erase(name);
    } else if (name == "tokens") {
      has_other_length = true;
    }
  }
  // The steps that the flags give already hold any token_overhead.
  if (has_other_length) plan.values.erase("equal_loss");
}

}  // namespace isopleth::training

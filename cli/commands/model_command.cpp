#include "api/reference.hpp"
#include "cli/command.hpp"

namespace isopleth::cli {

Action model_command(Arguments& arguments, const ModelCommand& command) {
  std::map<std::string, std::function<Text()>> options;
  for (const auto& [names, placeholder, help, is_required] : command.options) {
    std::function<Text()>& value = options[split(names, ",").back()];
    if (is_required) {
      value = [&text = arguments.required(names, placeholder, help)] { return text; };
    } else {
      value = [&text = arguments.optional(names, placeholder, help)] { return text; };
    }
  }
  // After the command's own positional arguments, since it takes all that are left.
  const auto& assignments = arguments.repeated("VALUES", "NAME=VALUE", command.help_for_values);
  return [&, options](Invocation& call) {
    std::map<std::string, std::string> given;
    for (const auto& [name, value] : options) {
      if (const Text text = value()) given[name] = *text;
    }
    return api::run_model_command(call.context, command.name, assignments, given, call.printer);
  };
}

}  // namespace isopleth::cli

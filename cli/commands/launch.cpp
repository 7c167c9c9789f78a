#include "api/launch.hpp"

#include "cli/command.hpp"

namespace isopleth::cli {

Action launch_command(Arguments& arguments) {
  const auto& model = arguments.required("MODEL", "NAME", "training or serving");
  const auto& assignments = arguments.repeated(
      "VALUES", "NAME=VALUE", "The plan, as for eval, with its framework or engine");
  const auto& checkpoint =
      arguments.optional("--checkpoint", "NAME", "The name or path of the weights to load");
  // So that the words of an eval command can be given as they are.
  const ModelArguments options{arguments};
  return [&, options](Invocation& call) {
    return api::launch(call.context,
                       {model, assignments, options.fidelity, options.seed().value_or(0)},
                       checkpoint.value_or(""));
  };
}

}  // namespace isopleth::cli

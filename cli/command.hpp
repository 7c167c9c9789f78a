// A command declares its arguments and then runs. Declarations go through `Arguments`, so that only
// cli.cpp pays for compiling CLI11.
#pragma once

#include <functional>
#include <optional>

#include "cli/printer.hpp"
#include "models/core/context.hpp"
#include "models/core/option_values.hpp"

namespace isopleth {
struct RunRequest;
}

namespace isopleth::cli {

using Text = std::optional<std::string>;
using Texts = std::vector<std::string>;

/// Names are as CLI11 takes them: "SWEEP" for a positional argument, "-o,--output" for an option.
/// The references that it returns are filled in before the command runs.
class Arguments {
 public:
  virtual ~Arguments() = default;

  virtual const std::string& required(const char* names, const char* placeholder,
                                      const char* help) = 0;
  virtual const Text& optional(const char* names, const char* placeholder, const char* help) = 0;
  virtual const Texts& repeated(const char* names, const char* placeholder, const char* help) = 0;
  virtual const bool& flag(const char* names, const char* help) = 0;
};

struct Invocation {
  Context context;
  Printer printer;
  /// If set, a command that would run a sweep hands it over instead.
  std::function<void(const RunRequest&)> instead_of_running{};
};

using Action = std::function<Answer(Invocation&)>;

struct Command {
  const char* name;
  const char* summary;
  std::function<Action(Arguments&)> declare;
};

std::vector<Command> commands_for(const Catalog& catalog);

/// The option that every command has.
inline const Text& declare_format(Arguments& arguments) {
  return arguments.optional("--format", "table|csv|json", "How to print the results");
}

/// Parses and runs a command line, without the program's name. Gives how it ended.
Answer run_words(const Texts& words, const Context& context,
                 std::function<void(const RunRequest&)> instead_of_running = {});

Action assemble_command(Arguments& arguments);
Action atlas_command(Arguments& arguments);
Action best_command(Arguments& arguments);
Action calibrate_command(Arguments& arguments);
Action catalog_command(Arguments& arguments);
Action eval_command(Arguments& arguments);
Action export_command(Arguments& arguments);
Action info_command(Arguments& arguments);
Action launch_command(Arguments& arguments);
Action llm_command(Arguments& arguments);
Action models_command(Arguments& arguments);
Action pareto_command(Arguments& arguments);
Action plan_command(Arguments& arguments);
Action recommend_command(Arguments& arguments);
Action regimes_command(Arguments& arguments);
Action run_command(Arguments& arguments);
Action scaling_command(Arguments& arguments);
Action search_command(Arguments& arguments);
Action sensitivity_command(Arguments& arguments);
Action submit_command(Arguments& arguments);
Action suggest_command(Arguments& arguments);
Action validate_command(Arguments& arguments);

/// One that a model offers.
Action model_command(Arguments& arguments, const ModelCommand& command);

/// The options of every command that evaluates a model.
struct ModelArguments {
  Arguments& arguments;
  const Text& fidelity =
      arguments.optional("--fidelity", "NAME", "The level of detail, among those of the model");
  const Text& seed_text = arguments.optional("--seed", "N", "The seed of whatever is random");

  [[nodiscard]] std::optional<std::uint64_t> seed() const {
    if (!seed_text) return std::nullopt;
    return static_cast<std::uint64_t>(whole_number("--seed", *seed_text, 0, largest_seed));
  }
};

}  // namespace isopleth::cli

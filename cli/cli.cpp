#include <array>
#include <csignal>
#include <deque>
#include <iostream>
#include <optional>

#ifdef __GLIBC__
#include <malloc.h>
#endif

#include <CLI/CLI.hpp>
#include <isopleth/isopleth.hpp>

#include "api/reference.hpp"
#include "cli/command.hpp"
#include "cli/completion.hpp"
#include "models/core/error.hpp"
#include "models/core/text.hpp"

#ifndef ISOPLETH_CALCULATOR
#include <algorithm>

#include "api/runs.hpp"
#include "cli/process.hpp"
#endif

namespace isopleth {
namespace cli {
namespace {

enum class ExitCode { done = 0, failure = 1, bad_input = 2, outside_tolerance = 3, resumable = 75 };

class Cli11Arguments final : public Arguments {
 public:
  explicit Cli11Arguments(CLI::App& app) : app_(app) {}

  const std::string& required(const char* names, const char* placeholder,
                              const char* help) override {
    app_.add_option(names, texts_.emplace_back(), help)->type_name(placeholder)->required();
    return texts_.back();
  }

  const Text& optional(const char* names, const char* placeholder, const char* help) override {
    Text& slot = optionals_.emplace_back();
    app_.add_option_function<std::string>(
            names, [&slot](const std::string& text) { slot = text; }, help)
        ->type_name(placeholder);
    return slot;
  }

  const Texts& repeated(const char* names, const char* placeholder, const char* help) override {
    CLI::Option* option =
        app_.add_option(names, lists_.emplace_back(), help)->type_name(placeholder);
    if (option->nonpositional()) option->allow_extra_args(false);
    return lists_.back();
  }

  const bool& flag(const char* names, const char* help) override {
    app_.add_flag(names, flags_.emplace_back(), help);
    return flags_.back();
  }

 private:
  CLI::App& app_;
  std::deque<std::string> texts_;
  std::deque<Text> optionals_;
  std::deque<Texts> lists_;
  std::deque<bool> flags_;
};

/// CLI11 would only say that the word was not expected.
void refuse_unknown_words(const CLI::App& app, const std::vector<Command>& commands) {
  const Texts extra = app.remaining(true);
  if (extra.empty()) return;
  if (app.get_subcommands().empty()) {
    throw InputError("{} is not a command; {}", extra.front(),
                     suggestion(extra.front(), names_of(commands)));
  }
  const CLI::App& command = *app.get_subcommands().front();
  if (!extra.front().starts_with('-')) {
    throw InputError(R"({} did not expect "{}"; quote a value that has a space)",
                     command.get_name(), extra.front());
  }
  Texts options;
  for (const CLI::Option* option : command.get_options()) {
    if (option->nonpositional()) options.push_back(option->get_name());
  }
  throw InputError("{} is not an option of {}; {}", extra.front(), command.get_name(),
                   suggestion(extra.front(), options));
}

ExitCode exit_code_of(const Texts& words, const Catalog& catalog) {
  try {
#ifndef ISOPLETH_CALCULATOR
    if (words == Texts{child_argument}) {
      api::serve_parent(catalog);
      return ExitCode::done;
    }
#endif
    if (!words.empty() && words.front() == completion_argument) {
      print_completions(std::cout, {words.begin() + 1, words.end()}, catalog);
      return ExitCode::done;
    }
    const Answer answer = run_words(words, {.catalog = catalog, .notify = tell});
    if (answer.ending == Answer::Ending::done) return ExitCode::done;
    tell("isopleth: " + answer.why);
    return answer.ending == Answer::Ending::resumable ? ExitCode::resumable
                                                      : ExitCode::outside_tolerance;
  } catch (const std::bad_alloc&) {
    tell("isopleth: there is not enough memory; allow more, or give smaller inputs");
    return ExitCode::failure;
  } catch (const std::exception& error) {
    tell(fmt::format("isopleth: {}", error.what()));
    return dynamic_cast<const InputError*>(&error) != nullptr ? ExitCode::bad_input
                                                              : ExitCode::failure;
  }
}

}  // namespace

std::vector<Command> commands_for(const Catalog& catalog) {
  std::vector<Command> commands = {
#ifndef ISOPLETH_CALCULATOR
      {"recommend", "Find the best plan for an LLM and its GPUs, with the command that starts it",
       recommend_command},
#endif
      {"eval", "Explain one point of a model, or evaluate a table of points", eval_command},
      {"launch", "Print the command that starts a plan in its framework or engine", launch_command},
#ifndef ISOPLETH_CALCULATOR
      {"run", "Run a sweep into a cube, on all cores or all MPI ranks; run again, it resumes",
       run_command},
      {"validate", "Run a sweep at both fidelities, and report where they differ",
       validate_command},
      {"search", "Find a Pareto front within a budget of expensive evaluations", search_command},
      {"submit", "Submit a run, a validate or a search to Slurm, to come back until it is done",
       submit_command},
      {"assemble", "Write what an unfinished run has so far as a cube", assemble_command},
      {"plan", "Check a sweep, and estimate its time and disk", plan_command},
      {"info", "Show a cube's axes, counts and provenance, or an unfinished run's", info_command},
      {"best", "Find the best cells of a cube", best_command},
      {"pareto", "Find the cells that no other beats in two or more goals", pareto_command},
      {"regimes", "Find where the bottleneck, feasibility or plan changes along an axis",
       regimes_command},
      {"scaling", "Show diminishing returns along an axis", scaling_command},
      {"sensitivity", "Rank the axes by how far they move a metric", sensitivity_command},
      {"atlas", "Write one HTML page to explore a cube, which works offline", atlas_command},
      {"export", "Print a cube's cells as rows", export_command},
      {"suggest", "Pick the small runs whose measurement would most narrow a sweep's answer",
       suggest_command},
      {"calibrate", "Fit a profile to measured runs and nccl-tests logs", calibrate_command},
#endif
      {"models", "List the models, or one model's parameters and metrics", models_command},
      {"catalog", "List the built-in GPUs, LLMs or profiles", catalog_command},
      {"llm", "Count an LLM's parameters and KV cache", llm_command},
  };
  for (const api::OfferedCommand& offered : api::model_commands(catalog)) {
    const ModelCommand& command = *offered.command;
    commands.push_back({command.name, command.summary, [&command](Arguments& arguments) {
                          return model_command(arguments, command);
                        }});
  }
  return commands;
}

Answer run_words(const Texts& words, const Context& context,
                 std::function<void(const RunRequest&)> instead_of_running) {
  const std::vector<Command> commands = commands_for(context.catalog);
  CLI::App app(
      "Sweeps plans for LLM training and serving across cores or MPI ranks into HDF5 cubes, and "
      "answers questions of them.",
      "isopleth");
  app.set_version_flag("--version", "isopleth " ISOPLETH_VERSION);
  app.require_subcommand(0, 1);

  std::deque<Cli11Arguments> arguments;
  Action chosen;
  const Text* format = nullptr;
  for (const Command& command : commands) {
    CLI::App& parser = *app.add_subcommand(command.name, command.summary);
    const Action action = command.declare(arguments.emplace_back(parser));
    const auto* own_format = &declare_format(arguments.back());
    parser.callback([&chosen, &format, action, own_format] {
      chosen = action;
      format = own_format;
    });
  }

  try {
    app.parse(std::vector(words.rbegin(), words.rend()));
  } catch (const CLI::Success& request) {
    app.exit(request);
    return {};
  } catch (const CLI::ParseError& error) {
    refuse_unknown_words(app, commands);
    throw InputError("{}; see --help", error.what());
  }
  if (!chosen) throw InputError("give a command\n\n{}", trim(app.help()));
  Invocation call{context, Printer(*format ? std::optional(parse_format(**format)) : std::nullopt),
                  std::move(instead_of_running)};
  Answer answer = chosen(call);
  call.printer.finish(answer);
  return answer;
}

}  // namespace cli

int run_command_line(int argc, const char* const* argv, const Catalog& catalog) {
  // Past a limit on file size, let the write fail and say so, as on a full disk.
  std::signal(SIGXFSZ, SIG_IGN);
#ifdef __GLIBC__
  // Each tile needs buffers of megabytes. Kept for the next, they cost no page faults.
  mallopt(M_MMAP_THRESHOLD, 8 << 20);
  mallopt(M_TRIM_THRESHOLD, 32 << 20);
#endif
  const auto code =
      static_cast<int>(cli::exit_code_of({argv + std::min(argc, 1), argv + argc}, catalog));
#ifndef ISOPLETH_CALCULATOR
  cli::end_ranks(code);
#endif
  return code;
}

}  // namespace isopleth

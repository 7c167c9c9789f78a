#include "api/recommend.hpp"

#include "cli/run_arguments.hpp"

namespace isopleth::cli {

Action recommend_command(Arguments& arguments) {
  const auto& model = arguments.required("MODEL", "NAME", "training or serving");
  const auto& assignments =
      arguments.repeated("VALUES", "NAME=VALUE",
                         "What is fixed, as for eval; gpus=N; a deadline or a request_rate to find "
                         "the fewest; gpu=A,B to find the cheapest");
  const auto& folder = arguments.required(
      "-o,--output", "DIR", "The folder for the sweep, the cube, the atlas and launch.sh");
  const auto& from =
      arguments.optional("--from", "FILE", "The launch command or config of a job to improve on");
  const auto& checkpoint =
      arguments.optional("--checkpoint", "NAME", "The name or path of the weights, for launch.sh");
  const auto& threads = arguments.optional(
      "--threads", "N|all", "Workers in each process: by default all cores alone, one under MPI");
  const auto& force =
      arguments.flag("--force", "Replace files in the folder that have been edited");
  return [&](Invocation& call) {
    return run_on_ranks(
        call,
        []() -> RunRequest {
          throw InputError("recommend takes seconds, and is not submitted; run it as it is");
        },
        [&](const Context& context) {
          return api::recommend(
              context, {model, assignments, folder, from, checkpoint.value_or(""), threads, force},
              call.printer);
        });
  };
}

}  // namespace isopleth::cli

#include "api/calibration.hpp"
#include "cli/command.hpp"

namespace isopleth::cli {

Action calibrate_command(Arguments& arguments) {
  const auto& model = arguments.required("MODEL", "NAME", "See `isopleth models`");
  const auto& first = arguments.required(
      "TABLE", "FILE",
      "Runs or requests with measured_* columns, vLLM or SGLang benchmark results, or a log of "
      "Megatron-LM, torchtitan or nccl-tests");
  const auto& rest =
      arguments.repeated("MORE", "FILE|NAME=VALUE",
                         "More tables and logs, and parameters; profile= is where the fit starts");
  const auto& output = arguments.required("-o,--output", "PROFILE", "The profile to write");
  const auto& keep = arguments.repeated("--keep", "COLUMN", "Pass over this column of the tables");
  const auto& only = arguments.repeated("--only", "COLUMN=VALUE",
                                        "Use only the rows or saved results that have this value");
  const auto& description =
      arguments.optional("--description", "TEXT", "What the profile describes");
  const auto& fidelity =
      arguments.optional("--fidelity", "NAME", "What predicts each row; by default, as for eval");
  const auto& once =
      arguments.flag("--no-cross-validation", "Fit once, which is up to eleven times as fast");
  const auto& holds = arguments.flag(
      "--no-fit", "Keep the constants, and only record how well they predict these runs");
  return [&](Invocation& call) {
    api::CalibrationQuery query{.point = {.model = model, .fidelity = fidelity},
                                .paths = {first},
                                .output = output,
                                .keep = keep,
                                .only = only,
                                .description = description,
                                .fitting = fitting_for(!holds, !once)};
    for (const std::string& word : rest) {
      std::error_code ignored;
      const bool is_path =
          word.find('=') == std::string::npos || std::filesystem::exists(word, ignored);
      (is_path ? query.paths : query.point.assignments).push_back(word);
    }
    return api::calibrate(call.context, query);
  };
}

}  // namespace isopleth::cli

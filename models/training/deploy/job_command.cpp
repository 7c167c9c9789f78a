#include "models/training/deploy/job_command.hpp"

#include <cmath>

#include "models/core/error.hpp"
#include "models/core/text.hpp"
#include "models/core/units.hpp"
#include "models/readers/decode.hpp"

namespace isopleth::training {
namespace {

std::string base_name(const ShellWord& word) { return word.text.substr(word.text.rfind('/') + 1); }

bool is_training_program(const ShellWord& word) {
  return word.text.ends_with(".py") || word.text.starts_with("torchtitan.") ||
         base_name(word) == "run_train.sh";
}

std::optional<Framework> framework_started(const ShellCommand& command) {
  if (index_of(std::array{"echo", "printf", "[", "[[", "test"}, command.words.front().text))
    return std::nullopt;
  for (const ShellWord& word : command.words) {
    const std::string flag = word.text.substr(0, word.text.find('='));
    if (flag == "--hidden-size" || flag == "--num-layers") return Framework::megatron;
    if (flag == "torchtitan.train" || base_name(word) == "run_train.sh" ||
        flag.starts_with("--job.config") || flag == "--model.flavor")
      return Framework::torchtitan;
  }
  return std::nullopt;
}

/// What a batch script asks Slurm for.
NamedArguments slurm_request(const std::string& text) {
  std::vector<ShellWord> words;
  for (const std::string& line : split(text, "\n")) {
    if (!line.starts_with("#SBATCH")) continue;
    for (const std::string& word : split(line.substr(1, line.find('#', 1) - 1), " \t"))
      words.push_back({word == "SBATCH" ? "--" : word == "-N" ? "--nodes" : word});
  }
  std::vector<std::string> strays;
  return arguments_in(words, strays);
}

/// NaN unless it is a plain count.
double count_given(const NamedArguments& arguments, std::string_view names, double otherwise) {
  for (const std::string& name : split(names)) {
    if (!arguments.values.contains(name)) continue;
    const std::string& text = arguments.values.at(name);
    const double count = parse_number(text.substr(0, text.find(','))).value_or(0);
    return count >= 1 ? count : no_value;
  }
  return otherwise;
}

void read_launcher(std::span<const ShellWord> words, const NamedArguments& slurm, JobCommand& job) {
  std::vector<std::string> strays;
  const NamedArguments launcher = arguments_in(words, strays);
  const auto starts = [&](std::string_view programs) {
    return std::ranges::any_of(words, [&](const ShellWord& word) {
      return index_of(split(programs), base_name(word)).has_value();
    });
  };
  if (starts("torchrun torch.distributed.run torch.distributed.launch deepspeed")) {
    job.servers = count_given(launcher, "nnodes num_nodes", strays.empty() ? 1 : no_value);
    job.gpus_each = count_given(launcher, "nproc_per_node num_gpus", no_value);
  } else {
    job.servers = count_given(launcher, "nodes", count_given(slurm, "nodes", no_value));
    job.gpus_each =
        count_given(launcher, "ntasks_per_node", count_given(slurm, "ntasks_per_node", no_value));
  }
}

/// torchtitan's own script takes these from its environment.
void read_run_train(const ShellCommand& command, JobCommand& job) {
  const auto& environment = command.environment;
  job.servers = 1;
  job.gpus_each = environment.contains("NGPU")
                      ? parse_number(environment.at("NGPU").text).value_or(no_value)
                      : 8;
  if (environment.contains("CONFIG_FILE"))
    job.arguments.values.try_emplace("job.config_file", environment.at("CONFIG_FILE").text);
}

}  // namespace

std::string JobReading::given(std::string_view parameter) const {
  if (!request.gives(parameter)) return "";
  const std::size_t index = request.spec().parameter_index(parameter);
  return format_value(request.settings.parameters()[index], request.point.values[index]);
}

double JobReading::gpus(const JobCommand& command) const {
  const double started = command.servers * command.gpus_each;
  const bool is_rounded = carried.contains("gpus_per_island") &&
                          carried.contains("rounded_gpus_per_island") &&
                          carried.at("rounded_gpus_per_island") == exact_number(started);
  return parse_number(given("gpus_per_island"))
      .value_or(is_rounded ? parse_number(carried.at("gpus_per_island")).value_or(started)
                           : started);
}

void JobReading::warn_if(bool condition, const std::string& what) const {
  if (condition) notices.push_back(fmt::format("warning: {} {}", file.origin, what));
}

void JobReading::resolve(NamedArguments& arguments, const Synonym& parameter) const {
  if (arguments.unresolved.erase(parameter.theirs) == 0) return;
  std::string& value = arguments.values.at(parameter.theirs);
  if (!request.gives(parameter.ours)) {
    throw InputError("its {} is {}, which only running it would tell; give {}=...",
                     parameter.theirs, value, parameter.ours);
  }
  value = given(parameter.ours);
}

void JobReading::warn_of_rest(const JobCommand& command, std::string_view harmless) const {
  const NamedArguments& arguments = command.arguments;
  const std::vector<std::string> pieces = split(harmless);
  std::vector<std::string> unmodelled;
  std::vector<std::string> strays = command.strays;
  for (const auto& [name, value] : arguments.values) {
    const std::string whole = "^" + name + "$";
    const bool is_harmless = std::ranges::any_of(
        pieces, [&](const std::string& piece) { return whole.find(piece) != std::string::npos; });
    std::string flag = "--" + name;
    if (command.framework == Framework::megatron) std::ranges::replace(flag, '_', '-');
    if (!is_harmless && !arguments.asked.contains(name)) unmodelled.push_back(flag);
    const bool may_be_flags = value.ends_with("ARGS") || value.ends_with("OPTS");
    if (arguments.unresolved.contains(name) && (!is_harmless || may_be_flags))
      strays.push_back(value);
  }
  warn_if(!unmodelled.empty(),
          "has what is not modelled, and may change speed or memory: " + join(unmodelled, " "));
  warn_if(!strays.empty(),
          fmt::format("has {}, which only running it would tell; any flags there are not read",
                      join(strays, ", ")));
}

JobCommand find_job_command(const JobReading& reading) {
  std::string text = decode_text(reading.file);
  const NamedArguments slurm = slurm_request(text);
  if (const double nodes = count_given(slurm, "nodes", no_value); !std::isnan(nodes))
    text.insert(0, fmt::format("SLURM_NNODES={0} SLURM_JOB_NUM_NODES={0}; ", nodes));

  JobCommand job;
  const std::vector<ShellCommand> commands = read_shell_commands({reading.file.origin, text});
  std::vector<const ShellCommand*> starts;
  for (const ShellCommand& command : commands) {
    if (!command.input.text.empty()) job.documents[command.output.text] = command.input;
    if (const std::optional<Framework> framework = framework_started(command)) {
      job.framework = *framework;
      starts.push_back(&command);
    }
  }
  if (starts.empty()) {
    throw InputError(
        "{} has no command that starts Megatron-LM, with --hidden-size, or torchtitan.train; give "
        "the script that has it, or torchtitan's TOML config",
        reading.file.origin);
  }
  const ShellCommand& command = *starts.back();
  reading.warn_if(starts.size() > 1, fmt::format("starts {} jobs; the last, on line {}, is read",
                                                 starts.size(), command.line));
  const std::span words(command.words);
  const auto program = std::ranges::find_if(words, is_training_program);
  const bool names_program = program != words.end();
  job.arguments =
      arguments_in({names_program ? program + 1 : words.begin(), words.end()}, job.strays);
  if (names_program && base_name(*program) == "run_train.sh") {
    read_run_train(command, job);
  } else {
    read_launcher({words.begin(), program}, slurm, job);
  }
  return job;
}

}  // namespace isopleth::training

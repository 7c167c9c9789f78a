#include "models/serving/deploy/launch/find_commands.hpp"

#include <algorithm>

namespace isopleth::serving::launch {
namespace {

using Words = std::span<const ShellWord>;

std::string file_name_of(const std::string& path) { return path.substr(path.rfind('/') + 1); }

/// What follows a program and its subcommand, wherever they stand: after srun, say.
std::optional<Words> after(Words words, std::string_view programs, const char* subcommand = "") {
  const std::vector<std::string> names = split(programs);
  for (std::size_t i = 0; i < words.size(); ++i) {
    if (!index_of(names, file_name_of(words[i].text))) continue;
    if (*subcommand == '\0') return words.subspan(i + 1);
    if (i + 1 < words.size() && words[i + 1].text == subcommand) return words.subspan(i + 2);
  }
  return std::nullopt;
}

/// vLLM's image runs its server with the words that follow the image's name.
std::optional<Words> after_vllm_image(Words words) {
  const std::optional<Words> run =
      after(words, "docker podman nerdctl apptainer singularity", "run");
  if (!run) return std::nullopt;
  const std::vector<std::string> switches = split(
      "-d -i -t -it -ti -itd -dit -P --rm --init --detach --interactive --tty --privileged "
      "--read-only --nv --rocm");
  std::size_t image = 0;
  while (image < run->size() && (*run)[image].text.starts_with('-')) {
    const std::string& flag = (*run)[image].text;
    image += index_of(switches, flag) || flag.find('=') != std::string::npos ? 1 : 2;
  }
  if (image + 1 >= run->size()) return std::nullopt;
  const Words rest = run->subspan(image + 1);
  const bool is_vllm = (*run)[image].text.find("vllm-openai") != std::string::npos ||
                       std::ranges::any_of(rest, [](const ShellWord& word) {
                         return word.text == "--model" || word.text.starts_with("--model=");
                       });
  if (!is_vllm) return std::nullopt;
  return rest.front().text == "serve" ? rest.subspan(1) : rest;
}

std::optional<std::pair<EngineName, Words>> server_in(Words words) {
  if (const auto rest = after(words, "vllm", "serve")) return {{EngineName::vllm, *rest}};
  if (const auto rest = after(words, "vllm.entrypoints.openai.api_server"))
    return {{EngineName::vllm, *rest}};
  if (const auto rest = after(words, "sglang", "serve")) return {{EngineName::sglang, *rest}};
  if (const auto rest = after(words, "sglang.launch_server")) return {{EngineName::sglang, *rest}};
  if (const auto rest = after(words, "trtllm-serve", "serve")) return {{EngineName::trtllm, *rest}};
  if (const auto rest = after(words, "trtllm-serve")) return {{EngineName::trtllm, *rest}};
  if (const auto rest = after_vllm_image(words)) return {{EngineName::vllm, *rest}};
  return std::nullopt;
}

class CommandFinder {
 public:
  CommandFinder(const InputFile& file, const NamedValues& given) : file_(file), given_(given) {}

  FoundCommands in_script() {
    for (const ShellCommand& command : read_shell_commands(file_)) {
      const std::string place = fmt::format("{}:{}", file_.origin, command.line);
      at(place, [&] { look_at(command, place); });
    }
    if (found_.servers.empty())
      throw InputError(
          "{} starts no server; expected vllm serve, python -m sglang.launch_server, trtllm-serve, "
          "or an engine's config in a file that ends in .yaml",
          file_.origin);
    return found_;
  }

  FoundCommands in_config() {
    Options options = options_of({});
    options.add_defaults(file_);
    if (options.mentions("apiversion services"))
      throw InputError("{} is a manifest; put its server's command in a file of its own",
                       file_.origin);
    if (options.mentions("context-servers")) {
      found_.routing = at(file_.origin, [&] { return read_trtllm_router(options); });
      for (const std::string role : {"context", "generation"}) {
        found_.servers.push_back(
            {EngineName::trtllm, file_.origin, options.section(role + "-servers")});
        found_.servers.back().options.add("server_role", role);
      }
    } else {
      found_.servers.push_back({engine_of_config(options), file_.origin, options});
    }
    return found_;
  }

 private:
  [[nodiscard]] EngineName engine_of_config(const Options& options) const {
    if (options.mentions(
            "kv-cache-config cuda-graph-config.enable-padding moe-config max-num-tokens "
            "max-batch-size max-seq-len enable-attention-dp moe-expert-parallel-size"))
      return EngineName::trtllm;
    if (options.mentions("model-path mem-fraction-static chunked-prefill-size max-running-requests "
                         "context-length enable-dp-attention"))
      return EngineName::sglang;
    if (options.mentions("max-model-len max-num-seqs max-num-batched-tokens gpu-memory-utilization "
                         "enable-expert-parallel"))
      return EngineName::vllm;
    if (!options.mentions(
            "model tensor-parallel-size tp-size tp cuda-graph-config speculative-config"))
      throw InputError("{} has no option of vLLM, SGLang or TensorRT-LLM", file_.origin);
    if (given_.contains("engine"))
      return engine_names.find(given_.at("engine")).value_or(EngineName::vllm);
    if (options.mentions("model tensor-parallel-size")) return EngineName::vllm;
    throw InputError("{} could be for more than one engine; give engine=NAME", file_.origin);
  }

  [[nodiscard]] Options options_of(Words words) const {
    Options options;
    options.stand_ins = given_;
    options.add_words(words);
    return options;
  }

  /// It may have been written by the script, or be at another path inside a container.
  void add_config(Options& options, std::string_view keys) const {
    const std::string path = options.word(keys).text;
    if (path.empty()) return;
    if (const auto written = written_.find(file_name_of(path)); written != written_.end())
      return options.add_defaults({path, written->second});
    const std::filesystem::path folder = std::filesystem::path(file_.origin).parent_path();
    for (const auto& place :
         {folder / path, std::filesystem::path(path), folder / file_name_of(path)}) {
      std::error_code ignored;
      if (InputFiles files; std::filesystem::is_regular_file(place, ignored))
        return options.add_defaults(files.read(place));
    }
    throw InputError("its config {} is not here; put a copy beside the script", path);
  }

  void add_server(EngineName engine, Words words, const ShellCommand& command,
                  const std::string& place) {
    Options options = options_of(words);
    add_config(options, "config extra-llm-api-options");
    if (engine == EngineName::trtllm) {
      for (const std::string& assignment : options.list("set")) {
        const auto [key, value] = parse_assignment(assignment);
        options.add(key, value);
      }
    }
    for (const auto& [name, value] : command.environment) {
      const std::vector<std::string> parts = split(name, "_");
      if (parts.size() > 1 && index_of(split("VLLM SGLANG SGL TRTLLM TLLM"), parts.front()))
        options.add_variable(name, value);
    }
    // Where no flag names the checkpoint, the first word on its own does.
    if (std::vector<ShellWord>& arguments = options.arguments();
        !arguments.empty() &&
        (!options.mentions("model model-path") || !words.front().text.starts_with('-'))) {
      options.add("model", arguments.front().text);
      arguments.erase(arguments.begin());
    }
    found_.servers.push_back({engine, place, options});
  }

  void look_at(const ShellCommand& command, const std::string& place) {
    const Words words = command.words;
    if (!command.output.text.empty() && !command.input.text.empty())
      written_[file_name_of(command.output.text)] = command.input.text;
    if (index_of(split("echo printf pkill pgrep grep which type pip pip3"), words.front().text) ||
        after(words, "install") || after(words, "--help --version"))
      return;
    if (const auto proxy = after(words, "trtllm-serve", "disaggregated")) {
      Options options = options_of(*proxy);
      add_config(options, "c config config-file");
      found_.routing = read_trtllm_router(options);
    } else if (const auto router = after(words,
                                         "vllm-router vllm_router.launch_router "
                                         "sglang_router.launch_router toy_proxy_server.py")) {
      Options options = options_of(*router);
      found_.routing = read_router(options);
    } else if (const auto server = server_in(words); server && !server->second.empty()) {
      add_server(server->first, server->second, command, place);
    }
  }

  const InputFile& file_;
  const NamedValues& given_;
  /// The text of each here-document so far, by the name of its file.
  std::map<std::string, std::string> written_;
  FoundCommands found_;
};

}  // namespace

FoundCommands find_commands(const InputFile& file, const NamedValues& given) {
  const std::string extension = lower_case(std::filesystem::path(file.origin).extension().string());
  CommandFinder finder(file, given);
  return index_of(split(".yaml .yml .json"), extension) ? finder.in_config() : finder.in_script();
}

}  // namespace isopleth::serving::launch

// For libFuzzer: FUZZ names the parser. Any exception but an `InputError` is a finding.
#include <cstdlib>
#include <fstream>
#include <functional>

#include <isopleth/isopleth.hpp>
#include <unistd.h>

#include "hdf5_schema/journal.hpp"
#include "models/core/launcher.hpp"
#include "models/core/model_tools.hpp"
#include "models/core/settings.hpp"
#include "models/core/text.hpp"
#include "models/machine/nccl_reader.hpp"
#include "models/readers/json_rows.hpp"
#include "models/readers/kernel_table.hpp"
#include "models/readers/timestamp.hpp"
#include "models/readers/trace_file.hpp"
#include "models/serving/deploy/benchmark_results.hpp"
#include "models/training/deploy/log_readers.hpp"
#include "sweeps/sweep_file.hpp"

namespace isopleth {
namespace {

using Parser = std::function<void(const InputFile&)>;

template <class Action>
void unless_refused(Action action) {
  try {
    action();
  } catch (const InputError&) {
    return;
  }
}

/// Loads the file as this parameter, and evaluates the model with it.
Parser source_of(const char* model, const char* parameter, const char* others) {
  return [=](const InputFile& file) {
    Settings settings(builtin_models().find(model).make({}),
                      InputFiles({{"input", std::string(file.bytes)}}));
    PointValues point = settings.fallbacks();
    for (const std::string& assignment : split(fmt::format("{}=input {}", parameter, others))) {
      const auto [name, value] = parse_assignment(assignment);
      const std::size_t index = settings.spec().parameter_index(name);
      point.give(index, settings.parse(index, value));
    }
    settings.check(point);
    Outcome outcome{.metrics = std::vector(settings.spec().metrics.size(), no_value)};
    settings.model()
        .evaluator({.wanted = settings.spec().usual_metrics()})
        ->evaluate(point.point(), 0, outcome);
  };
}

Parser log_of(const LogReader& reader) {
  return [&reader](const InputFile& file) {
    PointRequest request(builtin_models().find("training"), {"gpu=h200"});
    std::vector<std::string> notices;
    Table runs;
    LoggedConstants constants;
    reader.read({file, request, {}, notices, runs, constants});
  };
}

void read_training_job(const InputFile& file) {
  PointRequest request(builtin_models().find("training"), {"gpus_per_island=64"});
  std::vector<std::string> notices;
  request.spec().launcher->read(file, request, notices);
}

/// As a script and as a config, which are told apart by the file's name.
void read_servers(const InputFile& file) {
  for (const char* name : {"input.sh", "input.yaml"}) {
    PointRequest request(builtin_models().find("serving"), {"llm=qwen3-30b-a3b"});
    std::vector<std::string> notices;
    unless_refused([&] { request.spec().launcher->read({name, file.bytes}, request, notices); });
  }
}

void read_values(const InputFile& file) {
  static const std::unique_ptr<Model> running = builtin_models().find("race_time").make({});
  for (const Parameter& parameter : running->spec().parameters)
    unless_refused([&] { parse_value(parameter, file.bytes); });
  for (const char* unit : {"Gb/s", "GB", "ms", "tokens"})
    unless_refused([&] { parse_quantity(file.bytes, unit); });
  unless_refused([&] { parse_duration(file.bytes); });
  unless_refused([&] { year_of(file.bytes); });
  parse_timestamp(file.bytes, order_of({file.bytes}));
}

void read_journal(const InputFile& file) {
  static const std::filesystem::path path =
      std::filesystem::temp_directory_path() / fmt::format("fuzz-{}.journal", ::getpid());
  std::ofstream(path, std::ios::binary) << file.bytes;
  Journal journal = Journal::open(path);
  std::filesystem::remove(path);
  journal.load();
  journal.for_each_tile([](const Record&) {});
}

const std::map<std::string, Parser> parsers = {
    {"sweep",
     [](const InputFile& file) {
       read_sweep({.path = "s", .files = {{"s", std::string(file.bytes)}}}, builtin_models());
     }},
    {"values", read_values},
    {"journal", read_journal},
    {"trace", [](const InputFile& file) { read_trace(streamed(file)); }},
    {"kernels", parse_kernel_table},
    {"nccl", log_of(nccl_reader())},
    {"megatron", log_of(training::megatron_reader())},
    {"torchtitan", log_of(training::torchtitan_reader())},
    {"training_job", read_training_job},
    {"vllm",
     [](const InputFile& file) { serving::read_benchmark_results(parse_rows(file), file.origin); }},
    {"servers", read_servers},
    {"config", source_of("floor", "llm", "")},
    {"gpu", source_of("floor", "gpu", "llm=llama-3.1-8b")},
    {"profile", source_of("training", "profile", "llm=llama-3.1-8b")},
    {"sites", source_of("training", "sites", "llm=qwen2.5-1.5b tp=1 pp=1")},
    {"curve", source_of("serving", "load_curve", "llm=llama-3.1-8b request_rate=5")},
    {"cpu", source_of("attention", "cpu", "")},
    {"calls", source_of("rag", "call_log", "gpus=1")},
    {"quality", source_of("rag", "quality_table", "gpus=1")},
    {"results", source_of("race_variability", "results", "gender=M")},
};

}  // namespace
}  // namespace isopleth

// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer's name
extern "C" int LLVMFuzzerTestOneInput(const char* bytes, std::size_t size) {
  const char* name = std::getenv("FUZZ");
  const isopleth::Parser& parser = isopleth::parsers.at(name != nullptr ? name : "sweep");
  isopleth::unless_refused([&] { parser({"input", {bytes, size}}); });
  return 0;
}

#include "api/reference.hpp"
#include "models/core/caveats.hpp"
#include "models/core/error.hpp"
#include "models/core/text.hpp"
#include "models/llm/hf_config.hpp"
#include "models/llm/notes.hpp"
#include "models/machine/gpu.hpp"
#include "models/machine/profile.hpp"

namespace isopleth::api {
namespace {

InputFile as_input(const BuiltinFile& file) {
  return {.origin = std::string(file.name), .bytes = file.text};
}

void list_gpus(RowSink& rows) {
  rows.begin({{"name"},
              {"memory_gb"},
              {"memory_tb_per_s"},
              {"bf16_tflops"},
              {"fp8_tflops"},
              {"fp4_tflops"},
              {"scale_up_gb_per_s"},
              {"gpus_per_node"},
              {"assumed_usd_per_hour"},
              {"price_date"}});
  for (const BuiltinFile& file : builtin_gpus().files) {
    const Gpu gpu = parse_gpu(as_input(file));
    const auto peak = [&](NumberFormat kind) {
      return gpu.has(kind) ? round_coordinate(gpu.peak(kind) / teraflops) : no_value;
    };
    rows.add({std::string(file.name), gpu.memory / gigabyte, gpu.memory_bandwidth / 1e12,
              peak(NumberFormat::bf16), peak(NumberFormat::fp8), peak(NumberFormat::mxfp4),
              gpu.scale_up_bandwidth / gigabyte, real(gpu.machine.gpus_per_node),
              gpu.price_per_hour, gpu.price_date});
  }
}

void list_llms(RowSink& rows) {
  rows.begin({{"name"},
              {"layers"},
              {"hidden"},
              {"parameters"},
              {"active_parameters"},
              {"kv_bytes_per_token"},
              {"index_bytes_per_token"}});
  for (const BuiltinFile& file : builtin_llms().files) {
    const Llm llm = parse_hf_config(as_input(file));
    const LlmSummary summary = summarize_llm(llm);
    rows.add({std::string(file.name), std::uint64_t{llm.layers.size()},
              static_cast<double>(llm.hidden), summary.parameters, summary.active_parameters,
              summary.kv_bytes_per_token, summary.index_bytes_per_token});
  }
}

void list_profiles(const Catalog& catalog, RowSink& rows) {
  rows.begin({{"name"}, {"model"}, {"description"}});
  for (const CatalogEntry& entry : catalog.entries()) {
    const std::unique_ptr<Model> model = entry.make({});
    for (const BuiltinFile& file : model->spec().profiles.files) {
      rows.add({std::string(file.name), entry.name,
                Profile(as_input(file), model->spec()).description()});
    }
  }
}

/// A profile may be named as MODEL/NAME, since several models have a "default".
Answer show_file(const std::string& kind, const std::string& name, const Context& context) {
  std::vector<std::string> known;
  std::vector<std::string_view> texts;
  const auto offer = [&](const Shelf& shelf, const std::string& prefix) {
    for (const BuiltinFile& file : shelf.files) {
      known.push_back(prefix + std::string(file.name));
      if (file.name == name || known.back() == name) texts.push_back(file.text);
    }
  };
  if (kind == "gpus") offer(builtin_gpus(), "");
  if (kind == "llms") offer(builtin_llms(), "");
  for (const CatalogEntry& entry : context.catalog.entries()) {
    if (kind == "profiles") offer(entry.make({})->spec().profiles, entry.name + "/");
  }
  if (texts.size() != 1)
    throw InputError("{} does not name one of the {}; {}", name, kind, suggestion(name, known));
  Answer answer;
  answer.add_details({{{"name"}, name}, {{"file"}, std::string(texts.front())}});
  answer.add_texts("", {std::string(texts.front())}, Section::Form::verbatim);
  return answer;
}

}  // namespace

Answer show_catalog(const Context& context, const std::string& kind,
                    const std::optional<std::string>& name, RowSink& rows) {
  const Parameter kinds{
      .name = "catalog", .kind = Kind::choice, .choices = {"gpus", "llms", "profiles"}};
  const std::string wanted = format_value(kinds, parse_value(kinds, kind));
  if (name) return show_file(wanted, *name, context);
  Answer answer;
  if (wanted == "llms") list_llms(rows);
  if (wanted == "profiles") list_profiles(context.catalog, rows);
  if (wanted == "gpus") {
    list_gpus(rows);
    answer.add_texts(
        "",
        {"Prices are assumptions. `isopleth catalog gpus NAME` gives the source of each figure.\n"},
        Section::Form::verbatim);
  }
  return answer;
}

Answer describe_llm(const std::string& name_or_path) {
  InputFiles files;
  const Llm llm = parse_hf_config(files.read(builtin_llms(), name_or_path));
  const LlmSummary summary = summarize_llm(llm);
  Answer answer{.fields = {{{"name"}, name_or_path},
                           {{"family"}, llm.family},
                           {{"parameters"}, summary.parameters},
                           {{"active_parameters"}, summary.active_parameters},
                           {{"kv_bytes_per_token"}, summary.kv_bytes_per_token},
                           {{"index_bytes_per_token"}, summary.index_bytes_per_token},
                           {{"layers"}, std::uint64_t{llm.layers.size()}},
                           {{"draft_layers"}, std::uint64_t{llm.draft_layers.size()}},
                           {{"vision_parameters"}, llm.vision_parameters},
                           {{"hidden"}, static_cast<double>(llm.hidden)},
                           {{"vocab"}, static_cast<double>(llm.vocab)},
                           {{"tied_embeddings"}, llm.tied_embeddings},
                           {{"assumed"}, text_or_nothing(join(llm.assumed, ", "))}}};
  Lines blocks;
  for (const BlockGroup& group : summary.groups)
    blocks.push_back({group.count, group.shape.description});
  answer.add_section("Blocks", blocks);
  Explanation reading;
  note_unread_parts(reading, llm);
  answer.notices = sentences_of(reading.caveats);
  return answer;
}

}  // namespace isopleth::api

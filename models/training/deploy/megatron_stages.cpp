#include "models/training/deploy/megatron_stages.hpp"

#include <vector>

#include "models/core/error.hpp"
#include "models/core/text.hpp"
#include "models/core/units.hpp"

namespace isopleth::training {
namespace {

constexpr double longest_layout = 100'000;

/// Writes out the repeats of a layout such as "Et*3|(tt|)*29,m|L".
std::string expand_layout(std::string_view layout) {
  std::string whole;
  std::size_t group = 0;
  // Where the last letter or group starts, which is what a `*` repeats.
  std::size_t last = 0;
  for (std::size_t i = 0; i < layout.size(); ++i) {
    if (layout[i] == '(') {
      group = whole.size();
    } else if (layout[i] == ')') {
      last = group;
    } else if (layout[i] == '*') {
      const std::size_t end =
          std::min(layout.find_first_not_of("0123456789", i + 1), layout.size());
      const double times = parse_number(layout.substr(i + 1, end - i - 1)).value_or(0);
      const std::string repeated = whole.substr(last);
      if (times < 1 ||
          static_cast<double>(whole.size()) + times * static_cast<double>(repeated.size() + 1) >
              longest_layout)
        throw InputError("its pipeline_model_parallel_layout, {}, cannot be read", layout);
      for (int copy = 1; copy < times; ++copy) whole += repeated;
      i = end - 1;
    } else {
      last = whole.size();
      whole += layout[i];
    }
  }
  return whole;
}

/// A `t` is a layer, and a `|` ends a chunk.
std::vector<double> chunks_in_layout(std::string_view layout) {
  std::vector<double> chunks(1);
  for (const char letter : expand_layout(layout)) {
    if (letter == '|') chunks.push_back(0);
    if (letter == 't') ++chunks.back();
  }
  return chunks;
}

/// The first and last stages have counts of their own, or else a layer's place in them goes to the
/// embedding or the loss.
std::vector<double> chunks_by_ends(const NamedArguments& arguments) {
  const double stages = arguments.number_or("pipeline_model_parallel_size", 1);
  const double rounds = arguments.number_or("virtual_pipeline_model_parallel_size", 1);
  const double first = arguments.number_or("decoder_first_pipeline_num_layers", 0);
  const double last = arguments.number_or("decoder_last_pipeline_num_layers", 0);
  const double embedding = arguments.is_on("account_for_embedding_in_pipeline_split") ? 1 : 0;
  const double loss = arguments.is_on("account_for_loss_in_pipeline_split") ? 1 : 0;
  if (first + last + embedding + loss == 0 || stages < 2 || rounds < 1 ||
      stages * rounds > longest_layout)
    return {};
  const double places = arguments.number_or("num_layers encoder_num_layers", 0) + embedding + loss;
  const double others = stages - (first > 0 ? 1 : 0) - (last > 0 ? 1 : 0);
  std::vector<double> round(static_cast<std::size_t>(stages),
                            (places - first - last) / std::max(1.0, others) / rounds);
  if (first > 0) round.front() = first / rounds;
  if (last > 0) round.back() = last / rounds;
  std::vector<double> chunks;
  for (int i = 0; i < rounds; ++i) chunks.insert(chunks.end(), round.begin(), round.end());
  chunks.front() -= embedding;
  chunks.back() -= loss;
  return chunks;
}

}  // namespace

std::string megatron_stage_split(const NamedArguments& arguments) {
  const std::string layout = arguments.text("pipeline_model_parallel_layout");
  const std::vector<double> chunks =
      layout.empty() ? chunks_by_ends(arguments) : chunks_in_layout(layout);
  return split_text(chunks);
}

Count megatron_layout_chunks(std::string_view layout) {
  return std::ssize(chunks_in_layout(layout));
}

std::string megatron_layout(const std::vector<Count>& chunks, Count drafts) {
  const auto repeat = [](const std::string& piece, Count times) {
    if (times <= 1) return times == 1 ? piece : "";
    return piece.size() == 1 ? fmt::format("{}*{}", piece, times)
                             : fmt::format("({})*{}", piece, times);
  };
  std::string layout = "E";
  for (auto from = chunks.begin(), last = chunks.end() - 1; from != last;) {
    const auto to = std::find_if(from, last, [&](Count size) { return size != *from; });
    layout += repeat(repeat("t", *from) + "|", to - from);
    from = to;
  }
  return layout + repeat("t", chunks.back()) + repeat("m", drafts) + "L";
}

}  // namespace isopleth::training

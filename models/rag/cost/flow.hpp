// A workload, apart from any hardware: for each question, the calls that answering it makes in
// turn.
#pragma once

#include <array>
#include <vector>

#include "models/core/enumeration.hpp"
#include "models/core/parameter.hpp"

namespace isopleth::rag {

enum Stage : std::uint8_t { expand, encode, search, rerank, compress, generate };
inline constexpr auto stage_names = enum_names<Stage>({{expand, "expand"},
                                                       {encode, "encode"},
                                                       {search, "search"},
                                                       {rerank, "rerank"},
                                                       {compress, "compress"},
                                                       {generate, "generate"}});

template <class T>
using ByStage = std::array<T, stage_names.size()>;

constexpr bool is_llm(Stage stage) { return stage == expand || stage == generate; }
inline constexpr std::array small_model_stages = {encode, rerank, compress};

struct Call {
  Stage stage = generate;
  /// Tokens of all its texts together; or for a search, its queries.
  double input = 0;
  double output = 0;
};

/// The last call to the LLM, whose tokens the user sees. Null if there is none.
const Call* answer_among(const std::vector<Call>& calls);

/// For the mean question.
struct Demand {
  double calls = 0, input = 0, output = 0;
};

struct Flow {
  std::vector<std::vector<Call>> questions{};
  /// An LLM's answers are uniform within this share of their figure.
  double spread = 0;
  /// What a log calls the model of each stage.
  ByStage<std::string> models{};

  [[nodiscard]] ByStage<Demand> demand() const;
  /// Of an LLM's call: the most that it holds, and the relative deviation of its answer.
  [[nodiscard]] double longest_context() const;
  [[nodiscard]] double output_deviation() const;
  /// The prompt that the mean generated token follows: long answers count for more.
  [[nodiscard]] double prompt_of_mean_token() const;
};

/// The choices that shape a flow.
struct Recipe {
  Count rounds = 1;
  double query = 0, instructions = 0, chunk = 0, answer = 0, round_answer = 0;
  double expansions = 0, expansion = 0;
  double candidates = 0, top_k = 0;
  /// The share of the chunks' tokens that is kept.
  double compression = 1;
  double spread = 0;
};

Flow flow_of(const Recipe& recipe);

}  // namespace isopleth::rag

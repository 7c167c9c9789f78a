// The calls that answering a question makes.
#pragma once

#include "models/rag/parameters/call_log.hpp"
#include "models/rag/parameters/stages.hpp"

namespace isopleth::rag {

class FlowParameters {
  ParameterGroup group_;

  [[nodiscard]] Key<Count> add_count(const char* name, const char* meaning, const char* fallback,
                                     double minimum, double maximum) const {
    return group_.add_count(
        plan_stage, maximum,
        {.name = name, .meaning = meaning, .minimum = minimum, .fallback = fallback});
  }
  [[nodiscard]] Key<double> add_share(const char* name, const char* meaning, const char* fallback,
                                      double minimum, double maximum) const {
    return group_.add<double>(plan_stage, {.name = name,
                                           .meaning = meaning,
                                           .minimum = minimum,
                                           .maximum = maximum,
                                           .fallback = fallback});
  }

  template <class T>
  [[nodiscard]] Key<T> as_circumstance(Key<T> key) const {
    group_.spec.parameters[key.index].is_circumstance = true;
    return key;
  }

  Key<Count> rounds_ = add_count(
      "rounds", "Times that a question retrieves and generates; 1 is sequential", "1", 1, 100);
  Key<Count> query_tokens_ =
      as_circumstance(add_count("query_tokens", "Tokens in a question", "32", 1, most_tokens));
  Key<Count> instruction_tokens_ =
      add_count("instruction_tokens", "Tokens that each prompt begins with", "128", 0, most_tokens);
  Key<Count> output_len_ =
      as_circumstance(add_count("output_len", "Tokens in the answer", "256", 1, most_tokens));
  Key<Count> round_output_len_ =
      add_count("round_output_len",
                "Tokens generated in each round but the last, which the next searches for", "64", 1,
                most_tokens);
  Key<double> length_spread_ = as_circumstance(
      add_share("length_spread", "What is generated is uniform within this share of those figures",
                "0.3", 0, 1));
  Key<Count> expansions_ =
      add_count("expansions", "Further queries that the LLM writes in each round", "0", 0, 100);
  Key<Count> expansion_tokens_ =
      add_count("expansion_tokens", "Tokens in each of those", "32", 1, most_items);
  Key<Count> chunk_tokens_ =
      add_count("chunk_tokens", "Tokens in a chunk of the corpus", "256", 1, most_items);
  Key<double> chunk_overlap_ =
      add_share("chunk_overlap", "Share of a chunk that the next repeats", "0", 0, 0.99);
  Key<Count> rerank_candidates_ =
      add_count("rerank_candidates", "Chunks that are retrieved and reranked; 0 for no reranker",
                "0", 0, most_items);
  Key<Count> top_k_ =
      add_count("top_k", "Chunks that a round adds to the prompt", "5", 1, most_items);
  Key<double> compression_ = add_share(
      "compression", "Share of their tokens that a compressor keeps; 1 for none", "1", 1e-3, 1);

 public:
  SourceKey<Flow> call_log = group_.add_source<Flow>(
      plan_stage,
      [](const std::string& name, const std::filesystem::path& folder, InputFiles& files) {
        return parse_call_log(files.read(folder / name));
      },
      {.name = "call_log",
       .meaning = "Recorded calls for each question, in place of the flow above",
       .otherwise = "that flow",
       .is_circumstance = true});

  explicit FlowParameters(ModelSpec& spec) : group_{spec, "Flow"} {}

  [[nodiscard]] Recipe read(const Point& point) const {
    return {.rounds = point[rounds_],
            .query = real(point[query_tokens_]),
            .instructions = real(point[instruction_tokens_]),
            .chunk = real(point[chunk_tokens_]),
            .answer = real(point[output_len_]),
            .round_answer = real(point[round_output_len_]),
            .expansions = real(point[expansions_]),
            .expansion = real(point[expansion_tokens_]),
            .candidates = real(point[rerank_candidates_]),
            .top_k = real(point[top_k_]),
            .compression = point[compression_],
            .spread = point[length_spread_]};
  }

  /// Of the corpus, from the start of one chunk to that of the next, as a share of a chunk.
  [[nodiscard]] double chunk_stride(const Point& point) const { return 1 - point[chunk_overlap_]; }

  void explain(Explanation& result, const Point& point) const {
    const bool is_logged = point.has(call_log);
    result.moot_if(is_logged, "the log gives the calls", rounds_, query_tokens_,
                   instruction_tokens_, output_len_, round_output_len_, length_spread_, expansions_,
                   expansion_tokens_, compression_);
    result.moot_if(!is_logged && point[rounds_] == 1, "there is one round", round_output_len_);
    result.moot_if(!is_logged && point[expansions_] == 0, "there are no expansions",
                   expansion_tokens_);
  }
};

}  // namespace isopleth::rag

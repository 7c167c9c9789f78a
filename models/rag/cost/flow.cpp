#include "models/rag/cost/flow.hpp"

#include <algorithm>
#include <cmath>

namespace isopleth::rag {

const Call* answer_among(const std::vector<Call>& calls) {
  const auto last = std::find_if(calls.rbegin(), calls.rend(),
                                 [](const Call& call) { return is_llm(call.stage); });
  return last == calls.rend() ? nullptr : &*last;
}

ByStage<Demand> Flow::demand() const {
  ByStage<Demand> demands{};
  const double share = 1 / real(std::ssize(questions));
  for (const std::vector<Call>& calls : questions) {
    for (const Call& call : calls) {
      Demand& sum = demands.at(call.stage);
      sum = {sum.calls + share, sum.input + share * call.input, sum.output + share * call.output};
    }
  }
  return demands;
}

double Flow::longest_context() const {
  double longest = 0;
  for (const std::vector<Call>& calls : questions) {
    for (const Call& call : calls) {
      if (is_llm(call.stage))
        longest = std::max(longest, std::ceil(call.input) + std::ceil((1 + spread) * call.output));
    }
  }
  return longest;
}

double Flow::output_deviation() const {
  double count = 0;
  double sum = 0;
  double squares = 0;
  for (const std::vector<Call>& calls : questions) {
    for (const Call& call : calls) {
      if (!is_llm(call.stage)) continue;
      ++count;
      sum += call.output;
      squares += call.output * call.output * (1 + spread * spread / 3);
    }
  }
  return std::sqrt(std::max(0.0, squares * count / (sum * sum) - 1));
}

double Flow::prompt_of_mean_token() const {
  double tokens = 0;
  double read = 0;
  for (const std::vector<Call>& calls : questions) {
    for (const Call& call : calls) {
      tokens += call.output;
      read += call.output * call.input;
    }
  }
  return read / tokens;
}

/// Each round searches for the last one's answer, and its prompt has all that came before.
Flow flow_of(const Recipe& recipe) {
  std::vector<Call> calls;
  double prompt = recipe.instructions + recipe.query;
  double query = recipe.query;
  for (Count left = recipe.rounds; left-- > 0;) {
    const double rewritten = recipe.expansions * recipe.expansion;
    if (rewritten > 0) calls.push_back({expand, recipe.instructions + query, rewritten});
    calls.push_back({encode, query + rewritten});
    calls.push_back({search, 1 + recipe.expansions});
    if (recipe.candidates > 0)
      calls.push_back({rerank, recipe.candidates * (query + recipe.chunk)});
    if (recipe.compression < 1) calls.push_back({compress, recipe.top_k * recipe.chunk});
    prompt += recipe.top_k * recipe.chunk * recipe.compression;
    calls.push_back({generate, prompt, left > 0 ? recipe.round_answer : recipe.answer});
    prompt += query = recipe.round_answer;
  }
  return {.questions = {calls}, .spread = recipe.spread};
}

}  // namespace isopleth::rag

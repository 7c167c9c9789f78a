// The corpus, and the index in which its vectors are searched.
#pragma once

#include <algorithm>
#include <cmath>

#include "models/rag/cost/retrieval.hpp"
#include "models/rag/parameters/flow.hpp"

namespace isopleth::rag {

class IndexParameters {
  ParameterGroup group_;

  static constexpr double most_vectors = 1e12;

  Key<IndexKind> index_ =
      group_.add<IndexKind>(plan_stage, {.name = "index",
                                         .meaning = "How the vectors are searched",
                                         .choices = index_names.list(),
                                         .fallback = "hnsw"});
  Key<double> corpus_tokens_ = group_.add<double>(plan_stage, {.name = "corpus_tokens",
                                                               .meaning = "Tokens in the corpus",
                                                               .unit = "tokens",
                                                               .minimum = 1,
                                                               .maximum = 1e15,
                                                               .fallback = "256M",
                                                               .is_circumstance = true});
  Key<Count> vectors_ =
      group_.add_count(plan_stage, most_vectors,
                       {.name = "vectors",
                        .meaning = "Vectors in the index",
                        .otherwise = "one for each chunk of the corpus",
                        .follows = {"corpus_tokens", "chunk_tokens", "chunk_overlap"},
                        .is_circumstance = true});
  Key<Count> dimensions_ = group_.add_count(
      plan_stage, most_items,
      {.name = "dimensions", .meaning = "Values in a vector, at 32 bits each", .fallback = "768"});
  Key<Count> nlist_ =
      group_.add_count(plan_stage, most_vectors,
                       {.name = "nlist",
                        .meaning = "Inverted lists",
                        .otherwise = "the square root of the vectors, times 4",
                        .follows = {"vectors", "corpus_tokens", "chunk_tokens", "chunk_overlap"}});
  Key<Count> nprobe_ = group_.add_count(
      plan_stage, most_vectors,
      {.name = "nprobe", .meaning = "Lists that a search scans", .fallback = "16"});
  Key<Count> pq_bytes_ =
      group_.add_count(plan_stage, most_items,
                       {.name = "pq_bytes",
                        .meaning = "Bytes of a vector's code, each for an equal part of it",
                        .fallback = "32"});
  Key<Count> hnsw_m_ =
      group_.add_count(plan_stage, most_items,
                       {.name = "hnsw_m",
                        .meaning = "Links of a node, and twice that in the bottom layer",
                        .minimum = 2,
                        .fallback = "32"});
  Key<Count> ef_search_ = group_.add_count(
      plan_stage, most_items,
      {.name = "ef_search", .meaning = "Candidates in a search's frontier", .fallback = "64"});

 public:
  explicit IndexParameters(ModelSpec& spec) : group_{spec, "Index"} {}

  [[nodiscard]] VectorIndex read(const Point& point, const FlowParameters& flow) const {
    const double chunks = std::ceil(round_coordinate(
        point[corpus_tokens_] / flow.read(point).chunk / flow.chunk_stride(point)));
    const double vectors = point.has(vectors_) ? real(point[vectors_]) : chunks;
    return {.kind = point[index_],
            .vectors = vectors,
            .dimensions = real(point[dimensions_]),
            .lists = point.has(nlist_) ? real(point[nlist_])
                                       : std::min(vectors, std::round(4 * std::sqrt(vectors))),
            .probes = real(point[nprobe_]),
            .code_bytes = real(point[pq_bytes_]),
            .links = real(point[hnsw_m_]),
            .frontier = real(point[ef_search_])};
  }

  void explain(Explanation& result, const Point& point, const VectorIndex& index) const {
    result.follow(vectors_, index.vectors);
    result.follow(nlist_, index.lists);
    result.moot_if(point.has(vectors_), "vectors is given", corpus_tokens_);
    result.moot_if(!index.has_lists(), "the index has no lists", nlist_, nprobe_);
    result.moot_if(index.kind != IndexKind::ivf_pq, "the index has no codes", pq_bytes_);
    result.moot_if(index.kind != IndexKind::hnsw, "the index is no graph", hnsw_m_, ef_search_);
  }
};

}  // namespace isopleth::rag

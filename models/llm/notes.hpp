// What any model should tell its user about an LLM.
#pragma once

#include "models/core/explanation.hpp"
#include "models/core/text.hpp"
#include "models/llm/llm.hpp"

namespace isopleth {

/// Where the checkpoint may be larger than what was read.
inline void note_unread_parts(Explanation& result, const Llm& llm) {
  result.caveat_if(!llm.left_out.empty(), "left_out",
                   "These parts of the checkpoint are not counted: {}.", join(llm.left_out, "; "));
  result.caveat_if(!llm.known_family, "model_type",
                   "The model_type \"{}\" is new here and was read by its keys alone; compare its "
                   "parameters with the checkpoint's.",
                   llm.family);
}

inline void note_assumed_sizes(Explanation& result, const Llm& llm) {
  result.note_if(!llm.assumed.empty(), "The config leaves out, and its family implies: {}.",
                 join(llm.assumed, ", "));
  note_unread_parts(result, llm);
}

}  // namespace isopleth

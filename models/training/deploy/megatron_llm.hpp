// An LLM as the flags of Megatron-LM's `pretrain_gpt.py`.
#pragma once

#include "models/llm/llm.hpp"
#include "models/training/deploy/flags.hpp"

namespace isopleth::training {

/// Throws an `InputError` that names what the LLM has and the flags lack.
void add_megatron_llm(const Llm& llm, Flags& flags);

}  // namespace isopleth::training

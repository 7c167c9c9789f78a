// What stands before several servers: vllm-router, SGLang's router, or TensorRT-LLM's server for
// two pools. TensorRT-LLM has none for plain replicas, which get vllm-router.
#pragma once

#include "models/serving/deploy/launch/dialect.hpp"
#include "models/serving/deploy/launch/hosts.hpp"

namespace isopleth::serving::launch {

/// Its config is to be expanded by the shell.
ServerCommand write_router(const Job& job, const Hosts& hosts);

struct Routing {
  /// As the parameter names it.
  std::string router{};
  /// The address of each server, or at least its port.
  std::vector<std::string> replicas{}, prefills{}, decodes{};
  std::string warning{};
};

/// From the options of vllm-router, of SGLang's router, or of the proxy in vLLM's examples.
Routing read_router(Options& options);
Routing read_trtllm_router(Options& options);

}  // namespace isopleth::serving::launch

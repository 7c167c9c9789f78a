// The servers and the router that a script starts, or that an engine's YAML config describes.
#pragma once

#include "models/serving/deploy/launch/routers.hpp"

namespace isopleth::serving::launch {

struct FoundServer {
  EngineName engine;
  /// The file, and the line in a script.
  std::string place;
  /// With those of its config and its environment.
  Options options;
};

struct FoundCommands {
  /// Never empty.
  std::vector<FoundServer> servers{};
  std::optional<Routing> routing{};
};

/// `given` are the user's parameters.
FoundCommands find_commands(const InputFile& file, const NamedValues& given);

}  // namespace isopleth::serving::launch

// Reads the logs of training frameworks as measured runs. What a log does not say comes from the
// user.
#pragma once

namespace isopleth {
struct LogReader;
}

namespace isopleth::training {

const LogReader& megatron_reader();
const LogReader& torchtitan_reader();

}  // namespace isopleth::training

// Plans of training as commands of Megatron-LM and torchtitan, and back.
#pragma once

namespace isopleth {
struct Launcher;
}

namespace isopleth::training {

const Launcher& training_launcher();

}  // namespace isopleth::training

#include "models/training/declarations.hpp"

#include "models/machine/nccl_reader.hpp"
#include "models/training/constants.hpp"
#include "models/training/deploy/launcher.hpp"
#include "models/training/deploy/log_readers.hpp"
#include "models/training/reasons.hpp"
#include "models/training/recommend/planner.hpp"
#include "models/training/results/intervals.hpp"
#include "models/training/trials.hpp"

namespace isopleth::training {

ModelSpec outline() {
  return {
      .name = "training",
      .summary = "Time, memory and cost of training an LLM on islands of GPUs",
      .version = 3,
      .fidelities = {{.name = "analytic", .typical_seconds = 1e-7},
                     {.name = "event", .typical_seconds = 1e-3}},
      .reasons = declared_reasons(),
      .constants = declared_constants(),
      .profiles = builtin_training_profiles(),
      .stacks = framework_names.list(),
      .retired_constants = {"loss_scale", "loss_size_power", "loss_replica_power",
                            "loss_interval_power"},
      .fill_metric = "memory_fill",
      .held_out_group = "LLM",
      .held_out_name = "LLM shapes",
      .log_readers = {&megatron_reader(), &torchtitan_reader(), &nccl_reader()},
      .assumptions =
          {
              "Any failure sends every island back to the last checkpoint, and a spare is at hand.",
              "The loss is that of one corpus and tokenizer, with a tuned learning rate; "
              "token_overhead depends on neither. Precision and seq_len are taken not to change "
              "it.",
              "Prices are assumptions unless you give them. Storage and staff are not counted.",
              "Trained weights have 32-bit master copies. DiLoCo's outer state stays in host "
              "memory.",
          },
      .features = declared_features(),
      .quantities = declared_quantities(),
      .trials = &trial_rules(),
      .planner = &planner(),
      .launcher = &training_launcher(),
      .limits = {{"deadline", "Deadline", {"wall_days"}},
                 {"budget", "Budget", {"cost_usd"}},
                 {"power", "Power", {"power_mw"}}},
  };
}

const Declarations& declarations() {
  static const Declarations all;
  return all;
}

}  // namespace isopleth::training

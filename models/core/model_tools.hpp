// What a model may offer beside evaluating points, by listing it in its `ModelSpec`: commands of
// its own, readers for the logs of the tools that measure it, and runs that are worth measuring.
#pragma once

#include <map>

#include "models/core/point_request.hpp"

namespace isopleth {

struct CommandCall {
  /// The model's parameters, as the user gave them.
  PointRequest& request;
  /// By the long name of each option that was given.
  const std::map<std::string, std::string>& options;
  RowSink& rows;

  [[nodiscard]] std::string option(const std::string& name,
                                   const std::string& otherwise = "") const {
    return options.contains(name) ? options.at(name) : otherwise;
  }
};

struct ModelCommand {
  struct Option {
    /// Such as "-o,--output", with the long name last.
    const char* names;
    const char* placeholder;
    const char* help;
    bool is_required = false;
  };

  const char* name;
  const char* summary;
  const char* help_for_values;
  std::vector<Option> options;
  Answer (*run)(const CommandCall& call);
};

struct Table;

struct LogCall {
  const InputFile& file;
  PointRequest& request;
  /// Each `column=value`; rows without it are left out.
  const std::vector<std::string>& only;
  std::vector<std::string>& notices;
  /// A reader fills in either: a table of runs with `measured_*` columns, or constants of the model
  /// that the log shows outright.
  Table& runs;
  LoggedConstants& constants;
};

struct LogReader {
  /// Of the tool that writes such logs.
  const char* name;
  bool (*recognises)(const InputFile& file);
  void (*read)(const LogCall& call);
};

struct TrialCall {
  const Model& model;
  const PointValues& plan;
  /// Of the plan, with every usual metric of the closed form.
  const Outcome& outcome;
  Count most_gpus;
};

struct TrialSize {
  double gpus = 0;
  /// To give a measurement, without starting up.
  Seconds duration = 0;
};

struct TrialRules {
  /// The metrics to measure in each run.
  std::vector<std::string> measured;
  /// Those that a sweep's answers rest on.
  std::vector<std::string> answers;
  /// Small, short runs that are like the plan. Those that cannot run are dropped later.
  std::vector<PointValues> (*shrink)(const TrialCall& call);
  TrialSize (*size_of)(const Outcome& trial);
};

}  // namespace isopleth

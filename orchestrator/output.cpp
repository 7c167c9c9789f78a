#include "orchestrator/output.hpp"

#include <unistd.h>

#include "analysis/staleness.hpp"
#include "hdf5_schema/cube.hpp"
#include "hdf5_schema/shard.hpp"
#include "models/core/error.hpp"
#include "models/core/text.hpp"

namespace isopleth {
namespace {

namespace fs = std::filesystem;

void compare_facts(const Provenance::Texts& before, const Provenance::Texts& now,
                   std::vector<std::string>& changes) {
  for (const auto& [key, value] : now) {
    if (!before.contains(key)) {
      changes.push_back(fmt::format("{} is new ({})", key, value));
    } else if (before.at(key) != value) {
      changes.push_back(fmt::format("{} was {} and is now {}", key, before.at(key), value));
    }
  }
  for (const auto& [key, value] : before) {
    if (!now.contains(key)) changes.push_back(fmt::format("{} is gone ({})", key, value));
  }
}

/// Runs a check whose `InputError` is a refusal that `--force` overrides.
template <class Check>
bool unless_forced(bool force, Check check) {
  try {
    return check();
  } catch (const InputError& error) {
    if (force) return false;
    throw InputError("{}\nChoose another output, or add --force to replace it.", error.what());
  }
}

bool is_finished(const OutputClaim& claim, const Provenance& wanted) {
  if (!fs::exists(claim.cube)) return false;
  const Cube cube(claim.cube);
  if (!cube.layout().provenance.same_run_as(wanted)) {
    if (claim.reuses_itself) return false;
    if (const auto change = model_change(cube.layout().provenance, wanted))
      throw InputError("{} {}. It still answers questions.", claim.cube.string(), *change);
    throw InputError("{} holds a different sweep:{}", claim.cube.string(),
                     describe_changes(cube.layout().provenance, wanted));
  }
  const StatusCounts& counts = cube.summary().counts;
  return count_of(counts, Status::ok) + count_of(counts, Status::infeasible) +
             (claim.retry_failed ? 0 : count_of(counts, Status::failed)) >=
         claim.cells;
}

bool can_resume(Journal& journal, const Provenance& wanted) {
  journal.load_header();
  if (!journal.started()) return false;
  const Provenance& begun = journal.header().layout.provenance;
  if (begun.same_run_as(wanted)) return true;
  if (const auto change = model_change(begun, wanted)) {
    throw InputError(
        "{} cannot be resumed: it {}.\nNothing is lost. `isopleth assemble {}` writes its results "
        "so far as a cube, and Isopleth {} can finish it.",
        journal.path().string(), *change, shell_word(fs::path(journal.path()).replace_extension()),
        begun.isopleth_version);
  }
  throw InputError("{} holds an unfinished run of a different sweep:{}", journal.path().string(),
                   describe_changes(begun, wanted));
}

}  // namespace

fs::path resolve_output(const fs::path& path, const Paths& inputs) {
  fs::path cube = follow_links(path);
  if (!cube.has_filename() || (fs::exists(cube) && !fs::is_regular_file(cube))) {
    throw InputError("-o {}: this is not a file; name one, such as cube.h5", path.string());
  }
  if (!fs::is_directory(folder_of(cube))) {
    throw InputError("-o {}: there is no folder {}; create it first", path.string(),
                     folder_of(cube).string());
  }
  refuse_to_overwrite("-o", path, inputs);
  return cube;
}

std::string describe_changes(const Provenance& before, const Provenance& now, bool with_axes) {
  std::vector<std::string> changes;
  for (const auto& [origin, hash] : now.input_files) {
    if (before.input_files.contains(origin) && before.input_files.at(origin) != hash) {
      changes.push_back(fmt::format("the input file {} has changed", origin));
    }
  }
  if (with_axes) compare_facts(before.space_facts, now.space_facts, changes);
  compare_facts(before.input_facts, now.input_facts, changes);
  // Such as why a switch is on in only one of the two.
  for (const auto& [one, other] : {std::pair{&before, &now}, {&now, &before}}) {
    for (const std::string& assumption : one->assumptions) {
      const std::string name = assumption.substr(0, assumption.find(' '));
      if (!one->resolved.contains(name) || !other->resolved.contains(name) ||
          one->resolved.at(name) == other->resolved.at(name))
        continue;
      changes.push_back(fmt::format("{}, {} To match, add --set {}={}.",
                                    one == &now ? "Now" : "Then", assumption, name,
                                    before.resolved.at(name)));
    }
  }
  return "\n  " + join(changes, "\n  ");
}

bool holds_same_run(const fs::path& cube, const Provenance& wanted) {
  return fs::exists(cube) &&
         unless_forced(true, [&] { return Cube(cube).layout().provenance.same_run_as(wanted); });
}

void check_program(const fs::path& cube, const Provenance& wanted,
                   const Provenance::Texts& hashes) {
  if (hashes.empty()) return;
  std::map<fs::path, Provenance> earlier;
  unless_forced(true, [&] { return earlier.emplace(cube, Cube(cube).layout().provenance).second; });
  unless_forced(true, [&] {
    if (!fs::exists(journal_path(cube))) return false;
    Journal journal = Journal::open(journal_path(cube));
    journal.load_header();
    return journal.started() &&
           earlier.emplace(journal.path(), journal.header().layout.provenance).second;
  });
  for (const auto& [holder, made] : earlier) {
    for (const auto& [path, hash] : hashes) {
      if (made.inputs_fingerprint != wanted.inputs_fingerprint ||
          !made.input_files.contains(path) || made.input_files.at(path) == hash)
        continue;
      throw InputError(
          "the program {} has changed since it gave the results in {}.\nIf those still hold, add "
          "--same-answers; if not, start a new cube without them.",
          path, holder.string());
    }
  }
}

void check_claim(const OutputClaim& claim, const Provenance& wanted) {
  unless_forced(claim.force, [&] {
    is_finished(claim, wanted);
    if (!fs::exists(journal_path(claim.cube))) return false;
    Journal journal = Journal::open(journal_path(claim.cube));
    return can_resume(journal, wanted);
  });
}

std::optional<Journal> claim_output(const OutputClaim& claim, JournalHeader wanted) {
  const Provenance& run = wanted.layout.provenance;
  const auto finished = [&] {
    return unless_forced(claim.force, [&] { return is_finished(claim, run); });
  };
  const fs::path path = journal_path(claim.cube);
  // Look before making a journal, so that a refusal leaves none, and a read-only folder will do.
  // But a kill at the very end may have left shards, and they are cleared under the lock.
  const bool is_writable = ::access(folder_of(claim.cube).c_str(), W_OK) == 0;
  if (!fs::exists(path) && finished() && !(is_writable && fs::exists(shards_path(path))))
    return std::nullopt;
  if (!is_writable) {
    throw InputError("-o {}: you may not write in {}; choose another folder", claim.cube.string(),
                     folder_of(claim.cube).string());
  }

  Journal journal = Journal::lock(path);
  const bool resumes = unless_forced(claim.force, [&] { return can_resume(journal, run); });
  // A journal beside a finished cube may be a retry of its failures, so it is never just dropped.
  if (finished() && !resumes) {
    journal.remove();
    return std::nullopt;
  }
  if (resumes) {
    journal.load();
    journal.resume();
  } else {
    journal.start(std::move(wanted));
  }
  return journal;
}

}  // namespace isopleth

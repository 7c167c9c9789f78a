// What makes two runs the same run. The facts are kept beside their hashes, so that a refusal to
// resume can name what changed. Comments, spacing, paths and the spelling of units are not facts.
#pragma once

#include <map>
#include <string>

#include "sweeps/sweep.hpp"

namespace isopleth {

using Facts = std::map<std::string, std::string>;

/// "training version 2".
std::string model_fact(const ModelSpec& spec);

/// The model and its version, the fidelity, the seed, and every setting that is not an axis of the
/// cube. A file counts by its contents.
Facts input_facts(const Sweep& sweep);

/// The cube's axes and their order.
Facts space_facts(const Sweep& sweep);

std::string fingerprint(const Facts& facts);

/// The SHA-256 of each file behind a value that the sweep uses, by origin.
std::map<std::string, std::string> input_file_hashes(const Sweep& sweep);

/// By "AXIS=LABEL", what each case or file on an axis stands for.
Facts coordinate_facts(const Sweep& sweep);

/// In hexadecimal.
std::string sha256(std::string_view bytes);

/// The same, for `InputFiles` to hash what it streams.
std::unique_ptr<Digest> make_sha256();

/// The SHA-256 of a file's contents, whether it is held or streamed.
std::string hash_of(const InputFile& file);

}  // namespace isopleth

// What ties the requests of a trace together: the blocks that their prompts share, and the turns of
// a conversation. A file names both by numbers or words of its own.
#pragma once

#include <map>
#include <string_view>

#include "models/readers/trace.hpp"

namespace isopleth {

/// Numbers blocks from 1, so that two have one number only if they and all before them are the
/// same.
class BlockNumbers {
 public:
  /// `before` is the number of the block before it, or 0 for a prompt's first.
  std::uint32_t number_of(std::uint32_t before, std::string_view hash);

 private:
  /// By number. Most blocks are first seen straight after the one that they continue, and need no
  /// more than these.
  std::vector<std::uint64_t> hashes_{0};
  std::vector<bool> continues_last_{false};
  /// The others, by the block before and their hash.
  std::map<std::pair<std::uint32_t, std::uint64_t>, std::uint32_t> branches_;
};

class Conversations {
 public:
  void reserve(std::size_t rows) { chats_.reserve(rows); }

  /// For each request in the order of the file. `parent` is empty or -1 in a first turn.
  void add(std::string_view chat, std::string_view parent);

  /// Gives sorted `rows` their parents, if any has one, and returns how many parents are missing.
  /// `order` is each row's place in the file.
  std::size_t link(TraceRows& rows, std::vector<std::uint32_t> order) &&;

 private:
  std::vector<std::uint64_t> chats_;
  /// The place in the file of each later turn, and its parent's chat.
  std::vector<std::uint32_t> later_turns_;
  std::vector<std::uint64_t> parents_;
};

}  // namespace isopleth

#include "models/readers/shell_words.hpp"

#include <random>

#include <gmock/gmock.h>

#include "models/core/error.hpp"
#include "models/core/text.hpp"

namespace isopleth {
namespace {

/// The words of the last command between bars, with a ? after each that is not resolved.
std::string last_command_of(const std::string& script) {
  const std::vector<ShellCommand> commands = read_shell_commands({"job.sh", script});
  std::vector<std::string> words;
  for (const ShellWord& word : commands.at(commands.size() - 1).words)
    words.push_back(word.text + (word.is_resolved ? "" : "?"));
  return join(words, "|");
}

TEST(ShellWords, QuotesDecideWhereAVariableSplits) {
  EXPECT_EQ(last_command_of("A='x y'; run $A \"$A\" '$A' a\\ b \"\" c#d # e"),
            "run|x|y|x y|$A|a b||c#d");
  EXPECT_EQ(last_command_of("A=(1 '2 3'\n # note\n 4); A+=(5); run \"${A[@]}\" \\\n ${A[@]} $@"),
            "run|1|2 3|4|5|1|2|3|4|5");
}

TEST(ShellWords, APastedNoBreakSpaceSeparatesWords) {
  EXPECT_EQ(last_command_of("run\xC2\xA0-a"), "run|-a");
}

TEST(ShellWords, DefaultsAndSumsAreWorkedOut) {
  EXPECT_EQ(last_command_of("N=${N:-4}; E=; run ${1:-a} ${E:-b} ${N:+c} $(( (N + 3) * $N / 3 ))"),
            "run|a|b|c|9");
}

TEST(ShellWords, OnlyTheWordThatCannotBeResolvedIsMarked) {
  EXPECT_EQ(last_command_of("A=\"-x $(date +%s) -y $B/c\"; run $A $((B + 1)) $((1 / 0))"),
            "run|-x|$(...)?|-y|$B/c?|$((...))?|$((...))?");
}

TEST(ShellWords, ATestChoosesItsBranchOrLeavesWhatItSetsUnknown) {
  EXPECT_EQ(last_command_of("S=7; if [ $S = 8 ]; then A=1; elif [ $S -lt 8 ]; then A=2; else A=3; "
                            "fi; [ $S = 7 ] && B=4 || B=5; C=6; if [ -f x ]; then C=7; fi\n"
                            "case $S in 6|7) D=8;; *) D=9;; esac; run $A $B $C $D"),
            "run|2|4|$C?|8");
}

TEST(ShellWords, TheTextOfAnInnerShellIsRead) {
  EXPECT_EQ(last_command_of("C='run -a 1 <<< x'; srun bash -c \"$C > log 2>&1\""), "run|-a|1");
}

TEST(ShellWords, ACommandHasItsLineItsVariablesAndItsDocument) {
  const auto commands =
      read_shell_commands({"job.sh", "export A=1\ncat > f <<EOF\na: $A\nEOF\nB=2 run\nrun"});
  ASSERT_EQ(commands.size(), 3);
  EXPECT_EQ(commands[0].output.text, "f");
  EXPECT_EQ(commands[0].input.text, "a: 1\n");
  EXPECT_EQ(commands[1].line, 5);
  EXPECT_EQ(commands[1].environment.at("B").text, "2");
  EXPECT_FALSE(commands[2].environment.contains("B"));
}

TEST(ShellWords, AnyQuotedTextComesBackAsOneWord) {
  constexpr std::string_view letters = "a '\"\\$`(){};&|<>#\n*=";
  std::mt19937 random(1);
  for (int trial = 0; trial < 500; ++trial) {
    std::string text;
    while (random() % 8 != 0) text += letters[random() % letters.size()];
    EXPECT_EQ(last_command_of("run " + shell_word(text)), "run|" + text);
  }
}

TEST(ShellWords, WhatNeverEndsIsRefused) {
  std::string doubling = "A=aa\n";
  for (int i = 0; i < 60; ++i) doubling += "A=$A$A\n";
  for (const std::string& script : std::vector<std::string>{"run \"a", "A=(1 2", "cat <<EOF\na",
                                                            "A='eval $A'; eval $A", doubling})
    EXPECT_THROW(read_shell_commands({"job.sh", script}), InputError) << script;
}

}  // namespace
}  // namespace isopleth

#include "models/training/deploy/flags.hpp"

#include <algorithm>

#include <fmt/core.h>

#include "models/core/text.hpp"

namespace isopleth::training {

void Flags::add(std::string_view name, const std::vector<std::string>& values) {
  words_.push_back({"--" + std::string(name)});
  for (const std::string& value : values) words_.push_back({value});
}

void Flags::add(std::string_view name, std::string_view value) {
  // Python would take such a value for the next flag.
  if (value.starts_with('-')) return words_.push_back({fmt::format("--{}={}", name, value)});
  add(name, std::vector{std::string(value)});
}

void Flags::add(std::string_view name, Count value) { add(name, std::to_string(value)); }

void Flags::add_if(bool condition, std::string_view words) {
  if (!condition) return;
  for (std::string& word : split(words)) words_.push_back({std::move(word)});
}

std::vector<std::string> Flags::lines() const {
  std::vector<std::string> lines;
  for (const ShellWord& word : words_) {
    if (word.text.starts_with("--")) {
      lines.push_back(shell_word(word.text));
    } else {
      lines.back() += " " + shell_word(word.text);
    }
  }
  return lines;
}

NamedArguments Flags::arguments() const {
  std::vector<std::string> strays;
  return arguments_in(words_, strays);
}

NamedArguments arguments_in(std::span<const ShellWord> words, std::vector<std::string>& strays) {
  NamedArguments arguments;
  std::string name;
  bool has_value = false;
  for (ShellWord word : words) {
    if (word.text.starts_with("--")) {
      const std::size_t equals = word.text.find('=');
      name = word.text.substr(0, equals).substr(2);
      std::ranges::replace(name, '-', '_');
      arguments.values[name] = "True";
      arguments.unresolved.erase(name);
      has_value = false;
      if (equals == std::string::npos) continue;
      word.text.erase(0, equals + 1);
    }
    if (!word.is_resolved && (has_value || name.empty())) {
      strays.push_back(word.text);
    } else if (!name.empty()) {
      std::string& value = arguments.values[name];
      if (!has_value) value.clear();
      value.append(has_value ? "," : "").append(word.text);
      has_value = true;
      if (!word.is_resolved) arguments.unresolved.insert(name);
    }
  }
  return arguments;
}

}  // namespace isopleth::training

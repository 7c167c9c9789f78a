#include "models/serving/deploy/launch/options.hpp"

#include <algorithm>
#include <cctype>
#include <cmath>

#include <fnmatch.h>

#include "models/core/error.hpp"
#include "models/core/text.hpp"
#include "models/core/units.hpp"
#include "models/readers/yaml_file.hpp"

namespace isopleth::serving::launch {
namespace {

std::string key_for(std::string_view spelled) {
  std::string key =
      lower_case(spelled.substr(std::min(spelled.find_first_not_of('-'), spelled.size())));
  std::ranges::replace(key, '_', '-');
  return key;
}

bool matches_any(const std::string& key, std::string_view globs) {
  return std::ranges::any_of(split(globs), [&](const std::string& glob) {
    return fnmatch(glob.c_str(), key.c_str(), 0) == 0;
  });
}

bool is_flag_word(const std::string& word) {
  return word.size() > 1 && word[0] == '-' &&
         (word[1] == '-' || std::isalpha(static_cast<unsigned char>(word[1])) != 0);
}

std::optional<bool> truth_of(const std::string& text) {
  if (matches_any(lower_case(text), "true yes on 1")) return true;
  if (matches_any(lower_case(text), "false no off 0")) return false;
  return std::nullopt;
}

/// Whether a flag that has so many values takes this word too.
bool takes(const std::string& key, std::size_t values, const std::string& word) {
  if (matches_any(key,
                  "enable-* disable-* no-* skip-* allow-* trust-remote* enforce-eager headless ep "
                  "async-scheduling log-requests"))
    return values == 0 && (truth_of(word) || (key == "ep" && parse_number(word)));
  return values == 0 || matches_any(key,
                                    "*-sizes *graph-bs* *-urls *-ports *-hosts prefill decode "
                                    "served-model-name lora-* api-key allowed-*");
}

Count whole_number(const std::string& spelled, const std::string& text) {
  constexpr double most = 1e15;
  const std::size_t end = std::min(text.find_first_of("kKmMgG"), text.size());
  const std::string suffix = text.substr(end);
  std::optional<double> number = parse_number(text.substr(0, end));
  if (number && !suffix.empty()) {
    const auto power = static_cast<double>(1 + std::string("kmg").find(lower_case(suffix)[0]));
    const bool is_binary = suffix != lower_case(suffix) || suffix.ends_with('i');
    *number = std::round(*number * std::pow(is_binary ? 1024 : 1000, power));
  }
  if (!number || *number != std::floor(*number) || std::abs(*number) > most ||
      (suffix.size() > 1 && suffix.substr(1) != "i"))
    throw InputError(R"({} is "{}", which is not a whole number)", spelled, text);
  return static_cast<Count>(*number);
}

}  // namespace

std::vector<Options::Option> Options::from_yaml(const InputFile& yaml, const std::string& parent) {
  constexpr std::size_t most_settings = 10'000;
  const std::vector<YamlSetting> settings = read_yaml_settings(yaml);
  if (settings.size() > most_settings)
    throw InputError("{} has over {} settings; is it an engine's config?", yaml.origin,
                     most_settings);
  std::vector<Option> found;
  for (const YamlSetting& setting : settings) {
    const std::string spelled = parent + setting.path;
    Option& option = found.emplace_back(Option{key_for(spelled), spelled});
    for (const std::string& value : setting.values)
      option.values.push_back({value, !value.starts_with('$')});
  }
  return found;
}

/// A config may stand as JSON in a word, or in a string of YAML.
void Options::append(Option option) {
  if (option.values.size() == 1 && trim(option.values.front().text).starts_with('{') &&
      matches_any(option.key, "*-config cc sc o")) {
    std::ranges::move(from_yaml({option.spelled, option.values.front().text}, option.spelled + "."),
                      std::back_inserter(options_));
  } else {
    options_.push_back(std::move(option));
  }
}

void Options::add(std::string_view key, const std::string& value) {
  options_.push_back({key_for(key), std::string(key), {{value}}});
}

void Options::add_words(std::span<const ShellWord> words) {
  for (auto word = words.begin(); word != words.end();) {
    if (!is_flag_word(word->text)) {
      arguments_.push_back(*word++);
      continue;
    }
    const std::size_t equals = word->text.find('=');
    const std::string spelled = word->text.substr(0, equals);
    Option option{key_for(spelled), spelled};
    if (equals != std::string::npos)
      option.values.push_back({word->text.substr(equals + 1), word->is_resolved});
    for (++word; word != words.end() && !is_flag_word(word->text) &&
                 takes(option.key, option.values.size(), word->text);
         ++word)
      option.values.push_back(*word);
    append(std::move(option));
  }
}

void Options::add_defaults(const InputFile& yaml) {
  const std::ptrdiff_t earlier = std::ssize(options_);
  for (Option& option : from_yaml(yaml, "")) append(std::move(option));
  std::ranges::rotate(options_, options_.begin() + earlier);
}

void Options::add_variable(const std::string& name, const ShellWord& value) {
  options_.insert(options_.begin(), {key_for(name), name, {value}});
}

Options Options::section(const std::string& key) const {
  Options inner = *this;
  for (const Option& option : options_) {
    if (option.key.starts_with(key + "."))
      inner.options_.push_back({option.key.substr(key.size() + 1), option.spelled, option.values});
  }
  return inner;
}

bool Options::mentions(std::string_view keys) const {
  return std::ranges::any_of(split(keys), [&](const std::string& key) {
    return std::ranges::any_of(options_, [&](const Option& option) {
      return option.key == key || option.key.starts_with(key + ".");
    });
  });
}

const Options::Option* Options::find(std::string_view keys) {
  const std::vector<std::string> names = split(keys);
  const Option* last = nullptr;
  for (Option& option : options_) {
    if (!index_of(names, option.key)) continue;
    option.is_read = true;
    last = &option;
  }
  return last;
}

ShellWord Options::word(std::string_view keys) {
  const Option* option = find(keys);
  if (option == nullptr) return {};
  if (option->values.empty()) throw InputError("{} has no value", option->spelled);
  const ShellWord& value = option->values.front();
  return matches_any(value.text, "null Null NULL None ~") ? ShellWord{} : value;
}

std::string Options::text(std::string_view keys, const char* parameter) {
  const ShellWord value = word(keys);
  if (value.is_resolved) return value.text;
  if (stand_ins.contains(parameter)) return stand_ins.at(parameter);
  throw InputError("{} is {}, which is not known until the script runs; set it in the file{}",
                   find(keys)->spelled, value.text,
                   *parameter == '\0' ? "" : fmt::format(", or give {}=VALUE", parameter));
}

std::vector<std::string> Options::list(std::string_view keys) {
  find(keys);
  const std::vector<std::string> names = split(keys);
  std::vector<std::string> all;
  for (const Option& option : options_) {
    if (!index_of(names, option.key)) continue;
    for (const ShellWord& value : option.values) all.push_back(value.text);
  }
  return all;
}

std::optional<Count> Options::count(std::string_view keys, const char* parameter) {
  const std::string value = text(keys, parameter);
  if (value.empty()) return std::nullopt;
  return whole_number(find(keys)->spelled, value);
}

Count Options::ways(std::string_view keys, const char* parameter) {
  constexpr Count most = 1 << 14;
  const Count found = count(keys, parameter).value_or(1);
  if (found < 1 || found > most)
    throw InputError("{} is {}, but must be from 1 to {}", find(keys)->spelled, found, most);
  return found;
}

std::optional<Count> Options::largest(std::string_view keys) {
  std::optional<Count> most;
  for (const std::string& value : split(join(list(keys), ","), "[], ")) {
    if (value != "null")
      most = std::max(most.value_or(0), whole_number(find(keys)->spelled, value));
  }
  return most;
}

std::optional<bool> Options::flag(std::string_view keys) {
  const Option* option = find(fmt::format("{} no-{}", keys, join(split(keys), " no-")));
  if (option == nullptr) return std::nullopt;
  const bool is_denied = option->key.starts_with("no-");
  if (option->values.empty()) return !is_denied;
  if (word(option->key).text.empty()) return std::nullopt;
  const std::string value = text(option->key);
  if (const std::optional<bool> truth = truth_of(value)) return *truth != is_denied;
  throw InputError(R"({} is "{}", which is neither true nor false)", option->spelled, value);
}

void Options::refuse_over(std::string_view keys, double usual, const char* what) {
  if (const std::string value = text(keys); parse_number(value).value_or(usual) > usual)
    throw InputError("{} is {}, but {} is not modelled", find(keys)->spelled, value, what);
}

std::vector<std::string> Options::unread(const std::string& harmless) const {
  std::vector<std::string> names;
  for (const Option& option : options_) {
    if (!option.is_read && !matches_any(option.key, harmless)) names.push_back(option.spelled);
  }
  for (const ShellWord& argument : arguments_) names.push_back(argument.text);
  return names;
}

}  // namespace isopleth::serving::launch

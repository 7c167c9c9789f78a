#include "models/readers/yaml_file.hpp"

#include <new>

#include <yaml.h>

#include "models/core/error.hpp"
#include "models/core/limits.hpp"
#include "models/readers/decode.hpp"

namespace isopleth {
namespace {

// NOLINTBEGIN(*-union-access, *-reinterpret-cast): libyaml's events and text
class YamlEvents {
 public:
  struct Event {
    yaml_event_type_t type;
    std::size_t line;
    std::string text{};
  };

  explicit YamlEvents(const InputFile& file) : origin_(file.origin), text_(decode_document(file)) {
    if (yaml_parser_initialize(&parser_) == 0) throw std::bad_alloc();
    yaml_parser_set_input_string(&parser_, reinterpret_cast<const unsigned char*>(text_.data()),
                                 text_.size());
  }
  YamlEvents(const YamlEvents&) = delete;
  YamlEvents(YamlEvents&&) = delete;
  YamlEvents& operator=(const YamlEvents&) = delete;
  YamlEvents& operator=(YamlEvents&&) = delete;
  ~YamlEvents() { yaml_parser_delete(&parser_); }

  Event next() {
    yaml_event_t event;
    if (yaml_parser_parse(&parser_, &event) == 0) {
      refuse(parser_.problem_mark.line + 1,
             fmt::format("this is not valid YAML: {}",
                         parser_.problem != nullptr ? parser_.problem : "it cannot be read"));
    }
    Event found{event.type, event.start_mark.line + 1};
    if (event.type == YAML_SCALAR_EVENT)
      found.text.assign(reinterpret_cast<const char*>(event.data.scalar.value),
                        event.data.scalar.length);
    yaml_event_delete(&event);
    return found;
  }

  [[noreturn]] void refuse(std::size_t line, const std::string& why) const {
    throw InputError("{}:{}: {}", origin_, line, why);
  }

 private:
  std::string origin_, text_;
  yaml_parser_t parser_{};
};
// NOLINTEND(*-union-access, *-reinterpret-cast)

/// Adds the node that `first` begins. Scalars that follow one another under a path are one setting.
// NOLINTNEXTLINE(misc-no-recursion): its depth is limited
void add_yaml_node(YamlEvents& events, const YamlEvents::Event& first, const std::string& path,
                   int depth, std::vector<YamlSetting>& settings) {
  constexpr std::size_t longest_path = 256;
  if (depth > deepest_nesting || path.size() > longest_path)
    events.refuse(first.line, "this nests too deeply, or its keys are too long");
  if (first.type == YAML_SCALAR_EVENT) {
    if (settings.empty() || settings.back().path != path)
      settings.push_back({.path = path, .line = first.line});
    settings.back().values.push_back(first.text);
  } else if (first.type == YAML_SEQUENCE_START_EVENT) {
    for (auto item = events.next(); item.type != YAML_SEQUENCE_END_EVENT; item = events.next())
      add_yaml_node(events, item, path, depth + 1, settings);
  } else if (first.type == YAML_MAPPING_START_EVENT) {
    for (auto key = events.next(); key.type != YAML_MAPPING_END_EVENT; key = events.next()) {
      if (key.type != YAML_SCALAR_EVENT) events.refuse(key.line, "a key must be plain text");
      const std::string inner = path.empty() ? key.text : fmt::format("{}.{}", path, key.text);
      if (!settings.empty() && settings.back().path == inner) settings.pop_back();
      add_yaml_node(events, events.next(), inner, depth + 1, settings);
    }
  } else {
    events.refuse(first.line, "aliases are not read; write the value out");
  }
}

}  // namespace

std::vector<YamlSetting> read_yaml_settings(const InputFile& file) {
  YamlEvents events(file);
  std::vector<YamlSetting> settings;
  events.next();
  if (events.next().type != YAML_DOCUMENT_START_EVENT) return settings;
  const YamlEvents::Event root = events.next();
  if (root.type != YAML_MAPPING_START_EVENT)
    events.refuse(root.line, "expected settings, as in \"name: value\"");
  add_yaml_node(events, root, "", 0, settings);
  events.next();
  if (const auto after = events.next(); after.type != YAML_STREAM_END_EVENT)
    events.refuse(after.line, "a second document starts here; keep one in the file");
  return settings;
}

}  // namespace isopleth

#include "cli/completion.hpp"

#include <deque>
#include <span>

#include "api/completion.hpp"
#include "api/reference.hpp"
#include "models/core/text.hpp"

namespace isopleth::cli {
namespace {

struct DeclaredArgument {
  Texts names;
  /// Empty for a flag.
  std::string placeholder;
  std::string help;
  bool repeats = false;

  [[nodiscard]] bool is_option() const { return names.front().starts_with('-'); }
};

/// Keeps what a command declares, and fills in nothing.
class DeclaredArguments final : public Arguments {
 public:
  std::deque<DeclaredArgument> all;

  const std::string& required(const char* names, const char* placeholder,
                              const char* help) override {
    all.push_back({split(names, ","), placeholder, help});
    return text_;
  }
  const Text& optional(const char* names, const char* placeholder, const char* help) override {
    required(names, placeholder, help);
    return no_text_;
  }
  const Texts& repeated(const char* names, const char* placeholder, const char* help) override {
    all.push_back({split(names, ","), placeholder, help, true});
    return texts_;
  }
  const bool& flag(const char* names, const char* help) override {
    required(names, "", help);
    return is_set_;
  }

  [[nodiscard]] const DeclaredArgument* option(const std::string& name) const {
    for (const DeclaredArgument& argument : all) {
      if (index_of(argument.names, name)) return &argument;
    }
    return nullptr;
  }

  [[nodiscard]] const DeclaredArgument* positional(std::size_t place) const {
    for (const DeclaredArgument& argument : all) {
      if (!argument.is_option() && (argument.repeats || place-- == 0)) return &argument;
    }
    return nullptr;
  }

 private:
  std::string text_;
  Text no_text_;
  Texts texts_;
  bool is_set_ = false;
};

class Completer {
 public:
  Completer(std::ostream& out, const Catalog& catalog, std::string typed)
      : out_(out), catalog_(catalog), typed_(std::move(typed)) {}

  void offer_after(std::span<const std::string> words) {
    const std::vector<Command> commands = commands_for(catalog_);
    if (words.empty()) {
      for (const Command& command : commands) offer(command.name, command.summary);
      if (typed_.starts_with('-')) offer_each({"--help", "--version"});
    } else if (const auto command = index_named(commands, words.front())) {
      offer_arguments(commands[*command], words.subspan(1));
    }
  }

 private:
  void offer_arguments(const Command& command, std::span<const std::string> words) {
    DeclaredArguments declared;
    command.declare(declared);
    declare_format(declared);
    declared.flag("--help", "Describe this command");
    command_ = command.name;
    for (const api::OfferedCommand& offered : api::model_commands(catalog_)) {
      if (offered.command->name == command_) choose_model(offered.model);
    }

    const DeclaredArgument* awaited = nullptr;
    for (const std::string& word : words) {
      if (std::exchange(awaited, nullptr) != nullptr) continue;
      if (!word.starts_with('-')) {
        const DeclaredArgument* argument = declared.positional(given_.size());
        if (argument != nullptr && argument->names.front() == "MODEL") choose_model(word);
        given_.push_back(word);
      } else if (const DeclaredArgument* option = declared.option(word)) {
        if (!option->placeholder.empty()) awaited = option;
      }
    }
    if (awaited == nullptr && typed_.starts_with('-')) {
      for (const DeclaredArgument& argument : declared.all) {
        if (argument.is_option()) offer(argument.names.back(), argument.help);
      }
      return;
    }
    if (awaited == nullptr) awaited = declared.positional(given_.size());
    if (awaited != nullptr) offer_values(*awaited);
  }

  void offer_values(const DeclaredArgument& argument) {
    const std::string& name = argument.names.back();
    for (const std::string& form : split(argument.placeholder, "|")) {
      if (form == lower_case(form)) offer(form);
    }
    if (name == "LLM") offer_each(api::builtin_names("llms"));
    if (name == "NAME" && command_ == "catalog") offer_each(api::builtin_names(given_.front()));
    if (name == "MODEL") offer_models();
    if (!model_) return;
    const ModelSpec& spec = model_->spec();
    if (name == "--fidelity") offer_each(names_of(spec.fidelities));
    if (argument.placeholder == "METRIC") offer_each(names_of(spec.metrics));
    if (argument.placeholder.ends_with("NAME=VALUE")) offer_assignments(spec);
  }

  void offer_models() {
    for (const CatalogEntry& entry : catalog_.entries()) {
      const std::unique_ptr<Model> model = entry.make({});
      if (command_ == "recommend" && model->spec().planner == nullptr) continue;
      if (command_ == "launch" && model->spec().launcher == nullptr) continue;
      offer(entry.name, model->spec().summary);
    }
  }

  void offer_assignments(const ModelSpec& spec) {
    const std::size_t equals = typed_.find('=');
    if (equals == std::string::npos) {
      for (const Parameter& parameter : spec.parameters)
        offer(parameter.name + "=", parameter.meaning);
      if (command_ == "recommend") offer_each({"gpus=", "deadline="});
    } else if (const auto parameter = index_named(spec.parameters, typed_.substr(0, equals))) {
      // A list, such as gpu=h100-sxm,h200, is completed after its last comma.
      const std::string before = typed_.substr(0, typed_.find_last_of("=,") + 1);
      for (const std::string& value : api::named_values(spec, spec.parameters[*parameter]))
        offer(before + value);
    }
  }

  void choose_model(const std::string& name) {
    if (index_named(catalog_.entries(), name)) model_ = catalog_.find(name).make({});
  }

  void offer(const std::string& word, std::string_view meaning = "") {
    if (word.starts_with(typed_)) out_ << word << '\t' << meaning << '\n';
  }

  void offer_each(const Texts& words) {
    for (const std::string& word : words) offer(word);
  }

  std::ostream& out_;
  const Catalog& catalog_;
  std::string typed_;
  std::string command_;
  /// The positional arguments so far.
  Texts given_;
  std::unique_ptr<Model> model_;
};

}  // namespace

void print_completions(std::ostream& out, const Texts& words, const Catalog& catalog) {
  if (words.empty()) return;
  std::span before(words.begin(), words.end() - 1);
  // What follows `submit ... --` is a command line of its own.
  if (const auto dashes = index_of(before, "--")) before = before.subspan(*dashes + 1);
  Completer(out, catalog, words.back()).offer_after(before);
}

}  // namespace isopleth::cli

#include "models/readers/flat_json.hpp"

namespace isopleth {
namespace {

/// Each step says whether it found what it was to pass over.
class Scanner {
 public:
  explicit Scanner(std::string_view line) : next_(line.data()), end_(line.data() + line.size()) {}

  [[nodiscard]] bool is_done() const { return next_ == end_; }

  bool mark(char wanted) {
    spaces();
    return letter(wanted);
  }

  bool string(std::string_view& text) {
    if (!mark('"')) return false;
    const char* start = next_;
    skip([](unsigned char c) { return c != '"' && c != '\\' && c >= ' '; });
    text = {start, next_};
    return letter('"');
  }

  bool value(std::string_view& text) {
    spaces();
    if (!is_done() && *next_ == '"') return string(text);
    const char* start = next_;
    const bool is_found = letter('[') ? rest_of_list() : word("true") || word("false") || number();
    text = {start, next_};
    return is_found;
  }

 private:
  template <class Test>
  bool skip(Test test) {
    const char* start = next_;
    while (!is_done() && test(static_cast<unsigned char>(*next_))) ++next_;
    return next_ != start;
  }

  void spaces() {
    skip([](unsigned char c) { return c == ' '; });
  }

  bool digits() {
    return skip([](unsigned char c) { return c >= '0' && c <= '9'; });
  }

  bool letter(char wanted) {
    if (is_done() || *next_ != wanted) return false;
    ++next_;
    return true;
  }

  bool word(std::string_view wanted) {
    if (!std::string_view(next_, end_).starts_with(wanted)) return false;
    next_ += wanted.size();
    return true;
  }

  bool number() {
    spaces();
    letter('-');
    return (letter('0') || digits()) && (!letter('.') || digits());
  }

  bool rest_of_list() {
    if (mark(']')) return true;
    while (number()) {
      if (!mark(',')) return letter(']');
    }
    return false;
  }

  const char* next_;
  const char* end_;
};

}  // namespace

bool split_flat_object(std::string_view line, std::vector<JsonField>& fields) {
  fields.clear();
  Scanner scanner(line);
  if (!scanner.mark('{')) return false;
  for (JsonField field;
       scanner.string(field.key) && scanner.mark(':') && scanner.value(field.value);) {
    fields.push_back(field);
    if (!scanner.mark(',')) return scanner.mark('}') && scanner.is_done();
  }
  return false;
}

}  // namespace isopleth

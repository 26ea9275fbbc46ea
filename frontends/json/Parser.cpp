#include "frontends/json/Parser.h"

#include "frontends/json/Diagnostic.h"
#include "frontends/json/Limits.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/ADT/StringMap.h"

#include <nlohmann/json.hpp>

#include <istream>

namespace tinyc::json {
namespace {

/// Feeds the parser and tells how far it has read, which its events do not.
class Cursor : public std::streambuf {
public:
  explicit Cursor(llvm::StringRef text) {
    char *begin = const_cast<char *>(text.data()); // A get area is only read.
    setg(begin, begin, begin + text.size());
  }
  size_t offset() const { return gptr() - eback(); }
};

llvm::StringRef skipSpaceAndComments(llvm::StringRef text) {
  while (true) {
    text = text.drop_while([](char c) { return c == ' ' || c == '\t' || c == '\r' || c == '\n'; });
    if (text.starts_with("//"))
      text = text.substr(text.find_first_of("\r\n"));
    else if (size_t end = text.starts_with("/*") ? text.find("*/", 2) : text.npos; end != text.npos)
      text = text.substr(end + 2);
    else
      return text;
  }
}

/// What to write instead, for habits from Python, JavaScript and word processors.
llvm::StringRef adviceOn(llvm::StringRef token) {
  if (token.starts_with("True") || token.starts_with("False") || token.starts_with("None"))
    return "JSON spells these true, false and null";
  if (token.starts_with("Infinity") || token.starts_with("-Infinity"))
    return R"(JSON has no infinity; write "=1e999" or "=-1e999")";
  if (token.starts_with("NaN"))
    return "JSON has no NaN";
  if (token.starts_with("'") || token.starts_with("\u201C") || token.starts_with("\u2018"))
    return "a string needs straight double quotes";
  if (token.starts_with("#"))
    return "a comment starts with //";
  if (token.size() > 1 && token[0] == '.' && llvm::isDigit(token[1]))
    return "a number needs a digit before its point";
  return "";
}

class TreeBuilder final : public nlohmann::json::json_sax_t {
public:
  explicit TreeBuilder(const Source &source) : source(source), cursor(source.text()) {}

  Value build() {
    std::istream stream(&cursor);
    nlohmann::json::sax_parse(stream, this, nlohmann::json::input_format_t::json, /*strict=*/true,
                              /*ignore_comments=*/true);
    return root;
  }

  bool null() override { return add(Value().at(takeToken())); }
  bool boolean(bool flag) override { return add(Value(flag).at(takeToken())); }
  bool number_integer(int64_t number) override { return addNumber(number); }
  bool number_unsigned(uint64_t number) override {
    return std::in_range<int64_t>(number) ? addNumber(int64_t(number)) : addNumber(double(number));
  }
  bool number_float(double number, const std::string &) override { return addNumber(number); }
  bool string(std::string &text) override { return add(Value(std::move(text)).at(takeToken())); }
  bool binary(binary_t &) override { return false; }
  bool start_object(size_t) override { return open(/*isObject=*/true); }
  bool start_array(size_t) override { return open(/*isObject=*/false); }
  bool end_object() override { return close(); }
  bool end_array() override { return close(); }

  bool key(std::string &name) override {
    Place place = takeToken();
    if (std::ssize(name) > limits::nameLength)
      fail(place, "this key is longer than the limit of ", limits::nameLength, " bytes");
    auto [first, isNew] = stack.back().keys.try_emplace(name, place);
    if (!isNew)
      throw Diagnostic(place, "duplicate key " + quote(name))
          .note(first->second, "it is first given here");
    stack.back().members.push_back({std::move(name), place, {}});
    return true;
  }

  bool parse_error(size_t, const std::string &, const nlohmann::json::exception &error) override {
    llvm::StringRef rest = skipSpaceAndComments(source.text().substr(tokenEnd));
    Place separator = placeOf(rest);
    bool afterComma = rest.starts_with(",");
    if ((afterComma || rest.starts_with(":")) && cursor.offset() > separator.offset + 1)
      rest = skipSpaceAndComments(rest.drop_front());
    if (afterComma && (rest.starts_with("]") || rest.starts_with("}")))
      fail(separator, "JSON allows no comma before ", quote(rest.take_front()));
    if (rest.empty() && stack.empty())
      throw Diagnostic(Location(source.name()), "the file is empty");
    if (rest.empty())
      throw Diagnostic(Place{&source, tokenEnd}, "the file ends too soon")
          .note(stack.back().place,
                compose("this ", stack.back().isObject ? "'{'" : "'['", " is never closed"));
    if (llvm::StringRef advice = adviceOn(rest); !advice.empty())
      fail(placeOf(rest), advice);
    explain(error, rest);
  }

private:
  struct Container {
    Place place;
    bool isObject = false;
    std::vector<Value> items;
    std::vector<Member> members;
    llvm::StringMap<Place> keys;
  };

  /// Rewords nlohmann's "... while parsing value - CAUSE; last read: '...'; expected ...".
  [[noreturn]] void explain(const nlohmann::json::exception &error, llvm::StringRef token) const {
    constexpr int numberOverflow = 406;
    if (error.id == numberOverflow)
      fail(placeOf(token), "this number is too large");
    auto [cause, lastRead] = llvm::StringRef(error.what()).split(" - ").second.split("; last read");
    if (cause.starts_with("invalid string"))
      fail({&source, cursor.offset() - 1}, cause.contains("(LF)") || cause.contains("(CR)")
                                               ? "this string is not closed on its line"
                                           : cause.contains("UTF-8")
                                               ? "this byte is not UTF-8; save the file as UTF-8"
                                               : cause);
    if (cause == "invalid literal")
      fail(placeOf(token), "unexpected ",
           quote(token.take_front(std::max<size_t>(token.find_first_of(" \t\r\n,:]}\""), 1))),
           llvm::isAlpha(token[0]) ? "; a string or a key needs double quotes" : "");
    for (llvm::StringRef closer : {"']'", "'}'"})
      if (cause.ends_with(compose("expected ", closer)))
        fail(placeOf(token), cause.drop_back(closer.size()), "',' or ", closer);
    fail(placeOf(token), cause);
  }

  Place placeOf(llvm::StringRef rest) const {
    return {&source, source.text().size() - rest.size()};
  }

  /// The start of the token that the parser has just read.
  Place takeToken() {
    llvm::StringRef rest = skipSpaceAndComments(source.text().substr(tokenEnd));
    if (rest.consume_front(",") || rest.consume_front(":"))
      rest = skipSpaceAndComments(rest);
    tokenEnd = cursor.offset();
    return placeOf(rest);
  }

  bool addNumber(const Value &number) {
    Place place = takeToken();
    if (!llvm::isDigit(source.text()[tokenEnd - 1]))
      --tokenEnd; // The parser looks one character ahead to find a number's end.
    return add(number.at(place));
  }

  bool add(Value value) {
    if (++count > limits::values)
      fail(value.place, "the file is over the limit of ", limits::values, " values");
    if (stack.empty())
      root = std::move(value);
    else if (stack.back().isObject)
      stack.back().members.back().value = std::move(value);
    else
      stack.back().items.push_back(std::move(value));
    return true;
  }

  bool open(bool isObject) {
    Place place = takeToken();
    if (std::ssize(stack) == limits::nesting)
      fail(place, "this is nested deeper than the limit of ", limits::nesting, " levels");
    Container &container = stack.emplace_back();
    container.place = place;
    container.isObject = isObject;
    return true;
  }

  bool close() {
    takeToken();
    Container done = std::move(stack.back());
    stack.pop_back();
    return add(done.isObject ? Value::object(std::move(done.members), done.place)
                             : Value::list(std::move(done.items), done.place));
  }

  const Source &source;
  Cursor cursor;
  size_t tokenEnd = 0;
  int64_t count = 0;
  std::vector<Container> stack;
  Value root;
};

} // namespace

Value parse(const Source &source) {
  // The parser would take it for the end of the file.
  if (size_t zero = source.text().find('\0'); zero != llvm::StringRef::npos)
    fail({&source, zero}, "a model is JSON text in UTF-8, but this is a zero byte");
  return TreeBuilder(source).build();
}

} // namespace tinyc::json

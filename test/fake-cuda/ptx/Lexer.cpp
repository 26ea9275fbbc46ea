#include "ptx/Lexer.h"

#include <algorithm>
#include <charconv>

namespace fake_cuda {
namespace {

bool isDigit(char c) { return c >= '0' && c <= '9'; }

bool isWordCharacter(char c) {
  return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || isDigit(c) || c == '_' || c == '$' ||
         c == '%' || c == '.';
}

size_t tokenLength(std::string_view text) {
  if (text.starts_with('"'))
    return std::min(text.find('"', 1), text.size() - 1) + 1;
  size_t length = 0;
  while (length < text.size()) {
    if (isWordCharacter(text[length]))
      ++length;
    else if (text.substr(length).starts_with("::"))
      length += 2;
    else
      break;
  }
  return std::min(std::max<size_t>(length, 1), text.size());
}

} // namespace

void Lexer::skipSpace() {
  while (!rest.empty()) {
    size_t length = 1;
    if (rest.starts_with("//"))
      length = std::min(rest.find('\n'), rest.size());
    else if (rest.starts_with("/*"))
      length = std::min(rest.find("*/"), rest.size() - 2) + 2;
    else if (rest[0] != ' ' && rest[0] != '\t' && rest[0] != '\n' && rest[0] != '\r')
      return;
    tokenLine += int(std::ranges::count(rest.substr(0, length), '\n'));
    rest.remove_prefix(length);
  }
}

std::string_view Lexer::next() {
  std::string_view taken = token;
  takenLine = tokenLine;
  skipSpace();
  token = rest.substr(0, tokenLength(rest));
  rest.remove_prefix(token.size());
  return taken;
}

bool Lexer::take(std::string_view wanted) {
  if (token != wanted)
    return false;
  next();
  return true;
}

void Lexer::expect(std::string_view wanted) {
  if (std::string_view found = next(); found != wanted)
    reject("expected '", wanted, "' and found '", found, "'");
}

bool Lexer::atNumber() const { return token == "-" || (!token.empty() && isDigit(token[0])); }

uint64_t Lexer::number() {
  bool negative = take("-");
  std::string_view word = next(), digits = word;
  if (digits.ends_with('U'))
    digits.remove_suffix(1);
  int base = digits.starts_with('0') ? 8 : 10;
  if (base == 8 && digits.size() > 2 && std::string_view("xXfFdD").find(digits[1]) != digits.npos) {
    base = 16;
    digits.remove_prefix(2);
  }
  uint64_t value = 0;
  auto [end, error] = std::from_chars(digits.begin(), digits.end(), value, base);
  if (error != std::errc() || end != digits.end())
    reject("expected a number and found '", word, "'");
  return negative ? -value : value;
}

void Lexer::skipLine() {
  for (int line = takenLine; tokenLine == line && !token.empty();)
    next();
}

} // namespace fake_cuda

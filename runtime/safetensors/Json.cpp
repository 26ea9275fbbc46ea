#include "runtime/safetensors/Json.h"

#include <string.h>

namespace tinyc::runtime {
namespace {

/// As in the parser that safetensors itself uses.
constexpr int maxDepth = 128;
constexpr uint32_t replacementCharacter = 0xfffd;

bool isDigit(char character) { return character >= '0' && character <= '9'; }

void appendUtf8(uint32_t point, char *&out) {
  constexpr uint32_t leads[] = {0, 0xc0, 0xe0, 0xf0};
  int trailing = (point >= 0x80) + (point >= 0x800) + (point >= 0x10000);
  *out++ = static_cast<char>(leads[trailing] | point >> 6 * trailing);
  while (trailing-- > 0)
    *out++ = static_cast<char>(0x80 | (point >> 6 * trailing & 0x3f));
}

} // namespace

void JsonReader::fault(const char *expectation) {
  if (!wanted) {
    wanted = expectation;
    faultAt = next - start;
  }
  next = end;
}

char JsonReader::peek() {
  next += strspn(next, " \t\r\n");
  return *next;
}

bool JsonReader::accept(const char *token) {
  peek();
  const size_t length = strlen(token);
  const bool found = strncmp(next, token, length) == 0;
  next += found ? length : 0;
  return found;
}

void JsonReader::enter(char bracket) {
  justEntered = true;
  if (!accept(bracket == '{' ? "{" : "["))
    fault(bracket == '{' ? "an object" : "a list");
}

bool JsonReader::hasMore(char closingBracket) {
  const bool isFirst = justEntered;
  justEntered = false;
  if (peek() == closingBracket) {
    ++next;
    return false;
  }
  if (!isFirst && !accept(","))
    fault("a comma or a closing bracket");
  return !wanted;
}

const char *JsonReader::nextKey() {
  if (!hasMore('}'))
    return nullptr;
  const char *key = decode(/*isKey=*/true);
  if (!accept(":"))
    fault("a colon");
  return wanted ? nullptr : key;
}

void JsonReader::noteKey(bool &isSeen) {
  if (isSeen)
    fault("a key that is not repeated");
  isSeen = true;
}

uint32_t JsonReader::hexUnit() {
  uint32_t unit = 0;
  for (int i = 0; i < 4; ++i, ++next) {
    const int letter = (*next | 0x20) - 'a';
    if (!isDigit(*next) && (letter < 0 || letter > 5)) {
      fault("four hexadecimal digits");
      return 0;
    }
    unit = unit << 4 | (isDigit(*next) ? *next - '0' : letter + 10);
  }
  return unit;
}

void JsonReader::unescape(char *&out, bool isKey) {
  constexpr const char *escapes = "\"\\/bfnrt", *meanings = "\"\\/\b\f\n\r\t";
  if (const char *simple = *next ? strchr(escapes, *next) : nullptr) {
    *out++ = meanings[simple - escapes];
    ++next;
    return;
  }
  if (*next != 'u')
    return fault("an escape sequence");
  ++next;
  uint32_t point = hexUnit();
  if ((point & 0xfc00) == 0xd800 && strncmp(next, "\\u", 2) == 0) {
    next += 2;
    if (const uint32_t low = hexUnit(); (low & 0xfc00) == 0xdc00)
      point = 0x10000 + ((point & 0x3ff) << 10 | (low & 0x3ff));
  }
  if ((isKey && point == 0) || (point & ~0x7ffU) == 0xd800)
    return fault("a printable character");
  appendUtf8(point ? point : replacementCharacter, out);
}

const char *JsonReader::decode(bool isKey) {
  if (!accept("\""))
    fault("a string");
  char *const decoded = next, *out = next;
  while (!wanted && *next != '"') {
    if (static_cast<unsigned char>(*next) < ' ')
      fault("a closing quote");
    else if (const char character = *next++; character == '\\')
      unescape(out, isKey);
    else
      *out++ = character;
  }
  if (wanted)
    return "";
  *out = '\0';
  ++next;
  return decoded;
}

int64_t JsonReader::count() {
  if (!isDigit(peek()) || (*next == '0' && isDigit(next[1])))
    fault("a whole number");
  int64_t value = 0;
  while (isDigit(*next))
    if (__builtin_mul_overflow(value, 10, &value) ||
        __builtin_add_overflow(value, *next++ - '0', &value))
      fault("a smaller number");
  return wanted ? 0 : value;
}

void JsonReader::skipDigits() {
  if (!isDigit(*next))
    fault("a digit");
  next += strspn(next, "0123456789");
}

void JsonReader::skipNumber() {
  next += *next == '-';
  if (*next == '0')
    ++next;
  else
    skipDigits();
  if (*next == '.') {
    ++next;
    skipDigits();
  }
  if (*next == 'e' || *next == 'E') {
    next += next[1] == '+' || next[1] == '-' ? 2 : 1;
    skipDigits();
  }
}

void JsonReader::skipValue(int depth) {
  if (depth > maxDepth)
    return fault("less nesting");
  if (peek() == '{') {
    for (enter('{'); nextKey();)
      skipValue(depth + 1);
  } else if (peek() == '[') {
    for (enter('['); nextItem();)
      skipValue(depth + 1);
  } else if (peek() == '"') {
    string();
  } else if (peek() == '-' || isDigit(peek())) {
    skipNumber();
  } else if (!accept("true") && !accept("false") && !null()) {
    fault("a value");
  }
}

bool JsonReader::finish() {
  peek();
  if (next != end)
    fault("the end of the header");
  return !wanted;
}

} // namespace tinyc::runtime

#include "runtime/support/Text.h"

#include <bit>
#include <stdarg.h>
#include <stdio.h>

namespace tinyc::runtime {

// NOLINTNEXTLINE(modernize-avoid-variadic-functions)
void Text::print(const char *format, ...) {
  va_list arguments, again;
  va_start(arguments, format);
  va_copy(again, arguments);
  const int added = vsnprintf(nullptr, 0, format, arguments);
  complete = complete && added >= 0 && characters.resize(length + added + 1);
  if (complete)
    length += vsnprintf(&characters[length], added + 1, format, again);
  va_end(again);
  va_end(arguments);
}

void Text::printList(const int64_t *numbers, int64_t count, const char *separator) {
  print("[");
  for (int64_t i = 0; i < count; ++i)
    print("%s%jd", i ? separator : "", numbers[i]);
  print("]");
}

void Text::printQuoted(const char *string) {
  const auto isPlain = [](unsigned char byte) {
    return byte >= ' ' && byte != '"' && byte != '\\';
  };
  print("\"");
  while (*string) {
    int plain = 0;
    while (plain < 4096 && isPlain(string[plain]))
      ++plain;
    if (plain)
      print("%.*s", plain, string);
    else
      print(*string < ' ' ? "\\u%04x" : "\\%c", *string);
    string += plain ? plain : 1;
  }
  print("\"");
}

void Text::clear() {
  length = 0;
  complete = true;
}

bool isUtf8(const char *string) {
  constexpr uint32_t smallestOfLength[] = {0, 0, 0x80, 0x800, 0x10000};
  const auto *byte = reinterpret_cast<const unsigned char *>(string);
  while (*byte) {
    const int length = std::countl_one(*byte);
    if (length == 1 || length > 4)
      return false;
    uint32_t point = *byte++ & (0x7f >> length);
    for (int i = 1; i < length; ++i) {
      if ((*byte & 0xc0) != 0x80)
        return false;
      point = point << 6 | (*byte++ & 0x3f);
    }
    if (point < smallestOfLength[length] || point > 0x10ffff || (point & ~0x7ffU) == 0xd800)
      return false;
  }
  return true;
}

} // namespace tinyc::runtime

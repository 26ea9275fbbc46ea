#pragma once

#include "runtime/support/Buffer.h"

namespace tinyc::runtime {

/// A growing string. Running out of memory is remembered, so that it is checked once at the end.
class Text {
public:
  [[gnu::format(printf, 2, 3)]] void print(const char *format, ...);
  /// Such as "[4,3]", with `separator` between the numbers.
  void printList(const int64_t *numbers, int64_t count, const char *separator);
  /// As a JSON string.
  void printQuoted(const char *string);
  void clear();

  bool isComplete() const { return complete; }
  int64_t size() const { return length; }
  const char *data() const { return length ? characters.data() : ""; }

private:
  Buffer<char> characters;
  int64_t length = 0;
  bool complete = true;
};

inline bool startsWith(const char *text, const char *prefix) {
  return strncmp(text, prefix, strlen(prefix)) == 0;
}

inline bool endsWith(const char *text, const char *suffix) {
  const size_t length = strlen(text), suffixLength = strlen(suffix);
  return length >= suffixLength && strcmp(text + length - suffixLength, suffix) == 0;
}

/// Whether `string` is well-formed UTF-8.
bool isUtf8(const char *string);

} // namespace tinyc::runtime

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

/// Whether `string` is well-formed UTF-8.
bool isUtf8(const char *string);

} // namespace tinyc::runtime

#pragma once

#include <stdint.h>

namespace tinyc::runtime {

/// Reads JSON in place, a value at a time. After the first fault every read gives an empty value
/// and every loop ends, so one check at the end is enough:
///
///     for (json.enter('{'); const char *key = json.nextKey();)
///       json.skipValue();
///     return json.finish();
class JsonReader {
public:
  /// `text[length]` is a zero byte. Strings are decoded within the text.
  JsonReader(char *text, int64_t length) : start(text), next(text), end(text + length) {}

  /// Enters an object or an array.
  void enter(char bracket);
  /// The next member's key, or null on leaving the object.
  const char *nextKey();
  /// Sets `isSeen` for the key that was just read. It is a fault if that was set before.
  void noteKey(bool &isSeen);
  /// Whether there is another item; leaves the array if not.
  bool nextItem() { return hasMore(']'); }

  /// A null character, which a C string cannot hold, becomes U+FFFD. In a key it is a fault.
  const char *string() { return decode(/*isKey=*/false); }
  bool isAtString() { return peek() == '"'; }
  /// A whole number that is not negative.
  int64_t count();
  /// Reads a `null`, if that is next.
  bool null() { return accept("null"); }
  void skipValue(int depth = 0);

  /// Whether all the text has been read without a fault.
  bool finish();
  /// What the text should have had at `faultOffset()`, or null.
  const char *expected() const { return wanted; }
  int64_t faultOffset() const { return faultAt; }

private:
  char peek();
  bool accept(const char *token);
  bool hasMore(char closingBracket);
  void fault(const char *expectation);
  void skipDigits();
  void skipNumber();
  uint32_t hexUnit();
  void unescape(char *&out, bool isKey);
  const char *decode(bool isKey);

  char *start, *next, *end;
  bool justEntered = false;
  const char *wanted = nullptr;
  int64_t faultAt = 0;
};

} // namespace tinyc::runtime

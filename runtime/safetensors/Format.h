// What the safetensors reader and writer share. A file is the length of its header in eight bytes,
// the header in JSON, and the tensors' bytes.

#pragma once

#include "tinyc/runtime.h"

#include <string.h>

namespace tinyc::runtime {

constexpr int64_t headerStart = 8, maxHeaderBytes = 100'000'000;

/// The header's one member that is not a tensor: a map from text to text.
constexpr char metadataKey[] = "__metadata__";

/// The metadata entry that holds the `Checksum` of all else in the file, in hexadecimal.
constexpr char checksumKey[] = "tinyc.checksum";

/// The metadata entry that holds the host's text.
constexpr char noteKey[] = "tinyc.note";

constexpr const char *dtypeName(tinyc_dtype dtype) {
  constexpr const char *names[] = {"F32", "I64", "I32", "U8", "BOOL"};
  return names[dtype];
}

/// Detects accidental damage to a set of named values, in whatever order they come.
class Checksum {
public:
  void add(const char *name, const char *bytes, size_t count) {
    sum += hash(hash(0, name, strlen(name)), bytes, count);
  }

  uint64_t value() const { return sum; }

private:
  /// Each round is a bijection, so damage within one word always shows.
  static uint64_t mix(uint64_t state, uint64_t word) {
    state = (state ^ word) * 0x9e3779b97f4a7c15;
    return state ^ state >> 32;
  }

  static uint64_t hash(uint64_t state, const char *bytes, size_t count) {
    state = mix(state, count + 1);
    uint64_t word = 0;
    for (; count >= sizeof word; count -= sizeof word, bytes += sizeof word) {
      memcpy(&word, bytes, sizeof word);
      state = mix(state, word);
    }
    word = 0;
    if (count) // An empty tensor's bytes may be null.
      memcpy(&word, bytes, count);
    return mix(state, word);
  }

  uint64_t sum = 0;
};

} // namespace tinyc::runtime

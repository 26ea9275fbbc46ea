#pragma once

#include "runtime/safetensors/Format.h"
#include "runtime/support/Buffer.h"
#include "runtime/support/Error.h"

#include <span>

namespace tinyc::runtime {

class JsonReader;

struct StoredTensor {
  const char *name, *dtype;
  int64_t rank;
  /// Places in the header's list of sizes, and in the bytes that follow the header.
  int64_t firstSize, begin, end;
  /// For the header's user to mark.
  bool used;
};

/// The header of a safetensors file, checked: its tensors cover `dataBytes()` without gap or
/// overlap. `tinyc-run` reads its data files' headers with this too.
class TensorHeader {
public:
  struct Metadata {
    const char *name, *value;
  };

  /// `path` is for messages.
  tinyc_status parse(std::span<const char> json, const char *path, Error &error);

  /// Both give null if there is none.
  const char *findMetadata(const char *key) const;
  StoredTensor *findTensor(const char *name) const;

  /// Both in the order of their names.
  const Buffer<Metadata> &metadata() const { return entries; }
  const Buffer<StoredTensor> &tensors() const { return stored; }
  const int64_t *shape(const StoredTensor &tensor) const { return sizes.data() + tensor.firstSize; }
  int64_t dataBytes() const { return coveredBytes; }

private:
  /// These return false if memory ran out.
  bool parseMembers(JsonReader &json);
  bool parseTensor(JsonReader &json, const char *name);
  tinyc_status checkPlaces(const char *path, Error &error);

  Buffer<char> text;
  Buffer<Metadata> entries;
  Buffer<StoredTensor> stored;
  Buffer<int64_t> sizes;
  int64_t coveredBytes = 0;
};

} // namespace tinyc::runtime

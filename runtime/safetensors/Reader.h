#pragma once

#include "runtime/safetensors/Format.h"
#include "runtime/support/Buffer.h"
#include "runtime/support/Error.h"

namespace tinyc::runtime {

class File;
class JsonReader;

struct StoredTensor {
  const char *name, *dtype;
  int64_t rank;
  /// Places in the reader's list of sizes, and in its data.
  int64_t firstSize, begin, end;
  /// For the reader's user to mark.
  bool used;
};

/// A safetensors file, checked and held in memory.
class TensorReader {
public:
  tinyc_status read(const char *path, Error &error);

  /// Both give null if there is none.
  const char *findMetadata(const char *key) const;
  StoredTensor *findTensor(const char *name) const;

  /// In the order of their names.
  const Buffer<StoredTensor> &tensors() const { return stored; }
  const int64_t *shape(const StoredTensor &tensor) const { return sizes.data() + tensor.firstSize; }
  const char *values(const StoredTensor &tensor) const { return data.data() + tensor.begin; }

  /// Whether the file has a checksum, and agrees with it.
  bool isIntact() const;

private:
  struct Metadata {
    const char *key, *value;
  };

  tinyc_status readHeader(const File &file, const char *path, Error &error);
  /// These return false if memory ran out.
  bool parseHeader(JsonReader &json);
  bool parseTensor(JsonReader &json, const char *name);
  tinyc_status checkTensors(int64_t &dataBytes, const char *path, Error &error);
  tinyc_status readData(const File &file, int64_t bytes, const char *path, Error &error);

  Buffer<char> header, data;
  Buffer<Metadata> metadata;
  Buffer<StoredTensor> stored;
  Buffer<int64_t> sizes;
};

} // namespace tinyc::runtime

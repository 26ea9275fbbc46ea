#pragma once

#include "runtime/safetensors/Header.h"

namespace tinyc::runtime {

class File;

/// A safetensors file, checked and held in memory.
class TensorReader : public TensorHeader {
public:
  tinyc_status read(const char *path, Error &error);

  const char *values(const StoredTensor &tensor) const { return data.data() + tensor.begin; }

  /// Of all but the entry that states it.
  uint64_t checksum() const;
  /// Whether the file states a checksum, and agrees with it.
  bool isIntact() const;

private:
  tinyc_status readHeader(const File &file, const char *path, Error &error);
  tinyc_status readData(const File &file, const char *path, Error &error);

  Buffer<char> data;
};

} // namespace tinyc::runtime

#pragma once

#include "runtime/safetensors/Format.h"
#include "runtime/support/Error.h"
#include "runtime/support/Text.h"

#include <span>

namespace tinyc::runtime {

/// Gathers a safetensors file in memory, and then writes it whole.
class TensorWriter {
public:
  void addMetadata(const char *key, const char *value);
  void addMetadata(const char *key, int64_t number);
  /// Returns where the caller puts the tensor's values before adding another, or null if memory
  /// ran out. Tensors are aligned if those with the widest elements come first.
  char *addTensor(const char *name, const char *dtype, std::span<const int64_t> shape,
                  int64_t bytes);
  char *addTensor(const char *name, const tinyc_tensor &tensor) {
    return addTensor(name, dtypeName(tensor.dtype), {tensor.shape, tensor.shape + tensor.rank},
                     tensor.bytes);
  }
  /// Adds the checksum of all that is there.
  void seal();

  tinyc_status write(const char *path, Error &error);

private:
  void finishTensor();

  Text metadata, entries;
  Buffer<char> data;
  Checksum checksum;
  /// The tensor that the caller is filling.
  Text openName;
  int64_t openOffset = 0;
};

} // namespace tinyc::runtime

#pragma once

#include "runtime/safetensors/Header.h"

namespace tinyc::runtime {

/// The JSON file that lies beside a model's shards, and says which of them has each tensor.
class ShardIndex {
public:
  struct Place {
    /// The shard's path starts from the index's folder.
    const char *tensor, *shard;
  };

  tinyc_status read(const char *path, Error &error);

  /// In the order of the shards' names.
  const Buffer<Place> &places() const { return listed; }
  /// Null for a tensor that is not listed.
  const char *shardOf(const char *tensor) const;
  /// The entries whose values are text.
  const Buffer<TensorHeader::Metadata> &metadata() const { return entries; }

private:
  /// Returns false if memory ran out.
  bool parseMembers(JsonReader &json);

  Buffer<char> text;
  Buffer<Place> listed;
  Buffer<TensorHeader::Metadata> entries;
};

} // namespace tinyc::runtime

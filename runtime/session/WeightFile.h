#pragma once

#include "runtime/safetensors/Index.h"
#include "runtime/safetensors/Reader.h"
#include "runtime/support/Text.h"

namespace tinyc::runtime {

/// A tensor that a file has, under one of its names.
struct Offer {
  static Offer of(const TensorReader &file, StoredTensor &stored) {
    return {stored.name, &stored, file.shape(stored), file.values(stored), false};
  }

  /// Whether the name is the tensor's own, and not one that the metadata gives it.
  bool isOwnName() const { return name == stored->name; }

  const char *name;
  StoredTensor *stored;
  const int64_t *shape;
  const char *values;
  /// Whether one of the model's names has been matched with this one.
  bool isTaken;
};

/// Reads one safetensors file, and refuses a format that is newer than ours.
tinyc_status readKnownFormat(TensorReader &file, const char *path, Error &error);
/// Fails for a checkpoint that does not agree with its checksum.
tinyc_status checkIntact(const TensorReader &file, const char *path, Error &error);
bool readNumber(const TensorReader &file, const char *key, int64_t &number);

/// The weights at one path: a file, an index with its shards, or a folder that has either.
class WeightFile {
public:
  WeightFile() = default;
  WeightFile(const WeightFile &) = delete;
  WeightFile &operator=(const WeightFile &) = delete;
  ~WeightFile();

  /// `given` must outlast this.
  tinyc_status read(const char *given, Error &error);

  /// Of the first shard that has the entry, or null.
  const char *findMetadata(const char *key) const;

  const char *path = nullptr;
  Buffer<Offer> offers;

private:
  tinyc_status readFolder(Error &error);
  tinyc_status readIndex(const char *indexPath, Error &error);
  /// `listedAs` is the name that the index has for it, if there is an index.
  tinyc_status readShard(const char *shardPath, const char *listedAs, Error &error);
  bool offerDroppedNames(const Buffer<TensorHeader::Metadata> &metadata);

  ShardIndex index;
  Buffer<TensorReader *> shards;
};

} // namespace tinyc::runtime

#include "runtime/session/WeightFile.h"

#include "runtime/session/Checkpoint.h"
#include "runtime/support/File.h"

#include <algorithm>
#include <charconv>
#include <fcntl.h>

namespace tinyc::runtime {

static tinyc_status checkVersion(const TensorReader &file, const char *key, int64_t newestKnown,
                                 const char *path, Error &error) {
  const char *stated = file.findMetadata(key);
  if (int64_t version = 0; !stated || (readNumber(file, key, version) && version <= newestKnown))
    return TINYC_OK;
  return error.fail(TINYC_ERROR_FILE, "%.700s: the file has format %.20s, and needs a newer tinyc",
                    path, stated);
}

tinyc_status readKnownFormat(TensorReader &file, const char *path, Error &error) {
  TINYC_TRY(file.read(path, error));
  TINYC_TRY(checkVersion(file, weights::versionKey, weights::version, path, error));
  return checkVersion(file, checkpoint::versionKey, checkpoint::version, path, error);
}

tinyc_status checkIntact(const TensorReader &file, const char *path, Error &error) {
  if (!file.findMetadata(checkpoint::versionKey) || file.isIntact())
    return TINYC_OK;
  return error.fail(TINYC_ERROR_FILE,
                    "%.700s: the checkpoint is damaged: its checksum does not match", path);
}

bool readNumber(const TensorReader &file, const char *key, int64_t &number) {
  const char *text = file.findMetadata(key);
  if (!text)
    return false;
  const auto [end, error] = std::from_chars(text, text + strlen(text), number);
  return error == std::errc() && !*end;
}

WeightFile::~WeightFile() {
  for (TensorReader *shard : shards)
    if (shard)
      destroy(shard);
}

tinyc_status WeightFile::read(const char *given, Error &error) {
  path = given;
  if (!path)
    return error.fail(TINYC_ERROR_ARGUMENT, "the file's path is NULL");
  if (File(path, O_RDONLY | O_DIRECTORY).isOpen())
    TINYC_TRY(readFolder(error));
  else
    TINYC_TRY(endsWith(path, ".json") ? readIndex(path, error) : readShard(path, nullptr, error));

  for (const TensorReader *shard : shards)
    if (!offerDroppedNames(shard->metadata()))
      return error.outOfMemory();
  return offerDroppedNames(index.metadata()) ? TINYC_OK : error.outOfMemory();
}

const char *WeightFile::findMetadata(const char *key) const {
  for (const TensorReader *shard : shards)
    if (const char *value = shard->findMetadata(key))
      return value;
  return nullptr;
}

tinyc_status WeightFile::readFolder(Error &error) {
  Text whole, sharded;
  whole.print("%s%smodel.safetensors", path, endsWith(path, "/") ? "" : "/");
  sharded.print("%s.index.json", whole.data());
  if (!whole.isComplete() || !sharded.isComplete())
    return error.outOfMemory();
  if (File(whole.data(), O_RDONLY | O_NONBLOCK).isOpen())
    return readShard(whole.data(), nullptr, error);
  if (File(sharded.data(), O_RDONLY | O_NONBLOCK).isOpen())
    return readIndex(sharded.data(), error);
  return error.fail(TINYC_ERROR_FILE,
                    "%.700s: the folder has neither model.safetensors nor "
                    "model.safetensors.index.json; name the file itself",
                    path);
}

tinyc_status WeightFile::readIndex(const char *indexPath, Error &error) {
  TINYC_TRY(index.read(indexPath, error));
  const char *slash = strrchr(indexPath, '/'), *latest = nullptr;
  const int folderLength = slash ? static_cast<int>(slash + 1 - indexPath) : 0;
  Text shardPath;
  for (const auto &[tensor, shard] : index.places()) {
    if (!latest || strcmp(shard, latest) != 0) {
      latest = shard;
      shardPath.clear();
      shardPath.print("%.*s%s", folderLength, indexPath, shard);
      TINYC_TRY(shardPath.isComplete() ? readShard(shardPath.data(), shard, error)
                                       : error.outOfMemory());
    }
    if (!shards[shards.size() - 1]->findTensor(tensor))
      return error.fail(TINYC_ERROR_FILE,
                        "%.400s: the shard lacks '%.200s', which %.300s says that it has",
                        shardPath.data(), tensor, indexPath);
  }
  return TINYC_OK;
}

tinyc_status WeightFile::readShard(const char *shardPath, const char *listedAs, Error &error) {
  if (!shards.push(nullptr))
    return error.outOfMemory();
  TensorReader *shard = shards[shards.size() - 1] = create<TensorReader>();
  if (!shard)
    return error.outOfMemory();
  TINYC_TRY(readKnownFormat(*shard, shardPath, error));
  TINYC_TRY(checkIntact(*shard, shardPath, error));

  // A checkpoint may serve as a file of weights.
  const bool isCheckpoint = shard->findMetadata(checkpoint::versionKey);
  for (StoredTensor &stored : shard->tensors()) {
    const char *home = index.shardOf(stored.name);
    if ((home && strcmp(home, listedAs) != 0) || (isCheckpoint && strchr(stored.name, '/')))
      continue;
    if (!offers.push(Offer::of(*shard, stored)))
      return error.outOfMemory();
  }
  return TINYC_OK;
}

/// Of a tensor's names, safetensors' `save_model` keeps one, and maps the others to it.
bool WeightFile::offerDroppedNames(const Buffer<TensorHeader::Metadata> &metadata) {
  const auto find = [&](const char *name) {
    return std::find_if(offers.begin(), offers.end(),
                        [&](const Offer &offer) { return strcmp(offer.name, name) == 0; });
  };
  for (const auto &[dropped, kept] : metadata) {
    if (find(kept) == offers.end() || find(dropped) != offers.end())
      continue;
    Offer offer = *find(kept);
    offer.name = dropped;
    if (!offers.push(offer))
      return false;
  }
  return true;
}

} // namespace tinyc::runtime

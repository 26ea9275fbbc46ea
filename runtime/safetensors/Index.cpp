#include "runtime/safetensors/Index.h"

#include "runtime/safetensors/Json.h"
#include "runtime/support/File.h"
#include "runtime/support/Text.h"

#include <algorithm>
#include <fcntl.h>

namespace tinyc::runtime {

tinyc_status ShardIndex::read(const char *path, Error &error) {
  const File file(path, O_RDONLY);
  if (!file.isOpen())
    return error.failOnFile(path, "read");
  TINYC_TRY(readUpTo(maxHeaderBytes, file, text, path, error));
  if (!text.push('\0'))
    return error.outOfMemory();

  JsonReader json(text.data(), text.size() - 1);
  if (!parseMembers(json))
    return error.outOfMemory();
  if (!json.finish())
    return error.fail(TINYC_ERROR_FILE, "%.700s: not an index of shards: expected %s at byte %jd",
                      path, json.expected(), json.faultOffset());
  if (!listed.size())
    return error.fail(TINYC_ERROR_FILE,
                      "%.700s: not an index of shards: it has no \"weight_map\" with tensors",
                      path);
  for (const auto &[tensor, shard] : listed)
    if (*shard == '/' || startsWith(shard, "../") || strstr(shard, "/../"))
      return error.fail(TINYC_ERROR_FILE,
                        "%.600s: the shard '%.300s' is outside the index's folder", path, shard);
  listed.sort([](const Place &a, const Place &b) { return strcmp(a.shard, b.shard) < 0; });
  return TINYC_OK;
}

bool ShardIndex::parseMembers(JsonReader &json) {
  for (json.enter('{'); const char *member = json.nextKey();) {
    if (strcmp(member, "weight_map") == 0) {
      for (json.enter('{'); const char *tensor = json.nextKey();)
        if (!listed.push({tensor, json.string()}))
          return false;
    } else if (strcmp(member, "metadata") != 0) {
      json.skipValue();
    } else if (!json.null()) {
      for (json.enter('{'); const char *key = json.nextKey();)
        if (!json.isAtString())
          json.skipValue();
        else if (!entries.push({key, json.string()}))
          return false;
    }
  }
  return true;
}

const char *ShardIndex::shardOf(const char *tensor) const {
  for (const Place &place : listed)
    if (strcmp(place.tensor, tensor) == 0)
      return place.shard;
  return nullptr;
}

} // namespace tinyc::runtime

// The tensors that an archive stores.

#pragma once

#include "frontends/pt2/Archive.h"

#include <map>

namespace tinyc::pt2 {

class Payloads {
public:
  explicit Payloads(Archive &archive) : archive(archive) {}

  /// Gives `stored` the values that `meta` picks from one of the archive's files.
  void load(Stored &stored, const std::string &file, const TensorMeta &meta);

private:
  Archive &archive;
  /// By file, type, offset, sizes and strides.
  std::map<std::pair<std::string, Shape>, std::shared_ptr<const std::string>> loaded;
  /// Several tensors may be views of one file.
  std::string lastFile, lastBytes;
  int64_t totalBytes = 0;
};

} // namespace tinyc::pt2

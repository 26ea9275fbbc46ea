// Readers of binary array files. Each takes a file's name, for messages, and its contents.

#pragma once

#include "tools/tinyc-run/data/Array.h"

#include <functional>
#include <map>

namespace tinyc::run {

bool isIdx(const Bytes &contents);
Array readIdx(const std::string &origin, const Bytes &contents);

bool isNpy(const Bytes &contents);
Array readNpy(const std::string &origin, const Bytes &contents);

/// A file's tensors by name. Each is read on demand, so that one that no input takes costs
/// nothing and may be of any type.
using Archive = std::map<std::string, std::function<Array()>>;

bool isNpz(const Bytes &contents);
Archive readNpz(const std::string &origin, const Bytes &contents);

bool isSafetensors(const Bytes &contents);
Archive readSafetensors(const std::string &origin, const Bytes &contents);

struct CifarBatch {
  static constexpr int64_t side = 32, pixelBytes = 3 * side * side, recordBytes = 1 + pixelBytes;
  Array images, labels;
};
inline bool isWholeCifarBatch(const Bytes &contents) {
  return contents.size() % CifarBatch::recordBytes == 0;
}
/// The images' channels come last if they do in `rowShape`, and their rows are flat if it is.
CifarBatch readCifar(const std::string &origin, const Bytes &contents, const Shape &rowShape);

/// Cuts the bytes into consecutive rows of `rowLength`, leaving out a shorter rest.
Array readText(const std::string &origin, const Bytes &contents, int64_t rowLength);

} // namespace tinyc::run

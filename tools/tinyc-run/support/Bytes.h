#pragma once

#include <cstring>
#include <functional>
#include <memory>
#include <string>
#include <string_view>

namespace tinyc::run {

/// A read-only range of a mapped file or a buffer, which it keeps alive.
class Bytes {
public:
  Bytes() = default;
  /// Takes over a range that `mmap` returned.
  Bytes(const char *mapping, size_t size);
  Bytes(std::shared_ptr<const char> start, size_t size) : start(std::move(start)), length(size) {}

  const char *data() const { return start.get(); }
  size_t size() const { return length; }
  std::string_view view() const { return {data(), length}; }

  bool holds(size_t offset, size_t size) const {
    return offset <= length && size <= length - offset;
  }
  /// The range must be one that it `holds`.
  Bytes slice(size_t offset, size_t size) const;
  Bytes from(size_t offset) const { return slice(offset, length - offset); }

private:
  std::shared_ptr<const char> start;
  size_t length = 0;
};

/// Page-aligned, zeroed memory that grows without being copied.
class Buffer {
public:
  Buffer() = default;
  Buffer(const Buffer &) = delete;
  Buffer &operator=(const Buffer &) = delete;
  ~Buffer();

  size_t size() const { return length; }
  /// Adds `size` bytes and returns their address, which holds until the next call.
  char *extend(size_t size);
  /// Takes back the part of the last `extend` that was not filled.
  void retract(size_t size) { length -= size; }
  void append(std::string_view bytes);
  /// Hands over the contents and leaves the buffer empty.
  Bytes finish();

private:
  char *start = nullptr;
  size_t length = 0, capacity = 0;
};

/// Maps a large file, and reads anything else, such as a pipe, to its end.
Bytes readFile(const std::string &path);

/// Gives `size` bytes that `fill` writes. Many go to a nameless temporary file, which the system
/// can page out, so that they need not fit in memory.
Bytes makeBytes(size_t size, const std::function<void(char *)> &fill);

/// Reads a value at any alignment, in the machine's (little-endian) byte order.
template <typename T>
T loadUnaligned(const char *address) {
  T value;
  std::memcpy(&value, address, sizeof value);
  return value;
}

} // namespace tinyc::run

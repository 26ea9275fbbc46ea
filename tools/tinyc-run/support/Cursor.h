#pragma once

#include <cstdint>
#include <cstdio>
#include <string_view>

namespace tinyc::run {

/// Bytes in memory, for a library that wants to read and seek as in a file.
class Cursor {
public:
  explicit Cursor(std::string_view contents) : contents(contents) {}

  std::string_view whole() const { return contents; }
  size_t position() const { return offset; }

  /// Gives the number of bytes read, which is less than `size` at the end.
  size_t read(void *destination, size_t size) {
    size_t count = contents.copy(static_cast<char *>(destination), size, offset);
    offset += count;
    return count;
  }

  /// As `fseek`, with a distance that wraps around. False, if that leads outside the contents.
  bool seek(uint64_t distance, int whence) {
    uint64_t target = distance + (whence == SEEK_CUR   ? offset
                                  : whence == SEEK_END ? contents.size()
                                                       : 0);
    if (target > contents.size())
      return false;
    offset = target;
    return true;
  }

private:
  std::string_view contents;
  size_t offset = 0;
};

} // namespace tinyc::run

#pragma once

#include <functional>
#include <string>
#include <string_view>

namespace tinyc::run {

/// An open file whose errors name its path.
class File {
public:
  /// `flags` are those of `open`.
  File(std::string path, int flags);
  /// Takes over `descriptor`.
  File(int descriptor, std::string path) : path(std::move(path)), handle(descriptor) {}
  File(const File &) = delete;
  File &operator=(const File &) = delete;
  ~File();

  int descriptor() const { return handle; }
  void write(std::string_view bytes);
  /// Waits until what was written is on the disk, if it goes to one.
  void sync();

private:
  std::string path;
  int handle;
};

/// Fails unless `path` could be written, so that a long run does not find out at its end.
void checkWritable(const std::string &path);

/// Replaces `path` by what `fill` writes, whole or not at all.
void writeWholeFile(const std::string &path, const std::function<void(File &)> &fill);

/// Whether `path` is a device or a pipe, which can be neither replaced nor read back.
bool isStream(const std::string &path);

/// Whether two paths, which need not exist yet, name one file.
bool isSameFile(const std::string &first, const std::string &second);

/// Writes to standard output at once, and fails if it cannot.
void print(std::string_view text);

} // namespace tinyc::run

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

/// A whole file under a hidden name beside `path`, which it replaces only if it is committed. A
/// stream cannot wait, and is written at once.
class PendingFile {
public:
  using Writer = std::function<void(const std::string &hiddenPath)>;

  /// The files of one `series` share a hidden name, so what a killed process left does not pile up.
  PendingFile(std::string path, const std::string &series, const Writer &write);
  PendingFile(const PendingFile &) = delete;
  PendingFile &operator=(const PendingFile &) = delete;
  ~PendingFile();

  const std::string &path() const { return named; }
  void commit();

private:
  /// The last two are empty for a stream.
  std::string named, destination, hidden;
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

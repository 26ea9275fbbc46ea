#pragma once

#include "llvm/Support/Error.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/MemoryBuffer.h"
#include "llvm/Support/Path.h"

namespace tinyc::compiler {

/// A new folder that is removed, with all in it, when the object ends.
class TemporaryFolder {
public:
  static llvm::Expected<TemporaryFolder> create() {
    llvm::SmallString<128> path;
    const std::error_code failure = llvm::sys::fs::createUniqueDirectory("tinyc", path);
    if (!failure)
      return TemporaryFolder(std::string(path));
    llvm::sys::path::system_temp_directory(/*erasedOnReboot=*/true, path);
    return llvm::createStringError(path + ": cannot make a temporary folder: " + failure.message() +
                                   "; set TMPDIR to a writable folder");
  }

  TemporaryFolder(TemporaryFolder &&other) noexcept : path(std::exchange(other.path, {})) {}
  ~TemporaryFolder() {
    if (!path.empty())
      std::ignore = llvm::sys::fs::remove_directories(path);
  }

  std::string pathOf(llvm::StringRef name) const { return path + "/" + name.str(); }

  llvm::Error write(llvm::StringRef name, llvm::StringRef contents) const {
    std::error_code failure;
    llvm::raw_fd_ostream stream(pathOf(name), failure);
    if (!failure) {
      (stream << contents).flush();
      failure = stream.error();
      stream.clear_error();
    }
    return failure ? llvm::createFileError(pathOf(name), failure) : llvm::Error::success();
  }

  llvm::Expected<std::string> read(llvm::StringRef name) const {
    const auto buffer = llvm::MemoryBuffer::getFile(pathOf(name));
    if (!buffer)
      return llvm::createFileError(pathOf(name), buffer.getError());
    return (*buffer)->getBuffer().str();
  }

private:
  explicit TemporaryFolder(std::string path) : path(std::move(path)) {}

  std::string path;
};

} // namespace tinyc::compiler

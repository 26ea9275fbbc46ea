#include "compiler/support/OutputFiles.h"

#include "llvm/ADT/ScopeExit.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/Path.h"

#include <filesystem>
#include <unistd.h>

using namespace llvm;
namespace fs = llvm::sys::fs;

namespace tinyc::compiler {
namespace {

Error cannotWrite(StringRef path, std::error_code cause) {
  return cause ? createStringError(path + ": cannot write: " + cause.message()) : Error::success();
}

std::error_code writeAll(raw_fd_ostream &stream, StringRef contents) {
  stream << contents;
  stream.flush();
  const std::error_code failure = stream.error();
  stream.clear_error();
  return failure;
}

std::error_code writeStream(const OutputFile &file) {
  std::error_code failure;
  raw_fd_ostream stream(file.path, failure);
  return failure ? failure : writeAll(stream, file.contents);
}

/// A file's new contents, beside the file that they are to replace.
struct Staged {
  StringRef path;
  /// `path`, with links followed.
  SmallString<128> target;
  SmallString<128> temporary;
};

std::error_code stage(const OutputFile &file, Staged &staged) {
  staged.path = file.path;
  if (fs::real_path(file.path, staged.target))
    staged.target = file.path;
  if (fs::is_directory(staged.target))
    return std::make_error_code(std::errc::is_a_directory);

  SmallString<128> temporary = sys::path::parent_path(staged.target), name;
  fs::createUniquePath(".tinyc-%%%%%%%%%%%%.tmp", name, /*MakeAbsolute=*/false);
  sys::path::append(temporary, name);
  int descriptor = -1;
  if (const std::error_code failure = fs::openFileForWrite(
          temporary, descriptor, fs::CD_CreateNew, fs::OF_None, file.executable ? 0777 : 0666))
    return failure;
  staged.temporary = temporary;
  raw_fd_ostream stream(descriptor, /*shouldClose=*/true);
  if (const std::error_code failure = writeAll(stream, file.contents))
    return failure;
  return fsync(descriptor) == 0 ? std::error_code() : errnoAsErrorCode();
}

} // namespace

/// Files that do not exist yet can be told apart only by their paths.
bool isSameFile(StringRef first, StringRef second) {
  auto resolve = [](StringRef path) {
    std::error_code failure;
    const auto whole =
        std::filesystem::weakly_canonical(std::filesystem::absolute(path.str(), failure), failure);
    return failure ? path.str() : whole.string();
  };
  return !first.empty() && !second.empty() &&
         (fs::equivalent(first, second) || resolve(first) == resolve(second));
}

bool isStream(StringRef path) {
  fs::file_status status;
  return path == "-" || (!fs::status(path, status) && fs::is_other(status));
}

Error replaceFiles(ArrayRef<OutputFile> files) {
  std::vector<Staged> staged;
  const scope_exit cleanUp([&] {
    for (const Staged &file : staged)
      if (!file.temporary.empty())
        std::ignore = fs::remove(file.temporary);
  });
  for (const OutputFile &file : files)
    if (Error error =
            cannotWrite(file.path, isStream(file.path) ? writeStream(file)
                                                       : stage(file, staged.emplace_back())))
      return error;
  for (const Staged &file : staged)
    if (Error error = cannotWrite(file.path, fs::rename(file.temporary, file.target)))
      return error;
  return Error::success();
}

Error writeWholeFile(StringRef path, StringRef contents) {
  return replaceFiles(OutputFile{path.str(), contents.str()});
}

} // namespace tinyc::compiler

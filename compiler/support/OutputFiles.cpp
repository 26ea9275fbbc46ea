#include "compiler/support/OutputFiles.h"

#include "runtime/support/Draft.h"

#include "llvm/Support/FileSystem.h"

#include <deque>
#include <filesystem>
#include <unistd.h>

using namespace llvm;
namespace fs = llvm::sys::fs;

namespace tinyc::compiler {

static tinyc_status replaceAll(ArrayRef<OutputFile> files, runtime::Error &error) {
  std::deque<runtime::Draft> drafts;
  for (const OutputFile &file : files) {
    if (file.path == "-") {
      if (!runtime::File(dup(STDOUT_FILENO)).write(file.contents))
        return error.failOnFile("-", "write");
      continue;
    }
    runtime::Draft &draft = drafts.emplace_back(file.path.c_str(), error);
    TINYC_TRY(draft.open(file.executable));
    TINYC_TRY(draft.write(file.contents));
    TINYC_TRY(draft.finish());
  }
  for (runtime::Draft &draft : drafts)
    TINYC_TRY(draft.commit());
  return TINYC_OK;
}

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
  runtime::Error error;
  return replaceAll(files, error) ? createStringError(error.message()) : Error::success();
}

Error writeWholeFile(StringRef path, StringRef contents) {
  return replaceFiles(OutputFile{path.str(), contents.str()});
}

} // namespace tinyc::compiler

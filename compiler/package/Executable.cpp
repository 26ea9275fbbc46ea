#include "compiler/package/Executable.h"

#include "runtime/Payload.h"

#include "llvm/Support/FileSystem.h"
#include "llvm/Support/MemoryBuffer.h"
#include "llvm/Support/Path.h"
#include "llvm/Support/Program.h"

#include <dlfcn.h>

using namespace llvm;

namespace tinyc::compiler {
namespace {

constexpr StringLiteral runnerName = "tinyc-run";

/// The compiler runs as `bin/tinyc` or as a library in `lib`, and either may have been moved.
Expected<std::string> findRunner() {
  void *self = reinterpret_cast<void *>(&findRunner);
  const std::string program = sys::fs::getMainExecutable(nullptr, self);
  std::vector<std::string> folders = {sys::path::parent_path(program).str()};
  Dl_info library;
  if (SmallString<128> path; dladdr(self, &library) && !sys::fs::real_path(library.dli_fname, path))
    folders.push_back((sys::path::parent_path(path) + "/../bin").str());

  if (auto runner = sys::findProgramByName(runnerName, to_vector_of<StringRef>(folders)))
    return *runner;
  if (auto runner = sys::findProgramByName(runnerName))
    return *runner;
  return createStringError("an executable is made from " + runnerName + ", which is neither in " +
                           folders.front() + " nor on the PATH");
}

} // namespace

Expected<std::string> makeExecutable(StringRef library) {
  Expected<std::string> path = findRunner();
  if (!path)
    return path.takeError();
  const auto runner = MemoryBuffer::getFile(*path);
  if (!runner)
    return createStringError(*path + ": cannot read: " + runner.getError().message());

  std::string contents = (*runner)->getBuffer().str();
  const abi::PayloadTrailer trailer{.offset = contents.size(), .bytes = library.size()};
  contents += library;
  contents.append(reinterpret_cast<const char *>(&trailer), sizeof trailer);
  return contents;
}

} // namespace tinyc::compiler

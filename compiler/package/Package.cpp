#include "compiler/package/Package.h"

#include "compiler/package/Descriptor.h"
#include "compiler/package/Executable.h"
#include "compiler/package/Header.h"
#include "compiler/package/Interface.h"
#include "compiler/package/Linker.h"
#include "compiler/support/OutputFiles.h"

#include "llvm/Support/FileSystem.h"
#include "llvm/Support/MemoryBuffer.h"
#include "llvm/Support/Path.h"

using llvm::Expected;
using llvm::StringRef;

namespace tinyc::compiler {
namespace {

/// The user does not name the header, so it must not replace one that tinyc did not write.
bool isForeignHeader(const llvm::Twine &path) {
  if (!llvm::sys::fs::is_regular_file(path))
    return false;
  const auto old = llvm::MemoryBuffer::getFile(path);
  return !old || ((*old)->getBufferSize() > 0 && !(*old)->getBuffer().contains("TINYC_RUNTIME_H"));
}

Expected<std::string> link(llvm::ArrayRef<Program> programs, PackageKind kind) {
  const Manifest &manifest = programs.front().manifest;
  const bool isShared = kind == PackageKind::SharedLibrary || kind == PackageKind::Executable;
  std::vector<std::string> exports = {modelSymbol(manifest)};
  if (isShared)
    exports.emplace_back(TINYC_ENTRY_SYMBOL);

  const std::string descriptor = emitDescriptor(programs, exports);
  std::vector<StringRef> objects = {descriptor};
  for (const Program &program : programs)
    llvm::append_range(objects, program.objects);

  Expected<std::string> linked =
      isShared ? linkShared(objects, exports) : linkRelocatable(objects, exports.front());
  if (linked && kind == PackageKind::Executable)
    return makeExecutable(*linked);
  if (linked && kind == PackageKind::StaticLibrary)
    return archive(*linked, manifest.name + ".o");
  return linked;
}

/// The name of a parameter or a buffer that only one of the two has, with that shape.
std::optional<std::string> findOtherWeight(const Manifest &a, const Manifest &b) {
  for (auto [own, other] : {std::pair(&a, &b), std::pair(&b, &a)}) {
    llvm::StringMap<const Manifest::State *> known;
    for (const Manifest::State &state : other->state)
      known[state.name] = &state;
    for (const Manifest::State &state : own->state)
      if (const Manifest::State *twin = known.lookup(state.name);
          state.kind <= mlir::tiny::StateKind::Slot && (!twin || twin->shape != state.shape))
        return state.name;
  }
  return std::nullopt;
}

} // namespace

std::string headerPathOf(StringRef path) {
  if (path.empty() || isStream(path))
    return "";
  llvm::SmallString<128> header = path;
  llvm::sys::path::replace_extension(header, "h");
  return std::string(header);
}

llvm::Error writePackage(llvm::ArrayRef<Program> programs, PackageKind kind, StringRef path) {
  if (const StringRef name = programs.front().manifest.name; name.equals_insensitive("tinyc"))
    return llvm::createStringError("a model cannot be named '" + name +
                                   "', since the library's interface has that prefix");
  for (const Program &program : programs)
    if (const auto name = findOtherWeight(programs.front().manifest, program.manifest))
      return llvm::createStringError("variants share their state, but these differ in '" + *name +
                                     "'");
  const std::string headerPath = kind == PackageKind::Executable ? "" : headerPathOf(path);
  const bool hasHeader = !headerPath.empty();
  if (hasHeader && headerPath == path)
    return llvm::createStringError(path + ": a library cannot have the name of its own header");
  if (hasHeader && isForeignHeader(headerPath))
    return llvm::createStringError(headerPath +
                                   ": tinyc did not write this file, and the library's header "
                                   "would replace it; move it, or choose another output");

  Expected<std::string> contents = link(programs, kind);
  if (!contents)
    return contents.takeError();
  std::vector<OutputFile> files;
  files.push_back({path.str(), std::move(*contents),
                   kind == PackageKind::SharedLibrary || kind == PackageKind::Executable});
  if (hasHeader)
    files.push_back({headerPath, emitHeader(programs)});
  return replaceFiles(files);
}

} // namespace tinyc::compiler

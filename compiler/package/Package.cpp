#include "compiler/package/Package.h"

#include "compiler/package/Descriptor.h"
#include "compiler/package/Embedded.h"
#include "compiler/package/Executable.h"
#include "compiler/package/Header.h"
#include "compiler/package/Interface.h"
#include "compiler/package/Linker.h"
#include "compiler/package/Script.h"
#include "compiler/support/OutputFiles.h"

#include "llvm/Support/FileSystem.h"
#include "llvm/Support/MemoryBuffer.h"
#include "llvm/Support/Path.h"

using llvm::Expected;
using llvm::StringRef;

namespace tinyc::compiler {
namespace {

/// The user does not name a companion, so it must not replace a file that lacks tinyc's `mark`.
bool isForeign(const llvm::Twine &path, StringRef mark) {
  if (!llvm::sys::fs::is_regular_file(path))
    return false;
  const auto old = llvm::MemoryBuffer::getFile(path);
  return !old || ((*old)->getBufferSize() > 0 && !(*old)->getBuffer().contains(mark));
}

Expected<std::string> link(llvm::ArrayRef<Program> programs, PackageKind kind) {
  const Manifest &manifest = programs.front().manifest;
  const bool isShared = kind == PackageKind::SharedLibrary || kind == PackageKind::Executable;
  std::vector<std::string> exports = {modelSymbol(manifest)};
  if (isShared || kind == PackageKind::WasmModule)
    exports.emplace_back(TINYC_ENTRY_SYMBOL);

  const std::string descriptor = emitDescriptor(programs, exports);
  std::vector<StringRef> objects = {descriptor};
  for (const Program &program : programs)
    llvm::append_range(objects, program.objects);

  const Platform &platform = platformOf(manifest);
  if (platform.format == Platform::Wasm)
    return (kind == PackageKind::WasmModule ? linkWasmModule : archiveForWasi)(platform, objects);
  Expected<std::string> linked = isShared ? linkShared(platform, objects, exports)
                                          : linkRelocatable(platform, objects, exports.front());
  if (linked && kind == PackageKind::Executable)
    return makeExecutable(*linked);
  if (linked && kind == PackageKind::StaticLibrary)
    return archive({{manifest.name + ".o", *linked}});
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

const Platform &platformOf(const Manifest &manifest) {
  const bool isForCpu = manifest.target == Target::Cpu;
  return (isForCpu ? architectureAt(manifest.archLevel) : hostArchitecture()).platform;
}

bool hasRuntimeFor(const Platform &platform) {
  return !embeddedFile(("runtime_" + platform.processor()).str()).empty();
}

std::string companionPathOf(StringRef path, PackageKind kind) {
  if (path.empty() || isStream(path) || kind == PackageKind::Executable)
    return "";
  llvm::SmallString<128> companion = path;
  llvm::sys::path::replace_extension(companion, kind == PackageKind::WasmModule ? "mjs" : "h");
  return std::string(companion);
}

llvm::Error writePackage(llvm::ArrayRef<Program> programs, PackageKind kind, StringRef path) {
  if (const StringRef name = programs.front().manifest.name; name.equals_insensitive("tinyc"))
    return llvm::createStringError("a model cannot be named '" + name +
                                   "', since the library's interface has that prefix");
  for (const Program &program : programs)
    if (const auto name = findOtherWeight(programs.front().manifest, program.manifest))
      return llvm::createStringError("variants share their state, but these differ in '" + *name +
                                     "'");
  const bool isModule = kind == PackageKind::WasmModule;
  const std::string companion = companionPathOf(path, kind);
  const StringRef role = isModule ? "script" : "header";
  if (!companion.empty() && companion == path)
    return llvm::createStringError(path + ": a library cannot have the name of its own " + role);
  if (!companion.empty() && isForeign(companion, isModule ? scriptMark : "TINYC_RUNTIME_H"))
    return llvm::createStringError(companion +
                                   ": tinyc did not write this file, and the library's " + role +
                                   " would replace it; move it, or choose another output");

  Expected<std::string> contents = link(programs, kind);
  if (!contents)
    return contents.takeError();
  std::vector<OutputFile> files;
  files.push_back({path.str(), std::move(*contents),
                   kind == PackageKind::SharedLibrary || kind == PackageKind::Executable});
  if (!companion.empty())
    files.push_back({companion, isModule ? emitScript(programs, llvm::sys::path::filename(path))
                                         : emitHeader(programs)});
  return replaceFiles(files);
}

} // namespace tinyc::compiler

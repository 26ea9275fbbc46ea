#include "compiler/package/Linker.h"

#include "compiler/package/Embedded.h"

#include "lld/Common/Driver.h"
#include "llvm/ADT/ScopeExit.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/ObjCopy/ConfigManager.h"
#include "llvm/ObjCopy/ObjCopy.h"
#include "llvm/Object/ArchiveWriter.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/Parallel.h"
#include "llvm/Support/Path.h"

#include <dlfcn.h>
#include <gnu/lib-names.h>
#include <link.h>
#include <mutex>

LLD_HAS_DRIVER(elf)

using namespace llvm;

namespace tinyc::compiler {
namespace {

struct InputFile {
  std::string name;
  StringRef contents;
};

Error runLld(ArrayRef<std::string> arguments) {
  // LLD keeps global state, and sets LLVM's number of threads for good.
  static std::mutex mutex;
  const std::scoped_lock lock(mutex);
  const scope_exit restore([strategy = parallel::strategy] { parallel::strategy = strategy; });

  std::vector<const char *> words = {"ld.lld", "--threads=1", "--no-mmap-output-file"};
  for (const std::string &argument : arguments)
    words.push_back(argument.c_str());
  std::string messages;
  raw_string_ostream stream(messages);
  if (lld::lldMain(words, stream, stream, {{lld::Gnu, &lld::elf::link}}).retCode != 0)
    return createStringError("linking failed: " + StringRef(messages).rtrim());
  return Error::success();
}

Error writeInput(StringRef path, StringRef contents) {
  std::error_code failure;
  raw_fd_ostream stream(path, failure);
  if (!failure) {
    stream << contents;
    stream.close();
    failure = stream.error();
    stream.clear_error();
  }
  return failure ? createFileError(path, failure) : Error::success();
}

/// LLD works on files only, so its inputs and output pass through a temporary folder.
Expected<std::string> link(ArrayRef<StringRef> objects, std::vector<std::string> arguments,
                           StringRef versionScript = "") {
  SmallString<128> folder;
  if (const std::error_code failure = sys::fs::createUniqueDirectory("tinyc", folder)) {
    sys::path::system_temp_directory(/*erasedOnReboot=*/true, folder);
    return createStringError(folder + ": cannot make a temporary folder for linking: " +
                             failure.message() + "; set TMPDIR to a writable folder");
  }
  const scope_exit cleanUp([&] { std::ignore = sys::fs::remove_directories(folder); });
  const auto inFolder = [&](StringRef name) { return (folder + "/" + name).str(); };

  std::vector<InputFile> inputs;
  for (auto [number, object] : enumerate(objects))
    inputs.push_back({"model" + std::to_string(number) + ".o", object});
  inputs.push_back({"runtime.a", embedded::runtimeArchive()});
  inputs.push_back({"builtins.a", embedded::builtinsArchive()});
  if (!versionScript.empty())
    inputs.push_back({"exports.ld", versionScript});
  for (const InputFile &input : inputs) {
    arguments.push_back(inFolder(input.name));
    if (Error error = writeInput(arguments.back(), input.contents))
      return error;
  }

  const std::string output = inFolder("output");
  append_values(arguments, "--gc-sections", "-o", output);
  if (Error error = runLld(arguments))
    return error;
  const auto linked = MemoryBuffer::getFile(output);
  if (!linked)
    return createFileError(output, linked.getError());
  return (*linked)->getBuffer().str();
}

/// Where the dynamic loader finds a library. Linking against it binds each symbol to its current
/// version, where without it the oldest would be taken.
Expected<std::string> findSystemLibrary(const char *name) {
  void *handle = dlopen(name, RTLD_LAZY);
  if (!handle)
    return createStringError(dlerror());
  const scope_exit close([&] { dlclose(handle); });
  const link_map *map = nullptr;
  if (dlinfo(handle, RTLD_DI_LINKMAP, static_cast<void *>(&map)) != 0)
    return createStringError(dlerror());
  return map->l_name;
}

Expected<std::string> localizeAllBut(StringRef exported, StringRef object) {
  objcopy::ConfigManager config;
  cantFail(config.Common.SymbolsToKeepGlobal.addMatcher(objcopy::NameOrPattern::create(
      exported, objcopy::MatchStyle::Literal, [](Error error) { return error; })));
  auto binary = object::createBinary({object, "the linked object"});
  if (!binary)
    return binary.takeError();
  std::string localized;
  raw_string_ostream stream(localized);
  if (Error error = objcopy::executeObjcopyOnBinary(config, **binary, stream))
    return error;
  return localized;
}

} // namespace

Expected<std::string> linkShared(ArrayRef<StringRef> objects, ArrayRef<std::string> exports) {
  // No SONAME: the library can be renamed, and two called train.so can share a host.
  std::vector<std::string> arguments = {"-shared", "-Bsymbolic", "--eh-frame-hdr",  "--as-needed",
                                        "-zdefs",  "-znow",      "--hash-style=gnu"};
  for (const char *name : {LIBM_SO, LIBC_SO})
    if (Error error = findSystemLibrary(name).moveInto(arguments.emplace_back()))
      return error;
  return link(objects, arguments,
              "VERSION { { global: " + join(exports, "; ") + "; local: *; }; }");
}

Expected<std::string> linkRelocatable(ArrayRef<StringRef> objects, StringRef exported) {
  // A COMDAT group left in place would be merged with its namesake in another model's runtime.
  Expected<std::string> object =
      link(objects, {"--relocatable", "--force-group-allocation", "-u", exported.str()});
  return object ? localizeAllBut(exported, *object) : object.takeError();
}

Expected<std::string> archive(StringRef object, StringRef memberName) {
  const NewArchiveMember member({object, memberName});
  auto buffer =
      writeArchiveToBuffer(member, SymtabWritingMode::NormalSymtab, object::Archive::K_GNU,
                           /*Deterministic=*/true, /*Thin=*/false);
  if (!buffer)
    return buffer.takeError();
  return (*buffer)->getBuffer().str();
}

} // namespace tinyc::compiler

#include "compiler/package/Linker.h"

#include "compiler/package/Embedded.h"
#include "compiler/package/Glibc.h"
#include "compiler/support/TemporaryFolder.h"

#include "lld/Common/Driver.h"
#include "llvm/ADT/ScopeExit.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/ObjCopy/ConfigManager.h"
#include "llvm/ObjCopy/ObjCopy.h"
#include "llvm/Object/ArchiveWriter.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/Parallel.h"
#include "llvm/Support/Path.h"

#include <list>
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

/// LLD works on files only, so its inputs and output pass through a temporary folder.
Expected<std::string> link(ArrayRef<InputFile> inputs, std::vector<std::string> arguments) {
  Expected<TemporaryFolder> folder = TemporaryFolder::create();
  if (!folder)
    return folder.takeError();

  for (const InputFile &input : inputs) {
    arguments.push_back(folder->pathOf(input.name));
    if (Error error = folder->write(input.name, input.contents))
      return error;
  }

  append_values(arguments, "--gc-sections", "-o", folder->pathOf("output"));
  if (Error error = runLld(arguments))
    return error;
  return folder->read("output");
}

std::vector<InputFile> withRuntime(ArrayRef<StringRef> objects) {
  std::vector<InputFile> inputs;
  for (auto [number, object] : enumerate(objects))
    inputs.push_back({"model" + std::to_string(number) + ".o", object});
  inputs.push_back({"runtime.a", embedded::runtimeArchive()});
  inputs.push_back({"builtins.a", embedded::builtinsArchive()});
  return inputs;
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
  std::vector<InputFile> inputs = withRuntime(objects);
  std::list<std::string> stubs;
  for (const auto &[soname, script] : systemLibraries()) {
    if (Error error = link({{"symbols.ld", script}}, {"-shared", "-melf_x86_64", "-soname", soname})
                          .moveInto(stubs.emplace_back()))
      return error;
    inputs.push_back({soname, stubs.back()});
  }
  const std::string script = "VERSION { { global: " + join(exports, "; ") + "; local: *; }; }";
  inputs.push_back({"exports.ld", script});
  // No SONAME: the library can be renamed, and two called train.so can share a host.
  return link(inputs, {"-shared", "-Bsymbolic", "--eh-frame-hdr", "--as-needed", "-zdefs", "-znow",
                       "--hash-style=gnu"});
}

Expected<std::string> linkRelocatable(ArrayRef<StringRef> objects, StringRef exported) {
  // A COMDAT group left in place would be merged with its namesake in another model's runtime.
  Expected<std::string> object = link(
      withRuntime(objects), {"--relocatable", "--force-group-allocation", "-u", exported.str()});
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

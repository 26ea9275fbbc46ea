#include "compiler/package/Glibc.h"
#include "compiler/package/Linker.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/ObjCopy/ConfigManager.h"
#include "llvm/ObjCopy/ObjCopy.h"
#include "llvm/Object/Binary.h"

#include <list>

using namespace llvm;

namespace tinyc::compiler {

static Expected<std::string> localizeAllBut(StringRef exported, StringRef object) {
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

Expected<std::string> linkShared(const Platform &platform, ArrayRef<StringRef> objects,
                                 ArrayRef<std::string> exports) {
  std::vector<InputFile> inputs = withArchives(objects, platform, {"runtime", "builtins"});
  std::list<std::string> stubs;
  for (const auto &[soname, script] : systemLibraries(platform.firstGlibc)) {
    if (Error error = runLinker(Platform::Elf, {{"symbols.ld", script}},
                                {"-shared", "-m", platform.emulation.str(), "-soname", soname})
                          .moveInto(stubs.emplace_back()))
      return error;
    inputs.push_back({soname, stubs.back()});
  }
  const std::string script = "VERSION { { global: " + join(exports, "; ") + "; local: *; }; }";
  inputs.push_back({"exports.ld", script});
  // No SONAME: the library can be renamed, and two called train.so can share a host.
  return runLinker(Platform::Elf, inputs,
                   {"-shared", "-Bsymbolic", "--eh-frame-hdr", "--as-needed", "-zdefs", "-znow",
                    "--hash-style=gnu"});
}

Expected<std::string> linkRelocatable(const Platform &platform, ArrayRef<StringRef> objects,
                                      StringRef exported) {
  // A COMDAT group left in place would be merged with its namesake in another model's runtime.
  Expected<std::string> object =
      runLinker(Platform::Elf, withArchives(objects, platform, {"runtime", "builtins"}),
                {"--relocatable", "--force-group-allocation", "-u", exported.str()});
  return object ? localizeAllBut(exported, *object) : object.takeError();
}

} // namespace tinyc::compiler

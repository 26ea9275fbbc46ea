#include "compiler/package/Linker.h"

#include "llvm/Object/Archive.h"

using namespace llvm;

namespace tinyc::compiler {

/// Replaces the last input, an archive, by its members.
static void unpackLast(std::vector<InputFile> &inputs) {
  const auto packed = cantFail(object::Archive::create({inputs.back().contents, "archive"}));
  inputs.pop_back();
  Error error = Error::success();
  for (const object::Archive::Child &member : packed->children(error))
    inputs.push_back({cantFail(member.getName()).str(), cantFail(member.getBuffer())});
  cantFail(std::move(error));
}

Expected<std::string> linkWasmModule(const Platform &platform, ArrayRef<StringRef> objects) {
  std::vector<InputFile> inputs = withArchives(objects, platform, {"exports"});
  unpackLast(inputs);
  append_range(inputs, withArchives({}, platform, {"runtime", "libc", "builtins"}));
  return runLinker(Platform::Wasm, inputs,
                   {"--no-entry", "--strip-all", "--compress-relocations", "-O2", "--stack-first",
                    "-z", "stack-size=1048576"});
}

Expected<std::string> archiveForWasi(const Platform &platform, ArrayRef<StringRef> objects) {
  std::vector<InputFile> members = withArchives(objects, platform, {"runtime"});
  unpackLast(members);
  return archive(members);
}

} // namespace tinyc::compiler

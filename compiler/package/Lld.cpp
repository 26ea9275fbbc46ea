#include "compiler/package/Lld.h"

#include "compiler/package/Embedded.h"
#include "compiler/support/TemporaryFolder.h"

#include "lld/Common/Driver.h"
#include "llvm/ADT/ScopeExit.h"
#include "llvm/Object/ArchiveWriter.h"
#include "llvm/Support/Parallel.h"

#include <mutex>

LLD_HAS_DRIVER(elf)
LLD_HAS_DRIVER(wasm)

using namespace llvm;

namespace tinyc::compiler {

static Error runLld(Platform::Format format, ArrayRef<std::string> arguments) {
  // LLD keeps global state, and sets LLVM's number of threads for good.
  static std::mutex mutex;
  const std::scoped_lock lock(mutex);
  const scope_exit restore([strategy = parallel::strategy] { parallel::strategy = strategy; });

  std::vector<const char *> words = {"wasm-ld", "--threads=1"};
  if (format == Platform::Elf)
    words = {"ld.lld", "--threads=1", "--no-mmap-output-file"};
  for (const std::string &argument : arguments)
    words.push_back(argument.c_str());
  std::string messages;
  raw_string_ostream stream(messages);
  const lld::DriverDef drivers[] = {{lld::Gnu, &lld::elf::link}, {lld::Wasm, &lld::wasm::link}};
  if (lld::lldMain(words, stream, stream, drivers).retCode != 0)
    return createStringError("linking failed: " + StringRef(messages).rtrim());
  return Error::success();
}

/// LLD works on files only, so its inputs and output pass through a temporary folder.
Expected<std::string> runLinker(Platform::Format format, ArrayRef<InputFile> inputs,
                                std::vector<std::string> arguments) {
  Expected<TemporaryFolder> folder = TemporaryFolder::create();
  if (!folder)
    return folder.takeError();

  for (const InputFile &input : inputs) {
    arguments.push_back(folder->pathOf(input.name));
    if (Error error = folder->write(input.name, input.contents))
      return error;
  }

  append_values(arguments, "--gc-sections", "-o", folder->pathOf("output"));
  if (Error error = runLld(format, arguments))
    return error;
  return folder->read("output");
}

std::vector<InputFile> withArchives(ArrayRef<StringRef> objects, const Platform &platform,
                                    ArrayRef<StringRef> archives) {
  std::vector<InputFile> inputs;
  for (auto [number, object] : enumerate(objects))
    inputs.push_back({"model" + std::to_string(number) + ".o", object});
  for (StringRef name : archives)
    if (const StringRef contents = embeddedFile((name + "_" + platform.processor()).str());
        !contents.empty())
      inputs.push_back({(name + ".a").str(), contents});
  return inputs;
}

Expected<std::string> archive(ArrayRef<InputFile> members) {
  std::vector<NewArchiveMember> own;
  for (const InputFile &member : members)
    own.emplace_back(MemoryBufferRef(member.contents, member.name));
  auto buffer = writeArchiveToBuffer(own, SymtabWritingMode::NormalSymtab, object::Archive::K_GNU,
                                     /*Deterministic=*/true, /*Thin=*/false);
  if (!buffer)
    return buffer.takeError();
  return (*buffer)->getBuffer().str();
}

} // namespace tinyc::compiler

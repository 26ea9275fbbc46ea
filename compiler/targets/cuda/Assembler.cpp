#include "compiler/targets/cuda/Assembler.h"

#include "compiler/support/TemporaryFolder.h"

#include "llvm/Support/Process.h"
#include "llvm/Support/Program.h"

using namespace llvm;

namespace tinyc::compiler::cuda {

std::optional<std::string> findAssembler() {
  if (std::optional<std::string> chosen = sys::Process::GetEnv("TINYC_PTXAS"))
    return chosen->empty() ? std::nullopt : chosen;
  if (ErrorOr<std::string> found = sys::findProgramByName("ptxas"))
    return *found;
  for (const std::optional<std::string> &toolkit :
       {sys::Process::GetEnv("CUDA_HOME"), sys::Process::GetEnv("CUDA_PATH"), {"/usr/local/cuda"}})
    if (toolkit && sys::fs::can_execute(*toolkit + "/bin/ptxas"))
      return *toolkit + "/bin/ptxas";
  return std::nullopt;
}

Expected<std::string> assemble(StringRef assembler, StringRef ptx, StringRef arch) {
  Expected<TemporaryFolder> folder = TemporaryFolder::create();
  if (!folder)
    return folder.takeError();
  const std::string source = folder->pathOf("kernels.ptx"), cubin = folder->pathOf("kernels.cubin"),
                    log = folder->pathOf("log");
  if (Error error = folder->write("kernels.ptx", ptx))
    return error;

  std::string reason;
  const ErrorOr<std::string> program = sys::findProgramByName(assembler);
  const int status = sys::ExecuteAndWait(program ? *program : assembler,
                                         {assembler, "-arch", arch, "-o", cubin, source},
                                         std::nullopt, {StringRef(), log, log}, 0, 0, &reason);
  if (status == 0)
    return folder->read("kernels.cubin");
  if (reason.empty())
    reason = expectedToOptional(folder->read("log")).value_or("");
  return createStringError(assembler + " failed: " + StringRef(reason).split('\n').first);
}

} // namespace tinyc::compiler::cuda

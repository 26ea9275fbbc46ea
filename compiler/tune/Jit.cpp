#include "compiler/tune/Jit.h"

#include "llvm/ExecutionEngine/Orc/LLJIT.h"

namespace tinyc::compiler::tune {

llvm::Expected<LoadedKernels> loadKernels(llvm::ArrayRef<std::string> objects,
                                          llvm::ArrayRef<std::string> symbols) {
  auto jit = llvm::orc::LLJITBuilder().setPlatformSetUp(llvm::orc::setUpInactivePlatform).create();
  if (!jit)
    return jit.takeError();
  for (const std::string &object : objects)
    if (llvm::Error error = (*jit)->addObjectFile(llvm::MemoryBuffer::getMemBufferCopy(object)))
      return error;
  LoadedKernels kernels;
  for (const std::string &symbol : symbols) {
    auto address = (*jit)->lookup(symbol);
    if (!address)
      return address.takeError();
    kernels.functions.push_back(address->toPtr<abi::KernelFunction>());
  }
  kernels.owner = std::move(*jit);
  return kernels;
}

} // namespace tinyc::compiler::tune

#include "compiler/targets/cpu/Backend.h"

#include "compiler/targets/common/Generate.h"
#include "compiler/targets/common/Math.h"
#include "compiler/targets/cpu/Interleave.h"

#include "llvm/IR/Module.h"

namespace tinyc::compiler::cpu {
namespace {

LogicalResult generatePart(OwningOpRef<ModuleOp> part, const Machine &machine, Format format,
                           std::string &contents) {
  if (failed(expandMath(*part, machine.hasFma() ? Arithmetic::Fused : Arithmetic::Unfused)))
    return failure();
  interleaveChains(*part);
  llvm::LLVMContext context;
  const std::unique_ptr<llvm::Module> module = translateToLlvm(std::move(part), context);
  if (!module)
    return failure();
  const StringRef processor = abi::nameOfLevel(std::min<int64_t>(machine.level, abi::X86V4));
  const StringRef features = machine.level == abi::X86Amx    ? "+avx512bf16,+amx-tile,+amx-bf16"
                             : machine.level == abi::X86Bf16 ? "+avx512bf16"
                                                             : "";
  contents = generateCode(*module, x86Triple, processor, format, features);
  return success();
}

} // namespace

FailureOr<std::vector<std::string>> generate(Code &code, const Machine &machine, Format format) {
  if (code.parts.empty())
    return std::vector<std::string>();
  MLIRContext *context = code.parts.front()->getContext();
  prepareForLlvm(*context);
  return generateEach(context, MutableArrayRef(code.parts), [&](auto &part, std::string &contents) {
    return generatePart(std::move(part), machine, format, contents);
  });
}

} // namespace tinyc::compiler::cpu

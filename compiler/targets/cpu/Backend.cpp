#include "compiler/targets/cpu/Backend.h"

#include "compiler/Architecture.h"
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
  const Architecture &own = *machine.architecture;
  contents = generateCode(*module, own.platform.triple, own.processor, format, own.features);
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

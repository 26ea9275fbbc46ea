#include "compiler/targets/cpu/Backend.h"

#include "compiler/targets/common/Math.h"

#include "mlir/IR/Threading.h"
#include "llvm/IR/Module.h"

namespace tinyc::compiler::cpu {
namespace {

LogicalResult generatePart(OwningOpRef<ModuleOp> part, const Machine &machine, Format format,
                           std::string &contents) {
  if (failed(expandMath(*part, machine.hasFma())))
    return failure();
  llvm::LLVMContext context;
  const std::unique_ptr<llvm::Module> module = translateToLlvm(std::move(part), context);
  if (!module)
    return failure();
  contents = generateCode(*module, x86Triple, machine.arch, format);
  return success();
}

} // namespace

FailureOr<std::vector<std::string>> generate(Code &code, const Machine &machine, Format format) {
  std::vector<std::string> files(code.parts.size());
  if (files.empty())
    return files;
  MLIRContext *context = code.parts.front()->getContext();
  prepareForLlvm(*context);
  if (failed(failableParallelForEachN(context, 0, files.size(), [&](size_t index) {
        return generatePart(std::move(code.parts[index]), machine, format, files[index]);
      })))
    return failure();
  return files;
}

} // namespace tinyc::compiler::cpu

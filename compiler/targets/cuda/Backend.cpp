#include "compiler/targets/cuda/Backend.h"

#include "compiler/targets/common/Generate.h"
#include "compiler/targets/common/Math.h"
#include "compiler/targets/cuda/Archs.h"
#include "compiler/targets/llvm/Llvm.h"

#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/LLVMIR/NVVMDialect.h"
#include "mlir/Target/LLVMIR/Dialect/NVVM/NVVMToLLVMIRTranslation.h"
#include "llvm/IR/Module.h"

namespace tinyc::compiler::cuda {

/// The loops are as unrolled as they should be. The assembler would go on until it has no
/// registers.
static void forbidUnrolling(ModuleOp module) {
  MLIRContext *context = module.getContext();
  const auto never = LLVM::LoopUnrollAttr::get(context, /*disable=*/BoolAttr::get(context, true),
                                               {}, {}, {}, {}, {}, {});
  const auto annotation = LLVM::LoopAnnotationAttr::get(context, {}, {}, {}, never, {}, {}, {}, {},
                                                        {}, {}, {}, {}, {}, {}, {});
  module.walk([&](scf::ForOp loop) { loop->setAttr("loop_annotation", annotation); });
}

/// From sm_90 on, rounding ties to even takes one instruction, and away from zero three.
static void roundTiesToEven(ModuleOp module) {
  module.walk([](NVVM::ConvertFloatToTF32Op op) { op.setRnd(NVVM::FPRoundingMode::RN); });
}

static LogicalResult generateKernel(gpu::Kernel &kernel, int64_t arch, std::string &ptx) {
  if (failed(expandMath(*kernel.module, Arithmetic::Fused)))
    return failure();
  forbidUnrolling(*kernel.module);
  if (arch >= 90)
    roundTiesToEven(*kernel.module);
  llvm::LLVMContext context;
  const std::unique_ptr<llvm::Module> module = translateToLlvm(std::move(kernel.module), context);
  if (!module)
    return failure();
  llvm::Function &entry = *module->getFunction(kernel.symbol);
  entry.setCallingConv(llvm::CallingConv::PTX_Kernel);
  entry.addFnAttr("nvvm.maxntid", std::to_string(kernel.threads));
  // Otherwise the assembler spills registers to fit more blocks into a multiprocessor.
  entry.addFnAttr("nvvm.minctasm", "1");
  // A bundle has few enough runs to compare its workgroup's number with each.
  entry.addFnAttr("no-jump-tables", "true");
  // LLVM picks the oldest PTX version that has `arch`, so the oldest drivers can read it.
  ptx = generateCode(*module, ptxTriple, nameOf(arch), CodeFormat::Assembly);
  return success();
}

FailureOr<std::vector<std::string>> generate(MutableArrayRef<gpu::Kernel> kernels, int64_t arch) {
  if (kernels.empty())
    return std::vector<std::string>();
  MLIRContext *context = kernels.front().module->getContext();
  prepareForLlvm(*context);
  registerNVVMDialectTranslation(*context);
  return generateEach(context, kernels, [&](gpu::Kernel &kernel, std::string &ptx) {
    return generateKernel(kernel, arch, ptx);
  });
}

std::string join(ArrayRef<std::string> modules) {
  constexpr StringLiteral endOfHeader = ".address_size 64\n";
  std::string joined;
  for (const StringRef module : modules)
    joined += joined.empty() ? module : module.split(endOfHeader).second;
  return joined;
}

} // namespace tinyc::compiler::cuda

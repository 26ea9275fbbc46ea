#include "compiler/targets/cuda/Backend.h"

#include "compiler/targets/common/Math.h"
#include "compiler/targets/llvm/Llvm.h"

#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/IR/Threading.h"
#include "mlir/Target/LLVMIR/Dialect/NVVM/NVVMToLLVMIRTranslation.h"
#include "llvm/IR/Module.h"

namespace tinyc::compiler::cuda {

/// `cp.async` and the tf32 and bf16 forms of `mma.sync` start at sm_80.
static constexpr int64_t knownArchs[] = {80, 86, 87, 88, 89, 90, 100, 103, 110, 120, 121};

std::string nameOf(int64_t arch) { return "sm_" + std::to_string(arch); }

FailureOr<SmallVector<int64_t>> parseArchs(Location location, ArrayRef<std::string> names) {
  const auto known = llvm::map_to_vector(knownArchs, nameOf);
  for (const std::string &name : names)
    if (!llvm::is_contained(known, name))
      return emitError(location) << "unknown architecture '" << name
                                 << "': the choices for cuda are " << llvm::join(known, ", ");
  if (names.empty())
    return SmallVector<int64_t>{knownArchs[0]};
  return llvm::to_vector_of<int64_t>(llvm::make_filter_range(
      knownArchs, [&](int64_t arch) { return llvm::is_contained(names, nameOf(arch)); }));
}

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

static LogicalResult generateKernel(gpu::Kernel &kernel, int64_t arch, std::string &ptx) {
  if (failed(expandMath(*kernel.module)))
    return failure();
  forbidUnrolling(*kernel.module);
  llvm::LLVMContext context;
  const std::unique_ptr<llvm::Module> module = translateToLlvm(std::move(kernel.module), context);
  if (!module)
    return failure();
  llvm::Function &entry = *module->getFunction(kernel.symbol);
  entry.setCallingConv(llvm::CallingConv::PTX_Kernel);
  entry.addFnAttr("nvvm.maxntid", std::to_string(kernel.threads));
  // Otherwise the assembler spills registers to fit more blocks into a multiprocessor.
  entry.addFnAttr("nvvm.minctasm", "1");
  // LLVM picks the oldest PTX version that has `arch`, so the oldest drivers can read it.
  ptx = generateCode(*module, ptxTriple, nameOf(arch), CodeFormat::Assembly);
  return success();
}

FailureOr<std::vector<std::string>> generate(MutableArrayRef<gpu::Kernel> kernels, int64_t arch) {
  std::vector<std::string> modules(kernels.size());
  if (kernels.empty())
    return modules;
  MLIRContext *context = kernels.front().module->getContext();
  prepareForLlvm(*context);
  registerNVVMDialectTranslation(*context);
  if (failed(failableParallelForEachN(context, 0, kernels.size(), [&](size_t index) {
        return generateKernel(kernels[index], arch, modules[index]);
      })))
    return failure();
  return modules;
}

std::string join(ArrayRef<std::string> modules) {
  constexpr StringLiteral endOfHeader = ".address_size 64\n";
  std::string joined;
  for (const StringRef module : modules)
    joined += joined.empty() ? module : module.split(endOfHeader).second;
  return joined;
}

} // namespace tinyc::compiler::cuda

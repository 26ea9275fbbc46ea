#include "compiler/targets/cpu/Backend.h"

#include "mlir/Dialect/Math/Transforms/Passes.h"
#include "mlir/IR/Threading.h"
#include "mlir/Transforms/GreedyPatternRewriteDriver.h"
#include "llvm/IR/Module.h"
#include "llvm/MC/TargetRegistry.h"
#include "llvm/Support/TargetSelect.h"
#include "llvm/Target/TargetMachine.h"

namespace tinyc::compiler::cpu {
namespace {

/// Sine, cosine and power stay calls to libm, which is right for arguments of any size.
LogicalResult approximateMath(ModuleOp part, const Machine &machine) {
  RewritePatternSet patterns(part.getContext());
  populateMathPolynomialApproximationPatterns(patterns, [](StringRef name) {
    return llvm::is_contained(
        {"math.exp", "math.expm1", "math.log", "math.log1p", "math.tanh", "math.erf"}, name);
  });
  SmallVector<Operation *> ops;
  part.walk([&](Operation *op) {
    if (isa<math::MathDialect>(op->getDialect()) && !isa<math::FmaOp>(op))
      ops.push_back(op);
  });
  const auto config =
      GreedyRewriteConfig().enableFolding(false).enableConstantCSE(false).setStrictness(
          GreedyRewriteStrictness::ExistingAndNewOps);
  if (failed(applyOpPatternsGreedily(ops, std::move(patterns), config)))
    return failure();
  if (!machine.hasFma())
    part.walk([](math::FmaOp fma) {
      ImplicitLocOpBuilder b(fma.getLoc(), fma);
      Value product = arith::MulFOp::create(b, fma.getA(), fma.getB());
      fma.replaceAllUsesWith(arith::AddFOp::create(b, product, fma.getC()).getResult());
      fma.erase();
    });
  return success();
}

std::unique_ptr<llvm::TargetMachine> targetFor(const Machine &machine) {
  const llvm::Triple triple("x86_64-unknown-linux-gnu");
  std::string error;
  llvm::TargetOptions options;
  options.AllowFPOpFusion = llvm::FPOpFusion::Strict;
  return std::unique_ptr<llvm::TargetMachine>(
      llvm::TargetRegistry::lookupTarget(triple, error)
          ->createTargetMachine(triple, machine.arch, "", options, llvm::Reloc::PIC_));
}

LogicalResult generatePart(OwningOpRef<ModuleOp> part, const Machine &machine, Format format,
                           std::string &contents) {
  if (failed(approximateMath(*part, machine)))
    return failure();
  llvm::LLVMContext context;
  const std::unique_ptr<llvm::Module> module = translateToLlvm(std::move(part), context);
  if (!module)
    return failure();
  contents = generateCode(*module, *targetFor(machine), format);
  return success();
}

} // namespace

FailureOr<std::vector<std::string>> generate(Code &code, const Machine &machine, Format format) {
  std::vector<std::string> files(code.parts.size());
  if (files.empty())
    return files;
  LLVMInitializeX86TargetInfo();
  LLVMInitializeX86Target();
  LLVMInitializeX86TargetMC();
  LLVMInitializeX86AsmPrinter();
  MLIRContext *context = code.parts.front()->getContext();
  prepareForLlvm(*context);
  if (failed(failableParallelForEachN(context, 0, files.size(), [&](size_t index) {
        return generatePart(std::move(code.parts[index]), machine, format, files[index]);
      })))
    return failure();
  return files;
}

} // namespace tinyc::compiler::cpu

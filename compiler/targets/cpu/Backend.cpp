#include "compiler/targets/cpu/Backend.h"

#include "mlir/Conversion/ArithToLLVM/ArithToLLVM.h"
#include "mlir/Conversion/ControlFlowToLLVM/ControlFlowToLLVM.h"
#include "mlir/Conversion/LLVMCommon/ConversionTarget.h"
#include "mlir/Conversion/LLVMCommon/TypeConverter.h"
#include "mlir/Conversion/MathToLLVM/MathToLLVM.h"
#include "mlir/Conversion/SCFToControlFlow/SCFToControlFlow.h"
#include "mlir/Conversion/VectorToLLVM/ConvertVectorToLLVM.h"
#include "mlir/Dialect/ControlFlow/IR/ControlFlow.h"
#include "mlir/Dialect/Math/Transforms/Passes.h"
#include "mlir/IR/Threading.h"
#include "mlir/Target/LLVMIR/Dialect/Builtin/BuiltinToLLVMIRTranslation.h"
#include "mlir/Target/LLVMIR/Dialect/LLVMIR/LLVMToLLVMIRTranslation.h"
#include "mlir/Target/LLVMIR/Export.h"
#include "mlir/Transforms/GreedyPatternRewriteDriver.h"
#include "llvm/IR/LegacyPassManager.h"
#include "llvm/MC/TargetRegistry.h"
#include "llvm/Passes/PassBuilder.h"
#include "llvm/Support/TargetSelect.h"
#include "llvm/Target/TargetMachine.h"

namespace tinyc::compiler::cpu {
namespace {

/// The loops arrive tiled, unrolled and vectorised, so LLVM has only to tidy them.
constexpr StringLiteral llvmPipeline =
    "function(sroa,early-cse,instcombine<no-verify-fixpoint>,simplifycfg,"
    "loop-mssa(loop-rotate,licm),loop(indvars,loop-deletion),early-cse,"
    "instcombine<no-verify-fixpoint>,simplifycfg)";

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

LogicalResult convertToLlvm(ModuleOp part) {
  MLIRContext *context = part.getContext();
  const LLVMTypeConverter types(context);
  RewritePatternSet patterns(context);
  populateSCFToControlFlowConversionPatterns(patterns);
  cf::populateControlFlowToLLVMConversionPatterns(types, patterns);
  arith::populateArithToLLVMConversionPatterns(types, patterns);
  populateMathToLLVMConversionPatterns(types, patterns);
  populateVectorToLLVMConversionPatterns(types, patterns);
  LLVMConversionTarget target(*context);
  target.addLegalOp<ModuleOp>();
  ConversionConfig config;
  config.allowPatternRollback = false;
  config.foldingMode = DialectConversionFoldingMode::Never;
  return applyFullConversion(part, target, std::move(patterns), config);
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

void optimize(llvm::Module &module, llvm::TargetMachine &target) {
  llvm::LoopAnalysisManager loops;
  llvm::FunctionAnalysisManager functions;
  llvm::CGSCCAnalysisManager components;
  llvm::ModuleAnalysisManager modules;
  llvm::PassBuilder builder(&target);
  builder.registerLoopAnalyses(loops);
  builder.registerFunctionAnalyses(functions);
  builder.registerCGSCCAnalyses(components);
  builder.registerModuleAnalyses(modules);
  builder.crossRegisterProxies(loops, functions, components, modules);
  llvm::ModulePassManager passes;
  llvm::cantFail(builder.parsePassPipeline(passes, llvmPipeline));
  passes.run(module, modules);
}

LogicalResult generatePart(OwningOpRef<ModuleOp> part, const Machine &machine, Format format,
                           std::string &contents) {
  if (failed(approximateMath(*part, machine)) || failed(convertToLlvm(*part)))
    return failure();
  llvm::LLVMContext context;
  std::unique_ptr<llvm::Module> module = translateModuleToLLVMIR(*part, context, "tinyc");
  if (!module)
    return failure();
  part = nullptr;
  std::unique_ptr<llvm::TargetMachine> target = targetFor(machine);
  module->setTargetTriple(target->getTargetTriple());
  module->setDataLayout(target->createDataLayout());
  for (llvm::Function &function : *module)
    if (!function.isDeclaration())
      function.addFnAttr("target-cpu", machine.arch);
  optimize(*module, *target);

  SmallString<0> buffer;
  llvm::raw_svector_ostream stream(buffer);
  if (format == Format::Llvm) {
    stream << *module;
  } else {
    llvm::legacy::PassManager passes;
    target->addPassesToEmitFile(passes, stream, nullptr,
                                format == Format::Object ? llvm::CodeGenFileType::ObjectFile
                                                         : llvm::CodeGenFileType::AssemblyFile);
    passes.run(*module);
  }
  contents = buffer.str();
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
  registerBuiltinDialectTranslation(*context);
  registerLLVMDialectTranslation(*context);
  context->loadDialect<cf::ControlFlowDialect>();
  if (failed(failableParallelForEachN(context, 0, files.size(), [&](size_t index) {
        return generatePart(std::move(code.parts[index]), machine, format, files[index]);
      })))
    return failure();
  return files;
}

} // namespace tinyc::compiler::cpu

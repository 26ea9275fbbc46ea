#include "compiler/targets/llvm/Llvm.h"

#include "mlir/Conversion/ArithToLLVM/ArithToLLVM.h"
#include "mlir/Conversion/ControlFlowToLLVM/ControlFlowToLLVM.h"
#include "mlir/Conversion/FuncToLLVM/ConvertFuncToLLVM.h"
#include "mlir/Conversion/LLVMCommon/ConversionTarget.h"
#include "mlir/Conversion/LLVMCommon/TypeConverter.h"
#include "mlir/Conversion/MathToLLVM/MathToLLVM.h"
#include "mlir/Conversion/SCFToControlFlow/SCFToControlFlow.h"
#include "mlir/Conversion/VectorToLLVM/ConvertVectorToLLVM.h"
#include "mlir/Dialect/ControlFlow/IR/ControlFlow.h"
#include "mlir/Target/LLVMIR/Dialect/Builtin/BuiltinToLLVMIRTranslation.h"
#include "mlir/Target/LLVMIR/Dialect/LLVMIR/LLVMToLLVMIRTranslation.h"
#include "mlir/Target/LLVMIR/Export.h"
#include "llvm/IR/LegacyPassManager.h"
#include "llvm/MC/TargetRegistry.h"
#include "llvm/Passes/PassBuilder.h"
#include "llvm/Support/TargetSelect.h"
#include "llvm/Target/TargetMachine.h"

#include <mutex>

using namespace mlir;

namespace tinyc::compiler {

/// The loops arrive tiled, unrolled and vectorised, so LLVM has only to tidy them.
static constexpr StringLiteral llvmPipeline =
    "function(sroa,early-cse,instcombine<no-verify-fixpoint>,simplifycfg,"
    "loop-mssa(loop-rotate,licm),loop(indvars,loop-deletion),early-cse,"
    "instcombine<no-verify-fixpoint>,simplifycfg)";

void prepareForLlvm(MLIRContext &context) {
  registerBuiltinDialectTranslation(context);
  registerLLVMDialectTranslation(context);
  context.loadDialect<cf::ControlFlowDialect>();
}

std::unique_ptr<llvm::Module> translateToLlvm(OwningOpRef<ModuleOp> module,
                                              llvm::LLVMContext &context) {
  const LLVMTypeConverter types(module->getContext());
  RewritePatternSet patterns(module->getContext());
  populateSCFToControlFlowConversionPatterns(patterns);
  cf::populateControlFlowToLLVMConversionPatterns(types, patterns);
  arith::populateArithToLLVMConversionPatterns(types, patterns);
  populateFuncToLLVMConversionPatterns(types, patterns);
  populateMathToLLVMConversionPatterns(types, patterns);
  populateVectorToLLVMConversionPatterns(types, patterns);
  LLVMConversionTarget target(*module->getContext());
  target.addLegalOp<ModuleOp>();
  target.addLegalDialect("nvvm");
  ConversionConfig config;
  config.allowPatternRollback = false;
  config.foldingMode = DialectConversionFoldingMode::Never;
  if (failed(applyFullConversion(*module, target, std::move(patterns), config)))
    return nullptr;
  return translateModuleToLLVMIR(*module, context, "tinyc");
}

static void optimize(llvm::Module &module, llvm::TargetMachine &target) {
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

#define TINYC_INITIALIZE(BackEnd)                                                                  \
  LLVMInitialize##BackEnd##TargetInfo();                                                           \
  LLVMInitialize##BackEnd##Target();                                                               \
  LLVMInitialize##BackEnd##TargetMC();                                                             \
  LLVMInitialize##BackEnd##AsmPrinter()

static void initializeBackEnds() {
  TINYC_INITIALIZE(AArch64);
  TINYC_INITIALIZE(NVPTX);
  TINYC_INITIALIZE(WebAssembly);
  TINYC_INITIALIZE(X86);
}

static std::unique_ptr<llvm::TargetMachine> targetFor(const llvm::Triple &triple,
                                                      StringRef processor, StringRef features) {
  static std::once_flag initialized;
  std::call_once(initialized, initializeBackEnds);
  std::string error;
  llvm::TargetOptions options;
  options.AllowFPOpFusion = llvm::FPOpFusion::Strict;
  return std::unique_ptr<llvm::TargetMachine>(
      llvm::TargetRegistry::lookupTarget(triple, error)
          ->createTargetMachine(triple, processor, features, options,
                                triple.isWasm() ? llvm::Reloc::Static : llvm::Reloc::PIC_));
}

std::string generateCode(llvm::Module &module, StringRef triple, StringRef processor,
                         CodeFormat format, StringRef features) {
  module.setTargetTriple(llvm::Triple(triple));
  const auto target = targetFor(module.getTargetTriple(), processor, features);
  module.setDataLayout(target->createDataLayout());
  for (llvm::Function &function : module)
    if (!function.isDeclaration()) {
      function.addFnAttr("target-cpu", processor);
      if (!features.empty())
        function.addFnAttr("target-features", features);
    }
  optimize(module, *target);

  SmallString<0> buffer;
  llvm::raw_svector_ostream stream(buffer);
  if (format == CodeFormat::Llvm) {
    stream << module;
  } else {
    llvm::legacy::PassManager passes;
    target->addPassesToEmitFile(passes, stream, nullptr,
                                format == CodeFormat::Object ? llvm::CodeGenFileType::ObjectFile
                                                             : llvm::CodeGenFileType::AssemblyFile);
    passes.run(module);
  }
  return std::string(buffer);
}

} // namespace tinyc::compiler

// The way through LLVM, which the CPU and CUDA targets share.

#pragma once

#include "mlir/IR/BuiltinOps.h"

namespace llvm {
class LLVMContext;
class Module;
} // namespace llvm

namespace tinyc::compiler {

constexpr llvm::StringLiteral ptxTriple = "nvptx64-nvidia-cuda";

enum class CodeFormat { Object, Assembly, Llvm };

/// Loads what `translateToLlvm` needs, after which that may run on many threads.
void prepareForLlvm(mlir::MLIRContext &context);

/// Takes `func`, `scf`, `arith`, `math` and `vector` ops, and those of LLVM's dialects. Null if it
/// fails.
std::unique_ptr<llvm::Module> translateToLlvm(mlir::OwningOpRef<mlir::ModuleOp> module,
                                              llvm::LLVMContext &context);

/// Optimizes `module`, and gives the contents of a file.
std::string generateCode(llvm::Module &module, llvm::StringRef triple, llvm::StringRef processor,
                         CodeFormat format, llvm::StringRef features = "");

} // namespace tinyc::compiler

#pragma once

#include "compiler/Machine.h"

#include "mlir/IR/BuiltinOps.h"

#include <array>
#include <memory>
#include <optional>
#include <string>
#include <vector>

namespace tinyc::compiler {

enum class Emit {
  SharedLibrary,
  Object,
  StaticLibrary,
  Executable,
  WasmModule,
  Mlir,
  Llvm,
  Assembly,
  Ptx,
  Spirv
};

/// Each kind of output, with the word and the extension that ask for it.
struct OutputKind {
  llvm::StringRef word, extension;
  Emit emit;
};

constexpr std::array<OutputKind, 10> outputKinds = {{{"so", ".so", Emit::SharedLibrary},
                                                     {"obj", ".o", Emit::Object},
                                                     {"static", ".a", Emit::StaticLibrary},
                                                     {"exe", "", Emit::Executable},
                                                     {"wasm", ".wasm", Emit::WasmModule},
                                                     {"mlir", ".mlir", Emit::Mlir},
                                                     {"llvm", ".ll", Emit::Llvm},
                                                     {"asm", ".s", Emit::Assembly},
                                                     {"ptx", ".ptx", Emit::Ptx},
                                                     {"spirv", ".spv", Emit::Spirv}}};

/// A week, in seconds.
constexpr double longestTuning = 7 * 24 * 3600;

struct Options {
  /// May be empty, if only a report or a tuning file is wanted.
  std::string output;
  /// `Mlir` writes the module as the front end built it, which `compile` takes back.
  Emit emit = Emit::SharedLibrary;
  Target target = Target::Cpu;
  Precision precision = Precision::F32;
  /// For the CPU what `Machine::named` takes; for CUDA `sm_80` and later.
  /// None means `native`, or for a WebAssembly module `wasm32`, or for CUDA `sm_80`.
  std::vector<std::string> archs;
  bool optimize = true;
  bool winograd = true;
  bool keepGradients = false;
  /// How long to search for faster schedules, and the file that keeps them. See docs/tuning.md.
  double tuneSeconds = 0;
  std::string tuningFile = {};
  /// An HTML page about the program; with several architectures, about the first.
  std::string reportFile = {};
  /// Files of weights for the library to start from, or else whether it leaves the model's own out.
  std::vector<std::string> weightFiles = {};
  bool leavesWeightsOut = false;
};

/// What `Options::archs` may have for the CPU.
std::vector<llvm::StringRef> cpuArchNames();

/// One for each of the options' distinct architectures, which must be known.
std::vector<Machine> machinesFor(const Options &options);

/// Says what is wrong with the options, if anything.
std::optional<std::string> findConflict(const Options &options);

/// A context with every dialect that the front ends and the compiler use.
std::unique_ptr<mlir::MLIRContext> createContext();

/// Compiles the `tiny` modules of a model's variants, which are left as they are, into one library.
/// Errors go to the context's diagnostics.
mlir::LogicalResult compile(llvm::ArrayRef<mlir::ModuleOp> variants, const Options &options);

} // namespace tinyc::compiler

#include "compiler/driver/Driver.h"

#include "compiler/driver/Describe.h"
#include "compiler/driver/Pipeline.h"
#include "compiler/package/Package.h"
#include "compiler/targets/cpu/Backend.h"

#include "mlir/IR/Verifier.h"

namespace tinyc::compiler {

/// Fixed, so that the output does not depend on the cores that compiled it.
static constexpr size_t objectsPerProgram = 16;

static LogicalResult report(ModuleOp module, llvm::Error error) {
  return error ? emitError(module.getLoc(), llvm::toString(std::move(error))) : success();
}

static FailureOr<SmallVector<Machine>> machinesFor(ModuleOp module, const Options &options) {
  SmallVector<Machine> machines;
  for (const std::string &arch : options.archs) {
    std::optional<Machine> machine = Machine::named(arch);
    if (!machine)
      return emitError(module.getLoc()) << "unknown architecture '" << arch
                                        << "': the choices are native, x86-64, x86-64-v2, "
                                           "x86-64-v3 and x86-64-v4";
    if (llvm::none_of(machines, [&](const Machine &other) { return other.level == machine->level; }))
      machines.push_back(*machine);
  }
  if (machines.empty())
    return emitError(module.getLoc(), "no architecture is given");
  return machines;
}

static FailureOr<Program> compileFor(ModuleOp model, const Machine &machine, const Options &options,
                                     cpu::Format format) {
  OwningOpRef<ModuleOp> module = model.clone();
  PassManager manager(model.getContext());
  buildPipeline(manager, {machine, options.optimize, options.winograd, options.keepGradients});
  if (failed(manager.run(*module)))
    return failure();
  cpu::Code code =
      cpu::emitKernels(*module, machine, format == cpu::Format::Object ? objectsPerProgram : 1);
  FailureOr<std::vector<std::string>> files = cpu::generate(code, machine, format);
  if (failed(files))
    return failure();
  return Program{describe(*module, code, machine), std::move(*files)};
}

static LogicalResult writeListing(ModuleOp module, ArrayRef<Machine> machines, const Options &options) {
  if (machines.size() > 1)
    return emitError(module.getLoc(), "LLVM IR and assembly are for one architecture at a time");
  FailureOr<Program> program = compileFor(
      module, machines.front(), options,
      options.emit == Emit::Llvm ? cpu::Format::Llvm : cpu::Format::Assembly);
  if (failed(program))
    return failure();
  return report(module, writeWholeFile(options.output, llvm::join(program->objects, "")));
}

static LogicalResult writeProgram(ModuleOp module, ArrayRef<Machine> machines, const Options &options,
                                  PackageKind kind) {
  std::vector<Program> programs;
  for (const Machine &machine : machines) {
    FailureOr<Program> program = compileFor(module, machine, options, cpu::Format::Object);
    if (failed(program))
      return failure();
    programs.push_back(std::move(*program));
  }
  return report(module, writePackage(programs, kind, options.output));
}

std::unique_ptr<MLIRContext> createContext() {
  auto context = std::make_unique<MLIRContext>();
  context->loadDialect<tiny::TinyDialect, kernel::KernelDialect>();
  context->printOpOnDiagnostic(false);
  return context;
}

LogicalResult compile(ModuleOp module, const Options &options) {
  FailureOr<SmallVector<Machine>> machines = machinesFor(module, options);
  if (failed(machines) || failed(verify(module)))
    return failure();
  switch (options.emit) {
  case Emit::Mlir: {
    std::string text;
    llvm::raw_string_ostream stream(text);
    module.print(stream, OpPrintingFlags().enableDebugInfo().assumeVerified());
    return report(module, writeWholeFile(options.output, text));
  }
  case Emit::Llvm:
  case Emit::Assembly:
    return writeListing(module, *machines, options);
  case Emit::SharedLibrary:
    return writeProgram(module, *machines, options, PackageKind::SharedLibrary);
  case Emit::Object:
    return writeProgram(module, *machines, options, PackageKind::Object);
  case Emit::StaticLibrary:
    return writeProgram(module, *machines, options, PackageKind::StaticLibrary);
  case Emit::Executable:
    return writeProgram(module, *machines, options, PackageKind::Executable);
  }
  llvm_unreachable("unknown kind of output");
}

} // namespace tinyc::compiler

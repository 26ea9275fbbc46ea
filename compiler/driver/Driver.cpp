#include "compiler/driver/Driver.h"

#include "compiler/driver/Describe.h"
#include "compiler/driver/Gpu.h"
#include "compiler/driver/Output.h"
#include "compiler/driver/Plan.h"
#include "compiler/targets/cpu/Backend.h"

#include "mlir/IR/Verifier.h"

namespace tinyc::compiler {

/// Fixed, so that the output does not depend on the cores that compiled it.
static constexpr size_t objectsPerProgram = 16;

static SmallVector<Machine> machinesFor(const Options &options) {
  SmallVector<Machine> machines;
  for (const std::string &arch :
       options.archs.empty() ? std::vector<std::string>{"native"} : options.archs) {
    const Machine machine = Machine::named(arch).value();
    if (llvm::none_of(machines, [&](const Machine &other) { return other.level == machine.level; }))
      machines.push_back(machine);
  }
  return machines;
}

static FailureOr<Program> compileFor(ModuleOp model, const Machine &machine, const Options &options,
                                     cpu::Format format) {
  const OwningOpRef<ModuleOp> module = plan(model, machine, options);
  if (!module)
    return failure();
  if (options.output.empty())
    return Program();
  cpu::Code code =
      cpu::emitKernels(*module, machine, format == cpu::Format::Object ? objectsPerProgram : 1);
  FailureOr<std::vector<std::string>> files = cpu::generate(code, machine, format);
  if (failed(files))
    return failure();
  return Program{describe(*module, code, machine), std::move(*files)};
}

static LogicalResult compileForCpu(ModuleOp module, const Options &options) {
  const SmallVector<Machine> machines = machinesFor(options);
  const cpu::Format format = options.emit == Emit::Llvm       ? cpu::Format::Llvm
                             : options.emit == Emit::Assembly ? cpu::Format::Assembly
                                                              : cpu::Format::Object;
  if (format != cpu::Format::Object && machines.size() > 1)
    return emitError(module.getLoc(), "LLVM IR and assembly are for one architecture at a time");
  std::vector<Program> programs;
  Options each = options;
  each.tuneSeconds /= static_cast<double>(machines.size());
  for (const Machine &machine : machines) {
    FailureOr<Program> program = compileFor(module, machine, each, format);
    if (failed(program))
      return failure();
    programs.push_back(std::move(*program));
    each.reportFile.clear();
  }
  if (format == cpu::Format::Object)
    return writeOutput(module, programs, options);
  return writeOutput(module, llvm::join(programs.front().objects, ""), options);
}

std::unique_ptr<MLIRContext> createContext() {
  auto context = std::make_unique<MLIRContext>();
  context->loadDialect<tiny::TinyDialect, kernel::KernelDialect>();
  context->printOpOnDiagnostic(false);
  return context;
}

LogicalResult compile(ModuleOp module, const Options &options) {
  if (const std::optional<std::string> conflict = findConflict(options))
    return emitError(module.getLoc(), *conflict);
  if (failed(verify(module)))
    return failure();
  if (options.emit == Emit::Mlir) {
    std::string text;
    llvm::raw_string_ostream stream(text);
    module.print(stream, OpPrintingFlags().enableDebugInfo().assumeVerified());
    return writeOutput(module, text, options);
  }
  return options.target == Target::Cpu ? compileForCpu(module, options)
                                       : compileForGpu(module, options);
}

} // namespace tinyc::compiler

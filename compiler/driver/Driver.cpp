#include "compiler/driver/Driver.h"

#include "compiler/driver/Describe.h"
#include "compiler/driver/Gpu.h"
#include "compiler/driver/Output.h"
#include "compiler/driver/Plan.h"
#include "compiler/driver/Weights.h"
#include "compiler/graph/Graph.h"
#include "compiler/memory/Places.h"
#include "compiler/targets/cpu/Backend.h"

#include "mlir/IR/Verifier.h"

namespace tinyc::compiler {

/// Fixed, so that the output does not depend on the cores that compiled it.
static constexpr size_t objectsPerProgram = 16;

std::vector<StringRef> cpuArchNames() {
  std::vector<StringRef> names = {"native"};
  for (const Architecture &architecture : architectures())
    names.emplace_back(abi::nameOfLevel(architecture.level));
  return names;
}

std::vector<Machine> machinesFor(const Options &options) {
  const std::vector<std::string> usual = {options.emit == Emit::WasmModule ? "wasm32" : "native"};
  std::vector<Machine> machines;
  for (const std::string &arch : options.archs.empty() ? usual : options.archs) {
    const Machine machine = Machine::named(arch, options.precision).value();
    if (llvm::none_of(machines, [&](const Machine &other) { return other.level == machine.level; }))
      machines.push_back(machine);
  }
  return machines;
}

static LogicalResult checkSize(ModuleOp module, const Machine &machine) {
  using enum kernel::Space;
  int64_t bytes = 0;
  for (const kernel::Space space : {State, Workspace, Constants, Frozen, Scratch})
    bytes += extentOf(module, space);
  const int64_t most = machine.architecture->platform.mostBytes;
  if (bytes <= most)
    return success();
  return emitError(UnknownLoc::get(module.getContext()), "the model needs ")
         << (bytes >> 20) + 1 << " MiB of memory, and on " << machine.arch << " it can have "
         << (most >> 20) << "; make the batch or the model smaller";
}

static FailureOr<Program> compileFor(ModuleOp model, const Machine &machine, const Options &options,
                                     cpu::Format format) {
  const OwningOpRef<ModuleOp> module = plan(model, machine, options);
  if (!module || failed(checkSize(*module, machine)))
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

static FailureOr<std::vector<Program>> compileForCpu(ModuleOp module, const Options &options) {
  const std::vector<Machine> machines = machinesFor(options);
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
  return programs;
}

/// For an output that is only code, the first program's objects are that code.
static FailureOr<std::vector<Program>> compileVariant(ModuleOp given, int64_t variant,
                                                      const Options &options) {
  const OwningOpRef<ModuleOp> module = given.clone();
  if (failed(verify(*module)) || failed(settleWeights(*module, options)))
    return failure();
  if (options.emit == Emit::Mlir) {
    std::vector<Program> programs(1);
    llvm::raw_string_ostream stream(programs[0].objects.emplace_back());
    module.get().print(stream, OpPrintingFlags().enableDebugInfo().assumeVerified());
    return programs;
  }
  // Kernels are named after their model.
  tiny::ModelOp model = modelOf(*module);
  const std::string name = model.getModelName().str();
  if (variant > 0)
    model.setModelName(name + "_variant" + std::to_string(variant));
  FailureOr<std::vector<Program>> programs = options.target == Target::Cpu
                                                 ? compileForCpu(*module, options)
                                                 : compileForGpu(*module, options);
  if (succeeded(programs))
    for (Program &program : *programs) {
      program.manifest.name = name;
      program.variant = variant;
    }
  return programs;
}

std::unique_ptr<MLIRContext> createContext() {
  auto context = std::make_unique<MLIRContext>();
  context->loadDialect<tiny::TinyDialect, kernel::KernelDialect>();
  context->printOpOnDiagnostic(false);
  return context;
}

LogicalResult compile(ArrayRef<ModuleOp> variants, const Options &options) {
  ModuleOp first = variants.front();
  if (const std::optional<std::string> conflict = findConflict(options))
    return emitError(first.getLoc(), *conflict);
  if (variants.size() > 1 && !packageKindOf(options.emit))
    return emitError(first.getLoc(), "only a library or a program can hold several variants");
  std::vector<Program> programs;
  Options each = options;
  each.tuneSeconds /= static_cast<double>(variants.size());
  for (auto [number, variant] : llvm::enumerate(variants)) {
    FailureOr<std::vector<Program>> own = compileVariant(variant, number, each);
    if (failed(own))
      return failure();
    llvm::move(*own, std::back_inserter(programs));
    each.reportFile.clear();
  }
  return writeOutput(first, programs, options);
}

} // namespace tinyc::compiler

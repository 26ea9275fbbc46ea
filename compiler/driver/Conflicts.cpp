// Options that cannot go together are refused before any work is done.

#include "compiler/driver/Driver.h"
#include "compiler/driver/Output.h"
#include "compiler/support/OutputFiles.h"
#include "compiler/targets/cuda/Archs.h"

namespace tinyc::compiler {

static std::optional<std::string> objectionTo(const std::string &arch, Target target) {
  const std::string unknown = "unknown architecture '" + arch + "': the choices ";
  if (target == Target::Vulkan)
    return "the target vulkan takes no architecture: its code runs on any device";
  if (target == Target::Cuda) {
    const auto known = llvm::map_to_vector(cuda::knownArchs, cuda::nameOf);
    if (!llvm::is_contained(known, arch))
      return unknown + "for cuda are " + llvm::join(known, ", ");
  } else if (arch.starts_with("sm_")) {
    return "an architecture such as sm_80 is for the target cuda";
  } else if (!Machine::named(arch)) {
    return unknown + "are " + llvm::join(cpuArchNames(), ", ");
  }
  return std::nullopt;
}

static std::optional<std::string> objectionToPlatform(const Options &options) {
  const std::vector<Machine> machines = machinesFor(options);
  const Platform &platform = machines.front().architecture->platform;
  const std::string &arch = machines.front().arch;
  const bool isWasm = platform.format == Platform::Wasm;
  for (const Machine &other : llvm::drop_begin(machines))
    if (&other.architecture->platform != &platform || isWasm)
      return arch + " and " + other.arch + " cannot share a file; compile once for each";
  if (!isWasm && options.emit == Emit::WasmModule)
    return "a .wasm module is for the architectures wasm32 and wasm32-relaxed";
  if (options.output.empty() || !packageKindOf(options.emit))
    return std::nullopt;
  if (isWasm && !llvm::is_contained({Emit::WasmModule, Emit::StaticLibrary}, options.emit))
    return "for " + arch + " the output is a .wasm module, or a .a library for WASI";
  if (options.emit == Emit::Executable && &platform != &hostArchitecture().platform)
    return "a program is for this machine's processors; for " + arch +
           " write a .so, and run it with that machine's tinyc-run";
  if (!hasRuntimeFor(platform))
    return "this tinyc was built without the runtime for " + arch + "; see docs/install.md";
  return std::nullopt;
}

static bool hasFileEach(const Options &options) {
  const std::optional<PackageKind> kind = packageKindOf(options.emit);
  const std::string header = kind ? companionPathOf(options.output, *kind) : "";
  return !isSameFile(options.reportFile, options.tuningFile) &&
         llvm::none_of(std::array{options.output, header}, [&](const std::string &file) {
           return isSameFile(file, options.reportFile) || isSameFile(file, options.tuningFile);
         });
}

std::optional<std::string> findConflict(const Options &options) {
  const Target target = options.target;
  if (options.precision == Precision::Tf32 && target != Target::Cuda)
    return "the precision tf32 is for the target cuda";
  if (options.precision == Precision::Bf16 && target == Target::Vulkan)
    return "the precision bf16 is for the targets cpu and cuda";
  if (options.emit == Emit::Ptx && target != Target::Cuda)
    return "PTX is for the target cuda";
  if (options.emit == Emit::Spirv && target != Target::Vulkan)
    return "SPIR-V is for the target vulkan";
  if ((options.emit == Emit::Llvm || options.emit == Emit::Assembly) && target != Target::Cpu)
    return "LLVM IR and assembly are for the target cpu; a GPU's code is spirv or ptx";
  for (const std::string &arch : options.archs)
    if (std::optional<std::string> objection = objectionTo(arch, target))
      return objection;
  if (target != Target::Cpu && options.emit == Emit::WasmModule)
    return "a .wasm module is for the target cpu";
  if (auto objection = target == Target::Cpu ? objectionToPlatform(options) : std::nullopt)
    return objection;
  if (options.leavesWeightsOut && !options.weightFiles.empty())
    return "a library cannot both hold a file of weights and leave its weights out";
  if (llvm::any_of(options.weightFiles,
                   [&](auto &file) { return isSameFile(file, options.output); }))
    return "the output would replace the weights";
  if (!hasFileEach(options))
    return "the output, its header, the report and the tuning file need a file each";
  if (!(options.tuneSeconds >= 0 && options.tuneSeconds <= longestTuning))
    return "the time for tuning must be from 0 seconds to a week";
  const bool tunes = options.tuneSeconds > 0 || !options.tuningFile.empty();
  if (tunes && !options.optimize)
    return "tuning is for optimised code";
  if ((tunes || !options.reportFile.empty()) && options.emit == Emit::Mlir)
    return "mlir is written before the passes run, so there is nothing to tune or to report on";
  return std::nullopt;
}

} // namespace tinyc::compiler

// Options that cannot go together are refused before any work is done.

#include "compiler/driver/Driver.h"
#include "compiler/package/Package.h"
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
    return unknown +
           "are native, x86-64, x86-64-v2, x86-64-v3, x86-64-v4, x86-64-v4-bf16 and x86-64-v4-amx";
  }
  return std::nullopt;
}

static bool hasFileEach(const Options &options) {
  const bool isLibrary =
      llvm::is_contained({Emit::SharedLibrary, Emit::Object, Emit::StaticLibrary}, options.emit);
  const std::string header = isLibrary ? headerPathOf(options.output) : "";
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
  if (tunes && (target != Target::Cpu || !options.optimize))
    return "tuning is for optimised code on the target cpu";
  if ((tunes || !options.reportFile.empty()) && options.emit == Emit::Mlir)
    return "mlir is written before the passes run, so there is nothing to tune or to report on";
  return std::nullopt;
}

} // namespace tinyc::compiler

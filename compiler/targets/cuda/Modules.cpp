#include "compiler/targets/cuda/Modules.h"

#include "compiler/targets/cuda/Archs.h"
#include "compiler/targets/cuda/Assembler.h"
#include "compiler/targets/cuda/Backend.h"

#include "mlir/IR/Threading.h"

namespace tinyc::compiler::cuda {

/// Modules are assembled side by side, but each costs a process, and the driver some memory.
static constexpr size_t kernelsPerModule = 32;

/// An assembler may be too old for `arch`. The library works without it, so that is no error.
static void addCubins(MutableArrayRef<Manifest::Module> modules, StringRef assembler, int64_t arch,
                      Location location) {
  std::vector<std::string> cubins(modules.size()), errors(modules.size());
  parallelFor(location.getContext(), 0, modules.size(), [&](size_t index) {
    errors[index] = llvm::toString(
        assemble(assembler, modules[index].code, nameOf(arch)).moveInto(cubins[index]));
  });
  for (const std::string &error : errors)
    if (!error.empty()) {
      emitWarning(location) << error << "; for " << nameOf(arch)
                            << " the driver will assemble the PTX instead";
      return;
    }
  for (auto [module, cubin] : llvm::zip(modules, cubins))
    module.cubins.emplace_back(arch, std::move(cubin));
}

void addModules(Manifest &manifest, ArrayRef<std::string> ptx, ArrayRef<int64_t> archs,
                Location location) {
  manifest.target = Target::Cuda;
  manifest.arch = llvm::join(llvm::map_to_vector(archs, nameOf), ",");
  manifest.archLevel = archs.front();
  for (size_t first = 0; first < ptx.size(); first += kernelsPerModule)
    manifest.modules.push_back({join(ptx.drop_front(first).take_front(kernelsPerModule)), {}});
  for (Manifest::Function &function : manifest.functions)
    for (Manifest::Kernel &kernel : function.kernels)
      kernel.module /= kernelsPerModule;
  if (const std::optional<std::string> assembler = findAssembler())
    for (const int64_t arch : archs)
      addCubins(manifest.modules, *assembler, arch, location);
}

} // namespace tinyc::compiler::cuda

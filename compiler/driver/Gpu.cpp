#include "compiler/driver/Gpu.h"

#include "compiler/driver/Describe.h"
#include "compiler/driver/Plan.h"
#include "compiler/targets/cuda/Archs.h"
#include "compiler/targets/cuda/Backend.h"
#include "compiler/targets/cuda/Modules.h"
#include "compiler/targets/vulkan/Backend.h"
#include "compiler/targets/vulkan/Target.h"

namespace tinyc::compiler {
namespace {

/// Kernels that a back end has still to translate, and their manifest. That counts on one module
/// for each kernel.
struct Kernels {
  std::vector<gpu::Kernel> code;
  Manifest manifest;
};

Manifest::Kernel describeLaunch(const gpu::Launch &launch, const gpu::Kernel &code) {
  Manifest::Kernel kernel;
  SetVector<StringRef> nodes;
  for (const gpu::Run &run : launch.source.runs)
    for (const ListedKernel &member : run) {
      const Manifest::Kernel own = describeKernel(member);
      kernel.flops += own.flops;
      kernel.bytes += own.bytes;
      nodes.insert_range(nodesOf(member.op));
    }
  kernel.nodes = llvm::join(nodes, ", ");
  kernel.loop = launch.source.loop;
  kernel.isBeside = launch.source.isBeside;
  kernel.symbol = code.symbol;
  kernel.module = static_cast<int64_t>(launch.kernel);
  kernel.tasks = code.grid[0] * code.grid[1];
  kernel.grid = {code.grid[0], code.grid[1], 1};
  kernel.block = {code.threads, 1, 1};
  kernel.sharedBytes = code.sharedBytes;
  kernel.arguments = launch.arguments;
  return kernel;
}

FailureOr<Kernels> emitFor(ModuleOp model, const Machine &machine, const gpu::Target &target,
                           const Options &options) {
  const OwningOpRef<ModuleOp> module = plan(model, machine, options);
  if (!module)
    return failure();
  gpu::Code code = gpu::emitKernels(*module, target);
  Manifest manifest = describe(*module, [&](tiny::FunctionOp op, Manifest::Function &function) {
    SmallVector<Operation *> ops;
    for (const gpu::Launch &launch : code.launches[op]) {
      function.kernels.push_back(describeLaunch(launch, code.kernels[launch.kernel]));
      ops.push_back(launch.source.runs.empty() ? nullptr : launch.source.runs[0][0].outermost);
    }
    return ops;
  });
  return Kernels{std::move(code.kernels), std::move(manifest)};
}

FailureOr<std::vector<Program>> compileForVulkan(ModuleOp model, const Options &options) {
  FailureOr<Kernels> kernels =
      emitFor(model, Machine::vulkan(), *vulkan::makeTarget(*model.getContext()), options);
  if (failed(kernels))
    return failure();
  FailureOr<std::vector<std::string>> modules = vulkan::generate(kernels->code);
  if (failed(modules))
    return failure();
  if (options.emit == Emit::Spirv) {
    const FailureOr<std::string> joined = vulkan::join(model.getLoc(), *modules);
    if (failed(joined))
      return failure();
    return std::vector{Program{{}, {*joined}}};
  }
  Program program{std::move(kernels->manifest), {}};
  program.manifest.target = Target::Vulkan;
  program.manifest.arch = Machine::vulkan().arch;
  for (std::string &code : *modules)
    program.manifest.modules.push_back({std::move(code), {}});
  return std::vector{std::move(program)};
}

FailureOr<std::vector<Program>> compileForCuda(ModuleOp model, const Options &options) {
  const SmallVector<int64_t> archs = cuda::archsNamed(options.archs);
  FailureOr<Kernels> kernels =
      emitFor(model, Machine::cuda(options.precision, archs.front()),
              *cuda::makeTarget(*model.getContext()), options);
  if (failed(kernels))
    return failure();
  const FailureOr<std::vector<std::string>> ptx = cuda::generate(kernels->code, archs.front());
  if (failed(ptx))
    return failure();
  if (options.emit == Emit::Ptx)
    return std::vector{Program{{}, {cuda::join(*ptx)}}};
  Program program{std::move(kernels->manifest), {}};
  cuda::addModules(program.manifest, *ptx, archs, model.getLoc());
  return std::vector{std::move(program)};
}

} // namespace

FailureOr<std::vector<Program>> compileForGpu(ModuleOp model, const Options &options) {
  return options.target == Target::Vulkan ? compileForVulkan(model, options)
                                          : compileForCuda(model, options);
}

} // namespace tinyc::compiler

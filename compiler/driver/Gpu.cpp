#include "compiler/driver/Gpu.h"

#include "compiler/driver/Describe.h"
#include "compiler/driver/Plan.h"
#include "compiler/driver/Profile.h"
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
  gpu::Code code;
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

Kernels emitFor(ModuleOp module, const Options &options) {
  MLIRContext &context = *module.getContext();
  const auto target =
      options.target == Target::Vulkan ? vulkan::makeTarget(context) : cuda::makeTarget(context);
  gpu::Code code = gpu::emitKernels(module, *target);
  Manifest manifest = describe(module, [&](tiny::FunctionOp op, Manifest::Function &function) {
    SmallVector<Operation *> ops;
    for (const gpu::Launch &launch : code.launches[op]) {
      function.kernels.push_back(describeLaunch(launch, code.kernels[launch.kernel]));
      ops.push_back(launch.source.runs.empty() ? nullptr : launch.source.runs[0][0].outermost);
    }
    return ops;
  });
  return {std::move(code), std::move(manifest)};
}

FailureOr<Program> generateSpirv(Kernels &kernels, Location location, const Options &options) {
  FailureOr<std::vector<std::string>> modules = vulkan::generate(kernels.code.kernels);
  if (failed(modules))
    return failure();
  if (options.emit == Emit::Spirv) {
    const FailureOr<std::string> joined = vulkan::join(location, *modules);
    if (failed(joined))
      return failure();
    return Program{{}, {*joined}};
  }
  Program program{std::move(kernels.manifest), {}};
  program.manifest.target = Target::Vulkan;
  program.manifest.arch = Machine::vulkan().arch;
  for (std::string &code : *modules)
    program.manifest.modules.push_back({std::move(code), {}});
  return program;
}

FailureOr<Program> generatePtx(Kernels &kernels, Location location, const Options &options) {
  const SmallVector<int64_t> archs = cuda::archsNamed(options.archs);
  const FailureOr<std::vector<std::string>> ptx =
      cuda::generate(kernels.code.kernels, archs.front());
  if (failed(ptx))
    return failure();
  if (options.emit == Emit::Ptx)
    return Program{{}, {cuda::join(*ptx)}};
  Program program{std::move(kernels.manifest), {}};
  cuda::addModules(program.manifest, *ptx, archs, location);
  return program;
}

FailureOr<Program> generate(Kernels &kernels, Location location, const Options &options) {
  return (options.target == Target::Vulkan ? generateSpirv : generatePtx)(kernels, location,
                                                                          options);
}

llvm::Expected<tune::Timings> runTrial(ModuleOp module, Options options) {
  options.emit = Emit::SharedLibrary;
  Kernels kernels = emitFor(module, options);
  const FailureOr<Program> program = generate(kernels, module.getLoc(), options);
  if (failed(program))
    return llvm::createStringError("it did not compile");
  llvm::Expected<Profile> profile = profileOnce(*program);
  if (!profile)
    return profile.takeError();
  tune::Timings trial;
  trial.results = std::move(profile->results);
  for (tiny::FunctionOp function : functionsOf(module, /*distributed=*/false))
    for (auto [launch, seconds] : llvm::zip(kernels.code.launches[function],
                                            profile->seconds[stringifyEnum(function.getKind())]))
      if (!launch.source.runs.empty())
        trial.seconds[launch.source.runs[0][0].op] = seconds;
  return trial;
}

} // namespace

FailureOr<std::vector<Program>> compileForGpu(ModuleOp model, const Options &options) {
  const Machine machine =
      options.target == Target::Vulkan
          ? Machine::vulkan()
          : Machine::cuda(options.precision, cuda::archsNamed(options.archs).front());
  const OwningOpRef<ModuleOp> module =
      plan(model, machine, options, [&](ModuleOp planned) { return runTrial(planned, options); });
  if (!module)
    return failure();
  Kernels kernels = emitFor(*module, options);
  FailureOr<Program> program = generate(kernels, model.getLoc(), options);
  if (failed(program))
    return failure();
  return std::vector{std::move(*program)};
}

} // namespace tinyc::compiler

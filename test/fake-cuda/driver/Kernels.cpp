// The entry points that load modules and launch their kernels.

#include "Settings.h"
#include "driver/Call.h"
#include "driver/Limits.h"
#include "machine/Launch.h"

#include <cstring>

namespace fake_cuda {
namespace {

void writeErrorLog(const char *text, unsigned count, const int *options, void **values) {
  enum { ErrorLog = 5, ErrorLogBytes = 6 };
  char *log = nullptr;
  size_t size = 0;
  for (unsigned i = 0; i < count; ++i) {
    if (options[i] == ErrorLog)
      log = static_cast<char *>(values[i]);
    else if (options[i] == ErrorLogBytes)
      size = unsigned(reinterpret_cast<uintptr_t>(values[i]));
  }
  if (log)
    std::snprintf(log, size, "%s", text);
}

void checkShape(const Launch &launch, const Function &function) {
  const Kernel &kernel = *launch.kernel;
  auto refuse = [&](const auto &...parts) {
    fail(Result::InvalidValue, "kernel ", kernel.name, ": ", parts...);
  };
  for (int axis = 0; axis < 3; ++axis) {
    if (launch.grid[axis] < 1 || launch.grid[axis] > limits::grid[axis])
      refuse("the grid has ", launch.grid[axis], " blocks along ", "xyz"[axis]);
    if (launch.block[axis] < 1 || launch.block[axis] > limits::block[axis])
      refuse("a block has ", launch.block[axis], " threads along ", "xyz"[axis]);
  }
  uint32_t threads = launch.block[0] * launch.block[1] * launch.block[2];
  if (threads > kernel.maxThreads)
    refuse("a block has ", threads, " threads, and may have ", kernel.maxThreads);
  if (kernel.requiredBlock[0] != 0 && launch.block != kernel.requiredBlock)
    refuse("the block is not as .reqntid demands");
  if (launch.dynamicSharedBytes > function.maxDynamicSharedBytes)
    refuse(launch.dynamicSharedBytes, " bytes of dynamic shared memory are wanted, and ",
           function.maxDynamicSharedBytes, " are allowed");
}

std::vector<std::byte> packParameters(const Kernel &kernel, void **values) {
  std::vector<std::byte> packed(kernel.bytesOf(Space::Param));
  for (const Variable &variable : kernel.variables)
    if (variable.space == Space::Param)
      std::memcpy(&packed[variable.offset], output(values++), variable.size);
  return packed;
}

/// `CUDA_KERNEL_NODE_PARAMS_v1`
struct Request {
  Function *function;
  std::array<uint32_t, 3> grid, block;
  uint32_t sharedBytes;
  void **parameters, **extra;
};

Work workFor(const Request &request, Context &context) {
  if (request.extra)
    fail(Result::NotSupported, "parameters must come as kernelParams");
  const Function &function = *context.functions[request.function];
  Launch launch = {function.kernel, request.grid, request.block, request.sharedBytes,
                   packParameters(*function.kernel, request.parameters)};
  checkShape(launch, function);
  return [launch, module = function.module, &context] {
    if (module.expired())
      fail(Result::LaunchFailed, "a graph's kernel, whose module has been unloaded");
    run(launch, context.memory);
  };
}

} // namespace

FAKE_CUDA_ENTRY cuModuleLoadDataEx(Module **module, const char *image, unsigned optionCount,
                                   int *options, void **values) {
  return callInContext(__func__, [&](Context &context) {
    if (std::strncmp(&output(image), "\177ELF", 4) == 0)
      fail(Result::NoBinaryForGpu);
    try {
      output(module) = context.modules.add(loadModule(image, context.memory));
    } catch (const Failure &failure) {
      writeErrorLog(failure.what(), optionCount, options, values);
      throw;
    }
  });
}

FAKE_CUDA_ENTRY cuModuleUnload(Module *module) {
  return callToRelease(__func__, [&](Context &context) {
    context.waitForAll();
    releaseVariables(*context.modules[module], context.memory);
    context.modules.remove(module);
    std::erase_if(context.functions.objects,
                  [](const auto &entry) { return entry.second->module.expired(); });
  });
}

FAKE_CUDA_ENTRY cuModuleGetFunction(Function **function, Module *handle, const char *name) {
  return callInContext(__func__, [&](Context &context) {
    const std::shared_ptr<Module> &module = context.modules[handle];
    auto found = module->kernels.find(&output(name));
    if (found == module->kernels.end())
      fail(Result::NotFound, "the module has no kernel '", name, "'");
    const Kernel *kernel = &found->second;
    for (const auto &[known, object] : context.functions.objects)
      if (object->kernel == kernel)
        return void(output(function) = object.get());
    uint32_t dynamicBytes = limits::sharedBytes - kernel->bytesOf(Space::Shared);
    output(function) =
        context.functions.add(std::make_shared<Function>(Function{module, kernel, dynamicBytes}));
  });
}

FAKE_CUDA_ENTRY cuFuncSetAttribute(Function *handle, int attribute, int value) {
  return callInContext(__func__, [&](Context &context) {
    constexpr int maxDynamicSharedBytes = 8;
    Function &function = *context.functions[handle];
    if (attribute != maxDynamicSharedBytes)
      fail(Result::InvalidValue, "unknown attribute ", attribute);
    uint32_t most = settings().sharedBytesOptIn() - function.kernel->bytesOf(Space::Shared);
    if (uint32_t(value) > most)
      fail(Result::InvalidValue, value, " bytes of shared memory are wanted, of ", most);
    function.maxDynamicSharedBytes = value;
  });
}

FAKE_CUDA_ENTRY cuLaunchKernel(Function *handle, unsigned gridX, unsigned gridY, unsigned gridZ,
                               unsigned blockX, unsigned blockY, unsigned blockZ,
                               unsigned sharedBytes, Stream *stream, void **parameters,
                               void **extra) {
  return callInContext(__func__, [&](Context &context) {
    const Request request{
        handle, {gridX, gridY, gridZ}, {blockX, blockY, blockZ}, sharedBytes, parameters, extra};
    context.streams[stream]->enqueue(workFor(request, context));
  });
}

FAKE_CUDA_ENTRY cuGraphAddKernelNode(const Node **node, Graph *handle,
                                     const Node *const *dependencies, size_t count,
                                     const Request *request) {
  return callInContext(__func__, [&](Context &context) {
    Graph &graph = *context.graphs[handle];
    Node added{workFor(output(request), context), {dependencies, dependencies + count}};
    for (const Node *other : added.dependencies)
      if (std::none_of(graph.rbegin(), graph.rend(), [&](auto &own) { return own.get() == other; }))
        fail(Result::InvalidValue, "a dependency is no node of the graph");
    output(node) = graph.emplace_back(std::make_shared<Node>(std::move(added))).get();
  });
}

} // namespace fake_cuda

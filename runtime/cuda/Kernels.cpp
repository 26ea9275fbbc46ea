#include "runtime/cuda/Kernels.h"

#include <algorithm>

namespace tinyc::runtime::cuda {

/// A cubin runs on its own architecture and on later minor versions of it. If none loads, the
/// driver compiles the PTX: drivers refuse a newer toolkit's cubin with all kinds of codes.
tinyc_status Kernels::loadModule(const abi::Module &source, int64_t arch, Module &module) {
  char log[512] = "";
  const auto attempt = [&](const char *image) {
    log[0] = '\0';
    int options[] = {jitErrorLog, jitErrorLogBytes};
    // NOLINTNEXTLINE(performance-no-int-to-ptr)
    void *values[] = {log, reinterpret_cast<void *>(sizeof log - 1)};
    return driver.cuModuleLoadDataEx(&module, image, 2, options, values);
  };
  Result result = noBinaryForGpu;
  const auto isUnsuitable = [&] { return result != success && result != outOfMemory; };
  for (const abi::Cubin &cubin : source.cubins)
    if (isUnsuitable() && cubin.arch / 10 == arch / 10 && cubin.arch <= arch)
      result = attempt(cubin.code);
  if (isUnsuitable())
    result = attempt(source.code);
  if (result == unsupportedPtxVersion)
    return driver.failAsTooOld("it cannot read the model's version of PTX");
  if (result == noPtxCompiler || result == ptxCompilerDisabled)
    return driver.error.fail(
        TINYC_ERROR_UNSUPPORTED,
        "the driver's PTX compiler is %s; compile the model with --arch sm_%jd "
        "where ptxas is installed",
        result == noPtxCompiler ? "missing" : "disabled", arch);
  if (const tinyc_status status = driver.check(result, "cuModuleLoadDataEx"))
    return driver.error.fail(status, "%s%s%s", driver.error.message(), log[0] ? ": " : "", log);
  return TINYC_OK;
}

tinyc_status Kernels::load(int64_t arch) {
  if (!modules.resize(code.modules.count) || !functions.resize(code.entryPoints.count) ||
      !graphs.resize(code.segmentCount))
    return driver.error.outOfMemory();
  // Some modules are only for the other way to train: alone, or on several ranks.
  for (int64_t i = 0; i < functions.size(); ++i) {
    const abi::EntryPoint &entry = code.entryPoints[i];
    if (!modules[entry.module])
      TINYC_TRY(loadModule(code.modules[entry.module], arch, modules[entry.module]));
    TINYC_TRY(TINYC_CUDA(cuModuleGetFunction, &functions[i], modules[entry.module], entry.symbol));
    if (entry.sharedBytes)
      TINYC_TRY(TINYC_CUDA(cuFuncSetAttribute, functions[i], maxDynamicSharedBytes,
                           static_cast<int>(entry.sharedBytes)));
  }
  return TINYC_OK;
}

void Kernels::unload() {
  forEachMade(graphs, driver.cuGraphExecDestroy);
  forEachMade(modules, driver.cuModuleUnload);
}

tinyc_status Kernels::launch(const abi::Launch &launch, uint64_t tables, Stream stream) {
  const abi::EntryPoint &entry = code.entryPoints[launch.entryPoint];
  uint64_t table = tableOf(launch, tables);
  void *parameters[] = {&table};
  return TINYC_CUDA(cuLaunchKernel, functions[launch.entryPoint], launch.grid[0], launch.grid[1],
                    launch.grid[2], entry.block[0], entry.block[1], entry.block[2],
                    entry.sharedBytes, stream, parameters, nullptr);
}

/// Each launch depends on all those of the wave before its own.
tinyc_status Kernels::addNodes(abi::List<abi::Launch> launches, uint64_t tables, Graph graph) {
  Buffer<Node> nodes;
  int64_t previousWave = 0, wave = 0;
  return abi::runInOrder(launches, 0, launches.count, [&](int64_t i) {
    const abi::Launch &launch = launches[i];
    if (!launch.isBeside)
      previousWave = std::exchange(wave, nodes.size());
    const abi::EntryPoint &entry = code.entryPoints[launch.entryPoint];
    uint64_t table = tableOf(launch, tables);
    void *parameters[] = {&table};
    KernelNode kernel{.function = functions[launch.entryPoint],
                      .sharedBytes = static_cast<unsigned>(entry.sharedBytes),
                      .parameters = parameters};
    std::copy_n(launch.grid, 3, kernel.grid);
    std::copy_n(entry.block, 3, kernel.block);
    Node node = nullptr;
    const Node *awaited = wave > previousWave ? &nodes[previousWave] : nullptr;
    TINYC_TRY(
        TINYC_CUDA(cuGraphAddKernelNode, &node, graph, awaited, wave - previousWave, &kernel));
    return nodes.push(node) ? TINYC_OK : driver.error.outOfMemory();
  });
}

tinyc_status Kernels::run(int64_t segment, abi::List<abi::Launch> launches, uint64_t tables,
                          Stream stream) {
  GraphExec &executable = graphs[segment];
  if (!executable) {
    Graph graph = nullptr;
    TINYC_TRY(TINYC_CUDA(cuGraphCreate, &graph, 0));
    tinyc_status status = addNodes(launches, tables, graph);
    status = status ? status : TINYC_CUDA(cuGraphInstantiateWithFlags, &executable, graph, 0);
    const Result destroyed = driver.cuGraphDestroy(graph);
    TINYC_TRY(status ? status : driver.check(destroyed, "cuGraphDestroy"));
  }
  return TINYC_CUDA(cuGraphLaunch, executable, stream);
}

} // namespace tinyc::runtime::cuda

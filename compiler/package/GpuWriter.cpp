#include "compiler/package/GpuWriter.h"

namespace tinyc::compiler {

static bool isLogged(const Manifest::Result &result) {
  using enum mlir::tiny::ResultRole;
  return result.role != Output && result.role != Moments;
}

Manifest::Function withLoggedResults(Manifest::Function function) {
  int64_t offset = 0;
  for (Manifest::Result &result : llvm::make_filter_range(function.results, isLogged))
    result.offset = std::exchange(offset, offset + sizeof(float));
  return function;
}

int64_t GpuWriter::entryPointOf(const Manifest::Kernel &kernel) {
  const auto [known, isNew] =
      entryNumbers.try_emplace({kernel.module, kernel.symbol}, entryPoints.size());
  if (isNew) {
    Record<abi::EntryPoint> &entry = entryPoints.emplace_back();
    entry->module = kernel.module;
    entry.link(entry->symbol, object.text(kernel.symbol));
    llvm::copy(kernel.block, entry->block);
    entry->sharedBytes = kernel.sharedBytes;
  }
  return known->second;
}

Address GpuWriter::routine(const Manifest::Function &function) {
  Record<abi::Routine> routine;
  routine->firstSegment = segmentCount;
  segmentCount += 1 + std::ssize(function.exchanges);
  routine->firstArgument = arguments.size();
  routine->logged = llvm::count_if(function.results, isLogged);

  std::vector<Record<abi::Launch>> launches(function.kernels.size());
  for (auto [kernel, launch] : llvm::zip(function.kernels, launches)) {
    launch->entryPoint = entryPointOf(kernel);
    llvm::copy(kernel.grid, launch->grid);
    launch->loop = kernel.loop;
    launch->isBeside = kernel.isBeside;
    launch->firstArgument = arguments.size();
    for (const Manifest::Argument &source : kernel.arguments) {
      Record<abi::Argument> &argument = arguments.emplace_back();
      argument->space = source.space;
      argument->extent = {source.offset, source.bytes};
    }
  }
  object.link(routine, routine->launches, launches);
  routine->argumentCount = arguments.size() - routine->firstArgument;
  return object.add(routine);
}

Record<abi::Module> GpuWriter::describe(const Manifest::Module &source) {
  Record<abi::Module> module;
  module.link(module->code, object.bytes(source.code + '\0', alignof(uint64_t)));
  module->bytes = source.code.size();

  auto sorted = source.cubins;
  llvm::sort(sorted, std::greater<>());
  std::vector<Record<abi::Cubin>> cubins(sorted.size());
  for (auto [binary, cubin] : llvm::zip(sorted, cubins)) {
    cubin->arch = binary.first;
    cubin.link(cubin->code, object.bytes(binary.second, abi::alignment));
  }
  object.link(module, module->cubins, cubins);
  return module;
}

Address GpuWriter::program(llvm::ArrayRef<Address> functions) {
  std::vector<Record<abi::Module>> modules;
  modules.reserve(manifest.modules.size());
  for (const Manifest::Module &module : manifest.modules)
    modules.push_back(describe(module));

  Record<abi::GpuProgram> program;
  object.link(program, program->modules, modules);
  object.link(program, program->entryPoints, entryPoints);
  object.link(program, program->arguments, arguments);
  object.link(program, program->functions, functions);
  program->segmentCount = segmentCount;
  return object.add(program);
}

} // namespace tinyc::compiler

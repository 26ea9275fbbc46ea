#include "compiler/targets/gpu/emit/Bundles.h"

#include "compiler/memory/Signature.h"
#include "compiler/targets/common/RuntimePlace.h"
#include "compiler/targets/gpu/Schedule.h"

using namespace mlir::kernel;

namespace tinyc::compiler::gpu {
namespace {

/// Equal for nests that have the same code. That has the offsets into the control block in it.
Attribute codeOf(NestOp nest) {
  SmallVector<int64_t> numbers = {writesState(nest)};
  for (Value tensor : operandsOf(nest)) {
    const auto [space, offset] = runtimePlaceOf(tensor);
    numbers.push_back(space == abi::ControlBlock ? offset : -1);
  }
  mlir::Builder b(nest.getContext());
  return b.getArrayAttr(
      {signatureOf(nest), nest->getAttr(MapReduce::name), b.getDenseI64ArrayAttr(numbers)});
}

void addWave(ArrayRef<ListedKernel> wave, SmallVector<Bundle> &bundles) {
  // A kernel has the registers of its hungriest run, and takes longer to compile with each.
  constexpr size_t mostRuns = 16;
  const size_t first = bundles.size();
  llvm::MapVector<Attribute, Run> runs;
  for (const ListedKernel &listed : wave) {
    auto nest = dyn_cast<NestOp>(listed.op);
    if (nest && nest->hasAttr(MapReduce::name) && !isContraction(nest))
      runs[codeOf(nest)].push_back(listed);
    else
      bundles.push_back({{{listed}}});
  }
  for (auto [index, run] : llvm::enumerate(llvm::make_second_range(runs)))
    (index % mostRuns == 0 ? bundles.emplace_back() : bundles.back()).runs.push_back(run);
  for (Bundle &bundle : llvm::drop_begin(bundles, first + 1))
    bundle.isBeside = true;
}

} // namespace

SmallVector<Bundle> bundlesOf(tiny::FunctionOp function) {
  const SmallVector<ListedKernel> kernels = listKernels(function);
  SmallVector<Bundle> bundles;
  // The first bundle of each kernel that starts a wave, as those at a loop's two ends do.
  std::vector<int64_t> starts(kernels.size() + 1);
  for (size_t first = 0, end = 0; first < kernels.size(); first = end) {
    for (++end; end < kernels.size() && kernels[end].op->hasAttr(besideName);)
      ++end;
    addWave(ArrayRef(kernels).slice(first, end - first), bundles);
    starts[end] = std::ssize(bundles);
  }
  for (auto [index, listed] : llvm::enumerate(kernels))
    if (listed.loop.count)
      bundles[starts[index]].loop = {starts[index + listed.loop.kernels] - starts[index],
                                     listed.loop.count};
  return bundles;
}

} // namespace tinyc::compiler::gpu

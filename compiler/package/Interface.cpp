#include "compiler/package/Interface.h"

#include "runtime/Abi.h"
#include "runtime/support/Element.h"

using mlir::tiny::FunctionKind;
using mlir::tiny::ResultRole;

namespace tinyc::compiler {
namespace {

int64_t aligned(int64_t bytes) { return llvm::alignTo(bytes, abi::alignment); }

std::vector<const Manifest::Function *> functionsOf(const Manifest &manifest, bool distributed) {
  std::vector<const Manifest::Function *> functions;
  for (const Manifest::Function &function : manifest.functions)
    if (distributed ? function.runsDistributed : function.runsAlone)
      functions.push_back(&function);
  return functions;
}

const Manifest::Function *find(llvm::ArrayRef<const Manifest::Function *> functions,
                               FunctionKind kind, std::optional<ResultRole> giving = {}) {
  for (const Manifest::Function *function : functions)
    if (function->kind == kind && (!giving || !resultsOf(*function, *giving).empty()))
      return function;
  return nullptr;
}

int64_t extentOf(const Manifest::State &state) {
  int64_t last = 0;
  for (auto [size, stride] : llvm::zip_equal(state.shape, state.strides))
    last += (size - 1) * stride;
  return (last + 1) * (state.isBf16 ? 2 : runtime::elementBytes(state.dtype));
}

} // namespace

int64_t elementCount(const Manifest::Tensor &tensor) { return llvm::product_of(tensor.shape); }

int64_t denseBytes(const Manifest::Tensor &tensor) {
  return elementCount(tensor) * runtime::elementBytes(tensor.dtype);
}

Interface::Interface(const Manifest &manifest, bool distributed)
    : functions(functionsOf(manifest, distributed)), init(find(functions, FunctionKind::Init)),
      count(find(functions, FunctionKind::Count)), step(find(functions, FunctionKind::Step)),
      update(find(functions, FunctionKind::Update)),
      evaluate(find(functions, FunctionKind::Evaluate, ResultRole::Loss)),
      predict(find(functions, FunctionKind::Predict, ResultRole::Output)) {
  for (const Manifest::Tensor &input : manifest.inputs)
    inputs.push_back({input, /*perRow=*/true});
  const auto addUse = [&](const Manifest::Function *function, tinyc_use use) {
    if (!function)
      return;
    uses |= use;
    for (const int64_t input : function->inputs)
      inputs[input].uses |= use;
  };
  addUse(step, TINYC_USE_TRAIN);
  addUse(evaluate, TINYC_USE_EVALUATE);
  addUse(predict, TINYC_USE_PREDICT);
  for (const Manifest::Function &function : manifest.functions)
    if (step && function.kind == FunctionKind::Moments)
      addUse(&function, TINYC_USE_TRAIN);

  if (predict) {
    for (const Manifest::Result &result : resultsOf(*predict, ResultRole::Output)) {
      outputs.push_back({result, result.perRow != 0});
      if (result.perRow)
        outputs.back().shape[0] = result.perRow;
    }
  }
  if (const Manifest::Function *reporting = step ? step : evaluate)
    for (const Manifest::Result &result : resultsOf(*reporting, ResultRole::Metric))
      metrics.push_back(result.name);
  if (const Manifest::Function *inference = evaluate ? evaluate : predict)
    evalBatch = inference->batch;
  batch = step ? step->batch : evalBatch;
  if (step) {
    stepRows = batch * manifest.accumulate;
    optimizerGroups = llvm::range_size(resultsOf(update ? *update : *step, ResultRole::Rate));
  }

  stateBytes = aligned(manifest.stateBytes);
  for (const Manifest::State &state : manifest.state) {
    const bool needsBackup =
        update && state.kind == mlir::tiny::StateKind::Buffer && state.isTrained;
    stateExtents.push_back(extentOf(state));
    backupOffsets.push_back(needsBackup ? stateBytes : 0);
    stateBytes += needsBackup ? aligned(stateExtents.back()) : 0;
  }
  for (const Manifest::Function *function : functions) {
    workspaceBytes = std::max(workspaceBytes, aligned(function->workspaceBytes));
    scratchBytesPerThread =
        std::max(scratchBytesPerThread, aligned(function->scratchBytesPerThread));
  }
  arenaBytes = stateBytes + workspaceBytes + abi::alignment;
}

} // namespace tinyc::compiler

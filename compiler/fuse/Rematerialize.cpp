// A normalised activation, or the transformed input of a Winograd convolution, follows at little
// cost from tensors that are kept anyway. The backward pass gets a copy of its nest, and the
// original dies early.

#include "compiler/nest/Costs.h"
#include "compiler/nest/Dataflow.h"
#include "compiler/nest/Editing.h"

using namespace mlir::kernel;

namespace tinyc::compiler {

static constexpr int64_t worthwhileBytes = 1 << 20;
static constexpr double mostCostPerElement = 14;

LogicalResult rematerialize(tiny::FunctionOp function, const Settings &) {
  auto isLate = [](Operation *op) { return !tiny::isForward(kernelOf(op)); };
  DenseSet<Value> kept;
  // Backwards, since each copy makes its operand a tensor that the backward pass reads.
  for (const auto nests = opsOf<NestOp>(function); NestOp nest : llvm::reverse(nests)) {
    if (nest.getNumResults() != 1 || !isElementwise(nest) || isLate(nest))
      continue;
    Value result = nest.getResult(0);
    const int64_t bytes = bytesOf(result.getType());
    const double cost = bodyCostOf(nest) * productOf(nest.getParallel()) / tiny::sizeOf(result);
    if (bytes < worthwhileBytes || cost > mostCostPerElement || isPinned(result) ||
        kept.contains(result) || !isKeptForBackward(result) ||
        llvm::all_of(result.getUsers(), isLate))
      continue;

    auto large = llvm::filter_to_vector(operandsOf(nest), [&](Value tensor) {
      return !tiny::tensorType(tensor).hasStaticShape() || 16 * bytesOf(tensor.getType()) > bytes;
    });
    auto costsLittleToKeep = [&](Value tensor) {
      return tiny::tensorType(tensor).hasStaticShape() &&
             (isKeptForBackward(tensor) ||
              (large.size() == 1 && 3 * bytesOf(tensor.getType()) <= 2 * bytes));
    };
    if (large.empty() || large.size() > 2 || !llvm::all_of(large, costsLittleToKeep))
      continue;
    // Or else a chain of residual sums would be recomputed from its start.
    if (large.size() == 2)
      kept.insert_range(large);
    recomputeForBackward(nest);
  }
  return success();
}

} // namespace tinyc::compiler

#include "compiler/nest/Scores.h"

#include "compiler/nest/Dataflow.h"

using namespace mlir::kernel;

namespace tinyc::compiler {

static bool pairsActivations(NestOp nest, const DenseSet<Value> &activations) {
  constexpr int64_t leastScores = 1 << 18, leastGrowth = 2;
  const int64_t scores = productOf(nest.getParallel());
  if (!isContraction(nest) || scores < leastScores)
    return false;
  const Variation variation(nest);
  DotOp dot = dotOf(nest);
  return llvm::all_of(std::array<Value, 2>{dot.getLhs(), dot.getRhs()}, [&](Value factor) {
    auto load = factor.getDefiningOp<LoadOp>();
    int64_t elements = 1;
    for (auto [loop, extent] : llvm::enumerate(nest.getExtents()))
      elements *= variation.varies(factor, loop) ? extent : 1;
    return load && activations.contains(load.getTensor()) && leastGrowth * elements <= scores;
  });
}

static SetVector<Value> linkedTo(NestOp product) {
  const ArrayRef<int64_t> shape = tiny::shapeOf(product.getResult(0));
  SetVector<Value> tensors;
  auto addTensorsOf = [&](Operation *op) {
    if (!isa<NestOp>(op))
      return;
    for (const Access &access : accessesOf(cast<NestOp>(op)))
      // A causal mask reads nothing, and every layer shares it.
      if (auto producer = access.tensor.getDefiningOp<NestOp>();
          producer && tiny::shapeOf(access.tensor) == shape && !operandsOf(producer).empty())
        tensors.insert(access.tensor);
  };
  addTensorsOf(product);
  for (size_t next = 0; next < tensors.size(); ++next) {
    Value tensor = tensors[next];
    addTensorsOf(tensor.getDefiningOp());
    for (Operation *user : tensor.getUsers())
      addTensorsOf(user->getParentOp());
  }
  return tensors;
}

SmallVector<Scores> findScores(tiny::FunctionOp function) {
  const DenseSet<Value> activations = activationsOf(function);
  SmallVector<Scores> found;
  DenseSet<Value> taken;
  for (auto nest : function.getOps<NestOp>())
    if (!taken.contains(nest.getResult(0)) && pairsActivations(nest, activations))
      if (SetVector<Value> tensors = linkedTo(nest); tensors.contains(nest.getResult(0))) {
        taken.insert_range(tensors);
        found.push_back({nest, std::move(tensors)});
      }
  return found;
}

} // namespace tinyc::compiler

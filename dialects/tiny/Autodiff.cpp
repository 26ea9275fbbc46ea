#include "dialects/tiny/Autodiff.h"

#include "dialects/tiny/Locations.h"

using namespace mlir;
using namespace mlir::tiny;

static Location gradientLocation(Operation *op) {
  Location location = op->getLoc();
  if (const StringRef node = nodeAt(location); !node.empty())
    location = NameLoc::get(StringAttr::get(op->getContext(), "grad(" + node + ")"), location);
  return inPhase(location, Phase::Backward);
}

FailureOr<SmallVector<Value>> tiny::backpropagate(GraphBuilder &b, ArrayRef<Operation *> ops,
                                                  ArrayRef<Seed> seeds, ArrayRef<Value> wrt) {
  DenseSet<Value> active(llvm::from_range, wrt);
  auto isActive = [&](Value value) { return active.contains(value); };
  SmallVector<Operation *> tape;
  for (Operation *op : ops)
    if (!op->hasTrait<OpTrait::NoGradient>() && llvm::any_of(op->getOperands(), isActive)) {
      tape.push_back(op);
      for (Value result : op->getResults())
        if (elementOf(result).isF32())
          active.insert(result);
    }

  DenseMap<Value, Value> gradients;
  auto gradientOf = [&](Value value) { return gradients.lookup(value); };
  auto accumulate = [&](Value value, Value part) {
    Value &sum = gradients[value];
    sum = sum ? b.add(sum, part) : part;
  };
  for (auto [value, gradient] : seeds)
    accumulate(value, gradient);

  const Location location = b.getLoc();
  for (Operation *op : llvm::reverse(tape)) {
    const auto arriving = llvm::map_to_vector(op->getResults(), gradientOf);
    if (llvm::count(arriving, Value()) == std::ssize(arriving))
      continue;
    auto differentiable = dyn_cast<VjpOpInterface>(op);
    if (!differentiable)
      return op->emitOpError("has no derivative");
    b.setLoc(gradientLocation(op));
    const FailureOr<SmallVector<Value>> parts =
        differentiable.vjps(b, arriving, llvm::map_to_vector(op->getOperands(), isActive));
    if (failed(parts))
      return failure();
    for (auto [operand, part] : llvm::zip(op->getOperands(), *parts))
      if (part)
        accumulate(operand, part);
  }
  b.setLoc(location);
  return llvm::map_to_vector(wrt, gradientOf);
}

// The scores of every token for every word of a vocabulary outweigh the rest of a model. But each
// token's loss, and its share of the gradients, needs only its own scores. So a loop takes a chunk
// of the tokens through the product, the softmax and both gradients, and the scores never exist
// whole. Nothing is computed twice, since this runs after autodiff.

#include "compiler/graph/Narrowing.h"
#include "dialects/tiny/Scan.h"

using namespace mlir::tiny;

namespace tinyc::compiler {
namespace {

/// Each chunk reads the weight again, which these many rows pay for.
constexpr int64_t fewestRows = 512;
constexpr int64_t fewestScores = 1 << 23, leastGrowth = 8;

/// What follows from a product.
struct Logits {
  explicit Logits(ContractOp product) : product(product) {
    dependents.insert(product);
    DenseSet<Value> scores = {product};
    for (Operation *op = product->getNextNode(); op; op = op->getNextNode()) {
      // Updates find their gradients by order, so they must stay behind the loop too.
      if (isa<StepGradientOp, OptimizeOp>(op) ||
          llvm::any_of(op->getOperands(), [&](Value x) { return dependsOnIt(x); }))
        dependents.insert(op);
      if (llvm::none_of(op->getOperands(), [&](Value x) { return scores.contains(x); }))
        continue;
      if (op->getNumResults() != 1 || isa<ContractOp>(op) || !isLarge(op->getResult(0))) {
        exits.push_back(op);
        continue;
      }
      scores.insert(op->getResult(0));
      passes.push_back(op);
    }
  }

  bool dependsOnIt(Value x) const { return dependents.contains(x.getDefiningOp()); }
  bool isLarge(Value x) const { return 2 * sizeOf(x) >= sizeOf(product); }

  Value product;
  DenseSet<Operation *> dependents;
  /// The ops that make scores of scores, and those that make something else of them.
  SmallVector<Operation *> passes, exits;
};

/// Decides the axis that each tensor is cut along.
class Plan {
public:
  Plan(const Logits &logits, int64_t chunks) : logits(logits), chunks(chunks) {}

  LogicalResult cutAlong(int64_t axis) {
    if (failed(require(logits.product, axis)))
      return failure();
    for (Operation *op : logits.passes)
      if (failed(follow(op)))
        return failure();
    return success(llvm::all_of(logits.exits, [&](Operation *op) {
      return isa<ReduceOp, ContractOp>(op) && (succeeded(follow(op)) || succeeded(addUp(op)));
    }));
  }

  const Logits &logits;
  const int64_t chunks;
  DenseMap<Value, int64_t> axes;
  /// The ops that go into the loop.
  DenseMap<Operation *, OperandAxes> members;

private:
  std::optional<OperandAxes> operandAxes(Operation *op, int64_t axis) const {
    if (isa<BatchAxisOp, WholeBatchesOp>(op))
      return OperandAxes{axis};
    auto reshape = dyn_cast<ReshapeOp>(op);
    if (!reshape)
      return op->getNumResults() == 1 ? operandAxesOf(op, axis) : std::nullopt;
    ArrayRef<int64_t> from = shapeOf(reshape.getInput());
    for (const int64_t own : llvm::seq(std::ssize(from)))
      if (productOf(from.take_front(own)) == productOf(shapeOf(reshape).take_front(axis)) &&
          from[own] % chunks == 0)
        return OperandAxes{own};
    return std::nullopt;
  }

  LogicalResult admit(Operation *op, const OperandAxes &operands) {
    members[op] = operands;
    return success(llvm::all_of(llvm::zip(op->getOperands(), operands), [&](auto pair) {
      auto [operand, axis] = pair;
      return axis ? succeeded(require(operand, *axis)) : !logits.dependsOnIt(operand);
    }));
  }

  /// What neither needs the scores nor is as large, as one-hot targets are, is cut outside the
  /// loop.
  LogicalResult require(Value x, int64_t axis) {
    Operation *op = x.getDefiningOp();
    const bool isWanted =
        logits.dependsOnIt(x) || logits.isLarge(x) ||
        llvm::any_of(op->getOperands(), [&](Value y) { return logits.isLarge(y); });
    if (!isWanted || (isa<ContractOp>(op) && !logits.dependsOnIt(x)))
      return success();
    if (auto [known, isNew] = axes.try_emplace(x, axis); !isNew)
      return success(known->second == axis);
    const std::optional<OperandAxes> operands = operandAxes(op, axis);
    return operands ? admit(op, *operands) : success(!logits.dependsOnIt(x));
  }

  bool agrees(Operation *op, const std::optional<OperandAxes> &operands) const {
    return operands && llvm::all_of(llvm::zip(op->getOperands(), *operands), [&](auto pair) {
             auto [operand, axis] = pair;
             return !logits.dependsOnIt(operand) || !axes.contains(operand) ||
                    axis == axes.at(operand);
           });
  }

  /// Finds the axis of `op`'s result that the cut of its operands leads to.
  LogicalResult follow(Operation *op) {
    for (auto [axis, size] : llvm::enumerate(shapeOf(op->getResult(0))))
      if (size % chunks == 0 && agrees(op, operandAxes(op, axis)))
        return require(op->getResult(0), axis);
    return failure();
  }

  /// For a sum over the rows, such as the weight's gradient.
  LogicalResult addUp(Operation *op) {
    if (axes.contains(op->getResult(0)))
      return failure();
    if (auto reduce = dyn_cast<ReduceOp>(op)) {
      const int64_t axis = axes.at(reduce.getInput());
      return reduce.getKind() == ReduceKind::Sum && llvm::is_contained(reduce.getAxes(), axis)
                 ? admit(op, {axis})
                 : failure();
    }
    auto product = cast<ContractOp>(op);
    for (unsigned loop = 0; loop < product.getExtents().size(); ++loop)
      if (const auto operands = operandAxesOfLoop(product, loop);
          !product.getMap(2).isFunctionOfDim(loop) && agrees(op, operands))
        return admit(op, *operands);
    return failure();
  }
};

/// The loop takes the product's place, so what it reads moves before that. All else keeps its
/// order.
void hoistInputs(const Plan &plan) {
  Operation *product = plan.logits.product.getDefiningOp();
  DenseSet<Operation *> needed;
  SmallVector<Operation *> moving;
  for (Operation *op = &product->getBlock()->back(); op != product; op = op->getPrevNode()) {
    if (!plan.members.contains(op) && !needed.contains(op))
      continue;
    for (Value operand : op->getOperands())
      needed.insert(operand.getDefiningOp());
    if (!plan.logits.dependents.contains(op))
      moving.push_back(op);
  }
  for (Operation *op : llvm::reverse(moving))
    op->moveBefore(product);
}

class Chunker {
public:
  explicit Chunker(const Plan &plan)
      : plan(plan), b(plan.logits.product.getDefiningOp()), loop(b, plan.chunks) {}

  void run() {
    SmallVector<Value> sums, stacks;
    for (Operation *exit : plan.logits.exits) {
      Value whole = exit->getResult(0);
      if (plan.axes.contains(whole)) {
        loop.stack(copy(exit));
        stacks.push_back(whole);
        continue;
      }
      Value total = loop.carry(b.splatLike(whole, 0));
      loop.update(total, b.add(total, copy(exit)));
      sums.push_back(whole);
    }
    ScanOp scan = loop.finish();
    for (auto [whole, total] : llvm::zip(sums, scan.getResults()))
      whole.replaceAllUsesWith(total);
    for (auto [whole, chunks] : llvm::zip(stacks, scan.getStacks())) {
      Shape order = otherAxes(rankOf(chunks), 0);
      order.insert(order.begin() + plan.axes.at(whole), 0);
      whole.replaceAllUsesWith(b.reshape(b.permute(chunks, order), shapeOf(whole)));
    }
  }

private:
  Value chunkOf(Value x, int64_t axis) {
    if (plan.members.contains(x.getDefiningOp()) && plan.axes.lookup_or(x, -1) == axis)
      return copy(x.getDefiningOp());
    Shape shape(shapeOf(x));
    shape[axis] /= plan.chunks;
    if (const std::optional<double> number = splatOf(x); number && elementOf(x).isF32())
      return b.splat(shape, elementOf(x), *number);
    shape.insert(shape.begin() + axis, plan.chunks);
    Shape order = otherAxes(std::ssize(shape), axis);
    order.insert(order.begin(), axis);
    return loop.entry(b.permute(b.reshape(x, shape), order));
  }

  Value copy(Operation *op) {
    if (Value known = copies.lookup(op))
      return known;
    SmallVector<Value> parts;
    for (auto [operand, axis] : llvm::zip(op->getOperands(), plan.members.at(op)))
      parts.push_back(axis ? chunkOf(operand, *axis) : operand);
    Shape shape(shapeOf(op->getResult(0)));
    if (auto axis = plan.axes.find(op->getResult(0)); axis != plan.axes.end())
      shape[axis->second] /= plan.chunks;
    return copies[op] = isa<BatchAxisOp, WholeBatchesOp>(op) ? parts.front()
                                                             : copyOnParts(b, op, parts, shape);
  }

  const Plan &plan;
  GraphBuilder b;
  ScanBuilder loop;
  DenseMap<Operation *, Value> copies;
};

/// As many chunks as can be had, along an axis that leaves the weight whole.
bool chunk(ContractOp product) {
  const Logits logits(product);
  const auto *softmax = llvm::find_if(logits.passes, [](Operation *op) {
    return isa<SoftmaxOp>(op) && cast<SoftmaxOp>(op).getLog();
  });
  if (softmax == logits.passes.end())
    return false;
  auto scores = cast<SoftmaxOp>(*softmax);
  const int64_t rows = sizeOf(scores) / shapeOf(scores)[scores.getAxis()];
  for (int64_t chunks = std::min(rows / fewestRows, 2 * sizeOf(product) / fewestScores); chunks > 1;
       --chunks)
    for (auto [axis, size] : llvm::enumerate(shapeOf(product)))
      if (Plan plan(logits, chunks); size % chunks == 0 && succeeded(plan.cutAlong(axis))) {
        hoistInputs(plan);
        Chunker(plan).run();
        return true;
      }
  return false;
}

} // namespace

LogicalResult chunkLogits(FunctionOp function, const Settings &) {
  auto chunkOne = [&] {
    return llvm::any_of(opsOf<ContractOp>(function), [](ContractOp product) {
      const int64_t smaller = std::min(sizeOf(product.getLhs()), sizeOf(product.getRhs()));
      return sizeOf(product) >= std::max(fewestScores, leastGrowth * smaller) && chunk(product);
    });
  };
  // A count needs only its operand's shape, and would look like a reader of the loss.
  for (CountOp count : opsOf<CountOp>(function))
    replace(count, constantOf(count));
  while (chunkOne())
    eraseUnusedOps(function);
  return success();
}

} // namespace tinyc::compiler

#include "compiler/graph/Narrowing.h"

using namespace mlir::tiny;

namespace tinyc::compiler {

std::optional<OperandAxes> operandAxesOfLoop(ContractOp op, unsigned loop) {
  OperandAxes axes(3);
  const Value tensors[] = {op.getLhs(), op.getRhs(), op};
  for (auto [index, tensor] : llvm::enumerate(tensors))
    for (auto [axis, subscript] : llvm::enumerate(op.getMap(index).getResults())) {
      if (!subscript.isFunctionOfDim(loop))
        continue;
      if (!isa<AffineDimExpr>(subscript) || shapeOf(tensor)[axis] != op.getExtents()[loop])
        return std::nullopt;
      axes[index] = axis;
    }
  axes.pop_back();
  return axes;
}

std::optional<OperandAxes> operandAxesOf(Operation *op, int64_t axis) {
  using Result = std::optional<OperandAxes>;
  Result alike = OperandAxes(op->getNumOperands(), axis);
  return llvm::TypeSwitch<Operation *, Result>(op)
      .Case<UnaryOp, BinaryOp, CompareOp, SelectOp, CastOp, DetachOp, StraightThroughOp>(
          [&](Operation *) { return alike; })
      .Case<SoftmaxOp, IotaOp, SliceOp, PadOp>(
          [&](auto along) { return along.getAxis() == axis ? Result() : alike; })
      .Case([&](NormalizeOp normalize) {
        return llvm::is_contained(normalize.getAxes(), axis) ? Result() : alike;
      })
      .Case([&](BroadcastOp broadcast) {
        ArrayRef<int64_t> axes = broadcast.getAxes();
        const auto *own = llvm::find(axes, axis);
        return OperandAxes{own == axes.end() ? std::nullopt : std::optional(own - axes.begin())};
      })
      .Case([&](ReduceOp reduce) {
        return OperandAxes{otherAxes(rankOf(reduce.getInput()), reduce.getAxes())[axis]};
      })
      .Case([&](ContractOp product) {
        auto loop = dyn_cast<AffineDimExpr>(product.getMap(2).getResult(axis));
        return loop ? operandAxesOfLoop(product, loop.getPosition()) : Result();
      })
      .Default(Result());
}

static void fitExtents(ContractOp product, ContractOp original) {
  Shape extents(product.getExtents());
  for (unsigned index : {0, 1})
    for (auto [subscript, size, before] :
         llvm::zip(product.getMap(index).getResults(), shapeOf(product->getOperand(index)),
                   shapeOf(original->getOperand(index))))
      if (size != before)
        extents[cast<AffineDimExpr>(subscript).getPosition()] = size;
  product.setExtents(extents);
  product->removeAttr(flopsName);
}

Value copyOnParts(OpBuilder &builder, Operation *op, ValueRange parts, ArrayRef<int64_t> shape) {
  Operation *copy = builder.clone(*op);
  copy->setOperands(parts);
  Value result = copy->getResult(0);
  result.setType(tensorType(result).clone(shape));
  if (auto product = dyn_cast<ContractOp>(copy))
    fitExtents(product, cast<ContractOp>(op));
  if (auto normalize = dyn_cast<NormalizeOp>(copy))
    for (Value statistic : copy->getResults().drop_front())
      statistic.setType(tensorType(result).clone(dropAxes(shape, normalize.getAxes())));
  return result;
}

} // namespace tinyc::compiler

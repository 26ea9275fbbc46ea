// Folds that keep every bit: x + 0 stays, for the sake of -0, and so does x · 0, for NaN's.

#include "dialects/tiny/Tiny.h"

using namespace mlir;
using namespace mlir::tiny;

OpFoldResult ConstantOp::fold(FoldAdaptor) { return getValue(); }

OpFoldResult BinaryOp::fold(FoldAdaptor) {
  std::optional<double> lhs = splatOf(getLhs()), rhs = splatOf(getRhs());
  BinaryKind kind = getKind();
  if ((kind == BinaryKind::Mul || kind == BinaryKind::Div) && rhs == 1.0)
    return getLhs();
  if (kind == BinaryKind::Mul && lhs == 1.0)
    return getRhs();
  if (!lhs || !rhs || !getType().getElementType().isF32())
    return {};
  auto a = static_cast<float>(*lhs), b = static_cast<float>(*rhs);
  switch (kind) {
  case BinaryKind::Add:
    return DenseElementsAttr::get(getType(), a + b);
  case BinaryKind::Sub:
    return DenseElementsAttr::get(getType(), a - b);
  case BinaryKind::Mul:
    return DenseElementsAttr::get(getType(), a * b);
  case BinaryKind::Div:
    return DenseElementsAttr::get(getType(), a / b);
  default:
    return {};
  }
}

OpFoldResult SelectOp::fold(FoldAdaptor) {
  if (getOnTrue() == getOnFalse())
    return getOnTrue();
  return {};
}

OpFoldResult CastOp::fold(FoldAdaptor) {
  if (getInput().getType() == getType())
    return getInput();
  return {};
}

/// What any view that only picks elements folds to.
static OpFoldResult foldView(Value input, Attribute constant, RankedTensorType type,
                             bool isIdentity) {
  if (isIdentity && input.getType() == type)
    return input;
  if (auto splat = dyn_cast_or_null<SplatElementsAttr>(constant))
    return splat.resizeSplat(type);
  return {};
}

OpFoldResult ReshapeOp::fold(FoldAdaptor adaptor) {
  if (auto inner = getInput().getDefiningOp<ReshapeOp>()) {
    getInputMutable().assign(inner.getInput());
    return getInput().getType() == getType() ? getInput() : getResult();
  }
  return foldView(getInput(), adaptor.getInput(), getType(), /*isIdentity=*/true);
}

OpFoldResult BroadcastOp::fold(FoldAdaptor adaptor) {
  auto inner = getInput().getDefiningOp<BroadcastOp>();
  if (inner) {
    setAxes(pickAxes(getAxes(), inner.getAxes()));
    getInputMutable().assign(inner.getInput());
  }
  if (OpFoldResult folded = foldView(getInput(), inner ? Attribute() : adaptor.getInput(),
                                     getType(), llvm::is_sorted(getAxes())))
    return folded;
  return inner ? getResult() : OpFoldResult();
}

OpFoldResult SliceOp::fold(FoldAdaptor adaptor) {
  return foldView(getInput(), adaptor.getInput(), getType(), getStart() == 0);
}

OpFoldResult PadOp::fold(FoldAdaptor) {
  return foldView(getInput(), {}, getType(), getStart() == 0);
}

OpFoldResult ConcatOp::fold(FoldAdaptor) {
  return foldView(getInputs().front(), {}, getType(), /*isIdentity=*/true);
}

#include "compiler/layout/Repack.h"

#include "compiler/nest/Strides.h"

using namespace mlir::kernel;

namespace tinyc::compiler {

Value Repacker::copyOf(LoadOp load, ArrayRef<AffineExpr> source, RankedTensorType type) {
  AffineMap map = AffineMap::get(type.getRank(), 0, source, load.getContext());
  Value &copy = copies[{load.getTensor(), map, type}];
  OpBuilder builder(load.getParentOp());
  if (!copy)
    copy = fillTensor(builder, load.getParentOp().getLoc(), type,
                      [&](BodyBuilder &b) { return b.load(load.getTensor(), source); });
  return copy;
}

/// Whether each point of the subscript's loops is another element of an axis of `size`.
static bool tilesAxis(AffineExpr subscript, int64_t size, ArrayRef<int64_t> extents) {
  int64_t points = 1;
  for (auto [atom, factor] : LinearForm(subscript).terms) {
    auto loop = dyn_cast<AffineDimExpr>(atom);
    if (!loop)
      return false;
    points *= extents[loop.getPosition()];
  }
  const Interval range = rangeOf(subscript, extents);
  return range.low >= 0 && range.high < size && points <= range.high - range.low + 1;
}

void Repacker::repackRead(LoadOp load, ArrayRef<unsigned> loopOrder) {
  MLIRContext *context = load.getContext();
  const SmallVector<int64_t> extents = load.getParentOp().getExtents();
  SmallVector<AffineExpr> source, subscripts;
  tiny::Shape shape;
  auto addAxis = [&](AffineExpr subscript, int64_t size) {
    subscripts.push_back(subscript);
    shape.push_back(size);
    return getAffineDimExpr(shape.size() - 1, context);
  };
  for (auto [subscript, size] :
       llvm::zip(load.getMap().getResults(), tiny::shapeOf(load.getTensor()))) {
    if (!tilesAxis(subscript, size, extents)) {
      source.push_back(addAxis(subscript, size));
      continue;
    }
    LinearForm form(subscript);
    for (LinearForm::Term &term : form.terms)
      term.atom = addAxis(term.atom, extents[cast<AffineDimExpr>(term.atom).getPosition()]);
    source.push_back(form.toExpr(context));
  }
  load.getTensorMutable().set(
      copyOf(load, source, layOut(shape, load.getType(), axesFollowing(subscripts, loopOrder))));
  setSubscripts(load, subscripts, SmallVector<Value>(load.getSymbols()));
}

void Repacker::repackWhole(LoadOp load, ArrayRef<unsigned> loopOrder) {
  Value tensor = load.getTensor();
  AffineMap identity = AffineMap::getMultiDimIdentityMap(tiny::rankOf(tensor), load.getContext());
  Value copy = copyOf(load, identity.getResults(),
                      layOut(tiny::shapeOf(tensor), load.getType(),
                             axesFollowing(load.getMap().getResults(), loopOrder)));
  tensor.replaceUsesWithIf(
      copy, [&](OpOperand &use) { return use.getOwner()->getParentOp() == load.getParentOp(); });
}

} // namespace tinyc::compiler

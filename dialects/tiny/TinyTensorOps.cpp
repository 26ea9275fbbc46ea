// Verifiers of the ops in TinyTensorOps.td.

#include "dialects/kernel/IndexMath.h"
#include "dialects/tiny/Tiny.h"

#include "llvm/ADT/SmallBitVector.h"

using namespace mlir;
using namespace mlir::tiny;

static LogicalResult expectAxis(Operation *op, int64_t axis, Value value) {
  if (axis < 0 || axis >= rankOf(value))
    return op->emitOpError() << "axis " << axis << " is not one of " << value.getType();
  return success();
}

static LogicalResult expectAxes(Operation *op, ArrayRef<int64_t> axes, Value value) {
  for (auto [i, axis] : llvm::enumerate(axes)) {
    if (failed(expectAxis(op, axis, value)))
      return failure();
    if (i > 0 && axes[i - 1] >= axis)
      return op->emitOpError() << "axes [" << axes << "] are not ascending";
  }
  return success();
}

static LogicalResult expectResult(Operation *op, Value result, ArrayRef<int64_t> shape,
                                  Type element) {
  if (shapeOf(result) != shape || elementOf(result) != element)
    return op->emitOpError() << "result is " << result.getType() << ", but should be "
                             << RankedTensorType::get(shape, element);
  return success();
}

/// `a` and `b` have `axis`, and agree everywhere else.
static LogicalResult expectSameBesides(Operation *op, int64_t axis, ArrayRef<int64_t> a,
                                       ArrayRef<int64_t> b) {
  if (axis < 0 || axis >= std::ssize(a) || a.size() != b.size() ||
      dropAxes(a, axis) != dropAxes(b, axis))
    return op->emitOpError() << "shapes [" << a << "] and [" << b
                             << "] should differ only along axis " << axis;
  return success();
}

static LogicalResult expectScalars(Operation *op, ValueRange values) {
  for (Value value : values)
    if (rankOf(value) != 0)
      return op->emitOpError("needs a scalar, not ") << value.getType();
  return success();
}

LogicalResult IotaOp::verify() {
  if (getType().getElementType().isF32() || getType().getElementType().isInteger(1))
    return emitOpError("gives integers, not ") << getType().getElementType();
  return expectAxis(*this, getAxis(), getResult());
}

LogicalResult RandomOp::verify() {
  if (!getType().getElementType().isF32() && !getType().getElementType().isInteger(64))
    return emitOpError("gives f32 or i64, not ") << getType().getElementType();
  return shapeOf(getOffset()) == getType().getShape() ? success()
                                                      : expectScalars(*this, getOffset());
}

LogicalResult ShuffleOp::verify() {
  if (failed(expectScalars(*this, {getSize(), getEpoch()})))
    return failure();
  return expectResult(*this, getResult(), shapeOf(getPlaces()), elementOf(getPlaces()));
}

LogicalResult UnaryOp::verify() {
  Type element = getType().getElementType();
  bool takesIntegers = llvm::is_contained(
      {UnaryKind::Neg, UnaryKind::Abs, UnaryKind::Sign, UnaryKind::Relu}, getKind());
  if (!element.isF32() && (!takesIntegers || element.isInteger(1)))
    return emitOpError() << stringifyUnaryKind(getKind()) << " does not take " << element;
  return success();
}

LogicalResult BinaryOp::verify() {
  Type element = getType().getElementType();
  const BinaryKind kind = getKind();
  bool takesMasks = llvm::is_contained({BinaryKind::Max, BinaryKind::Min, BinaryKind::Xor}, kind);
  if ((element.isInteger(1) && !takesMasks) ||
      kind == (element.isF32() ? BinaryKind::Xor : BinaryKind::Pow))
    return emitOpError() << stringifyBinaryKind(getKind()) << " does not take " << element;
  return success();
}

LogicalResult CompareOp::verify() {
  return expectResult(*this, getResult(), shapeOf(getLhs()), IntegerType::get(getContext(), 1));
}

LogicalResult BatchAxisOp::verify() {
  if (failed(expectAxis(*this, getAxis(), getInput())))
    return failure();
  auto function = (*this)->getParentOfType<FunctionOp>();
  if (function && getType().getDimSize(getAxis()) % function.getBatch() != 0)
    return emitOpError() << "axis " << getAxis() << " of " << getType()
                         << " is no multiple of the batch, " << function.getBatch();
  return success();
}

LogicalResult CountOp::verify() {
  if (failed(expectAxes(*this, getAxes(), getInput())))
    return failure();
  return expectResult(*this, getResult(), {}, Float32Type::get(getContext()));
}

LogicalResult ReshapeOp::verify() {
  if (sizeOf(getInput()) != sizeOf(getResult()))
    return emitOpError() << "turns " << sizeOf(getInput()) << " elements into "
                         << sizeOf(getResult());
  return success();
}

LogicalResult BroadcastOp::verify() {
  Shape sorted(getAxes());
  llvm::sort(sorted);
  if (failed(expectAxes(*this, sorted, getResult())))
    return failure();
  if (shapeOf(getInput()) != ArrayRef(pickAxes(getType().getShape(), getAxes())))
    return emitOpError() << "axes [" << getAxes() << "] of " << getType() << " are not those of "
                         << getInput().getType();
  return success();
}

/// Every element of `part` lies at start + i·step in `whole`.
template <typename Op>
static LogicalResult verifyStrided(Op op, Value part, Value whole) {
  int64_t axis = op.getAxis(), start = op.getStart(), step = op.getStep();
  if (failed(expectSameBesides(op, axis, shapeOf(part), shapeOf(whole))))
    return failure();
  int64_t last = start + (shapeOf(part)[axis] - 1) * step, size = shapeOf(whole)[axis];
  if (step == 0 || std::min(start, last) < 0 || std::max(start, last) >= size)
    return op.emitOpError() << "goes from " << start << " to " << last << " by " << step
                            << " along an axis of size " << size;
  return success();
}

LogicalResult SliceOp::verify() { return verifyStrided(*this, getResult(), getInput()); }
LogicalResult PadOp::verify() { return verifyStrided(*this, getInput(), getResult()); }

LogicalResult ConcatOp::verify() {
  int64_t total = 0;
  for (Value input : getInputs()) {
    if (failed(expectSameBesides(*this, getAxis(), shapeOf(input), getType().getShape())))
      return failure();
    total += shapeOf(input)[getAxis()];
  }
  if (total != getType().getDimSize(getAxis()))
    return emitOpError() << "joins " << total << " entries into "
                         << getType().getDimSize(getAxis());
  return success();
}

static LogicalResult verifyWindows(Operation *op, int64_t axis, Value windows, Value whole) {
  if (rankOf(windows) != rankOf(whole) + 1)
    return op->emitOpError() << "windows " << windows.getType() << " need one axis more than "
                             << whole.getType();
  return expectSameBesides(op, axis, shapeOf(windows).drop_back(), shapeOf(whole));
}

LogicalResult UnfoldOp::verify() {
  return verifyWindows(*this, getAxis(), getResult(), getInput());
}

LogicalResult FoldOp::verify() { return verifyWindows(*this, getAxis(), getInput(), getResult()); }

LogicalResult GatherOp::verify() {
  if (failed(expectSameBesides(*this, getAxis(), shapeOf(getInput()), shapeOf(getIndex()))))
    return failure();
  return expectResult(*this, getResult(), shapeOf(getIndex()), elementOf(getInput()));
}

LogicalResult ScatterOp::verify() {
  if (shapeOf(getInput()) != shapeOf(getIndex()) || elementOf(getResult()) != elementOf(getInput()))
    return emitOpError("needs an index per element and a result of the same elements, but has ")
           << getOperandTypes() << " and " << getType();
  if (getKind() > ReduceKind::Prod || elementOf(getInput()).isInteger(1))
    return emitOpError() << "cannot combine " << elementOf(getInput()) << " by "
                         << stringifyReduceKind(getKind());
  return expectSameBesides(*this, getAxis(), shapeOf(getInput()), getType().getShape());
}

LogicalResult PutOp::verify() {
  if (failed(expectSameBesides(*this, 0, shapeOf(getInput()), getType().getShape())))
    return failure();
  if (shapeOf(getIndex()) != shapeOf(getInput()).take_front())
    return emitOpError() << "needs an index for each entry of " << getInput().getType() << ", not "
                         << getIndex().getType();
  return expectResult(*this, getResult(), shapeOf(getBase() ? getBase() : getResult()),
                      elementOf(getInput()));
}

LogicalResult ArgSortOp::verify() {
  ArrayRef<int64_t> shape = shapeOf(getInput()), kept = getType().getShape();
  if (failed(expectSameBesides(*this, std::ssize(shape) - 1, shape, kept)))
    return failure();
  if (elementOf(getInput()).isInteger(1) || kept.back() > shape.back())
    return emitOpError() << "cannot take the first " << kept.back() << " of "
                         << getInput().getType();
  return expectResult(*this, getResult(), kept, IntegerType::get(getContext(), 64));
}

LogicalResult ReduceOp::verify() {
  if (failed(expectAxes(*this, getAxes(), getInput())))
    return failure();
  Type element = elementOf(getInput());
  if (llvm::is_contained({ReduceKind::Sum, ReduceKind::Prod}, getKind()) && element.isInteger(1))
    return emitOpError() << stringifyReduceKind(getKind()) << " does not take 'i1'";
  if (getKind() == ReduceKind::ArgMax) {
    element = getType().getElementType();
    int64_t last = sizeOf(getInput()) / sizeOf(getResult()) - 1;
    if (element.isF32() || !llvm::isUIntN(element.getIntOrFloatBitWidth(), last))
      return emitOpError() << element << " does not hold the place " << last;
  }
  return expectResult(*this, getResult(), dropAxes(shapeOf(getInput()), getAxes()), element);
}

/// The terms of a subscript that is linear in the loops, and otherwise none.
static SmallVector<kernel::LinearForm::Term, 4> termsOf(AffineExpr subscript) {
  if (!subscript.isPureAffine())
    return {};
  const kernel::LinearForm form(subscript);
  if (!llvm::all_of(form.terms, [](auto term) { return term.isLoop(); }))
    return {};
  return form.terms;
}

LogicalResult ContractOp::verify() {
  size_t loopCount = getExtents().size();
  if (getMaps().size() != 3 || !getType().getElementType().isF32() ||
      llvm::any_of(getExtents(), [](int64_t extent) { return extent < 1; }))
    return emitOpError("needs three maps, positive extents and an f32 result");
  SmallVector<int> occurrences(loopCount);
  for (auto [i, value] : llvm::enumerate(SmallVector<Value>{getLhs(), getRhs(), getResult()})) {
    AffineMap map = getMap(i);
    if (map.getNumDims() != loopCount || map.getNumResults() != rankOf(value))
      return emitOpError() << "map " << i << " does not take " << loopCount << " loops to "
                           << value.getType();
    llvm::SmallBitVector seen(loopCount);
    for (auto [axis, expr] : llvm::enumerate(map.getResults())) {
      const auto terms = termsOf(expr);
      if (terms.empty() || terms.size() > 2)
        return emitOpError() << "subscript " << axis << " of map " << i
                             << " is neither a loop nor a window";
      for (auto term : terms) {
        const unsigned loop = term.loop();
        if (term.factor < 1 || seen.test(loop))
          return emitOpError() << "map " << i << " repeats or reverses loop " << loop;
        seen.set(loop);
        ++occurrences[loop];
      }
    }
  }
  for (auto [loop, count] : llvm::enumerate(occurrences))
    if (count < 2 && getExtents()[loop] > 1)
      return emitOpError() << "loop " << loop << " occurs in fewer than two maps";
  return success();
}

LogicalResult TransformOp::verify() {
  Shape shape(shapeOf(getInput()));
  if (getMatrices().size() > shape.size())
    return emitOpError("has more matrices than axes");
  for (auto [size, matrix] :
       llvm::zip(MutableArrayRef(shape).take_back(getMatrices().size()), getMatrices())) {
    ShapedType type = cast<ElementsAttr>(matrix).getShapedType();
    if (type.getRank() != 2 || type.getDimSize(1) != size)
      return emitOpError() << "cannot apply " << type << " to an axis of size " << size;
    size = type.getDimSize(0);
  }
  return expectResult(*this, getResult(), shape, elementOf(getInput()));
}

LogicalResult SoftmaxOp::verify() { return expectAxis(*this, getAxis(), getInput()); }

LogicalResult NormalizeOp::verify() {
  if (failed(expectAxes(*this, getAxes(), getInput())))
    return failure();
  return expectResult(*this, getMean(), dropAxes(shapeOf(getInput()), getAxes()),
                      elementOf(getInput()));
}

LogicalResult AttentionVjpOp::verify() {
  AttentionOp forward = getForward();
  if (!forward || forward->getOperands().take_front(3).getTypes() != getResultTypes())
    return emitOpError("needs the result of an attention, and gives the types of its operands");
  return success();
}

LogicalResult AttentionOp::verify() {
  ArrayRef<int64_t> query = shapeOf(getQuery()), key = shapeOf(getKey());
  ArrayRef<int64_t> value = shapeOf(getValue());
  const int64_t last = std::ssize(query) - 1;
  if (failed(expectSameBesides(*this, last - 1, query, key)) ||
      failed(expectSameBesides(*this, last, key, value)))
    return failure();
  Shape scores(query), result(query);
  scores[last] = key[last - 1];
  result[last] = value[last];
  auto fits = [](int64_t size, int64_t whole) { return size == 1 || size == whole; };
  if (getMask() && (!llvm::equal(shapeOf(getMask()), scores, fits) ||
                    !(elementOf(getMask()).isF32() || elementOf(getMask()).isInteger(1))))
    return emitOpError() << "cannot mask the scores [" << ArrayRef(scores) << "] with "
                         << getMask().getType();
  if (!llvm::all_equal({!getOffset(), !getDropout(), !getStream()}))
    return emitOpError("needs all of 'dropout', 'offset' and 'stream', or none");
  Type element = elementOf(getQuery());
  return failure(failed(expectResult(*this, getResult(), result, element)) ||
                 failed(expectResult(*this, getLargest(), query.drop_back(), element)));
}

// Verifiers of the ops in TinyProgramOps.td.

#include "dialects/tiny/Tiny.h"

#include "mlir/IR/DialectResourceBlobManager.h"

using namespace mlir;
using namespace mlir::tiny;

LogicalResult ModelOp::verify() {
  if (getSteps() && getEpochs())
    return emitOpError("has both steps and epochs");
  auto models = cast<ModuleOp>((*this)->getParentOp()).getOps<ModelOp>();
  if (*models.begin() != *this)
    return emitOpError("is the second in its module");
  return success();
}

/// The type of one row of the input that `op` names.
template <typename Op>
static FailureOr<RankedTensorType> rowTypeOf(Op op) {
  for (auto source : op->template getParentOfType<ModuleOp>().template getOps<SourceOp>())
    if (source.getInputName() == op.getInputName())
      return cast<RankedTensorType>(source.getRowType());
  return op.emitOpError("names the undeclared input ") << op.getInputNameAttr();
}

static RankedTensorType stack(int64_t rows, ArrayRef<int64_t> rowShape, Type element) {
  Shape shape{rows};
  llvm::append_range(shape, rowShape);
  return RankedTensorType::get(shape, element);
}

static LogicalResult expectType(Operation *op, StringRef what, Type actual, Type expected) {
  if (actual != expected)
    return op->emitOpError() << what << " is " << actual << ", but should be " << expected;
  return success();
}

LogicalResult InputOp::verify() {
  auto function = (*this)->getParentOfType<FunctionOp>();
  if (!function)
    return emitOpError("is outside a function");
  FailureOr<RankedTensorType> row = rowTypeOf(*this);
  if (failed(row))
    return failure();
  return expectType(*this, "result", getType(),
                    stack(function.getBatch(), row->getShape(), row->getElementType()));
}

LogicalResult RowsOp::verify() {
  FailureOr<RankedTensorType> row = rowTypeOf(*this);
  if (failed(row))
    return failure();
  return expectType(*this, "result", getType(),
                    stack(ShapedType::kDynamic, row->getShape(), row->getElementType()));
}

LogicalResult FetchOp::verify() {
  if (rankOf(getNumbers()) != 1 || rankOf(getRows()) == 0)
    return emitOpError("needs rows and a list of numbers, but has ") << getOperandTypes();
  return expectType(
      *this, "result", getType(),
      stack(sizeOf(getNumbers()), shapeOf(getRows()).drop_front(), elementOf(getRows())));
}

LogicalResult ControlOp::verify() {
  Builder builder(getContext());
  Type element = getValue() == ControlValue::RateScale ? Type(builder.getF32Type())
                                                       : Type(builder.getI64Type());
  return expectType(*this, "result", getType(), RankedTensorType::get({}, element));
}

LogicalResult ResultOp::verify() {
  ArrayRef<int64_t> shape = shapeOf(getValue());
  if (getRole() == ResultRole::Output)
    return success();
  bool fits =
      getRole() == ResultRole::Moments ? shape.size() == 3 && shape[1] == shape[2] : shape.empty();
  if (!fits || !elementOf(getValue()).isF32())
    return emitOpError() << "cannot be " << getValue().getType() << " in the role of "
                         << stringifyResultRole(getRole());
  return success();
}

LogicalResult GradOp::verify() {
  if (rankOf(getOf()) != 0)
    return emitOpError("differentiates only a scalar, not ") << getOf().getType();
  if (getWrt().getTypes() != getGradients().getTypes())
    return emitOpError("has gradients of other types than its 'wrt' values");
  return success();
}

LogicalResult AllReduceOp::verify() {
  auto function = (*this)->getParentOfType<FunctionOp>();
  if (!function || !function.getDistributed())
    return emitOpError("is outside a distributed function");
  return success();
}

/// A rule takes and yields `count` tensors of one type.
static LogicalResult verifyRule(Operation *op, Block &rule, size_t count) {
  if (rule.getNumArguments() != count || !llvm::all_equal(rule.getArgumentTypes()))
    return op->emitOpError("needs a rule of ") << count << " arguments of one type";
  if (!isa<YieldOp>(rule.back()) || rule.back().getOperandTypes() != rule.getArgumentTypes())
    return op->emitOpError("needs a rule that yields the types it takes");
  return success();
}

LogicalResult TrackOp::verifyRegions() { return verifyRule(*this, *getBody(), 1); }

LogicalResult OptimizeOp::verifyRegions() {
  return verifyRule(*this, *getBody(), 1 + getSlots().size());
}

template <typename Op>
static LogicalResult verifyAccess(Op op, Value value, SymbolTableCollection &symbols) {
  auto state = symbols.lookupNearestSymbolFrom<StateOp>(op, op.getStateAttr());
  if (!state)
    return op.emitOpError("names the undeclared state ") << op.getStateAttr();
  return expectType(op, "tensor", value.getType(), state.getType());
}

LogicalResult ReadOp::verifySymbolUses(SymbolTableCollection &symbols) {
  return verifyAccess(*this, getResult(), symbols);
}

LogicalResult WriteOp::verifySymbolUses(SymbolTableCollection &symbols) {
  return verifyAccess(*this, getValue(), symbols);
}

LogicalResult TrackOp::verifySymbolUses(SymbolTableCollection &symbols) {
  return verifyAccess(*this, getBody()->getArgument(0), symbols);
}

LogicalResult StepGradientOp::verifySymbolUses(SymbolTableCollection &symbols) {
  return verifyAccess(*this, getGradient(), symbols);
}

LogicalResult OptimizeOp::verifySymbolUses(SymbolTableCollection &symbols) {
  return verifyAccess(*this, getBody()->getArgument(0), symbols);
}

ArrayRef<char> StateOp::getInitialBytes() {
  auto resource = dyn_cast_or_null<DenseResourceElementsAttr>(getInitialAttr());
  return resource ? resource.getData() : ArrayRef<char>();
}

void StateOp::setInitialBytes(std::shared_ptr<const std::string> bytes) {
  const ArrayRef<char> data(bytes->data(), bytes->size());
  auto keepAlive = [bytes = std::move(bytes)](void *, size_t, size_t) {};
  setInitialAttr(DenseResourceElementsAttr::get(
      cast<ShapedType>(getType()), "weights",
      UnmanagedAsmResourceBlob::allocateWithAlign(data, 1, std::move(keepAlive))));
}

LogicalResult StateOp::verify() {
  auto type = cast<ShapedType>(getType());
  const unsigned bits = type.getElementType().isBF16() ? 32 : type.getElementTypeBitWidth();
  const size_t bytes = type.getNumElements() * llvm::divideCeil(bits, 8);
  if (getInitialAttr() && getInitialBytes().size() != bytes)
    return emitOpError() << "needs 'initial' to be a resource of " << bytes << " bytes";
  return success();
}

#include "compiler/graph/CausalMask.h"

using namespace mlir::tiny;

namespace tinyc::compiler {
namespace {

/// `perRow · i + perColumn · j`, plus the triangle's number at (i, j).
struct Form {
  double perRow = 0, perColumn = 0;
  Triangle rest{};

  bool isFlat() const { return perRow == 0 && perColumn == 0; }
};

/// The axes of a value that i and j run along, or -1.
struct Axes {
  int64_t row, column;
};

Axes mapAxes(Axes axes, function_ref<int64_t(int64_t)> map) {
  return {axes.row < 0 ? -1 : map(axes.row), axes.column < 0 ? -1 : map(axes.column)};
}

std::optional<Form> compare(Predicate predicate, const Form &a, const Form &b) {
  auto truth = [&](double x, double y) -> double { return holds(predicate, x, y); };
  if (a.isFlat() && b.isFlat())
    return Form{.rest = {truth(a.rest.lower, b.rest.lower), truth(a.rest.upper, b.rest.upper)}};
  // The difference must be monotonic in j − i, and change sides between 0 and 1.
  const double slope = a.perColumn - b.perColumn, offset = a.rest.lower - b.rest.lower;
  const Triangle sides{truth(offset, 0), truth(offset + slope, 0)};
  if (predicate < Predicate::Lt || a.perRow - b.perRow != -slope || sides.lower == sides.upper ||
      a.rest.upper - b.rest.upper != offset)
    return std::nullopt;
  return Form{.rest = sides};
}

std::optional<Form> combine(BinaryKind kind, const Form &a, const Form &b) {
  if (kind == BinaryKind::Mul && a.isFlat() && b.isFlat())
    return Form{.rest = {a.rest.lower * b.rest.lower, a.rest.upper * b.rest.upper}};
  if (kind != BinaryKind::Add && kind != BinaryKind::Sub)
    return std::nullopt;
  const double sign = kind == BinaryKind::Add ? 1 : -1;
  return Form{a.perRow + sign * b.perRow,
              a.perColumn + sign * b.perColumn,
              {a.rest.lower + sign * b.rest.lower, a.rest.upper + sign * b.rest.upper}};
}

/// The axis of `from` that a reshape turned into `axis` of `to`, or -1.
int64_t axisBefore(ArrayRef<int64_t> from, ArrayRef<int64_t> to, int64_t axis) {
  for (auto [own, size] : llvm::enumerate(from))
    if (size == to[axis] && productOf(from.drop_front(own)) == productOf(to.drop_front(axis)))
      return static_cast<int64_t>(own);
  return -1;
}

/// Of a stored square, such as a buffer made with `tril`.
std::optional<Form> scan(ConstantOp constant, Axes axes) {
  const int64_t last = rankOf(constant) - 1;
  if (axes.row != last - 1 || axes.column != last || last < 1)
    return std::nullopt;
  const int64_t rows = shapeOf(constant)[last - 1], columns = shapeOf(constant)[last];
  auto elements = cast<DenseElementsAttr>(constant.getValue());
  auto at = [&, isFloat = elementOf(constant).isF32()](int64_t place) -> double {
    return isFloat ? elements.getValues<float>()[place]
                   : static_cast<double>(elements.getValues<APInt>()[place].getZExtValue());
  };
  const Triangle sides{at(0), at(columns - 1)};
  for (int64_t place = 0; place < sizeOf(constant); ++place)
    if (at(place) != (place % columns <= place / columns % rows ? sides.lower : sides.upper))
      return std::nullopt;
  return Form{.rest = sides};
}

std::optional<Form> formOf(Value value, Axes axes, int depth) {
  constexpr int deepest = 16;
  Operation *op = value.getDefiningOp();
  if (std::optional<double> number = splatOf(value))
    return Form{.rest = {*number, *number}};
  if (!op || depth > deepest || elementOf(value).isInteger(8))
    return std::nullopt;
  if (auto constant = dyn_cast<ConstantOp>(op))
    return scan(constant, axes);
  auto operand = [&](unsigned index, Axes own) {
    return formOf(op->getOperand(index), own, depth + 1);
  };
  if (auto iota = dyn_cast<IotaOp>(op);
      iota && llvm::is_contained({axes.row, axes.column}, iota.getAxis()))
    return iota.getAxis() == axes.row ? Form{.perRow = 1} : Form{.perColumn = 1};
  if (auto broadcast = dyn_cast<BroadcastOp>(op))
    return operand(0, mapAxes(axes, [&](int64_t axis) -> int64_t {
                     const auto *own = llvm::find(broadcast.getAxes(), axis);
                     return own == broadcast.getAxes().end() ? -1
                                                             : own - broadcast.getAxes().begin();
                   }));
  if (auto reshape = dyn_cast<ReshapeOp>(op))
    return operand(0, mapAxes(axes, [&](int64_t axis) {
                     return axisBefore(shapeOf(reshape.getInput()), shapeOf(value), axis);
                   }));
  if (auto slice = dyn_cast<SliceOp>(op); slice && slice.getStart() == 0 && slice.getStep() == 1)
    return operand(0, axes);
  if (!isa<CastOp, CompareOp, BinaryOp, SelectOp>(op))
    return std::nullopt;

  SmallVector<Form, 3> forms;
  for (unsigned index = 0; index < op->getNumOperands(); ++index) {
    const std::optional<Form> form = operand(index, axes);
    if (!form)
      return std::nullopt;
    forms.push_back(*form);
  }
  if (auto comparison = dyn_cast<CompareOp>(op))
    return compare(comparison.getPredicate(), forms[0], forms[1]);
  if (auto binary = dyn_cast<BinaryOp>(op))
    return combine(binary.getKind(), forms[0], forms[1]);
  if (isa<CastOp>(op) && elementOf(value).isInteger(1))
    return compare(Predicate::Ne, forms[0], {});
  if (isa<CastOp>(op))
    return elementOf(op->getOperand(0)).isF32() ? std::nullopt : std::optional(forms[0]);
  if (!llvm::all_of(forms, std::mem_fn(&Form::isFlat)))
    return std::nullopt;
  return Form{.rest = {forms[forms[0].rest.lower != 0 ? 1 : 2].rest.lower,
                       forms[forms[0].rest.upper != 0 ? 1 : 2].rest.upper}};
}

} // namespace

std::optional<Triangle> triangleOf(Value value) {
  ArrayRef<int64_t> shape = shapeOf(value);
  if (shape.size() < 2 || llvm::is_contained(shape.take_back(2), 1))
    return std::nullopt;
  const std::optional<Form> form = formOf(value, {rankOf(value) - 2, rankOf(value) - 1}, 0);
  return form && form->isFlat() ? std::optional(form->rest) : std::nullopt;
}

} // namespace tinyc::compiler

#include "compiler/lower/Transform.h"

#include "compiler/lower/Scalars.h"

using namespace mlir::tiny;

namespace tinyc::compiler {

/// Σ weight · value. Terms whose weights have one size are added before they are scaled.
static Value weightedSum(BodyBuilder &b, ArrayRef<double> weights, ValueRange values) {
  struct Group {
    double weight;
    Value sum;
  };
  // By size, with 1 first: the first group has no sum yet to be multiplied and added to.
  std::map<double, Group> groups;
  for (auto [weight, value] : llvm::zip(weights, values)) {
    if (weight == 0)
      continue;
    auto [entry, isNew] = groups.try_emplace(std::abs(weight) == 1 ? 0 : std::abs(weight), Group{weight, value});
    if (Group &group = entry->second; !isNew)
      group.sum = lowerBinary(b, weight == group.weight ? BinaryKind::Add : BinaryKind::Sub,
                              group.sum, value);
  }
  Value total;
  for (auto [weight, sum] : llvm::make_second_range(groups)) {
    Value factor = b.constant(b.getF32Type(), weight);
    if (total)
      total = math::FmaOp::create(b, sum, factor, total);
    else
      total = weight == 1 ? sum : arith::MulFOp::create(b, sum, factor);
  }
  return total ? total : b.constant(b.getF32Type(), 0);
}

/// For each element of a block, in row-major order, the most that it is multiplied by.
static SmallVector<double> gainsOf(TransformOp op) {
  SmallVector<double> gains = {1};
  for (auto matrix : op.getMatrices().getAsRange<DenseElementsAttr>()) {
    SmallVector<double> columns(matrix.getType().getDimSize(1)), longer;
    for (auto [place, entry] : llvm::enumerate(matrix.getValues<double>()))
      columns[place % columns.size()] = std::max(columns[place % columns.size()], std::abs(entry));
    for (double gain : gains)
      for (double column : columns)
        longer.push_back(gain * column);
    gains = std::move(longer);
  }
  return gains;
}

/// Goes an axis at a time and a line at a time, loading late and storing early, to spare registers.
void transformBlock(BodyBuilder &b, TransformOp op) {
  auto at = [&](int64_t place, ArrayRef<int64_t> block) {
    SmallVector<AffineExpr> subscripts = b.loops();
    llvm::append_range(subscripts, kernel::delinearize(b.getAffineConstantExpr(place), block));
    return subscripts;
  };
  Shape before(shapeOf(op.getInput()).take_back(op.getMatrices().size()));
  if (before.empty())
    b.store(b.load(op.getInput(), b.loops()), 0, b.loops());
  const SmallVector<double> gains = gainsOf(op);
  const double roundingError = getenv("TAU") ? atof(getenv("TAU")) : 0x1p-23;
  Value noise = b.constant(b.getF32Type(), 0);
  auto load = [&](int64_t place) {
    Value entry = b.load(op.getInput(), at(place, before));
    if (op.getFlush())
      noise = math::FmaOp::create(b, math::AbsFOp::create(b, entry),
                                  b.constant(b.getF32Type(), gains[place] * roundingError), noise);
    return entry;
  };
  auto flush = [&](Value result) {
    Value isNoise = lowerCompare(b, Predicate::Lt, math::AbsFOp::create(b, result), noise);
    return b.choose(isNoise, b.constant(b.getF32Type(), 0), result);
  };
  SmallVector<Value> values;
  for (auto [axis, attribute] : llvm::enumerate(op.getMatrices())) {
    const auto matrix = llvm::to_vector(cast<DenseElementsAttr>(attribute).getValues<double>());
    const int64_t columns = before[axis], rows = std::ssize(matrix) / columns;
    const int64_t inner = productOf(ArrayRef(before).drop_front(axis + 1));
    Shape after = before;
    after[axis] = rows;
    SmallVector<Value> next(productOf(after));
    for (int64_t line = 0; line < productOf(before) / columns; ++line) {
      auto placeOf = [&](int64_t entry, int64_t length) {
        return (line / inner * length + entry) * inner + line % inner;
      };
      auto entries = llvm::map_to_vector(llvm::seq(columns), [&](int64_t column) {
        const int64_t place = placeOf(column, columns);
        return values.empty() ? load(place) : values[place];
      });
      for (int64_t row = 0; row < rows; ++row) {
        const int64_t place = placeOf(row, rows);
        next[place] = weightedSum(b, ArrayRef(matrix).slice(row * columns, columns), entries);
        if (axis + 1 == before.size())
          b.store(op.getFlush() ? flush(next[place]) : next[place], 0, at(place, after));
      }
    }
    values = std::move(next);
    before = after;
  }
}

} // namespace tinyc::compiler

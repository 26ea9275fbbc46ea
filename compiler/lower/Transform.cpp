#include "compiler/lower/Transform.h"

#include "compiler/lower/Scalars.h"

#include <cfloat>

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
    auto [entry, isNew] =
        groups.try_emplace(std::abs(weight) == 1 ? 0 : std::abs(weight), Group{weight, value});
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

/// Multiplies a block by the matrices of `op`, or by their magnitudes. It goes an axis at a time
/// and a line at a time, taking entries late and giving results early, to spare registers.
static void multiply(BodyBuilder &b, TransformOp op, bool byMagnitudes,
                     function_ref<Value(int64_t place)> take,
                     function_ref<void(int64_t place, Value)> give) {
  Shape block(shapeOf(op.getInput()).take_back(op.getMatrices().size()));
  if (block.empty())
    give(0, take(0));
  SmallVector<Value> values;
  for (auto [axis, attribute] : llvm::enumerate(op.getMatrices())) {
    const auto matrix =
        llvm::map_to_vector(cast<DenseElementsAttr>(attribute).getValues<double>(),
                            [&](double entry) { return byMagnitudes ? std::abs(entry) : entry; });
    const int64_t columns = block[axis], rows = std::ssize(matrix) / columns;
    const int64_t lines = productOf(block) / columns;
    const int64_t inner = productOf(ArrayRef(block).drop_front(axis + 1));
    SmallVector<Value> next(lines * rows);
    for (int64_t line = 0; line < lines; ++line) {
      auto placeOf = [&](int64_t entry, int64_t length) {
        return (line / inner * length + entry) * inner + line % inner;
      };
      auto entries = llvm::map_to_vector(llvm::seq(columns), [&](int64_t column) {
        return values.empty() ? take(placeOf(column, columns)) : values[placeOf(column, columns)];
      });
      for (int64_t row = 0; row < rows; ++row) {
        const int64_t place = placeOf(row, rows);
        next[place] = weightedSum(b, ArrayRef(matrix).slice(row * columns, columns), entries);
        if (axis + 1 == block.size())
          give(place, next[place]);
      }
    }
    values = std::move(next);
    block[axis] = rows;
  }
}

void transformBlock(BodyBuilder &b, TransformOp op) {
  auto at = [&](int64_t place, Value tensor) {
    SmallVector<AffineExpr> subscripts = b.loops();
    llvm::append_range(subscripts,
                       kernel::delinearize(b.getAffineConstantExpr(place),
                                           shapeOf(tensor).take_back(op.getMatrices().size())));
    return subscripts;
  };
  auto load = [&](int64_t place) { return b.load(op.getInput(), at(place, op.getInput())); };
  auto magnitude = [&](Value x) { return lowerUnary(b, UnaryKind::Abs, x); };

  // A sum's rounding error goes with the sum of its terms' magnitudes.
  DenseMap<int64_t, Value> noise;
  if (op.getFlush())
    multiply(
        b, op, /*byMagnitudes=*/true, [&](int64_t place) { return magnitude(load(place)); },
        [&](int64_t place, Value sum) {
          noise[place] = arith::MulFOp::create(b, sum, b.constant(sum.getType(), FLT_EPSILON));
        });
  multiply(b, op, /*byMagnitudes=*/false, load, [&](int64_t place, Value result) {
    if (op.getFlush())
      result = b.choose(lowerCompare(b, Predicate::Lt, magnitude(result), noise[place]),
                        b.constant(result.getType(), 0), result);
    b.store(result, 0, at(place, op));
  });
}

} // namespace tinyc::compiler

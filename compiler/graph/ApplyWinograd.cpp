// Winograd's F(m×m, r×r) makes an m×m tile of a convolution from (m + r − 1)² products:
//
//     y = Aᵀ [Σ over channels (G w Gᵀ) ⊙ (Bᵀ x B)] A
//
// This runs before autodiff. The gradients of these ops are Winograd convolutions too, and share
// the transformed output gradient between them.
//
// An output's rounding error goes with the largest input of its whole tile, and not only with those
// of its own window. So the operand must be free of outliers, and blank windows are set to zero.

#include "compiler/graph/Ranges.h"
#include "dialects/kernel/IndexMath.h"

#include <cmath>

using namespace mlir::tiny;
using llvm::divideCeilSigned;

namespace tinyc::compiler {
namespace {

/// The points that the polynomials are evaluated at, besides infinity, by the size of a tile. With
/// six, rounding errors grow fivefold. With eight they grow twentyfold, which tips enough ReLUs the
/// other way that two steps of Adam no longer agree with PyTorch.
ArrayRef<double> pointsFor(int64_t span) {
  static const double four[] = {0, 1, -1}, five[] = {0.375, -0.375, 1.25, -1.25};
  static const double six[] = {0, 0.625, -0.625, 1.5, -1.5};
  switch (span) {
  case 4:
    return four;
  case 5:
    return five;
  case 6:
    return six;
  default:
    return {};
  }
}

/// The coefficients of Π (x − p) over all points but the one at `skipped`, lowest power first.
SmallVector<double> vanishingAt(ArrayRef<double> points, size_t skipped) {
  SmallVector<double> coefficients(points.size() + 1);
  coefficients[0] = 1;
  for (auto [index, point] : llvm::enumerate(points))
    for (size_t power = points.size() + 1; index != skipped && power-- > 0;)
      coefficients[power] = (power ? coefficients[power - 1] : 0) - point * coefficients[power];
  return coefficients;
}

/// Bᵀ, G and Aᵀ, by Toom and Cook's construction.
struct Matrices {
  Matrices(Builder &b, int64_t tile, int64_t taps) {
    const int64_t span = tile + taps - 1, infinity = span - 1;
    ArrayRef<double> points = pointsFor(span);
    auto matrix = [&](int64_t rows, int64_t columns, auto entry) -> Attribute {
      SmallVector<double> entries;
      for (int64_t i = 0; i < rows * columns; ++i)
        entries.push_back(entry(i / columns, i % columns));
      return DenseElementsAttr::get(RankedTensorType::get({rows, columns}, b.getF64Type()),
                                    ArrayRef(entries));
    };
    auto power = [&](int64_t point, int64_t exponent, int64_t highest) -> double {
      return point == infinity ? exponent == highest : std::pow(points[point], exponent);
    };
    input = matrix(span, span, [&](int64_t i, int64_t j) { return vanishingAt(points, i)[j]; });
    output = matrix(tile, span, [&](int64_t i, int64_t j) { return power(j, i, tile - 1); });
    filter = matrix(span, taps, [&](int64_t i, int64_t j) {
      double entry = power(i, j, taps - 1);
      for (int64_t other = 0; i != infinity && other < infinity; ++other)
        entry /= other == i ? 1 : points[i] - points[other];
      return entry;
    });
  }

  Attribute input, filter, output;
};

/// y[n, k, i, j] = Σ x[n, c, i + a + starts[0], j + b + starts[1]] · w[k, c, a, b]
struct Convolution {
  static std::optional<Convolution> match(ContractOp op) {
    AffineMap x = op.getMap(0), w = op.getMap(1), y = op.getMap(2);
    auto isWhole = [&](AffineMap map, Value value) {
      return map.getNumResults() == 4 && map.isProjectedPermutation() &&
             ArrayRef(applyPermutationMap(map, op.getExtents())) == shapeOf(value);
    };
    if (!isWhole(w, op.getRhs()) || !isWhole(y, op) || x.getNumResults() != 4 ||
        x.getResult(0) != y.getResult(0) || x.getResult(1) != w.getResult(1) ||
        w.getResult(0) != y.getResult(1))
      return std::nullopt;
    Convolution convolution{shapeOf(op.getRhs()), shapeOf(op), {}};
    for (unsigned axis : {2, 3}) {
      const kernel::LinearForm offset(x.getResult(axis) - y.getResult(axis) - w.getResult(axis));
      if (!offset.terms.empty())
        return std::nullopt;
      convolution.starts[axis - 2] = offset.constant;
    }
    ArrayRef<int64_t> input = shapeOf(op.getLhs());
    if (input[0] != convolution.result[0] || input[1] != convolution.weight[1])
      return std::nullopt;
    return convolution;
  }

  /// Estimated cycles with tiles of that height and width.
  double cyclesWith(std::array<int64_t, 2> tile, const Machine &machine) const {
    double tiles = result[0], span = 1;
    for (unsigned axis : {2, 3}) {
      tiles *= divideCeilSigned(result[axis], tile[axis - 2]);
      span *= tile[axis - 2] + weight[axis] - 1;
    }
    const double filterBytes = span * weight[0] * weight[1] * sizeof(float);
    auto vectors = [&](int64_t channels) { return llvm::alignTo(channels, machine.lanes); };
    const double elements = tiles * span * (vectors(weight[0]) + vectors(weight[1]));
    // Small filters let a few rows stay in cache from one transform to the next.
    const double streamed = filterBytes <= machine.cacheBytes ? 0 : elements * sizeof(float) / 2;
    return tiles * span * vectors(weight[0]) * weight[1] / machine.productsPerCycle() * 1.15 +
           elements * (4.0 / machine.lanes + 2 * sizeof(float) * machine.cyclesPerByte(streamed)) +
           3 * filterBytes * machine.cyclesPerByte(filterBytes);
  }

  /// Nothing, unless some tile clearly beats the direct convolution.
  std::optional<std::array<int64_t, 2>> bestTile(const Machine &machine) const {
    constexpr double worthwhileCycles = 1e5, margin = 0.8;
    const double direct = static_cast<double>(productOf(result)) * productOf(weight.drop_front()) /
                          machine.productsPerCycle();
    double best = direct < worthwhileCycles ? 0 : direct * margin;
    std::optional<std::array<int64_t, 2>> choice;
    for (int64_t height : {2, 3, 4})
      for (int64_t width : {2, 3, 4}) {
        if (pointsFor(height + weight[2] - 1).empty() || pointsFor(width + weight[3] - 1).empty())
          continue;
        if (const double cycles = cyclesWith({height, width}, machine); cycles < best)
          best = cycles, choice = {height, width};
      }
    return choice;
  }

  ArrayRef<int64_t> weight, result;
  std::array<int64_t, 2> starts;
};

/// Puts zero where a window of `x` holds only zeros. Noise there would open a ReLU that is shut.
Value keepBlanks(GraphBuilder &b, const Convolution &convolution, Value x, Value y) {
  Value size = b.sum(b.unary(UnaryKind::Abs, DetachOp::create(b, x)), 1);
  for (int64_t axis : {1, 2}) {
    const GraphBuilder::Window window{axis, convolution.starts[axis - 1], 1, 1};
    size = b.sum(b.unfold(size, window, shapeOf(y)[axis + 1], convolution.weight[axis + 1]), 3);
  }
  Value isLit = b.unreduce(b.compare(Predicate::Ne, size, 0), shapeOf(y), 1);
  return StraightThroughOp::create(b, b.select(isLit, y, 0), y);
}

Value rewrite(ContractOp op, const Convolution &convolution, std::array<int64_t, 2> tile) {
  GraphBuilder b(op);
  ArrayRef<int64_t> weight = convolution.weight, result = convolution.result;
  const Matrices down(b, tile[0], weight[2]), across(b, tile[1], weight[3]);
  Value patches = op.getLhs();
  for (int64_t axis : {2, 3})
    patches =
        b.unfold(patches, {axis, convolution.starts[axis - 2], tile[axis - 2], 1},
                 divideCeilSigned(result[axis], tile[axis - 2]), tile[axis - 2] + weight[axis] - 1);
  Value x = b.transform(patches, {down.input, across.input});
  TransformOp w = b.transform(op.getRhs(), {down.filter, across.filter});
  // Behind a ReLU many gradients are exactly zero. Adam would take a full step on rounding noise
  // in their place.
  w.setFlushGradient(true);

  // The loops are the product's axes (row, filter, tile, tile, point, point), then the channel.
  Shape shape(shapeOf(x));
  shape[1] = weight[0];
  Shape extents = shape;
  extents.push_back(weight[1]);
  auto map = [&](ArrayRef<unsigned> loops) {
    return AffineMap::getMultiDimMapWithTargets(extents.size(), loops, b.getContext());
  };
  Value product = b.contract(
      x, w, extents, {map({0, 6, 2, 3, 4, 5}), map({1, 6, 4, 5}), map({0, 1, 2, 3, 4, 5})}, shape);
  product.getDefiningOp()->setAttr(flopsName, b.getI64IntegerAttr(2 * productOf(op.getExtents())));

  Value tiles = b.permute(b.transform(product, {down.output, across.output}), {0, 1, 2, 4, 3, 5});
  Value y = b.reshape(tiles, {shape[0], shape[1], shape[2] * tile[0], shape[3] * tile[1]});
  y = b.slice(b.slice(y, 2, 0, 1, result[2]), 3, 0, 1, result[3]);
  // To a normalisation, zero is a number like any other.
  return llvm::all_of(op->getUsers(), llvm::IsaPred<NormalizeOp>)
             ? y
             : keepBlanks(b, convolution, op.getLhs(), y);
}

} // namespace

LogicalResult applyWinograd(FunctionOp function, const Settings &settings) {
  if (!settings.winograd)
    return success();
  const Ranges ranges(function);
  const auto candidates = llvm::filter_to_vector(
      function.getOps<ContractOp>(), [&](ContractOp op) { return ranges.isLimited(op.getLhs()); });
  for (ContractOp op : candidates)
    if (std::optional<Convolution> convolution = Convolution::match(op))
      if (auto tile = convolution->bestTile(settings.machine))
        replace(op, rewrite(op, *convolution, *tile));
  return success();
}

} // namespace tinyc::compiler

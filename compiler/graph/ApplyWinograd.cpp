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
///
/// A volume has one more axis before i. Only its planes are transformed, and the product sums over
/// the filter's depth as it does over the channels.
struct Convolution {
  static std::optional<Convolution> match(ContractOp op) {
    AffineMap x = op.getMap(0), w = op.getMap(1), y = op.getMap(2);
    const unsigned rank = x.getNumResults();
    auto isWhole = [&](AffineMap map, Value value) {
      return map.getNumResults() == rank && map.isProjectedPermutation() &&
             ArrayRef(applyPermutationMap(map, op.getExtents())) == shapeOf(value);
    };
    if (rank < 4 || rank > 5 || !isWhole(w, op.getRhs()) || !isWhole(y, op) ||
        x.getResult(0) != y.getResult(0) || x.getResult(1) != w.getResult(1) ||
        w.getResult(0) != y.getResult(1))
      return std::nullopt;
    Convolution convolution{shapeOf(op.getRhs()), shapeOf(op), {}};
    for (unsigned axis = 2; axis < rank; ++axis) {
      const kernel::LinearForm offset(x.getResult(axis) - y.getResult(axis) - w.getResult(axis));
      if (!offset.terms.empty())
        return std::nullopt;
      convolution.starts.push_back(offset.constant);
    }
    ArrayRef<int64_t> input = shapeOf(op.getLhs());
    if (input[0] != convolution.result[0] || input[1] != convolution.weight[1])
      return std::nullopt;
    return convolution;
  }

  bool isVolume() const { return result.size() == 5; }
  /// The axis of the height, for 0, or of the width.
  int64_t axisOf(int64_t side) const { return std::ssize(result) - 2 + side; }
  int64_t spanOf(int64_t side, int64_t tile) const { return tile + weight[axisOf(side)] - 1; }

  /// Estimated cycles with tiles of that height and width.
  double cyclesWith(std::array<int64_t, 2> tile, const Machine &machine) const {
    const double depth = isVolume() ? weight[2] : 1;
    double tiles = result[0] * (isVolume() ? result[2] : 1), span = 1;
    for (int64_t side : {0, 1}) {
      tiles *= divideCeilSigned(result[axisOf(side)], tile[side]);
      span *= spanOf(side, tile[side]);
    }
    const double filterBytes = span * depth * weight[0] * weight[1] * sizeof(float);
    auto vectors = [&](int64_t channels) { return llvm::alignTo(channels, machine.lanes); };
    const double elements = tiles * span * (vectors(weight[0]) + vectors(weight[1]));
    // Small filters let a few rows stay in cache from one transform to the next.
    const double streamed = filterBytes <= machine.cacheBytes ? 0 : elements * sizeof(float) / 2;
    return tiles * span * depth * vectors(weight[0]) * weight[1] / machine.productsPerCycle() *
               1.15 +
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
        if (pointsFor(spanOf(0, height)).empty() || pointsFor(spanOf(1, width)).empty())
          continue;
        if (const double cycles = cyclesWith({height, width}, machine); cycles < best)
          best = cycles, choice = {height, width};
      }
    return choice;
  }

  ArrayRef<int64_t> weight, result;
  Shape starts;
};

/// Puts zero where a window of `x` holds only zeros. Noise there would open a ReLU that is shut.
Value keepBlanks(GraphBuilder &b, const Convolution &convolution, Value x, Value y) {
  Value size = b.sum(b.unary(UnaryKind::Abs, DetachOp::create(b, x)), 1);
  for (int64_t axis = 1, rank = rankOf(size); axis < rank; ++axis) {
    const GraphBuilder::Window window{axis, convolution.starts[axis - 1], 1, 1};
    size = b.sum(b.unfold(size, window, shapeOf(y)[axis + 1], convolution.weight[axis + 1]), rank);
  }
  Value isLit = b.unreduce(b.compare(Predicate::Ne, size, 0), shapeOf(y), 1);
  return StraightThroughOp::create(b, b.select(isLit, y, 0), y);
}

/// The loops are the product's axes (row, filter, plane, tile, tile, point, point), then the
/// channel and the filter's depth. A picture has neither planes nor depth.
Value multiplyPoints(GraphBuilder &b, const Convolution &convolution, Value x, Value w) {
  Shape shape(shapeOf(x));
  shape[1] = convolution.weight[0];
  const auto ofY = llvm::to_vector(b.getMultiDimIdentityMap(shape.size()).getResults());
  Shape extents = shape;
  auto addLoop = [&](int64_t extent) {
    extents.push_back(extent);
    return b.getAffineDimExpr(extents.size() - 1);
  };
  SmallVector<AffineExpr> ofX = ofY, ofW = {ofY[1], addLoop(convolution.weight[1])};
  ofX[1] = ofW[1];
  if (convolution.isVolume()) {
    extents[2] = shape[2] = convolution.result[2];
    ofW.push_back(addLoop(convolution.weight[2]));
    ofX[2] = ofX[2] + ofW[2] + convolution.starts[0];
  }
  llvm::append_range(ofW, ArrayRef(ofY).take_back(2));
  auto map = [&](ArrayRef<AffineExpr> subscripts) {
    return AffineMap::get(extents.size(), 0, subscripts, b.getContext());
  };
  return b.contract(x, w, extents, {map(ofX), map(ofW), map(ofY)}, shape);
}

Value rewrite(ContractOp op, const Convolution &convolution, std::array<int64_t, 2> tile) {
  GraphBuilder b(op);
  ArrayRef<int64_t> weight = convolution.weight, result = convolution.result;
  const int64_t height = convolution.axisOf(0), width = convolution.axisOf(1);
  const Matrices down(b, tile[0], weight[height]), across(b, tile[1], weight[width]);
  Value patches = op.getLhs();
  for (int64_t side : {0, 1}) {
    const int64_t axis = convolution.axisOf(side);
    patches =
        b.unfold(patches, {axis, convolution.starts[axis - 2], tile[side], 1},
                 divideCeilSigned(result[axis], tile[side]), convolution.spanOf(side, tile[side]));
  }
  Value x = b.transform(patches, {down.input, across.input});
  TransformOp w = b.transform(op.getRhs(), {down.filter, across.filter});
  // Behind a ReLU many gradients are exactly zero. Adam would take a full step on rounding noise
  // in their place.
  w.setFlushGradient(true);

  Value product = multiplyPoints(b, convolution, x, w);
  // The transforms would magnify the rounding of its factors tenfold.
  product.setLoc(inFullPrecision(product.getLoc()));
  product.getDefiningOp()->setAttr(flopsName, b.getI64IntegerAttr(2 * productOf(op.getExtents())));

  Shape order = otherAxes(rankOf(product), {}), shape(shapeOf(product).drop_back(2));
  std::swap(order[width], order[width + 1]);
  shape[height] *= tile[0], shape[width] *= tile[1];
  Value y = b.reshape(b.permute(b.transform(product, {down.output, across.output}), order), shape);
  y = b.slice(b.slice(y, height, 0, 1, result[height]), width, 0, 1, result[width]);
  // To a normalisation, zero is a number like any other.
  return llvm::all_of(op->getUsers(), llvm::IsaPred<NormalizeOp>)
             ? y
             : keepBlanks(b, convolution, op.getLhs(), y);
}

} // namespace

LogicalResult applyWinograd(FunctionOp function, const Settings &settings) {
  // AMX multiplies faster than anything can transform.
  if (!settings.winograd || settings.machine.multiplier == Multiplier::Amx)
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

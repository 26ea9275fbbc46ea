// A transposed convolution, which a convolution's data gradient is, has windows in its result:
//
//     y[o·s + k·d + start] += x[o] · w[k]
//
// With p = s / gcd(s, d), the taps k = p·j + u of one phase u all land on one grid. Each phase is
// an ordinary convolution, with no work spent on the zeros between strides, and `tiny.fold`
// interleaves the phases:
//
//     t[q, u] = Σ x[q − j·d / gcd(s, d)] · w[p·j + u],    y[q·s + u·d + start] = t[q, u]

#include "compiler/graph/Graph.h"
#include "dialects/kernel/IndexMath.h"

using namespace mlir::tiny;
using llvm::divideCeilSigned;
using llvm::divideFloorSigned;

namespace tinyc::compiler {
namespace {

/// A contraction while it is being rewritten.
struct Contraction {
  explicit Contraction(ContractOp op)
      : b(op), operands(op->getOperands()), extents(op.getExtents()), shape(shapeOf(op)) {
    for (unsigned index : {0, 1, 2})
      subscripts[index] = llvm::to_vector(op.getMap(index).getResults());
  }

  /// Replaces two loops in the operands, whose own bounds then stand in for the loops'. The axes
  /// of `k` are flipped.
  LogicalResult substitute(unsigned o, AffineExpr position, unsigned k, AffineExpr tap) {
    for (unsigned index : {0, 1})
      for (auto [axis, subscript] : llvm::enumerate(subscripts[index])) {
        const bool isTap = subscript.isFunctionOfDim(k);
        if (!isTap && !subscript.isFunctionOfDim(o))
          continue;
        const int64_t extent = extents[isTap ? k : o];
        if (!isa<AffineDimExpr>(subscript) || shapeOf(operands[index])[axis] < extent)
          return failure();
        operands[index] =
            b.slice(operands[index], axis, isTap ? extent - 1 : 0, isTap ? -1 : 1, extent);
        subscript = isTap ? tap : position;
      }
    return success();
  }

  /// Afterwards `axis` is the loop q, and the new last axis u, both running backwards in the taps
  /// so that every factor stays positive. Returns how to fold them.
  FailureOr<GraphBuilder::Window> splitPhases(int64_t axis) {
    kernel::LinearForm window(subscripts[2][axis]);
    if (window.terms.size() == 1) {
      window.add(b.getAffineDimExpr(extents.size()), 1);
      extents.push_back(1);
    }
    if (extents[window.terms[0].loop()] < extents[window.terms[1].loop()])
      std::swap(window.terms[0], window.terms[1]);
    const unsigned o = window.terms[0].loop(), k = window.terms[1].loop();
    const int64_t stride = window.terms[0].factor, dilation = window.terms[1].factor;
    const int64_t start = window.constant;
    const int64_t taps = extents[k], common = std::gcd(stride, dilation);
    const int64_t period = stride / common, phases = std::min(period, taps);
    const int64_t rounds = divideCeilSigned(taps, period), reach = (rounds - 1) * dilation / common;
    const int64_t first =
        std::max<int64_t>(0, divideCeilSigned(-start - (phases - 1) * dilation, stride));
    const int64_t last =
        std::min(extents[o] - 1 + reach, divideFloorSigned(shape[axis] - 1 - start, stride));

    AffineExpr q = b.getAffineDimExpr(o), j = b.getAffineDimExpr(k);
    AffineExpr u = b.getAffineDimExpr(extents.size());
    AffineExpr position = q + (rounds > 1 ? j * (dilation / common) : j * 0) + first - reach;
    AffineExpr tap = j * period + u + taps - (rounds - 1) * period - phases;
    if (failed(substitute(o, position, k, tap)))
      return failure();
    extents[o] = shape[axis] = std::max<int64_t>(1, last - first + 1);
    extents[k] = rounds;
    extents.push_back(phases);
    shape.push_back(phases);
    subscripts[2][axis] = q;
    subscripts[2].push_back(u);
    return GraphBuilder::Window{axis, start + first * stride, stride, dilation};
  }

  /// Stores the padding of an operand's last window, so that a register tile can lie along it.
  /// The padding of the other axes costs nothing: it becomes the bounds of loops.
  void padLastWindow(unsigned index) {
    Value &operand = operands[index];
    for (int64_t axis = rankOf(operand) - 1; axis >= 0; --axis) {
      AffineExpr &subscript = subscripts[index][axis];
      const kernel::LinearForm window(subscript);
      if (window.terms.size() < 2)
        continue;
      const int64_t size = shapeOf(operand)[axis];
      const kernel::Interval range = kernel::rangeOf(subscript, extents);
      const int64_t before = std::max<int64_t>(0, -range.low);
      if (std::max(extents[window.terms[0].loop()], extents[window.terms[1].loop()]) >=
          fewestRows) {
        operand = b.pad(operand, axis, before, 1, before + std::max(size, range.high + 1));
        subscript = subscript + before;
      }
      return;
    }
  }

  Value build() {
    auto maps = llvm::map_to_vector(subscripts, [&](ArrayRef<AffineExpr> results) {
      return AffineMap::get(extents.size(), 0, results, b.getContext());
    });
    return b.contract(operands[0], operands[1], extents, maps, shape);
  }

  static constexpr int64_t fewestRows = 5;
  GraphBuilder b;
  SmallVector<Value, 2> operands;
  std::array<SmallVector<AffineExpr>, 3> subscripts;
  Shape extents, shape;
};

LogicalResult normalize(ContractOp op, const Settings &settings) {
  Contraction contraction(op);
  SmallVector<GraphBuilder::Window> windows;
  for (auto [axis, subscript] : llvm::enumerate(op.getMap(2).getResults())) {
    auto loop = dyn_cast<AffineDimExpr>(subscript);
    if (loop && op.getExtents()[loop.getPosition()] == shapeOf(op)[axis])
      continue;
    FailureOr<GraphBuilder::Window> window = contraction.splitPhases(axis);
    if (failed(window))
      return emitError(op.getLoc(), "a loop in a window of a contraction's result must be a whole "
                                    "axis of its operands");
    windows.push_back(*window);
  }
  if (settings.optimize)
    for (unsigned index : {0, 1})
      contraction.padLastWindow(index);

  GraphBuilder &b = contraction.b;
  Value result = contraction.build();
  for (const GraphBuilder::Window &window : llvm::reverse(windows)) {
    const int64_t phases = shapeOf(result).back();
    result = b.fold(b.slice(result, rankOf(result) - 1, phases - 1, -1, phases), window,
                    shapeOf(op)[window.axis]);
  }
  replace(op, result);
  return success();
}

/// Of its two products. Its derivative has four.
int64_t nominalFlopsOf(AttentionOp op) {
  const int64_t pairs = sizeOf(op.getTotal()) * shapeOf(op.getKey()).end()[-2];
  return (op.getCausal() ? 1 : 2) * pairs *
         (shapeOf(op.getKey()).back() + shapeOf(op.getValue()).back());
}

} // namespace

LogicalResult normalizeContractions(FunctionOp function, const Settings &settings) {
  int64_t flops = 0;
  for (auto op : function.getOps<AttentionOp>())
    flops += nominalFlopsOf(op);
  for (auto vjp : function.getOps<AttentionVjpOp>())
    flops += 2 * nominalFlopsOf(vjp.getForward());
  for (ContractOp op : opsOf<ContractOp>(function)) {
    auto nominal = op->getAttrOfType<IntegerAttr>(flopsName);
    flops += nominal ? nominal.getInt() : 2 * productOf(op.getExtents());
    if (failed(normalize(op, settings)))
      return failure();
  }
  function->setAttr(flopsName, Builder(function).getI64IntegerAttr(flops));
  eraseRepeatedOps(function);
  return success();
}

} // namespace tinyc::compiler

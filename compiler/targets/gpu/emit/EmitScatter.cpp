// Each element of the target belongs to one thread, which adds the terms that fall into it in their
// order. So no atomics are needed, and the sums are the CPU's.

#include "compiler/targets/gpu/emit/EmitNest.h"
#include "compiler/targets/gpu/emit/Exchange.h"

using namespace mlir::kernel;
using llvm::divideCeilSigned;

namespace tinyc::compiler::gpu {
namespace {

/// The workgroups along the outer loops, the inner ones and the target's axis.
std::array<int64_t, 3> gridOf(NestOp nest, const Scattering &plan) {
  return {pointsOf(nest, plan.outer),
          divideCeilSigned(pointsOf(nest, plan.inner) / plan.lanes, plan.columns), plan.segments};
}

class ScatterEmitter {
public:
  ScatterEmitter(Frame &frame, const Scattering &plan)
      : frame(frame), b(frame.b), plan(plan), op(*frame.nest.getOps<ScatterOp>().begin()),
        corner(delinearize(frame.group, gridOf(frame.nest, plan))),
        length(productOf(frame.nest.getReducing())),
        size(tiny::shapeOf(frame.nest.getResult(0))[op.getAxis()]),
        segmentSize(divideCeilSigned(size, plan.segments)), owners(plan.threads / plan.columns),
        owner(frame.thread.floorDiv(plan.columns)),
        column(corner[1] * plan.columns + frame.thread % plan.columns),
        hasColumn(b.within(column, pointsOf(frame.nest, plan.inner) / plan.lanes)) {}

  void emit() {
    b.when(hasColumn, [&] {
      const int64_t entries = divideCeilSigned(segmentSize, owners);
      forEach(b.index(entries), entries, [&](AffineExpr turn) { clear(turn * owners + owner); });
      if (!plan.sifts)
        forEach(b.index(length), length, [&](AffineExpr place) { add(place); });
    });
    if (!plan.sifts)
      return;
    const int64_t each = std::min(mostPerThread, divideCeilSigned(length, plan.threads));
    b.loop(
        divideCeilSigned(length, each * plan.threads), {}, [&](AffineExpr round, const Values &) {
          addListed(sift((round * plan.threads + frame.thread) * each, each), each * plan.threads);
          return Values();
        });
  }

private:
  static constexpr int64_t mostPerThread = 8;

  Point pointAt(AffineExpr place) {
    Point point(frame);
    point.moveTo(plan.outer, corner[0]);
    point.moveTo(plan.inner, column, plan.lanes);
    point.moveTo(plan.reducing, place);
    return point;
  }

  /// The point's entry of the target, counted from the start of the segment.
  AffineExpr entryOf(Point &point) {
    return b.symbol(point.at(op.getSymbols().front()).front()) - corner[2] * segmentSize;
  }

  void clear(AffineExpr entry) {
    AffineExpr index = corner[2] * segmentSize + entry;
    Value isInSegment = b.within(entry, segmentSize);
    b.when(b.both(isInSegment, b.within(index, size)), [&] {
      Point point = pointAt(b.index(0));
      point.define(op.getSymbols().front(), Values(plan.lanes, b.evaluate(index, b.getI64Type())));
      point.write(
          op, Values(plan.lanes, b.splat(op.getValue().getType(), identityOf(op.getCombiner()))));
    });
  }

  void add(AffineExpr place) {
    Point point = pointAt(place);
    AffineExpr entry = entryOf(point);
    Value isInSegment = b.within(entry, segmentSize);
    b.when(b.both(isInSegment, b.within((entry - owner) % owners, 1)), [&] {
      Values sums = point.read(op);
      for (auto [sum, term] : llvm::zip(sums, point.at(op.getValue())))
        sum = b.combine(op.getCombiner(), sum, term);
      point.write(op, sums);
    });
  }

  /// Each thread tests `count` places from `first` on. Those that fall into the segment are listed
  /// in workgroup memory, in order, and this gives their number.
  Value sift(AffineExpr first, int64_t count) {
    Values hits;
    Value total = b.i32(0), before = b.i32(0);
    auto plus = [&](Value sum, Value condition, Value term) {
      return b.binary<arith::AddIOp>(sum, b.select(condition, term, b.i32(0)));
    };
    for (int64_t step = 0; step < count; ++step) {
      Point point(frame);
      point.moveTo(plan.outer, corner[0]);
      point.moveTo(plan.reducing, b.clamp(first + step, length));
      Value exists = b.within(first + step, length);
      hits.push_back(b.both(exists, b.within(entryOf(point), segmentSize)));
      total = plus(total, hits.back(), b.i32(1));
    }
    // A butterfly that also sums what the threads before this one found.
    const int64_t capacity = count * plan.threads;
    frame.useShared(capacity);
    for (int64_t distance = 1; distance < plan.threads; distance *= 2) {
      Value other = exchange(frame, total, distance, capacity).front();
      before = plus(before, b.within(frame.thread % (2 * distance) - distance, distance), other);
      total = b.binary<arith::AddIOp>(total, other);
    }
    for (auto [step, hit] : llvm::enumerate(hits)) {
      b.when(hit, [&] {
        Value place = b.evaluate(first + static_cast<int64_t>(step), b.getI32Type());
        frame.target.storeShared(b, arith::BitcastOp::create(b, b.getF32Type(), place), before);
      });
      before = plus(before, hit, b.i32(1));
    }
    frame.target.barrier(b);
    return total;
  }

  void addListed(Value count, int64_t capacity) {
    b.when(hasColumn, [&] {
      forEach(b.counter(count, capacity + 1), capacity, [&](AffineExpr item) {
        Value bits = frame.target.loadShared(b, 1, b.evaluate(item));
        Value place = arith::BitcastOp::create(b, b.getI32Type(), bits);
        // Lavapipe 26 also loads for the item after the last, which may hold anything.
        add(b.counter(b.binary<arith::MinUIOp>(place, b.i32(length - 1)), length));
      });
    });
    frame.target.barrier(b);
  }

  /// `count` is at most `limit`.
  void forEach(AffineExpr count, int64_t limit, function_ref<void(AffineExpr)> body) {
    const int64_t unroll = std::min(plan.unroll, limit);
    b.loop(b.index(0), (count + (unroll - 1)).floorDiv(unroll), divideCeilSigned(limit, unroll), {},
           [&](AffineExpr iteration, const Values &) {
             for (int64_t step = 0; step < unroll; ++step) {
               AffineExpr item = iteration * unroll + step;
               b.when(step > 0 ? b.within(count - item - 1, limit) : Value(), [&] { body(item); });
             }
             return Values();
           });
  }

  Frame &frame;
  Builder &b;
  const Scattering &plan;
  ScatterOp op;
  SmallVector<AffineExpr> corner;
  int64_t length, size, segmentSize;
  /// The threads of one column take the segment's entries in turn.
  int64_t owners;
  AffineExpr owner, column;
  Value hasColumn;
};

} // namespace

int64_t groupsOf(NestOp nest, const Scattering &plan) { return productOf(gridOf(nest, plan)); }

void emitNest(Frame &frame, const Scattering &plan) { ScatterEmitter(frame, plan).emit(); }

} // namespace tinyc::compiler::gpu

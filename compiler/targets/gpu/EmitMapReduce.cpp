// Elementwise nests, reductions and scatters. Threads beyond the last point repeat it and store
// nothing, so that every thread of a workgroup reaches every barrier.

#include "compiler/targets/gpu/EmitNest.h"

using namespace mlir::kernel;
using llvm::divideCeilSigned;

namespace tinyc::compiler::gpu {
namespace {

/// Threads exchange 32-bit words.
Values toWords(Builder &b, ArrayRef<Value> values) {
  Values words;
  for (Value value : values) {
    if (value.getType().isF32()) {
      words.push_back(arith::BitcastOp::create(b, b.getI32Type(), value));
      continue;
    }
    words.push_back(b.resize(value, b.getI32Type()));
    if (value.getType().isInteger(64))
      words.push_back(b.resize(arith::ShRUIOp::create(b, value, b.i64(32)), b.getI32Type()));
  }
  return words;
}

Value takeFromWords(Builder &b, ArrayRef<Value> &words, Type type) {
  Value low = words.consume_front();
  if (type.isF32())
    return arith::BitcastOp::create(b, type, low);
  if (!type.isInteger(64))
    return b.resize(low, type);
  Value high = arith::ShLIOp::create(b, b.resize(words.consume_front(), type), b.i64(32));
  return arith::OrIOp::create(b, high, arith::ExtUIOp::create(b, type, low));
}

class MapReduceEmitter {
public:
  MapReduceEmitter(Frame &frame, const MapReduce &plan)
      : frame(frame), b(frame.b), plan(plan), reductions(reductionsOf(frame.nest)),
        outputs(productOf(frame.nest.getParallel()) / plan.parallelLanes()),
        length(productOf(frame.nest.getReducing()) / plan.reducingLanes()),
        teams(plan.threads / plan.team) {}

  void emit() {
    AffineExpr thread = frame.thread;
    AffineExpr member = plan.alongReduction ? thread % plan.team : thread.floorDiv(teams);
    AffineExpr output =
        frame.group * teams + (plan.alongReduction ? thread.floorDiv(plan.team) : thread % teams);
    if (isScatter(frame.nest))
      return b.when(b.within(output, outputs * plan.segments),
                    [&] { scatter(output % outputs, output.floorDiv(outputs)); });

    Values sums;
    if (!reductions.empty())
      sums = combineTeam(reduce(b.clamp(output, outputs), member));
    Value exists = b.within(output, outputs);
    b.when(b.both(exists, b.within(member, 1)), [&] {
      Point point = pointAt(output);
      const int64_t lanes = plan.parallelLanes();
      for (auto [index, reduction] : llvm::enumerate(reductions))
        point.define(reduction->getResult(0), ArrayRef(sums).slice(index * lanes, lanes));
      point.storeResults();
    });
  }

private:
  Point pointAt(AffineExpr output) {
    Point point(frame);
    point.moveTo(plan.parallel, output, plan.parallelLanes());
    return point;
  }

  /// One member's share, listed by reduction and then by parallel lane.
  Values reduce(AffineExpr output, AffineExpr member) {
    Values initial;
    for (Operation *reduction : reductions)
      initial.append(plan.parallelLanes(),
                     b.splat(reduction->getResult(0).getType(), identityOf(combinerOf(reduction))));
    return b.loop(divideCeilSigned(length, plan.team), initial,
                  [&](AffineExpr iteration, Values sums) {
                    AffineExpr place = iteration * plan.team + member;
                    Value exists = b.within(place, length);
                    Point point = pointAt(output);
                    point.moveTo(plan.reducing, b.clamp(place, length), plan.reducingLanes());
                    for (auto [index, reduction] : llvm::enumerate(reductions))
                      for (int64_t lane = 0; lane < plan.lanes; ++lane) {
                        Value &sum = sums[plan.alongReduction ? index : index * plan.lanes + lane];
                        sum = accumulate(point, reduction, lane, exists, sum);
                      }
                    return sums;
                  });
  }

  Value accumulate(Point &point, Operation *reduction, int64_t lane, Value exists, Value sum) {
    Value term = point.at(reduction->getOperand(0))[lane];
    auto dot = dyn_cast<DotOp>(reduction);
    Value next = dot ? math::FmaOp::create(b, term, point.at(dot.getRhs())[lane], sum)
                     : b.combine(combinerOf(reduction), sum, term);
    Value mask = maskOf(reduction);
    return b.select(b.both(exists, mask ? point.at(mask)[lane] : Value()), next, sum);
  }

  /// A butterfly over the threads' numbers. The size of a subgroup decides only how two partners
  /// meet, so the order of the sum is the same on every device.
  Values combineTeam(Values sums) {
    for (int64_t step = 1; step < plan.team; step *= 2) {
      const Values exchanged =
          exchange(toWords(b, sums), plan.alongReduction ? step : step * teams);
      ArrayRef<Value> words = exchanged;
      for (auto [index, sum] : llvm::enumerate(sums))
        sum = b.combine(combinerOf(reductions[index / plan.parallelLanes()]), sum,
                        takeFromWords(b, words, sum.getType()));
    }
    return sums;
  }

  Values exchange(ArrayRef<Value> words, int64_t distance) {
    Value isNear = b.createOrFold<arith::CmpIOp>(
        arith::CmpIPredicate::ugt, frame.target.subgroupSize(b, plan.threads), b.i32(distance));
    return b.choose(
        isNear, ValueRange(words).getTypes(),
        [&] {
          return llvm::map_to_vector(
              words, [&](Value word) { return frame.target.shuffleXor(b, word, distance); });
        },
        [&] { return exchangeInMemory(words, distance); });
  }

  Values exchangeInMemory(ArrayRef<Value> words, int64_t distance) {
    // 16 KiB, which every device has, at the most threads.
    constexpr size_t mostWords = 16;
    const Target &target = frame.target;
    AffineExpr partner = b.counter(
        arith::XOrIOp::create(b, b.evaluate(frame.thread), b.i32(distance)), plan.threads);
    Values received;
    for (; !words.empty(); words = words.drop_front(std::min(mostWords, words.size()))) {
      const int64_t count = std::ssize(words.take_front(mostWords));
      frame.sharedWords = std::max(frame.sharedWords, count * plan.threads);
      for (int64_t i = 0; i < count; ++i) {
        Value word = arith::BitcastOp::create(b, b.getF32Type(), words[i]);
        target.storeShared(b, word, b.evaluate(frame.thread + i * plan.threads));
      }
      target.barrier(b);
      for (int64_t i = 0; i < count; ++i) {
        Value word = target.loadShared(b, 1, b.evaluate(partner + i * plan.threads));
        received.push_back(arith::BitcastOp::create(b, b.getI32Type(), word));
      }
      target.barrier(b);
    }
    return received;
  }

  /// A thread owns a segment of the target and adds, in order, the terms that fall into it. So no
  /// atomics are needed, and the sums are the CPU's.
  void scatter(AffineExpr output, AffineExpr segment) {
    auto op = cast<ScatterOp>(reductions.front());
    Value subscript = op.getSymbols().front();
    const int64_t size = tiny::shapeOf(frame.nest.getResult(0))[op.getAxis()];
    const int64_t segmentSize = divideCeilSigned(size, plan.segments);
    forEach(segmentSize, [&](AffineExpr entry) {
      b.when(b.within(segment * segmentSize + entry, size), [&] {
        Point point = pointAt(output);
        point.define(subscript, b.evaluate(segment * segmentSize + entry, b.getI64Type()));
        point.write(op, b.splat(op.getValue().getType(), identityOf(op.getCombiner())));
      });
    });
    forEach(length, [&](AffineExpr place) {
      Point point = pointAt(output);
      point.moveTo(plan.reducing, place);
      b.when(b.within(b.symbol(point.at(subscript).front()) - segment * segmentSize, segmentSize),
             [&] {
               Value term = point.at(op.getValue()).front();
               point.write(op, b.combine(op.getCombiner(), point.read(op).front(), term));
             });
    });
  }

  /// A loop that is unrolled as far as `mostIterations` asks.
  void forEach(int64_t count, function_ref<void(AffineExpr)> body) {
    const int64_t unroll = divideCeilSigned(count, mostIterations / 2);
    b.loop(divideCeilSigned(count, unroll), {}, [&](AffineExpr iteration, const Values &) {
      for (int64_t step = 0; step < unroll; ++step)
        b.when(b.within(iteration * unroll + step, count),
               [&] { body(iteration * unroll + step); });
      return Values();
    });
  }

  Frame &frame;
  Builder &b;
  const MapReduce &plan;
  SmallVector<Operation *> reductions;
  /// The first two count runs of lanes.
  int64_t outputs, length, teams;
};

} // namespace

int64_t groupsOf(NestOp nest, const MapReduce &plan) {
  return divideCeilSigned(productOf(nest.getParallel()) / plan.parallelLanes() * plan.segments,
                          plan.threads / plan.team);
}

void emitNest(Frame &frame, const MapReduce &plan) { MapReduceEmitter(frame, plan).emit(); }

} // namespace tinyc::compiler::gpu

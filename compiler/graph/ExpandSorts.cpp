// Every way to sort here is made of whole-tensor steps that do not depend on the data. So it runs
// on every target, in parallel, and needs no kernel of its own.

#include "compiler/graph/Graph.h"
#include "dialects/tiny/Scan.h"

#include <cmath>

using namespace mlir::tiny;

namespace tinyc::compiler {
namespace {

/// Elements, each with its place in the input.
struct Items {
  Value keys, places;
};

class Sorter {
public:
  Sorter(GraphBuilder &b, Value x, int64_t wanted, bool isDescending)
      : b(b), x(x), shape(shapeOf(x)), last(rankOf(x) - 1), size(shape[last]), wanted(wanted),
        isDescending(isDescending), place(b.getIntegerType(size <= INT32_MAX / 2 ? 32 : 64)) {}

  /// By the fewest vector operations for each element. The network's two gathers go lane by lane.
  Value sort() {
    constexpr int64_t shortestRun = 4;
    const int64_t rounds = llvm::Log2_64_Ceil(size), stages = rounds * (rounds + 1) / 2;
    const int64_t ranking = 6 * size, selecting = 24 * wanted, merging = 64 * stages;
    const auto run = static_cast<int64_t>(llvm::bit_floor<uint64_t>(std::sqrt(size / wanted)));
    if (isDescending && run >= shortestRun && wanted >= shortestRun * shortestRun)
      return amongBestRuns(run);
    Value places = size == 1 || ranking <= std::min(selecting, merging) ? byRanks()
                   : selecting <= merging                               ? bySelection()
                                                                        : byBitonicNetwork();
    return b.convert(b.slice(places, last, 0, 1, wanted), b.getI64Type());
  }

private:
  Value isNan(Value keys) { return b.compare(Predicate::Ne, keys, keys); }

  Value isLess(Value lhs, Value rhs) {
    return b.both(b.negate(b.compare(Predicate::Ge, lhs, rhs)), b.negate(isNan(lhs)));
  }

  Value precedes(Items lhs, Items rhs) {
    if (isDescending)
      std::swap(lhs.keys, rhs.keys);
    Value isEarlier = b.compare(Predicate::Lt, lhs.places, rhs.places);
    Value winsTie = b.both(isEarlier, b.negate(isLess(rhs.keys, lhs.keys)));
    return b.either(winsTie, isLess(lhs.keys, rhs.keys));
  }

  /// The k largest elements lie in the k runs with the largest maxima, so only those are sorted.
  Value amongBestRuns(int64_t run) {
    Shape runs(shape), candidates(shape);
    runs[last] = llvm::divideCeilSigned(size, run);
    runs.push_back(run);
    Value keys = b.reshape(b.pad(x, last, 0, 1, runs[last] * run, -INFINITY), runs);
    Value best = Sorter(b, b.reduce(ReduceKind::Max, keys, last + 1), wanted, true).sort();
    // Back in their own order, so that the earlier of equal elements still comes first.
    best = b.gather(best, Sorter(b, best, wanted, false).sort(), last);

    runs[last] = wanted;
    candidates[last] = wanted * run;
    Value owners = b.unreduce(best, runs, last + 1);
    Value places = b.add(b.mul(owners, run), b.iota(runs, last + 1, b.getI64Type()));
    keys = b.reshape(b.gather(keys, owners, last), candidates);
    return b.gather(b.reshape(places, candidates), Sorter(b, keys, wanted, true).sort(), last);
  }

  /// An element's rank is the number of those that precede it.
  Value byRanks() {
    Shape pairs(shape);
    pairs.push_back(size);
    auto along = [&](int64_t axis, int64_t other) {
      return Items{b.unreduce(x, pairs, other), b.iota(pairs, axis, place)};
    };
    const Items others = along(last, last + 1);
    Value ranks = b.sum(b.convert(precedes(others, along(last + 1, last)), place), last);
    return b.scatter(ReduceKind::Max, b.iota(shape, last, place), b.convert(ranks, b.getI64Type()),
                     last, size);
  }

  /// Each iteration takes the first of the elements that are left.
  Value bySelection() {
    ScanBuilder loop(b, wanted);
    Value isLeft = loop.carry(b.splat(shape, b.getI1Type(), 1)),
          places = b.iota(shape, last, place);
    const ReduceKind kind = isDescending ? ReduceKind::Max : ReduceKind::Min;
    Value competes = isDescending ? isLeft : b.both(isLeft, b.negate(isNan(x)));
    Value best = b.reduce(kind, b.select(competes, x, identityOf(kind)), last);
    Value wins = b.compare(Predicate::Eq, x, b.unreduce(best, shape, last));
    wins = isDescending ? b.either(wins, isNan(x)) : wins;
    // If none wins, only NaNs are left.
    Value order = b.select(isLeft, b.select(wins, places, b.add(places, size)), 2 * size);
    Value first = b.reduce(ReduceKind::Min, order, last);
    first = b.select(b.compare(Predicate::Lt, first, size), first, b.add(first, -size));
    loop.update(isLeft,
                b.both(isLeft, b.compare(Predicate::Ne, places, b.unreduce(first, shape, last))));
    loop.stack(first);
    Shape axes = otherAxes(last + 1, 0);
    axes.push_back(0);
    return b.permute(loop.finish().getStacks().front(), axes);
  }

  /// In each stage, element i is compared with element `i xor mask`, and the lower keeps the first.
  Value byBitonicNetwork() {
    const auto padded = static_cast<int64_t>(llvm::PowerOf2Ceil(size));
    SmallVector<int64_t> masks;
    for (int64_t run = 2; run <= padded; run *= 2) {
      masks.push_back(run - 1);
      for (int64_t distance = run / 4; distance > 0; distance /= 2)
        masks.push_back(distance);
    }
    const double lastKey = isDescending ? -INFINITY : elementOf(x).isF32() ? NAN : INFINITY;
    Value keys = b.pad(x, last, 0, 1, padded, lastKey), own = b.iota(padded, 0, b.getI64Type());

    ScanBuilder loop(b, std::ssize(masks));
    const Items items{loop.carry(keys), loop.carry(b.iota(shapeOf(keys), last, place))};
    Value partner = b.binary(BinaryKind::Xor, own, loop.entry(b.integers(masks)));
    const Items others{b.take(items.keys, partner, last), b.take(items.places, partner, last)};
    Value isLower = b.broadcast(b.compare(Predicate::Lt, own, partner), shapeOf(keys), last);
    Value swaps = b.binary(BinaryKind::Xor, precedes(items, others), isLower);
    loop.update(items.keys, b.select(swaps, others.keys, items.keys));
    loop.update(items.places, b.select(swaps, others.places, items.places));
    return loop.finish().getFinals().back();
  }

  GraphBuilder &b;
  Value x;
  ArrayRef<int64_t> shape;
  int64_t last, size, wanted;
  bool isDescending;
  Type place;
};

} // namespace

LogicalResult expandSorts(FunctionOp function, const Settings &) {
  function.walk([](ArgSortOp op) {
    GraphBuilder b(op);
    replace(op, Sorter(b, op.getInput(), shapeOf(op).back(), op.getDescending()).sort());
  });
  return success();
}

} // namespace tinyc::compiler

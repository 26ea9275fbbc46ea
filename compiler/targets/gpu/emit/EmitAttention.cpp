// Flash attention. A workgroup keeps its rows' factors in its memory and their sums in registers.
// For each block of terms it multiplies to get the scores, runs the nest's body on those, and
// multiplies again. Four neighbouring threads share two rows.

#include "compiler/targets/gpu/Attention.h"
#include "compiler/targets/gpu/emit/EmitNest.h"
#include "compiler/targets/gpu/emit/Exchange.h"
#include "compiler/targets/gpu/emit/TileCopy.h"

using namespace mlir::kernel;
using llvm::divideCeilSigned;

namespace tinyc::compiler::gpu {
namespace {

constexpr int64_t rowsPerThread = 2;
constexpr Team sharers{4};

/// What a thread carries from one block of terms to the next.
struct Progress {
  /// For each of its rows, the largest score so far.
  MutableArrayRef<Value> largest;
  /// For each other reduction, its sums row by row.
  SmallVector<MutableArrayRef<Value>> sums;
};

class AttentionEmitter {
public:
  AttentionEmitter(Frame &frame, const Streaming &plan)
      : frame(frame), b(frame.b), target(frame.target), nest(frame.nest), plan(plan), parts(nest),
        scoring(plan.scoring()), summing(plan.summing()), scorer(target.productFor(scoring)),
        summer(target.productFor(summing)), height(pointsOf(nest, parts.rows)),
        length(pointsOf(nest, parts.terms)), steps(divideCeilSigned(length, plan.terms)),
        firstStream(std::ssize(parts.scores) * scoring.wordsOf(0)),
        firstWeights(firstStream + plan.stages * std::ssize(parts.streams) * scoring.wordsOf(1)),
        spare(firstWeights +
              (summer->takesRegisters() ? 0 : std::ssize(parts.sums) * summing.wordsOf(0))) {
    const int64_t blocks = divideCeilSigned(height, plan.rows);
    batch = frame.group.floorDiv(blocks);
    // The longest workgroups start first.
    block = frame.group % blocks;
    if (parts.op.getPast())
      block = b.counter(b.evaluate(b.index(blocks - 1) - block), blocks);
    for (int64_t row = 0; row < rowsPerThread; ++row)
      rows.push_back(b.clamp(rowOf(row), height));
    for (auto op : nest.getOps<WeightOp>())
      weight = op;
    llvm::append_range(reductions, parts.sums);
    for (auto op : nest.getOps<ReduceOp>())
      if (op.getCombiner() == Combiner::Sum)
        reductions.push_back(op);
  }

  void emit() {
    frame.useShared(spare);
    const auto [begin, end] = visibleSteps();
    for (auto [index, dot] : llvm::enumerate(parts.scores))
      copy({dot.getLhs(), parts.features}, 0, block, b.index(rowTileOf(index)));
    if (plan.stages > 1)
      gather(begin);

    Values carried(weight ? rowsPerThread : 0, number(-INFINITY));
    for (Operation *reduction : reductions)
      carried.append(sumsOf(reduction), number(0));
    frame.approximates = plan.precision != Precision::F32;
    carried = b.loop(begin, end, steps, carried, [&](AffineExpr step, Values next) {
      if (plan.stages == 1)
        gather(step);
      target.awaitCopies(b, 0);
      target.barrier(b);
      if (plan.stages > 1)
        b.when(b.within(end - step - 2, steps), [&] { gather(step + 1); });
      advance(step, split(next));
      if (plan.stages == 1)
        target.barrier(b);
      return next;
    });
    frame.approximates = false;
    storeResults(split(carried));
  }

private:
  Value number(double value) { return b.splat(b.getF32Type(), value); }

  int64_t sumsOf(Operation *reduction) const {
    return isa<DotOp>(reduction) ? summing.sumsPerThread() : rowsPerThread;
  }

  Progress split(MutableArrayRef<Value> carried) const {
    Progress progress{carried.take_front(weight ? rowsPerThread : 0), {}};
    carried = carried.drop_front(progress.largest.size());
    for (Operation *reduction : reductions) {
      progress.sums.push_back(carried.take_front(sumsOf(reduction)));
      carried = carried.drop_front(sumsOf(reduction));
    }
    return progress;
  }

  AffineExpr rowOf(int64_t row) const {
    const int64_t sum = row * scoring.sumsPerThread() / rowsPerThread;
    return block * plan.rows + scorer->placeOf(frame.thread, sum)[0];
  }

  Point pointInRow(int64_t row, Commons *commons) {
    Point point(frame, commons);
    point.moveTo(parts.batch, batch);
    point.moveTo(parts.rows, rows[row]);
    return point;
  }

  /// The blocks of terms that are not wholly hidden from this block of rows.
  std::pair<AffineExpr, AffineExpr> visibleSteps() {
    AffineExpr first = block * plan.rows, last = first + (plan.rows - 1);
    return {parts.op.getFuture() ? b.clamp(first.floorDiv(plan.terms), steps) : b.index(0),
            parts.op.getPast() ? b.clamp(last.floorDiv(plan.terms), steps) + 1 : b.index(steps)};
  }

  //===-- Tiles ---------------------------------------------------------------------------===//

  int64_t rowTileOf(size_t score) const { return static_cast<int64_t>(score) * scoring.wordsOf(0); }

  AffineExpr termTileOf(AffineExpr step, int64_t stream) const {
    return (step % plan.stages * std::ssize(parts.streams) + stream) * scoring.wordsOf(1) +
           firstStream;
  }

  void copy(const Attention::Stream &source, unsigned factor, AffineExpr lines, AffineExpr first) {
    const TileCopy::Side side{factor == 0 ? parts.rows : parts.terms, factor == 1};
    const int64_t lanes =
        std::gcd(pointsOf(nest, source.across.back()), 4 * scoring.elementsPerWord());
    Point origin(frame);
    origin.moveTo(parts.batch, batch);
    Staged staged;
    TileCopy(frame, source.value, {}, {side, {source.across, true}}, lanes, scoring, factor)
        .start(origin, {lines, b.index(0)}, first, staged);
    storeStaged(frame, staged);
  }

  void gather(AffineExpr step) {
    for (auto [index, stream] : llvm::enumerate(parts.streams))
      copy(stream, 1, step, termTileOf(step, static_cast<int64_t>(index)));
    target.commitCopies(b);
  }

  //===-- One block of terms --------------------------------------------------------------===//

  struct Pair {
    Point point;
    Value exists;
  };

  void advance(AffineExpr step, const Progress &progress) {
    Commons commons;
    std::vector<Pair> pairs = score(step, commons);
    if (weight)
      weigh(pairs, progress);
    const size_t perRow = pairs.size() / rowsPerThread;
    SmallVector<Values> factors;
    for (auto [reduction, sums] : llvm::zip(reductions, progress.sums)) {
      const Values terms = llvm::map_to_vector(pairs, [&](Pair &pair) {
        return b.select(pair.exists, pair.point.at(reduction->getOperand(0)).front(), number(0));
      });
      if (isa<DotOp>(reduction))
        factors.push_back(terms);
      else
        for (auto [index, term] : llvm::enumerate(terms))
          sums[index / perRow] = b.combine(Combiner::Sum, sums[index / perRow], term);
    }
    addProducts(step, factors, progress);
  }

  /// This thread's pairs of a row and a term, row by row, with their scores defined.
  std::vector<Pair> score(AffineExpr step, Commons &commons) {
    const int64_t perRow = scoring.sumsPerThread() / rowsPerThread;
    SmallVector<std::pair<AffineExpr, Value>> terms;
    for (int64_t sum = 0; sum < perRow; ++sum) {
      AffineExpr term = step * plan.terms + scorer->placeOf(frame.thread, sum)[1];
      Value exists = b.within(term, length);
      terms.emplace_back(b.clamp(term, length), exists);
    }
    std::vector<Pair> pairs;
    for (int64_t row = 0; row < rowsPerThread; ++row)
      for (auto [term, exists] : terms)
        pairs.emplace_back(Pair{pointInRow(row, &commons), exists}).point.moveTo(parts.terms, term);
    for (auto [index, dot] : llvm::enumerate(parts.scores)) {
      const Values scores = scorer->multiply(
          b, frame.thread, {b.index(rowTileOf(index)), termTileOf(step, parts.streamOf.at(dot))},
          Values(pairs.size(), number(0)));
      for (auto [pair, own] : llvm::zip(pairs, scores))
        pair.point.define(dot, own);
    }
    return pairs;
  }

  /// The online softmax: the sums so far shrink as the largest score grows. A score that is NaN
  /// need not become the largest, since its weight is NaN in any case.
  void weigh(MutableArrayRef<Pair> pairs, const Progress &progress) {
    const size_t perRow = pairs.size() / rowsPerThread;
    auto compare = [&](arith::CmpFPredicate predicate, Value x, Value y) -> Value {
      return arith::CmpFOp::create(b, predicate, x, y);
    };
    auto exponential = [&](Value x, Value shift) -> Value {
      x = arith::SubFOp::create(b, x, shift);
      return frame.approximates ? target.approximateExp(b, x) : math::ExpOp::create(b, x);
    };
    Values scores, largest(progress.largest.begin(), progress.largest.end());
    for (auto [index, pair] : llvm::enumerate(pairs)) {
      Value own = scores.emplace_back(
          b.select(pair.exists, pair.point.at(weight.getScore()).front(), number(-INFINITY)));
      Value &most = largest[index / perRow];
      most = b.select(compare(arith::CmpFPredicate::OGT, own, most), own, most);
    }
    largest = combineInTeam(frame, sharers, largest, {Combiner::Max, Combiner::Max}, spare);
    for (auto [row, most] : llvm::enumerate(largest)) {
      Value shift =
          b.select(compare(arith::CmpFPredicate::UNE, most, number(-INFINITY)), most, number(0));
      Value decay = exponential(std::exchange(progress.largest[row], most), shift);
      for (MutableArrayRef<Value> sums : progress.sums)
        for (Value &sum :
             sums.slice(row * sums.size() / rowsPerThread, sums.size() / rowsPerThread))
          sum = arith::MulFOp::create(b, sum, decay);
      for (size_t index = row * perRow; index < (row + 1) * perRow; ++index)
        pairs[index].point.define(weight, exponential(scores[index], shift));
    }
  }

  void addProducts(AffineExpr step, ArrayRef<Values> factors, const Progress &progress) {
    auto tileOf = [&](size_t index) {
      return b.index(firstWeights + static_cast<int64_t>(index) * summing.wordsOf(0));
    };
    if (!summer->takesRegisters()) {
      for (auto [index, own] : llvm::enumerate(factors))
        for (auto [sum, value] : llvm::enumerate(own)) {
          const auto [m, n] = scorer->placeOf(frame.thread, static_cast<int64_t>(sum));
          target.storeShared(b, value, b.evaluate(tileOf(index) + m * summing.pitchOf(0) + n));
        }
      target.barrier(b);
    }
    for (auto [index, dot] : llvm::enumerate(parts.sums)) {
      const MutableArrayRef<Value> sums = progress.sums[index];
      AffineExpr terms = termTileOf(step, parts.streamOf.at(dot));
      llvm::copy(
          summer->takesRegisters()
              ? summer->multiplyRegisters(b, frame.thread, factors[index], terms, Values(sums))
              : summer->multiply(b, frame.thread, {tileOf(index), terms}, Values(sums)),
          sums.begin());
    }
  }

  //===-- The epilogue --------------------------------------------------------------------===//

  void storeResults(const Progress &progress) {
    for (auto [reduction, sums] : llvm::zip(reductions, progress.sums))
      if (!isa<DotOp>(reduction))
        llvm::copy(
            combineInTeam(frame, sharers, Values(sums), {Combiner::Sum, Combiner::Sum}, spare),
            sums.begin());
    for (int64_t row = 0; row < rowsPerThread; ++row)
      b.when(b.within(rowOf(row), height), [&] { storeRow(row, progress); });
  }

  void storeRow(int64_t row, const Progress &progress) {
    const int64_t perRow = summing.sumsPerThread() / rowsPerThread;
    const int64_t lanes = std::gcd(summer->run(), pointsOf(nest, parts.columns.back()));
    const int64_t runs = pointsOf(nest, parts.columns) / lanes;
    auto hasColumns = [&](StoreOp store) {
      return store.getMap().isFunctionOfDim(parts.columns.back());
    };
    Commons commons;
    for (int64_t sum = 0; sum < perRow; sum += lanes) {
      AffineExpr run = summer->placeOf(frame.thread, sum)[1].floorDiv(lanes);
      Point point = pointInRow(row, &commons);
      point.moveTo(parts.columns, b.clamp(run, runs), lanes);
      for (auto [reduction, sums] : llvm::zip(reductions, progress.sums))
        point.define(reduction->getResult(0), isa<DotOp>(reduction)
                                                  ? Values(sums.slice(row * perRow + sum, lanes))
                                                  : Values(lanes, sums[row]));
      for (auto op : nest.getOps<ReduceOp>())
        if (op.getCombiner() == Combiner::Max)
          point.define(op, Values(lanes, progress.largest[row]));
      point.computeResults();
      b.when(b.within(run, runs), [&] { point.storeResults(hasColumns); });
      if (sum == 0)
        b.when(b.within(run, 1), [&] { point.storeResults(std::not_fn(hasColumns)); });
    }
  }

  Frame &frame;
  Builder &b;
  const Target &target;
  NestOp nest;
  const Streaming &plan;
  Attention parts;
  TileShape scoring, summing;
  std::unique_ptr<TileProduct> scorer, summer;
  int64_t height, length, steps;
  /// Workgroup memory has the rows' tiles, the terms', any weights, and then room for exchanges.
  int64_t firstStream, firstWeights, spare;
  AffineExpr batch, block;
  SmallVector<AffineExpr, rowsPerThread> rows;
  WeightOp weight;
  /// The dots over the terms, and then the other sums.
  SmallVector<Operation *> reductions;
};

} // namespace

int64_t groupsOf(NestOp nest, const Streaming &plan) {
  const Attention parts(nest);
  return pointsOf(nest, parts.batch) * divideCeilSigned(pointsOf(nest, parts.rows), plan.rows);
}

void emitNest(Frame &frame, const Streaming &plan) { AttentionEmitter(frame, plan).emit(); }

} // namespace tinyc::compiler::gpu

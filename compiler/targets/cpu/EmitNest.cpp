// One generator serves every nest, from a copy to a convolution: it walks the schedule's levels,
// and unrolls and vectorises the body over the register tile.

#include "compiler/targets/cpu/EmitNest.h"

#include "compiler/nest/Costs.h"
#include "compiler/nest/Lanes.h"
#include "compiler/targets/cpu/EmitMatrices.h"
#include "compiler/targets/cpu/Epilogue.h"
#include "compiler/targets/cpu/Panel.h"
#include "compiler/targets/cpu/Prefetch.h"

using namespace mlir::kernel;
using llvm::divideCeilSigned;

namespace tinyc::compiler::cpu {
namespace {

int64_t slotBytes(Type element, int64_t lanes) {
  return lanes * std::max<int64_t>(sizeof(float), element.getIntOrFloatBitWidth() / 8);
}

/// Of the sums that wait in scratch between the blocks of a reduction.
int64_t waitingBytesOf(NestOp nest) {
  ScheduleAttr schedule = nest.getScheduleAttr();
  ArrayRef<Level> outer = schedule.getLevels().take_front(firstInnerLevel(nest));
  const auto *blocks = llvm::find_if(outer, [&](Level at) { return nest.isReducing(at.loop); });
  if (blocks == outer.end())
    return 0;
  SmallVector<int64_t> sizes = sizesAt(nest, blocks - outer.begin());
  sizes.truncate(nest.getParallel().size());
  if (std::optional<unsigned> vector = schedule.getVector(); vector && !nest.isReducing(*vector))
    sizes[*vector] = llvm::alignTo(sizes[*vector], schedule.getLanes());
  int64_t bytes = 0;
  for (Operation *reduction : reductionsOf(nest))
    bytes += slotBytes(reduction->getResult(0).getType(), productOf(sizes));
  return llvm::alignTo(bytes, abi::alignment);
}

class NestEmitter {
public:
  NestEmitter(CodeBuilder &b, const NestContext &context, const NestArguments &arguments)
      : b(b), context(context), arguments(arguments), nest(context.nest),
        schedule(context.schedule), levels(schedule.getLevels()), inner(firstInnerLevel(nest)),
        blockLevel(firstLevelOfBlock(nest)), reductions(reductionsOf(nest)),
        reducingOps(reducingOpsOf(nest)),
        byLanes(LaneFactor::of(nest, schedule.getVector(), context.machine)) {
    for (size_t level = 0; level < inner; ++level)
      if (nest.isReducing(levels[level].loop))
        blockLevels.push_back(level);
    if (schedule.getPack())
      panel.emplace(nest);
    findGuards();
  }

  void emit() {
    if (!blockLevels.empty())
      cursor = b.allocate(sizeof(int64_t));
    if (panel)
      packed = b.advance(arguments.spill, b.getI8Type(), b.index(waitingBytesOf(nest)));
    walkOuter(0, windowOfTask(b, context, arguments.task));
  }

private:
  //===-- Loops ---------------------------------------------------------------------------===//

  void walkOuter(size_t index, const Window &window) {
    if (index == blockLevel) {
      block = window;
      if (panel)
        panel->pack(b, context, block, packed);
    }
    if (index == inner)
      return emitTile(window);
    walk(b, context, index, window, {}, [&](const Window &part, const Values &) {
      if (!blockLevels.empty() && index == blockLevels.back())
        b.store(cursor, b.index(0));
      walkOuter(index + 1, part);
      return Values();
    });
  }

  Values walkInner(size_t index, Window window, Values sums) {
    if (index == levels.size())
      return accumulate(window, std::move(sums));
    applyGuards(index, window);
    const unsigned loop = levels[index].loop;
    const int64_t unroll = schedule.getUnroll();
    if (index + 1 < levels.size() || unroll == 1 || guards.contains(index))
      return walk(b, context, index, window, sums, [&](Window part, Values carried) {
        return walkInner(index + 1, std::move(part), std::move(carried));
      });
    return b.loop(window.begin[loop], window.end[loop], unroll, sums,
                  [&](Value first, Values carried) {
                    window.begin[loop] = first;
                    const Values runs = readAhead(window, loop, unroll);
                    for (int64_t step = 0; step < unroll; ++step) {
                      window.begin[loop] = b.add(first, b.index(step));
                      carried = accumulate(window, std::move(carried), lanesOf(runs, step));
                    }
                    return carried;
                  });
  }

  //===-- A scalar factor that is loaded as vectors, and multiplied by lane ---------------===//

  /// For each row, the factor at the next `count` points of `loop`, if it lies along that.
  Values readAhead(const Window &window, unsigned loop, int64_t count) {
    if (!byLanes || byLanes->loop != loop || count != context.machine.lanes)
      return {};
    Tile tile(b, context, window.begin, window.height, window.width, assumed);
    return llvm::map_to_vector(llvm::seq(window.height), [&](int64_t row) {
      return tile.readRun(byLanes->load, {row, 0}, count);
    });
  }

  Values lanesOf(ArrayRef<Value> vectors, int64_t lane) {
    return llvm::map_to_vector(
        vectors, [&](Value own) -> Value { return vector::ExtractOp::create(b, own, lane); });
  }

  /// The factor at as many of a tile's rows as fill vectors, if it lies along those.
  Values readRows(Tile &tile, int64_t height) {
    const int64_t lanes = context.machine.lanes;
    Values scalars;
    if (byLanes && byLanes->loop == schedule.getRows())
      for (int64_t row = 0; row + lanes <= height; row += lanes) {
        Value run = tile.readRun(byLanes->load, {row, 0}, lanes);
        for (int64_t lane = 0; lane < lanes; ++lane)
          scalars.append(lanesOf(run, lane));
      }
    return scalars;
  }

  //===-- Guards: masks of all the reductions that become bounds of their loops -----------===//

  void findGuards() {
    if (reductions.empty() || inner == levels.size())
      return;
    for (Value conjunct : conjunctsOf(maskOf(reductions.front()))) {
      auto within = conjunct.getDefiningOp<WithinOp>();
      auto masksBy = [&](Operation *op) {
        return llvm::is_contained(conjunctsOf(maskOf(op)), conjunct);
      };
      auto moves = [&](std::optional<unsigned> loop) {
        return loop && context.variation.varies(conjunct, *loop);
      };
      if (!within || moves(schedule.getRows()) || moves(schedule.getVector()) ||
          !llvm::all_of(within.getSymbols(), llvm::IsaPred<BlockArgument>) ||
          !llvm::all_of(reductions, masksBy))
        continue;
      size_t level = levels.size() - 1;
      while (level > inner && !moves(levels[level].loop))
        --level;
      if (levels[level].step != 1 ||
          !LinearForm(within.getMap().getResult(0)).slope(levels[level].loop))
        continue;
      guards[level].push_back(within);
      assumed.push_back(conjunct);
    }
  }

  void applyGuards(size_t index, Window &window) {
    const unsigned loop = levels[index].loop;
    for (WithinOp guard : guards.lookup(index)) {
      Tile point(b, context, window.begin, 1, 1);
      AffineExpr value = guard.getMap().getResult(0);
      const int64_t limit = guard.getLimit(), slope = *LinearForm(value).slope(loop);
      Value &begin = window.begin[loop], &end = window.end[loop];
      if (slope == 0) {
        end = b.select(point.at(guard, {0, 0}), end, begin);
        continue;
      }
      AffineExpr rest = (slope > 0 ? value : limit - 1 - value)
                            .replace(b.getAffineDimExpr(loop), b.getAffineConstantExpr(0));
      auto firstReaching = [&](int64_t bound) {
        return point.evaluate((bound - rest + std::abs(slope) - 1).floorDiv(std::abs(slope)),
                              guard.getSymbols());
      };
      begin = b.max(begin, firstReaching(0));
      end = b.min(end, firstReaching(limit));
    }
  }

  //===-- The tile: its sums are listed by row, then vector, then reduction ---------------===//

  bool reducesVector() { return schedule.getVector() && nest.isReducing(*schedule.getVector()); }

  void emitTile(const Window &window) {
    if (reductions.empty())
      return emitEpilogue(window, {});
    if (isScatter(nest)) {
      clearScatter(window);
      walkInner(inner, window, {});
      return;
    }
    const int64_t width = reducesVector() ? levels.back().step : window.width;
    const int64_t vectors = divideCeilSigned(width, schedule.getLanes());
    Values sums;
    for (int64_t cell = 0; cell < window.height * vectors; ++cell)
      for (Operation *reduction : reductions)
        sums.push_back(b.broadcast(
            b.splat(reduction->getResult(0).getType(), identityOf(combinerOf(reduction))),
            schedule.getLanes()));
    if (schedule.getRows()) {
      prefetchFactors(b, context, window, block);
      b.when(isLastBlock(b, context, window), [&] { prefetchEpilogue(b, context, window); });
    }
    sums = walkInner(inner, window, std::move(sums));
    if (reducesVector())
      sums = combineVectors(sums, vectors);
    if (blockLevels.empty())
      emitEpilogue(window, sums);
    else
      finishBlock(window, sums);
  }

  /// A reducing vector that is cut into uneven parts has a mask, which matters only at its end. The
  /// other steps go without, since masked loads are slow.
  Values accumulate(const Window &window, Values sums, const Values &scalars = {}) {
    WithinOp edge = edgeOfVector();
    if (!edge)
      return addTerms(window, std::move(sums), assumed, scalars);
    Tile point(b, context, window.begin, 1, 1);
    Value first = point.evaluate(edge.getMap().getResult(0), {});
    Value isInside = b.compare(arith::CmpIPredicate::ult, first,
                               b.index(std::max<int64_t>(edge.getLimit() - window.width + 1, 0)));
    Values inside = assumed;
    inside.push_back(edge);
    return b.choose(
        isInside, ValueRange(sums).getTypes(), [&] { return addTerms(window, sums, inside); },
        [&] { return addTerms(window, sums, assumed); });
  }

  WithinOp edgeOfVector() {
    if (!reducesVector() || schedule.getRows())
      return {};
    for (Value conjunct : conjunctsOf(maskOf(reductions.front())))
      if (auto within = conjunct.getDefiningOp<WithinOp>();
          within && within.getSymbols().empty() &&
          LinearForm(within.getMap().getResult(0)).slope(*schedule.getVector()) == 1)
        return within;
    return {};
  }

  /// `scalars` has the scalar factor of each row, if that is loaded already.
  Values addTerms(const Window &window, Values sums, ArrayRef<Value> holding,
                  const Values &scalars = {}) {
    Tile tile(b, context, window.begin, window.height, window.width, holding);
    const Values loaded = scalars.empty() ? readRows(tile, window.height) : scalars;
    for (auto [row, scalar] : llvm::enumerate(loaded))
      tile.define(byLanes->load, {static_cast<int64_t>(row), 0}, scalar);
    if (panel)
      panel->read(b, block, packed, window, tile);
    const size_t perRow = sums.size() / window.height;
    for (Tile::Cell cell : tile.cells())
      for (auto [index, reduction] : llvm::enumerate(reductions)) {
        Value term = tile.at(reduction->getOperand(0), cell);
        if (isa<ScatterOp>(reduction)) {
          tile.write(reduction, cell,
                     b.combine(combinerOf(reduction), tile.read(reduction, cell), term));
          continue;
        }
        Value &sum = sums[cell.row * perRow + cell.vector * reductions.size() + index], next;
        if (auto dot = dyn_cast<DotOp>(reduction)) {
          next = b.multiplyAdd(term, tile.at(dot.getRhs(), cell), sum);
        } else {
          next = b.combine(combinerOf(reduction), sum, term);
        }
        Value mask = tile.maskAt(maskOf(reduction), cell);
        sum = b.select(reducesVector() ? b.both(mask, tile.lanesAt(cell)) : mask, next, sum);
      }
    return sums;
  }

  Values combineVectors(ArrayRef<Value> sums, int64_t vectors) {
    const size_t count = reductions.size();
    Values scalars;
    for (size_t row = 0; row < sums.size(); row += vectors * count)
      for (auto [index, reduction] : llvm::enumerate(reductions)) {
        Value total = sums[row + index];
        for (int64_t vector = 1; vector < vectors; ++vector)
          total = b.combine(combinerOf(reduction), total, sums[row + vector * count + index]);
        scalars.push_back(b.combineLanes(combinerOf(reduction), total));
      }
    return scalars;
  }

  void clearScatter(const Window &window) {
    auto scatter = cast<ScatterOp>(reductions.front());
    const int64_t size = tiny::shapeOf(nest.getResult(0))[scatter.getAxis()];
    b.loop(b.index(0), b.index(size), 1, {}, [&](Value entry, const Values &) {
      Tile tile(b, context, window.begin, window.height, window.width);
      for (Tile::Cell cell : tile.cells()) {
        tile.define(scatter.getSymbols().front(), cell, entry);
        tile.write(scatter, cell,
                   b.splat(scatter.getValue().getType(), identityOf(scatter.getCombiner())));
      }
      return Values();
    });
  }

  //===-- After the reduction -------------------------------------------------------------===//

  /// Consecutive slots for `values` from `pointer` on, and the bytes that they take.
  std::pair<Values, int64_t> slotsFor(ArrayRef<Value> values, Value pointer) {
    Values slots;
    int64_t bytes = 0;
    for (Value value : values) {
      slots.push_back(b.advance(pointer, b.getI8Type(), b.index(bytes)));
      bytes += slotBytes(getElementTypeOrSelf(value), b.lanesOf(value));
    }
    return {slots, bytes};
  }

  Value reload(Value slot, Value like) {
    return b.load(slot, getElementTypeOrSelf(like), b.lanesOf(like));
  }

  /// Every block visits the tiles in one order, so a cursor finds each tile's earlier sums.
  void finishBlock(const Window &window, ArrayRef<Value> sums) {
    using enum arith::CmpIPredicate;
    Value isFirst = isFirstBlock(b, context, window), isLast = isLastBlock(b, context, window);
    auto negate = [&](Value condition) {
      return b.compare(eq, condition, b.splat(b.getI1Type(), 0));
    };
    Value offset = b.load(cursor, b.getI64Type(), 1);
    auto [slots, bytes] = slotsFor(sums, b.advance(arguments.spill, b.getI8Type(), offset));
    b.store(cursor, b.add(offset, b.index(bytes)));

    const Values totals = b.when(negate(isFirst), sums, [&] {
      return llvm::map_to_vector(llvm::seq(sums.size()), [&](size_t i) {
        return b.combine(combinerOf(reductions[i % reductions.size()]), reload(slots[i], sums[i]),
                         sums[i]);
      });
    });
    b.when(negate(isLast), [&] {
      for (auto [slot, total] : llvm::zip(slots, totals))
        b.store(slot, total);
    });
    b.when(isLast, [&] { emitEpilogue(window, totals); });
  }

  /// A long epilogue goes a few rows at a time, from the stack, to keep the code small and out of
  /// the way of the reduction's registers.
  void emitEpilogue(const Window &window, ArrayRef<Value> sums) {
    constexpr double longestUnrolled = 8;
    double cost = 0;
    for (Operation &op : *nest.getBody())
      cost += reducingOps.contains(&op) ? 0 : costOf(&op);
    if (sums.empty() || window.height == 1 || cost <= longestUnrolled)
      return emitStores(b, context, window, sums, arguments.isFirstRound);

    const int64_t perRow = divideCeilSigned(window.width, schedule.getLanes());
    int64_t rows = std::max<int64_t>(vectorsAtOnce(nest) / perRow, 1);
    while (window.height % rows != 0)
      --rows;
    ArrayRef<Value> first = sums.take_front(sums.size() / window.height * rows);
    const int64_t turnBytes = slotsFor(first, arguments.spill).second, turns = window.height / rows;
    Value stack = b.allocate(turnBytes * turns);
    for (auto [slot, sum] : llvm::zip(slotsFor(sums, stack).first, sums))
      b.store(slot, sum);
    b.loop(b.index(0), b.index(turns), 1, {}, [&](Value turn, const Values &) {
      Window part = window;
      part.height = rows;
      part.begin[*schedule.getRows()] = b.add(window.begin[*schedule.getRows()], b.mul(turn, rows));
      Values own = slotsFor(first, b.advance(stack, b.getI8Type(), b.mul(turn, turnBytes))).first;
      for (auto [slot, like] : llvm::zip(own, first))
        slot = reload(slot, like);
      emitStores(b, context, part, own, arguments.isFirstRound);
      return Values();
    });
  }

  CodeBuilder &b;
  const NestContext &context;
  const NestArguments &arguments;
  NestOp nest;
  ScheduleAttr schedule;
  ArrayRef<Level> levels;
  size_t inner, blockLevel;
  SmallVector<Operation *> reductions;
  DenseSet<Operation *> reducingOps;
  std::optional<LaneFactor> byLanes;
  /// The reducing levels outside the tile, and the offset of the next tile's sums in `spill`.
  SmallVector<size_t> blockLevels;
  Value cursor;
  /// The window at `blockLevel`, and where its part of the panel is packed.
  Window block;
  std::optional<Panel> panel;
  Value packed;
  DenseMap<size_t, SmallVector<WithinOp>> guards;
  Values assumed;
};

} // namespace

void emitNest(CodeBuilder &b, const NestContext &context, const NestArguments &arguments) {
  if (context.schedule.getMatrix())
    emitMatrices(b, context, arguments);
  else
    NestEmitter(b, context, arguments).emit();
}

int64_t tasksOf(NestOp nest) {
  int64_t tasks = 1;
  for (auto [loop, step] : nest.getScheduleAttr().getTasks())
    tasks *= divideCeilSigned(nest.getParallel()[loop], step);
  return tasks;
}

int64_t spillBytesOf(NestOp nest, const Machine &machine) {
  if (nest.getScheduleAttr().getMatrix())
    return matrixBytesOf(nest, machine);
  return waitingBytesOf(nest) + (nest.getScheduleAttr().getPack() ? Panel(nest).bytes() : 0);
}

} // namespace tinyc::compiler::cpu

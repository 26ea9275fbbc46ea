// A block of the panel is packed once, and bands of the other factor's rows pass by it. Each band
// is packed, multiplied tile by tile into sums in scratch and, with the last block of the depth,
// taken through the epilogue while those are in cache.

#include "compiler/targets/cpu/EmitMatrices.h"

#include "compiler/nest/Dataflow.h"
#include "compiler/nest/Factors.h"
#include "compiler/targets/cpu/Epilogue.h"
#include "compiler/targets/cpu/PackedFactor.h"
#include "compiler/targets/cpu/Prefetch.h"

using namespace mlir::kernel;
using llvm::divideCeilSigned;

namespace tinyc::compiler::cpu {
namespace {

/// The scratch holds the right factor, the left one, and then the sums of each band.
struct Matrices {
  Matrices(NestOp nest, const Machine &machine)
      : unit(machine), factors(nest, *nest.getScheduleAttr().getVector(), Variation(nest)),
        rows(nest, factors.rows, 1), columns(nest, factors.columns, machine.lanes),
        depth(nest, ~parallelLoopsOf(nest), unit.termsPerWord),
        left(factors.other, PackedFactor::Left, rows, depth, factors.columns, machine),
        right(factors.panel, PackedFactor::Right, columns, depth, factors.rows, machine),
        sumsStride(llvm::alignTo(llvm::alignTo(columns.length, unit.columns), floatsPerLine) +
                   floatsPerLine),
        bandLevel(*nest.getScheduleAttr().getMatrix()), blockLevel(bandLevel) {
    if (nest.getScheduleAttr().getPack())
      rightBytes = right.bytes();
    else
      right.placeIn(factors.panel.getDefiningOp<LoadOp>().getTensor());
    ArrayRef<Level> levels = nest.getScheduleAttr().getLevels();
    while (blockLevel > 0 && contains(factors.rows, levels[blockLevel - 1].loop))
      --blockLevel;
    isDeep = blockLevel > 0 && nest.isReducing(levels[blockLevel - 1].loop);
    for (auto [loop, step] : levels.slice(blockLevel, bandLevel - blockLevel))
      bands *= divideCeilSigned(sizesAt(nest, blockLevel)[loop], step);
  }

  int64_t bandBytes() const {
    return llvm::alignTo(rows.length, unit.rows) * sumsStride * static_cast<int64_t>(sizeof(float));
  }

  MatrixUnit unit;
  Factors factors;
  Side rows, columns, depth;
  PackedFactor left, right;
  int64_t rightBytes = 0, sumsStride;
  /// The first levels within a band, and within a block of the panel.
  size_t bandLevel, blockLevel;
  /// Whether the depth has several blocks, between which the sums of all a block's bands wait.
  bool isDeep;
  int64_t bands = 1;
};

class MatrixEmitter : Matrices {
public:
  MatrixEmitter(CodeBuilder &b, const NestContext &context, const NestArguments &arguments)
      : Matrices(context.nest, context.machine), b(b), context(context), arguments(arguments),
        product(context.machine.multiplier == Multiplier::Amx
                    ? makeAmxProduct(context.machine)
                    : makeVectorProduct(context.machine)) {}

  void emit() {
    product->start(b);
    Value cursor = b.allocate(sizeof(int64_t));
    walkAll(b, context, 0, blockLevel, windowOfTask(b, context, arguments.task),
            [&](const Window &block) {
              Value panel = packPanel(block);
              b.store(cursor, b.index(0));
              walkAll(b, context, blockLevel, bandLevel, block, [&](const Window &band) {
                Value number = b.load(cursor, b.getI64Type(), 1);
                b.store(cursor, b.add(number, b.index(1)));
                emitBand(block, band, number, panel);
              });
            });
    product->finish(b);
  }

private:
  Value inScratch(Value offset) { return b.advance(arguments.spill, b.getI8Type(), offset); }

  Value packPanel(const Window &block) {
    if (!context.schedule.getPack())
      return Tile(b, context, block.begin, 1, 1).pointerTo(factors.panel.getDefiningOp());
    right.pack(b, context, block, arguments.spill);
    return arguments.spill;
  }

  /// The conditions of the product's mask that are the same throughout a band; null if none is.
  Value maskOfWhole(const Window &band) {
    Tile corner(b, context, band.begin, 1, 1);
    Value holds;
    for (Value conjunct : conjunctsOf(dotOf(context.nest).getMask()))
      if (llvm::none_of(context.schedule.getLevels().drop_front(bandLevel), [&](Level level) {
            return context.variation.varies(conjunct, level.loop);
          }))
        holds = b.both(holds, corner.at(conjunct, {0, 0}));
    return holds;
  }

  void emitBand(const Window &block, const Window &band, Value number, Value panel) {
    Value packed = inScratch(b.index(rightBytes));
    const Words sums = {inScratch(b.add(b.index(rightBytes + left.bytes()),
                                        b.mul(number, isDeep ? bandBytes() : 0))),
                        sumsStride};
    Value hasTerms = maskOfWhole(band);
    b.when(hasTerms, [&] { left.pack(b, context, band, packed); });

    Value words = b.alignUp(
        b.floorDivide(lengthOf(b, depth, band), unit.termsPerWord, /*mayBeNegative=*/false),
        unit.wordStep);
    words = b.select(hasTerms, words, b.index(0));
    Value isFirst = isFirstBlock(b, context, band), isLast = isLastBlock(b, context, band);
    const Values nextBand = cornerAfter(bandLevel, band),
                 nextBlock = cornerAfter(blockLevel, block);
    forEachPart(columns, band, unit.columns, context.machine.lanes,
                [&](Value column, int64_t width) {
                  forEachPart(rows, band, unit.rows, unit.rowStep, [&](Value row, int64_t height) {
                    prefetch(band, nextBand, nextBlock, number, row, column, isLast);
                    product->multiply(b, {left.wordsAt(b, packed, row),
                                          right.wordsAt(b, panel, column),
                                          {sums.at(b, row, column), sums.stride},
                                          height,
                                          width,
                                          words,
                                          isFirst});
                  });
                });
    b.when(isLast, [&] { emitEpilogue(band, sums); });
  }

  /// What a side leaves over gets a smaller tile, with a multiple of `step` lines.
  void forEachPart(const Side &side, const Window &band, int64_t part, int64_t step,
                   function_ref<void(Value, int64_t)> body) {
    const int64_t smaller = llvm::alignTo(side.remainderBy(part), step) % part;
    Value length = lengthOf(b, side, band);
    b.loop(b.index(0), length, part, {}, [&](Value first, const Values &) {
      Value isWhole = smaller == 0             ? Value()
                      : side.length <= smaller ? b.splat(b.getI1Type(), 0)
                                               : b.compare(arith::CmpIPredicate::sgt,
                                                           b.sub(length, first), b.index(smaller));
      return b.choose(
          isWhole, {}, [&] { return body(first, part), Values(); },
          [&] { return body(first, smaller), Values(); });
    });
  }

  /// Where the levels before `level` go next. A thread takes consecutive tasks, so those count too.
  Values cornerAfter(size_t level, const Window &window) {
    ScheduleAttr schedule = context.schedule;
    SmallVector<Level> around(schedule.getTasks());
    llvm::append_range(around, schedule.getLevels().take_front(level));
    Values corner = window.begin;
    Value carries = b.splat(b.getI1Type(), 1);
    while (!around.empty()) {
      const auto [loop, step] = around.pop_back_val();
      int64_t outer = context.extents[loop];
      for (Level other : around)
        outer = other.loop == loop ? other.step : outer;
      Value start = b.mul(b.floorDivide(corner[loop], outer, /*mayBeNegative=*/false), outer);
      Value next = b.add(corner[loop], b.index(step));
      Value wraps = b.compare(arith::CmpIPredicate::sge, next,
                              b.min(b.add(start, b.index(outer)), b.index(context.extents[loop])));
      corner[loop] = b.select(carries, b.select(wraps, start, next), corner[loop]);
      carries = b.both(carries, wraps);
    }
    return corner;
  }

  /// Each tile asks for its share of what the copies and the epilogue will wait for.
  void prefetch(const Window &band, ArrayRef<Value> nextBand, ArrayRef<Value> nextBlock,
                Value number, Value row, Value column, Value isLast) {
    NestOp nest = context.nest;
    const SmallVector<int64_t> sizes = sizesAt(nest, bandLevel);
    const int64_t down = divideCeilSigned(rows.length, unit.rows),
                  tiles = down * divideCeilSigned(columns.length, unit.columns);
    Value tile = b.add(b.mul(b.floorDivide(column, unit.columns, /*mayBeNegative=*/false), down),
                       b.floorDivide(row, unit.rows, /*mayBeNegative=*/false));
    prefetchShare(b, context, factors.other.getDefiningOp(), nextBand, sizes, tile, tiles);
    prefetchShare(b, context, factors.panel.getDefiningOp(), nextBlock, sizes,
                  b.add(b.mul(number, tiles), tile), bands * tiles);
    b.when(isLast, [&] {
      const DenseSet<Operation *> reducing = reducingOpsOf(nest);
      for (const Access &access : accessesOf(nest))
        if (!reducing.contains(access.op) && (access.isLoad() || !writesState(nest)))
          prefetchShare(b, context, access.op, band.begin, sizes, tile, tiles);
    });
  }

  void emitEpilogue(const Window &band, Words sums) {
    const int64_t lanes = context.machine.lanes;
    walkAll(b, context, bandLevel, firstInnerLevel(context.nest), band, [&](const Window &window) {
      const Words own = {
          sums.at(b, offsetAlong(b, rows, band, window), offsetAlong(b, columns, band, window)), 0};
      const Values vectors = llvm::map_to_vector(
          llvm::seq(divideCeilSigned(window.width, lanes)), [&](int64_t vector) {
            return b.load(own.at(b, 0, vector * lanes), b.getF32Type(), lanes);
          });
      emitStores(b, context, window, vectors, arguments.isFirstRound);
    });
  }

  CodeBuilder &b;
  const NestContext &context;
  const NestArguments &arguments;
  std::unique_ptr<TileProduct> product;
};

/// A task of the nest that packs a panel ahead of its product.
void emitPacking(CodeBuilder &b, const NestContext &context, Value task) {
  NestOp nest = context.nest;
  StoreOp store = *nest.getOps<StoreOp>().begin();
  const LoopSet columns = (LoopSet{2} << *context.schedule.getVector()) - 1;
  PackedFactor panel(store.getValue(), PackedFactor::Right, Side(nest, columns, 1),
                     Side(nest, ~columns, 1), /*unseen=*/0, context.machine);
  panel.placeIn(nest.getResult(0));
  const Window block = windowOfTask(b, context, task);
  panel.pack(b, context, block, Tile(b, context, block.begin, 1, 1).pointerTo(store));
}

} // namespace

void emitMatrices(CodeBuilder &b, const NestContext &context, const NestArguments &arguments) {
  if (!isContraction(context.nest))
    return emitPacking(b, context, arguments.task);
  MatrixEmitter(b, context, arguments).emit();
}

int64_t matrixBytesOf(NestOp nest, const Machine &machine) {
  if (!isContraction(nest))
    return 0;
  const Matrices matrices(nest, machine);
  return matrices.left.bytes() + matrices.rightBytes +
         (matrices.isDeep ? matrices.bands : 1) * matrices.bandBytes();
}

} // namespace tinyc::compiler::cpu

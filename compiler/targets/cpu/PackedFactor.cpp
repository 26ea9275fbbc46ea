#include "compiler/targets/cpu/PackedFactor.h"

#include "compiler/nest/Factors.h"

using namespace mlir::kernel;
using llvm::divideCeilSigned;

namespace tinyc::compiler::cpu {

PackedFactor::PackedFactor(Value factor, Position position, Side lines, Side depth, LoopSet unseen,
                           const Machine &machine)
    : factor(factor), position(position), lines(std::move(lines)), depth(std::move(depth)),
      unseen(unseen), unit(machine), lanes(machine.lanes) {
  const int64_t words = llvm::alignTo(this->depth.length / unit.termsPerWord, unit.wordStep);
  // One more line takes what a vector writes past the end, and spreads the cache's sets.
  stride =
      llvm::alignTo(words * (position == Left ? 1 : unit.columns), floatsPerLine) + floatsPerLine;
}

void PackedFactor::placeIn(Value tensor) {
  constexpr unsigned stripAxis = 1;
  stride = stridesOf(tensor.getType())[stripAxis] / unit.termsPerWord;
}

int64_t PackedFactor::bytes() const {
  const int64_t count = position == Left ? llvm::alignTo(lines.length, unit.rows)
                                         : divideCeilSigned(lines.length, unit.columns);
  return count * stride * static_cast<int64_t>(sizeof(float));
}

Value PackedFactor::pointerTo(CodeBuilder &b, Value packed, Value line, Value word) const {
  if (position == Left)
    return Words{packed, stride}.at(b, line, word);
  Value strip = b.floorDivide(line, unit.columns, /*mayBeNegative=*/false);
  return Words{packed, stride}.at(b, strip, b.add(b.mul(b.sub(word, strip), unit.columns), line));
}

Words PackedFactor::wordsAt(CodeBuilder &b, Value packed, Value line) const {
  return {pointerTo(b, packed, line, b.index(0)), position == Left ? stride : unit.columns};
}

/// A transposition takes a square of words. Otherwise a few vectors go at a time.
ScheduleAttr PackedFactor::scheduleOfCopy(const NestContext &context, bool isAlongDepth) const {
  const Side &along = isAlongDepth ? depth : lines, &across = isAlongDepth ? lines : depth;
  const unsigned vector = along.loops.back();
  const int64_t size = sizesAt(context.nest, *context.schedule.getMatrix())[vector];
  int64_t width = lanes * (isAlongDepth ? unit.termsPerWord : 1),
          height = isAlongDepth ? 1 : unit.termsPerWord;
  if (transposes(isAlongDepth))
    height *= lanes;
  else
    while (width < std::min(4 * lanes, size) &&
           (size == context.extents[vector] || size % (2 * width) == 0))
      width *= 2;

  SmallVector<Level> levels;
  for (unsigned loop : llvm::concat<const unsigned>(across.loops, along.loops))
    levels.push_back({loop, loop == vector ? width : loop == across.loops.back() ? height : 1});
  return ScheduleAttr::get(factor.getContext(), {}, levels, vector, lanes, across.loops.back(), 1,
                           {}, {});
}

/// Vectors of words: by line and then along the depth, or by word and then along the lines.
SmallVector<Values> PackedFactor::readWords(CodeBuilder &b, const NestContext &copy,
                                            const Window &window, bool isAlongDepth) const {
  Value mask = isContraction(copy.nest) ? dotOf(copy.nest).getMask() : Value();
  const Values forOtherFactor = llvm::filter_to_vector(
      conjunctsOf(mask), [&](Value conjunct) { return copy.variation.of(conjunct) & unseen; });
  Tile tile(b, copy, window.begin, window.height, window.width, forOtherFactor);
  const bool isPaired = unit.termsPerWord == 2;
  Value zero = b.splat(b.withLanes(isPaired ? Type(b.getI16Type()) : b.getF32Type(), lanes), 0);
  auto termsAt = [&](Tile::Cell cell) {
    if (cell.row >= window.height || cell.vector * lanes >= window.width)
      return zero;
    Value terms = tile.at(factor, cell);
    return b.select(b.both(tile.maskAt(mask, cell), tile.lanesAt(cell)),
                    b.broadcast(isPaired ? b.toBf16(terms) : terms, lanes), zero);
  };
  auto wordsAt = [&](int64_t row, int64_t vector) -> Value {
    if (!isPaired)
      return termsAt({row, vector});
    Value first = termsAt(isAlongDepth ? Tile::Cell{row, 2 * vector} : Tile::Cell{2 * row, vector});
    Value second =
        termsAt(isAlongDepth ? Tile::Cell{row, 2 * vector + 1} : Tile::Cell{2 * row + 1, vector});
    const auto order = llvm::map_to_vector(llvm::seq(2 * lanes), [&](int64_t lane) {
      return isAlongDepth ? lane : lane % 2 * lanes + lane / 2;
    });
    return LLVM::BitcastOp::create(b, b.withLanes(b.getF32Type(), lanes),
                                   vector::ShuffleOp::create(b, first, second, order));
  };
  SmallVector<Values> words(divideCeilSigned(window.height, isAlongDepth ? 1 : unit.termsPerWord));
  const int64_t vectors =
      divideCeilSigned(window.width, lanes * (isAlongDepth ? unit.termsPerWord : 1));
  for (auto [row, own] : llvm::enumerate(words))
    for (int64_t vector = 0; vector < vectors; ++vector)
      own.push_back(wordsAt(static_cast<int64_t>(row), vector));
  return words;
}

/// Whole vectors are stored. What one writes past a run of the depth, the next run overwrites.
void PackedFactor::pack(CodeBuilder &b, const NestContext &context, const Window &block,
                        Value packed) const {
  const auto strides = loopStridesOf(factor, context.variation);
  auto isContiguous = [&](const Side &side) {
    return strides && (*strides)[side.loops.back()] == 1;
  };
  const bool isAlongDepth = position == Left ? isContiguous(depth) || !isContiguous(lines)
                                             : context.schedule.getPack() == depth.loops.back();
  NestContext copy = context;
  copy.schedule = scheduleOfCopy(context, isAlongDepth);
  walkAll(b, copy, 0, copy.schedule.getLevels().size(), {block.begin, block.end},
          [&](const Window &window) {
            SmallVector<Values> words = readWords(b, copy, window, isAlongDepth);
            if (transposes(isAlongDepth)) {
              Values square =
                  llvm::map_to_vector(words, [](const Values &own) { return own.front(); });
              square.resize(lanes, b.splat(square.front().getType(), 0));
              square = b.transpose(square);
              square.truncate(divideCeilSigned(window.width, isAlongDepth ? unit.termsPerWord : 1));
              words = llvm::map_to_vector(square, [](Value own) { return Values{own}; });
            }
            Value line = offsetAlong(b, lines, block, window);
            Value word = b.floorDivide(offsetAlong(b, depth, block, window), unit.termsPerWord,
                                       /*mayBeNegative=*/false);
            for (auto [row, own] : llvm::enumerate(words))
              for (auto [vector, value] : llvm::enumerate(own)) {
                Value across = b.index(static_cast<int64_t>(row)),
                      along = b.index(static_cast<int64_t>(vector) * lanes);
                b.store(pointerTo(b, packed, b.add(line, position == Left ? across : along),
                                  b.add(word, position == Left ? along : across)),
                        value);
              }
          });
  padDepth(b, block, packed);
}

void PackedFactor::padDepth(CodeBuilder &b, const Window &block, Value packed) const {
  if (depth.remainderBy(unit.wordStep * unit.termsPerWord) == 0)
    return;
  Value end = b.floorDivide(lengthOf(b, depth, block), unit.termsPerWord, /*mayBeNegative=*/false);
  const int64_t linesAtOnce = position == Left ? 1 : lanes, wordsAtOnce = lanes / linesAtOnce;
  b.loop(b.index(0), lengthOf(b, lines, block), linesAtOnce, {}, [&](Value line, const Values &) {
    return b.loop(
        end, b.alignUp(end, unit.wordStep), wordsAtOnce, {}, [&](Value word, const Values &) {
          b.store(pointerTo(b, packed, line, word), b.splat(b.withLanes(b.getF32Type(), lanes), 0));
          return Values();
        });
  });
}

} // namespace tinyc::compiler::cpu

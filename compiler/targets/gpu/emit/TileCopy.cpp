#include "compiler/targets/gpu/emit/TileCopy.h"

using namespace mlir::kernel;

namespace tinyc::compiler::gpu {

std::array<AffineExpr, 2> placeOfChunk(AffineExpr chunk, int64_t words, int64_t perLine,
                                       int64_t pitch) {
  constexpr int64_t banks = 32;
  const int64_t length = perLine * words;
  // Where lines end in the middle of the banks, neighbours take one column of eight lines.
  if (!llvm::isPowerOf2_64(length) && length % banks != 0)
    return {chunk.floorDiv(8 * perLine) * 8 + chunk % 8, chunk.floorDiv(8) % perLine};
  // Short lines are taken several at a time, which have to be far enough apart.
  AffineExpr line = chunk.floorDiv(perLine);
  const int64_t together = banks / length, apart = length / std::gcd(length, pitch);
  if (together > 1 && apart > 1)
    line = line.floorDiv(together * apart) * (together * apart) + line % together * apart +
           line.floorDiv(together) % apart;
  return {line, chunk % perLine};
}

void storeStaged(Frame &frame, const Staged &staged) {
  Builder &b = frame.b;
  for (const Chunk &chunk : staged)
    b.when(chunk.isOwned,
           [&] { frame.target.storeShared(b, chunk.words, b.evaluate(chunk.place)); });
}

TileCopy::TileCopy(Frame &frame, Value factorValue, ArrayRef<Value> given,
                   std::array<Side, 2> sides, int64_t lanes, const TileShape &shape,
                   unsigned factor)
    : frame(frame), b(frame.b), value(factorValue), conditions(given.begin(), given.end()),
      sides(std::move(sides)), lanes(lanes), lines(shape.linesOf(factor)),
      length(shape.lengthOf(factor)), pitch(shape.pitchOf(factor)),
      perWord(shape.elementsPerWord()) {
  while (auto select = value.getDefiningOp<arith::SelectOp>()) {
    if (!matchPattern(select.getFalseValue(), m_PosZeroFloat()))
      break;
    conditions.insert_range(conjunctsOf(select.getCondition()));
    value = select.getTrueValue();
  }
  if (auto load = value.getDefiningOp<LoadOp>())
    conditions.insert_range(conjunctsOf(load.getMask()));
}

void TileCopy::start(const Point &origin, std::array<AffineExpr, 2> blocks, AffineExpr first,
                     Staged &staged) {
  // A chunk is at least a word, which may take two points.
  const int64_t width = std::max(lanes, perWord), words = width / perWord;
  const int64_t perLine = length / width, chunks = lines * perLine;
  auto load = value.getDefiningOp<LoadOp>();
  const bool isStoredAlike =
      load && width == lanes && elementBytes(load.getTensor().getType()) * perWord == sizeof(float);
  for (int64_t done = 0; done < chunks; done += frame.threads) {
    Value isOwned = b.within(frame.thread + done, chunks);
    const auto [line, column] = placeOfChunk((frame.thread + done) % chunks, words, perLine, pitch);
    AffineExpr place = first + line * pitch + column * words;
    Point onLine = origin;
    Value hasLine = move(onLine, 0, blocks[0] * lines + line);
    Values elements;
    for (int64_t part = 0; part < width / lanes; ++part) {
      Point point = onLine;
      AffineExpr run = (blocks[1] * perLine + column) * (width / lanes) + part;
      const Values masks = masksAt(point, b.both(hasLine, move(point, 1, run)));
      if (isStoredAlike && frame.target.hasAsyncCopy() && llvm::all_equal(masks))
        if (Value address = point.commonAddress(load, masks.front())) {
          b.when(isOwned, [&] {
            frame.target.copyAsync(b, b.evaluate(place), address, words, masks.front());
          });
          break;
        }
      for (auto [element, mask] : llvm::zip(point.at(value), masks))
        elements.push_back(b.select(mask, element, b.splat(b.getF32Type(), 0)));
    }
    if (!elements.empty())
      staged.push_back({pack(elements), place, isOwned});
  }
}

Value TileCopy::move(Point &point, unsigned side, AffineExpr place) {
  const int64_t step = side == 0 ? 1 : lanes,
                count = pointsOf(frame.nest, sides[side].loops) / step;
  point.moveTo(sides[side].loops, b.clamp(place, count), step);
  return sides[side].isSummed ? b.within(place, count) : Value();
}

/// Lanes that share their conditions share one mask.
Values TileCopy::masksAt(Point &point, Value exists) {
  Values masks(lanes, exists);
  for (Value condition : conditions) {
    const Values holds = point.at(condition);
    if (llvm::all_equal(holds) && llvm::all_equal(masks))
      masks.assign(lanes, b.both(masks.front(), holds.front()));
    else
      for (auto [mask, own] : llvm::zip(masks, holds))
        mask = b.both(mask, own);
  }
  return masks;
}

Value TileCopy::pack(ArrayRef<Value> elements) {
  if (perWord == 1)
    return b.pack(elements);
  Values words;
  for (; !elements.empty(); elements = elements.drop_front(2))
    words.push_back(arith::BitcastOp::create(b, b.getF32Type(),
                                             frame.target.narrowPair(b, elements[0], elements[1])));
  return b.pack(words);
}

} // namespace tinyc::compiler::gpu

#include "compiler/targets/cpu/Panel.h"

#include "compiler/nest/Factors.h"

using namespace mlir::kernel;

namespace tinyc::compiler::cpu {

Panel::Panel(NestOp nest)
    : schedule(nest.getScheduleAttr()), vector(*schedule.getVector()), along(*schedule.getPack()),
      width(tileStepOf(schedule, vector)), lanes(schedule.getLanes()) {
  const Variation variation(nest);
  factor = Factors(nest, vector, variation).panel;
  const size_t first = firstLevelOfBlock(nest);
  const SmallVector<int64_t> sizes = sizesAt(nest, first);
  int64_t floats = width;
  for (Level level : llvm::reverse(schedule.getLevels().drop_front(first)))
    if (nest.isReducing(level.loop) && variation.varies(factor, level.loop) &&
        strides.try_emplace(level.loop, floats).second)
      floats *= sizes[level.loop];
  strips = llvm::divideCeilSigned(sizes[vector], width);
  // One more line keeps the strips in different sets of the cache while they are written.
  stripFloats = llvm::alignTo(floats + floatsPerLine, floatsPerLine);
}

/// It reads whole vectors along `along`. A transposition takes a square of them.
ScheduleAttr Panel::scheduleOfCopy() const {
  SmallVector<Level> levels;
  for (unsigned loop : llvm::reverse(strides.keys()))
    if (loop != along)
      levels.push_back({loop, 1});
  std::optional<unsigned> rows;
  if (along == vector) {
    levels.push_back({vector, width});
  } else {
    levels.append({{vector, lanes}, {along, lanes}});
    rows = vector;
  }
  return ScheduleAttr::get(schedule.getContext(), {}, levels, along, lanes, rows, 1, {}, {});
}

Value Panel::pointerTo(CodeBuilder &b, const Window &block, Value packed, const Window &window,
                       bool startsStrip) const {
  auto within = [&](unsigned loop) { return b.sub(window.begin[loop], block.begin[loop]); };
  Value column = within(vector), strip = b.floorDivide(column, width, /*mayBeNegative=*/false);
  Value offset = b.mul(strip, stripFloats);
  if (!startsStrip)
    offset = b.add(offset, b.sub(column, b.mul(strip, width)));
  for (auto [loop, stride] : llvm::reverse(strides))
    offset = b.add(offset, b.mul(within(loop), stride));
  return b.advance(packed, b.getF32Type(), offset);
}

void Panel::copyTile(CodeBuilder &b, const NestContext &copy, const Window &window,
                     Value target) const {
  Tile tile(b, copy, window.begin, window.height, window.width);
  Values vectors = llvm::map_to_vector(
      tile.cells(), [&](Tile::Cell cell) { return b.broadcast(tile.at(factor, cell), lanes); });
  int64_t stride = lanes;
  if (along != vector) {
    vectors.resize(lanes, Value(vectors.back()));
    vectors = b.transpose(vectors);
    vectors.truncate(window.width);
    stride = strides.lookup(along);
  }
  for (auto [index, value] : llvm::enumerate(vectors))
    b.store(b.advance(target, b.getF32Type(), b.index(stride * static_cast<int64_t>(index))),
            value);
}

void Panel::pack(CodeBuilder &b, const NestContext &context, const Window &block,
                 Value packed) const {
  NestContext copy = context;
  copy.schedule = scheduleOfCopy();
  walkAll(b, copy, 0, copy.schedule.getLevels().size(), {block.begin, block.end},
          [&](const Window &window) {
            copyTile(b, copy, window, pointerTo(b, block, packed, window, along == vector));
          });
}

void Panel::read(CodeBuilder &b, const Window &block, Value packed, const Window &window,
                 Tile &tile) const {
  Value first = b.anchor(pointerTo(b, block, packed, window, /*startsStrip=*/true));
  for (int64_t index = 0; index * lanes < window.width; ++index) {
    Value pointer = b.displace(first, b.getF32Type(), index * lanes);
    tile.define(factor, {0, index}, b.load(pointer, b.getF32Type(), lanes));
  }
}

} // namespace tinyc::compiler::cpu

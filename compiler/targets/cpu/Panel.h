// A product's tiles read a few vectors from each of many distant rows of its panel, which no
// hardware prefetcher follows. A packed copy of the block has them one after another.

#pragma once

#include "compiler/targets/cpu/Levels.h"

namespace tinyc::compiler::cpu {

/// The copy has a strip for each column of tiles. A strip has the tile's width of floats for each
/// point of the reduction.
class Panel {
public:
  explicit Panel(kernel::NestOp nest);

  int64_t bytes() const { return strips * stripFloats * static_cast<int64_t>(sizeof(float)); }

  void pack(CodeBuilder &b, const NestContext &context, const Window &block, Value packed) const;
  /// Makes `tile`, which is at `window`, take the panel from the copy.
  void read(CodeBuilder &b, const Window &block, Value packed, const Window &window,
            Tile &tile) const;

private:
  kernel::ScheduleAttr scheduleOfCopy() const;
  Value pointerTo(CodeBuilder &b, const Window &block, Value packed, const Window &window,
                  bool startsStrip) const;
  void copyTile(CodeBuilder &b, const NestContext &copy, const Window &window, Value target) const;

  kernel::ScheduleAttr schedule;
  Value factor;
  unsigned vector, along;
  int64_t width, lanes, strips, stripFloats;
  /// The reducing loops that change the panel, innermost first, with their strides in the copy.
  llvm::MapVector<unsigned, int64_t> strides;
};

} // namespace tinyc::compiler::cpu

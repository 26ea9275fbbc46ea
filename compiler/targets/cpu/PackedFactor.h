// A block of a product's factor, copied into scratch in the words that the processor multiplies.
// The copy gathers a convolution's windows, applies the mask, and widens or rounds.

#pragma once

#include "compiler/nest/MatrixUnit.h"
#include "compiler/targets/cpu/Levels.h"
#include "compiler/targets/cpu/TileProduct.h"

namespace tinyc::compiler::cpu {

/// A *line* is a row of the left factor, or a column of the right one. The left one lies line by
/// line. The right one lies in strips as wide as a tile, and each of those word by word.
class PackedFactor {
public:
  enum Position : bool { Left, Right };

  /// The factor does not change with the loops `unseen`, which are the other one's lines.
  PackedFactor(Value factor, Position position, Side lines, Side depth, LoopSet unseen,
               const Machine &machine);

  /// Makes it lie in a tensor that `pack-panels` laid out, and not in scratch.
  void placeIn(Value tensor);

  int64_t bytes() const;
  /// What a tile that starts at `line` reads.
  Words wordsAt(CodeBuilder &b, Value packed, Value line) const;
  void pack(CodeBuilder &b, const NestContext &context, const Window &block, Value packed) const;

private:
  /// The copy reads vectors along the depth or along the lines, and may have to transpose them.
  bool transposes(bool isAlongDepth) const { return isAlongDepth == (position == Right); }
  kernel::ScheduleAttr scheduleOfCopy(const NestContext &context, bool isAlongDepth) const;
  SmallVector<Values> readWords(CodeBuilder &b, const NestContext &copy, const Window &window,
                                bool isAlongDepth) const;
  Value pointerTo(CodeBuilder &b, Value packed, Value line, Value word) const;
  void padDepth(CodeBuilder &b, const Window &block, Value packed) const;

  Value factor;
  Position position;
  Side lines, depth;
  LoopSet unseen;
  MatrixUnit unit;
  int64_t lanes;
  /// The words from one of the left factor's rows to the next, or from one strip to the next.
  int64_t stride;
};

} // namespace tinyc::compiler::cpu

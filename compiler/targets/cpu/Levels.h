// Turns the levels of a schedule into loops.

#pragma once

#include "compiler/nest/Side.h"
#include "compiler/targets/cpu/Tile.h"

namespace tinyc::compiler::cpu {

/// The part of the loops that the levels so far have left.
struct Window {
  Values begin, end;
  int64_t height = 1, width = 1;
};

/// The levels from this one on all reduce, and keep their sums in registers.
size_t firstInnerLevel(kernel::NestOp nest);

/// The levels from this one on walk one block of a product's panel, again for each row of tiles.
size_t firstLevelOfBlock(kernel::NestOp nest);

/// The step of the last level of `loop`, if there is such a loop.
int64_t tileStepOf(kernel::ScheduleAttr schedule, std::optional<unsigned> loop);

/// Leaves one step of `level`, from `begin` on.
void narrow(CodeBuilder &b, const NestContext &context, Window &window, kernel::Level level,
            Value begin);

Window windowOfTask(CodeBuilder &b, const NestContext &context, Value task);

/// Whether a window that has yet to be cut into tiles starts the reduction, or ends it.
Value isFirstBlock(CodeBuilder &b, const NestContext &context, const Window &window);
Value isLastBlock(CodeBuilder &b, const NestContext &context, const Window &window);

/// Where `window` starts on a side of the packed matrix of `block`, and how long that side is.
Value offsetAlong(CodeBuilder &b, const Side &side, const Window &block, const Window &window);
Value lengthOf(CodeBuilder &b, const Side &side, const Window &block);

/// Runs `body` for each step of a level. What a loop leaves over gets a smaller tile of its own, so
/// there are no scalar tails.
Values walk(CodeBuilder &b, const NestContext &context, size_t index, const Window &window,
            ValueRange carried, function_ref<Values(Window, Values)> body);

/// Runs `body` for each step of the levels from `first` to before `end`.
void walkAll(CodeBuilder &b, const NestContext &context, size_t first, size_t end,
             const Window &window, function_ref<void(const Window &)> body);

} // namespace tinyc::compiler::cpu

#include "compiler/targets/cpu/Side.h"

using namespace mlir::kernel;

namespace tinyc::compiler::cpu {

Side::Side(NestOp nest, LoopSet which, int64_t step) : step(step) {
  ScheduleAttr schedule = nest.getScheduleAttr();
  const SmallVector<int64_t> extents = nest.getExtents(),
                             sizes = sizesAt(nest, *schedule.getMatrix());
  for (auto [loop, _] : llvm::reverse(schedule.getLevels().drop_front(*schedule.getMatrix()))) {
    if (!contains(which, loop))
      continue;
    const int64_t multiple = loops.empty() ? step : 1;
    loops.insert(loops.begin(), loop);
    strides.insert(strides.begin(), length);
    lastLength = length * llvm::alignTo((extents[loop] - 1) % sizes[loop] + 1, multiple);
    length *= llvm::alignTo(sizes[loop], multiple);
  }
}

Value Side::offsetOf(CodeBuilder &b, const Window &block, const Window &window) const {
  Value offset = b.index(0);
  for (auto [loop, stride] : llvm::zip(loops, strides))
    offset = b.add(offset, b.mul(b.sub(window.begin[loop], block.begin[loop]), stride));
  return offset;
}

Value Side::lengthOf(CodeBuilder &b, const Window &block) const {
  if (lastLength == length)
    return b.index(length);
  const unsigned outermost = loops.front();
  return b.alignUp(b.mul(b.sub(block.end[outermost], block.begin[outermost]), strides.front()),
                   step);
}

} // namespace tinyc::compiler::cpu

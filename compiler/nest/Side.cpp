#include "compiler/nest/Side.h"

using namespace mlir::kernel;

namespace tinyc::compiler {

SmallVector<int64_t> sizesAt(NestOp nest, size_t index) {
  ScheduleAttr schedule = nest.getScheduleAttr();
  SmallVector<int64_t> sizes = nest.getExtents();
  for (auto [loop, step] :
       llvm::concat<const Level>(schedule.getTasks(), schedule.getLevels().take_front(index)))
    sizes[loop] = step;
  return sizes;
}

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

} // namespace tinyc::compiler

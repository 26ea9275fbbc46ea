#include "compiler/targets/cpu/Levels.h"

#include "compiler/nest/Factors.h"

using namespace mlir::kernel;

namespace tinyc::compiler::cpu {

static bool isLastOfItsLoop(ArrayRef<Level> levels, size_t index) {
  return llvm::none_of(levels.drop_front(index + 1),
                       [&](Level later) { return later.loop == levels[index].loop; });
}

size_t firstInnerLevel(NestOp nest) {
  ArrayRef<Level> levels = nest.getScheduleAttr().getLevels();
  size_t first = levels.size();
  while (first > 0 && nest.isReducing(levels[first - 1].loop))
    --first;
  return first;
}

size_t firstLevelOfBlock(NestOp nest) {
  ArrayRef<Level> levels = nest.getScheduleAttr().getLevels();
  const std::optional<unsigned> vector = nest.getScheduleAttr().getVector();
  size_t first = firstInnerLevel(nest);
  if (!isContraction(nest) || !vector)
    return first;
  const Variation variation(nest);
  const Value panel = Factors(nest, *vector, variation).panel;
  for (; first > 0 && isLastOfItsLoop(levels, first - 1); --first)
    if (const unsigned loop = levels[first - 1].loop;
        nest.isReducing(loop) || (loop != vector && variation.varies(panel, loop)))
      break;
  return first;
}

int64_t tileStepOf(ScheduleAttr schedule, std::optional<unsigned> loop) {
  for (Level level : llvm::reverse(schedule.getLevels()))
    if (level.loop == loop)
      return level.step;
  return 1;
}

void narrow(CodeBuilder &b, const NestContext &context, Window &window, Level level, Value begin) {
  Value end = b.add(begin, b.index(level.step));
  const int64_t extent = context.extents[level.loop];
  window.begin[level.loop] = begin;
  window.end[level.loop] = extent % level.step == 0 ? end : b.min(end, b.index(extent));
}

Window windowOfTask(CodeBuilder &b, const NestContext &context, Value task) {
  Window window;
  for (int64_t extent : context.extents) {
    window.begin.push_back(b.index(0));
    window.end.push_back(b.index(extent));
  }
  for (auto [loop, step] : llvm::reverse(context.schedule.getTasks())) {
    const int64_t count = llvm::divideCeilSigned(context.extents[loop], step);
    Value rest = b.floorDivide(task, count, /*mayBeNegative=*/false);
    narrow(b, context, window, {loop, step}, b.mul(b.add(task, b.mul(rest, -count)), step));
    task = rest;
  }
  return window;
}

/// Whether the reducing loops' `bounds` are all where `expected` says.
static Value reaches(CodeBuilder &b, NestOp nest, ArrayRef<Value> bounds,
                     ArrayRef<int64_t> expected) {
  Value holds = b.splat(b.getI1Type(), 1);
  for (unsigned loop = nest.getParallel().size(); loop < nest.getNumLoops(); ++loop)
    holds =
        b.both(holds, b.compare(arith::CmpIPredicate::eq, bounds[loop], b.index(expected[loop])));
  return holds;
}

Value isFirstBlock(CodeBuilder &b, const NestContext &context, const Window &window) {
  return reaches(b, context.nest, window.begin, SmallVector<int64_t>(context.extents.size(), 0));
}

Value isLastBlock(CodeBuilder &b, const NestContext &context, const Window &window) {
  return reaches(b, context.nest, window.end, context.extents);
}

Value offsetAlong(CodeBuilder &b, const Side &side, const Window &block, const Window &window) {
  Value offset = b.index(0);
  for (auto [loop, stride] : llvm::zip(side.loops, side.strides))
    offset = b.add(offset, b.mul(b.sub(window.begin[loop], block.begin[loop]), stride));
  return offset;
}

Value lengthOf(CodeBuilder &b, const Side &side, const Window &block) {
  if (side.lastLength == side.length)
    return b.index(side.length);
  const unsigned outermost = side.loops.front();
  Value points = b.sub(block.end[outermost], block.begin[outermost]);
  return b.alignUp(b.mul(points, side.strides.front()), side.step);
}

Values walk(CodeBuilder &b, const NestContext &context, size_t index, const Window &window,
            ValueRange carried, function_ref<Values(Window, Values)> body) {
  ScheduleAttr schedule = context.schedule;
  ArrayRef<Level> levels = schedule.getLevels();
  const auto [loop, step] = levels[index];
  const int64_t extent = context.extents[loop];
  auto enter = [&](Value begin, int64_t size, Values values) {
    Window part = window;
    narrow(b, context, part, levels[index], begin);
    part.height = loop == schedule.getRows() ? size : part.height;
    part.width = loop == schedule.getVector() ? size : part.width;
    return body(std::move(part), std::move(values));
  };
  auto enterWhole = [&](Value begin, Values values) {
    return enter(begin, step, std::move(values));
  };
  if (!isLastOfItsLoop(levels, index) || extent % step == 0)
    return b.loop(window.begin[loop], window.end[loop], step, carried, enterWhole);

  Value edge = b.index(extent - extent % step);
  const Values values = extent < step ? Values(carried)
                                      : b.loop(window.begin[loop], b.min(window.end[loop], edge),
                                               step, carried, enterWhole);
  return b.when(b.compare(arith::CmpIPredicate::sgt, window.end[loop], edge), values,
                [&] { return enter(edge, extent % step, values); });
}

void walkAll(CodeBuilder &b, const NestContext &context, size_t first, size_t end,
             const Window &window, function_ref<void(const Window &)> body) {
  if (first == end)
    return body(window);
  walk(b, context, first, window, {}, [&](const Window &part, const Values &) {
    walkAll(b, context, first + 1, end, part, body);
    return Values();
  });
}

} // namespace tinyc::compiler::cpu

// Each move edits a copy of the schedule freely. `propose` then mends what the edit upset, and the
// rules throw out what cannot be mended.

#include "compiler/tune/Mutations.h"

#include "compiler/tune/Rules.h"

using namespace mlir::kernel;
using llvm::divideCeilSigned;

namespace tinyc::compiler::tune {
namespace {

struct Draft {
  SmallVector<Level> tasks, levels;
  int64_t unroll;
  std::optional<unsigned> pack;

  /// The tasks, then the levels.
  Level &operator[](size_t index) {
    return index < tasks.size() ? tasks[index] : levels[index - tasks.size()];
  }
  size_t size() const { return tasks.size() + levels.size(); }

  Level *lastLevelOf(unsigned loop) {
    for (Level &level : llvm::reverse(levels))
      if (level.loop == loop)
        return &level;
    return nullptr;
  }
};

class Mutator {
public:
  Mutator(ScheduleAttr schedule, NestOp nest, const Machine &machine)
      : schedule(schedule), nest(nest), machine(machine), extents(nest.getExtents()),
        vector(schedule.getVector()), rows(schedule.getRows()),
        origin{llvm::to_vector(schedule.getTasks()), llvm::to_vector(schedule.getLevels()),
               schedule.getUnroll(), schedule.getPack()} {}

  SmallVector<ScheduleAttr> neighbours() {
    resizeBlocks();
    reshapeTile();
    for (int64_t unroll : {1, 2, 4, 8})
      propose([&](Draft &draft) { draft.unroll = unroll; });
    if (!origin.pack || origin.pack == vector)
      propose([&](Draft &draft) { draft.pack = draft.pack ? std::nullopt : vector; });
    found.remove(schedule);
    return llvm::filter_to_vector(found, [&](ScheduleAttr candidate) {
      return objectionTo(candidate, nest, machine).empty();
    });
  }

private:
  /// A tile's sums must fit in the registers beside its vectors of one factor and one of the other.
  void reshapeTile() {
    if (!vector || !rows)
      return;
    const int64_t lanes = schedule.getLanes(), now = origin.lastLevelOf(*vector)->step / lanes;
    for (int64_t vectors = std::max<int64_t>(now - 1, 1); vectors <= now + 1; ++vectors) {
      const int64_t tallest = (machine.registers - 1 - vectors) / vectors;
      for (int64_t height : {tallest, tallest - 1})
        propose([&](Draft &draft) {
          draft.lastLevelOf(*vector)->step = vectors * lanes;
          draft.lastLevelOf(*rows)->step = std::clamp<int64_t>(height, 1, extents[*rows]);
        });
    }
  }

  void resizeBlocks() {
    for (size_t index = 0; index < origin.size(); ++index) {
      const auto [loop, step] = origin[index];
      if (&origin[index] == origin.lastLevelOf(loop))
        continue;
      const int64_t count = divideCeilSigned(extents[loop], step);
      for (int64_t blocks : {count / 4, count / 2, count * 2, count * 4})
        propose([&](Draft &draft) {
          draft[index].step = divideCeilSigned(extents[loop], std::max<int64_t>(blocks, 1));
        });
    }
  }

  void propose(function_ref<void(Draft &)> edit) {
    Draft draft = origin;
    edit(draft);
    for (unsigned loop = 0; loop < extents.size(); ++loop)
      mend(draft, loop);
    auto finish = [&] {
      return ScheduleAttr::get(nest.getContext(), draft.tasks, draft.levels, vector,
                               schedule.getLanes(), rows, draft.unroll, draft.pack, {});
    };
    while (draft.unroll > 1 && !objectionTo(finish(), nest, machine).empty())
      draft.unroll /= 2;
    found.insert(finish());
  }

  /// Makes each block a whole number of those within it, and drops blocks that cut nothing.
  void mend(Draft &draft, unsigned loop) const {
    auto isCoarse = [&](Level task) { return task.loop == loop && task.step > 1; };
    if (!draft.lastLevelOf(loop) && llvm::any_of(draft.tasks, isCoarse))
      draft.levels.insert(draft.levels.begin(), {loop, 1});
    const Level *last = draft.lastLevelOf(loop);
    int64_t inner = last ? last->step : 1;
    for (size_t index = draft.size(); index-- > 0;) {
      Level &block = draft[index];
      if (block.loop != loop || &block == last)
        continue;
      const bool isTask = index < draft.tasks.size();
      block.step = llvm::alignTo(block.step, inner);
      if (block.step >= extents[loop] || (block.step == inner && !isTask))
        block.step = 0;
      else
        inner = block.step;
    }
    for (SmallVector<Level> *list : {&draft.tasks, &draft.levels})
      llvm::erase_if(*list, [](Level level) { return level.step == 0; });
  }

  ScheduleAttr schedule;
  NestOp nest;
  const Machine &machine;
  SmallVector<int64_t> extents;
  std::optional<unsigned> vector, rows;
  Draft origin;
  SetVector<ScheduleAttr> found;
};

} // namespace

SmallVector<ScheduleAttr> neighboursOf(ScheduleAttr schedule, NestOp nest, const Machine &machine) {
  return Mutator(schedule, nest, machine).neighbours();
}

} // namespace tinyc::compiler::tune

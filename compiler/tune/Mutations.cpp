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
  std::optional<unsigned> rows;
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
        vector(schedule.getVector()),
        origin{llvm::to_vector(schedule.getTasks()), llvm::to_vector(schedule.getLevels()),
               schedule.getRows(), schedule.getUnroll(), schedule.getPack()} {}

  SmallVector<ScheduleAttr> neighbours() {
    reshapeTile();
    changeRows();
    resizeBlocks();
    addBlocks();
    swapLevels();
    for (int64_t unroll : {1, 2, 3, 4, 8})
      propose([&](Draft &draft) { draft.unroll = unroll; });
    if (!origin.pack || origin.pack == vector)
      propose([&](Draft &draft) { draft.pack = draft.pack ? std::nullopt : vector; });
    found.remove(schedule);
    return llvm::filter_to_vector(
        found, [&](ScheduleAttr candidate) { return objectionTo(candidate, nest).empty(); });
  }

private:
  /// The rows whose sums fit in the registers beside `vectors` of one factor and one of the other.
  int64_t tallestTile(unsigned rows, int64_t vectors) const {
    const int64_t sums = vectors * std::max<int64_t>(std::ssize(reductionsOf(nest)), 1);
    return std::clamp<int64_t>((machine.registers - 1 - vectors) / sums, 1, extents[rows]);
  }

  void reshapeTile() {
    if (!vector)
      return;
    const int64_t lanes = schedule.getLanes(), now = origin.lastLevelOf(*vector)->step / lanes;
    const int64_t widest = std::min<int64_t>(divideCeilSigned(extents[*vector], lanes), 12);
    for (int64_t vectors : {now / 2, now - 1, now, now + 1, now + 2, now * 2}) {
      if (vectors < 1 || vectors > widest)
        continue;
      auto reshape = [&](int64_t height) {
        propose([&](Draft &draft) {
          draft.lastLevelOf(*vector)->step = vectors * lanes;
          if (draft.rows)
            draft.lastLevelOf(*draft.rows)->step = std::max<int64_t>(height, 1);
        });
      };
      const int64_t tallest = origin.rows ? tallestTile(*origin.rows, vectors) : 1;
      reshape(tallest);
      reshape(tallest - 1);
      if (origin.rows && vectors == now)
        reshape(tallest - 2);
    }
  }

  void changeRows() {
    if (!vector || !isContraction(nest))
      return;
    const int64_t vectors = origin.lastLevelOf(*vector)->step / schedule.getLanes();
    for (unsigned loop = 0; loop < nest.getParallel().size(); ++loop)
      if (loop != vector && loop != origin.rows && origin.lastLevelOf(loop))
        propose([&](Draft &draft) {
          Level *level = draft.lastLevelOf(loop);
          level->step = tallestTile(loop, vectors);
          if (draft.rows) {
            Level *old = draft.lastLevelOf(*draft.rows);
            old->step = 1;
            std::swap(*old, *level);
          }
          draft.rows = loop;
        });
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

  void addBlocks() {
    // Blocks of the reduction join those that there are, or else go around the tile's loops.
    size_t blocksAt = 0;
    while (blocksAt < origin.levels.size() && !nest.isReducing(origin.levels[blocksAt].loop) &&
           !isOfTile(origin, origin.levels[blocksAt].loop))
      ++blocksAt;
    for (unsigned loop = 0; loop < extents.size(); ++loop) {
      auto walksIt = [&](Level level) { return level.loop == loop; };
      const bool hasTasks = llvm::any_of(origin.tasks, walksIt);
      if (llvm::count_if(origin.levels, walksIt) != 1)
        continue;
      for (int64_t count : {2, 4}) {
        const Level block = {loop, divideCeilSigned(extents[loop], count)};
        if (nest.isReducing(loop))
          propose([&](Draft &d) { d.levels.insert(d.levels.begin() + blocksAt, block); });
        else if (isa<LaunchOp>(nest->getParentOp()))
          propose([&](Draft &d) { d.levels.insert(d.levels.begin(), block); });
        else if (!hasTasks)
          propose([&](Draft &d) { d.tasks.push_back(block); });
      }
    }
  }

  void swapLevels() {
    for (size_t index = 1; index < origin.size(); ++index)
      if (index != origin.tasks.size() && origin[index - 1].loop != origin[index].loop)
        propose([&](Draft &draft) { std::swap(draft[index - 1], draft[index]); });
  }

  bool isOfTile(const Draft &draft, unsigned loop) const {
    return loop == vector || loop == draft.rows;
  }

  void propose(function_ref<void(Draft &)> edit) {
    Draft draft = origin;
    edit(draft);
    for (unsigned loop = 0; loop < extents.size(); ++loop)
      mend(draft, loop);
    auto finish = [&] {
      return ScheduleAttr::get(nest.getContext(), draft.tasks, draft.levels, vector,
                               schedule.getLanes(), draft.rows, draft.unroll, draft.pack);
    };
    while (draft.unroll > 1 && !objectionTo(finish(), nest).empty())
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
  std::optional<unsigned> vector;
  Draft origin;
  SetVector<ScheduleAttr> found;
};

} // namespace

SmallVector<ScheduleAttr> neighboursOf(ScheduleAttr schedule, NestOp nest, const Machine &machine) {
  return Mutator(schedule, nest, machine).neighbours();
}

} // namespace tinyc::compiler::tune

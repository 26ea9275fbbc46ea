// Every schedule that the rules let through must compute its nest. These tests compile and run
// random ones; --gtest_random_seed=N draws others.

#include "compiler/driver/Plan.h"
#include "compiler/tune/Bench.h"
#include "compiler/tune/Mutations.h"
#include "compiler/tune/Rules.h"
#include "frontends/json/Reader.h"

#include "mlir/Support/DebugStringHelper.h"

#include <gtest/gtest.h>

#include <random>

using namespace mlir::kernel;

namespace tinyc::compiler::tune {
namespace {

class Schedules : public testing::Test {
protected:
  /// One nest of each key in the model's step, of those that have loops to arrange.
  SmallVector<NestOp> nestsOf(std::vector<json::Define> defines = {}) {
    json::ReadOptions options;
    options.defines = std::move(defines);
    const json::Source source = json::Source::read(MODEL, 1 << 20);
    modules.push_back(plan(*json::readModel(*context, source, options), machine, {}));
    SmallVector<NestOp> nests;
    modules.back()->walk([&](NestOp nest) {
      if (nest->getParentOfType<tiny::FunctionOp>().getKind() == tiny::FunctionKind::Step &&
          nest.getNumLoops() > 1 && isTunable(nest) && keys.insert(keyOf(nest)).second)
        nests.push_back(nest);
    });
    return nests;
  }

  /// Those of a larger model that lie in its launches.
  SmallVector<NestOp> launchedNests() {
    return llvm::filter_to_vector(nestsOf({{"batch", "30"}, {"side", "27"}}),
                                  [](NestOp nest) { return isa<LaunchOp>(nest->getParentOp()); });
  }

  /// The schedules that do not give the results of the nest's own, as text.
  std::string wrongOnes(NestOp nest, SmallVector<ScheduleAttr> schedules) {
    schedules.push_back(nest.getScheduleAttr());
    const std::unique_ptr<Bench> bench = *Bench::create(nest, {nest}, machine);
    const std::vector<Trial> trials = *bench->compile(schedules);
    const Bench::Results expected = bench->resultsOf(trials.back());
    std::string wrong;
    for (const Trial &trial : trials)
      if (!bench->agree(expected, bench->resultsOf(trial)))
        wrong += debugString(trial.schedule) + "\n";
    return wrong;
  }

  ScheduleAttr walkFrom(NestOp nest, int moves) {
    ScheduleAttr schedule = nest.getScheduleAttr();
    for (int move = 0; move < moves; ++move)
      if (const auto neighbours = neighboursOf(schedule, nest, machine); !neighbours.empty())
        schedule = neighbours[below(std::ssize(neighbours))];
    return schedule;
  }

  /// Any levels in any order, as a person might write them.
  ScheduleAttr invent(NestOp nest) {
    ScheduleAttr own = nest.getScheduleAttr();
    const std::optional<unsigned> rows =
        below(3) ? std::optional<unsigned>(below(nest.getNumLoops())) : std::nullopt;
    SmallVector<Level> tasks, levels;
    for (unsigned loop = 0; loop < nest.getNumLoops(); ++loop) {
      int64_t step = loop == own.getVector() ? own.getLanes() * (1 + below(2))
                     : loop == rows          ? 1 + below(4)
                                             : 1;
      int64_t before = std::ssize(levels);
      do {
        before = below(before + 1);
        levels.insert(levels.begin() + before, {loop, step});
        step *= 1 + below(4);
      } while (below(3) == 0);
      if (!nest.isReducing(loop) && below(3) == 0)
        tasks.push_back({loop, step});
    }
    const std::optional<unsigned> packs[] = {std::nullopt, own.getVector(),
                                             below(nest.getNumLoops() + 1)};
    return ScheduleAttr::get(context.get(), tasks, levels, own.getVector(), own.getLanes(), rows,
                             1 + below(3), packs[below(3)], {});
  }

  ScheduleAttr inventValid(NestOp nest) {
    for (int attempt = 0; attempt < 1000; ++attempt)
      if (ScheduleAttr schedule = invent(nest); objectionTo(schedule, nest, machine).empty())
        return schedule;
    return nest.getScheduleAttr();
  }

  void expectAllRight(ArrayRef<NestOp> nests) {
    size_t changed = 0;
    for (NestOp nest : nests) {
      const SmallVector<ScheduleAttr> schedules = {walkFrom(nest, 6), inventValid(nest),
                                                   inventValid(nest)};
      changed += schedules.size() - llvm::count(schedules, nest.getScheduleAttr());
      EXPECT_EQ(wrongOnes(nest, schedules), "") << debugString(nest);
    }
    EXPECT_GT(changed, 2 * nests.size());
  }

  int64_t below(int64_t limit) { return static_cast<int64_t>(random() % limit); }

  std::unique_ptr<MLIRContext> context = createContext();
  std::vector<OwningOpRef<ModuleOp>> modules;
  std::set<std::string> keys;
  Machine machine = *Machine::named("native");
  std::mt19937 random{static_cast<unsigned>(GTEST_FLAG_GET(random_seed))};
};

TEST_F(Schedules, ValidOnesComputeTheNest) { expectAllRight(nestsOf()); }

TEST_F(Schedules, ValidOnesComputeTheNestInALaunch) {
  machine = *Machine::named("x86-64"); // Which nests share a launch depends on the cache's size.
  expectAllRight(launchedNests());
}

TEST_F(Schedules, ValidOnesComputeTheNestWithNarrowVectors) {
  machine = *Machine::named("x86-64");
  expectAllRight(nestsOf());
}

TEST_F(Schedules, TheBenchSeesMissingTerms) {
  int tried = 0;
  for (NestOp nest : llvm::filter_to_vector(nestsOf(), isContraction)) {
    ScheduleAttr own = nest.getScheduleAttr();
    if (own.getLevels().back().step != 1 || ++tried > 3)
      continue;
    SmallVector<Level> levels(own.getLevels());
    levels.back().step = 2;
    auto broken = ScheduleAttr::get(context.get(), own.getTasks(), levels, own.getVector(),
                                    own.getLanes(), own.getRows(), 1, {}, {});
    EXPECT_NE(objectionTo(broken, nest, machine), "");
    EXPECT_NE(wrongOnes(nest, {broken}), "");
  }
  EXPECT_GT(tried, 0);
}

TEST_F(Schedules, EveryProductHasNeighbours) {
  // With wider vectors, one tile covers most of these small products.
  machine = *Machine::named("x86-64-v3");
  for (NestOp nest : llvm::filter_to_vector(nestsOf(), isContraction))
    EXPECT_GE(neighboursOf(nest.getScheduleAttr(), nest, machine).size(), 3U) << debugString(nest);
}

} // namespace
} // namespace tinyc::compiler::tune

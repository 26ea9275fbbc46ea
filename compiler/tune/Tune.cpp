#include "compiler/tune/Tune.h"

#include "compiler/Architecture.h"
#include "compiler/nest/Costs.h"
#include "compiler/tune/Rules.h"
#include "compiler/tune/Search.h"
#include "compiler/tune/TuningFile.h"
#include "runtime/platform/Processor.h"

using namespace mlir::kernel;

namespace tinyc::compiler::tune {
namespace {

/// Nests with one key, like a deep model's layers, which are tuned as one. They keep the cost
/// model's schedule, which candidates are checked against, until all tuning is done.
struct Family {
  SmallVector<NestOp> nests;
  ScheduleAttr best;
  /// One of those that the hot path runs, and the estimated cycles of all that it runs.
  NestOp subject;
  double cycles = 0;
};

StringRef nodeOf(NestOp nest) {
  const SmallVector<Operation *> reductions = reductionsOf(nest);
  return nodeAt(reductions.empty() ? nest.getLoc() : reductions.front()->getLoc());
}

class Tuner {
public:
  Tuner(ModuleOp module, const Machine &machine, StringRef path)
      : module(module), machine(machine) {
    if (!path.empty())
      file.emplace(path, module.getContext());
    using enum tiny::FunctionKind;
    const bool trains = llvm::any_of(module.getOps<tiny::FunctionOp>(),
                                     [](tiny::FunctionOp op) { return op.getKind() == Step; });
    // A distributed twin gains from the nests that it shares.
    const SmallVector<tiny::FunctionOp> usual = functionsOf(module, /*distributed=*/false);
    for (auto function : module.getOps<tiny::FunctionOp>())
      if (function.getKind() != Body)
        gather(function, llvm::is_contained(usual, function) &&
                             (trains ? llvm::is_contained({Step, Update}, function.getKind())
                                     : function.getKind() == Predict));
  }

  LogicalResult load(bool willSearch) {
    const auto fits = [&](const std::string &key, Attribute given) -> std::optional<std::string> {
      const auto found = families.find(key);
      if (found == families.end())
        return std::nullopt;
      Family &family = found->second;
      family.best = cast<ScheduleAttr>(given);
      return objectionTo(family.best, family.nests.front(), machine);
    };
    return file ? file->load(machine.arch, willSearch, fits) : success();
  }

  /// The products, hottest first, each family with its share of the time that is left.
  LogicalResult searchFor(double seconds) {
    using Seconds = std::chrono::duration<double>;
    constexpr double leastCyclesToTime = 2000;
    const Location nowhere = UnknownLoc::get(module.getContext());
    const Clock::time_point start = Clock::now();
    SmallVector<std::pair<StringRef, Family *>> queue;
    double cyclesLeft = 0;
    for (auto &[key, family] : families)
      if (family.cycles >= leastCyclesToTime && isContraction(family.subject)) {
        queue.emplace_back(key, &family);
        cyclesLeft += family.cycles;
      }
    llvm::stable_sort(queue, [](auto a, auto b) { return a.second->cycles > b.second->cycles; });

    int64_t searched = 0, improved = 0, candidates = 0;
    for (auto [key, family] : queue) {
      const Clock::time_point now = Clock::now();
      const Seconds left = Seconds(seconds) - (now - start);
      if (searched > 0 && left.count() <= 0)
        break;
      const auto share = duration_cast<Clock::duration>(left * family->cycles / cyclesLeft);
      const FailureOr<Outcome> outcome =
          search(family->subject, family->best, companyOf(family->subject), machine, now + share);
      if (failed(outcome))
        return failure();
      cyclesLeft -= family->cycles;
      candidates += outcome->candidates;
      ++searched;
      if (!outcome->winner)
        continue;
      ++improved;
      family->best = outcome->winner;
      const SmallVector<int64_t> extents = family->subject.getExtents();
      emitRemark(nowhere, llvm::formatv("the nest {0} ({1:$[ x ]}) is {2:f2} times as fast", key,
                                        llvm::iterator_range(extents), outcome->speedup));
      if (file && failed(file->update(TuningEntry{machine.arch, key.str(), family->best,
                                                  nodeOf(family->subject).str()})))
        return failure();
    }
    emitRemark(nowhere) << "timed " << candidates << " schedules for " << searched << " of "
                        << queue.size() << " products on " << machine.arch << ", and kept "
                        << improved;
    return success();
  }

  void apply() {
    for (Family &family : llvm::make_second_range(families))
      if (family.best != family.nests.front().getScheduleAttr())
        for (NestOp nest : family.nests)
          nest.setScheduleAttr(family.best);
  }

private:
  void gather(tiny::FunctionOp function, bool isHot, int64_t calls = 1) {
    for (auto repeat : function.getOps<tiny::RepeatOp>())
      gather(repeat.getBodyFunction(), isHot, calls * repeat.getCount());
    function.walk([&](NestOp nest) {
      if (!isTunable(nest))
        return;
      Family &family = families[keyOf(nest)];
      family.nests.push_back(nest);
      family.best = family.nests.front().getScheduleAttr();
      if (!isHot)
        return;
      const double cycles =
          (cyclesOf(nest, machine) + memoryCyclesOf(nest, machine)) * runsOf(nest);
      family.subject = nest;
      family.cycles += cycles * calls;
      functionCycles[function] += cycles;
    });
  }

  /// A short function's data stays in the caches from one end to the other; so does a launch's.
  SmallVector<NestOp> companyOf(NestOp nest) const {
    constexpr double mostCyclesInCache = 1e7;
    auto function = nest->getParentOfType<tiny::FunctionOp>();
    Operation *scope = functionCycles.at(function) <= mostCyclesInCache ? function
                       : isa<LaunchOp>(nest->getParentOp())             ? nest->getParentOp()
                                                                        : nest;
    SmallVector<NestOp> company;
    scope->walk([&](NestOp other) {
      if (isTunable(other))
        company.push_back(other);
    });
    return company;
  }

  ModuleOp module;
  const Machine &machine;
  std::optional<TuningFile> file;
  std::map<std::string, Family> families;
  DenseMap<Operation *, double> functionCycles;
};

} // namespace

LogicalResult tuneSchedules(ModuleOp module, const Machine &machine, StringRef path,
                            double seconds) {
  if (path.empty() && seconds == 0)
    return success();
  Tuner tuner(module, machine, path);
  if (failed(tuner.load(/*willSearch=*/seconds > 0)))
    return failure();
  if (seconds > 0 && (&machine.architecture->platform != &hostArchitecture().platform ||
                      !runtime::canRun(machine.level)))
    emitWarning(UnknownLoc::get(module.getContext()), "this processor cannot run code for ")
        << machine.arch << ", so no schedule is timed for it";
  else if (seconds > 0 && failed(tuner.searchFor(seconds)))
    return failure();
  tuner.apply();
  return success();
}

} // namespace tinyc::compiler::tune

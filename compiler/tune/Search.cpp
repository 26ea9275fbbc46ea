#include "compiler/tune/Search.h"

#include "compiler/tune/Bench.h"
#include "compiler/tune/Mutations.h"

using namespace mlir::kernel;

namespace tinyc::compiler::tune {
namespace {

constexpr size_t candidatesPerRound = 6;
constexpr int timingsPerRound = 3, turnsPerDuel = 15;

/// Of two equally fast schedules, one gets through a duel with two losses once in 270 times.
constexpr int mostLossesAlone = 2;
constexpr double leastSpeedup = 1.02;

/// The best so far is timed again with the others, so that it cannot live on one lucky timing.
const Trial &fastestOf(ArrayRef<Trial> trials, Bench &bench) {
  SmallVector<double> seconds(trials.size(), INFINITY);
  for (int timing = 0; timing < timingsPerRound; ++timing)
    for (auto [least, trial] : llvm::zip(seconds, trials))
      least = std::min(least, bench.time(trial));
  return trials[llvm::min_element(seconds) - seconds.begin()];
}

FailureOr<Outcome> searchAlone(NestOp nest, ScheduleAttr incumbent, const Machine &machine,
                               Clock::time_point deadline) {
  FailureOr<std::unique_ptr<Bench>> created = Bench::create(nest, {nest}, machine);
  if (failed(created))
    return failure();
  Bench &bench = **created;
  // The cost model's choice always gets a turn, since the incumbent may come from another machine.
  const FailureOr<std::vector<Trial>> first = bench.compile({incumbent, nest.getScheduleAttr()});
  if (failed(first))
    return failure();
  const Bench::Results expected = bench.resultsOf(first->back());
  Trial best = fastestOf(*first, bench);

  DenseSet<ScheduleAttr> seen = {incumbent, nest.getScheduleAttr()};
  Outcome outcome;
  while (outcome.candidates == 0 || Clock::now() < deadline) {
    SmallVector<ScheduleAttr> candidates;
    for (ScheduleAttr neighbour : neighboursOf(best.schedule, nest, machine))
      if (candidates.size() < candidatesPerRound && seen.insert(neighbour).second)
        candidates.push_back(neighbour);
    if (candidates.empty())
      break;
    FailureOr<std::vector<Trial>> trials = bench.compile(candidates);
    if (failed(trials))
      return failure();
    outcome.candidates += std::ssize(candidates);
    trials->push_back(best);
    if (const Trial &fastest = fastestOf(*trials, bench);
        bench.agree(expected, bench.resultsOf(fastest)))
      best = fastest;
  }
  if (best.schedule == incumbent)
    return outcome;
  const std::optional<double> speedup = duel([&] { return bench.time(first->front()); },
                                             [&] { return bench.time(best); }, mostLossesAlone);
  return speedup >= leastSpeedup ? Outcome{best.schedule, *speedup, outcome.candidates} : outcome;
}

/// A nest that runs alone finds all its data in the caches, and leaves none for the next.
FailureOr<bool> holdsInCompany(NestOp nest, ScheduleAttr incumbent, ScheduleAttr challenger,
                               ArrayRef<NestOp> company, const Machine &machine) {
  FailureOr<std::unique_ptr<Bench>> bench = Bench::create(nest, company, machine);
  if (failed(bench))
    return failure();
  FailureOr<std::vector<Trial>> trials = (*bench)->compile({incumbent, challenger});
  if (failed(trials))
    return failure();
  return duel([&] { return (*bench)->time(trials->front()); },
              [&] { return (*bench)->time(trials->back()); }, turnsPerDuel / 2)
      .has_value();
}

} // namespace

std::optional<double> duel(function_ref<double()> timeIncumbent,
                           function_ref<double()> timeChallenger, int mostLosses) {
  SmallVector<double> speedups;
  for (int turn = 0, losses = 0; turn < turnsPerDuel; ++turn) {
    const bool incumbentLeads = turn % 2 == 0;
    const double first = incumbentLeads ? timeIncumbent() : timeChallenger();
    const double second = incumbentLeads ? timeChallenger() : timeIncumbent();
    speedups.push_back(incumbentLeads ? first / second : second / first);
    if (speedups.back() <= 1 && ++losses > mostLosses)
      return std::nullopt;
  }
  llvm::sort(speedups);
  return speedups[turnsPerDuel / 2];
}

FailureOr<Outcome> search(NestOp nest, ScheduleAttr incumbent, ArrayRef<NestOp> company,
                          const Machine &machine, Clock::time_point deadline) {
  FailureOr<Outcome> outcome = searchAlone(nest, incumbent, machine, deadline);
  if (failed(outcome) || !outcome->winner || company.size() == 1)
    return outcome;
  const FailureOr<bool> holds = holdsInCompany(nest, incumbent, outcome->winner, company, machine);
  if (failed(holds))
    return failure();
  return *holds ? *outcome : Outcome{{}, 1, outcome->candidates};
}

} // namespace tinyc::compiler::tune

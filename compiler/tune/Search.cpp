#include "compiler/tune/Search.h"

#include "compiler/tune/Bench.h"
#include "compiler/tune/Mutations.h"

#include <random>

using namespace mlir::kernel;

namespace tinyc::compiler::tune {
namespace {

constexpr size_t beamWidth = 3, candidatesPerRound = 6;
constexpr int timingsPerRound = 3, turnsPerDuel = 15;

/// Of two equally fast schedules, one gets through a duel with two losses once in 270 times.
constexpr int mostLossesAlone = 2;
constexpr double leastSpeedup = 1.02;

class BeamSearch {
public:
  BeamSearch(NestOp nest, const Machine &machine, Bench &bench)
      : nest(nest), machine(machine), bench(bench) {}

  LogicalResult start(ScheduleAttr schedule) {
    FailureOr<std::vector<Trial>> trials = bench.compile({nest.getScheduleAttr(), schedule});
    if (failed(trials))
      return failure();
    expected = bench.resultsOf(trials->front());
    incumbent = trials->back();
    beam.push_back({incumbent, 1});
    seen.insert(schedule);
    return success();
  }

  /// Untried neighbours of the beam, more of them from its better members. The cost model's choice
  /// always gets a turn, since the incumbent may come from another machine.
  SmallVector<ScheduleAttr> drawCandidates() {
    SmallVector<ScheduleAttr> drawn;
    if (seen.insert(nest.getScheduleAttr()).second)
      drawn.push_back(nest.getScheduleAttr());
    SmallVector<std::pair<double, ScheduleAttr>> lots;
    for (auto [rank, member] : llvm::enumerate(beam))
      for (ScheduleAttr neighbour : neighboursOf(member.trial.schedule, nest, machine))
        lots.emplace_back(std::exponential_distribution(1.0 / (1 << rank))(random), neighbour);
    llvm::sort(lots, llvm::less_first());
    for (ScheduleAttr schedule : llvm::make_second_range(lots))
      if (drawn.size() < candidatesPerRound && seen.insert(schedule).second)
        drawn.push_back(schedule);
    return drawn;
  }

  /// The beam is timed again with the candidates, so that no member lives on one lucky timing.
  LogicalResult runRound(ArrayRef<ScheduleAttr> candidates) {
    FailureOr<std::vector<Trial>> trials = bench.compile(candidates);
    if (failed(trials))
      return failure();
    for (const Trial &trial : *trials)
      beam.push_back({trial, INFINITY, /*isChecked=*/false});
    for (int timing = 0; timing < timingsPerRound; ++timing)
      for (Member &member : beam)
        member.seconds = std::min(timing ? member.seconds : INFINITY, bench.time(member.trial));
    llvm::stable_sort(beam, [](const Member &a, const Member &b) { return a.seconds < b.seconds; });

    SmallVector<Member> survivors;
    for (Member &member : beam)
      if (survivors.size() < beamWidth && (std::exchange(member.isChecked, true) ||
                                           bench.agree(expected, bench.resultsOf(member.trial))))
        survivors.push_back(member);
    beam = std::move(survivors);
    return success();
  }

  /// The best of the beam that clearly beats the incumbent, with its speedup; or null.
  std::pair<ScheduleAttr, double> confirmWinner() {
    for (const Member &member : beam) {
      if (member.trial.schedule == incumbent.schedule)
        break;
      const std::optional<double> speedup =
          duel([&] { return bench.time(incumbent); }, [&] { return bench.time(member.trial); },
               mostLossesAlone);
      if (speedup >= leastSpeedup)
        return {member.trial.schedule, *speedup};
    }
    return {};
  }

private:
  struct Member {
    Trial trial;
    double seconds;
    bool isChecked = true;
  };

  NestOp nest;
  const Machine &machine;
  Bench &bench;
  Bench::Results expected;
  Trial incumbent;
  /// Fastest first.
  SmallVector<Member> beam;
  DenseSet<ScheduleAttr> seen;
  std::mt19937 random{std::random_device()()};
};

FailureOr<Outcome> searchAlone(NestOp nest, ScheduleAttr incumbent, const Machine &machine,
                               Clock::time_point deadline) {
  FailureOr<std::unique_ptr<Bench>> bench = Bench::create(nest, {nest}, machine);
  if (failed(bench))
    return failure();
  BeamSearch search(nest, machine, **bench);
  if (failed(search.start(incumbent)))
    return failure();
  Outcome outcome;
  // Confirming a winner takes about as long as a round.
  for (Clock::duration round{}; outcome.candidates == 0 || Clock::now() + 2 * round < deadline;) {
    const Clock::time_point start = Clock::now();
    const SmallVector<ScheduleAttr> candidates = search.drawCandidates();
    if (candidates.empty())
      break;
    if (failed(search.runRound(candidates)))
      return failure();
    outcome.candidates += std::ssize(candidates);
    round = Clock::now() - start;
  }
  std::tie(outcome.winner, outcome.speedup) = search.confirmWinner();
  return outcome;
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

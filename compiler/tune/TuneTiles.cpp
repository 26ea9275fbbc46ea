// Starting a GPU costs more than compiling a kernel, so each round builds the whole model, with one
// new candidate for every product, and reads the kernels' times from its profile.

#include "compiler/tune/TuneTiles.h"

#include "compiler/targets/gpu/plan/Planning.h"
#include "compiler/tune/Rules.h"
#include "compiler/tune/Search.h"
#include "compiler/tune/TuningFile.h"

#include <map>
#include <set>

using namespace mlir::kernel;
using tinyc::compiler::gpu::TileChoice;

namespace tinyc::compiler::tune {
namespace {

/// Products with one key, which are tuned as one.
struct Family {
  SmallVector<NestOp> nests;
  gpu::Tiling best;
  double seconds = 0;
  std::set<TileChoice> tried;
  bool isImproved = false;

  void use(const gpu::Tiling &tiling) const {
    for (NestOp nest : nests)
      gpu::attach(nest, tiling);
  }

  double secondsIn(const Timings &trial) const {
    double total = 0;
    for (NestOp nest : nests)
      total += trial.seconds.lookup(nest);
    return total;
  }

  /// One that differs from the best by one decision.
  std::optional<gpu::Tiling> nextCandidate(const Device &device) {
    const auto [m, n, k, stages] = TileChoice::of(best);
    tried.insert({m, n, k, stages});
    const TileChoice neighbours[] = {
        {m, n / 2, k, stages}, {m / 2, n, k, stages}, {m, n * 2, k, stages},
        {m * 2, n, k, stages}, {m, n, k * 2, 2},      {m, n, k * 2, stages},
        {m, n, k / 2, stages}, {m, n, k, stages - 1}, {m, n, k, stages + 1}};
    for (const TileChoice &choice : neighbours)
      if (auto tiling = retile(nests.front(), best, choice, device);
          tiling && tried.insert(choice).second)
        return tiling;
    return std::nullopt;
  }
};

/// Tiles change only the order of sums.
bool agree(ArrayRef<float> expected, ArrayRef<float> results, Precision precision) {
  float largest = 0;
  for (const float value : expected)
    largest = std::max(largest, std::abs(value));
  const double limit = (precision == Precision::F32 ? 1e-4 : 2e-2) * largest;
  return llvm::equal(expected, results,
                     [&](float a, float b) { return a == b || std::abs(a - b) <= limit; });
}

class TileTuner {
public:
  TileTuner(ModuleOp module, const Machine &machine, StringRef path)
      : module(module), machine(machine), nowhere(UnknownLoc::get(module.getContext())) {
    if (!path.empty())
      file.emplace(path, module.getContext());
    module.walk([&](NestOp nest) {
      const gpu::Schedule schedule = gpu::scheduleOf(nest);
      if (const auto *tiling = std::get_if<gpu::Tiling>(&schedule)) {
        Family &family = families[keyOf(nest)];
        family.nests.push_back(nest);
        family.best = *tiling;
      }
    });
  }

  LogicalResult load(bool willSearch) {
    const auto fits = [&](const std::string &key,
                          Attribute schedule) -> std::optional<std::string> {
      const auto found = families.find(key);
      if (found == families.end())
        return std::nullopt;
      Family &family = found->second;
      const auto numbers = cast<DenseI64ArrayAttr>(schedule);
      const auto tiling = retile(family.nests.front(), family.best,
                                 {numbers[0], numbers[1], numbers[2], numbers[3]}, *machine.device);
      if (!tiling)
        return "there is no such tile for it, or no room for so many stages";
      family.use(family.best = *tiling);
      return "";
    };
    return file ? file->load(machine.arch, willSearch, fits) : success();
  }

  LogicalResult searchFor(double seconds, RunTrial runTrial) {
    const Clock::time_point deadline =
        Clock::now() + duration_cast<Clock::duration>(std::chrono::duration<double>(seconds));
    llvm::Expected<Timings> first = runTrial(module);
    if (!first) {
      emitWarning(nowhere, "no tile is timed, since the model cannot run here: ")
          << llvm::toString(first.takeError());
      return success();
    }
    for (Family &family : llvm::make_second_range(families))
      family.seconds = family.secondsIn(*first);
    int64_t candidates = 0, added = 0;
    do {
      if (llvm::Error error = tryRound(*first, runTrial).moveInto(added))
        return emitError(nowhere, "tuning failed: ") << llvm::toString(std::move(error));
      candidates += added;
    } while (added > 0 && Clock::now() < deadline);
    return keepWinners(candidates);
  }

private:
  /// Gives the number of candidates.
  llvm::Expected<int64_t> tryRound(const Timings &first, RunTrial runTrial) {
    constexpr double leastGain = 1.03;
    std::vector<std::pair<Family *, gpu::Tiling>> round;
    for (Family &family : llvm::make_second_range(families))
      if (auto tiling = family.seconds > 0 ? family.nextCandidate(*machine.device) : std::nullopt)
        family.use(round.emplace_back(&family, *tiling).second);
    if (round.empty())
      return 0;
    llvm::Expected<Timings> trial = runTrial(module);
    if (!trial)
      return trial.takeError();
    if (!agree(first.results, trial->results, machine.precision))
      return llvm::createStringError("other tiles gave other results");
    for (auto &[family, tiling] : round) {
      if (const double seconds = family->secondsIn(*trial); seconds * leastGain < family->seconds) {
        family->best = tiling;
        family->seconds = seconds;
        family->isImproved = true;
      }
      family->use(family->best);
    }
    return std::ssize(round);
  }

  LogicalResult keepWinners(int64_t candidates) {
    std::vector<TuningEntry> entries;
    for (const auto &[key, family] : families)
      if (const auto [m, n, k, stages] = TileChoice::of(family.best); family.isImproved)
        entries.push_back({machine.arch, key,
                           DenseI64ArrayAttr::get(module.getContext(), {m, n, k, stages}),
                           nodeAt(dotOf(family.nests.front()).getLoc()).str()});
    emitRemark(nowhere) << "timed " << candidates << " tiles on " << machine.arch << ", and kept "
                        << entries.size();
    return file ? file->update(entries) : success();
  }

  ModuleOp module;
  const Machine &machine;
  Location nowhere;
  std::optional<TuningFile> file;
  std::map<std::string, Family> families;
};

} // namespace

LogicalResult tuneTiles(ModuleOp module, const Machine &machine, StringRef path, double seconds,
                        RunTrial runTrial) {
  if (path.empty() && seconds == 0)
    return success();
  TileTuner tuner(module, machine, path);
  if (failed(tuner.load(/*willSearch=*/seconds > 0)))
    return failure();
  return seconds > 0 ? tuner.searchFor(seconds, runTrial) : success();
}

} // namespace tinyc::compiler::tune

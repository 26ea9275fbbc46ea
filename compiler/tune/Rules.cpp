#include "compiler/tune/Rules.h"

#include "compiler/memory/Signature.h"
#include "compiler/nest/Costs.h"
#include "compiler/nest/Dataflow.h"
#include "compiler/nest/Factors.h"
#include "compiler/targets/cpu/EmitNest.h"
#include "compiler/targets/cpu/Levels.h"

#include "llvm/Support/xxhash.h"

using namespace mlir::kernel;

namespace tinyc::compiler::tune {
namespace {

/// These bound the size of the code.
constexpr int64_t mostLevelsPerLoop = 3, mostVectorsPerTile = 64, mostUnroll = 8;

bool dependsOnData(Operation &op) {
  if (isa<ShuffleOp, ScatterOp>(op))
    return true;
  if (isa<arith::DivSIOp, arith::DivUIOp, arith::RemSIOp, arith::RemUIOp>(op))
    return !matchPattern(op.getOperand(1), m_Constant());
  auto mapped = dyn_cast<MappedOpInterface>(op);
  return mapped && !isa<IndexOp>(op) &&
         !llvm::all_of(mapped.getSymbols(), llvm::IsaPred<BlockArgument>);
}

StringRef objectionToPacking(NestOp nest) {
  ScheduleAttr schedule = nest.getScheduleAttr();
  const std::optional<unsigned> pack = schedule.getPack(), vector = schedule.getVector();
  if (!pack)
    return "";
  if (!isContraction(nest) || !vector || nest.isReducing(*vector))
    return "it packs, but is no product with a parallel vector";
  const Variation variation(nest);
  const Value panel = Factors(nest, *vector, variation).panel;
  if (!variation.varies(panel, *vector) ||
      (schedule.getRows() && variation.varies(panel, *schedule.getRows())))
    return "it packs a factor that its tile's rows do not share";
  if (pack == vector)
    return "";
  if (*pack >= nest.getNumLoops() || !nest.isReducing(*pack) || !variation.varies(panel, *pack))
    return "it packs along a loop that is neither the vector nor one of the panel's reducing loops";
  const int64_t block = sizesAt(nest, cpu::firstLevelOfBlock(nest))[*pack];
  return block >= nest.getExtents()[*pack] || block % schedule.getLanes() == 0
             ? ""
             : "it transposes blocks that are not whole vectors long";
}

/// Whether the levels cover the nest, by the dialect's verifier, and are of a sane size.
std::string objectionToLevels(ScheduleAttr schedule, NestOp nest, const Machine &machine) {
  if (schedule.getVector() != nest.getScheduleAttr().getVector() ||
      schedule.getLanes() != nest.getScheduleAttr().getLanes())
    return "it changes the vector, which the layouts decide";
  if (schedule.getMatrix())
    return "it multiplies packed matrices, which the precision decides";
  std::string objection;
  const ScopedDiagnosticHandler handler(nest.getContext(), [&](Diagnostic &diagnostic) {
    objection = "it " + StringRef(diagnostic.str()).split(" op ").second.str();
  });
  OwningOpRef<NestOp> twin = nest.clone();
  twin->setScheduleAttr(schedule);
  if (failed(twin->verifyRegions()))
    return objection;

  const SmallVector<int64_t> extents = nest.getExtents();
  SmallVector<int64_t> counts(extents.size());
  for (auto [loop, step] : llvm::concat<const Level>(schedule.getTasks(), schedule.getLevels())) {
    if (++counts[loop] > mostLevelsPerLoop)
      return llvm::formatv("it has more than {0} levels of loop {1}", mostLevelsPerLoop, loop);
    if (step > 2 * std::max(extents[loop], schedule.getLanes()))
      return llvm::formatv("it walks loop {0}, of {1}, by {2}", loop, extents[loop], step);
  }
  if (const StringRef fault = objectionToPacking(*twin); !fault.empty())
    return fault.str();
  return cpu::spillBytesOf(*twin, machine) > mostSpillBytes ? "its blocks need too much scratch"
                                                            : "";
}

StringRef objectionToTasks(ScheduleAttr schedule, NestOp nest) {
  if (isa<LaunchOp>(nest->getParentOp()) && !schedule.getTasks().empty())
    return "a nest in a launch has no tasks";
  LoopSet seen = 0;
  for (Level task : schedule.getTasks())
    if (contains(std::exchange(seen, seen | LoopSet{1} << task.loop), task.loop))
      return "it divides a loop among tasks twice";
  return "";
}

StringRef objectionToTile(ScheduleAttr schedule, NestOp nest) {
  const std::optional<unsigned> vector = schedule.getVector(), rows = schedule.getRows();
  if (rows && (nest.isReducing(*rows) || rows == vector))
    return "its rows are not a parallel loop other than the vector";
  int64_t width = vector ? 0 : 1, height = rows ? 0 : 1;
  for (auto [loop, step] : schedule.getLevels()) {
    width = loop == vector ? step : width;
    height = loop == rows ? step : height;
  }
  if (width == 0 || height == 0)
    return "a loop of its tile has no level";
  if (width % schedule.getLanes() != 0)
    return "its tile is not a whole number of vectors wide";
  if (width / schedule.getLanes() > mostVectorsPerTile / height)
    return "its tile is too large";
  if (vector && nest.isReducing(*vector) && schedule.getLevels().back().loop != vector)
    return "its vector reduces, and is not the last level";
  return "";
}

/// The blocks of a reduction are the reducing levels that have a parallel one within them.
StringRef objectionToBlocks(ScheduleAttr schedule, NestOp nest) {
  auto reduces = [&](Level level) { return nest.isReducing(level.loop); };
  ArrayRef<Level> levels = schedule.getLevels();
  while (!levels.empty() && reduces(levels.back()))
    levels = levels.drop_back();
  levels = levels.drop_until(reduces);
  if (levels.empty())
    return "";
  if (schedule.getVector() && nest.isReducing(*schedule.getVector()))
    return "its vector reduces, so the reduction cannot have blocks";
  if (llvm::any_of(levels.drop_while(reduces), reduces))
    return "a parallel level lies between the blocks of its reduction";
  return "";
}

StringRef objectionToUnroll(ScheduleAttr schedule, NestOp nest) {
  const int64_t unroll = schedule.getUnroll();
  if (unroll == 1)
    return "";
  if (unroll < 1 || unroll > mostUnroll)
    return "it unrolls too few or too many times";
  ArrayRef<Level> levels = schedule.getLevels();
  if (levels.empty() || !nest.isReducing(levels.back().loop) ||
      levels.back().loop == schedule.getVector())
    return "it unrolls, but its last level is not a scalar reduction";
  int64_t trips = nest.getExtents()[levels.back().loop];
  for (auto [loop, step] : levels.drop_back())
    trips = loop == levels.back().loop ? std::gcd(trips, step) : trips;
  return trips % unroll == 0 ? "" : "its unrolling does not divide the last level's trips";
}

} // namespace

bool isTunable(NestOp nest) {
  return !nest.getScheduleAttr().getMatrix() && llvm::none_of(*nest.getBody(), dependsOnData) &&
         llvm::none_of(operandsOf(nest),
                       [](Value tensor) { return tensor.getDefiningOp<tiny::RowsOp>(); });
}

std::string objectionTo(ScheduleAttr schedule, NestOp nest, const Machine &machine) {
  if (schedule == nest.getScheduleAttr())
    return "";
  if (std::string objection = objectionToLevels(schedule, nest, machine); !objection.empty())
    return objection;
  for (auto rule : {objectionToTasks, objectionToTile, objectionToBlocks, objectionToUnroll})
    if (const StringRef objection = rule(schedule, nest); !objection.empty())
      return objection.str();
  return "";
}

std::string keyOf(NestOp nest) {
  std::string text;
  llvm::raw_string_ostream out(text);
  out << signatureOf(nest) << runsOf(nest);
  if (ScheduleAttr schedule = nest.getScheduleAttr(); schedule && schedule.getVector())
    out << " vector " << *schedule.getVector() << ' ' << schedule.getLanes();
  return llvm::utohexstr(llvm::xxh3_64bits(text), /*LowerCase=*/true, /*Width=*/16);
}

} // namespace tinyc::compiler::tune

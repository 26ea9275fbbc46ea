#include "compiler/nest/Partials.h"
#include "compiler/targets/gpu/Planning.h"

using namespace mlir::kernel;
using llvm::divideCeilSigned;

namespace tinyc::compiler::gpu {
namespace {

template <typename Schedule>
void attach(NestOp nest, Schedule schedule) {
  mlir::Builder b(nest.getContext());
  NamedAttrList fields;
  schedule.forFields(llvm::makeVisitor(
      [&](StringRef name, Loops &loops) { fields.append(name, b.getDenseI64ArrayAttr(loops)); },
      [&](StringRef name, int64_t &number) { fields.append(name, b.getI64IntegerAttr(number)); },
      [&](StringRef name, bool &flag) { fields.append(name, b.getBoolAttr(flag)); }));
  nest->setAttr(Schedule::name, fields.getDictionary(nest.getContext()));
}

template <typename Schedule>
std::optional<Schedule> attached(NestOp nest) {
  auto fields = nest->getAttrOfType<DictionaryAttr>(Schedule::name);
  if (!fields)
    return std::nullopt;
  Schedule schedule;
  schedule.forFields(llvm::makeVisitor(
      [&](StringRef name, Loops &loops) {
        llvm::append_range(loops, fields.template getAs<DenseI64ArrayAttr>(name).asArrayRef());
      },
      [&](StringRef name, int64_t &number) {
        number = fields.template getAs<IntegerAttr>(name).getInt();
      },
      [&](StringRef name, bool &flag) {
        flag = fields.template getAs<BoolAttr>(name).getValue();
      }));
  return schedule;
}

/// The parts that a reduction must have, and those that would fill the device.
struct Parts {
  int64_t needed, wanted;
};

Parts partsFor(NestOp nest, const Settings &settings) {
  constexpr int64_t longestDepth = mostIterations / 2, fewestTerms = 16;
  const int64_t length = productOf(nest.getReducing());
  if (std::optional<Tiling> tiling = planTiling(nest, settings)) {
    int64_t groups = pointsOf(nest, tiling->batch);
    for (unsigned factor : {0, 1})
      groups *= divideCeilSigned(pointsOf(nest, tiling->rows[factor]), tiling->tile.rows[factor]);
    return {divideCeilSigned(length, longestDepth),
            std::min(enoughGroups / groups, length / shortestDepth)};
  }
  const MapReduce plan = planMapReduce(nest, settings);
  const int64_t terms = divideCeilSigned(length, plan.team * plan.reducingLanes());
  const int64_t threads = productOf(nest.getParallel()) / plan.parallelLanes() * plan.team;
  return {divideCeilSigned(terms, longestSum),
          std::min(enoughThreads / threads, terms / fewestTerms)};
}

} // namespace

std::optional<MapReduce> mapReduceOf(NestOp nest) { return attached<MapReduce>(nest); }
std::optional<Tiling> tilingOf(NestOp nest) { return attached<Tiling>(nest); }

int64_t pointsOf(NestOp nest, ArrayRef<int64_t> loops) {
  const SmallVector<int64_t> extents = nest.getExtents();
  return productOf(llvm::map_to_vector(loops, [&](int64_t loop) { return extents[loop]; }));
}

LogicalResult splitReductions(tiny::FunctionOp function, const Settings &settings) {
  // Fewer parts do not make up for a second kernel.
  constexpr int64_t fewestWorthwhile = 4;
  // A split cuts only one loop, which may not be enough.
  for (bool isFirstRound = true, changed = true; std::exchange(changed, false);
       isFirstRound = false)
    for (NestOp nest : opsOf<NestOp>(function)) {
      if (nest.getReducing().empty() || isScatter(nest))
        continue;
      const auto [needed, wanted] = partsFor(nest, settings);
      const bool pays = isFirstRound && wanted >= fewestWorthwhile;
      if (const int64_t parts = pays ? std::max(needed, wanted) : needed; parts > 1) {
        splitReduction(nest, parts);
        changed = true;
      }
    }
  return success();
}

LogicalResult scheduleNests(tiny::FunctionOp function, const Settings &settings) {
  for (NestOp nest : function.getOps<NestOp>()) {
    if (std::optional<Tiling> tiling = planTiling(nest, settings))
      attach(nest, *tiling);
    else
      attach(nest, planMapReduce(nest, settings));
  }
  return success();
}

} // namespace tinyc::compiler::gpu

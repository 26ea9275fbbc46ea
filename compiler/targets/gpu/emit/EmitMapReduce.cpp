// Elementwise nests and reductions, alone or in a launch of rows. Threads beyond the last point
// repeat it and store nothing, so that every thread of a workgroup reaches every barrier.

#include "compiler/targets/gpu/emit/EmitNest.h"
#include "compiler/targets/gpu/emit/Exchange.h"

using namespace mlir::kernel;
using llvm::divideCeilSigned;

namespace tinyc::compiler::gpu {
namespace {

class MapReduceEmitter {
public:
  MapReduceEmitter(Frame &frame, const MapReduce &plan)
      : frame(frame), b(frame.b), plan(plan), reductions(reductionsOf(frame.nest)),
        outputs(outputsOf(frame.nest, plan)),
        length(productOf(frame.nest.getReducing()) / plan.reducingLanes()) {}

  void emitAlone() {
    const int64_t teams = plan.threads / plan.team;
    AffineExpr thread = frame.thread;
    AffineExpr member = plan.alongReduction ? thread % plan.team : thread.floorDiv(teams);
    AffineExpr output =
        frame.group * teams + (plan.alongReduction ? thread.floorDiv(plan.team) : thread % teams);
    const Values sums =
        reduce(b.clamp(output, outputs), member, {plan.team, plan.alongReduction ? 1 : teams});
    Value exists = b.within(output, outputs);
    b.when(b.both(exists, b.within(member, 1)), [&] {
      for (int64_t row = 0; row < plan.rows; ++row)
        finish(output, row, sums).storeResults();
    });
  }

  /// A nest with one output leaves its results with every member, for the nests that follow.
  void emitInRow(AffineExpr member, Value exists) {
    if (!plan.parallel.empty())
      return b.when(exists, [&] { mapRow(member); });
    Point point = finish(b.index(0), 0, reduce(b.index(0), member, {plan.team}));
    for (auto store : frame.nest.getOps<StoreOp>()) {
      Value tensor = frame.nest.getResult(store.getTarget());
      Value element = point.at(store.getValue()).front();
      frame.held[tensor] = tiny::elementOf(tensor).isBF16() ? b.widen(b.narrow(element)) : element;
    }
    b.when(b.both(exists, b.within(member, 1)), [&] { point.storeResults(); });
  }

private:
  Point pointAt(AffineExpr output, int64_t row = 0, Commons *commons = nullptr) {
    Point point(frame, commons);
    if (plan.rows == 1) {
      point.moveTo(plan.parallel, output, plan.parallelLanes());
      return point;
    }
    const int64_t runs = pointsOf(frame.nest, plan.parallel.back()) / plan.lanes;
    point.moveTo(ArrayRef(plan.parallel).drop_back(), output.floorDiv(runs) * plan.rows + row);
    point.moveTo(plan.parallel.back(), output % runs, plan.lanes);
    return point;
  }

  /// Sums are listed by row, then by reduction, and then by parallel lane.
  int64_t firstSumOf(int64_t row, size_t reduction) const {
    return (row * std::ssize(reductions) + static_cast<int64_t>(reduction)) * plan.parallelLanes();
  }

  Values reduce(AffineExpr output, AffineExpr member, Team team) {
    if (reductions.empty())
      return {};
    Values sums;
    SmallVector<Combiner> combiners;
    for (int64_t row = 0; row < plan.rows; ++row)
      for (Operation *reduction : reductions) {
        combiners.append(plan.parallelLanes(), combinerOf(reduction));
        sums.append(plan.parallelLanes(),
                    b.splat(reduction->getResult(0).getType(), identityOf(combiners.back())));
      }
    sums = b.loop(divideCeilSigned(length, plan.team * plan.unroll), sums,
                  [&](AffineExpr iteration, Values carried) {
                    addTerms(output, member, iteration, carried);
                    return carried;
                  });
    return combineInTeam(frame, team, std::move(sums), combiners);
  }

  /// Along the contiguous loop the members' terms alternate. Otherwise each has a run of its own.
  void addTerms(AffineExpr output, AffineExpr member, AffineExpr iteration, Values &sums) {
    const int64_t run = plan.alongReduction ? 1 : plan.unroll, turns = plan.unroll / run;
    Commons commons;
    for (int64_t turn = 0; turn < turns; ++turn) {
      AffineExpr place = (iteration * turns + turn) * plan.team + member;
      Value exists = b.within(place, length / run);
      place = b.clamp(place, length / run) * run;
      for (int64_t term = 0; term < run; ++term)
        for (int64_t row = 0; row < plan.rows; ++row) {
          Point point = pointAt(output, row, &commons);
          point.moveTo(plan.reducing, place + term, plan.reducingLanes());
          for (auto [index, reduction] : llvm::enumerate(reductions))
            for (int64_t lane = 0; lane < plan.lanes; ++lane) {
              Value &sum = sums[firstSumOf(row, index) + (plan.alongReduction ? 0 : lane)];
              sum = accumulate(point, reduction, lane, exists, sum);
            }
        }
    }
  }

  Value accumulate(Point &point, Operation *reduction, int64_t lane, Value exists, Value sum) {
    Value term = point.at(reduction->getOperand(0))[lane];
    auto dot = dyn_cast<DotOp>(reduction);
    Value next = dot ? math::FmaOp::create(b, term, point.at(dot.getRhs())[lane], sum)
                     : b.combine(combinerOf(reduction), sum, term);
    Value mask = maskOf(reduction);
    return b.select(b.both(exists, mask ? point.at(mask)[lane] : Value()), next, sum);
  }

  Point finish(AffineExpr output, int64_t row, ArrayRef<Value> sums) {
    Point point = pointAt(output, row);
    for (auto [index, reduction] : llvm::enumerate(reductions))
      point.define(reduction->getResult(0),
                   sums.slice(firstSumOf(row, index), plan.parallelLanes()));
    return point;
  }

  /// An iteration's loads all come before its stores, which might otherwise hold them up.
  void mapRow(AffineExpr member) {
    auto mapSome = [&](AffineExpr iteration, const Values &) {
      SmallVector<std::pair<Point, Value>, 4> points;
      for (int64_t turn = 0; turn < plan.unroll; ++turn) {
        AffineExpr output = (iteration * plan.unroll + turn) * plan.team + member;
        Value exists = b.within(output, outputs);
        points.emplace_back(pointAt(b.clamp(output, outputs)), exists).first.computeResults();
      }
      for (auto &[point, exists] : points)
        b.when(exists, [&] { point.storeResults(); });
      return Values();
    };
    b.loop(divideCeilSigned(outputs, plan.team * plan.unroll), {}, mapSome);
  }

  Frame &frame;
  Builder &b;
  const MapReduce &plan;
  SmallVector<Operation *> reductions;
  /// Both count runs of lanes.
  int64_t outputs, length;
};

MapReduce firstPlanOf(LaunchOp rows) {
  return std::get<MapReduce>(scheduleOf(*rows.getOps<NestOp>().begin()));
}

} // namespace

int64_t groupsOf(NestOp nest, const MapReduce &plan) {
  return divideCeilSigned(outputsOf(nest, plan), plan.threads / plan.team);
}

void emitNest(Frame &frame, const MapReduce &plan) { MapReduceEmitter(frame, plan).emitAlone(); }

int64_t groupsOf(LaunchOp rows) {
  const MapReduce plan = firstPlanOf(rows);
  return divideCeilSigned(rows.getTasks(), plan.threads / plan.team);
}

void emitRows(Frame &frame, LaunchOp rows) {
  const int64_t team = firstPlanOf(rows).team;
  AffineExpr slice = frame.group * (frame.threads / team) + frame.thread.floorDiv(team);
  Value exists = frame.b.within(slice, rows.getTasks());
  frame.slice =
      frame.b.counter(frame.b.evaluate(frame.b.clamp(slice, rows.getTasks())), rows.getTasks());
  for (NestOp nest : rows.getOps<NestOp>()) {
    frame.nest = nest;
    const auto plan = std::get<MapReduce>(scheduleOf(nest));
    MapReduceEmitter(frame, plan).emitInRow(frame.thread % team, exists);
  }
}

} // namespace tinyc::compiler::gpu

#include "compiler/targets/gpu/emit/EmitKernels.h"

#include "compiler/targets/gpu/emit/Bookkeeping.h"
#include "compiler/targets/gpu/emit/EmitNest.h"

#include "mlir/IR/Dominance.h"
#include "mlir/Transforms/CSE.h"

using namespace mlir::kernel;
using llvm::divideCeilSigned;

namespace tinyc::compiler::gpu {
namespace {

bool areEqual(const Kernel &a, const Kernel &b) {
  return a.threads == b.threads && a.grid == b.grid &&
         OperationEquivalence::isRegionEquivalentTo(&a.function().getBody(),
                                                    &b.function().getBody(),
                                                    OperationEquivalence::IgnoreLocations);
}

/// The schedule of a nest, or of a launch's first.
Schedule scheduleOf(Operation *op) {
  auto launch = dyn_cast<LaunchOp>(op);
  return gpu::scheduleOf(launch ? *launch.getOps<NestOp>().begin() : cast<NestOp>(op));
}

int64_t threadsOf(const Schedule &schedule) {
  return std::visit(llvm::makeVisitor([](const Tiling &tiling) { return tiling.tile.threads; },
                                      [](const Streaming &plan) { return plan.scoring().threads; },
                                      [](const auto &plan) { return plan.threads; }),
                    schedule);
}

StringRef kindOf(const Bundle &bundle) {
  auto nest = dyn_cast<NestOp>(bundle.runs[0][0].op);
  if (bundle.runs.size() > 1 || bundle.runs[0].size() > 1)
    return "bundle";
  if (!nest)
    return "rows";
  const StringRef byAlternative[] = {isElementwise(nest) ? "map" : "reduce", "scatter", "product",
                                     "attention"};
  return byAlternative[scheduleOf(nest.getOperation()).index()];
}

bool writesState(const Bundle &bundle) {
  return llvm::any_of(bundle.runs,
                      [](const Run &run) { return compiler::writesState(run[0].outermost); });
}

/// Emits the one kernel that runs a bundle.
class BundleEmitter {
public:
  BundleEmitter(Builder &b, const Target &target, const Bundle &bundle, Kernel &kernel)
      : b(b), target(target), bundle(bundle), kernel(kernel) {}

  /// Gives the launch's table, which has those of all members end to end.
  std::vector<Manifest::Argument> emit(Value table) {
    for (const Run &run : bundle.runs)
      kernel.threads = std::max(kernel.threads, threadsOf(scheduleOf(run[0].op)));
    int64_t total = 0;
    for (const Run &run : bundle.runs)
      total += std::ssize(run) * groupsOf(run[0].op);
    const int64_t height = divideCeilSigned(total, target.widestGrid());
    const int64_t width = divideCeilSigned(total, height);
    kernel.grid = {width, height};
    thread = b.counter(target.thread(b, kernel.threads), kernel.threads);
    AffineExpr group = b.counter(target.workgroup(b, 0), width);
    if (height > 1)
      group = group + b.counter(target.workgroup(b, 1), height) * width;

    std::vector<Manifest::Argument> arguments;
    for (const Run &run : bundle.runs) {
      Operation *op = run[0].op;
      const int64_t each = groupsOf(op), groups = std::ssize(run) * each;
      b.when(b.within(group, groups), [&] {
        AffineExpr own = b.counter(b.evaluate(group), groups);
        AffineExpr entry = own.floorDiv(each) * std::ssize(tableOf(op)) + std::ssize(arguments);
        Value offset = b.evaluate(entry * sizeof(uint64_t), b.getI64Type());
        emitMember(op, b.counter(b.evaluate(own % each), each),
                   b.createOrFold<arith::AddIOp>(table, offset));
      });
      group = group - groups;
      for (const ListedKernel &member : run)
        llvm::append_range(arguments, tableOf(member.op));
    }
    return arguments;
  }

private:
  /// A map-reduce takes as many threads as the largest beside it.
  Schedule widenedScheduleOf(Operation *op) const {
    Schedule schedule = scheduleOf(op);
    if (auto *plan = std::get_if<MapReduce>(&schedule))
      plan->threads = kernel.threads;
    return schedule;
  }

  int64_t groupsOf(Operation *op) const {
    if (auto launch = dyn_cast<LaunchOp>(op))
      return gpu::groupsOf(launch);
    return std::visit([&](const auto &plan) { return gpu::groupsOf(cast<NestOp>(op), plan); },
                      widenedScheduleOf(op));
  }

  void emitMember(Operation *op, AffineExpr group, Value table) {
    Arguments arguments(b, target, table, tableOf(op));
    Frame frame{b, target, dyn_cast<NestOp>(op), kernel.threads, thread, group};
    for (const Access &access : memoryAccessesOf(op))
      frame.accesses[access.op] = {arguments.addressOf(access.tensor),
                                   access.offset().toExpr(b.getContext())};
    b.when(compiler::writesState(op) ? isHealthy(b, target, arguments) : Value(), [&] {
      if (auto launch = dyn_cast<LaunchOp>(op))
        emitRows(frame, launch);
      else
        std::visit([&](const auto &plan) { emitNest(frame, plan); }, widenedScheduleOf(op));
    });
    kernel.sharedBytes = std::max(kernel.sharedBytes, frame.sharedWords * int64_t{sizeof(float)});
  }

  Builder &b;
  const Target &target;
  const Bundle &bundle;
  Kernel &kernel;
  AffineExpr thread;
};

class KernelEmitter {
public:
  KernelEmitter(ModuleOp model, const Target &target) : model(model), target(target) {}

  void emit(tiny::FunctionOp function) {
    std::vector<Launch> &launches = code.launches[function];
    auto addBookkeeping = [&](StringRef kind, auto emitter) {
      launches.push_back(define(kind, [&](Builder &b, Value table, Kernel &) {
        Arguments arguments(b, target, table);
        emitter(b, target, arguments, function);
        return arguments.list;
      }));
    };
    const SmallVector<Bundle> bundles = bundlesOf(function);
    const Bundle *commitPoint = llvm::find_if(bundles, writesState);
    while (commitPoint != bundles.end() && commitPoint->isBeside)
      --commitPoint;
    for (const Bundle *bundle = bundles.begin();; ++bundle) {
      if (bundle == commitPoint && needsCheck(function))
        addBookkeeping("check", emitCheck);
      if (bundle == bundles.end())
        break;
      launches.push_back(define(kindOf(*bundle), [&](Builder &b, Value table, Kernel &kernel) {
        return BundleEmitter(b, target, *bundle, kernel).emit(table);
      }));
      launches.back().source = *bundle;
    }
    addBookkeeping("finish", emitFinish);
  }

  Code code;

private:
  /// `body` emits a kernel's code, and gives the launch's table.
  Launch define(StringRef kind,
                function_ref<std::vector<Manifest::Argument>(Builder &, Value, Kernel &)> body) {
    Builder b(UnknownLoc::get(model.getContext()), model.getContext());
    Kernel kernel{ModuleOp::create(b.getLoc()), (kind + Twine(code.kernels.size())).str()};
    b.setInsertionPointToEnd(kernel.module->getBody());
    auto function = func::FuncOp::create(b, kernel.symbol, b.getFunctionType(b.getI64Type(), {}));
    b.setInsertionPointToStart(function.addEntryBlock());
    std::vector<Manifest::Argument> table = body(b, function.getArgument(0), kernel);
    func::ReturnOp::create(b);
    return {intern(std::move(kernel)), {}, std::move(table)};
  }

  size_t intern(Kernel kernel) {
    IRRewriter rewriter(model.getContext());
    DominanceInfo dominance;
    eliminateCommonSubExpressions(rewriter, dominance, kernel.function());
    int64_t ops = 0;
    kernel.module->walk([&](Operation *) { ++ops; });
    for (size_t index : bySize[ops])
      if (areEqual(code.kernels[index], kernel))
        return index;
    bySize[ops].push_back(code.kernels.size());
    code.kernels.push_back(std::move(kernel));
    return code.kernels.size() - 1;
  }

  ModuleOp model;
  const Target &target;
  DenseMap<int64_t, SmallVector<size_t>> bySize;
};

} // namespace

Code emitKernels(ModuleOp module, const Target &target) {
  module.getContext()->loadDialect<func::FuncDialect, scf::SCFDialect, vector::VectorDialect>();
  KernelEmitter emitter(module, target);
  for (auto function : module.getOps<tiny::FunctionOp>())
    if (function.getKind() != tiny::FunctionKind::Body)
      emitter.emit(function);
  return std::move(emitter.code);
}

} // namespace tinyc::compiler::gpu

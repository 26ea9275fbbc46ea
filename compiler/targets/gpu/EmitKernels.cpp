#include "compiler/targets/gpu/EmitKernels.h"

#include "compiler/nest/Dataflow.h"
#include "compiler/targets/gpu/Bookkeeping.h"
#include "compiler/targets/gpu/EmitNest.h"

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

class KernelEmitter {
public:
  KernelEmitter(ModuleOp model, const Target &target) : model(model), target(target) {}

  void emit(tiny::FunctionOp function) {
    std::vector<Launch> &launches = code.launches[function];
    auto addBookkeeping = [&](StringRef kind, auto emitter) {
      launches.push_back(define(kind, [&](Builder &b, Arguments &arguments, Kernel &) {
        emitter(b, target, arguments, function);
      }));
    };
    bool isUnchecked = needsCheck(function);
    for (const ListedKernel &listed : listKernels(function)) {
      if (writesState(listed.outermost) && std::exchange(isUnchecked, false))
        addBookkeeping("check", emitCheck);
      launches.emplace_back(launchOf(listed)).source = listed;
    }
    if (isUnchecked)
      addBookkeeping("check", emitCheck);
    addBookkeeping("finish", emitFinish);
  }

  Code code;

private:
  Launch launchOf(const ListedKernel &listed) {
    auto nest = cast<NestOp>(listed.op);
    if (std::optional<Tiling> tiling = tilingOf(nest))
      return launchOf(nest, "product", *tiling, tiling->tile.threads);
    const MapReduce plan = mapReduceOf(nest).value_or(MapReduce());
    StringRef kind = isElementwise(nest) ? "map" : isScatter(nest) ? "scatter" : "reduce";
    return launchOf(nest, kind, plan, plan.threads);
  }

  Launch launchOf(NestOp nest, StringRef kind, const auto &schedule, int64_t threads) {
    return define(kind, [&](Builder &b, Arguments &arguments, Kernel &kernel) {
      const int64_t groups = groupsOf(nest, schedule);
      const int64_t height = divideCeilSigned(groups, target.widestGrid());
      const int64_t width = divideCeilSigned(groups, height);
      kernel.threads = threads;
      kernel.grid = {width, height};

      Accesses accesses;
      for (const Access &access : accessesOf(nest))
        accesses[access.op] = {arguments.addressOf(access.tensor),
                               access.offset().toExpr(b.getContext())};
      AffineExpr group = b.counter(target.workgroup(b, 0), width);
      if (height > 1)
        group = group + b.counter(target.workgroup(b, 1), height) * width;
      Value runs = b.within(group, groups);
      if (writesState(nest))
        runs = b.both(runs, isHealthy(b, target, arguments));
      Frame frame{b,
                  target,
                  nest,
                  b.counter(target.thread(b, threads), threads),
                  b.counter(b.evaluate(group), groups),
                  std::move(accesses)};
      b.when(runs, [&] { emitNest(frame, schedule); });
      kernel.sharedBytes = frame.sharedWords * int64_t{sizeof(float)};
    });
  }

  Launch define(StringRef kind, function_ref<void(Builder &, Arguments &, Kernel &)> body) {
    Builder b(UnknownLoc::get(model.getContext()), model.getContext());
    Kernel kernel{ModuleOp::create(b.getLoc()), (kind + Twine(code.kernels.size())).str()};
    b.setInsertionPointToEnd(kernel.module->getBody());
    auto function = func::FuncOp::create(b, kernel.symbol, b.getFunctionType(b.getI64Type(), {}));
    b.setInsertionPointToStart(function.addEntryBlock());
    Arguments arguments(b, target, function.getArgument(0));
    body(b, arguments, kernel);
    func::ReturnOp::create(b);
    return {intern(std::move(kernel)), {}, std::move(arguments.list)};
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

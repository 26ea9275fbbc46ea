// A tensor goes to bf16 where that loses no more than PyTorch's autocast does: if only products
// read it, or if it is made of products' results and leads to another product. So a transformer's
// residual stream, which starts as an embedding, stays f32, and so do losses and weights'
// gradients.

#include "compiler/layout/ValueGraph.h"
#include "compiler/nest/Dataflow.h"

#include "mlir/IR/TypeUtilities.h"

using namespace mlir::kernel;
using mlir::tiny::StateKind;

namespace tinyc::compiler {
namespace {

using Set = ValueGraph::Set;

bool anywhere(Value) { return true; }
bool isTensor(Value node) { return isa<TensorType>(node.getType()); }
bool isMask(Value node) { return getElementTypeOrSelf(node).isInteger(1); }

template <typename... Ops>
bool comesFrom(Value node) {
  return isa_and_present<Ops...>(node.getDefiningOp());
}

bool rounds(Value node) {
  auto dot = node.getDefiningOp<DotOp>();
  return dot && dot.getRounds();
}

/// A bias, a scale or a statistic has at most one axis.
bool hasSeveralAxes(Value tensor) {
  return llvm::count_if(tiny::shapeOf(tensor), [](int64_t size) { return size != 1; }) > 1;
}

class StorageChooser {
public:
  explicit StorageChooser(ModuleOp module) : state(module), graph(module, state) {
    auto isParameter = [&](Value node) { return isDeclared(node, StateKind::Parameter); };
    learned = graph.downstream(isParameter, anywhere);
    variable = graph.downstream(
        [&](Value node) {
          return isParameter(node) || comesFrom<tiny::RowsOp, tiny::ControlOp>(node);
        },
        anywhere);
    module.walk([&](DotOp dot) {
      if (isLayer(dot))
        layers.insert(dot);
      dot.setRounds(isLayer(dot) && !tiny::needsFullPrecision(dot));
    });
  }

  void run() {
    const Set coarse = findCoarse(), exact = findExact();
    const Set leadsToLayer = graph.upstream([&](Value node) { return layers.contains(node); },
                                            [&](Value node) { return !endsPass(node); });
    for (Value node : graph.nodes())
      if (isTensor(node) && tiny::elementOf(node).isF32() && !exact.contains(node) &&
          canChangeType(node) &&
          (isOnlyFactor(node) ||
           (coarse.contains(node) && leadsToLayer.contains(node) && !isOnlySummed(node))))
        state.setType(node, tiny::tensorType(node).clone(BFloat16Type::get(node.getContext())));
  }

private:
  bool isDeclared(Value node, StateKind kind) const {
    return isTensor(node) && llvm::any_of(state.familyOf(node).declarations,
                                          [&](tiny::StateOp op) { return op.getKind() == kind; });
  }

  bool isLasting(Value node) const {
    return isTensor(node) && !llvm::all_of(state.familyOf(node).declarations,
                                           [](tiny::StateOp op) { return op.isLoopVariable(); });
  }

  /// What follows an update starts afresh from exact weights.
  bool endsPass(Value node) const {
    Operation *op = node.getDefiningOp();
    return isTensor(node) ? isLasting(node) : op && tiny::phaseOf(op) == tiny::Phase::Update;
  }

  /// A product with a fixed matrix, as in resampling or a Fourier transform, is no layer.
  bool isLayer(DotOp dot) const {
    using enum tiny::FunctionKind;
    const auto kind = dot->getParentOfType<tiny::FunctionOp>().getKind();
    return llvm::is_contained({Step, Evaluate, Predict, Body}, kind) &&
           tiny::phaseOf(dot) != tiny::Phase::Update && !dot.getParentOp().getReducing().empty() &&
           variable.contains(dot.getLhs()) && variable.contains(dot.getRhs()) &&
           learned.contains(dot);
  }

  /// What layers give, and what follows from that without meeting anything as large in f32.
  /// Statistics count as neither.
  Set findCoarse() const {
    auto isElementwise = [&](Value node) {
      return !comesFrom<DotOp, ReduceOp>(node) && !isMask(node) && !endsPass(node);
    };
    auto startsFine = [&](Value node) {
      if (!isTensor(node))
        return comesFrom<math::LogOp>(node) || (comesFrom<DotOp>(node) && !layers.contains(node));
      return hasSeveralAxes(node) && !isMask(node) &&
             (isLasting(node) || isDeclared(node, StateKind::Carry) ||
              comesFrom<tiny::RowsOp, tiny::ConstantOp>(node));
    };
    Set coarse = graph.downstream([&](Value node) { return layers.contains(node); }, isElementwise);
    for (Value fine : graph.downstream(startsFine, isElementwise))
      coarse.erase(fine);
    return coarse;
  }

  /// The tensors that a nest reads to compute a scalar or a result.
  Set tensorsBehind(Value value) const {
    Set tensors;
    SetVector<Value> seen;
    seen.insert(value);
    for (size_t next = 0; next < seen.size(); ++next)
      for (Value node : graph.before(seen[next]))
        isTensor(node) ? tensors.insert(node).second : seen.insert(node);
    return tensors;
  }

  /// Whether `node` tests two learned values for equality, as the gradient of a maximum does.
  bool seeksValue(Value node) const {
    using enum arith::CmpFPredicate;
    auto compare = node.getDefiningOp<arith::CmpFOp>();
    return compare && llvm::is_contained({OEQ, UNE}, compare.getPredicate()) &&
           learned.contains(compare.getLhs()) && learned.contains(compare.getRhs());
  }

  /// What becomes an index must be exact. So must a value that is sought, and what it is sought
  /// among, unless both come from the same tensors and so from the same roundings.
  Set findExact() const {
    Set seeds, sought;
    for (Value node : graph.nodes()) {
      if (comesFrom<arith::FPToSIOp, math::FloorOp>(node))
        seeds.insert(node);
      if (!seeksValue(node))
        continue;
      const Set among = tensorsBehind(graph.before(node).front()),
                own = tensorsBehind(graph.before(node).back());
      if (own == among)
        continue;
      if (own.size() == 1 && tensorsBehind(*own.begin()) == among)
        sought.insert_range(own);
      else
        seeds.insert(node);
    }
    Set exact = graph.upstream([&](Value node) { return seeds.contains(node); },
                               [&](Value node) { return !comesFrom<DotOp>(node); });
    exact.insert_range(sought);
    for (Value layer : layers)
      if (!rounds(layer)) {
        exact.insert_range(tensorsBehind(layer));
        exact.insert_range(graph.after(layer));
      }
    return exact;
  }

  template <typename Test>
  bool allLoadsGoTo(Value tensor, Test test) const {
    return !graph.after(tensor).empty() && llvm::all_of(graph.after(tensor), [&](Value load) {
      return llvm::all_of(graph.after(load), test);
    });
  }
  bool isOnlyFactor(Value tensor) const { return allLoadsGoTo(tensor, rounds); }
  /// As partial sums are.
  bool isOnlySummed(Value tensor) const { return allLoadsGoTo(tensor, comesFrom<ReduceOp>); }

  static bool canChangeUse(Operation *user) {
    if (!isa<tiny::WriteOp>(user))
      return !isa<tiny::ResultOp, tiny::AllReduceOp>(user);
    using enum tiny::FunctionKind;
    return llvm::is_contained({Init, Body}, user->getParentOfType<tiny::FunctionOp>().getKind());
  }

  /// A tensor in a launch's scratch never leaves the cache, so there is nothing to gain.
  static bool canChangeValue(Value tensor) {
    auto nest = tensor.getDefiningOp<NestOp>();
    if (!nest)
      return comesFrom<tiny::ReadOp, tiny::RepeatOp>(tensor);
    if (isScatter(nest) || llvm::any_of(nest.getOps<StoreOp>(), [&](StoreOp store) {
          return store.getOnto() && nest.getResult(store.getTarget()) == tensor;
        }))
      return false;
    auto launch = dyn_cast<LaunchOp>(nest->getParentOp());
    if (!launch)
      return llvm::all_of(tensor.getUsers(), canChangeUse);
    return llvm::any_of(launch.getResults(), [&](Value result) {
      return originOf(result) == tensor && !result.use_empty() &&
             llvm::all_of(result.getUsers(), canChangeUse);
    });
  }

  /// Of the state, only a loop's sequences and invariants may change, and a frozen weight.
  bool canChangeType(Value tensor) const {
    const StateValues::Family family = state.familyOf(tensor);
    auto canChange = [&](tiny::StateOp op) {
      return op.getKind() == StateKind::Parameter
                 ? trains(op.getParentOp()) && !op.getWhiteningEps() && isOnlyFactor(tensor)
                 : llvm::is_contained({StateKind::Sequence, StateKind::Invariant}, op.getKind());
    };
    return llvm::all_of(family.declarations, canChange) &&
           llvm::all_of(family.values, [](Value value) {
             return canChangeValue(value) && llvm::all_of(value.getUsers(), canChangeUse);
           });
  }

  /// A library that only predicts may be holding the weights that another trains.
  static bool trains(ModuleOp module) {
    return llvm::any_of(module.getOps<tiny::FunctionOp>(), [](tiny::FunctionOp function) {
      return function.getKind() == tiny::FunctionKind::Step;
    });
  }

  StateValues state;
  ValueGraph graph;
  /// What depends on a parameter; what depends on a parameter or on the data; layers' products.
  Set learned, variable, layers;
};

} // namespace

LogicalResult chooseStorage(ModuleOp module, const Settings &settings) {
  if (settings.machine.precision == Precision::Bf16)
    StorageChooser(module).run();
  return success();
}

} // namespace tinyc::compiler

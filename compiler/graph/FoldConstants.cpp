// Libraries build their masks from `arange`, `cumsum` and indexing. Most of that comes to a fill, a
// count along one axis, or a gather that moves nothing. In those forms a causal mask can be
// recognised, and the batch axis followed.

#include "compiler/graph/Graph.h"

#include "mlir/Dialect/Utils/IndexingUtils.h"

using namespace mlir::tiny;

namespace tinyc::compiler {
namespace {

constexpr int64_t mostElements = 1 << 18;

/// The elements of an integer tensor in row-major order, or the one that fills it.
using Table = std::vector<int64_t>;

int64_t wrapTo(Type element, int64_t number) {
  return element.isInteger(1)    ? number != 0
         : element.isInteger(8)  ? static_cast<uint8_t>(number)
         : element.isInteger(32) ? static_cast<int32_t>(number)
                                 : number;
}

int64_t combine(BinaryKind kind, int64_t a, int64_t b) {
  const auto x = static_cast<uint64_t>(a), y = static_cast<uint64_t>(b);
  switch (kind) {
  case BinaryKind::Max:
    return std::max(a, b);
  case BinaryKind::Min:
    return std::min(a, b);
  default:
    return static_cast<int64_t>(kind == BinaryKind::Add   ? x + y
                                : kind == BinaryKind::Sub ? x - y
                                : kind == BinaryKind::Mul ? x * y
                                                          : x ^ y);
  }
}

bool canEvaluate(Operation *op) {
  if (auto binary = dyn_cast<BinaryOp>(op))
    return !llvm::is_contained({BinaryKind::Div, BinaryKind::Pow}, binary.getKind());
  if (auto pad = dyn_cast<PadOp>(op))
    return pad.getFill().isFinite();
  return isa<IotaOp, CompareOp, SelectOp, CastOp, ReshapeOp, BroadcastOp, SliceOp, ConcatOp,
             GatherOp>(op);
}

class Folder {
public:
  void visit(Operation *op) {
    if (Value same = findNeedless(op))
      return op->getResult(0).replaceAllUsesWith(same);
    if (op->getNumResults() != 1 || !elementOf(op->getResult(0)).isInteger())
      return;
    Value result = op->getResult(0);
    Table table = evaluate(op);
    if (table.empty())
      return;
    if (llvm::all_equal(table))
      table.resize(1);
    if (Value simpler = isa<ConstantOp, IotaOp>(op) ? Value() : simplify(result, table)) {
      result.replaceAllUsesWith(simpler);
      result = simpler;
    }
    tables[result] = std::move(table);
  }

private:
  std::optional<int64_t> fillOf(Value value) const {
    auto found = tables.find(value);
    if (found == tables.end() || found->second.size() > 1)
      return std::nullopt;
    return found->second.front();
  }

  /// The operand that `op` only passes on, if there is one.
  Value findNeedless(Operation *op) const {
    if (isa<CheckOp>(op) && fillOf(op->getOperand(1)) == 1)
      return op->getOperand(0);
    if (auto select = dyn_cast<SelectOp>(op); select && fillOf(select.getCondition()))
      return fillOf(select.getCondition()) == 1 ? select.getOnTrue() : select.getOnFalse();
    if (auto both = dyn_cast<BinaryOp>(op);
        both && both.getKind() == BinaryKind::Min && elementOf(both).isInteger(1))
      return fillOf(both.getLhs()) == 1   ? both.getRhs()
             : fillOf(both.getRhs()) == 1 ? both.getLhs()
                                          : Value();
    auto gather = dyn_cast<GatherOp>(op);
    auto places = gather ? gather.getIndex().getDefiningOp<IotaOp>() : IotaOp();
    const bool movesNothing = places && places.getAxis() == gather.getAxis() &&
                              gather.getInput().getType() == gather.getType();
    return movesNothing ? gather.getInput() : Value();
  }

  /// Empty if it is not known.
  Table evaluate(Operation *op) const {
    Value result = op->getResult(0);
    const bool isSmall = sizeOf(result) <= mostElements;
    if (auto constant = dyn_cast<ConstantOp>(op)) {
      auto elements = cast<DenseElementsAttr>(constant.getValue());
      Table table;
      for (auto next = elements.value_begin<APInt>();
           std::ssize(table) < (elements.isSplat() ? 1 : isSmall * sizeOf(result)); ++next)
        table.push_back(wrapTo(elementOf(result), (*next).getSExtValue()));
      return table;
    }
    if (!canEvaluate(op) ||
        !llvm::all_of(op->getOperands(), [&](Value x) { return tables.contains(x); }))
      return {};
    const bool isFill =
        !isa<IotaOp, PadOp, ConcatOp>(op) &&
        llvm::all_of(op->getOperands().take_front(isa<GatherOp>(op) ? 1 : op->getNumOperands()),
                     [&](Value x) { return fillOf(x).has_value(); });
    Table table(isFill ? 1 : isSmall * sizeOf(result));
    const SmallVector<int64_t> strides = computeStrides(shapeOf(result));
    for (auto [place, element] : llvm::enumerate(table))
      element = wrapTo(elementOf(result), elementAt(op, place, delinearize(place, strides)));
    return table;
  }

  int64_t at(Value value, int64_t place) const {
    const Table &table = tables.at(value);
    return table[table.size() > 1 ? place : 0];
  }

  int64_t at(Value value, ArrayRef<int64_t> index) const {
    int64_t place = 0;
    for (auto [own, size] : llvm::zip(index, shapeOf(value)))
      place = place * size + std::clamp<int64_t>(own, 0, size - 1);
    return at(value, place);
  }

  int64_t elementAt(Operation *op, int64_t place, SmallVector<int64_t> index) const {
    auto operand = [&](unsigned number) { return at(op->getOperand(number), place); };
    return llvm::TypeSwitch<Operation *, int64_t>(op)
        .Case([&](IotaOp iota) { return index[iota.getAxis()]; })
        .Case([&](BinaryOp binary) { return combine(binary.getKind(), operand(0), operand(1)); })
        .Case([&](CompareOp compare) {
          return holds(compare.getPredicate(), operand(0), operand(1));
        })
        .Case([&](SelectOp) { return operand(operand(0) ? 1 : 2); })
        .Case([&](BroadcastOp spread) {
          return at(spread.getInput(), pickAxes(index, spread.getAxes()));
        })
        .Case([&](SliceOp slice) {
          index[slice.getAxis()] = slice.getStart() + index[slice.getAxis()] * slice.getStep();
          return at(slice.getInput(), index);
        })
        .Case([&](GatherOp gather) {
          index[gather.getAxis()] = operand(1);
          return at(gather.getInput(), index);
        })
        .Case([&](PadOp pad) {
          const int64_t offset = index[pad.getAxis()] - pad.getStart();
          const int64_t own = index[pad.getAxis()] = offset / pad.getStep();
          const bool isInside = offset % pad.getStep() == 0 && own >= 0 &&
                                own < shapeOf(pad.getInput())[pad.getAxis()];
          return isInside ? at(pad.getInput(), index)
                          : static_cast<int64_t>(pad.getFill().convertToDouble());
        })
        .Case([&](ConcatOp concat) {
          int64_t &own = index[concat.getAxis()];
          auto part = concat.getInputs().begin();
          for (; own >= shapeOf(*part)[concat.getAxis()]; ++part)
            own -= shapeOf(*part)[concat.getAxis()];
          return at(*part, index);
        })
        .Default([&](Operation *) { return operand(0); });
  }

  /// A fill or a count that equals `value`, or null.
  static Value simplify(Value value, const Table &table) {
    GraphBuilder b(value.getDefiningOp());
    const unsigned bits = elementOf(value).getIntOrFloatBitWidth();
    if (table.size() == 1)
      return ConstantOp::create(
          b, DenseElementsAttr::get(tensorType(value), APInt(64, table[0]).trunc(bits)));
    ArrayRef<int64_t> shape = shapeOf(value);
    for (auto [axis, stride] : llvm::enumerate(computeStrides(shape)))
      if (bits >= 32 && llvm::all_of(llvm::seq(sizeOf(value)), [&](int64_t place) {
            return table[place] == place / stride % shape[axis];
          }))
        return b.iota(shape, axis, elementOf(value));
    return {};
  }

  DenseMap<Value, Table> tables;
};

} // namespace

LogicalResult foldConstants(FunctionOp function, const Settings &) {
  Folder folder;
  // A gradient tells a variable from the values that equal it, so none may stand in for another.
  auto isVariable = [](Value x) { return llvm::any_of(x.getUsers(), llvm::IsaPred<GradOp>); };
  for (Operation &op : *function.getBody()) {
    if (llvm::any_of(op.getResults(), isVariable) || llvm::any_of(op.getOperands(), isVariable))
      continue;
    // A gather that has gone leaves two reshapes that undo each other.
    SmallVector<Value> folded;
    if (isa<ReshapeOp>(op) && succeeded(OpBuilder(&op).tryFold(&op, folded)) && !folded.empty())
      op.replaceAllUsesWith(folded);
    else
      folder.visit(&op);
  }
  eraseUnusedOps(function);
  return success();
}

} // namespace tinyc::compiler

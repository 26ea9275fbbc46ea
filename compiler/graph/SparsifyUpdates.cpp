// A lookup's gradient is zero but in the entries that were looked up. Where an update leaves all
// other entries as they are, as plain SGD and Adagrad do, it is made on those alone:
//
//     write @w, (w − rate · scatter(terms, index))
//     write @w, put (w[index] − rate · sums[index]), index into w
//
// An entry's terms are added in the same order as before, so the result has the same bits.

#include "compiler/graph/Graph.h"

using namespace mlir::tiny;

namespace tinyc::compiler {
namespace {

/// What a tensor holds in the entries that some lists of indices do not name.
struct Elsewhere {
  bool isZero = false;
  /// The state that it equals there, if any.
  ReadOp state{};
  SetVector<Value> lists{};
};

bool isElementwise(Operation *op) { return isa<UnaryOp, BinaryOp, CompareOp, SelectOp>(op); }

bool keepsFirstAxis(BroadcastOp op) { return !op.getAxes().empty() && op.getAxes().front() == 0; }

class Analysis {
public:
  Elsewhere of(Value value) {
    if (auto found = known.find(value); found != known.end())
      return found->second;
    const Elsewhere result = rankOf(value) > 0 ? find(value.getDefiningOp()) : Elsewhere();
    return known[value] = result;
  }

private:
  static Elsewhere join(Elsewhere first, const Elsewhere &second) {
    first.lists.insert_range(second.lists);
    return first;
  }

  Elsewhere ofBinary(BinaryOp op) {
    using enum BinaryKind;
    Elsewhere lhs = of(op.getLhs()), rhs = of(op.getRhs());
    if (llvm::is_contained({Add, Sub}, op.getKind()) && rhs.isZero)
      return join(lhs, rhs);
    if (llvm::is_contained({Mul, Div}, op.getKind()) && lhs.isZero)
      return lhs;
    return op.getKind() == Mul && rhs.isZero ? rhs : Elsewhere();
  }

  Elsewhere ofSelect(SelectOp op) {
    const Elsewhere condition = of(op.getCondition()), chosen = of(op.getOnTrue());
    const Elsewhere other = of(op.getOnFalse());
    if (condition.isZero)
      return join(other, condition);
    return chosen.isZero == other.isZero && chosen.state == other.state ? join(chosen, other)
                                                                        : Elsewhere();
  }

  Elsewhere find(Operation *op) {
    auto zeroIf = [&](bool keepsZero) {
      const Elsewhere operand = keepsZero ? of(op->getOperand(0)) : Elsewhere();
      return operand.isZero ? operand : Elsewhere();
    };
    return llvm::TypeSwitch<Operation *, Elsewhere>(op)
        .Case([](ReadOp read) { return Elsewhere{.state = read}; })
        .Case([](ScatterOp scatter) {
          Elsewhere result;
          if (Value list = entriesAddedBy(scatter))
            result.isZero = result.lists.insert(list);
          return result;
        })
        .Case([&](BinaryOp binary) { return ofBinary(binary); })
        .Case([&](SelectOp select) { return ofSelect(select); })
        .Case([&](BroadcastOp broadcast) { return zeroIf(keepsFirstAxis(broadcast)); })
        .Case([&](CompareOp compare) {
          return zeroIf(compare.getPredicate() == Predicate::Gt && splatOf(compare.getRhs()) == 0);
        })
        .Case([&](UnaryOp unary) {
          using enum UnaryKind;
          return zeroIf(llvm::is_contained({Neg, Abs, Sign, Sqrt}, unary.getKind()));
        })
        .Default(Elsewhere());
  }

  DenseMap<Value, Elsewhere> known;
};

/// Computes tensors at some lists of indices only, which it joins into one.
class Entries {
public:
  Entries(GraphBuilder &b, ArrayRef<Value> lists, int64_t size) : b(b) {
    SmallVector<Value> flat;
    for (Value list : lists) {
      starts[list] = count;
      count += sizeOf(list);
      flat.push_back(b.reshape(list, sizeOf(list)));
    }
    index = b.concat(flat, 0);
    // Equal indices agree on one of their places through a table that nobody has to clear.
    Value places = b.iota(count, 0, b.getI32Type());
    Value any = b.convert(b.take(b.put(places, index, size), index, 0), b.getI64Type());
    firstPlace = b.take(b.scatter(ReduceKind::Min, places, any, 0, count), any, 0);
    isFirst = b.compare(Predicate::Eq, firstPlace, places);
    firstPlace = b.convert(firstPlace, b.getI64Type());
  }

  Value of(Value value) {
    if (Value found = known.lookup(value))
      return found;
    Value entries = compute(value);
    return known[value] = entries;
  }

  Value index, isFirst;

private:
  Value compute(Value value) {
    Operation *op = value.getDefiningOp();
    Shape shape(shapeOf(value));
    shape.front() = count;
    if (std::optional<double> number = splatOf(value))
      return b.splat(shape, elementOf(value), *number);
    if (auto spread = dyn_cast<BroadcastOp>(op);
        spread && (keepsFirstAxis(spread) || !llvm::is_contained(spread.getAxes(), 0)))
      return b.broadcast(keepsFirstAxis(spread) ? of(spread.getInput()) : spread.getInput(), shape,
                         spread.getAxes());
    if (auto scatter = dyn_cast<ScatterOp>(op);
        scatter && starts.contains(entriesAddedBy(scatter))) {
      ArrayRef<int64_t> terms = shapeOf(scatter.getInput());
      Value places = b.slice(firstPlace, 0, starts[entriesAddedBy(scatter)], 1, terms.front());
      Value sums =
          b.scatter(ReduceKind::Sum, scatter.getInput(), b.broadcast(places, terms, 0), 0, count);
      return b.take(sums, firstPlace, 0);
    }
    if (!isElementwise(op))
      return b.take(value, index, 0);
    const auto operands = llvm::map_to_vector(op->getOperands(), [&](Value x) { return of(x); });
    Operation *copy = b.clone(*op);
    copy->setOperands(operands);
    copy->getResult(0).setType(tensorType(value).clone(shape));
    return copy->getResult(0);
  }

  GraphBuilder &b;
  int64_t count = 0;
  DenseMap<Value, int64_t> starts;
  /// The first place in `index` that has the same index.
  Value firstPlace;
  DenseMap<Value, Value> known;
};

/// Finding an entry costs a few times as much as streaming it.
bool areFew(ArrayRef<Value> lists, int64_t size) {
  return !lists.empty() && 4 * llvm::sum_of(llvm::map_range(lists, sizeOf)) <= size;
}

} // namespace

LogicalResult sparsifyUpdates(FunctionOp function, const Settings &) {
  Analysis analysis;
  GraphBuilder b(function);
  std::map<std::pair<int64_t, SmallVector<const void *>>, Entries> cache;
  for (Operation &op : *function.getBody()) {
    auto write = dyn_cast<WriteOp>(op);
    auto reduce = dyn_cast<ReduceOp>(op);
    // A gradient's norm, for clipping.
    const bool sumsAll = reduce && reduce.getKind() == ReduceKind::Sum && rankOf(reduce) == 0;
    if (!write && !sumsAll)
      continue;
    Value whole = op.getOperand(0);
    Elsewhere rest = analysis.of(whole);
    const bool isSparse =
        write ? rest.state && rest.state.getStateAttr() == write.getStateAttr() : rest.isZero;
    if (!isSparse || !areFew(rest.lists.getArrayRef(), shapeOf(whole).front()))
      continue;

    b.setInsertionPoint(&op);
    b.setLoc(op.getLoc());
    const int64_t size = shapeOf(whole).front();
    auto key = llvm::map_to_vector<6>(rest.lists, std::mem_fn(&Value::getAsOpaquePointer));
    Entries &entries =
        cache.try_emplace({size, {key.begin(), key.end()}}, b, rest.lists.getArrayRef(), size)
            .first->second;
    Value part = entries.of(whole);
    op.setOperand(0, write ? b.put(part, entries.index, size, rest.state)
                           : b.select(b.broadcast(entries.isFirst, shapeOf(part), 0), part, 0));
  }
  eraseUnusedOps(function);
  return success();
}

} // namespace tinyc::compiler

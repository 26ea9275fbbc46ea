// A scan's body becomes a function, and what passes between iterations becomes state that only this
// function reads and writes. Every later pass then treats the body as it does a step: it fuses,
// lays out and schedules it once, whatever the loop's length, and updates the carries in place.

#include "compiler/graph/Graph.h"
#include "dialects/tiny/Scan.h"

using namespace mlir::tiny;

namespace tinyc::compiler {
namespace {

/// Whether making a value again in each iteration costs less than reading it.
bool isCheapToRepeat(Value value) {
  if (auto spread = value.getDefiningOp<BroadcastOp>())
    return sizeOf(spread.getInput()) < sizeOf(value);
  return value.getDefiningOp<IotaOp>() || value.getDefiningOp<ControlOp>() || splatOf(value);
}

class Outliner {
public:
  Outliner(ScanOp scan, SymbolTable &symbols, StringRef label)
      : scan(scan), symbols(symbols), label(label), outer(scan), b(scan) {}

  FunctionOp run() {
    b.setInsertionPointToEnd(&symbols.getOp()->getRegion(0).front());
    auto function = FunctionOp::create(b, FunctionKind::Body, /*batch=*/1);
    function.setLabel(label);
    b.setInsertionPointToEnd(function.getBody());

    const int64_t length = scan.getLength();
    ReadOp counter = pass(StateKind::Carry, outer.integer(scan.getReverse() ? length - 1 : 0));
    Value index = b.reshape(counter, 1);
    const auto carries = llvm::map_to_vector(
        scan.getCarries(), [&](Value initial) { return pass(StateKind::Carry, initial); });
    auto arguments = llvm::map_to_vector(carries, [](ReadOp read) -> Value { return read; });
    for (Value sequence : scan.getSequences())
      arguments.push_back(b.reshape(b.take(pass(StateKind::Sequence, sequence), index, 0),
                                    entryType(sequence).getShape()));
    for (Value invariant : scan.getInvariants())
      arguments.push_back(passInvariant(invariant));

    SmallVector<Attribute> results;
    for (auto [place, value] : llvm::enumerate(applyRule(b, *scan.getBody(), arguments))) {
      const bool isCarry = place < carries.size();
      Value kept =
          isCarry ? value : b.put(b.reshape(value, stackType(value, 1).getShape()), index, length);
      FlatSymbolRefAttr variable = isCarry ? ReadOp(carries[place]).getStateAttr()
                                           : declare(StateKind::Sequence, kept.getType());
      WriteOp::create(b, variable, kept);
      results.push_back(variable);
    }
    WriteOp::create(b, counter.getStateAttr(),
                    b.add(counter, b.integer(scan.getReverse() ? -1 : 1)));
    replace(scan, RepeatOp::create(outer, scan.getResultTypes(), label, length, inputs,
                                   b.getArrayAttr(inputVariables), b.getArrayAttr(results))
                      .getResults());
    return function;
  }

private:
  FlatSymbolRefAttr declare(StateKind kind, Type type) {
    OpBuilder declarer(b.getBlock()->getParentOp());
    const std::string name = (label + "." + Twine(variables++)).str();
    return FlatSymbolRefAttr::get(
        symbols.insert(StateOp::create(declarer, scan.getLoc(), kind, name, type)));
  }

  ReadOp pass(StateKind kind, Value value) {
    FlatSymbolRefAttr variable = declare(kind, value.getType());
    inputs.push_back(value);
    inputVariables.push_back(variable);
    return ReadOp::create(b, value.getType(), variable);
  }

  Value passInvariant(Value value) {
    if (Value known = invariants.lookupOrNull(value))
      return known;
    if (!isCheapToRepeat(value)) {
      invariants.map(value, pass(StateKind::Invariant, value).getResult());
      return invariants.lookup(value);
    }
    for (Value operand : value.getDefiningOp()->getOperands())
      passInvariant(operand);
    return b.clone(*value.getDefiningOp(), invariants)->getResult(0);
  }

  ScanOp scan;
  SymbolTable &symbols;
  StringRef label;
  GraphBuilder outer, b;
  SmallVector<Value> inputs;
  SmallVector<Attribute> inputVariables;
  IRMapping invariants;
  int64_t variables = 0;
};

} // namespace

LogicalResult outlineLoops(ModuleOp module, const Settings &) {
  SymbolTable symbols(module);
  auto functions = llvm::to_vector(module.getOps<FunctionOp>());
  for (size_t next = 0, loops = 0; next < functions.size(); ++next) {
    const FunctionOp function = functions[next];
    if (opsOf<ScanOp>(function).empty())
      continue;
    eraseRepeatedOps(function);
    for (ScanOp scan : opsOf<ScanOp>(function))
      functions.push_back(Outliner(scan, symbols, "loop" + std::to_string(loops++)).run());
  }
  return success();
}

} // namespace tinyc::compiler

#include "frontends/pt2/OpTable.h"

#include "llvm/ADT/StringExtras.h"

namespace tinyc::pt2 {

const OpTable &OpTable::get() {
  static const OpTable table = [] {
    OpTable result;
    for (auto *addFamily : {addElementwiseOps, addSpecialFunctions, addReductions, addViews,
                            addMoves, addIndexingOps, addSources, addProducts, addNorms,
                            addWindowOps, addLosses, addSpectralOps, addDetectionOps})
      addFamily(result);
    return result;
  }();
  return table;
}

const Op *OpTable::find(StringRef name, Form operands) const {
  const auto &own = ops[llvm::to_underlying(operands)];
  const auto found = own.find(std::string_view(name));
  return found == own.end() ? nullptr : &found->second;
}

void OpTable::addFor(Form operands, StringRef names, const Op &op) {
  for (StringRef name : llvm::split(names, ' '))
    ops[llvm::to_underlying(operands)][name.str()] = op;
}

void OpTable::add(StringRef names, const decltype(Op::compute) &compute) {
  addFor(Form::Plain, names, {.compute = compute});
}

void OpTable::addView(StringRef names, const decltype(Op::view) &view, Op::Sharing sharing) {
  addFor(Form::Plain, names, {.view = view, .sharing = sharing});
}

void OpTable::addUnary(StringRef names, const std::function<Tensor(Tensor)> &function) {
  add(names, [=](In in) { return function(in.tensor()); });
}

void OpTable::addBinary(StringRef names, const std::function<Tensor(Operand, Operand)> &function) {
  add(names, [=](In in) { return function(in.operand(0), in.operand(1)); });
}

std::vector<Tensor> pullBack(In in, Tensor g, std::vector<Tensor> operands,
                             llvm::function_ref<Tensor(ArrayRef<Tensor>)> function) {
  for (Tensor &operand : operands)
    operand = in.call.wrap(in.call.trace.pin(in.call.value(operand)));
  return grad(sum(function(operands) * g), operands);
}

} // namespace tinyc::pt2

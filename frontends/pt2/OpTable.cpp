#include "frontends/pt2/OpTable.h"

#include "llvm/ADT/StringExtras.h"

namespace tinyc::pt2 {

const OpTable &OpTable::get() {
  static const OpTable table = [] {
    OpTable result;
    for (auto *addFamily :
         {addElementwiseOps, addSpecialFunctions, addReductions, addViews, addMoves, addIndexingOps,
          addSources, addProducts, addNorms, addWindowOps, addLosses})
      addFamily(result);
    return result;
  }();
  return table;
}

const Op *OpTable::find(StringRef name) const {
  const auto found = ops.find(std::string_view(name));
  return found == ops.end() ? nullptr : &found->second;
}

void OpTable::add(StringRef names, const decltype(Op::compute) &compute) {
  for (StringRef name : llvm::split(names, ' '))
    ops[name.str()] = {.compute = compute};
}

void OpTable::addView(StringRef names, const decltype(Op::view) &view, Op::Sharing sharing) {
  for (StringRef name : llvm::split(names, ' '))
    ops[name.str()] = {.view = view, .sharing = sharing};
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

#include "frontends/json/OpTable.h"

namespace tinyc::json {

const OpTable &OpTable::get() {
  static const OpTable table = [] {
    OpTable result;
    addTensorOps(result);
    addNetworkOps(result);
    return result;
  }();
  return table;
}

const Op *OpTable::find(llvm::StringRef name) const {
  const auto *found = ops.find(name);
  return found == ops.end() ? nullptr : &found->second;
}

Tensor toTensor(const Operand &operand) {
  const Tensor *tensor = std::get_if<Tensor>(&operand.value);
  return tensor ? *tensor : identity(operand);
}

} // namespace tinyc::json

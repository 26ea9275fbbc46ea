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

Tensor toTensor(const Operand &operand) {
  const Tensor *tensor = std::get_if<Tensor>(&operand.value);
  return tensor ? *tensor : identity(operand);
}

} // namespace tinyc::json

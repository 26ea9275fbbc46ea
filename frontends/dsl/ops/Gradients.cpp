#include "frontends/dsl/Call.h"

namespace tinyc {

using namespace dsl;

std::vector<Tensor> grad(Operand of, const std::vector<Tensor> &wrt) {
  Call call("grad", of);
  Tensor scalar = call.floats(of, "the value to differentiate");
  call.require(scalar.numel() == 1, "only a scalar has a gradient, but the shape is ", scalar);
  call.require(!call.trace.isInRule(), "an optimizer's rule cannot take gradients");
  call.require(!call.trace.isInLoop(), "a gradient cannot be taken inside a loop");
  if (wrt.empty())
    return {};
  auto variables = llvm::map_to_vector(
      wrt, [&](Tensor x) { return call.value(call.floats(x, "a tensor to differentiate by")); });
  auto op = tiny::GradOp::create(call.builder(), mlir::ValueRange(variables).getTypes(),
                                 call.value(reshape(scalar, {})), variables);
  std::vector<Tensor> gradients;
  for (Value gradient : op.getGradients())
    gradients.push_back(call.result(gradient));
  return gradients;
}

Tensor grad(Operand of, Tensor wrt) { return grad(of, std::vector{wrt}).front(); }

} // namespace tinyc

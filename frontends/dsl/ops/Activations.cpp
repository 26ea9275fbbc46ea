// The activations that are made of other elementwise ops.

#include "frontends/dsl/Layer.h"
#include "frontends/dsl/ops/Shared.h"

#include <numbers>

namespace tinyc {

using namespace dsl;

/// x where it is positive, and otherwise alpha · (exp(x / width) − 1).
static Tensor saturateBelow(const Call &call, const Operand &x, double alpha, double width) {
  Tensor input = call.floats(x), isPositive = input > 0;
  return where(isPositive, input, alpha * expm1(where(isPositive, 0, input) / width));
}

Tensor silu(Operand x) {
  Call call("silu", x);
  Tensor input = call.floats(x);
  return call.result(input * sigmoid(input));
}

Tensor softplus(Operand x, double beta, double threshold) {
  Call call("softplus", x);
  Tensor input = call.floats(x), scaled = input * beta, isLinear = scaled > threshold;
  // An overflow in the branch that is not taken would still turn the gradient into NaN.
  return call.result(where(isLinear, input, log1p(exp(where(isLinear, 0, scaled))) / beta));
}

Tensor leaky_relu(Operand x, double negative_slope) {
  Call call("leaky_relu", x);
  Tensor input = call.floats(x);
  return call.result(where(input > 0, input, input * negative_slope));
}

Tensor gelu(Operand x, Approximate approximate) {
  using namespace std::numbers;
  Call call("gelu", x);
  Tensor input = call.floats(x);
  if (approximate == Approximate::None)
    return call.result(input * (0.5 * erf(input * (1 / sqrt2)) + 0.5));
  // (1 + tanh u) / 2 is sigmoid 2u, which costs less and does not cancel.
  constexpr double slope = 2 * sqrt2 * inv_sqrtpi;
  return call.result(input * sigmoid(input * (slope * 0.044715 * square(input) + slope)));
}

Tensor elu(Operand x, double alpha) {
  Call call("elu", x);
  return call.result(saturateBelow(call, x, alpha, 1));
}

Tensor celu(Operand x, double alpha) {
  Call call("celu", x);
  call.require(alpha != 0, "'alpha' cannot be 0");
  return call.result(saturateBelow(call, x, alpha, alpha));
}

Tensor selu(Operand x) {
  Call call("selu", x);
  return call.result(1.0507009873554805 * saturateBelow(call, x, 1.6732632423543772, 1));
}

Tensor mish(Operand x) {
  Call call("mish", x);
  return call.result(call.floats(x) * tanh(softplus(x)));
}

Tensor softsign(Operand x) {
  Call call("softsign", x);
  return call.result(call.floats(x) / (1 + abs(x)));
}

Tensor logsigmoid(Operand x) {
  Call call("logsigmoid", x);
  return call.result(-softplus(-call.floats(x)));
}

Tensor hardtanh(Operand x, double min_val, double max_val) {
  Call call("hardtanh", x);
  call.require(min_val <= max_val, "'min_val' ", min_val, " is above 'max_val' ", max_val);
  return call.result(clamp(call.floats(x), {min_val, max_val}));
}

Tensor relu6(Operand x) {
  Call call("relu6", x);
  return call.result(hardtanh(x, 0, 6));
}

Tensor hardsigmoid(Operand x) {
  Call call("hardsigmoid", x);
  return call.result(relu6(call.floats(x) + 3) * (1.0 / 6));
}

Tensor hardswish(Operand x) {
  Call call("hardswish", x);
  return call.result(call.floats(x) * hardsigmoid(x));
}

Tensor glu(Operand x, int64_t dim) {
  Call call("glu", x);
  Tensor input = call.floats(x);
  call.require(input.size(dim) % 2 == 0, "axis ", call.axis(dim, input), " of ", input,
               " cannot be halved");
  const std::vector<Tensor> halves = chunk(input, 2, dim);
  return call.result(halves[0] * sigmoid(halves[1]));
}

Tensor prelu(const Name &name, Operand x, const PreluOptions &options) {
  Layer layer("prelu", name, x);
  Tensor input = layer.floats(x);
  const int64_t count = options.num_parameters, channels = input.dim() > 1 ? input.size(1) : 1;
  layer.require(count == 1 || count == channels, "'num_parameters' is ", count,
                ", but must be 1 or the ", channels, " channels of ", input);
  Tensor slope = layer.weight(options.weight, {count}, 0.25);
  slope = count == 1 ? reshape(slope, {}) : appendAxes(slope, input.dim() - 2);
  return layer.result(where(input > 0, input, input * slope));
}

} // namespace tinyc

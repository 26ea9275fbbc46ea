// Division with a whole quotient and a remainder.

#include "frontends/dsl/ops/Division.h"

namespace tinyc {

using namespace dsl;

namespace {

/// Two parts with 12 significant bits each, whose products are therefore exact.
std::pair<Tensor, Tensor> halvesOf(Tensor x) {
  Tensor scaled = x * 4097.0, high = scaled - (scaled - x);
  return {high, x - high};
}

/// a − q·b, without rounding the product (Dekker).
Tensor subtractProduct(Tensor a, Tensor q, Tensor b) {
  auto [qHigh, qLow] = halvesOf(q);
  auto [bHigh, bLow] = halvesOf(b);
  Tensor product = q * b;
  return (a - product) - (qHigh * bHigh - product + qHigh * bLow + qLow * bHigh + qLow * bLow);
}

/// The remainder is exact while the quotient is below 2^24.
Division truncateFloats(const Call &call, Tensor a, Tensor b) {
  Tensor dividend = abs(detach(a)), divisor = abs(detach(b)), times = floor(dividend / divisor);
  Tensor rest = where(times == 0, dividend, subtractProduct(dividend, times, divisor));
  // The quotient may have been rounded up to a whole number.
  Tensor isOver = rest < 0, signOfA = where(a < 0, -1.0, 1.0);
  Tensor quotient = where(isOver, times - 1, times) * where(b < 0, -signOfA, signOfA);
  Value exact = call.value(where(isOver, rest + divisor, rest) * signOfA);
  return {quotient, call.wrap(tiny::StraightThroughOp::create(call.builder(), exact,
                                                              call.value(a - quotient * b)))};
}

Division truncateIntegers(const Call &call, Tensor a, Tensor b) {
  Tensor quotient = call.wrap(call->div(call.value(a), call.value(b)));
  return {quotient, a - quotient * b};
}

} // namespace

Division dsl::divideWhole(const Call &call, const Operand &a, const Operand &b, Rounding rounding) {
  const DType dtype = commonType(a, b);
  call.require(dtype != DType::Bool, "the operands cannot both be bool; cast one first");
  const std::optional<Shape> shape = commonShape(shapeOf(a), shapeOf(b));
  call.require(shape.has_value(), "shapes ", shapeOf(a), " and ", shapeOf(b), " do not broadcast");
  call.requireValid(*shape);
  Tensor divisor = call.wrap(call.stretch(b, shapeOf(b), dtype));
  if (dtype != DType::F32) {
    const std::optional<double> number = tiny::splatOf(call.value(b));
    call.require(number != 0, "cannot divide integers by zero");
    if (!number)
      divisor = call.checked(divisor, divisor != 0, "a divisor", "the integers other than 0");
  }
  divisor = expand(divisor, *shape);
  Tensor dividend = call.wrap(call.stretch(a, *shape, dtype));
  auto [quotient, rest] =
      (dtype == DType::F32 ? truncateFloats : truncateIntegers)(call, dividend, divisor);
  if (rounding == Rounding::Trunc)
    return {quotient, rest};
  Tensor isAbove = rest != 0 && (rest < 0) != (divisor < 0);
  return {where(isAbove, quotient - 1, quotient), where(isAbove, rest + divisor, rest)};
}

Tensor floor_divide(Operand a, Operand b) {
  Call call("floor_divide", a);
  return call.result(divideWhole(call, a, b, Rounding::Floor).quotient);
}

Tensor remainder(Operand a, Operand b) {
  Call call("remainder", a);
  return call.result(divideWhole(call, a, b, Rounding::Floor).remainder);
}

Tensor fmod(Operand a, Operand b) {
  Call call("fmod", a);
  return call.result(divideWhole(call, a, b, Rounding::Trunc).remainder);
}

} // namespace tinyc

// Functions of one, two or three elements, with PyTorch's broadcasting and type promotion.

#include "frontends/dsl/ops/Division.h"

#include <cmath>

namespace tinyc {

using namespace dsl;
using tiny::BinaryKind;
using tiny::Predicate;
using tiny::UnaryKind;

namespace {

void refuseBool(const Call &call, const Operand &x) {
  call.require(dtypeOf(x) != DType::Bool, "the operand cannot be bool; cast it first");
}

/// Keeps the type of `x`.
Tensor exact(UnaryKind kind, const Operand &x) {
  Call call(stringifyUnaryKind(kind), x);
  refuseBool(call, x);
  return call.result(call->unary(kind, call.value(x)));
}

/// Gives `F32` for any type.
Tensor real(UnaryKind kind, const Operand &x) {
  Call call(stringifyUnaryKind(kind), x);
  return call.result(call->unary(kind, call.value(to(x, DType::F32))));
}

Shape broadcastShapes(const Call &call, const Shape &a, const Shape &b) {
  std::optional<Shape> common = commonShape(a, b);
  call.require(common.has_value(), "shapes ", a, " and ", b, " do not broadcast");
  call.requireValid(*common);
  return *common;
}

std::pair<Value, Value> align(const Call &call, const Operand &a, const Operand &b, DType dtype) {
  Shape shape = broadcastShapes(call, shapeOf(a), shapeOf(b));
  return {call.stretch(a, shape, dtype), call.stretch(b, shape, dtype)};
}

Tensor binary(const Call &call, BinaryKind kind, const Operand &a, const Operand &b, DType dtype) {
  auto [lhs, rhs] = align(call, a, b, dtype);
  return call.result(call->binary(kind, lhs, rhs));
}

/// `onBools` takes the place of `kind` where both operands are `Bool`.
Tensor promoted(StringRef name, BinaryKind kind, BinaryKind onBools, const Operand &a,
                const Operand &b) {
  Call call(name, a);
  DType dtype = commonType(a, b);
  return binary(call, dtype == DType::Bool ? onBools : kind, a, b, dtype);
}

Tensor compare(Predicate predicate, const Operand &a, const Operand &b) {
  Call call(stringifyPredicate(predicate), a);
  auto [lhs, rhs] = align(call, a, b, commonType(a, b));
  return call.result(call->compare(predicate, lhs, rhs));
}

/// The powers that PyTorch, too, computes without a logarithm.
std::optional<Tensor> simplePower(Tensor x, double exponent) {
  if (exponent < 0 && exponent >= -2) {
    if (exponent == -0.5)
      return rsqrt(x);
    if (std::optional<Tensor> inverse = simplePower(x, -exponent))
      return 1 / *inverse;
  }
  if (exponent == 0.5)
    return sqrt(x);
  if (exponent == 1)
    return x;
  if (exponent == 2 || exponent == 3)
    return exponent == 2 ? x * x : x * x * x;
  return std::nullopt;
}

/// By repeated squaring.
Tensor integerPower(const Call &call, Tensor base, Tensor exponent) {
  auto halve = [&](Tensor n) { return call.wrap(call->div(call.value(n), call->integer(2))); };
  auto isOdd = [&](Tensor n) { return halve(n) * 2 != n; };
  // Outside [0, 64) only the powers of -1, 0 and 1 are integers that fit, and parity settles those.
  constexpr int bits = 6, limit = 1 << bits;
  Tensor vanishes = exponent < 0 && base != 1 && base != -1;
  Tensor rest = where(exponent < 0 || exponent >= limit, limit - 2 + isOdd(exponent), exponent);
  Tensor power = where(vanishes, 0, 1);
  for (int bit = 0; bit < bits; ++bit, rest = halve(rest), base *= base)
    power = where(isOdd(rest), power * base, power);
  return power;
}

/// `bound`, moved into the range of `dtype` so that it does not wrap around.
Number saturate(Number bound, DType dtype) {
  if (dtype == DType::F32)
    return bound;
  auto [least, most] = rangeOf(dtype);
  return std::clamp(bound.as<int64_t>(), least, most);
}

} // namespace

Tensor identity(Operand x) {
  Call call("identity", x);
  return call.result(call.value(x));
}

Tensor detach(Operand x) {
  Call call("detach", x);
  if (dtypeOf(x) != DType::F32)
    return call.result(call.value(x));
  return call.result(tiny::DetachOp::create(call.builder(), call.value(x)));
}

Tensor to(Operand x, DType dtype) {
  Call call("to", x);
  return call.result(call->convert(call.value(x), call.element(dtype)));
}

Tensor neg(Operand x) { return exact(UnaryKind::Neg, x); }
Tensor abs(Operand x) { return exact(UnaryKind::Abs, x); }
Tensor relu(Operand x) { return exact(UnaryKind::Relu, x); }
Tensor sqrt(Operand x) { return real(UnaryKind::Sqrt, x); }
Tensor rsqrt(Operand x) { return real(UnaryKind::Rsqrt, x); }
Tensor exp(Operand x) { return real(UnaryKind::Exp, x); }
Tensor expm1(Operand x) { return real(UnaryKind::Expm1, x); }
Tensor log(Operand x) { return real(UnaryKind::Log, x); }
Tensor log1p(Operand x) { return real(UnaryKind::Log1p, x); }
Tensor sin(Operand x) { return real(UnaryKind::Sin, x); }
Tensor cos(Operand x) { return real(UnaryKind::Cos, x); }
Tensor tanh(Operand x) { return real(UnaryKind::Tanh, x); }
Tensor sigmoid(Operand x) { return real(UnaryKind::Sigmoid, x); }
Tensor erf(Operand x) { return real(UnaryKind::Erf, x); }

Tensor sign(Operand x) {
  Call call("sign", x);
  return call.result(dtypeOf(x) == DType::Bool ? identity(x) : exact(UnaryKind::Sign, x));
}

Tensor floor(Operand x) {
  Call call("floor", x);
  return call.result(dtypeOf(x) == DType::F32 ? exact(UnaryKind::Floor, x) : identity(x));
}

Tensor ceil(Operand x) {
  Call call("ceil", x);
  return call.result(dtypeOf(x) == DType::F32 ? -floor(-x) : identity(x));
}

Tensor trunc(Operand x) {
  Call call("trunc", x);
  return call.result(where(x < 0, ceil(x), floor(x)));
}

/// Halves go to the even neighbour.
Tensor round(Operand x) {
  Call call("round", x);
  if (dtypeOf(x) != DType::F32)
    return call.result(call.value(x));
  Tensor below = floor(x), excess = x - below, isOdd = floor(below / 2) * 2 != below;
  return call.result(where(excess > 0.5 || (excess == 0.5 && isOdd), below + 1, below));
}

Tensor square(Operand x) {
  Call call("square", x);
  Tensor input = dtypeOf(x) == DType::Bool ? to(x, DType::I64) : call.tensor(x);
  return call.result(input * input);
}

Tensor reciprocal(Operand x) {
  Call call("reciprocal", x);
  return call.result(1 / x);
}

Tensor logical_not(Operand x) {
  Call call("logical_not", x);
  return call.result(x == false);
}

/// Not `minimum` and `maximum`, which would halve the gradient at the bounds.
Tensor clamp(Operand x, ClampOptions options) {
  Call call("clamp", x);
  call.require(options.min || options.max, "give 'min', 'max' or both");
  Tensor result = call.tensor(x);
  for (const std::optional<Number> &bound : {options.min, options.max})
    if (bound)
      result = to(result, commonType(result, *bound));
  // A value at a bound gets no gradient.
  if (options.min) {
    Number bound = saturate(*options.min, result.dtype());
    result = where(result <= bound, bound, result);
  }
  if (options.max) {
    Number bound = saturate(*options.max, result.dtype());
    result = where(result >= bound, bound, result);
  }
  return call.result(result);
}

Tensor add(Operand a, Operand b) { return promoted("add", BinaryKind::Add, BinaryKind::Max, a, b); }
Tensor mul(Operand a, Operand b) { return promoted("mul", BinaryKind::Mul, BinaryKind::Min, a, b); }

Tensor maximum(Operand a, Operand b) {
  return promoted("maximum", BinaryKind::Max, BinaryKind::Max, a, b);
}

Tensor minimum(Operand a, Operand b) {
  return promoted("minimum", BinaryKind::Min, BinaryKind::Min, a, b);
}

Tensor sub(Operand a, Operand b) {
  Call call("sub", a);
  refuseBool(call, a);
  refuseBool(call, b);
  return binary(call, BinaryKind::Sub, a, b, commonType(a, b));
}

Tensor div(Operand a, Operand b, std::optional<Rounding> rounding_mode) {
  Call call("div", a);
  if (rounding_mode)
    return call.result(divideWhole(call, a, b, *rounding_mode).quotient);
  return binary(call, BinaryKind::Div, a, b, DType::F32);
}

Tensor pow(Operand a, Operand b) {
  Call call("pow", a);
  DType dtype = commonType(a, b);
  call.require(dtype != DType::Bool, "the operands cannot both be bool; cast one first");
  const auto *exponent = std::get_if<Number>(&b.value);
  if (exponent && (dtype == DType::F32 || exponent->as<int64_t>() > 0))
    if (std::optional<Tensor> power = simplePower(to(a, dtype), exponent->as<double>()))
      return call.result(*power);
  if (dtype == DType::F32)
    return binary(call, BinaryKind::Pow, a, b, dtype);
  broadcastShapes(call, shapeOf(a), shapeOf(b));
  return call.result(to(integerPower(call, to(a, DType::I64), to(b, DType::I64)), dtype));
}

Tensor eq(Operand a, Operand b) { return compare(Predicate::Eq, a, b); }
Tensor ne(Operand a, Operand b) { return compare(Predicate::Ne, a, b); }
Tensor lt(Operand a, Operand b) { return compare(Predicate::Lt, a, b); }
Tensor le(Operand a, Operand b) { return compare(Predicate::Le, a, b); }
Tensor gt(Operand a, Operand b) { return compare(Predicate::Gt, a, b); }
Tensor ge(Operand a, Operand b) { return compare(Predicate::Ge, a, b); }

Tensor logical_and(Operand a, Operand b) {
  Call call("logical_and", a);
  return binary(call, BinaryKind::Min, a, b, DType::Bool);
}

Tensor logical_or(Operand a, Operand b) {
  Call call("logical_or", a);
  return binary(call, BinaryKind::Max, a, b, DType::Bool);
}

Tensor where(Operand condition, Operand a, Operand b) {
  Call call("where", condition);
  call.require(dtypeOf(condition) <= DType::U8, "the condition must be bool, not ",
               dtypeOf(condition));
  Shape shape =
      broadcastShapes(call, shapeOf(condition), broadcastShapes(call, shapeOf(a), shapeOf(b)));
  DType dtype = commonType(a, b);
  Value mask = call.stretch(condition, shape, DType::Bool), onTrue = call.stretch(a, shape, dtype);
  return call.result(call->select(mask, onTrue, call.stretch(b, shape, dtype)));
}

Tensor masked_fill(Operand x, Operand mask, Operand value) {
  Call call("masked_fill", x);
  call.require(dtypeOf(mask) == DType::Bool, "the mask must be bool, not ", dtypeOf(mask));
  call.require(shapeOf(value).empty(), "the value must be a scalar, but has shape ",
               shapeOf(value));
  return call.result(where(mask, call.wrap(call.stretch(value, {}, dtypeOf(x))), x));
}

} // namespace tinyc

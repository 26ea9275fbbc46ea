// Arithmetic, comparisons and activations.

#include "frontends/pt2/OpTable.h"

#include <cfloat>
#include <cmath>

namespace tinyc::pt2 {
namespace {

/// The operand `key` times the number `factor`, which is 1 unless it is given.
Operand scaled(In in, Key key, Key factor) {
  return in.real(factor, 1) == 1 ? in.operand(key) : in.operand(key) * in.operand(factor);
}

Tensor divide(In in) {
  const std::string mode = in.text("rounding_mode");
  return div(in.operand(0), in.operand(1),
             mode.empty() ? std::nullopt
                          : std::optional(mode == "floor" ? Rounding::Floor : Rounding::Trunc));
}

/// A value at a bound has the gradient, and the bound has none of it.
Tensor clampBetween(In in) {
  Tensor x = in.converted();
  if (in.has("min"))
    x = where(x < in.operand("min") || in.operand("min") != in.operand("min"), in.operand("min"),
              x);
  if (in.has("max"))
    x = where(x > in.operand("max") || in.operand("max") != in.operand("max"), in.operand("max"),
              x);
  return x;
}

/// For booleans, the logical op. For integers, that op on one bit after another.
Tensor bitwise(In in, llvm::function_ref<Tensor(Tensor, Tensor)> onBits) {
  Tensor a = to(in.operand(0), in.dtype()), b = to(in.operand(1), in.dtype());
  if (in.dtype() == DType::Bool)
    return onBits(a, b);
  const int bits = in.dtype() == DType::U8 ? 8 : in.dtype() == DType::I32 ? 32 : 64;
  Tensor result = constant({0}, in.shape(), in.dtype());
  // Each doubling brings the next bit to the top.
  auto top = [&](Tensor x) { return in.dtype() == DType::U8 ? x > 127 : x < 0; };
  for (int bit = 0; bit < bits; ++bit, a += a, b += b)
    result = result + result + onBits(top(a), top(b));
  return result;
}

Tensor isNan(Operand x) { return x != x; }

void addArithmetic(OpTable &table) {
  using Unary = std::pair<const char *, Tensor (*)(Operand)>;
  for (auto [name, function] : std::initializer_list<Unary>{{"abs absolute", abs},
                                                            {"neg negative", neg},
                                                            {"sign sgn", sign},
                                                            {"square", square},
                                                            {"sqrt", sqrt},
                                                            {"rsqrt", rsqrt},
                                                            {"reciprocal", reciprocal},
                                                            {"floor", floor},
                                                            {"ceil", ceil},
                                                            {"trunc fix", trunc},
                                                            {"logical_not", logical_not},
                                                            {"isnan", isNan}})
    table.addUnary(name, function);
  using Binary = std::pair<const char *, Tensor (*)(Operand, Operand)>;
  for (auto [name, function] : std::initializer_list<Binary>{{"mul multiply", mul},
                                                             {"floor_divide", floor_divide},
                                                             {"remainder", remainder},
                                                             {"fmod", fmod},
                                                             {"maximum", maximum},
                                                             {"minimum", minimum},
                                                             {"eq", eq},
                                                             {"ne not_equal", ne},
                                                             {"lt less", lt},
                                                             {"le less_equal", le},
                                                             {"gt greater", gt},
                                                             {"ge greater_equal", ge},
                                                             {"logical_and", logical_and},
                                                             {"logical_or", logical_or},
                                                             {"pow", pow}})
    table.addBinary(name, function);
  table.add("add", [](In in) { return in.operand(0) + scaled(in, 1, "alpha"); });
  table.add("sub subtract", [](In in) { return in.operand(0) - scaled(in, 1, "alpha"); });
  table.add("rsub", [](In in) { return in.operand(1) - scaled(in, 0, "alpha"); });
  table.add("div divide true_divide", divide);
  table.add("addcmul", [](In in) { return in.tensor() + scaled(in, 1, "value") * in.tensor(2); });
  table.add("addcdiv", [](In in) { return in.tensor() + scaled(in, 1, "value") / in.tensor(2); });
  table.add("lerp",
            [](In in) { return in.tensor() + in.operand(2) * (in.tensor(1) - in.tensor()); });
  table.add("clamp clip clamp_min clamp_max", clampBetween);
  table.add("round", [](In in) {
    const double scale = std::pow(10.0, std::abs(in.real("decimals", 0)));
    return in.real("decimals", 0) < 0 ? round(in.tensor() / scale) * scale
                                      : round(in.tensor() * scale) / scale;
  });
  table.addUnary("frac", [](Tensor x) { return x - trunc(x); });
  table.addBinary("fmax", [](Operand a, Operand b) { return where(a >= b || isNan(b), a, b); });
  table.addBinary("fmin", [](Operand a, Operand b) { return where(a <= b || isNan(b), a, b); });
  table.addBinary("copysign",
                  [](Operand a, Operand b) { return where(b < 0 || 1 / b < 0, -abs(a), abs(a)); });
}

void addLogic(OpTable &table) {
  table.add("where", [](In in) { return where(in.tensor(), in.operand(1), in.operand(2)); });
  table.add("masked_fill",
            [](In in) { return masked_fill(in.tensor(), in.tensor(1), in.operand(2)); });
  table.addUnary("isinf", [](Tensor x) { return abs(to(x, DType::F32)) == INFINITY; });
  table.addUnary("isfinite", [](Tensor x) { return abs(to(x, DType::F32)) < INFINITY; });
  table.addUnary("isposinf", [](Tensor x) { return x == INFINITY; });
  table.addUnary("isneginf", [](Tensor x) { return x == -INFINITY; });
  table.addUnary("signbit", [](Tensor x) { return x < 0 || 1 / x < 0; });
  table.add("nan_to_num", [](In in) {
    Tensor x = in.tensor();
    x = where(x == INFINITY, in.real("posinf", FLT_MAX),
              where(x == -INFINITY, in.real("neginf", -FLT_MAX), x));
    return in.dtype() == DType::F32 ? where(isNan(x), in.real("nan", 0), x)
                                    : (in.ignoreAll(), in.tensor());
  });
  table.addBinary("logical_xor", [](Operand a, Operand b) { return !a != !b; });
  table.addUnary("bitwise_not", [](Tensor x) { return x.dtype() == DType::Bool ? !x : -1 - x; });
  table.add("bitwise_and __and__ __iand__", [](In in) { return bitwise(in, logical_and); });
  table.add("bitwise_or __or__ __ior__", [](In in) { return bitwise(in, logical_or); });
  table.add("bitwise_xor __xor__ __ixor__", [](In in) { return bitwise(in, ne); });
}

void addActivations(OpTable &table) {
  using Unary = std::pair<const char *, Tensor (*)(Operand)>;
  for (auto [name, function] :
       std::initializer_list<Unary>{{"relu", relu},
                                    {"relu6", relu6},
                                    {"selu", selu},
                                    {"silu", silu},
                                    {"mish", mish},
                                    {"sigmoid special_expit", sigmoid},
                                    {"tanh", tanh},
                                    {"hardsigmoid", hardsigmoid},
                                    {"hardswish", hardswish},
                                    {"log_sigmoid log_sigmoid_forward", logsigmoid}})
    table.addUnary(name, function);
  table.add("gelu", [](In in) {
    return gelu(in.tensor(),
                in.text("approximate") == "tanh" ? Approximate::Tanh : Approximate::None);
  });
  table.add("leaky_relu",
            [](In in) { return leaky_relu(in.tensor(), in.real("negative_slope", 0.01)); });
  table.add("elu", [](In in) {
    Tensor x = in.tensor();
    return where(x > 0, x, elu(x * in.real("input_scale", 1), in.real("alpha", 1))) *
           in.real("scale", 1);
  });
  table.add("celu", [](In in) { return celu(in.tensor(), in.real("alpha", 1)); });
  table.add("softplus", [](In in) {
    return softplus(in.tensor(), in.real("beta", 1), in.real("threshold", 20));
  });
  table.add("hardtanh", [](In in) {
    return hardtanh(in.tensor(), in.real("min_val", -1), in.real("max_val", 1));
  });
  table.add("glu", [](In in) { return glu(in.tensor(), in.integer("dim", -1)); });
  table.add("prelu", [](In in) {
    Tensor slopes = reshape(in.tensor(1), {-1});
    return prelu("", in.tensor(), {slopes.numel(), slopes});
  });
  table.add("threshold",
            [](In in) { return where(in.tensor() <= in.operand(1), in.operand(2), in.tensor()); });
  table.add("hardshrink",
            [](In in) { return where(abs(in.tensor()) <= in.real("lambd", 0.5), 0, in.tensor()); });
  table.add("softshrink", [](In in) {
    Tensor x = in.tensor();
    return where(abs(x) <= in.real("lambd", 0.5), 0, x - sign(x) * in.real("lambd", 0.5));
  });
}

} // namespace

void addElementwiseOps(OpTable &table) {
  addArithmetic(table);
  addLogic(table);
  addActivations(table);
}

} // namespace tinyc::pt2

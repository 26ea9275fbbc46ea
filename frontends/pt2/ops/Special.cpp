// Elementary and special functions. Those that are no primitives are formulas, whose derivatives
// autodiff takes. Each choice of a branch is made before the arithmetic that could fail on the
// other.

#include "frontends/pt2/OpTable.h"

#include <cmath>
#include <numbers>

namespace tinyc::pt2 {
namespace {

using std::numbers::pi;

/// Unlike `sign`, it is never 0, so that `x * side(x)` has a derivative there.
Tensor side(Tensor x) { return where(x < 0, -1.0, 1.0); }

/// From the highest power down.
Tensor polynomial(Tensor x, std::initializer_list<double> coefficients) {
  Tensor result = identity(*coefficients.begin());
  for (const double coefficient : llvm::drop_begin(coefficients))
    result = result * x + coefficient;
  return result;
}

/// The ratio is brought below tan(π/8), where nine terms of the series are exact in `F32`.
Tensor arctangent(Operand rise, Operand run) {
  Tensor y = to(rise, DType::F32), x = to(run, DType::F32), height = y * side(y),
         width = x * side(x);
  Tensor isSteep = height > width, small = where(isSteep, width, height),
         large = where(isSteep, height, width);
  Tensor ratio = small / where(large == 0, 1, large), isFar = ratio > std::numbers::sqrt2 - 1;
  Tensor t = where(isFar, (ratio - 1) / (ratio + 1), ratio);
  Tensor angle = t * polynomial(t * t, {1. / 17, -1. / 15, 1. / 13, -1. / 11, 1. / 9, -1. / 7,
                                        1. / 5, -1. / 3, 1});
  angle = where(isFar, angle + pi / 4, angle);
  angle = where(isSteep, pi / 2 - angle, angle);
  return where(x < 0, pi - angle, angle) * side(y);
}

Tensor otherLeg(Tensor x) { return sqrt((1 - x) * (1 + x)); }

/// exp(z²) · erfc(z) for z ≥ 1. The polynomial is a least-squares fit, good to 1e-7 of the value.
Tensor scaledErfc(Tensor z) {
  Tensor t = 2 / (2 + z);
  return t * polynomial(t, {0.090322185, -0.219917955, 0.0784279051, 0.0611957185, 0.179616345,
                            0.246595501, 0.282101259, 0.282094763});
}

Tensor erfc(Tensor x) {
  Tensor z = where(x > 1, x, 1);
  return where(x > 1, scaledErfc(z) * exp(-z * z), 1 - erf(x));
}

/// Stirling's series is good from 6 on. A recurrence gets there, and reflection covers x < ½.
constexpr int gammaShift = 6;

Tensor logGamma(Tensor x) {
  Tensor isLeft = x < 0.5, z = where(isLeft, 1 - x, x), w = z + gammaShift;
  Tensor result = (w - 0.5) * log(w) - w + std::log(2 * pi) / 2 +
                  polynomial(1 / (w * w), {1. / 1260, -1. / 360, 1. / 12}) / w;
  for (int k = 0; k < gammaShift; ++k)
    result -= log(z + k);
  return where(isLeft, log(pi / abs(sin(pi * where(isLeft, x - round(x), 0.5)))) - result, result);
}

Tensor digamma(Tensor x) {
  Tensor isLeft = x < 0.5, z = where(isLeft, 1 - x, x), w = z + gammaShift;
  Tensor result = log(w) - 0.5 / w - polynomial(1 / (w * w), {1. / 252, -1. / 120, 1. / 12, 0});
  for (int k = 0; k < gammaShift; ++k)
    result -= 1 / (z + k);
  Tensor angle = pi * where(isLeft, x - round(x), 0.5);
  return where(isLeft, result - pi * cos(angle) / sin(angle), result);
}

Tensor logAddExp(Operand a, Operand b) {
  Tensor isInfinite = a == b && abs(a) == INFINITY;
  return where(isInfinite, a, maximum(a, b) + log1p(exp(-abs(where(isInfinite, 0, a - b)))));
}

/// x · log(…), which is 0 where x is.
Tensor timesLogarithm(Operand x, Tensor logarithm) {
  return x * where(x == 0 && abs(logarithm) == INFINITY, 0, logarithm);
}

} // namespace

void addSpecialFunctions(OpTable &table) {
  using namespace std::numbers;
  using Unary = std::pair<const char *, Tensor (*)(Operand)>;
  for (auto [name, function] : std::initializer_list<Unary>{{"exp", exp},
                                                            {"expm1 special_expm1", expm1},
                                                            {"log", log},
                                                            {"log1p special_log1p", log1p},
                                                            {"sin", sin},
                                                            {"cos", cos},
                                                            {"erf special_erf", erf}})
    table.addUnary(name, function);
  auto add = [&](StringRef names, Tensor (*function)(Tensor)) {
    table.addUnary(names, [=](Tensor x) { return function(to(x, DType::F32)); });
  };
  add("exp2", [](Tensor x) { return pow(2.0, x); });
  add("log2", [](Tensor x) { return log(x) / ln2; });
  add("log10", [](Tensor x) { return log(x) / ln10; });
  add("tan", [](Tensor x) { return sin(x) / cos(x); });
  add("sinh", [](Tensor x) { return (expm1(x) - expm1(-x)) / 2; });
  add("cosh", [](Tensor x) { return (exp(x) + exp(-x)) / 2; });
  add("asin arcsin", [](Tensor x) { return arctangent(x, otherLeg(x)); });
  add("acos arccos", [](Tensor x) { return arctangent(otherLeg(x), x); });
  add("atan arctan", [](Tensor x) { return arctangent(x, 1); });
  add("asinh arcsinh",
      [](Tensor x) { return side(x) * log1p(x * side(x) + x * (x / (1 + sqrt(1 + x * x)))); });
  add("acosh arccosh", [](Tensor x) { return log(x + sqrt(x - 1) * sqrt(x + 1)); });
  add("atanh arctanh", [](Tensor x) { return (log1p(x) - log1p(-x)) / 2; });
  add("sinc", [](Tensor x) {
    Tensor angle = pi * where(x == 0, 1, x);
    return where(x == 0, 1, sin(angle) / angle);
  });
  add("erfc special_erfc", erfc);
  add("special_ndtr", [](Tensor x) { return erfc(-x / sqrt2) / 2; });
  add("lgamma special_gammaln", logGamma);
  add("digamma special_digamma", digamma);
  table.addBinary("atan2 arctan2", arctangent);
  table.addBinary("hypot", [](Operand a, Operand b) { return sqrt(a * a + b * b); });
  table.addBinary("logaddexp", logAddExp);
  table.addBinary("xlogy special_xlogy",
                  [](Operand x, Operand y) { return timesLogarithm(x, log(y)); });
  table.addBinary("special_xlog1py",
                  [](Operand x, Operand y) { return timesLogarithm(x, log1p(y)); });
}

} // namespace tinyc::pt2

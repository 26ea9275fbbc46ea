#include "frontends/dsl/Init.h"

#include <cmath>
#include <numbers>

namespace tinyc::dsl {
namespace {

constexpr double truncation = 2;
/// The standard deviation of a unit normal distribution that is cut there.
constexpr double truncatedDeviation = 0.87962566103423978;

/// Good to `F32`'s precision for |y| < 0.996: M. Giles's polynomial for the central range.
Tensor erfinv(Tensor y) {
  Tensor w = -log((1 - y) * (1 + y)) - 2.5, polynomial = identity(2.81022636e-08);
  for (double coefficient : {3.43273939e-07, -3.5233877e-06, -4.39150654e-06, 0.00021858087,
                             -0.00125372503, -0.00417768164, 0.246640727, 1.50140941})
    polynomial = polynomial * w + coefficient;
  return polynomial * y;
}

/// Draws a tensor of one shape, for each kind of `Init`.
struct Draw {
  Tensor operator()(Number fill) const { return constant({fill}, shape); }

  Tensor operator()(Uniform range) const {
    return rand(shape) * (range.high - range.low) + range.low;
  }

  Tensor operator()(Normal normal) const {
    using std::numbers::sqrt2;
    if (!normal.truncated)
      return randn(shape) * normal.std + normal.mean;
    double mass = std::erf(truncation / sqrt2);
    Tensor unit = sqrt2 * erfinv((*this)(Uniform{-mass, mass}));
    return clamp(unit, {-truncation, truncation}) * normal.std + normal.mean;
  }

  Tensor operator()(HeNormal he) const {
    double deviation = std::sqrt(2.0 / fanIn(shape)) / (he.truncated ? truncatedDeviation : 1);
    return (*this)(Normal{0, deviation, he.truncated});
  }

  Tensor operator()(XavierUniform) const {
    int64_t fanOut = fanIn(shape) / shape[1] * shape[0];
    double bound = std::sqrt(6.0 / (fanIn(shape) + fanOut));
    return (*this)(Uniform{-bound, bound});
  }

  /// What the filters are until the runtime has seen the data.
  Tensor operator()(Whitening) const { return (*this)(HeNormal{}); }

  const Shape &shape;
};

} // namespace

int64_t fanIn(const Shape &shape) {
  return shape.empty() ? 1 : llvm::product_of(ArrayRef(shape).drop_front());
}

void checkInit(const Call &call, const Init &init, const Shape &shape) {
  if (const auto *range = std::get_if<Uniform>(&init))
    call.require(range->low <= range->high, "'low' ", range->low, " is above 'high' ", range->high);
  if (const auto *normal = std::get_if<Normal>(&init))
    requireNonNegative(call.place(), "std", normal->std);
  if (std::holds_alternative<XavierUniform>(init))
    call.require(shape.size() >= 2, "'xavier_uniform' needs at least 2 axes, but the shape is ",
                 shape);
  if (const auto *whitening = std::get_if<Whitening>(&init)) {
    requireNonNegative(call.place(), "eps", whitening->eps);
    call.require(shape[0] == fanIn(shape),
                 "'whitening' needs as many filters as a patch has values, ", fanIn(shape),
                 ", not ", shape[0]);
  }
}

void writeInitialState(Trace &trace) {
  const Declarations &declarations = trace.declarations;
  llvm::StringMap<Tensor> initial;
  for (const StateDeclaration &state : declarations.state) {
    const auto *fill = std::get_if<Number>(&state.init);
    if ((fill && fill->as<double>() == 0) || declarations.sources.contains(state.name))
      continue;
    Call call(state.name, state.place);
    Tensor &value = initial[state.name] =
        to(std::visit(Draw{state.shape}, state.init), state.dtype);
    if (auto zero = declarations.zeroEntries.find(state.name);
        zero != declarations.zeroEntries.end())
      value = where(unsqueeze(arange(state.shape[0]), 1) == zero->second, 0, value);
  }
  for (const StateDeclaration &state : declarations.state)
    if (Tensor value = initial.lookup(declarations.sources.contains(state.name)
                                          ? declarations.sources.at(state.name)
                                          : state.name);
        value.defined()) {
      Call call(state.name, state.place);
      tiny::WriteOp::create(call.builder(), state.name, call.value(value));
    }
}

} // namespace tinyc::dsl

// Most functions are MLIR's polynomials. Its sine, cosine and power are right only for small
// arguments, so those are written here, without branches and for arguments of any size. So is the
// error function, which GELU spends its time in.

#include "compiler/targets/common/Math.h"

#include "compiler/targets/common/TargetBuilder.h"

#include "mlir/Dialect/Math/Transforms/Passes.h"
#include "mlir/Transforms/GreedyPatternRewriteDriver.h"

#include <numbers>

namespace tinyc::compiler {
namespace {

constexpr float infinity = std::numeric_limits<float>::infinity();
constexpr float notANumber = std::numeric_limits<float>::quiet_NaN();
/// ln 2 in two parts. The first is short enough that its product with any exponent is exact.
constexpr double ln2High = 0x1.62e4p-1, ln2Low = std::numbers::ln2 - ln2High;

/// A scalar or a vector whose operators emit code. Integers compare and shift as unsigned.
struct Term {
  TargetBuilder *b;
  Value value;

  Type element() const { return getElementTypeOrSelf(value); }

  /// A term as it is, or a number as a constant of this one's type.
  static Term like(Term other) { return other; }
  template <typename Number>
  Term like(Number number) const {
    Value scalar = element().isF32() ? b->splat(element(), static_cast<double>(number))
                                     : b->integer(element(), static_cast<int64_t>(number));
    return {b, b->broadcast(scalar, b->lanesOf(value))};
  }

  template <typename Op>
  Term apply(auto... others) const {
    return {b, Op::create(*b, value, like(others).value...)};
  }
  template <typename Op>
  Term to(Type type) const {
    return {b, Op::create(*b, b->withLanes(type, b->lanesOf(value)), value)};
  }
  template <typename OnFloats, typename OnIntegers>
  Term either(auto other) const {
    return element().isF32() ? apply<OnFloats>(other) : apply<OnIntegers>(other);
  }
  Term compare(arith::CmpFPredicate onFloats, arith::CmpIPredicate onIntegers, Term other) const {
    return {b, element().isF32() ? Value(arith::CmpFOp::create(*b, onFloats, value, other.value))
                                 : arith::CmpIOp::create(*b, onIntegers, value, other.value)};
  }

  Term operator+(auto other) const { return either<arith::AddFOp, arith::AddIOp>(other); }
  Term operator-(auto other) const { return either<arith::SubFOp, arith::SubIOp>(other); }
  Term operator*(auto other) const { return either<arith::MulFOp, arith::MulIOp>(other); }
  Term operator/(auto other) const { return apply<arith::DivFOp>(other); }
  Term operator&(auto other) const { return apply<arith::AndIOp>(other); }
  Term operator|(auto other) const { return apply<arith::OrIOp>(other); }
  Term operator<<(auto other) const { return apply<arith::ShLIOp>(other); }
  Term operator>>(auto other) const { return apply<arith::ShRUIOp>(other); }
  Term operator-() const { return apply<arith::NegFOp>(); }
  Term is(auto other) const {
    return compare(arith::CmpFPredicate::OEQ, arith::CmpIPredicate::eq, like(other));
  }
  Term isNot(auto other) const {
    return compare(arith::CmpFPredicate::UNE, arith::CmpIPredicate::ne, like(other));
  }
  Term below(auto other) const {
    return compare(arith::CmpFPredicate::OLT, arith::CmpIPredicate::ult, like(other));
  }

  Term abs() const { return apply<math::AbsFOp>(); }
  Term floor() const { return apply<math::FloorOp>(); }
  Term fma(auto factor, auto addend) const { return apply<math::FmaOp>(factor, addend); }
  Term bits() const { return to<arith::BitcastOp>(b->getI32Type()); }
  Term asFloat() const { return to<arith::BitcastOp>(b->getF32Type()); }
  Term hasSignBit() const { return (bits() >> 31).is(1); }
  /// This, but `other` where `condition` holds.
  Term unless(Term condition, auto other) const {
    return {b, arith::SelectOp::create(*b, condition.value, like(other).value, value)};
  }
};

/// A number to twice the precision of a float.
struct Wide {
  Term high, low;
};

/// Exact if `large` is zero or not smaller than `small`.
Wide exactSum(Term large, Term small) {
  const Term sum = large + small;
  return {sum, large - sum + small};
}

/// Two parts of 12 significant bits, whose products are therefore exact.
Wide halvesOf(Term x) {
  const Term high = (x.bits() & 0xfffff000).asFloat();
  return {high, x - high};
}

/// c − a·b, for a product that is near c, without rounding that (Dekker).
Term residual(Term c, Term a, Term b, Arithmetic arithmetic) {
  if (arithmetic == Arithmetic::Fused)
    return (-a).fma(b, c);
  const Wide x = halvesOf(a), y = halvesOf(b);
  return c - x.high * y.high - x.high * y.low - x.low * y.high - x.low * y.low;
}

/// Zeros, infinities and NaNs are right as they are, and have no finite correction.
Term corrected(Term rough, Term correction) {
  return rough.unless(correction.abs().below(infinity) & correction.isNot(0), rough + correction);
}

/// A mantissa from 1 to 2, and a biased exponent. What is no normal number stays as it is.
std::pair<Term, Term> takeApart(Term x) {
  const Term exponent = x.bits() >> 23 & 255, isNormal = (exponent - 1).below(254);
  return {x.unless(isNormal, ((x.bits() & 0x807fffff) | 0x3f800000).asFloat()),
          exponent.like(127).unless(isNormal, exponent)};
}

/// A step of Newton's method makes a loose quotient exact wherever the true one is a float. It
/// works on the mantissas, so that nothing underflows, and Vulkan's bound on the error holds.
Term refinedQuotient(Term a, Term b) {
  const auto [dividend, above] = takeApart(a);
  const auto [divisor, below] = takeApart(b);
  const Term rough = dividend / divisor;
  const Term quotient =
      corrected(rough, residual(dividend, rough, divisor, Arithmetic::Loose) / divisor);
  // The power of two may not be a float, but its halves are.
  const Term both = above + 2 * 127 - below, half = both >> 1;
  return quotient * (half << 23).asFloat() * ((both - half) << 23).asFloat();
}

Term refinedRoot(Term x) {
  const Term isTiny = x.below(0x1p-64), square = x.unless(isTiny, x * 0x1p64);
  const Term rough = square.apply<math::SqrtOp>();
  const Term root =
      corrected(rough, residual(square, rough, rough, Arithmetic::Loose) / (rough * 2));
  return root.unless(isTiny, root * 0x1p-32);
}

/// The coefficients start at the highest power.
Term polynomial(Term x, ArrayRef<double> coefficients) {
  Term sum = x.like(coefficients.front());
  for (const double coefficient : coefficients.drop_front())
    sum = sum.fma(x, coefficient);
  return sum;
}

/// The fraction of `angle` / 2π in units of 2⁻⁶⁴, for an angle of at least 2⁻⁹. The mantissa meets
/// only the 96 bits of 1 / 2π that matter at its exponent (Payne and Hanek's reduction).
Term turnsOf(Term angle) {
  // 32 zeros, then the bits of 1 / 2π.
  constexpr uint64_t table[] = {0x0000000028be60db, 0x9391054a7f09d5f4, 0x7d4d377036d8a566,
                                0x4f10e4107f9458ea, 0};
  const Term bits = angle.bits().to<arith::ExtUIOp>(angle.b->getI64Type());
  const Term mantissa = (bits & 0x7fffff) | 0x800000;
  const Term start = (bits >> 23) - (127 + 23 - 32), word = start >> 6, shift = start & 63;
  auto entry = [&](int index) {
    return word.like(table[index])
        .unless(word.is(1), table[index + 1])
        .unless(word.is(2), table[index + 2]);
  };
  auto window = [&](int index) {
    return entry(index) << shift | entry(index + 1) >> 1 >> (shift.like(63) - shift);
  };
  return mantissa * window(0) + (mantissa * (window(1) >> 32) >> 32);
}

/// sin(`angle` + `quarters` · π/2), for an angle that is not negative.
Term shiftedSine(Term angle, int quarters) {
  const Term turns = turnsOf(angle), isSmall = angle.below(std::numbers::pi / 4);
  const Term quadrant = ((turns + (int64_t{1} << 61)) >> 62).unless(isSmall, 0) + quarters;
  const Term rest = (turns << 2).to<arith::SIToFPOp>(angle.element());
  const Term x = (rest * (std::numbers::pi * 0x1p-65)).unless(isSmall, angle), square = x * x;
  const Term sine =
      (x * square).fma(polynomial(square, {1. / 362880, -1. / 5040, 1. / 120, -1. / 6}), x);
  const Term cosine =
      polynomial(square, {-1. / 3628800, 1. / 40320, -1. / 720, 1. / 24, -1. / 2, 1});
  const Term size = sine.unless((quadrant & 1).is(1), cosine);
  return angle.like(notANumber)
      .unless(angle.below(infinity), size.unless((quadrant & 2).is(2), -size));
}

Term sine(Term x) {
  const Term ofSize = shiftedSine(x.abs(), 0);
  return ofSize.unless(x.hasSignBit(), -ofSize);
}

/// For a positive, finite x = m · 2ᵉ: e ln 2 + 2 atanh s, where s = (m − 1) / (m + 1).
Wide logarithm(Term x, Arithmetic arithmetic) {
  constexpr auto rootHalf = std::bit_cast<int32_t>(std::numbers::sqrt2_v<float> / 2);
  const Term isTiny = x.below(std::numeric_limits<float>::min());
  const Term bits = x.unless(isTiny, x * 0x1p24).bits() - rootHalf;
  const Term scaled = bits.apply<arith::ShRSIOp>(23).to<arith::SIToFPOp>(x.element());
  const Term e = scaled.unless(isTiny, scaled - 24), m = ((bits & 0x7fffff) + rootHalf).asFloat();

  const Wide divisor = exactSum(m.like(1), m);
  const Term s = (m - 1) / divisor.high, square = s * s;
  const Term sLow = (residual(m - 1, s, divisor.high, arithmetic) - s * divisor.low) / divisor.high;
  const Term series = s * square * polynomial(square, {2. / 11, 2. / 9, 2. / 7, 2. / 5, 2. / 3});
  const Wide head = exactSum(e * ln2High, s * 2);
  return exactSum(head.high, e.fma(ln2Low, sLow.fma(square.fma(2, 2), head.low)) + series);
}

/// For |x| < 128.
Term exponential(Wide x) {
  const Term n = x.high.fma(std::numbers::log2e, 0.5).floor();
  const Wide rest = exactSum(n.fma(-ln2High, x.high), n.fma(-ln2Low, x.low));
  const Term t = rest.high;
  const Term series =
      t * t * polynomial(t, {1. / 40320, 1. / 5040, 1. / 720, 1. / 120, 1. / 24, 1. / 6, 1. / 2});
  const Wide head = exactSum(t.like(1), t);
  // 2ⁿ may not be a float, but its halves are.
  auto powerOfTwo = [](Term exponent) {
    return ((exponent + 127).to<arith::FPToSIOp>(exponent.b->getI32Type()) << 23).asFloat();
  };
  const Term half = (n * 0.5).floor();
  return (head.high + (rest.low.fma(head.high, head.low) + series)) * powerOfTwo(half) *
         powerOfTwo(n - half);
}

/// With the special cases of C's `powf`.
Term power(Term x, Term y, Arithmetic arithmetic) {
  const Term size = x.abs();
  const Wide log = logarithm(size, arithmetic);
  const Term product =
      y * size.unless(size.below(infinity), log.high).unless(size.is(0), -infinity);
  const Wide exponent = {product, y.fma(log.low, -residual(product, y, log.high, arithmetic))};
  const Term extreme = (product * infinity).unless(product.below(0), 0);
  const Term ofSize =
      extreme.unless(product.abs().below(128), exponential(exponent)).unless(size.is(1), 1);

  const Term isOdd = (y - (y * 0.5).floor() * 2).is(1);
  const Term isComplex = x.below(0) & size.below(infinity) & y.floor().isNot(y);
  return ofSize.unless(x.hasSignBit() & isOdd, -ofSize)
      .unless(isComplex, notANumber)
      .unless(y.is(0), 1)
      .unless(y.is(2), x * x);
}

/// erf x = 1 − (1 + d)⁻⁸, with d a minimax polynomial in |x|. The power is kept less its leading
/// one, so that nothing cancels near zero. From 4 on, the quotient is exactly one.
Term errorFunction(Term x) {
  const Term size = x.abs().unless(x.like(4).below(x.abs()), 4);
  Term excess = size * polynomial(size, {4.66973279e-06, -3.26979102e-06, 3.16581572e-05,
                                         0.000262856658, 0.00132815388, 0.00337401219, 0.0245421994,
                                         0.0895244107, 0.141047403});
  for (int squarings = 0; squarings < 3; ++squarings)
    excess = excess.fma(excess, excess + excess);
  return ((excess / (excess + 1)).bits() | (x.bits() & 0x80000000)).asFloat();
}

} // namespace

static void expandByHand(Operation *op, Arithmetic arithmetic) {
  TargetBuilder b(op->getLoc(), op);
  const Term x = {&b, op->getOperand(0)};
  const Term result = isa<math::SinOp>(op)   ? sine(x)
                      : isa<math::CosOp>(op) ? shiftedSine(x.abs(), 1)
                      : isa<math::ErfOp>(op) ? errorFunction(x)
                                             : power(x, {&b, op->getOperand(1)}, arithmetic);
  replace(op, result.value);
}

/// A walk does not visit the ops that this puts before its own.
static void refine(Operation *op) {
  TargetBuilder b(op->getLoc(), op);
  if (isa<arith::DivFOp>(op))
    replace(op, refinedQuotient({&b, op->getOperand(0)}, {&b, op->getOperand(1)}).value);
  else if (isa<math::SqrtOp>(op))
    replace(op, refinedRoot({&b, op->getOperand(0)}).value);
}

static void splitFma(math::FmaOp fma) {
  TargetBuilder b(fma.getLoc(), fma);
  Value product = arith::MulFOp::create(b, fma.getA(), fma.getB());
  replace(fma, arith::AddFOp::create(b, product, fma.getC()).getResult());
}

LogicalResult expandMath(ModuleOp module, Arithmetic arithmetic) {
  SmallVector<Operation *> polynomials;
  module.walk([&](Operation *op) {
    if (isa<math::ExpOp, math::ExpM1Op, math::LogOp, math::Log1pOp, math::TanhOp>(op))
      polynomials.push_back(op);
    else if (isa<math::SinOp, math::CosOp, math::ErfOp, math::PowFOp>(op))
      expandByHand(op, arithmetic);
  });
  RewritePatternSet patterns(module.getContext());
  populateMathPolynomialApproximationPatterns(patterns, [](StringRef) { return true; });
  const auto config =
      GreedyRewriteConfig().enableFolding(false).enableConstantCSE(false).setStrictness(
          GreedyRewriteStrictness::ExistingAndNewOps);
  if (failed(applyOpPatternsGreedily(polynomials, std::move(patterns), config)))
    return failure();
  if (arithmetic == Arithmetic::Unfused)
    module.walk(splitFma);
  if (arithmetic == Arithmetic::Loose)
    module.walk(refine);
  return success();
}

} // namespace tinyc::compiler

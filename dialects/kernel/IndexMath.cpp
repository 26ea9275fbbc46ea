#include "dialects/kernel/IndexMath.h"

#include "llvm/Support/MathExtras.h"

#include <numeric>

using namespace mlir;
using namespace mlir::kernel;
using llvm::divideFloorSigned;

/// Stands for "unbounded". No tensor is this large, and sums of a few do not overflow.
static constexpr int64_t huge = int64_t{1} << 56;

static AffineExpr dividendOf(AffineExpr expr) { return cast<AffineBinaryOpExpr>(expr).getLHS(); }

/// The constant on the right of a product, quotient or remainder.
static int64_t constantOf(AffineExpr expr) {
  return cast<AffineConstantExpr>(cast<AffineBinaryOpExpr>(expr).getRHS()).getValue();
}

LinearForm::LinearForm(AffineExpr expr) {
  switch (expr.getKind()) {
  case AffineExprKind::Constant:
    constant = cast<AffineConstantExpr>(expr).getValue();
    break;
  case AffineExprKind::Add:
    add(LinearForm(cast<AffineBinaryOpExpr>(expr).getLHS()), 1);
    add(LinearForm(cast<AffineBinaryOpExpr>(expr).getRHS()), 1);
    break;
  case AffineExprKind::Mul:
    add(LinearForm(cast<AffineBinaryOpExpr>(expr).getLHS()), constantOf(expr));
    break;
  default:
    add(expr, 1);
  }
}

void LinearForm::add(AffineExpr atom, int64_t factor) {
  auto *term = llvm::find_if(terms, [&](const Term &other) { return other.atom == atom; });
  if (term == terms.end())
    term = &terms.emplace_back(Term{atom, 0});
  term->factor += factor;
  if (term->factor == 0)
    terms.erase(term);
}

void LinearForm::add(const LinearForm &other, int64_t factor) {
  constant += other.constant * factor;
  for (const Term &term : other.terms)
    add(term.atom, term.factor * factor);
}

AffineExpr LinearForm::toExpr(MLIRContext *context) const {
  // Loops come first and in order, so that equal forms give one expression.
  auto rank = [](const Term &term) { return term.isLoop() ? term.loop() : UINT_MAX; };
  auto sorted = terms;
  llvm::stable_sort(sorted, [&](const Term &a, const Term &b) { return rank(a) < rank(b); });
  AffineExpr sum = getAffineConstantExpr(0, context);
  for (const Term &term : sorted)
    sum = sum + term.atom * term.factor;
  return sum + constant;
}

std::optional<int64_t> LinearForm::slope(unsigned loop) const {
  int64_t factor = 0;
  for (const Term &term : terms) {
    if (!term.atom.isFunctionOfDim(loop))
      continue;
    if (!term.isLoop())
      return std::nullopt;
    factor = term.factor;
  }
  return factor;
}

static Interval rangeOfAtom(AffineExpr atom, ArrayRef<int64_t> extents) {
  if (auto loop = dyn_cast<AffineDimExpr>(atom))
    return {0, extents[loop.getPosition()] - 1};
  if (isa<AffineSymbolExpr>(atom))
    return {0, huge};
  int64_t divisor = constantOf(atom);
  if (atom.getKind() == AffineExprKind::Mod)
    return {0, divisor - 1};
  Interval range = rangeOf(dividendOf(atom), extents);
  return {range.low <= -huge ? -huge : divideFloorSigned(range.low, divisor),
          range.high >= huge ? huge : divideFloorSigned(range.high, divisor)};
}

static Interval rangeOfForm(const LinearForm &form, ArrayRef<int64_t> extents) {
  Interval sum{form.constant, form.constant};
  for (auto [atom, factor] : form.terms) {
    Interval range = rangeOfAtom(atom, extents);
    auto scale = [&, factor = factor](int64_t end) {
      return std::abs(end) >= huge ? (factor > 0 ? 2 : -2) * std::clamp(end, -huge, huge)
                                   : end * factor;
    };
    sum.low += std::min(scale(range.low), scale(range.high));
    sum.high += std::max(scale(range.low), scale(range.high));
  }
  return sum;
}

Interval kernel::rangeOf(AffineExpr expr, ArrayRef<int64_t> extents) {
  return rangeOfForm(LinearForm(expr), extents);
}

namespace {

class Simplifier {
public:
  Simplifier(ArrayRef<int64_t> extents, MLIRContext *context)
      : extents(extents), context(context) {}

  LinearForm simplify(AffineExpr expr) {
    LinearForm form(expr), result;
    result.constant = form.constant;
    for (auto [atom, factor] : form.terms) {
      if (isa<AffineBinaryOpExpr>(atom)) {
        Division division = divide(simplify(dividendOf(atom)), constantOf(atom));
        bool isMod = atom.getKind() == AffineExprKind::Mod;
        result.add(isMod ? division.remainder : division.quotient, factor);
      } else if (rangeOfAtom(atom, extents).high > 0) {
        result.add(atom, factor);
      }
    }
    while (recombine(result))
      ;
    return result;
  }

private:
  struct Division {
    LinearForm quotient, remainder;
  };

  /// Moves the multiples of `divisor` to the quotient, and with them all that the range allows.
  /// The result is a true division if the remainder's range is within [0, divisor).
  Division takeMultiples(const LinearForm &form, int64_t divisor) {
    Division division;
    for (auto [atom, factor] : form.terms) {
      if (factor % divisor == 0)
        division.quotient.add(atom, factor / divisor);
      else
        division.remainder.add(atom, factor);
    }
    division.remainder.constant = form.constant;
    int64_t low = rangeOfForm(division.remainder, extents).low;
    division.quotient.constant = divideFloorSigned(low > -huge ? low : form.constant, divisor);
    division.remainder.constant -= division.quotient.constant * divisor;
    return division;
  }

  bool isBelow(const LinearForm &form, int64_t limit) {
    Interval range = rangeOfForm(form, extents);
    return range.low >= 0 && range.high < limit;
  }

  Division divide(const LinearForm &form, int64_t divisor) {
    Division division = takeMultiples(form, divisor);
    if (isBelow(division.remainder, divisor))
      return division;
    LinearForm rest = std::exchange(division.remainder, {});

    // (g·a + b) / (g·c) = a / c, where b is in [0, g).
    for (const LinearForm::Term &term : rest.terms) {
      int64_t common = std::gcd(term.factor, divisor);
      Division coarse = takeMultiples(rest, common);
      if (common == 1 || !isBelow(coarse.remainder, common))
        continue;
      Division fine = divide(coarse.quotient, divisor / common);
      division.quotient.add(fine.quotient, 1);
      division.remainder = coarse.remainder;
      division.remainder.add(fine.remainder, common);
      return division;
    }

    AffineExpr dividend = rest.toExpr(context);
    bool isQuotient = dividend.getKind() == AffineExprKind::FloorDiv;
    AffineExpr quotient = isQuotient ? dividendOf(dividend).floorDiv(constantOf(dividend) * divisor)
                                     : dividend.floorDiv(divisor);
    division.quotient.add(LinearForm(quotient), 1);
    division.remainder = LinearForm(dividend % divisor);
    return division;
  }

  /// c·(x / c) + x % c = x, once.
  bool recombine(LinearForm &form) {
    for (auto [atom, factor] : form.terms) {
      if (atom.getKind() != AffineExprKind::Mod)
        continue;
      int64_t divisor = constantOf(atom);
      LinearForm dividend(dividendOf(atom)), candidate = form;
      Division division = divide(dividend, divisor);
      candidate.add(division.quotient, -factor * divisor);
      candidate.add(division.remainder, -factor);
      if (candidate.terms.size() + 2 > form.terms.size())
        continue;
      candidate.add(dividend, factor);
      form = candidate;
      return true;
    }
    return false;
  }

  ArrayRef<int64_t> extents;
  MLIRContext *context;
};

} // namespace

AffineExpr kernel::simplify(AffineExpr expr, ArrayRef<int64_t> extents) {
  return Simplifier(extents, expr.getContext()).simplify(expr).toExpr(expr.getContext());
}

AffineMap kernel::simplify(AffineMap map, ArrayRef<int64_t> extents) {
  auto results = llvm::map_to_vector(map.getResults(),
                                     [&](AffineExpr expr) { return simplify(expr, extents); });
  return AffineMap::get(map.getNumDims(), map.getNumSymbols(), results, map.getContext());
}

AffineExpr kernel::linearize(ArrayRef<AffineExpr> subscripts, ArrayRef<int64_t> strides,
                             ArrayRef<int64_t> extents, MLIRContext *context) {
  LinearForm sum;
  for (auto [subscript, stride] : llvm::zip_equal(subscripts, strides))
    sum.add(LinearForm(subscript), stride);
  return simplify(sum.toExpr(context), extents);
}

SmallVector<AffineExpr> kernel::delinearize(AffineExpr place, ArrayRef<int64_t> shape) {
  SmallVector<AffineExpr> subscripts(shape.size());
  int64_t stride = 1;
  for (size_t axis = shape.size(); axis-- > 0; stride *= shape[axis])
    subscripts[axis] = axis == 0 ? place.floorDiv(stride) : place.floorDiv(stride) % shape[axis];
  return subscripts;
}

#include "compiler/lower/Scalars.h"

using namespace mlir::tiny;

namespace tinyc::compiler {

Value lowerUnary(BodyBuilder &b, UnaryKind kind, Value x) {
  Type type = x.getType();
  auto number = [&](double value) { return b.constant(type, value); };
  auto is = [&](Predicate predicate) { return lowerCompare(b, predicate, x, number(0)); };
  auto reciprocal = [&](Value divisor) { return arith::DivFOp::create(b, number(1), divisor); };
  switch (kind) {
  case UnaryKind::Neg:
    return type.isF32() ? arith::NegFOp::create(b, x)
                        : lowerBinary(b, BinaryKind::Sub, number(0), x);
  case UnaryKind::Abs:
    return type.isF32() ? math::AbsFOp::create(b, x)
                        : b.choose(is(Predicate::Lt), lowerUnary(b, UnaryKind::Neg, x), x);
  case UnaryKind::Sign:
    return b.choose(is(Predicate::Gt), number(1),
                    b.choose(is(Predicate::Lt), number(-1), number(0)));
  case UnaryKind::Relu:
    return b.choose(is(Predicate::Lt), number(0), x);
  case UnaryKind::Floor:
    return math::FloorOp::create(b, x);
  case UnaryKind::Sqrt:
    return math::SqrtOp::create(b, x);
  case UnaryKind::Rsqrt:
    return reciprocal(math::SqrtOp::create(b, x));
  case UnaryKind::Exp:
    return math::ExpOp::create(b, x);
  case UnaryKind::Expm1:
    return math::ExpM1Op::create(b, x);
  case UnaryKind::Log:
    return math::LogOp::create(b, x);
  case UnaryKind::Log1p:
    return math::Log1pOp::create(b, x);
  case UnaryKind::Sin:
    return math::SinOp::create(b, x);
  case UnaryKind::Cos:
    return math::CosOp::create(b, x);
  case UnaryKind::Tanh:
    return math::TanhOp::create(b, x);
  case UnaryKind::Sigmoid:
    return reciprocal(
        arith::AddFOp::create(b, number(1), math::ExpOp::create(b, arith::NegFOp::create(b, x))));
  case UnaryKind::Erf:
    return math::ErfOp::create(b, x);
  }
  llvm_unreachable("unknown unary op");
}

/// No division may trap, even of the junk that a masked load gives.
static Value divideIntegers(BodyBuilder &b, Value lhs, Value rhs) {
  Type type = lhs.getType();
  auto equals = [&](double number) {
    return lowerCompare(b, Predicate::Eq, rhs, b.constant(type, number));
  };
  Value divisor = b.choose(equals(0), b.constant(type, 1), rhs);
  if (!isSigned(type))
    return arith::DivUIOp::create(b, lhs, divisor);
  Value quotient =
      arith::DivSIOp::create(b, lhs, b.choose(equals(-1), b.constant(type, 1), divisor));
  return b.choose(equals(-1), lowerUnary(b, UnaryKind::Neg, lhs), quotient);
}

Value lowerBinary(BodyBuilder &b, BinaryKind kind, Value lhs, Value rhs) {
  const bool isFloat = lhs.getType().isF32();
  switch (kind) {
  case BinaryKind::Add:
    return b.combine(kernel::Combiner::Sum, lhs, rhs);
  case BinaryKind::Max:
    return b.combine(kernel::Combiner::Max, lhs, rhs);
  case BinaryKind::Min:
    return b.combine(kernel::Combiner::Min, lhs, rhs);
  case BinaryKind::Xor:
    return arith::XOrIOp::create(b, lhs, rhs);
  case BinaryKind::Sub:
    return isFloat ? Value(arith::SubFOp::create(b, lhs, rhs)) : arith::SubIOp::create(b, lhs, rhs);
  case BinaryKind::Mul:
    return isFloat ? Value(arith::MulFOp::create(b, lhs, rhs)) : arith::MulIOp::create(b, lhs, rhs);
  case BinaryKind::Div:
    return isFloat ? arith::DivFOp::create(b, lhs, rhs) : divideIntegers(b, lhs, rhs);
  case BinaryKind::Pow:
    return math::PowFOp::create(b, lhs, rhs);
  }
  llvm_unreachable("unknown binary op");
}

Value lowerCompare(BodyBuilder &b, Predicate predicate, Value lhs, Value rhs) {
  using F = arith::CmpFPredicate;
  using I = arith::CmpIPredicate;
  static constexpr F floats[] = {F::OEQ, F::UNE, F::OLT, F::OLE, F::OGT, F::OGE};
  static constexpr I signeds[] = {I::eq, I::ne, I::slt, I::sle, I::sgt, I::sge};
  static constexpr I unsigneds[] = {I::eq, I::ne, I::ult, I::ule, I::ugt, I::uge};
  const auto index = llvm::to_underlying(predicate);
  if (lhs.getType().isF32())
    return arith::CmpFOp::create(b, floats[index], lhs, rhs);
  return arith::CmpIOp::create(b, (isSigned(lhs.getType()) ? signeds : unsigneds)[index], lhs, rhs);
}

/// Out of range, and for NaN, this gives the lowest integer, as x86 and so PyTorch do.
static Value truncateFloat(BodyBuilder &b, Value x, Type type) {
  const double limit = std::ldexp(1, static_cast<int>(type.getIntOrFloatBitWidth()) - 1);
  Value fits =
      lowerCompare(b, Predicate::Lt, math::AbsFOp::create(b, x), b.constant(x.getType(), limit));
  return arith::FPToSIOp::create(b, type, b.choose(fits, x, b.constant(x.getType(), -limit)));
}

Value lowerCast(BodyBuilder &b, Value x, Type type) {
  Type from = x.getType();
  if (from == type)
    return x;
  if (type.isInteger(1))
    return lowerCompare(b, Predicate::Ne, x, b.constant(from, 0));
  if (from.isF32())
    return lowerCast(b, truncateFloat(b, x, isSigned(type) ? type : b.getI32Type()), type);
  if (type.isF32())
    return arith::SIToFPOp::create(b, type, isSigned(from) ? x : lowerCast(b, x, b.getI32Type()));
  if (type.getIntOrFloatBitWidth() < from.getIntOrFloatBitWidth())
    return arith::TruncIOp::create(b, type, x);
  return isSigned(from) ? Value(arith::ExtSIOp::create(b, type, x))
                        : arith::ExtUIOp::create(b, type, x);
}

} // namespace tinyc::compiler

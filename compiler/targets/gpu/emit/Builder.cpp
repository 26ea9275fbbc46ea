#include "compiler/targets/gpu/emit/Builder.h"

using namespace mlir::kernel;

namespace tinyc::compiler::gpu {

Value Builder::resize(Value value, Type type) {
  if (value.getType() == type)
    return value;
  if (value.getType().getIntOrFloatBitWidth() < type.getIntOrFloatBitWidth())
    return createOrFold<arith::ExtSIOp>(type, value);
  return createOrFold<arith::TruncIOp>(type, value);
}

Value Builder::pack(ArrayRef<Value> scalars) {
  if (scalars.size() == 1)
    return scalars.front();
  return vector::FromElementsOp::create(
      *this, VectorType::get(std::ssize(scalars), scalars.front().getType()), scalars);
}

Values Builder::unpack(Value value) {
  auto type = dyn_cast<VectorType>(value.getType());
  if (!type)
    return {value};
  return llvm::map_to_vector(llvm::seq(type.getNumElements()), [&](int64_t lane) -> Value {
    return vector::ExtractOp::create(*this, value, lane);
  });
}

AffineExpr Builder::counter(Value value, int64_t extent) {
  counters.push_back(value);
  extents.push_back(extent);
  return getAffineDimExpr(counters.size() - 1);
}

AffineExpr Builder::symbol(Value value) {
  if (!llvm::is_contained(symbols, value))
    symbols.push_back(value);
  return getAffineSymbolExpr(llvm::find(symbols, value) - symbols.begin());
}

Type Builder::typeOf(AffineExpr expr) {
  const auto [low, high] = rangeOf(expr, extents);
  return low >= INT32_MIN && high <= INT32_MAX ? getI32Type() : getI64Type();
}

Value Builder::evaluate(AffineExpr expr) { return emit(simplify(expr)); }

Value Builder::emit(AffineExpr expr) {
  Type type = typeOf(expr);
  if (auto constant = dyn_cast<AffineConstantExpr>(expr))
    return integer(type, constant.getValue());
  if (auto counter = dyn_cast<AffineDimExpr>(expr))
    return resize(counters[counter.getPosition()], type);
  if (auto symbol = dyn_cast<AffineSymbolExpr>(expr))
    return symbols[symbol.getPosition()];

  auto binary = cast<AffineBinaryOpExpr>(expr);
  Value lhs = emit(binary.getLHS());
  if (expr.getKind() == AffineExprKind::Add || expr.getKind() == AffineExprKind::Mul) {
    lhs = resize(lhs, type);
    Value rhs = resize(emit(binary.getRHS()), type);
    return expr.getKind() == AffineExprKind::Add ? Value(arith::AddIOp::create(*this, lhs, rhs))
                                                 : arith::MulIOp::create(*this, lhs, rhs);
  }
  const int64_t divisor = cast<AffineConstantExpr>(binary.getRHS()).getValue();
  if (divisor > INT32_MAX)
    lhs = resize(lhs, getI64Type());
  const bool isRemainder = expr.getKind() == AffineExprKind::Mod;
  if (isRemainder && llvm::isPowerOf2_64(divisor))
    return resize(arith::AndIOp::create(*this, lhs, integer(lhs.getType(), divisor - 1)), type);
  Value quotient = floorDivide(lhs, divisor, rangeOf(binary.getLHS(), extents).low < 0);
  if (!isRemainder)
    return resize(quotient, type);
  Value multiple = arith::MulIOp::create(*this, quotient, integer(lhs.getType(), divisor));
  return resize(arith::SubIOp::create(*this, lhs, multiple), type);
}

Value Builder::within(AffineExpr expr, int64_t limit) {
  expr = simplify(expr);
  if (const auto [low, high] = rangeOf(expr, extents); low >= 0 && high < limit)
    return {};
  Value value = limit > INT32_MAX ? resize(emit(expr), getI64Type()) : emit(expr);
  return createOrFold<arith::CmpIOp>(arith::CmpIPredicate::ult, value,
                                     integer(value.getType(), limit));
}

AffineExpr Builder::clamp(AffineExpr expr, int64_t limit) {
  expr = simplify(expr);
  if (rangeOf(expr, extents).high < limit)
    return expr;
  Value value = emit(expr);
  return counter(createOrFold<arith::MinSIOp>(value, integer(value.getType(), limit - 1)), limit);
}

Values Builder::loop(int64_t count, ValueRange carried,
                     function_ref<Values(AffineExpr, Values)> body) {
  if (count == 1)
    return body(index(0), carried);
  return count > 1 ? loop(index(0), index(count), count, carried, body) : Values(carried);
}

Values Builder::loop(AffineExpr begin, AffineExpr end, int64_t limit, ValueRange carried,
                     function_ref<Values(AffineExpr, Values)> body) {
  Value first = evaluate(begin, getI32Type()), last = evaluate(end, getI32Type()), step = i32(1);
  return forLoop(first, last, step, carried, [&](Value value, Values values) {
    return body(counter(value, limit), std::move(values));
  });
}

} // namespace tinyc::compiler::gpu

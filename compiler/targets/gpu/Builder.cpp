#include "compiler/targets/gpu/Builder.h"

using namespace mlir::kernel;

namespace tinyc::compiler::gpu {

Value Builder::integer(Type type, int64_t number) {
  const APInt bits = APInt(64, number).zextOrTrunc(type.getIntOrFloatBitWidth());
  return arith::ConstantOp::create(*this, getIntegerAttr(type, bits));
}

Value Builder::number(Type type, double number) {
  return arith::ConstantOp::create(*this, tiny::elementAttr(type, number));
}

Value Builder::resize(Value value, Type type) {
  if (value.getType() == type)
    return value;
  if (value.getType().getIntOrFloatBitWidth() < type.getIntOrFloatBitWidth())
    return createOrFold<arith::ExtSIOp>(type, value);
  return createOrFold<arith::TruncIOp>(type, value);
}

Value Builder::both(Value first, Value second) {
  if (!first || !second)
    return first ? first : second;
  return createOrFold<arith::AndIOp>(first, second);
}

Value Builder::select(Value mask, Value chosen, Value otherwise) {
  return mask ? createOrFold<arith::SelectOp>(mask, chosen, otherwise) : chosen;
}

Value Builder::combine(Combiner combiner, Value lhs, Value rhs) {
  Type type = lhs.getType();
  if (combiner == Combiner::Sum)
    return type.isF32() ? Value(arith::AddFOp::create(*this, lhs, rhs))
                        : arith::AddIOp::create(*this, lhs, rhs);
  const bool isMax = combiner == Combiner::Max;
  if (type.isF32()) {
    // A GPU's own maximum drops NaN.
    using enum arith::CmpFPredicate;
    Value wins = arith::CmpFOp::create(*this, isMax ? OGT : OLT, lhs, rhs);
    Value isNan = arith::CmpFOp::create(*this, UNO, lhs, lhs);
    return select(arith::OrIOp::create(*this, wins, isNan), lhs, rhs);
  }
  using enum arith::CmpIPredicate;
  Value isGreater =
      arith::CmpIOp::create(*this, type.getIntOrFloatBitWidth() > 8 ? sgt : ugt, lhs, rhs);
  return isMax ? select(isGreater, lhs, rhs) : select(isGreater, rhs, lhs);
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

//===-- Indices ---------------------------------------------------------------------------===//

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

Value Builder::floorDivide(Value dividend, int64_t divisor, bool mayBeNegative) {
  Type type = dividend.getType();
  if (llvm::isPowerOf2_64(divisor))
    return arith::ShRSIOp::create(*this, dividend, integer(type, llvm::Log2_64(divisor)));
  if (!mayBeNegative)
    return arith::DivUIOp::create(*this, dividend, integer(type, divisor));
  // floor(x / d) = ~(~x / d) for a negative x.
  Value sign =
      arith::ShRSIOp::create(*this, dividend, integer(type, type.getIntOrFloatBitWidth() - 1));
  Value magnitude = arith::XOrIOp::create(*this, dividend, sign);
  return arith::XOrIOp::create(*this, sign, floorDivide(magnitude, divisor, false));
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

//===-- Control ---------------------------------------------------------------------------===//

Values Builder::loop(int64_t count, ValueRange carried,
                     function_ref<Values(AffineExpr, Values)> body) {
  if (count == 1)
    return body(index(0), carried);
  Value begin = i32(0), end = i32(count), step = i32(1);
  auto op = scf::ForOp::create(*this, begin, end, step, carried,
                               [](OpBuilder &, Location, Value, ValueRange) {});
  const InsertionGuard guard(*this);
  setInsertionPointToStart(op.getBody());
  const Values next =
      body(counter(op.getInductionVar(), count), llvm::to_vector_of<Value>(op.getRegionIterArgs()));
  scf::YieldOp::create(*this, next);
  return op.getResults();
}

Values Builder::choose(Value condition, TypeRange types, function_ref<Values()> chosen,
                       function_ref<Values()> otherwise) {
  if (!condition || matchPattern(condition, m_Constant()))
    return !condition || matchPattern(condition, m_One()) ? chosen() : otherwise();
  auto op = scf::IfOp::create(*this, types, condition, /*addThenBlock=*/true,
                              /*addElseBlock=*/true);
  const InsertionGuard guard(*this);
  for (auto [block, body] : {std::pair(op.thenBlock(), chosen), {op.elseBlock(), otherwise}}) {
    setInsertionPointToStart(block);
    const Values results = body();
    scf::YieldOp::create(*this, results);
  }
  return op.getResults();
}

Values Builder::when(Value mask, ValueRange otherwise, function_ref<Values()> body) {
  return choose(mask, otherwise.getTypes(), body, [&] { return Values(otherwise); });
}

void Builder::when(Value mask, function_ref<void()> body) {
  when(mask, {}, [&] {
    body();
    return Values();
  });
}

} // namespace tinyc::compiler::gpu

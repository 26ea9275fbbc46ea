#include "compiler/targets/common/TargetBuilder.h"

#include "compiler/targets/common/Shuffle.h"

using mlir::kernel::Combiner;

namespace tinyc::compiler {

Type TargetBuilder::inMemory(Type element) {
  if (element.isBF16())
    return IntegerType::get(element.getContext(), 16);
  return element.isInteger(1) ? IntegerType::get(element.getContext(), 8) : element;
}

Type TargetBuilder::withLanes(Type element, int64_t lanes) {
  return lanes == 1 ? element : VectorType::get(lanes, element);
}

int64_t TargetBuilder::lanesOf(Value value) {
  auto vector = dyn_cast<VectorType>(value.getType());
  return vector ? vector.getNumElements() : 1;
}

unsigned TargetBuilder::bytesOf(Type type) {
  auto vector = dyn_cast<VectorType>(type);
  return inMemory(getElementTypeOrSelf(type)).getIntOrFloatBitWidth() / 8 *
         (vector ? vector.getNumElements() : 1);
}

//===-- Arithmetic ------------------------------------------------------------------------===//

Value TargetBuilder::integer(Type type, int64_t number) {
  const APInt bits = APInt(64, number).zextOrTrunc(type.getIntOrFloatBitWidth());
  return arith::ConstantOp::create(*this, getIntegerAttr(type, bits));
}

Value TargetBuilder::splat(Type type, double number) {
  TypedAttr element = tiny::elementAttr(getElementTypeOrSelf(type), number);
  auto vector = dyn_cast<VectorType>(type);
  return arith::ConstantOp::create(*this,
                                   vector ? DenseElementsAttr::get(vector, element) : element);
}

Value TargetBuilder::broadcast(Value value, int64_t lanes) {
  if (lanesOf(value) >= lanes)
    return value;
  return createOrFold<vector::BroadcastOp>(VectorType::get(lanes, value.getType()), value);
}

void TargetBuilder::matchLanes(MutableArrayRef<Value> values) {
  int64_t lanes = 1;
  for (Value value : values)
    lanes = std::max(lanes, lanesOf(value));
  for (Value &value : values)
    value = broadcast(value, lanes);
}

Value TargetBuilder::compare(arith::CmpIPredicate predicate, Value lhs, Value rhs) {
  Value operands[] = {lhs, rhs};
  matchLanes(operands);
  return createOrFold<arith::CmpIOp>(predicate, operands[0], operands[1]);
}

Value TargetBuilder::both(Value first, Value second) {
  if (!first || !second)
    return first ? first : second;
  return binary<arith::AndIOp>(first, second);
}

Value TargetBuilder::select(Value mask, Value chosen, Value otherwise) {
  if (!mask)
    return chosen;
  Value operands[] = {mask, chosen, otherwise};
  matchLanes(operands);
  return createOrFold<arith::SelectOp>(operands[0], operands[1], operands[2]);
}

Value TargetBuilder::floorDivide(Value dividend, int64_t divisor, bool mayBeNegative) {
  Type type = getElementTypeOrSelf(dividend);
  if (llvm::isPowerOf2_64(divisor))
    return binary<arith::ShRSIOp>(dividend, integer(type, llvm::Log2_64(divisor)));
  if (!mayBeNegative)
    return binary<arith::DivUIOp>(dividend, integer(type, divisor));
  // floor(x / d) = ~(~x / d) for a negative x.
  Value sign = binary<arith::ShRSIOp>(dividend, integer(type, type.getIntOrFloatBitWidth() - 1));
  Value magnitude = binary<arith::XOrIOp>(dividend, sign);
  return binary<arith::XOrIOp>(sign, floorDivide(magnitude, divisor, /*mayBeNegative=*/false));
}

Value TargetBuilder::combine(Combiner combiner, Value lhs, Value rhs) {
  Type element = getElementTypeOrSelf(lhs);
  if (combiner == Combiner::Sum)
    return element.isF32() ? binary<arith::AddFOp>(lhs, rhs) : binary<arith::AddIOp>(lhs, rhs);
  if (combiner == Combiner::Prod)
    return element.isF32() ? binary<arith::MulFOp>(lhs, rhs) : binary<arith::MulIOp>(lhs, rhs);
  const bool isMax = combiner == Combiner::Max;
  if (element.isF32()) {
    // A processor's own maximum drops NaN. LLVM's also orders the zeros, at three times the cost.
    using enum arith::CmpFPredicate;
    Value operands[] = {lhs, rhs};
    matchLanes(operands);
    auto [a, b] = operands;
    return select(arith::CmpFOp::create(*this, UNO, a, a), a,
                  select(arith::CmpFOp::create(*this, isMax ? OGT : OLT, a, b), a, b));
  }
  if (tiny::isSigned(element))
    return isMax ? binary<arith::MaxSIOp>(lhs, rhs) : binary<arith::MinSIOp>(lhs, rhs);
  return isMax ? binary<arith::MaxUIOp>(lhs, rhs) : binary<arith::MinUIOp>(lhs, rhs);
}

Value TargetBuilder::widen(Value bits) {
  const int64_t lanes = lanesOf(bits);
  Value wide = arith::ExtUIOp::create(*this, withLanes(getI32Type(), lanes), bits);
  return arith::BitcastOp::create(*this, withLanes(getF32Type(), lanes),
                                  binary<arith::ShLIOp>(wide, integer(getI32Type(), 16)));
}

Value TargetBuilder::narrow(Value value) {
  const int64_t lanes = lanesOf(value);
  Type word = withLanes(getI32Type(), lanes);
  auto upperHalf = [&](Value x) { return binary<arith::ShRUIOp>(x, splat(word, 16)); };
  Value bits = arith::BitcastOp::create(*this, word, value);
  Value isOdd = binary<arith::AndIOp>(upperHalf(bits), splat(word, 1));
  bits = binary<arith::AddIOp>(binary<arith::AddIOp>(bits, splat(word, 0x7fff)), isOdd);
  // The carry could turn a NaN into a number.
  Value isNan = arith::CmpFOp::create(*this, arith::CmpFPredicate::UNO, value, value);
  bits = binary<arith::OrIOp>(bits, arith::ExtSIOp::create(*this, word, isNan));
  return arith::TruncIOp::create(*this, withLanes(getI16Type(), lanes), upperHalf(bits));
}

Value TargetBuilder::apply(Operation *op, MutableArrayRef<Value> inputs) {
  if (isa<kernel::ShuffleOp>(op))
    return emitShuffle(*this, inputs[0], inputs[1], inputs[2]);
  if (isa<arith::MaximumFOp, arith::MinimumFOp>(op))
    return combine(isa<arith::MaximumFOp>(op) ? Combiner::Max : Combiner::Min, inputs[0],
                   inputs[1]);
  matchLanes(inputs);
  Operation *twin = insert(op->clone());
  twin->setLoc(getLoc());
  twin->setOperands(inputs);
  Value result = twin->getResult(0);
  result.setType(withLanes(result.getType(), inputs.empty() ? 1 : lanesOf(inputs.front())));
  return result;
}

//===-- Control ---------------------------------------------------------------------------===//

Values TargetBuilder::choose(Value mask, TypeRange types, function_ref<Values()> chosen,
                             function_ref<Values()> otherwise) {
  if (!mask || matchPattern(mask, m_Constant()))
    return !mask || matchPattern(mask, m_One()) ? chosen() : otherwise();
  auto op = scf::IfOp::create(*this, types, mask, /*addThenBlock=*/true,
                              /*addElseBlock=*/true);
  const InsertionGuard guard(*this);
  for (auto [block, body] : {std::pair(op.thenBlock(), chosen), {op.elseBlock(), otherwise}}) {
    setInsertionPointToStart(block);
    const Values results = body();
    scf::YieldOp::create(*this, results);
  }
  return op.getResults();
}

Values TargetBuilder::when(Value mask, ValueRange otherwise, function_ref<Values()> body) {
  return choose(mask, otherwise.getTypes(), body, [&] { return Values(otherwise); });
}

void TargetBuilder::when(Value mask, function_ref<void()> body) {
  when(mask, {}, [&] {
    body();
    return Values();
  });
}

Values TargetBuilder::forLoop(Value begin, Value end, Value step, ValueRange carried,
                              function_ref<Values(Value, Values)> body) {
  auto op = scf::ForOp::create(*this, begin, end, step, carried,
                               [](OpBuilder &, Location, Value, ValueRange) {});
  const InsertionGuard guard(*this);
  setInsertionPointToStart(op.getBody());
  const Values next = body(op.getInductionVar(), llvm::to_vector_of<Value>(op.getRegionIterArgs()));
  scf::YieldOp::create(*this, next);
  return op.getResults();
}

} // namespace tinyc::compiler

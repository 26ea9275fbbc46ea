#include "compiler/targets/cpu/CodeBuilder.h"

#include "runtime/Abi.h"

using mlir::kernel::Combiner;

namespace tinyc::compiler::cpu {

static Type withLanes(Type element, int64_t lanes) {
  return lanes == 1 ? element : VectorType::get(lanes, element);
}

static Type inMemory(Type element) {
  return element.isInteger(1) ? IntegerType::get(element.getContext(), 8) : element;
}

static unsigned alignmentOf(Type element) { return inMemory(element).getIntOrFloatBitWidth() / 8; }

Value CodeBuilder::index(int64_t number) {
  return arith::ConstantOp::create(*this, getI64IntegerAttr(number));
}

Value CodeBuilder::splat(Type type, double number) {
  TypedAttr element = tiny::elementAttr(getElementTypeOrSelf(type), number);
  auto vector = dyn_cast<VectorType>(type);
  return arith::ConstantOp::create(*this,
                                   vector ? DenseElementsAttr::get(vector, element) : element);
}

Value CodeBuilder::iota(int64_t lanes) {
  return arith::ConstantOp::create(*this, getI64VectorAttr(llvm::to_vector(llvm::seq(lanes))));
}

Value CodeBuilder::firstLanes(int64_t count, int64_t lanes) {
  if (count >= lanes)
    return {};
  SmallVector<bool> mask(lanes);
  std::fill_n(mask.begin(), count, true);
  return arith::ConstantOp::create(*this, getBoolVectorAttr(mask));
}

int64_t CodeBuilder::lanesOf(Value value) {
  auto vector = dyn_cast<VectorType>(value.getType());
  return vector ? vector.getNumElements() : 1;
}

Value CodeBuilder::broadcast(Value value, int64_t lanes) {
  if (lanesOf(value) >= lanes)
    return value;
  return createOrFold<vector::BroadcastOp>(VectorType::get(lanes, value.getType()), value);
}

void CodeBuilder::matchLanes(MutableArrayRef<Value> values) {
  int64_t lanes = 1;
  for (Value value : values)
    lanes = std::max(lanes, lanesOf(value));
  for (Value &value : values)
    value = broadcast(value, lanes);
}

Value CodeBuilder::compare(arith::CmpIPredicate predicate, Value lhs, Value rhs) {
  Value operands[] = {lhs, rhs};
  matchLanes(operands);
  return createOrFold<arith::CmpIOp>(predicate, operands[0], operands[1]);
}

Value CodeBuilder::both(Value first, Value second) {
  if (!first || !second)
    return first ? first : second;
  return binary<arith::AndIOp>(first, second);
}

Value CodeBuilder::select(Value mask, Value chosen, Value otherwise) {
  if (!mask)
    return chosen;
  Value operands[] = {mask, chosen, otherwise};
  matchLanes(operands);
  return arith::SelectOp::create(*this, operands[0], operands[1], operands[2]);
}

Value CodeBuilder::floorDivide(Value dividend, int64_t divisor, bool mayBeNegative) {
  if (llvm::isPowerOf2_64(divisor))
    return binary<arith::ShRSIOp>(dividend, index(llvm::Log2_64(divisor)));
  if (!mayBeNegative)
    return binary<arith::DivUIOp>(dividend, index(divisor));
  // floor(x / d) = ~(~x / d) for a negative x.
  Value sign = binary<arith::ShRSIOp>(dividend, index(63));
  return binary<arith::XOrIOp>(
      sign, binary<arith::DivUIOp>(binary<arith::XOrIOp>(dividend, sign), index(divisor)));
}

Value CodeBuilder::combine(Combiner combiner, Value lhs, Value rhs) {
  Type element = getElementTypeOrSelf(lhs);
  if (combiner == Combiner::Sum)
    return element.isF32() ? binary<arith::AddFOp>(lhs, rhs) : add(lhs, rhs);
  const bool isMax = combiner == Combiner::Max;
  if (element.isF32()) {
    // x86's own maximum, then NaN. LLVM's would also order the zeros, at three times the cost.
    using enum arith::CmpFPredicate;
    Value operands[] = {lhs, rhs};
    matchLanes(operands);
    auto [a, b] = operands;
    return select(arith::CmpFOp::create(*this, UNO, a, a), a,
                  select(arith::CmpFOp::create(*this, isMax ? OGT : OLT, a, b), a, b));
  }
  if (element.getIntOrFloatBitWidth() > 8)
    return isMax ? max(lhs, rhs) : min(lhs, rhs);
  return isMax ? binary<arith::MaxUIOp>(lhs, rhs) : binary<arith::MinUIOp>(lhs, rhs);
}

Value CodeBuilder::combineLanes(Combiner combiner, Value vector) {
  auto lanes = [&](int64_t first, int64_t count) -> Value {
    if (count == 1)
      return vector::ExtractOp::create(*this, vector, first);
    return vector::ShuffleOp::create(*this, vector, vector,
                                     llvm::to_vector(llvm::seq(first, first + count)));
  };
  for (int64_t half = lanesOf(vector) / 2; half > 0; half /= 2) {
    Value low = lanes(0, half);
    vector = combine(combiner, low, lanes(half, half));
  }
  return vector;
}

Values CodeBuilder::transpose(Values rows) {
  const int64_t count = std::ssize(rows);
  for (int64_t stage = 1; stage < count; stage *= 2) {
    Values zipped;
    for (int64_t row = 0; row < count; ++row) {
      auto lanes = llvm::map_to_vector(llvm::seq(count), [&](int64_t lane) {
        return lane % 2 * count + row % 2 * count / 2 + lane / 2;
      });
      zipped.push_back(
          vector::ShuffleOp::create(*this, rows[row / 2], rows[row / 2 + count / 2], lanes));
    }
    rows = std::move(zipped);
  }
  return rows;
}

Value CodeBuilder::advance(Value pointer, Type element, Value offset) {
  if (matchPattern(offset, m_Zero()) && lanesOf(offset) == 1)
    return pointer;
  return LLVM::GEPOp::create(*this, withLanes(pointerType(), lanesOf(offset)), inMemory(element),
                             pointer, offset);
}

Value CodeBuilder::load(Value pointer, Type element, int64_t lanes, Value mask) {
  const bool gathers = lanesOf(pointer) > 1;
  Type type = withLanes(inMemory(element), lanes);
  if (mask && lanesOf(mask) == 1 && !gathers) {
    Value zeros = LLVM::AddressOfOp::create(*this, pointerType(), zerosSymbol);
    pointer = LLVM::SelectOp::create(*this, std::exchange(mask, Value()), pointer, zeros);
  }
  Value value;
  if (gathers)
    value = LLVM::masked_gather::create(*this, type, pointer,
                                        broadcast(mask ? mask : splat(getI1Type(), 1), lanes),
                                        splat(type, 0), alignmentOf(element));
  else if (mask)
    value = LLVM::MaskedLoadOp::create(*this, type, pointer, mask, splat(type, 0),
                                       alignmentOf(element));
  else
    value = LLVM::LoadOp::create(*this, type, pointer, alignmentOf(element));
  return element.isInteger(1) ? compare(arith::CmpIPredicate::ne, value, splat(type, 0)) : value;
}

void CodeBuilder::store(Value pointer, Value value, Value mask) {
  Type element = getElementTypeOrSelf(value);
  const int64_t lanes = lanesOf(value);
  if (element.isInteger(1))
    value = arith::ExtUIOp::create(*this, withLanes(inMemory(element), lanes), value);
  if (lanesOf(pointer) > 1)
    LLVM::masked_scatter::create(*this, value, pointer,
                                 mask ? mask : splat(withLanes(getI1Type(), lanes), 1),
                                 alignmentOf(element));
  else if (mask)
    LLVM::MaskedStoreOp::create(*this, value, pointer, mask, alignmentOf(element));
  else
    LLVM::StoreOp::create(*this, value, pointer, alignmentOf(element));
}

Value CodeBuilder::allocate(int64_t bytes) {
  const InsertionGuard guard(*this);
  setInsertionPointToStart(&getBlock()->getParent()->getParentOfType<LLVM::LLVMFuncOp>().front());
  return LLVM::AllocaOp::create(*this, pointerType(), getI8Type(), index(bytes), abi::alignment);
}

Values CodeBuilder::loop(Value begin, Value end, int64_t step, ValueRange carried,
                         function_ref<Values(Value, Values)> body) {
  APInt first, last;
  if (matchPattern(begin, m_ConstantInt(&first)) && matchPattern(end, m_ConstantInt(&last)) &&
      (last - first).sle(step))
    return last.sgt(first) ? body(begin, carried) : Values(carried);
  auto op = scf::ForOp::create(*this, begin, end, index(step), carried,
                               [](OpBuilder &, Location, Value, ValueRange) {});
  const InsertionGuard guard(*this);
  setInsertionPointToStart(op.getBody());
  const Values next = body(op.getInductionVar(), llvm::to_vector_of<Value>(op.getRegionIterArgs()));
  scf::YieldOp::create(*this, next);
  return op.getResults();
}

Values CodeBuilder::when(Value condition, ValueRange otherwise, function_ref<Values()> body) {
  if (matchPattern(condition, m_Constant()))
    return matchPattern(condition, m_One()) ? body() : Values(otherwise);
  auto op = scf::IfOp::create(*this, otherwise.getTypes(), condition, /*addThenBlock=*/true,
                              /*addElseBlock=*/true);
  const InsertionGuard guard(*this);
  setInsertionPointToStart(op.elseBlock());
  scf::YieldOp::create(*this, otherwise);
  setInsertionPointToStart(op.thenBlock());
  const Values results = body();
  scf::YieldOp::create(*this, results);
  return op.getResults();
}

} // namespace tinyc::compiler::cpu

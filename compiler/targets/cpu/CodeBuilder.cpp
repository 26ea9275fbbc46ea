#include "compiler/targets/cpu/CodeBuilder.h"

#include "compiler/Architecture.h"

using mlir::kernel::Combiner;

namespace tinyc::compiler::cpu {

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

/// Without FMA an engine may still fuse, as relaxed SIMD lets it.
Value CodeBuilder::multiplyAdd(Value lhs, Value rhs, Value sum) {
  const int64_t lanes = std::max({lanesOf(lhs), lanesOf(rhs), lanesOf(sum)});
  const Values operands = {spread(lhs, lanes), spread(rhs, lanes), broadcast(sum, lanes)};
  if (machine.hasFma())
    return math::FmaOp::create(*this, operands[0], operands[1], operands[2]);
  return LLVM::FMulAddOp::create(*this, operands[0], operands[1], operands[2]);
}

/// LLVM would load into all lanes, which takes a turn of a pipe that could be multiplying.
Value CodeBuilder::spread(Value factor, int64_t lanes, Type operand) {
  if (!machine.architecture->multipliesByLane || lanesOf(factor) >= lanes ||
      factor.getDefiningOp<vector::ExtractOp>())
    return broadcast(factor, lanes);
  Type type = withLanes(factor.getType(), lanes);
  Value first = vector::InsertOp::create(*this, factor, LLVM::PoisonOp::create(*this, type), 0);
  first = createOrFold<LLVM::BitcastOp>(operand ? operand : type, first);
  auto fence = LLVM::CallIntrinsicOp::create(*this, first.getType(),
                                             getStringAttr("llvm.arithmetic.fence"), first);
  first = createOrFold<LLVM::BitcastOp>(type, fence.getResult(0));
  return vector::ShuffleOp::create(*this, first, first, SmallVector<int64_t>(lanes, 0));
}

Value CodeBuilder::toBf16(Value value) {
  if (Value bits = loadedBits.lookup(value))
    return bits;
  if (machine.architecture->multiplier == Multiplier::Fma)
    return narrow(value);
  const int64_t lanes = lanesOf(value);
  return arith::BitcastOp::create(
      *this, withLanes(getI16Type(), lanes),
      arith::TruncFOp::create(*this, withLanes(getBF16Type(), lanes), value));
}

/// Shuffles within 128 bits cost least. So squares of four are transposed where they lie, and then
/// they change places.
Values CodeBuilder::transpose(Values rows) {
  const int64_t count = std::ssize(rows), quad = std::min<int64_t>(count, 4);
  // Interleaves `unit` lanes at a time within each `span` of rows and of lanes.
  auto zip = [&](int64_t unit, int64_t span) {
    auto half = [&](int64_t row, int64_t which) -> Value {
      auto lanes = llvm::map_to_vector(llvm::seq(count), [&](int64_t lane) {
        const int64_t place = lane % span / unit;
        return place % 2 * count + lane / span * span + which * span / 2 + place / 2 * unit +
               lane % unit;
      });
      return vector::ShuffleOp::create(*this, rows[row], rows[row + span / 2], lanes);
    };
    Values zipped(count);
    for (int64_t row = 0; row < count; ++row) {
      const int64_t place = row % span / unit;
      zipped[row] = half(row / span * span + place / 2 * unit + row % unit, place % 2);
    }
    rows = std::move(zipped);
  };
  for (int64_t stage = 1; stage < quad; stage *= 2)
    zip(1, quad);
  for (int64_t stage = quad; stage < count; stage *= 2)
    zip(quad, count);
  return rows;
}

Value CodeBuilder::advance(Value pointer, Type element, Value offset) {
  if (matchPattern(offset, m_Zero()) && lanesOf(offset) == 1)
    return pointer;
  return LLVM::GEPOp::create(*this, withLanes(pointerType(), lanesOf(offset)), inMemory(element),
                             pointer, offset);
}

/// A WebAssembly offset must not wrap. LLVM forgets that this one cannot when it rewrites a loop's
/// addresses, so an empty assembly statement hides the pointer from that.
Value CodeBuilder::anchor(Value pointer) {
  if (machine.architecture->platform.format != Platform::Wasm)
    return pointer;
  return LLVM::InlineAsmOp::create(*this, pointer.getType(), pointer, "", "=r,0",
                                   /*has_side_effects=*/false, /*is_align_stack=*/false,
                                   LLVM::TailCallKind::None, {}, {})
      .getResult(0);
}

Value CodeBuilder::displace(Value anchored, Type element, int64_t offset) {
  Value pointer = advance(anchored, element, index(offset));
  if (offset > 0 && anchored.getDefiningOp<LLVM::InlineAsmOp>())
    pointer.getDefiningOp<LLVM::GEPOp>().setNoWrapFlags(LLVM::GEPNoWrapFlags::nuw);
  return pointer;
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
                                        splat(type, 0), bytesOf(element));
  else if (mask)
    value =
        LLVM::MaskedLoadOp::create(*this, type, pointer, mask, splat(type, 0), bytesOf(element));
  else
    value = LLVM::LoadOp::create(*this, type, pointer, bytesOf(element));
  if (element.isBF16()) {
    Value wide = widen(value);
    loadedBits[wide] = value;
    return wide;
  }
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
                                 bytesOf(element));
  else if (mask)
    LLVM::MaskedStoreOp::create(*this, value, pointer, mask, bytesOf(element));
  else
    LLVM::StoreOp::create(*this, value, pointer, bytesOf(element));
}

void CodeBuilder::prefetch(Value pointer, bool isSoon) {
  constexpr int64_t dataCache = 1;
  LLVM::Prefetch::create(*this, pointer, /*rw=*/0, /*hint=*/isSoon ? 3 : 2, dataCache);
}

Value CodeBuilder::allocate(int64_t bytes) {
  const InsertionGuard guard(*this);
  setInsertionPointToStart(&getBlock()->getParent()->getParentOfType<LLVM::LLVMFuncOp>().front());
  return LLVM::AllocaOp::create(*this, pointerType(), getI8Type(), index(bytes), abi::alignment);
}

void CodeBuilder::callApart(ValueRange arguments, function_ref<void(ValueRange)> body) {
  auto caller = getBlock()->getParent()->getParentOfType<LLVM::LLVMFuncOp>();
  const InsertPoint call = saveInsertionPoint();
  setInsertionPoint(caller);
  auto type = LLVM::LLVMFunctionType::get(LLVM::LLVMVoidType::get(getContext()),
                                          llvm::to_vector(arguments.getTypes()));
  auto function = LLVM::LLVMFuncOp::create(*this, (caller.getName() + "." + Twine(helpers++)).str(),
                                           type, LLVM::Linkage::Internal);
  function.setNoInline(true);
  function.setNoUnwind(true);
  setInsertionPointToStart(function.addEntryBlock(*this));
  body(function.getArguments());
  LLVM::ReturnOp::create(*this, ValueRange());
  restoreInsertionPoint(call);
  LLVM::CallOp::create(*this, function, arguments);
}

Values CodeBuilder::loop(Value begin, Value end, int64_t step, ValueRange carried,
                         function_ref<Values(Value, Values)> body) {
  APInt first, last;
  if (matchPattern(begin, m_ConstantInt(&first)) && matchPattern(end, m_ConstantInt(&last)) &&
      (last - first).sle(step))
    return last.sgt(first) ? body(begin, carried) : Values(carried);
  return forLoop(begin, end, index(step), carried, body);
}

} // namespace tinyc::compiler::cpu

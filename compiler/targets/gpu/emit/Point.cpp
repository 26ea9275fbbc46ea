#include "compiler/targets/gpu/emit/Point.h"

using namespace mlir::kernel;

namespace tinyc::compiler::gpu {

static constexpr int64_t widestAccess = 16;

static Type elementOf(Operation *access) {
  if (auto load = dyn_cast<LoadOp>(access))
    return tiny::elementOf(load.getTensor());
  auto store = dyn_cast<StoreOp>(access);
  return tiny::elementOf(access->getParentOp()->getResult(store ? store.getTarget() : 0));
}

static int64_t bytesPerElement(Operation *access) { return Builder::bytesOf(elementOf(access)); }

static Value advance(Builder &b, Value address, int64_t bytes) {
  return bytes == 0 ? address : arith::AddIOp::create(b, address, b.i64(bytes));
}

/// `bf16` moves in pairs where it can, which are words.
static Values loadElements(Frame &frame, Type element, int64_t count, Value address) {
  Builder &b = frame.b;
  const bool isPaired = element.isBF16() && count > 1;
  Type type = isPaired ? Builder::withLanes(b.getI32Type(), count / 2)
                       : Builder::withLanes(Builder::inMemory(element), count);
  Values values;
  for (Value value : b.unpack(frame.target.load(b, type, address))) {
    if (isPaired)
      for (Value bits : {b.binary<arith::ShLIOp>(value, b.i32(16)),
                         b.binary<arith::AndIOp>(value, b.i32(0xFFFF0000))})
        values.push_back(arith::BitcastOp::create(b, b.getF32Type(), bits));
    else if (element.isInteger(1))
      values.push_back(b.compare(arith::CmpIPredicate::ne, value, b.integer(value.getType(), 0)));
    else
      values.push_back(element.isBF16() ? b.widen(value) : value);
  }
  return values;
}

static void storeElements(Frame &frame, Type element, ArrayRef<Value> values, Value address) {
  Builder &b = frame.b;
  Values stored;
  while (!values.empty()) {
    Value value = values.consume_front();
    if (element.isBF16() && values.empty())
      value = b.resize(frame.target.narrowPair(b, value, value), b.getI16Type());
    else if (element.isBF16())
      value = frame.target.narrowPair(b, value, values.consume_front());
    else if (element.isInteger(1))
      value = arith::ExtUIOp::create(b, b.getI8Type(), value);
    stored.push_back(value);
  }
  frame.target.store(b, b.pack(stored), address);
}

Point::Point(Frame &frame, Commons *commons)
    : frame(frame), b(frame.b), commons(commons), position(frame.nest.getNumLoops(), b.index(0)) {}

void Point::moveTo(ArrayRef<int64_t> loops, AffineExpr place, int64_t lanes) {
  if (loops.empty())
    return;
  const SmallVector<int64_t> extents = frame.nest.getExtents();
  auto shape = llvm::map_to_vector(loops, [&](int64_t loop) { return extents[loop]; });
  shape.back() /= lanes;
  for (auto [loop, digit] : llvm::zip(loops, delinearize(place, shape)))
    position[loop] = b.simplify(loop == loops.back() ? digit * lanes : digit);
  if (lanes > 1) {
    this->lanes = lanes;
    laneLoop = loops.back();
  }
}

void Point::define(Value value, ArrayRef<Value> lanes) { known[value] = Values(lanes); }

Values Point::at(Value value) {
  if (auto found = known.find(value); found != known.end())
    return found->second;
  Operation *op = value.getDefiningOp();
  Values own;
  Values &values = commons ? (*commons)[keyOf(op)] : own;
  if (values.empty())
    values = compute(op);
  return known[value] = values;
}

SmallVector<const void *> Point::keyOf(Operation *op) {
  SmallVector<const void *> key = {op};
  if (auto mapped = dyn_cast<MappedOpInterface>(op))
    for (AffineExpr subscript : mapped.getMap().getResults())
      key.push_back(localize(subscript, op).front().getAsOpaquePointer());
  for (Value operand : op->getOperands())
    if (operand.getParentBlock() == op->getBlock())
      for (Value lane : at(operand))
        key.push_back(lane.getAsOpaquePointer());
  return key;
}

Values Point::compute(Operation *op) {
  if (auto load = dyn_cast<LoadOp>(op)) {
    if (Value element = frame.held.lookup(load.getTensor()))
      return Values(lanes, element);
    return read(op, load.getMask() ? at(load.getMask()) : Values());
  }
  if (auto mapped = dyn_cast<MappedOpInterface>(op))
    return computeIndex(mapped);

  auto operands = llvm::map_to_vector(op->getOperands(), [&](Value v) { return at(v); });
  auto inputsOf = [&](int64_t lane) {
    return llvm::map_to_vector(operands, [&](const Values &operand) { return operand[lane]; });
  };
  Values results;
  for (int64_t lane = 0; lane < lanes; ++lane) {
    auto inputs = inputsOf(lane);
    if (lane > 0 && inputs == inputsOf(lane - 1))
      results.push_back(Value(results.back()));
    else if (frame.approximates && isa<math::ExpOp>(op))
      results.push_back(frame.target.approximateExp(b, inputs.front()));
    else
      results.push_back(b.apply(op, inputs));
  }
  return results;
}

Values Point::computeIndex(MappedOpInterface op) {
  auto within = dyn_cast<WithinOp>(*op);
  DenseMap<AffineExpr, Value> distinct;
  return llvm::map_to_vector(localize(op.getMap().getResult(0), op), [&](AffineExpr index) {
    Value &value = distinct[index];
    if (!value)
      value = within ? b.within(index, within.getLimit()) : b.evaluate(index, b.getI64Type());
    return value = value ? value : b.integer(b.getI1Type(), 1);
  });
}

SmallVector<AffineExpr> Point::localize(AffineExpr expr, Operation *op) {
  return llvm::map_to_vector(llvm::seq(lanes), [&](int64_t lane) {
    SmallVector<AffineExpr> loops = position;
    if (lane > 0)
      loops[laneLoop] = loops[laneLoop] + lane;
    auto symbols = llvm::map_to_vector(cast<MappedOpInterface>(op).getSymbols(), [&](Value symbol) {
      return isa<BlockArgument>(symbol) ? frame.slice : b.symbol(at(symbol)[lane]);
    });
    return b.simplify(expr.replaceDimsAndSymbols(loops, symbols));
  });
}

//===-- Memory ----------------------------------------------------------------------------===//

/// A masked load reads the tensor's first element, which needs no branch.
Value Point::addressOf(Operation *access, AffineExpr offset, Value mask) {
  const int64_t bytes = bytesPerElement(access), constant = mask ? 0 : LinearForm(offset).constant;
  Value index = b.evaluate(offset - constant);
  index = b.resize(b.select(mask, index, b.integer(index.getType(), 0)), b.getI64Type());
  Value distance = b.createOrFold<arith::MulIOp>(index, b.i64(bytes));
  return advance(b, b.createOrFold<arith::AddIOp>(frame.accesses.at(access).first, distance),
                 constant * bytes);
}

Value Point::commonAddress(Operation *access, Value mask) {
  const SmallVector<AffineExpr> offsets = localize(frame.accesses.at(access).second, access);
  for (auto [lane, offset] : llvm::enumerate(offsets))
    if (b.simplify(offset - offsets.front()) != b.index(static_cast<int64_t>(lane)))
      return {};
  if (b.simplify(offsets.front() % lanes) != b.index(0))
    return {};
  return addressOf(access, offsets.front(), mask);
}

Values Point::read(Operation *access, ArrayRef<Value> masks) {
  auto maskOf = [&](int64_t lane) { return masks.empty() ? Value() : masks[lane]; };
  Values values;
  auto load = [&](Value address, int64_t count) {
    values.append(loadElements(frame, elementOf(access), count, address));
  };
  if (Value address = llvm::all_equal(masks) ? commonAddress(access, maskOf(0)) : Value()) {
    const int64_t bytes = bytesPerElement(access), count = std::min(lanes, widestAccess / bytes);
    for (int64_t lane = 0; lane < lanes; lane += count)
      load(advance(b, address, lane * bytes), count);
    return values;
  }
  const SmallVector<AffineExpr> offsets = localize(frame.accesses.at(access).second, access);
  for (int64_t lane = 0; lane < lanes; ++lane) {
    if (lane > 0 && offsets[lane] == offsets[lane - 1] && maskOf(lane) == maskOf(lane - 1))
      values.push_back(Value(values.back()));
    else
      load(addressOf(access, offsets[lane], maskOf(lane)), 1);
  }
  return values;
}

void Point::write(Operation *access, ArrayRef<Value> values) {
  Type element = elementOf(access);
  if (Value address = commonAddress(access)) {
    const int64_t bytes = bytesPerElement(access), count = std::min(lanes, widestAccess / bytes);
    for (int64_t lane = 0; lane < lanes; lane += count)
      storeElements(frame, element, values.slice(lane, count), advance(b, address, lane * bytes));
    return;
  }
  for (auto [value, offset] : llvm::zip(values, localize(frame.accesses.at(access).second, access)))
    storeElements(frame, element, value, addressOf(access, offset, {}));
}

void Point::computeResults() {
  for (auto store : frame.nest.getOps<StoreOp>())
    at(store.getValue());
}

void Point::storeResults(function_ref<bool(StoreOp)> isMade) {
  // State is updated in place, so all of it is read before any is written.
  computeResults();
  for (auto store : frame.nest.getOps<StoreOp>())
    if (frame.accesses.contains(store) && !store.getPools() && (!isMade || isMade(store)))
      write(store, at(store.getValue()));
}

} // namespace tinyc::compiler::gpu

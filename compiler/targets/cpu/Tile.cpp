#include "compiler/targets/cpu/Tile.h"

using namespace mlir::kernel;

namespace tinyc::compiler::cpu {

NestContext::NestContext(NestOp nest, const Machine &machine, IRMapping outside)
    : nest(nest), machine(machine), outside(std::move(outside)), schedule(nest.getScheduleAttr()),
      extents(nest.getExtents()), variation(nest) {
  for (const Access &access : accessesOf(nest))
    accesses[access.op] = {access.tensor, access.offset().toExpr(nest.getContext())};
}

Tile::Tile(CodeBuilder &b, const NestContext &context, ArrayRef<Value> origin, int64_t height,
           int64_t width, ArrayRef<Value> assumed)
    : b(b), context(context), origin(origin), assumed(assumed), height(height), width(width),
      lanes(context.schedule.getLanes()) {
  operands.insert(b.iota(lanes));
}

SmallVector<Tile::Cell> Tile::cells() const {
  SmallVector<Cell> all;
  for (int64_t row = 0; row < height; ++row)
    for (int64_t vector = 0; vector * lanes < width; ++vector)
      all.push_back({row, vector});
  return all;
}

Value Tile::lanesAt(Cell cell) { return b.firstLanes(width - cell.vector * lanes, lanes); }

Tile::Key Tile::keyOf(Value value, Cell cell) const {
  auto varies = [&](std::optional<unsigned> loop) {
    return loop && context.variation.varies(value, *loop);
  };
  return {value, varies(context.schedule.getRows()) ? cell.row : 0,
          varies(context.schedule.getVector()) ? cell.vector : 0};
}

void Tile::define(Value value, Cell cell, Value code) { values[keyOf(value, cell)] = code; }

Value Tile::at(Value value, Cell cell) {
  if (isa<BlockArgument>(value))
    return context.outside.lookup(value);
  if (Value known = values.lookup(keyOf(value, cell)))
    return known;
  Value code = compute(value.getDefiningOp(), cell);
  define(value, cell, code);
  return code;
}

Value Tile::maskAt(Value mask, Cell cell) {
  Value code;
  for (Value conjunct : conjunctsOf(mask))
    if (!llvm::is_contained(assumed, conjunct))
      code = b.both(code, at(conjunct, cell));
  return code;
}

/// Masked-off loads give zeros here, so padding with zeros needs no select.
static bool isZeroUnless(Value value, Value condition) {
  if (auto select = value.getDefiningOp<arith::SelectOp>())
    return matchPattern(select.getFalseValue(), m_PosZeroFloat()) &&
           isZeroUnless(select.getTrueValue(), condition);
  auto load = value.getDefiningOp<LoadOp>();
  return load && llvm::all_of(conjunctsOf(condition), [&](Value conjunct) {
           return llvm::is_contained(conjunctsOf(load.getMask()), conjunct);
         });
}

Value Tile::isWithin(WithinOp within, Cell cell) {
  AffineExpr index = within.getMap().getResult(0), lane = b.getAffineSymbolExpr(0);
  AffineExpr local = localize(index, within.getSymbols(), cell);
  AffineExpr first = local.replace(lane, b.getAffineConstantExpr(0));
  auto isBelowLimit = [&](Value x) {
    return b.compare(arith::CmpIPredicate::ult, x,
                     b.integer(getElementTypeOrSelf(x), within.getLimit()));
  };
  const std::optional<unsigned> vector = context.schedule.getVector();
  if (!vector || !within.getSymbols().empty() || LinearForm(index).slope(*vector) != 1)
    return isBelowLimit(evaluateLocal(local));

  // Both ends may fall between vectors, as those of a concatenation's parts often do.
  AffineExpr rest = index.replace(b.getAffineDimExpr(*vector), b.getAffineConstantExpr(0));
  if (rest.isMultipleOf(lanes) && within.getLimit() % lanes == 0)
    return isBelowLimit(evaluateLocal(first));
  // Lanes as wide as a float's need no shuffles to become its mask.
  const Interval range = rangeOf(index, context.extents);
  if (std::max({-range.low, range.high + lanes, within.getLimit()}) > INT32_MAX)
    return isBelowLimit(evaluateLocal(local));
  auto narrowed = [&](Value x) {
    return b.createOrFold<arith::TruncIOp>(b.withLanes(b.getI32Type(), b.lanesOf(x)), x);
  };
  return isBelowLimit(b.add(narrowed(evaluateLocal(first)), narrowed(evaluateLocal(lane))));
}

Value Tile::compute(Operation *op, Cell cell) {
  if (auto load = dyn_cast<LoadOp>(op)) {
    Value transposed = loadTransposed(load, cell);
    return transposed ? transposed : read(op, cell, maskAt(load.getMask(), cell));
  }
  if (auto within = dyn_cast<WithinOp>(op))
    return isWithin(within, cell);
  if (auto index = dyn_cast<IndexOp>(op))
    return evaluateLocal(localize(index.getMap().getResult(0), index.getSymbols(), cell));
  if (auto select = dyn_cast<arith::SelectOp>(op);
      select && isZeroUnless(select, select.getCondition()))
    return at(select.getTrueValue(), cell);

  auto inputs = llvm::map_to_vector(op->getOperands(), [&](Value v) { return at(v, cell); });
  return b.apply(op, inputs);
}

AffineExpr Tile::localize(AffineExpr expr, ValueRange symbols, Cell cell) {
  auto loops = llvm::to_vector(b.getMultiDimIdentityMap(origin.size()).getResults());
  if (std::optional<unsigned> rows = context.schedule.getRows())
    loops[*rows] = loops[*rows] + cell.row;
  if (std::optional<unsigned> vector = context.schedule.getVector())
    loops[*vector] = loops[*vector] + b.getAffineSymbolExpr(0) + cell.vector * lanes;
  auto locals = llvm::map_to_vector(symbols, [&](Value symbol) {
    Value code = at(symbol, cell);
    operands.insert(code);
    return b.getAffineSymbolExpr(llvm::find(operands, code) - operands.begin());
  });
  return expr.replaceDimsAndSymbols(loops, locals);
}

bool Tile::isVector(AffineExpr local) const {
  return llvm::any_of(llvm::seq(operands.size()), [&](size_t position) {
    return b.lanesOf(operands[position]) > 1 && local.isFunctionOfSymbol(position);
  });
}

Value Tile::evaluate(AffineExpr expr, ValueRange symbols) {
  return evaluateLocal(localize(expr, symbols, {0, 0})
                           .replace(b.getAffineSymbolExpr(0), b.getAffineConstantExpr(0)));
}

Value Tile::evaluateLocal(AffineExpr expr) {
  if (auto constant = dyn_cast<AffineConstantExpr>(expr))
    return b.index(constant.getValue());
  if (auto loop = dyn_cast<AffineDimExpr>(expr))
    return origin[loop.getPosition()];
  if (auto symbol = dyn_cast<AffineSymbolExpr>(expr))
    return operands[symbol.getPosition()];
  if (Value known = indices.lookup(expr))
    return known;

  auto binary = cast<AffineBinaryOpExpr>(expr);
  Value code = evaluateLocal(binary.getLHS());
  if (expr.getKind() == AffineExprKind::Add)
    return indices[expr] = b.add(code, evaluateLocal(binary.getRHS()));
  const int64_t number = cast<AffineConstantExpr>(binary.getRHS()).getValue();
  if (expr.getKind() == AffineExprKind::Mul)
    return indices[expr] = b.mul(code, number);
  Value quotient = b.floorDivide(code, number, rangeOf(binary.getLHS(), context.extents).low < 0);
  return indices[expr] = expr.getKind() == AffineExprKind::Mod
                             ? b.add(code, b.mul(quotient, -number))
                             : quotient;
}

/// A pointer that the cells share, plus a constant, plus what changes from lane to lane.
Tile::Address Tile::addressOf(Operation *op, Cell cell) {
  auto [tensor, offset] = context.accesses.at(op);
  Type element = tiny::elementOf(tensor);
  const LinearForm form(localize(offset, cast<MappedOpInterface>(op).getSymbols(), cell));
  LinearForm uniform, varying;
  for (auto [atom, factor] : form.terms)
    (isVector(atom) ? varying : uniform).add(atom, factor);

  AffineExpr shared = uniform.toExpr(b.getContext()), perLane = varying.toExpr(b.getContext());
  Value &base = pointers[{tensor, shared}];
  if (!base) {
    base = b.advance(context.outside.lookup(tensor), element, evaluateLocal(shared));
    if (rangeOf(shared, context.extents).low >= 0)
      base = b.anchor(base);
  }
  Value pointer = b.displace(base, element, form.constant);
  if (varying.terms.empty())
    return {pointer, 1};
  if (perLane == b.getAffineSymbolExpr(0))
    return {pointer, lanes};
  return {b.advance(pointer, element, evaluateLocal(perLane)), lanes};
}

Value Tile::read(Operation *op, Cell cell, Value mask) {
  auto [pointer, count] = addressOf(op, cell);
  Type element = tiny::elementOf(context.accesses.at(op).first);
  if (count == 1 && mask && b.lanesOf(mask) > 1) {
    pointer = b.advance(pointer, element, b.broadcast(b.index(0), lanes));
    count = lanes;
  }
  return b.load(pointer, element, count, count > 1 ? b.both(mask, lanesAt(cell)) : mask);
}

Value Tile::readRun(LoadOp load, Cell cell, int64_t count) {
  Value pointer = addressOf(load, cell).pointer;
  return b.load(pointer, load.getType(), count, maskAt(load.getMask(), cell));
}

void Tile::write(Operation *op, Cell cell, Value code) {
  auto [pointer, count] = addressOf(op, cell);
  if (tiny::elementOf(context.accesses.at(op).first).isBF16())
    code = b.toBf16(code);
  b.store(pointer, b.broadcast(code, count), count > 1 ? lanesAt(cell) : Value());
}

void Tile::prefetch(Operation *op, Cell cell) {
  if (auto [pointer, count] = addressOf(op, cell); count > 1 && b.lanesOf(pointer) == 1)
    b.prefetch(pointer, /*isSoon=*/true);
}

Value Tile::pointerTo(Operation *op) {
  auto [tensor, offset] = context.accesses.at(op);
  return b.advance(context.outside.lookup(tensor), tiny::elementOf(tensor),
                   evaluate(offset, cast<MappedOpInterface>(op).getSymbols()));
}

/// Null unless the tile is square and `load` is contiguous along its rows instead of its vector.
Value Tile::loadTransposed(LoadOp load, Cell cell) {
  if (lanes == 1 || height != lanes || width != lanes || load.getMask())
    return {};
  const Access access{load, load.getTensor(), 0};
  const int64_t stride =
      access.strideAlong(*context.schedule.getVector(), context.variation).value_or(0);
  if (stride <= 1 || access.strideAlong(*context.schedule.getRows(), context.variation) != 1)
    return {};
  Value corner = pointerTo(load);
  Type element = tiny::elementOf(load.getTensor());
  const Values rows = b.transpose(llvm::map_to_vector(llvm::seq(lanes), [&](int64_t lane) {
    return b.load(b.advance(corner, element, b.index(lane * stride)), element, lanes);
  }));
  for (Cell each : cells())
    define(load, each, rows[each.row]);
  return rows[cell.row];
}

} // namespace tinyc::compiler::cpu

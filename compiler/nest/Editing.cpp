#include "compiler/nest/Editing.h"

#include "compiler/nest/Dataflow.h"

#include <cmath>

using namespace mlir::kernel;

namespace tinyc::compiler {

BodyBuilder::BodyBuilder(NestOp nest)
    : ImplicitLocOpBuilder(nest.getLoc(), nest.getBody(), nest.getBody()->end()), nest(nest) {}

SmallVector<AffineExpr> BodyBuilder::loops() {
  return llvm::to_vector(getMultiDimIdentityMap(nest.getNumLoops()).getResults());
}

AffineMap BodyBuilder::mapTo(ArrayRef<AffineExpr> subscripts, size_t symbols) {
  return simplify(AffineMap::get(nest.getNumLoops(), symbols, subscripts, getContext()),
                  nest.getExtents());
}

Value BodyBuilder::constant(Type type, double number) {
  return arith::ConstantOp::create(*this, tiny::elementAttr(type, number));
}

Value BodyBuilder::integer(Type type, uint64_t bits) {
  return arith::ConstantOp::create(
      *this, getIntegerAttr(type, APInt(64, bits).trunc(type.getIntOrFloatBitWidth())));
}

Value BodyBuilder::load(Value tensor, ArrayRef<AffineExpr> subscripts, ValueRange symbols,
                        Value mask) {
  return LoadOp::create(*this, scalarOf(tensor.getType()), tensor,
                        mapTo(subscripts, symbols.size()), symbols, mask);
}

Value BodyBuilder::index(AffineExpr expr) {
  return IndexOp::create(*this, getI64Type(), mapTo(expr, 0), ValueRange());
}

AffineExpr BodyBuilder::placeOf(ArrayRef<AffineExpr> subscripts, ArrayRef<int64_t> shape) {
  AffineExpr place = getAffineConstantExpr(0);
  for (auto [subscript, size] : llvm::zip(subscripts, shape))
    place = place * size + subscript;
  return place;
}

Value BodyBuilder::within(AffineExpr expr, int64_t limit) {
  AffineMap map = mapTo(expr, 0);
  const Interval range = rangeOf(map.getResult(0), nest.getExtents());
  if (range.low >= 0 && range.high < limit)
    return {};
  return WithinOp::create(*this, getI1Type(), map, ValueRange(), limit);
}

Value BodyBuilder::both(Value first, Value second) {
  if (!first || !second)
    return first ? first : second;
  return arith::AndIOp::create(*this, first, second);
}

Value BodyBuilder::choose(Value mask, Value chosen, Value otherwise) {
  return mask ? arith::SelectOp::create(*this, mask, chosen, otherwise) : chosen;
}

template <typename Float, typename Signed, typename Unsigned>
static Value createFor(BodyBuilder &b, Value lhs, Value rhs) {
  if (lhs.getType().isF32())
    return Float::create(b, lhs, rhs);
  if (tiny::isSigned(lhs.getType()))
    return Signed::create(b, lhs, rhs);
  return Unsigned::create(b, lhs, rhs);
}

Value BodyBuilder::combine(Combiner combiner, Value lhs, Value rhs) {
  if (combiner == Combiner::Sum)
    return createFor<arith::AddFOp, arith::AddIOp, arith::AddIOp>(*this, lhs, rhs);
  if (combiner == Combiner::Prod)
    return createFor<arith::MulFOp, arith::MulIOp, arith::MulIOp>(*this, lhs, rhs);
  if (combiner == Combiner::Max)
    return createFor<arith::MaximumFOp, arith::MaxSIOp, arith::MaxUIOp>(*this, lhs, rhs);
  return createFor<arith::MinimumFOp, arith::MinSIOp, arith::MinUIOp>(*this, lhs, rhs);
}

StoreOp BodyBuilder::store(Value value, unsigned target, ArrayRef<AffineExpr> subscripts,
                           ValueRange symbols) {
  return StoreOp::create(*this, value, target, mapTo(subscripts, symbols.size()), symbols,
                         CombinerAttr(), IntegerAttr());
}

void setSubscripts(MappedOpInterface op, ArrayRef<AffineExpr> subscripts, ValueRange symbols) {
  auto nest = cast<NestOp>(op->getParentOp());
  MLIRContext *context = op.getContext();
  AffineMap map = simplify(AffineMap::get(nest.getNumLoops(), symbols.size(), subscripts, context),
                           nest.getExtents());
  SmallVector<Value> kept;
  SmallVector<AffineExpr> renumbered;
  for (auto [position, symbol] : llvm::enumerate(symbols)) {
    renumbered.push_back(getAffineSymbolExpr(llvm::find(kept, symbol) - kept.begin(), context));
    if (map.isFunctionOfSymbol(position) && !llvm::is_contained(kept, symbol))
      kept.push_back(symbol);
  }
  op.setMap(map.replaceDimsAndSymbols({}, renumbered, map.getNumDims(), kept.size()));
  op.getSymbolsMutable().assign(kept);
}

static void substitute(MappedOpInterface op, ArrayRef<AffineExpr> loops, ValueRange symbols) {
  SmallVector<Value> all(symbols);
  llvm::append_range(all, op.getSymbols());
  auto subscripts = llvm::map_to_vector(op.getMap().getResults(), [&](AffineExpr subscript) {
    return subscript.shiftSymbols(op.getSymbols().size(), symbols.size()).replaceDims(loops);
  });
  setSubscripts(op, subscripts, all);
}

Value Transplant::copy(Value value) {
  if (Value done = mapping.lookupOrNull(value))
    return done;
  Operation *op = value.getDefiningOp();
  return op && isa<NestOp>(op->getParentOp()) ? copy(op)->getResult(0) : value;
}

Operation *Transplant::copy(Operation *op) {
  for (Value operand : op->getOperands())
    copy(operand);
  auto load = dyn_cast<LoadOp>(op);
  Value ownMask =
      load ? builder.both(mask, load.getMask() ? copy(load.getMask()) : Value()) : Value();
  Operation *twin = builder.clone(*op, mapping);
  if (ownMask)
    cast<LoadOp>(twin).getMaskMutable().assign(ownMask);
  if (auto mapped = dyn_cast<MappedOpInterface>(twin))
    substitute(mapped, loops, symbols);
  return twin;
}

void changeLoops(NestOp nest, ArrayRef<int64_t> parallel, ArrayRef<int64_t> reducing,
                 ArrayRef<AffineExpr> loops, ValueRange symbols) {
  SmallVector<int64_t> kept[2];
  SmallVector<AffineExpr> renumbered;
  for (auto [extents, remaining] : llvm::zip(std::array{parallel, reducing}, kept))
    for (int64_t extent : extents) {
      renumbered.push_back(
          extent == 1 ? getAffineConstantExpr(0, nest.getContext())
                      : getAffineDimExpr(kept[0].size() + kept[1].size(), nest.getContext()));
      if (extent > 1)
        remaining.push_back(extent);
    }
  auto replacements =
      llvm::map_to_vector(loops, [&](AffineExpr loop) { return loop.replaceDims(renumbered); });
  nest.setParallel(kept[0]);
  nest.setReducing(kept[1]);
  for (auto op : nest.getOps<MappedOpInterface>())
    substitute(op, replacements, symbols);
}

void resizeLoops(NestOp nest, ArrayRef<int64_t> extents, ArrayRef<AffineExpr> loops,
                 ValueRange symbols) {
  const size_t parallel = nest.getParallel().size();
  changeLoops(nest, extents.take_front(parallel), extents.drop_front(parallel), loops, symbols);
}

static NestOp withResults(NestOp nest, TypeRange types) {
  OpBuilder builder(nest);
  auto twin = NestOp::create(builder, nest.getLoc(), types, nest.getParallel(), nest.getReducing());
  twin.getRegion().takeBody(nest.getRegion());
  return twin;
}

NestOp addResults(NestOp nest, TypeRange types) {
  SmallVector<Type> all(nest.getResultTypes());
  llvm::append_range(all, types);
  NestOp twin = withResults(nest, all);
  replace(nest, twin.getResults().take_front(nest.getNumResults()));
  return twin;
}

NestOp dropUnusedResults(NestOp nest) {
  auto kept = llvm::filter_to_vector(nest.getResults(), [](Value v) { return !v.use_empty(); });
  if (kept.size() == nest.getNumResults())
    return nest;
  NestOp twin;
  if (!kept.empty()) {
    twin = withResults(nest, llvm::map_to_vector(kept, [](Value v) { return v.getType(); }));
    for (StoreOp store : llvm::make_early_inc_range(twin.getOps<StoreOp>())) {
      if (auto *place = llvm::find(kept, nest.getResult(store.getTarget())); place != kept.end())
        store.setTarget(place - kept.begin());
      else
        store.erase();
    }
    for (auto [before, after] : llvm::zip(kept, twin.getResults()))
      before.replaceAllUsesWith(after);
    tidy(twin);
  }
  nest.erase();
  return twin;
}

/// What `op` comes to, if that is simpler. Floats are left alone, so that a value has the same
/// bits wherever it is computed.
static Value fold(Operation *op, ArrayRef<int64_t> extents, BodyBuilder &b) {
  if (isa<WithinOp, IndexOp>(op)) {
    const Interval range = rangeOf(cast<MappedOpInterface>(op).getMap().getResult(0), extents);
    auto within = dyn_cast<WithinOp>(op);
    if (!within)
      return range.low == range.high ? b.integer(b.getI64Type(), range.low) : Value();
    const bool always = range.low >= 0 && range.high < within.getLimit();
    const bool never = range.high < 0 || range.low >= within.getLimit();
    return always || never ? b.integer(b.getI1Type(), always) : Value();
  }
  if (auto load = dyn_cast<LoadOp>(op); load && load.getMask()) {
    if (matchPattern(load.getMask(), m_Zero()))
      return b.constant(load.getType(), 0);
    if (matchPattern(load.getMask(), m_One()))
      load.getMaskMutable().clear();
  }
  SmallVector<Value> folded;
  if (isa<arith::SelectOp, arith::AndIOp, arith::TruncIOp, arith::CmpIOp>(op))
    (void)b.tryFold(op, folded);
  return folded.empty() ? Value() : folded.front();
}

namespace {

struct SameComputation : DenseMapInfo<Operation *> {
  static unsigned getHashValue(const Operation *op) {
    return OperationEquivalence::computeHash(
        const_cast<Operation *>(op), OperationEquivalence::directHashValue,
        OperationEquivalence::ignoreHashValue, OperationEquivalence::IgnoreLocations);
  }
  static bool isEqual(const Operation *lhs, const Operation *rhs) {
    for (const Operation *op : {lhs, rhs})
      if (op == getEmptyKey() || op == getTombstoneKey())
        return lhs == rhs;
    return OperationEquivalence::isEquivalentTo(const_cast<Operation *>(lhs),
                                                const_cast<Operation *>(rhs),
                                                OperationEquivalence::IgnoreLocations);
  }
};

} // namespace

void tidy(NestOp nest) {
  BodyBuilder b(nest);
  const SmallVector<int64_t> extents = nest.getExtents();
  DenseSet<Operation *, SameComputation> seen;
  for (Operation &op : llvm::make_early_inc_range(*nest.getBody())) {
    if (op.getNumResults() == 0)
      continue;
    b.setInsertionPoint(&op);
    Value folded = fold(&op, extents, b);
    Operation *first = *seen.insert(folded ? folded.getDefiningOp() : &op).first;
    if (first != &op)
      replace(&op, first->getResults());
  }
  for (Operation &op : llvm::make_early_inc_range(llvm::reverse(*nest.getBody())))
    if (op.getNumResults() != 0 && op.use_empty())
      op.erase();
}

Value fillTensor(OpBuilder &builder, Location location, Type type,
                 function_ref<Value(BodyBuilder &)> element) {
  ArrayRef<int64_t> shape = cast<ShapedType>(type).getShape();
  auto nest = NestOp::create(builder, location, type, shape, ArrayRef<int64_t>());
  BodyBuilder b(nest);
  b.store(element(b), 0, b.loops());
  resizeLoops(nest, shape, b.loops());
  return nest.getResult(0);
}

Value copyTensor(OpBuilder &builder, Value tensor) {
  return fillTensor(builder, tensor.getLoc(), tensor.getType(),
                    [&](BodyBuilder &b) { return b.load(tensor, b.loops()); });
}

void recomputeForBackward(Operation *kernel, function_ref<bool(Value)> isDropped) {
  auto isLate = [&](OpOperand &use) {
    return !tiny::isForward(kernelOf(use.getOwner())) && (!isDropped || isDropped(use.get()));
  };
  Operation *first = nullptr;
  for (OpOperand &use : llvm::make_filter_range(kernel->getUses(), isLate))
    if (Operation *reader = kernelOf(use.getOwner()); !first || reader->isBeforeInBlock(first))
      first = reader;
  if (!first)
    return;
  Operation *copy = OpBuilder(first).clone(*kernel);
  copy->setLoc(tiny::inPhase(copy->getLoc(), tiny::Phase::Backward));
  kernel->replaceUsesWithIf(copy->getResults(), isLate);
}

} // namespace tinyc::compiler

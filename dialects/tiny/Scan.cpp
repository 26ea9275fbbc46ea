#include "dialects/tiny/Scan.h"

#include "dialects/tiny/Autodiff.h"

using namespace mlir;
using namespace mlir::tiny;

RankedTensorType tiny::entryType(Value sequence) {
  return tensorType(sequence).clone(shapeOf(sequence).drop_front());
}

RankedTensorType tiny::stackType(Value entry, int64_t length) {
  Shape shape = {length};
  llvm::append_range(shape, shapeOf(entry));
  return tensorType(entry).clone(shape);
}

/// A scan before `old` that takes over its body, with these operands and what that now yields.
static ScanOp rebuild(ScanOp old, ValueRange carries, ValueRange sequences, ValueRange invariants) {
  SmallVector<Type> types(carries.getTypes());
  for (Value value : old.getYielded().drop_front(carries.size()))
    types.push_back(stackType(value, old.getLength()));
  GraphBuilder b(old);
  auto scan =
      ScanOp::create(b, types, carries, sequences, invariants, old.getLength(), old.getReverse());
  scan.getRegion().takeBody(old.getRegion());
  return scan;
}

ScanBuilder::ScanBuilder(GraphBuilder &b, int64_t length, bool reverse)
    : b(b), outside(b.saveInsertionPoint()),
      draft(ScanOp::create(b, TypeRange(), ValueRange(), ValueRange(), ValueRange(), length,
                           reverse)) {
  b.createBlock(&draft.getRegion());
}

ScanBuilder::~ScanBuilder() {
  if (draft)
    b.restoreInsertionPoint(outside);
}

Value ScanBuilder::carry(Value initial) {
  carries.push_back(initial);
  return next.emplace_back(
      draft.getBody()->insertArgument(next.size(), initial.getType(), b.getLoc()));
}

Value ScanBuilder::entry(Value sequence) {
  sequences.push_back(sequence);
  return draft.getBody()->addArgument(entryType(sequence), b.getLoc());
}

void ScanBuilder::update(Value carry, Value value) {
  next[cast<BlockArgument>(carry).getArgNumber()] = value;
}

size_t ScanBuilder::stack(Value value) {
  stacked.push_back(value);
  return stacked.size() - 1;
}

ScanOp ScanBuilder::finish() {
  Block *body = draft.getBody();
  auto isOutside = [&](Value value) { return value.getParentBlock() != body; };
  for (Operation &op : llvm::make_early_inc_range(*body))
    if (llvm::all_of(op.getOperands(), isOutside))
      op.moveBefore(draft);
  YieldOp::create(b, llvm::to_vector(llvm::concat<Value>(next, stacked)));

  llvm::MapVector<Value, Value> invariants;
  for (Operation &op : *body)
    for (OpOperand &use : op.getOpOperands())
      if (Value value = use.get(); isOutside(value)) {
        Value &argument = invariants[value];
        argument = argument ? argument : body->addArgument(value.getType(), value.getLoc());
        use.set(argument);
      }
  ScanOp scan = rebuild(draft, carries, sequences, llvm::to_vector(invariants.keys()));
  std::exchange(draft, {}).erase();
  b.restoreInsertionPoint(outside);
  return scan;
}

ScanOp tiny::stackAlso(ScanOp scan, ValueRange values) {
  cast<YieldOp>(scan.getBody()->back()).getValuesMutable().append(values);
  ScanOp wider = rebuild(scan, scan.getCarries(), scan.getSequences(), scan.getInvariants());
  scan.replaceAllUsesWith(wider.getResults().take_front(scan.getNumResults()));
  scan.erase();
  return wider;
}

/// A stack of a sequence's entries is that sequence, and one value needs only one stack.
static void bypassRepeatedStacks(ScanOp scan) {
  DenseMap<Value, Value> known;
  for (auto [entry, sequence] : llvm::zip(scan.getEntryArguments(), scan.getSequences()))
    known[entry] = sequence;
  for (auto [value, stack] : llvm::zip(scan.getStackedValues(), scan.getStacks()))
    if (auto [first, isNew] = known.try_emplace(value, stack); !isNew)
      stack.replaceAllUsesWith(first->second);
}

/// The values of the body that the used results depend on, in this iteration or a later one.
static SetVector<Value> liveValuesOf(ScanOp scan) {
  SetVector<Value> live;
  for (auto [result, value] : llvm::zip(scan.getResults(), scan.getYielded()))
    if (!result.use_empty())
      live.insert(result.getResultNumber() < scan.getCarries().size()
                      ? scan.getBody()->getArgument(result.getResultNumber())
                      : value);
  for (size_t next = 0; next < live.size(); ++next) {
    if (Operation *op = live[next].getDefiningOp())
      live.insert_range(op->getOperands());
    else if (const unsigned place = cast<BlockArgument>(live[next]).getArgNumber();
             place < scan.getCarries().size())
      live.insert(scan.getYielded()[place]);
  }
  return live;
}

ScanOp tiny::prune(ScanOp scan) {
  bypassRepeatedStacks(scan);
  const SetVector<Value> live = liveValuesOf(scan);
  auto isLive = [&](Value value) { return live.contains(value); };
  Block &body = *scan.getBody();
  SmallVector<Value> results, yielded;
  for (auto [place, result, value] : llvm::enumerate(scan.getResults(), scan.getYielded()))
    if (place < scan.getCarries().size() ? isLive(body.getArgument(place)) : !result.use_empty()) {
      results.push_back(result);
      yielded.push_back(value);
    }
  if (results.size() == scan.getNumResults() && llvm::all_of(body.getArguments(), isLive))
    return {};

  auto needed = [&](ScanOp::Arguments arguments) {
    return llvm::map_to_vector(llvm::make_filter_range(arguments, isLive), [&](BlockArgument own) {
      return scan.getOperand(own.getArgNumber());
    });
  };
  const auto carries = needed(scan.getCarryArguments());
  const auto sequences = needed(scan.getEntryArguments());
  const auto invariants = needed(scan.getInvariantArguments());
  body.back().setOperands(yielded);
  for (Operation &op : llvm::make_early_inc_range(llvm::drop_begin(llvm::reverse(body))))
    if (llvm::none_of(op.getResults(), isLive))
      op.erase();
  body.eraseArguments([&](BlockArgument argument) { return !isLive(argument); });

  ScanOp pruned = rebuild(scan, carries, sequences, invariants);
  for (auto [before, after] : llvm::zip(results, pruned.getResults()))
    before.replaceAllUsesWith(after);
  scan.erase();
  return pruned;
}

namespace {

/// Sums a value of a loop's body over the iterations, once the loop is finished.
using Total = std::function<Value(ScanOp)>;

/// A weight's gradient is one product over all iterations, instead of a thin one in each.
Total contractOverIterations(GraphBuilder &b, ScanBuilder &loop, ContractOp product) {
  const size_t lhs = loop.stack(product.getLhs()), rhs = loop.stack(product.getRhs());
  return [=, &b](ScanOp scan) mutable {
    Shape extents = {scan.getLength()};
    llvm::append_range(extents, product.getExtents());
    auto maps = llvm::map_to_vector(llvm::seq(3U), [&](unsigned index) {
      AffineMap map = product.getMap(index).shiftDims(1);
      return index < 2 ? map.insertResult(b.getAffineDimExpr(0), 0) : map;
    });
    return b.contract(scan.getStacks()[lhs], scan.getStacks()[rhs], extents, maps,
                      shapeOf(product));
  };
}

Total sumOverIterations(GraphBuilder &b, ScanBuilder &loop, Value term) {
  if (auto product = term.getDefiningOp<ContractOp>())
    return contractOverIterations(b, loop, product);
  if (auto sum = term.getDefiningOp<BinaryOp>(); sum && sum.getKind() == BinaryKind::Add) {
    const Total lhs = sumOverIterations(b, loop, sum.getLhs());
    const Total rhs = sumOverIterations(b, loop, sum.getRhs());
    return [=, &b](ScanOp scan) {
      Value first = lhs(scan);
      return b.add(first, rhs(scan));
    };
  }
  auto total = cast<BlockArgument>(loop.carry(b.splatLike(term, 0)));
  loop.update(total, b.add(total, term));
  return [place = total.getArgNumber()](ScanOp scan) { return scan.getResult(place); };
}

} // namespace

/// A scan in the other direction. The forward one keeps each iteration's carries and products, and
/// the rest of the body, which costs little, is computed again.
FailureOr<SmallVector<Value>> ScanOp::vjps(GraphBuilder &b, ArrayRef<Value> gradients,
                                           ArrayRef<bool> needed) {
  // This op stays, unused, for the caller knows its results.
  auto forward = cast<ScanOp>(OpBuilder(*this).clone(**this));
  replaceAllUsesWith(forward.getResults());
  SmallVector<Value> kept(forward.getCarryArguments());
  llvm::append_range(kept, forward.getOps<ContractOp>());
  forward = stackAlso(forward, kept);

  ScanBuilder loop(b, getLength(), !getReverse());
  const auto saved = llvm::map_to_vector(forward.getStacks().take_back(kept.size()),
                                         [&](Value stack) { return loop.entry(stack); });
  const size_t carries = getCarries().size();
  SmallVector<Value> arguments(ArrayRef<Value>(saved).take_front(carries));
  for (Value sequence : getSequences())
    arguments.push_back(loop.entry(sequence));
  // An operand that is passed twice is two variables.
  for (Value invariant : getInvariants())
    arguments.push_back(CastOp::create(b, invariant.getType(), invariant));
  IRMapping copies;
  copies.map(forward.getBody()->getArguments(), arguments);
  const auto ops = llvm::map_to_vector(forward.getBody()->without_terminator(),
                                       [&](Operation &op) { return b.clone(op, copies); });

  SmallVector<Seed> seeds;
  SmallVector<Value> carried(carries), wrt(arguments.size());
  for (auto [place, g, yielded] :
       llvm::enumerate(gradients, forward.getYielded().take_front(gradients.size()))) {
    if (place < carries && elementOf(yielded).isF32())
      carried[place] = loop.carry(g ? g : b.splatLike(yielded, 0));
    if (Value seed = place < carries ? carried[place] : g ? loop.entry(g) : Value())
      seeds.push_back({copies.lookup(yielded), seed});
  }
  for (auto [place, argument] : llvm::enumerate(arguments))
    if (place < carries ? bool(carried[place]) : needed[place])
      wrt[place] = argument;
  const FailureOr<SmallVector<Value>> parts = backpropagate(b, ops, seeds, wrt);
  if (failed(parts))
    return failure();
  for (auto [product, entry] : llvm::drop_begin(llvm::zip(kept, saved), carries))
    copies.lookup(product).replaceAllUsesWith(entry);

  SmallVector<Total> totals(arguments.size());
  for (auto [place, part, total] : llvm::enumerate(*parts, totals)) {
    if (Value carry = place < carries ? carried[place] : Value()) {
      loop.update(carry, part ? part : b.splatLike(carry, 0));
      if (const unsigned own = cast<BlockArgument>(carry).getArgNumber(); needed[place])
        total = [own](ScanOp scan) { return scan.getResult(own); };
    } else if (part && place < carries + getSequences().size()) {
      total = [own = loop.stack(part)](ScanOp scan) { return scan.getStacks()[own]; };
    } else if (part) {
      total = sumOverIterations(b, loop, part);
    }
  }
  ScanOp backward = loop.finish();
  return llvm::map_to_vector(totals,
                             [&](const Total &total) { return total ? total(backward) : Value(); });
}

#include "dialects/tiny/Attention.h"

#include "dialects/tiny/Scan.h"

using namespace mlir;
using namespace mlir::tiny;
using llvm::divideCeilSigned;

namespace {

/// Blocks and bands are a multiple of this long, which every vector and GPU tile divides.
constexpr int64_t alignment = 32;

Shape withLastTwo(Value like, int64_t rows, int64_t columns) {
  Shape shape(shapeOf(like).drop_back(2));
  shape.append({rows, columns});
  return shape;
}

enum class Transposed : uint8_t { Neither, Lhs, Rhs };

/// A batched matrix product.
Value multiply(GraphBuilder &b, Value lhs, Value rhs, Transposed transposed = Transposed::Neither) {
  const int64_t leading = rankOf(lhs) - 2, i = leading, j = leading + 1, k = leading + 2;
  const bool flipsLhs = transposed == Transposed::Lhs, flipsRhs = transposed == Transposed::Rhs;
  const Shape shape =
      withLastTwo(lhs, shapeOf(lhs)[leading + flipsLhs], shapeOf(rhs)[leading + !flipsRhs]);
  Shape extents = shape;
  extents.push_back(shapeOf(lhs)[leading + !flipsLhs]);
  auto mapTo = [&](int64_t row, int64_t column, bool flips) {
    auto loops = llvm::to_vector(llvm::seq<unsigned>(leading));
    llvm::append_values(loops, flips ? column : row, flips ? row : column);
    return AffineMap::getMultiDimMapWithTargets(extents.size(), loops, b.getContext());
  };
  return b.contract(lhs, rhs, extents,
                    {mapTo(i, k, flipsLhs), mapTo(k, j, flipsRhs), mapTo(i, j, false)}, shape);
}

/// The scores of some queries for some keys.
class Tile {
public:
  /// `queries` and `keys` list their positions.
  Tile(GraphBuilder &b, AttentionOp op, Value queries, Value keys)
      : b(b), op(op), queries(queries), keys(keys), last(rankOf(op.getQuery()) - 1),
        shape(withLastTwo(op.getQuery(), sizeOf(queries), sizeOf(keys))) {}

  Value scaled(Value x) { return b.mul(x, op.getScale().convertToDouble()); }
  Value scores(Value query, Value key) { return scaled(multiply(b, query, key, Transposed::Rhs)); }
  /// A value of each query, for all its keys.
  Value spread(Value x) { return b.unreduce(x, shape, last); }

  /// Of the shape `[queries, keys]`.
  Value isPast() {
    const ArrayRef<int64_t> pairs = ArrayRef(shape).take_back(2);
    Value key = b.broadcast(keys, pairs, 1);
    return b.compare(Predicate::Le, key, b.broadcast(queries, pairs, 0));
  }
  Value hideUnless(Value pairs, Value x) {
    return b.select(b.broadcast(pairs, shape, {last - 1, last}), x, -INFINITY);
  }

  /// `mask` is the tile's part of the op's.
  Value applyMask(Value mask, Value x) {
    mask = b.expand(mask, shape);
    if (elementOf(mask).isF32())
      return b.add(x, mask);
    return b.select(mask, x, op.getFill() ? op.getFill()->convertToDouble() : -INFINITY);
  }

  /// Draws the same numbers however the scores are cut into tiles.
  Value drop(Value x) {
    if (!op.getDropout())
      return x;
    const double p = op.getDropout()->convertToDouble();
    Value draws = RandomOp::create(b, x.getType(), counters(), *op.getStream());
    return b.select(b.compare(Predicate::Ge, draws, p), b.mul(x, p < 1 ? 1 / (1 - p) : 0), 0);
  }

private:
  Value counters() {
    const int64_t queryCount = shapeOf(op.getQuery())[last - 1];
    const int64_t keyCount = shapeOf(op.getKey())[last - 1];
    if (shape[last - 1] == queryCount && shape[last] == keyCount)
      return op.getOffset();
    Type i64 = b.getI64Type();
    const ArrayRef<int64_t> perQuery = ArrayRef(shape).drop_back();
    Value head = b.placesAlong(perQuery, otherAxes(last - 1, {}), i64);
    Value query = b.add(b.mul(head, b.integer(queryCount)),
                        b.broadcast(b.convert(queries, i64), perQuery, last - 1));
    Value first = b.add(b.mul(query, b.integer(keyCount)), op.getOffset());
    return b.add(spread(first), b.broadcast(b.convert(keys, i64), shape, last));
  }

  GraphBuilder &b;
  AttentionOp op;
  Value queries, keys;
  int64_t last;
  Shape shape;
};

/// The result for `count` queries from `first` on, which see no key from `keys` on.
Value attendBand(GraphBuilder &b, AttentionOp op, int64_t first, int64_t count, int64_t keys) {
  const int64_t last = rankOf(op.getQuery()) - 1;
  auto cut = [&](Value x, int64_t axis, int64_t start, int64_t size) {
    return shapeOf(x)[axis] == 1 ? x : b.slice(x, axis, start, 1, size);
  };
  Value queries = b.iota(count, 0, b.getI32Type());
  Tile tile(b, op, first > 0 ? b.add(queries, first) : queries, b.iota(keys, 0, b.getI32Type()));
  Value query = cut(op.getQuery(), last - 1, first, count);
  Value scores = tile.scores(query, cut(op.getKey(), last - 1, 0, keys)), isBlind;
  if (Value mask = op.getMask()) {
    mask = cut(cut(mask, last - 1, first, count), last, 0, keys);
    if (op.getZeroBlind()) {
      // A blind query looks at every key instead, so that no NaN enters the gradient.
      const bool isAdditive = elementOf(mask).isF32();
      Value sees = isAdditive ? b.compare(Predicate::Ne, mask, -INFINITY) : mask;
      if (op.getCausal()) {
        const Shape pairs = withLastTwo(mask, count, keys);
        sees = b.both(b.expand(sees, pairs), b.broadcast(tile.isPast(), pairs, {last - 1, last}));
      }
      isBlind = b.negate(b.reduce(ReduceKind::Max, sees, last));
      mask = b.select(b.unreduce(isBlind, shapeOf(sees), last),
                      b.splat(shapeOf(sees), elementOf(mask), !isAdditive),
                      b.expand(mask, shapeOf(sees)));
    }
    scores = tile.applyMask(mask, scores);
  }
  if (op.getCausal())
    scores = tile.hideUnless(tile.isPast(), scores);
  Value weights = tile.drop(SoftmaxOp::create(b, scores, last, /*log=*/false));
  Value result = multiply(b, weights, cut(op.getValue(), last - 1, 0, keys));
  if (!isBlind)
    return result;
  isBlind = b.unreduce(b.expand(isBlind, shapeOf(result).drop_back()), shapeOf(result), last);
  return b.select(isBlind, b.splatLike(result, 0), result);
}

/// One of the two sequences, cut into equal blocks. The last may reach past its end.
struct Blocks {
  Blocks(Value sequence) : axis(rankOf(sequence) - 2), length(shapeOf(sequence)[axis]) {
    // Large blocks make good products, and small ones waste little along the causal diagonal.
    count = divideCeilSigned(length, std::clamp<int64_t>(length / 8, 128, 512));
    size = count == 1 ? length : llvm::alignTo(divideCeilSigned(length, count), alignment);
    count = divideCeilSigned(length, size);
  }

  /// Gives `x` a first axis that numbers the blocks.
  Value split(GraphBuilder &b, Value x, double fill = 0) const {
    Shape shape(shapeOf(x));
    shape[axis] = size;
    shape.insert(shape.begin() + axis, count);
    Shape order = otherAxes(std::ssize(shape), axis);
    order.insert(order.begin(), axis);
    return b.permute(b.reshape(b.pad(x, axis, 0, 1, count * size, fill), shape), order);
  }

  Value join(GraphBuilder &b, Value blocks) const {
    Shape order = otherAxes(rankOf(blocks), 0), shape(shapeOf(blocks).drop_front());
    order.insert(order.begin() + axis, 0);
    shape[axis] *= count;
    return b.slice(b.reshape(b.permute(blocks, order), shape), axis, 0, 1, length);
  }

  /// `like`, split, with one number throughout.
  Value filled(GraphBuilder &b, Value like, double number) const {
    Shape shape(shapeOf(like));
    shape[axis] = size;
    shape.insert(shape.begin(), count);
    return b.splat(shape, elementOf(like), number);
  }

  Value positions(GraphBuilder &b, Value block) const {
    Type i32 = b.getI32Type();
    return b.add(b.iota(size, 0, i32), b.mul(b.convert(block, i32), size));
  }

  int64_t axis, length, count, size;
};

/// A loop over the pairs of a block of queries and a block of keys that it can see.
class BlockLoop {
public:
  BlockLoop(GraphBuilder &b, AttentionOp op)
      : queries(op.getQuery()), keys(op.getKey()), b(b), op(op), pairs(listPairs()),
        loop(b, std::ssize(pairs[0])), queryBlock(loop.entry(b.integers(pairs[0]))),
        keyBlock(loop.entry(b.integers(pairs[1]))),
        queryPositions(queries.positions(b, queryBlock)), keyPositions(keys.positions(b, keyBlock)),
        tile(b, op, queryPositions, keyPositions), query(ofQueries(op.getQuery())),
        key(ofKeys(op.getKey())), value(ofKeys(op.getValue())) {}

  Value ofQueries(Value x, double fill = 0) { return pick(queries.split(b, x, fill), queryBlock); }
  Value ofKeys(Value x) { return pick(keys.split(b, x), keyBlock); }

  /// Carries a tensor of blocks, and changes the current one in each iteration.
  void update(const Blocks &side, Value initial, function_ref<Value(Value)> change) {
    Value block = &side == &queries ? queryBlock : keyBlock, blocks = loop.carry(initial);
    Value next = change(pick(blocks, block));
    next = b.reshape(next, stackType(next, 1).getShape());
    loop.update(blocks, b.put(next, b.reshape(block, 1), side.count, blocks));
  }

  /// The tile's part of the op's mask, if it has one.
  Value mask() {
    Value part = op.getMask();
    for (auto [axis, positions] :
         {std::pair(queries.axis, queryPositions), std::pair(queries.axis + 1, keyPositions)})
      if (part && shapeOf(part)[axis] > 1)
        part = b.take(part, b.convert(positions, b.getI64Type()), axis);
    return part;
  }

  Value scores() {
    Value x = tile.scores(query, key);
    if (op.getMask())
      x = tile.applyMask(mask(), x);
    if (op.getCausal())
      x = tile.hideUnless(tile.isPast(), x);
    if (keys.count * keys.size == keys.length)
      return x;
    Value exists = b.compare(Predicate::Lt, keyPositions, keys.length);
    return tile.hideUnless(b.broadcast(exists, {queries.size, keys.size}, 1), x);
  }

  ResultRange finish() { return loop.finish().getResults(); }

  const Blocks queries, keys;

private:
  std::array<SmallVector<int64_t>, 2> listPairs() {
    std::array<SmallVector<int64_t>, 2> lists;
    for (int64_t i = 0; i < queries.count; ++i)
      for (int64_t j = 0; j < keys.count; ++j)
        if (!op.getCausal() || j * keys.size < (i + 1) * queries.size) {
          lists[0].push_back(i);
          lists[1].push_back(j);
        }
    return lists;
  }

  Value pick(Value blocks, Value block) {
    return b.reshape(b.take(blocks, b.reshape(block, 1), 0), shapeOf(blocks).drop_front());
  }

  GraphBuilder &b;
  AttentionOp op;
  std::array<SmallVector<int64_t>, 2> pairs;
  ScanBuilder loop;
  Value queryBlock, keyBlock, queryPositions, keyPositions;

public:
  Tile tile;
  Value query, key, value;
};

/// What a softmax subtracts from its scores. While all of those are −∞, that must not be.
Value shiftFor(GraphBuilder &b, Value largest) {
  return b.select(b.compare(Predicate::Ne, largest, -INFINITY), largest, 0);
}

Value reciprocalOf(GraphBuilder &b, AttentionOp op, Value total) {
  Value reciprocal = b.div(b.splatLike(total, 1), total);
  return op.getZeroBlind() ? b.select(b.compare(Predicate::Ne, total, 0), reciprocal, 0)
                           : reciprocal;
}

} // namespace

AttentionOp tiny::createAttention(GraphBuilder &b, Value query, Value key, Value value,
                                  const AttentionSettings &settings) {
  ArrayRef<int64_t> perQuery = shapeOf(query).drop_back();
  Type statistic = tensorType(query).clone(perQuery);
  Type result = tensorType(query).clone(withLastTwo(query, perQuery.back(), shapeOf(value).back()));
  const bool drops = settings.dropout > 0;
  return AttentionOp::create(
      b, result, statistic, statistic, query, key, value, settings.mask,
      drops ? settings.offset : Value(), APFloat(settings.scale), settings.isCausal,
      settings.fill == -INFINITY ? FloatAttr() : b.getF64FloatAttr(settings.fill),
      settings.zeroesBlind, drops ? b.getF64FloatAttr(settings.dropout) : FloatAttr(),
      drops ? b.getI64IntegerAttr(settings.stream) : IntegerAttr());
}

/// Causal queries go in bands, each with only the keys up to its end. Four bands skip three eighths
/// of the work.
Value tiny::expandWithSoftmax(GraphBuilder &b, AttentionOp op) {
  constexpr int64_t mostBands = 4;
  ArrayRef<int64_t> shape = shapeOf(op.getQuery());
  const int64_t axis = std::ssize(shape) - 2, length = shape[axis];
  const int64_t keys = shapeOf(op.getKey())[axis];
  if (!op.getCausal())
    return attendBand(b, op, 0, length, keys);
  const int64_t shortest = std::max<int64_t>(shape.back(), 64);
  const int64_t count = axis > 0 ? std::clamp<int64_t>(length / shortest, 1, mostBands) : 1;
  const int64_t each = llvm::alignTo(divideCeilSigned(length, count), alignment);
  SmallVector<Value> bands;
  for (int64_t first = 0; first < length; first += each) {
    const int64_t end = std::min(first + each, length);
    bands.push_back(attendBand(b, op, first, end - first, std::min(end, keys)));
  }
  return b.concat(bands, axis);
}

SmallVector<Value> tiny::expandInBlocks(GraphBuilder &b, AttentionOp op) {
  const int64_t last = rankOf(op.getQuery()) - 1;
  BlockLoop loop(b, op);
  const Blocks &queries = loop.queries;
  Value scores = loop.scores(), weights, decay;
  loop.update(queries, queries.filled(b, op.getLargest(), -INFINITY), [&](Value old) {
    Value largest = b.binary(BinaryKind::Max, old, b.reduce(ReduceKind::Max, scores, last));
    Value shift = shiftFor(b, largest);
    weights = b.unary(UnaryKind::Exp, b.sub(scores, loop.tile.spread(shift)));
    decay = b.unary(UnaryKind::Exp, b.sub(old, shift));
    return largest;
  });
  loop.update(queries, queries.filled(b, op.getTotal(), 0), [&](Value old) {
    Value sum = b.sum(weights, last);
    return b.add(b.mul(old, decay), sum);
  });
  loop.update(queries, queries.filled(b, op.getResult(), 0), [&](Value old) {
    Value sum = multiply(b, loop.tile.drop(weights), loop.value);
    return b.add(b.mul(old, b.unreduce(decay, shapeOf(old), last)), sum);
  });
  auto joined = llvm::map_to_vector(loop.finish(), [&](Value x) { return queries.join(b, x); });
  Value share = b.unreduce(reciprocalOf(b, op, joined[1]), shapeOf(joined[2]), last);
  return {b.mul(joined[2], share), joined[0], joined[1]};
}

FailureOr<SmallVector<Value>> AttentionOp::vjps(GraphBuilder &b, ArrayRef<Value> gradients,
                                                ArrayRef<bool> needed) {
  if (!gradients[0] || gradients[1] || gradients[2] || (getMask() && needed[3]))
    return emitOpError("has a derivative only for its first result, by query, key and value");
  Value shift = shiftFor(b, getLargest()), share = reciprocalOf(b, *this, getTotal());
  Value expected = b.sum(b.mul(gradients[0], getResult()), rankOf(getQuery()) - 1);
  auto vjp = AttentionVjpOp::create(b, getOperands().take_front(3).getTypes(), getResult(),
                                    gradients[0], shift, share, expected);
  SmallVector<Value> parts(needed.size());
  for (auto [operand, gradient] : llvm::enumerate(vjp.getResults()))
    if (needed[operand])
      parts[operand] = gradient;
  return parts;
}

/// Each block of probabilities is computed again, from the queries, the keys and the statistics.
SmallVector<Value> tiny::expandInBlocks(GraphBuilder &b, AttentionVjpOp vjp) {
  AttentionOp op = vjp.getForward();
  BlockLoop loop(b, op);
  Tile &tile = loop.tile;
  Value g = loop.ofQueries(vjp.getGradient()), scores = loop.scores();
  scores = b.sub(scores, tile.spread(loop.ofQueries(vjp.getShift(), INFINITY)));
  Value weights = b.unary(UnaryKind::Exp, scores);
  weights = b.mul(weights, tile.spread(loop.ofQueries(vjp.getShare())));
  Value slope = tile.drop(multiply(b, g, loop.value, Transposed::Rhs));
  slope = b.sub(slope, tile.spread(loop.ofQueries(vjp.getExpected())));
  slope = tile.scaled(b.mul(weights, slope));
  if (op.getFill())
    slope = b.select(b.expand(loop.mask(), shapeOf(slope)), slope, 0);

  auto accumulate = [&](const Blocks &side, Value like, Value part) {
    loop.update(side, side.filled(b, like, 0), [&](Value old) { return b.add(old, part); });
  };
  accumulate(loop.queries, op.getQuery(), multiply(b, slope, loop.key));
  accumulate(loop.keys, op.getKey(), multiply(b, slope, loop.query, Transposed::Lhs));
  accumulate(loop.keys, op.getValue(), multiply(b, tile.drop(weights), g, Transposed::Lhs));
  const ResultRange blocks = loop.finish();
  return {loop.queries.join(b, blocks[0]), loop.keys.join(b, blocks[1]),
          loop.keys.join(b, blocks[2])};
}

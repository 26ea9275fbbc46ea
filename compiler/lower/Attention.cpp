#include "compiler/lower/Attention.h"

#include "compiler/lower/Random.h"

using namespace mlir::kernel;
using mlir::tiny::shapeOf;

namespace tinyc::compiler {
namespace {

enum class Rows : uint8_t { Queries, Keys };

/// Builds the body of a nest at one pair of a query and a key.
class PairBuilder : public BodyBuilder {
public:
  PairBuilder(Operation *before, tiny::AttentionOp op, Rows rows, TypeRange results)
      : BodyBuilder(createNest(before, op, rows, results)), op(op), rows(rows), batch(loops()) {
    feature = batch.pop_back_val();
    AffineExpr term = batch.pop_back_val();
    column = batch.pop_back_val();
    AffineExpr row = batch.pop_back_val();
    std::tie(query, key) = rows == Rows::Queries ? std::pair(row, term) : std::pair(term, row);
    AttentionOp::create(*this, mapTo({row, column, term, feature}, 0), ValueRange(),
                        op.getCausal() && rows == Rows::Queries,
                        op.getCausal() && rows == Rows::Keys);
  }

  SmallVector<AffineExpr> at(ArrayRef<AffineExpr> last) const {
    return llvm::to_vector_of<AffineExpr>(llvm::concat<const AffineExpr>(batch, last));
  }

  Value number(double value) { return constant(getF32Type(), value); }
  Value times(Value a, Value b) { return arith::MulFOp::create(*this, a, b); }
  Value minus(Value a, Value b) { return arith::SubFOp::create(*this, a, b); }
  Value scaled(Value x) { return times(x, number(op.getScale().convertToDouble())); }

  /// The dot product of the query's entry of one tensor and the key's of another.
  Value pair(Value ofQueries, Value ofKeys) {
    Value factors[] = {load(ofQueries, at({query, feature})), load(ofKeys, at({key, feature}))};
    return DotOp::create(*this, getF32Type(), factors[rows == Rows::Keys],
                         factors[rows == Rows::Queries], Value(), false, /*scores=*/true);
  }

  /// Sums the terms' entries of `tensor`, by their weights.
  Value sum(Value weight, Value tensor) {
    Value entry = load(tensor, at({rows == Rows::Queries ? key : query, column}));
    return DotOp::create(*this, getF32Type(), weight, entry, Value());
  }

  Value mask() {
    SmallVector<AffineExpr> subscripts = at({query, key});
    for (auto [subscript, size] : llvm::zip(subscripts, shapeOf(op.getMask())))
      subscript = size == 1 ? getAffineConstantExpr(0) : subscript;
    return load(op.getMask(), subscripts);
  }

  Value score() {
    Value x = scaled(pair(op.getQuery(), op.getKey()));
    if (op.getMask() && tiny::elementOf(op.getMask()).isF32())
      x = combine(Combiner::Sum, x, mask());
    else if (op.getMask())
      x = select(mask(), x, op.getFill() ? op.getFill()->convertToDouble() : -INFINITY);
    if (op.getCausal())
      x = select(within(query - key, lengthOf(op.getQuery())), x, -INFINITY);
    return x;
  }

  Value drop(Value x, Value randomKey) {
    if (!op.getDropout())
      return x;
    const double p = op.getDropout()->convertToDouble();
    tiny::Shape scores(shapeOf(op.getQuery()));
    scores.back() = lengthOf(op.getKey());
    Value offset = load(op.getOffset(), {});
    Value counter = combine(Combiner::Sum, offset, index(placeOf(at({query, key}), scores)));
    Value draw = drawRandom(*this, load(randomKey, {}), counter, getF32Type());
    Value isKept = compare(arith::CmpFPredicate::OGE, draw, p);
    return select(isKept, times(x, number(p < 1 ? 1 / (1 - p) : 0)), 0);
  }

  Value compare(arith::CmpFPredicate predicate, Value x, double bound) {
    return arith::CmpFOp::create(*this, predicate, x, number(bound));
  }
  Value select(Value mask, Value x, double otherwise) { return choose(mask, x, number(otherwise)); }

  ResultRange finish() {
    resizeLoops(nest, nest.getExtents(), loops());
    tidy(nest);
    return nest.getResults();
  }

  AffineExpr query, key, column, feature;

private:
  static int64_t lengthOf(Value sequence) { return shapeOf(sequence).end()[-2]; }

  static NestOp createNest(Operation *before, tiny::AttentionOp op, Rows rows, TypeRange results) {
    Value own = op->getOperand(rows == Rows::Keys), other = op->getOperand(rows == Rows::Queries);
    OpBuilder builder(before);
    return NestOp::create(builder, before->getLoc(), results, shapeOf(own),
                          shapeOf(other).take_back(2));
  }

  tiny::AttentionOp op;
  Rows rows;
  SmallVector<AffineExpr> batch;
};

/// A pair's probability, and the gradient of its score before that is scaled.
struct Slope {
  Slope(PairBuilder &b, tiny::AttentionVjpOp vjp, Value key) {
    tiny::AttentionOp op = vjp.getForward();
    auto ofQuery = [&](Value statistic) { return b.load(statistic, b.at(b.query)); };
    Value score = b.score();
    Value weight = math::ExpOp::create(b, b.minus(score, ofQuery(vjp.getShift())));
    probability = b.times(weight, ofQuery(vjp.getShare()));
    Value gain = b.drop(b.pair(vjp.getGradient(), op.getValue()), key);
    gradient = b.times(probability, b.minus(gain, ofQuery(vjp.getExpected())));
    if (op.getFill())
      gradient = b.select(b.mask(), gradient, 0);
  }

  Value probability, gradient;
};

} // namespace

SmallVector<Value> lowerAttention(tiny::AttentionOp op, Value key) {
  PairBuilder b(op, op, Rows::Queries, op->getResultTypes());
  Value score = b.score(), weight = WeightOp::create(b, b.getF32Type(), score);
  Value sum = b.sum(b.drop(weight, key), op.getValue());
  Value total = ReduceOp::create(b, Combiner::Sum, weight, Value());
  Value share = arith::DivFOp::create(b, b.number(1), total);
  if (op.getZeroBlind())
    share = b.select(b.compare(arith::CmpFPredicate::UNE, total, 0), share, 0);
  b.store(b.times(sum, share), 0, b.at({b.query, b.column}));
  b.store(ReduceOp::create(b, Combiner::Max, score, Value()), 1, b.at(b.query));
  b.store(total, 2, b.at(b.query));
  return llvm::to_vector_of<Value>(b.finish());
}

SmallVector<Value> lowerAttention(tiny::AttentionVjpOp op, Value key) {
  tiny::AttentionOp forward = op.getForward();
  PairBuilder queries(op, forward, Rows::Queries, op.getQuery().getType());
  Value ofQuery = queries.sum(Slope(queries, op, key).gradient, forward.getKey());
  queries.store(queries.scaled(ofQuery), 0, queries.at({queries.query, queries.column}));

  PairBuilder keys(op, forward, Rows::Keys, {op.getKey().getType(), op.getValue().getType()});
  const Slope slope(keys, op, key);
  const SmallVector<AffineExpr> element = keys.at({keys.key, keys.column});
  keys.store(keys.scaled(keys.sum(slope.gradient, forward.getQuery())), 0, element);
  keys.store(keys.sum(keys.drop(slope.probability, key), op.getGradient()), 1, element);

  SmallVector<Value> gradients(queries.finish());
  llvm::append_range(gradients, keys.finish());
  return gradients;
}

} // namespace tinyc::compiler

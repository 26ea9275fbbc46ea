#include "compiler/targets/gpu/emit/Exchange.h"

namespace tinyc::compiler::gpu {
namespace {

/// Threads exchange 32-bit words.
Values toWords(Builder &b, ArrayRef<Value> values) {
  Values words;
  for (Value value : values) {
    if (value.getType().isF32()) {
      words.push_back(arith::BitcastOp::create(b, b.getI32Type(), value));
      continue;
    }
    words.push_back(b.resize(value, b.getI32Type()));
    if (value.getType().isInteger(64))
      words.push_back(b.resize(arith::ShRUIOp::create(b, value, b.i64(32)), b.getI32Type()));
  }
  return words;
}

Value takeFromWords(Builder &b, ArrayRef<Value> &words, Type type) {
  Value low = words.consume_front();
  if (type.isF32())
    return arith::BitcastOp::create(b, type, low);
  if (!type.isInteger(64))
    return b.resize(low, type);
  Value high = arith::ShLIOp::create(b, b.resize(words.consume_front(), type), b.i64(32));
  return arith::OrIOp::create(b, high, arith::ExtUIOp::create(b, type, low));
}

Values exchangeInMemory(Frame &frame, ArrayRef<Value> words, int64_t distance, int64_t spare) {
  constexpr size_t mostWords = 8;
  Builder &b = frame.b;
  const Target &target = frame.target;
  AffineExpr partner =
      b.counter(arith::XOrIOp::create(b, b.evaluate(frame.thread), b.i32(distance)), frame.threads);
  Values received;
  for (; !words.empty(); words = words.drop_front(std::min(mostWords, words.size()))) {
    const int64_t count = std::ssize(words.take_front(mostWords));
    frame.useShared(spare + count * frame.threads);
    for (int64_t i = 0; i < count; ++i) {
      Value word = arith::BitcastOp::create(b, b.getF32Type(), words[i]);
      target.storeShared(b, word, b.evaluate(frame.thread + spare + i * frame.threads));
    }
    target.barrier(b);
    for (int64_t i = 0; i < count; ++i) {
      Value word = target.loadShared(b, 1, b.evaluate(partner + spare + i * frame.threads));
      received.push_back(arith::BitcastOp::create(b, b.getI32Type(), word));
    }
    target.barrier(b);
  }
  return received;
}

} // namespace

Values exchange(Frame &frame, ArrayRef<Value> values, int64_t distance, int64_t spare) {
  Builder &b = frame.b;
  const Values sent = toWords(b, values);
  Value isNear = b.createOrFold<arith::CmpIOp>(
      arith::CmpIPredicate::ugt, frame.target.subgroupSize(b, frame.threads), b.i32(distance));
  const Values received = b.choose(
      isNear, ValueRange(sent).getTypes(),
      [&] {
        return llvm::map_to_vector(
            sent, [&](Value word) { return frame.target.shuffleXor(b, word, distance); });
      },
      [&] { return exchangeInMemory(frame, sent, distance, spare); });
  ArrayRef<Value> words = received;
  return llvm::map_to_vector(values,
                             [&](Value value) { return takeFromWords(b, words, value.getType()); });
}

Values combineInTeam(Frame &frame, Team team, Values values, ArrayRef<kernel::Combiner> combiners,
                     int64_t spare) {
  for (int64_t step = 1; step < team.members && !values.empty(); step *= 2) {
    const Values others = exchange(frame, values, step * team.spacing, spare);
    for (auto [value, other, combiner] : llvm::zip_equal(values, others, combiners))
      value = frame.b.combine(combiner, value, other);
  }
  return values;
}

} // namespace tinyc::compiler::gpu

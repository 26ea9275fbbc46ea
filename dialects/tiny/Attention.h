// The two ways to compute a `tiny.attention`.

#pragma once

#include "dialects/tiny/GraphBuilder.h"

namespace mlir::tiny {

/// What a `tiny.attention` says beyond its query, key and value.
struct AttentionSettings {
  double scale = 1;
  bool isCausal = false, zeroesBlind = false;
  Value mask{};
  double fill = -INFINITY, dropout = 0;
  Value offset{};
  int64_t stream = 0;
};

AttentionOp createAttention(GraphBuilder &b, Value query, Value key, Value value,
                            const AttentionSettings &settings);

/// With whole rows of scores and a `tiny.softmax`, which autodiff can go through any number of
/// times. Gives only the op's first result.
Value expandWithSoftmax(GraphBuilder &b, AttentionOp op);

/// As flash attention: a scan over blocks of the scores, with an online softmax.
SmallVector<Value> expandInBlocks(GraphBuilder &b, AttentionOp op);
SmallVector<Value> expandInBlocks(GraphBuilder &b, AttentionVjpOp op);

} // namespace mlir::tiny

// The primitives that every op of a model is composed of.

#ifndef TINYC_DIALECTS_TINY_TENSOR_OPS_TD
#define TINYC_DIALECTS_TINY_TENSOR_OPS_TD

include "dialects/tiny/TinyBase.td"

// A pure op with one tensor result. `format` is what stands between the mnemonic and the types.
class Tiny_TensorOp<string mnemonic, Tiny_Derivative derivative, Tiny_BatchAxisRule batchRule,
                    string format, list<Trait> traits = []>
    : Tiny_ValueOp<mnemonic, derivative, batchRule, [Pure] # traits> {
  let results = (outs Tiny_Tensor:$result);
  let assemblyFormat = format # " attr-dict `:` functional-type(operands, results)";
  let hasVerifier = 1;
}

// The same, where the result's type says it all.
class Tiny_SameTypeOp<string mnemonic, Tiny_Derivative derivative, Tiny_BatchAxisRule batchRule,
                      string format, list<Trait> traits = []>
    : Tiny_TensorOp<mnemonic, derivative, batchRule, format, traits> {
  let assemblyFormat = format # " attr-dict `:` type($result)";
}

//===-- Sources ---------------------------------------------------------------------------===//

def Tiny_ConstantOp : Tiny_ValueOp<"constant", Tiny_NoGradient, Tiny_Elementwise,
    [Pure, ConstantLike, AllTypesMatch<["value", "result"]>]> {
  let summary = "A tensor known at compile time";
  let description = [{
    ```mlir
    %means = tiny.constant dense<[0.49, 0.48, 0.45]> : tensor<3xf32>
    ```
  }];
  let arguments = (ins ElementsAttr:$value);
  let results = (outs Tiny_Tensor:$result);
  let assemblyFormat = "attr-dict $value";
  let hasFolder = 1;
}

def Tiny_IotaOp : Tiny_SameTypeOp<"iota", Tiny_NoGradient, Tiny_Elementwise, "`axis` $axis"> {
  let summary = "Each element's coordinate along one axis, as an integer";
  let description = [{
    The elements are `i64`, `i32` or `i8`.

    ```mlir
    %column = tiny.iota axis 1 : tensor<8x4xi64>
    ```
  }];
  let arguments = (ins SignedI64Attr:$axis);
}

def Tiny_RandomOp : Tiny_TensorOp<"random", Tiny_NoGradient, Tiny_Elementwise,
    "$offset `stream` $stream"> {
  let summary = "Counter-based random numbers";
  let description = [{
    `f32` elements are uniform multiples of 2^-24 in [0, 1), and `i64` ones uniform in [0, 2^63).
    Each depends only on the seed, `stream`, the step, and a counter. That is a scalar `offset`
    plus the element's place in row-major order, or the element of an `offset` of the result's
    shape.

    ```mlir
    %noise = tiny.random %offset stream 7 : (tensor<i64>) -> tensor<8x4xf32>
    ```
  }];
  let arguments = (ins Tiny_Indices:$offset, SignedI64Attr:$stream);
}

def Tiny_ShuffleOp : Tiny_TensorOp<"shuffle", Tiny_NoGradient, Tiny_Elementwise,
    "$places `of` $size `epoch` $epoch"> {
  let summary = "Where a random permutation of [0, size) takes each of `places`";
  let description = [{
    The permutation depends only on the seed and the two scalars. The result has the type of
    `places`.

    ```mlir
    %numbers = tiny.shuffle %places of %size epoch %epoch
        : (tensor<8xi64>, tensor<i64>, tensor<i64>) -> tensor<8xi64>
    ```
  }];
  let arguments = (ins Tiny_Indices:$places, Tiny_Indices:$size, Tiny_Indices:$epoch);
}

//===-- Elementwise -----------------------------------------------------------------------===//

def Tiny_UnaryOp : Tiny_SameTypeOp<"unary", Tiny_Vjp, Tiny_Elementwise,
    "$kind $input", [SameOperandsAndResultType]> {
  let summary = "A function of each element";
  let description = [{
    Only `neg`, `abs`, `sign` and `relu` take integers, and none takes `i1`.

    ```mlir
    %y = tiny.unary tanh %x : tensor<8x4xf32>
    ```
  }];
  let arguments = (ins Tiny_UnaryKind:$kind, Tiny_Tensor:$input);
}

def Tiny_BinaryOp : Tiny_SameTypeOp<"binary", Tiny_Vjp, Tiny_Elementwise,
    "$kind $lhs `,` $rhs", [SameOperandsAndResultType]> {
  let summary = "A function of each pair of elements";
  let description = [{
    `max` and `min` propagate NaN and split the gradient at a tie. On `i1` they are "or" and "and",
    and only `xor` takes it besides. `pow` takes only `f32`, and `xor` all but that. Integer `div`
    rounds toward zero, and takes a divisor of zero as one.

    ```mlir
    %product = tiny.binary mul %a, %b : tensor<8x4xf32>
    ```
  }];
  let arguments = (ins Tiny_BinaryKind:$kind, Tiny_Tensor:$lhs, Tiny_Tensor:$rhs);
  let hasFolder = 1;
}

def Tiny_CompareOp : Tiny_TensorOp<"compare", Tiny_NoGradient, Tiny_Elementwise,
    "$predicate $lhs `,` $rhs", [SameTypeOperands]> {
  let summary = "Compares each pair of elements; with NaN, only `ne` holds";
  let description = [{
    The operands have one type, and the result is `i1` in their shape.

    ```mlir
    %less = tiny.compare lt %a, %b : (tensor<8xf32>, tensor<8xf32>) -> tensor<8xi1>
    ```
  }];
  let arguments = (ins Tiny_Predicate:$predicate, Tiny_Tensor:$lhs, Tiny_Tensor:$rhs);
}

def Tiny_SelectOp : Tiny_TensorOp<"select", Tiny_Vjp, Tiny_Elementwise,
    "operands", [AllTypesMatch<["on_true", "on_false", "result"]>, AllShapesMatch<["condition", "result"]>]> {
  let summary = "Picks each element from one of two tensors";
  let description = [{
    All three have one shape. The element that is not picked has no effect, even if it is NaN.

    ```mlir
    %y = tiny.select %less, %a, %b : (tensor<8xi1>, tensor<8xf32>, tensor<8xf32>) -> tensor<8xf32>
    ```
  }];
  let arguments = (ins Tiny_Mask:$condition, Tiny_Tensor:$on_true, Tiny_Tensor:$on_false);
  let hasVerifier = 0;
  let hasFolder = 1;
}

def Tiny_CastOp : Tiny_TensorOp<"cast", Tiny_IdentityVjp, Tiny_Elementwise,
    "$input", [AllShapesMatch<["input", "result"]>]> {
  let summary = "Converts each element, as PyTorch's `to` does";
  let description = [{
    Floats round toward zero, integers wrap, and a cast to `i1` asks whether an element is not zero.

    ```mlir
    %floats = tiny.cast %pixels : (tensor<8x4xi8>) -> tensor<8x4xf32>
    ```
  }];
  let arguments = (ins Tiny_Tensor:$input);
  let hasVerifier = 0;
  let hasFolder = 1;
}

def Tiny_DetachOp : Tiny_SameTypeOp<"detach", Tiny_NoGradient, Tiny_Elementwise,
    "$input", [SameOperandsAndResultType]> {
  let summary = "Its operand, with no gradient flowing back";
  let description = [{
    ```mlir
    %target = tiny.detach %x : tensor<8x4xf32>
    ```
  }];
  let arguments = (ins Tiny_Tensor:$input);
  let hasVerifier = 0;
}

def Tiny_StraightThroughOp : Tiny_SameTypeOp<"straight_through", Tiny_Vjp, Tiny_Elementwise,
    "$value `,` $surrogate", [SameOperandsAndResultType]> {
  let summary = "`value`, with its gradient flowing back to `surrogate` instead";
  let description = [{
    ```mlir
    %y = tiny.straight_through %exact, %rounded : tensor<8x4xf32>
    ```
  }];
  let arguments = (ins Tiny_Floats:$value, Tiny_Floats:$surrogate);
  let hasVerifier = 0;
}

//===-- The batch -------------------------------------------------------------------------===//

def Tiny_BatchAxisOp : Tiny_SameTypeOp<"batch_axis", Tiny_IdentityVjp, Tiny_BatchRule,
    "$input `axis` $axis", [SameOperandsAndResultType]> {
  let summary = "Its operand, with one axis declared to shrink with a short batch";
  let description = [{
    For a tensor that is sized by the batch without coming from an input. The axis is a multiple
    of the function's batch long.

    ```mlir
    %rows = tiny.batch_axis %noise axis 0 : tensor<8x4xf32>
    ```
  }];
  let arguments = (ins Tiny_Tensor:$input, SignedI64Attr:$axis);
}

def Tiny_WholeBatchesOp : Tiny_SameTypeOp<"whole_batches", Tiny_IdentityVjp, Tiny_BatchRule,
    "$input `,` $reason", [SameOperandsAndResultType]> {
  let summary = "Its operand, declared to be wrong for a short batch";
  let description = [{
    For a value that the batch size went into as a number.

    ```mlir
    %n = tiny.whole_batches %size, "'mean' divides by the batch size" : tensor<f32>
    ```
  }];
  let arguments = (ins Tiny_Tensor:$input, StrAttr:$reason);
  let hasVerifier = 0;
}

def Tiny_CountOp : Tiny_TensorOp<"count", Tiny_NoGradient, Tiny_BatchRule, "$input `axes` $axes"> {
  let summary = "How many elements a reduction over `axes` combines, as an `f32` scalar";
  let description = [{
    A constant, unless one of the axes follows a batch that may be short.

    ```mlir
    %n = tiny.count %x axes [0] : (tensor<8x4xf32>) -> tensor<f32>
    ```
  }];
  let arguments = (ins Tiny_Tensor:$input, DenseI64ArrayAttr:$axes);
}

//===-- Views -----------------------------------------------------------------------------===//

class Tiny_ViewOp<string mnemonic, string format>
    : Tiny_TensorOp<mnemonic, Tiny_Vjp, Tiny_BatchRule, format,
                    [SameOperandsAndResultElementType]> {
  let hasFolder = 1;
}

def Tiny_ReshapeOp : Tiny_ViewOp<"reshape", "$input"> {
  let summary = "The same elements, in row-major order, in another shape";
  let description = [{
    The number of elements stays the same.

    ```mlir
    %flat = tiny.reshape %x : (tensor<8x4x5xf32>) -> tensor<8x20xf32>
    ```
  }];
  let arguments = (ins Tiny_Tensor:$input);
}

def Tiny_BroadcastOp : Tiny_ViewOp<"broadcast", "$input `axes` $axes"> {
  let summary = "Moves axis i to `axes[i]`, and repeats the input along the result's other axes";
  let description = [{
    With no other axes it is a transposition. Sizes do not change: an axis of size 1 is first
    reshaped away.

    ```mlir
    %y = tiny.broadcast %bias axes [1] : (tensor<4xf32>) -> tensor<8x4x5xf32>
    ```
  }];
  let arguments = (ins Tiny_Tensor:$input, DenseI64ArrayAttr:$axes);
}

def Tiny_SliceOp : Tiny_ViewOp<"slice", "$input `axis` $axis `start` $start `step` $step"> {
  let summary = "result[i] = input[start + i·step] along one axis";
  let description = [{
    Every element exists. A negative step flips.

    ```mlir
    %odd = tiny.slice %x axis 1 start 1 step 2 : (tensor<8x4xf32>) -> tensor<8x2xf32>
    ```
  }];
  let arguments = (ins Tiny_Tensor:$input, SignedI64Attr:$axis, SignedI64Attr:$start, SignedI64Attr:$step);
}

def Tiny_PadOp
    : Tiny_ViewOp<"pad", "$input `axis` $axis `start` $start `step` $step `fill` $fill"> {
  let summary = "result[start + i·step] = input[i] along one axis, and `fill` elsewhere";
  let description = [{
    The transpose of `tiny.slice`. Every element of the input has a place.

    ```mlir
    %y = tiny.pad %x axis 1 start 1 step 1 fill 0.0 : (tensor<8x4xf32>) -> tensor<8x6xf32>
    ```
  }];
  let arguments = (ins Tiny_Tensor:$input, SignedI64Attr:$axis, SignedI64Attr:$start, SignedI64Attr:$step,
    F64Attr:$fill);
}

def Tiny_ConcatOp : Tiny_ViewOp<"concat", "$inputs `axis` $axis"> {
  let summary = "Joins tensors along an axis";
  let description = [{
    The inputs agree in their other axes.

    ```mlir
    %y = tiny.concat %a, %b axis 1 : (tensor<8x4xf32>, tensor<8x2xf32>) -> tensor<8x6xf32>
    ```
  }];
  let arguments = (ins Variadic<Tiny_Tensor>:$inputs, SignedI64Attr:$axis);
}

def Tiny_UnfoldOp : Tiny_ViewOp<"unfold",
    "$input `axis` $axis `start` $start `stride` $stride `dilation` $dilation `fill` $fill"> {
  let summary = "Sliding windows along one axis";
  let description = [{
    `result[…, o, …, k] = input[…, start + o·stride + k·dilation, …]`, or `fill` where that does
    not exist. The window's axis comes last. Pooling is a reduction over such axes.

    ```mlir
    %w = tiny.unfold %x axis 1 start -1 stride 2 dilation 1 fill 0.0
        : (tensor<8x6xf32>) -> tensor<8x3x3xf32>
    ```
  }];
  let arguments = (ins Tiny_Tensor:$input, SignedI64Attr:$axis, SignedI64Attr:$start,
    ConfinedAttr<SignedI64Attr, [IntPositive]>:$stride, ConfinedAttr<SignedI64Attr, [IntPositive]>:$dilation,
    F64Attr:$fill);
  let hasFolder = 0;
}

def Tiny_FoldOp : Tiny_ViewOp<"fold",
    "$input `axis` $axis `start` $start `stride` $stride `dilation` $dilation"> {
  let summary = "The transpose of `tiny.unfold`: adds overlapping windows back together";
  let description = [{
    The window's axis is the input's last. Elements that would land outside the result are dropped.

    ```mlir
    %x = tiny.fold %windows axis 1 start -1 stride 2 dilation 1
        : (tensor<8x3x3xf32>) -> tensor<8x6xf32>
    ```
  }];
  let arguments = (ins Tiny_Floats:$input, SignedI64Attr:$axis, SignedI64Attr:$start,
    ConfinedAttr<SignedI64Attr, [IntPositive]>:$stride, ConfinedAttr<SignedI64Attr, [IntPositive]>:$dilation);
  let hasFolder = 0;
}

//===-- Indexing --------------------------------------------------------------------------===//

def Tiny_GatherOp : Tiny_TensorOp<"gather", Tiny_Vjp, Tiny_BatchRule,
    "$input `,` $index `axis` $axis"> {
  let summary = "result[i, j, k] = input[i, index[i, j, k], k], for axis 1";
  let description = [{
    `index` has the result's shape, which differs from the input's only along `axis`. An index out
    of range is clamped; `tiny.check` is what reports it.

    ```mlir
    %picked = tiny.gather %scores, %label axis 1
        : (tensor<8x10xf32>, tensor<8x1xi64>) -> tensor<8x1xf32>
    ```
  }];
  let arguments = (ins Tiny_Tensor:$input, Tiny_Indices:$index, SignedI64Attr:$axis);
}

def Tiny_ScatterOp : Tiny_TensorOp<"scatter", Tiny_Vjp, Tiny_BatchRule,
    "$kind $input `,` $index `axis` $axis"> {
  let summary = "Combines each element, in order, into the place that `tiny.gather` would read";
  let description = [{
    `index` has the input's shape, which differs from the result's only along `axis`. The kind is
    `sum`, `prod`, `max` or `min`, and the result starts as its identity. It does not take `i1`.

    ```mlir
    %spread = tiny.scatter sum %picked, %label axis 1
        : (tensor<8x1xf32>, tensor<8x1xi64>) -> tensor<8x10xf32>
    ```
  }];
  let arguments = (ins Tiny_ReduceKind:$kind, Tiny_Tensor:$input, Tiny_Indices:$index,
    SignedI64Attr:$axis);
}

def Tiny_PutOp : Tiny_ValueOp<"put", Tiny_NotDifferentiable, Tiny_LosesBatch> {
  let summary = "result[index[i]] = input[i], at a cost that does not grow with the result";
  let description = [{
    Of two entries with one index, either may win. Without `base`, the other entries of the result
    are undefined, unless it is written to state, which then keeps them. With `base` they are those
    of `base`, which the result replaces in memory: as state, or as a carry of a scan.

    ```mlir
    %next = tiny.put %changed, %tokens into %table
        : (tensor<8x4xf32>, tensor<8xi64>, tensor<1000x4xf32>) -> tensor<1000x4xf32>
    ```
  }];
  let arguments = (ins Tiny_Tensor:$input, Tiny_Indices:$index, Optional<Tiny_Tensor>:$base);
  let results = (outs Tiny_Tensor:$result);
  let assemblyFormat =
    "$input `,` $index (`into` $base^)? attr-dict `:` functional-type(operands, results)";
  let hasVerifier = 1;
}

def Tiny_ArgSortOp : Tiny_TensorOp<"argsort", Tiny_NoGradient, Tiny_BatchRule,
    "(`descending` $descending^)? $input"> {
  let summary = "The places of the first few elements along the last axis, in sorted order";
  let description = [{
    The result's last axis says how many. The sort is stable, and NaN is larger than every number.
    It does not take `i1`.

    ```mlir
    %top = tiny.argsort descending %scores : (tensor<8x10xf32>) -> tensor<8x3xi64>
    ```
  }];
  let arguments = (ins Tiny_Tensor:$input, UnitAttr:$descending);
}

//===-- Reductions ------------------------------------------------------------------------===//

def Tiny_ReduceOp : Tiny_TensorOp<"reduce", Tiny_Vjp, Tiny_BatchRule, "$kind $input `axes` $axes"> {
  let summary = "Combines the elements along `axes`, which are ascending and are dropped";
  let description = [{
    `max` and `min` split the gradient among ties. `first_max` is `max` with the whole gradient
    going to the first, as in pooling. `argmax` is that element's row-major place among the reduced
    axes, in any integer type that holds it. NaN beats every number. `sum` and `prod` do not take
    `i1`.

    ```mlir
    %total = tiny.reduce sum %x axes [0, 2] : (tensor<8x4x5xf32>) -> tensor<4xf32>
    ```
  }];
  let arguments = (ins Tiny_ReduceKind:$kind, Tiny_Tensor:$input, DenseI64ArrayAttr:$axes);
}

def Tiny_ContractOp : Tiny_TensorOp<"contract", Tiny_Vjp, Tiny_BatchRule,
    "$lhs `,` $rhs `loops` $extents `maps` $maps"> {
  let summary = "Matrix products and convolutions";
  let description = [{
    At every point of the loops, `result[maps[2]] += lhs[maps[0]] · rhs[maps[1]]`. Points where
    one of the three does not exist are skipped, which is how padding is written. The three play
    equal parts, so a gradient is the same op with its maps exchanged.

    Each subscript is a loop, or a window `o·stride + k·dilation + start` of one or two loops with
    positive factors. No loop occurs twice in one map, and each occurs in at least two. Groups are
    an axis of their own, made by reshaping.

    ```mlir
    %y = tiny.contract %x, %w loops [8, 16, 30, 4, 3] maps [
        affine_map<(n, k, o, c, t) -> (n, c, o + t - 1)>,
        affine_map<(n, k, o, c, t) -> (k, c, t)>,
        affine_map<(n, k, o, c, t) -> (n, k, o)>]
        : (tensor<8x4x30xf32>, tensor<16x4x3xf32>) -> tensor<8x16x30xf32>
    ```
  }];
  let arguments = (ins Tiny_Floats:$lhs, Tiny_Floats:$rhs, DenseI64ArrayAttr:$extents,
    AffineMapArrayAttr:$maps);
  let extraClassDeclaration = [{
    AffineMap getMap(unsigned i) { return cast<AffineMapAttr>(getMaps()[i]).getValue(); }
  }];
}

def Tiny_TransformOp : Tiny_TensorOp<"transform", Tiny_Vjp, Tiny_BatchRule,
    "$input `matrices` $matrices"> {
  let summary = "Multiplies each of the last few axes by a small constant matrix";
  let description = [{
    With matrices P and Q, `result[…, i, j] = Σ P[i, a] · Q[j, b] · input[…, a, b]`. It is
    unrolled, and skips the matrices' zeros. Winograd convolutions are made of these.

    With `flush`, a result that is no larger than its own rounding error becomes zero.
    `flush_gradient` asks the same of the gradient.

    ```mlir
    %y = tiny.transform %x matrices [dense<[[1.0, 1.0, 0.0], [0.0, 1.0, -1.0]]> : tensor<2x3xf64>]
        : (tensor<8x3xf32>) -> tensor<8x2xf32>
    ```
  }];
  let arguments = (ins Tiny_Floats:$input, TypedArrayAttrBase<F64ElementsAttr, "matrices">:$matrices,
    UnitAttr:$flush, UnitAttr:$flush_gradient);
}

//===-- Composites: whole until after autodiff, for gradients that are cheap and stable ---===//

def Tiny_SoftmaxOp : Tiny_SameTypeOp<"softmax", Tiny_Vjp, Tiny_BatchRule,
    "(`log` $log^)? $input `axis` $axis", [SameOperandsAndResultType]> {
  let summary = "Softmax along an axis, or its logarithm";
  let description = [{
    ```mlir
    %y = tiny.softmax log %scores axis 1 : tensor<8x10xf32>
    ```
  }];
  let arguments = (ins Tiny_Floats:$input, SignedI64Attr:$axis, UnitAttr:$log);
}

def Tiny_NormalizeOp : Tiny_ValueOp<"normalize", Tiny_JointVjp, Tiny_BatchRule,
    [Pure, AllTypesMatch<["input", "result"]>, AllTypesMatch<["mean", "variance"]>]> {
  let summary = "(input − mean) / √(variance + eps), with the statistics taken over `axes`";
  let description = [{
    The variance is the biased one. `mean` and `variance` drop the axes. With `sync`, a
    `distributed` function takes them over all ranks as well.

    ```mlir
    %y, %mean, %variance = tiny.normalize %x axes [0] eps 1.0e-5 : tensor<8x4xf32>, tensor<4xf32>
    ```
  }];
  let arguments = (ins Tiny_Floats:$input, DenseI64ArrayAttr:$axes, F64Attr:$eps, UnitAttr:$sync);
  let results = (outs Tiny_Floats:$result, Tiny_Floats:$mean, Tiny_Floats:$variance);
  let assemblyFormat =
    "(`sync` $sync^)? $input `axes` $axes `eps` $eps attr-dict `:` type($input) `,` type($mean)";
  let hasVerifier = 1;
}

def Tiny_AttentionOp : Tiny_ValueOp<"attention", Tiny_JointVjp, Tiny_BatchRule,
    [Pure, AttrSizedOperandSegments, AllTypesMatch<["largest", "total"]>]> {
  let summary = "softmax(scale · query · keyᵀ) · value, in memory linear in the lengths";
  let description = [{
    The operands have the shapes `[…, L, E]`, `[…, S, E]` and `[…, S, V]`. `largest` and `total`,
    of the shape `[…, L]`, are each query's largest score and its softmax's denominator.

    Each axis of `mask` is that of the scores or has the size 1. An `f32` mask is added to them, and
    an `i1` mask puts `fill` where it is false. With `causal`, query i sees the keys up to i. A
    query that sees no key gives NaN, or zeros with `zero_blind`. `dropout` draws what a
    `tiny.random` of the scores' shape would, with this `offset` and `stream`.

    ```mlir
    %y, %largest, %total = tiny.attention %q, %k, %v {causal, scale = 0.25}
        : (tensor<2x9x16xf32>, tensor<2x9x16xf32>, tensor<2x9x4xf32>)
        -> (tensor<2x9x4xf32>, tensor<2x9xf32>, tensor<2x9xf32>)
    ```
  }];
  let arguments = (ins Tiny_Floats:$query, Tiny_Floats:$key, Tiny_Floats:$value,
    Optional<Tiny_Tensor>:$mask, Optional<Tiny_Indices>:$offset, F64Attr:$scale, UnitAttr:$causal,
    OptionalAttr<F64Attr>:$fill, UnitAttr:$zero_blind, OptionalAttr<F64Attr>:$dropout,
    OptionalAttr<SignedI64Attr>:$stream);
  let results = (outs Tiny_Floats:$result, Tiny_Floats:$largest, Tiny_Floats:$total);
  let assemblyFormat = [{
    $query `,` $key `,` $value (`mask` $mask^)? (`offset` $offset^)? attr-dict `:`
    functional-type(operands, results)
  }];
  let hasVerifier = 1;
}

def Tiny_AttentionVjpOp : Tiny_ValueOp<"attention_vjp", Tiny_NotDifferentiable, Tiny_LosesBatch,
    [Pure, AllTypesMatch<["attended", "gradient"]>,
     AllTypesMatch<["shift", "share", "expected"]>]> {
  let summary = "The gradients of the query, key and value of a `tiny.attention`";
  let description = [{
    `attended` is that op's first result. A query's probabilities are `exp(score − shift) · share`,
    and `expected` is the dot product of its result and its `gradient`.

    ```mlir
    %y, %largest, %total = tiny.attention %q, %k, %v {scale = 0.25}
        : (tensor<9x16xf32>, tensor<9x16xf32>, tensor<9x4xf32>)
        -> (tensor<9x4xf32>, tensor<9xf32>, tensor<9xf32>)
    %dq, %dk, %dv = tiny.attention_vjp %y, %dy, %shift, %share, %expected
        : tensor<9x4xf32>, tensor<9xf32> -> tensor<9x16xf32>, tensor<9x16xf32>, tensor<9x4xf32>
    ```
  }];
  let arguments = (ins Tiny_Floats:$attended, Tiny_Floats:$gradient, Tiny_Floats:$shift,
    Tiny_Floats:$share, Tiny_Floats:$expected);
  let results = (outs Tiny_Floats:$query, Tiny_Floats:$key, Tiny_Floats:$value);
  let assemblyFormat =
    "operands attr-dict `:` type($gradient) `,` type($shift) `->` type(results)";
  let extraClassDeclaration = [{
    AttentionOp getForward() { return getAttended().getDefiningOp<AttentionOp>(); }
  }];
  let hasVerifier = 1;
}

#endif

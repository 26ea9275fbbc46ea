// The ops that give a model its structure: declarations, functions, state and training.

#ifndef TINYC_DIALECTS_TINY_PROGRAM_OPS_TD
#define TINYC_DIALECTS_TINY_PROGRAM_OPS_TD

include "dialects/tiny/TinyBase.td"

def Tiny_ModelOp : Tiny_Op<"model", [HasParent<"ModuleOp">]> {
  let summary = "Names the model and says how long it trains";
  let description = [{
    A module holds exactly one. Zero stands for "not given". `eval_every` counts steps, and
    `accumulate` batches per step. `weights_note` is the note of the file that gave the state's
    `initial` values.

    ```mlir
    tiny.model "mlp" sampler shuffle {steps = 5000}
    ```
  }];
  let arguments = (ins StrAttr:$model_name, Tiny_Sampler:$sampler,
    DefaultValuedAttr<ConfinedAttr<SignedI64Attr, [IntNonNegative]>, "0">:$steps,
    DefaultValuedAttr<ConfinedAttr<SignedI64Attr, [IntNonNegative]>, "0">:$epochs,
    DefaultValuedAttr<ConfinedAttr<SignedI64Attr, [IntNonNegative]>, "0">:$eval_every,
    UnitAttr:$eval_every_epoch,
    DefaultValuedAttr<ConfinedAttr<SignedI64Attr, [IntPositive]>, "1">:$accumulate,
    DefaultValuedAttr<ConfinedAttr<SignedI64Attr, [IntNonNegative]>, "0">:$ranks,
    OptionalAttr<StrAttr>:$weights_note);
  let assemblyFormat = "$model_name `sampler` $sampler attr-dict";
  let hasVerifier = 1;
}

def Tiny_SourceOp : Tiny_Op<"source", [HasParent<"ModuleOp">]> {
  let summary = "Declares an input, by the type of one of its rows";
  let description = [{
    `classes` is their number, for an input that holds labels.

    ```mlir
    tiny.source "image" : tensor<1x28x28xi8>
    ```
  }];
  let arguments = (ins StrAttr:$input_name, TypeAttrOf<Tiny_Tensor>:$row_type,
    DefaultValuedAttr<SignedI64Attr, "0">:$classes);
  let assemblyFormat = "$input_name attr-dict `:` $row_type";
}

def Tiny_StateOp : Tiny_Op<"state", [HasParent<"ModuleOp">, Symbol]> {
  let summary = "Declares a tensor that outlives a step";
  let description = [{
    State starts as its `initial` values, or else is zero until the `init` function writes it. A
    parameter with `whitening_eps` is then set from the `moments` result of its name. Nothing runs
    until a host has loaded the state that is `required`. Files of weights may also call it by its `aliases`.
    A `carry`, a `sequence` and an `invariant` are the variables of a `tiny.repeat`, and last only
    as long as that.

    ```mlir
    tiny.state parameter @l1.weight : tensor<128x784xf32>
    ```
  }];
  let arguments = (ins Tiny_StateKind:$kind, SymbolNameAttr:$sym_name,
    TypeAttrOf<Tiny_Stored>:$type, OptionalAttr<F64Attr>:$whitening_eps,
    OptionalAttr<StrArrayAttr>:$aliases, OptionalAttr<ElementsAttr>:$initial, UnitAttr:$required);
  let builders = [OpBuilder<(ins "StateKind":$kind, "StringRef":$name, "Type":$type), [{
    build($_builder, $_state, kind, name, cast<RankedTensorType>(type), {}, {}, {});
  }]>];
  let extraClassDeclaration = [{
    bool isLoopVariable() { return getKind() >= StateKind::Carry; }
    /// The bytes of `initial`, dense, row-major and in `f32` for `bf16`; empty if there are none.
    ArrayRef<char> getInitialBytes();
    void setInitialBytes(std::shared_ptr<const std::string> bytes);
  }];
  let assemblyFormat = "$kind $sym_name attr-dict `:` $type";
  let hasVerifier = 1;
}

def Tiny_FunctionOp : Tiny_Op<"function",
    [HasParent<"ModuleOp">, IsolatedFromAbove, NoTerminator, SingleBlock, NoRegionArguments]> {
  let summary = "A computation that the runtime calls";
  let description = [{
    A front end writes `init`, `evaluate` (the model outside training, with every result that it
    has there) and, for a model that trains, `step`. Passes derive the other kinds. `batch` is the
    number of rows per call, 1 without inputs. `whole_batches`, where present, is the reason why
    the function cannot run on a short batch. A `distributed` function is for a run on several
    ranks, where it takes the place of the other function of its kind. A `body` has a `label`, by
    which one `tiny.repeat` calls it.

    ```mlir
    tiny.function evaluate batch 32 {
      %x = tiny.input "x" : tensor<32x4xf32>
      tiny.result output "y" %x : tensor<32x4xf32>
    }
    ```
  }];
  let arguments = (ins Tiny_FunctionKind:$kind, ConfinedAttr<SignedI64Attr, [IntPositive]>:$batch,
    OptionalAttr<StrAttr>:$whole_batches, OptionalAttr<StrAttr>:$label, UnitAttr:$distributed);
  let builders = [OpBuilder<(ins "FunctionKind":$kind, "int64_t":$batch), [{
    build($_builder, $_state, kind, batch, {}, {});
    $_state.regions.front()->emplaceBlock();
  }]>];
  let regions = (region SizedRegion<1>:$region);
  let assemblyFormat =
    "(`distributed` $distributed^)? $kind `batch` $batch attr-dict-with-keyword $region";
}

def Tiny_InputOp : Tiny_ValueOp<"input", Tiny_NoGradient, Tiny_BatchRule, [Pure]> {
  let summary = "This call's batch of an input";
  let description = [{
    The result is the function's batch of the rows that the `tiny.source` of that name declares.

    ```mlir
    %image = tiny.input "image" : tensor<8x1x28x28xi8>
    ```
  }];
  let arguments = (ins StrAttr:$input_name);
  let results = (outs Tiny_Tensor:$result);
  let assemblyFormat = "$input_name attr-dict `:` type($result)";
  let hasVerifier = 1;
}

def Tiny_RowsOp : Tiny_ValueOp<"rows", Tiny_NoGradient, Tiny_LosesBatch, [Pure]> {
  let summary = "All the rows that are bound to an input";
  let description = [{
    The first axis is dynamic, and the others are those of the input's `tiny.source`.

    ```mlir
    %rows = tiny.rows "image" : tensor<?x1x28x28xi8>
    ```
  }];
  let arguments = (ins StrAttr:$input_name);
  let results = (outs AnyRankedTensor:$result);
  let assemblyFormat = "$input_name attr-dict `:` type($result)";
  let hasVerifier = 1;
}

def Tiny_FetchOp : Tiny_ValueOp<"fetch", Tiny_NoGradient, Tiny_LosesBatch, [Pure]> {
  let summary = "Picks rows by number";
  let description = [{
    `numbers` has one axis, and each of them is a row that exists.

    ```mlir
    %batch = tiny.fetch %rows, %numbers : (tensor<?x4xf32>, tensor<8xi64>) -> tensor<8x4xf32>
    ```
  }];
  let arguments = (ins AnyRankedTensor:$rows, Tiny_Indices:$numbers);
  let results = (outs Tiny_Tensor:$result);
  let assemblyFormat = "operands attr-dict `:` functional-type(operands, results)";
  let hasVerifier = 1;
}

def Tiny_ControlOp : Tiny_ValueOp<"control", Tiny_NoGradient, Tiny_Elementwise, [Pure]> {
  let summary = "A scalar that the runtime sets before each call";
  let description = [{
    `rate_scale` is `f32` and the others are `i64`. `runtime/Abi.h` gives their meanings.

    ```mlir
    %t = tiny.control step : tensor<i64>
    ```
  }];
  let arguments = (ins Tiny_ControlValue:$value);
  let results = (outs Tiny_Tensor:$result);
  let assemblyFormat = "$value attr-dict `:` type($result)";
  let hasVerifier = 1;
}

def Tiny_ResultOp : Tiny_Op<"result", [HasParent<"FunctionOp">]> {
  let summary = "Hands a value to the runtime";
  let description = [{
    A `loss`, `metric` or `rate` is an `f32` scalar. So is a `fault`: nonzero means that the call
    failed, and the name is the message. `moments` has the shape `[batch, d, d]`: each row's mean
    outer product of the patches that the parameter of that name is to whiten. `per_row` is how
    many entries of the first axis belong to each row of the batch, where that axis follows it.

    Over several calls, a loss or a metric is averaged by rows, unless it has a `formula`. That is
    in postfix order: a float stands for itself, and a string for an operator or for the `total`
    or `average` result of that name, which is summed or averaged over the calls.

    `hidden_nans` counts the NaN values that turned into indices or truth values on the way to an
    output. An output's `prediction`, `classes`, `class_axis` and `labels` say how it predicts the
    classes of an input.

    ```mlir
    tiny.result metric "accuracy" %accuracy : tensor<f32>
    ```
  }];
  let arguments = (ins Tiny_ResultRole:$role, StrAttr:$result_name, Tiny_Tensor:$value,
    OptionalAttr<SignedI64Attr>:$per_row, OptionalAttr<ArrayAttr>:$formula,
    OptionalAttr<Tiny_Prediction>:$prediction, OptionalAttr<SignedI64Attr>:$classes,
    OptionalAttr<SignedI64Attr>:$class_axis, OptionalAttr<StrAttr>:$labels);
  let builders = [OpBuilder<(ins "ResultRole":$role, "StringRef":$name, "Value":$value), [{
    build($_builder, $_state, role, name, value, {}, {}, {}, {}, {}, {});
  }]>];
  let assemblyFormat = "$role $result_name $value attr-dict `:` type($value)";
  let hasVerifier = 1;
}

def Tiny_ReadOp : Tiny_ValueOp<"read", Tiny_NoGradient, Tiny_Elementwise, [Tiny_UsesState, Pure]> {
  let summary = "The value that a piece of state had when the function began";
  let description = [{
    It has the type of the `tiny.state` that it names.

    ```mlir
    %weight = tiny.read @w : tensor<4xf32>
    ```
  }];
  let arguments = (ins FlatSymbolRefAttr:$state);
  let results = (outs Tiny_Stored:$result);
  let assemblyFormat = "$state attr-dict `:` type($result)";
}

def Tiny_WriteOp : Tiny_Op<"write", [Tiny_UsesState, HasParent<"FunctionOp">]> {
  let summary = "The value that a piece of state has once the function has succeeded";
  let description = [{
    It has the type of the `tiny.state` that it names. No `tiny.read` of the same call sees it.

    ```mlir
    tiny.write @w, %next : tensor<4xf32>
    ```
  }];
  let arguments = (ins FlatSymbolRefAttr:$state, Tiny_Stored:$value);
  let assemblyFormat = "$state `,` $value attr-dict `:` type($value)";
}

def Tiny_YieldOp : Tiny_Op<"yield",
    [Pure, Terminator, ParentOneOf<["TrackOp", "OptimizeOp", "ScanOp"]>]> {
  let summary = "Ends an update rule or a loop's body with the new values";
  let description = [{
    A rule yields the types that it takes.

    ```mlir
    %next = tiny.optimize @w, %old slots [] : tensor<4xf32> {
    ^bb0(%w: tensor<4xf32>):
      tiny.yield %w : tensor<4xf32>
    }
    ```
  }];
  let arguments = (ins Variadic<Tiny_Tensor>:$values);
  let assemblyFormat = "$values attr-dict `:` type($values)";
}

def Tiny_TrackOp : Tiny_ValueOp<"track", Tiny_IdentityVjp, Tiny_Elementwise,
    [Tiny_UsesState, Pure, SingleBlock, AllTypesMatch<["value", "result"]>]> {
  let summary = "Passes a value through, and updates a buffer if that value is used";
  let description = [{
    The region maps the buffer's value to its next one. Several ops on one buffer apply in order.
    Tying the update to a value means that a layer which nothing uses changes no state.

    ```mlir
    %y = tiny.track @bn.running_mean, %normalized : tensor<8x4xf32> {
    ^bb0(%old: tensor<4xf32>):
      %new = tiny.binary add %old, %change : tensor<4xf32>
      tiny.yield %new : tensor<4xf32>
    }
    ```
  }];
  let arguments = (ins FlatSymbolRefAttr:$state, Tiny_Tensor:$value);
  let results = (outs Tiny_Tensor:$result);
  let regions = (region SizedRegion<1>:$rule);
  let assemblyFormat = "$state `,` $value attr-dict `:` type($value) $rule";
  let hasRegionVerifier = 1;
}

def Tiny_CheckOp : Tiny_ValueOp<"check", Tiny_IdentityVjp, Tiny_Elementwise,
    [Pure, AllTypesMatch<["value", "result"]>, AllShapesMatch<["value", "valid"]>]> {
  let summary = "Passes a value through, and fails the call if it is used while not all valid";
  let description = [{
    The runtime's message adds the inputs that `valid` depends on, and the step.

    ```mlir
    %label = tiny.check %raw, %in_range, "a class of 'loss' is outside [0, 10)"
        : tensor<8xi64>, tensor<8xi1>
    ```
  }];
  let arguments = (ins Tiny_Tensor:$value, Tiny_Mask:$valid, StrAttr:$message);
  let results = (outs Tiny_Tensor:$result);
  let assemblyFormat =
    "$value `,` $valid `,` $message attr-dict `:` type($value) `,` type($valid)";
}

def Tiny_GradOp : Tiny_ValueOp<"grad", Tiny_NotDifferentiable, Tiny_BatchRule, [Pure]> {
  let summary = "The gradients of a scalar";
  let description = [{
    One result per `wrt` value, zero where `of` does not depend on it. Two `tiny.read`s of one
    parameter count as one value. Gradients may themselves be differentiated.

    ```mlir
    %dw, %db = tiny.grad %loss : tensor<f32> wrt %w, %b : tensor<4x2xf32>, tensor<4xf32>
    ```
  }];
  let arguments = (ins Tiny_Floats:$of, Variadic<Tiny_Floats>:$wrt);
  let results = (outs Variadic<Tiny_Floats>:$gradients);
  let assemblyFormat =
    "$of `:` type($of) `wrt` $wrt attr-dict `:` custom<SameTypes>(type($wrt), type($gradients))";
  let hasVerifier = 1;
}

def Tiny_StepGradientOp : Tiny_ValueOp<"step_gradient", Tiny_IdentityVjp, Tiny_Elementwise,
    [Tiny_UsesState, HasParent<"FunctionOp">, AllTypesMatch<["gradient", "result"]>]> {
  let summary = "A parameter's gradient for the whole step, given that of one batch";
  let description = [{
    The mean over the step's accumulated batches, and what `--keep-grads` keeps. Clipping and
    optimizers use this result. Autodiff sets `unreached` if the loss does not depend on the
    parameter, which is then left untouched.

    ```mlir
    %mean = tiny.step_gradient @w, %dw : tensor<4xf32>
    ```
  }];
  let arguments = (ins FlatSymbolRefAttr:$state, Tiny_Floats:$gradient, UnitAttr:$unreached);
  let results = (outs Tiny_Floats:$result);
  let assemblyFormat = "$state `,` $gradient attr-dict `:` type($gradient)";
}

def Tiny_AllReduceOp : Tiny_ValueOp<"all_reduce", Tiny_Vjp, Tiny_Elementwise,
    [Pure, SameOperandsAndResultType]> {
  let summary = "The sum of a tensor over all ranks";
  let description = [{
    Every rank gets the same bits. It stands only in a `distributed` function, and is its own
    gradient. `like` names the state whose layout both tensors take.

    ```mlir
    %sum = tiny.all_reduce %gradient like @w : tensor<4x2xf32>
    ```
  }];
  let arguments = (ins Tiny_Floats:$input, OptionalAttr<FlatSymbolRefAttr>:$like);
  let results = (outs Tiny_Floats:$result);
  let assemblyFormat = "$input (`like` $like^)? attr-dict `:` type($result)";
  let hasVerifier = 1;
}

def Tiny_OptimizeOp : Tiny_ValueOp<"optimize", Tiny_NoGradient, Tiny_Elementwise,
    [Tiny_UsesState, Pure, HasParent<"FunctionOp">, SingleBlock,
     AllTypesMatch<["parameter", "result"]>]> {
  let summary = "An optimizer's rule for one parameter";
  let description = [{
    The region maps the parameter and its slots, which have its shape and start at zero, to their
    next values. It takes the rate, and the latest `tiny.step_gradient` of that state, from outside.
    The op keeps the slots, and leaves it to a `tiny.write` to keep the result. A `lazy` rule applies
    only to the entries of the first axis that were looked up, if the gradient comes from lookups.

    ```mlir
    %new = tiny.optimize @w, %old slots ["momentum"] : tensor<4xf32> {
    ^bb0(%w: tensor<4xf32>, %momentum: tensor<4xf32>):
      %next = tiny.binary add %momentum, %scaled_gradient : tensor<4xf32>
      %moved = tiny.binary sub %w, %next : tensor<4xf32>
      tiny.yield %moved, %next : tensor<4xf32>, tensor<4xf32>
    }
    ```
  }];
  let arguments = (ins FlatSymbolRefAttr:$state, Tiny_Floats:$parameter, StrArrayAttr:$slots,
    UnitAttr:$lazy);
  let results = (outs Tiny_Floats:$result);
  let regions = (region SizedRegion<1>:$rule);
  let assemblyFormat =
    "(`lazy` $lazy^)? $state `,` $parameter `slots` $slots attr-dict `:` type($result) $rule";
  let hasRegionVerifier = 1;
}

#endif

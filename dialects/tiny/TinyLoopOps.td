// Loops: as autodiff sees them, and as the runtime runs them.

#ifndef TINYC_DIALECTS_TINY_LOOP_OPS_TD
#define TINYC_DIALECTS_TINY_LOOP_OPS_TD

include "dialects/tiny/TinyBase.td"

def Tiny_ScanOp : Tiny_ValueOp<"scan", Tiny_JointVjp, Tiny_BatchRule,
    [Pure, IsolatedFromAbove, SingleBlock, AttrSizedOperandSegments]> {
  let summary = "A loop with carried values and stacked results";
  let description = [{
    The body runs `length` times. It takes the carries, one entry along the first axis of each
    sequence, and the invariants. It yields the next carries, and then the values to stack. The
    results are the final carries and the stacks. With `reverse` the loop starts at the last entry,
    and the stacks keep the order of the sequences.

    ```mlir
    %sum, %sums = tiny.scan length 9 carries (%zero) sequences (%x) invariants ()
        : (tensor<4xf32>, tensor<9x4xf32>) -> (tensor<4xf32>, tensor<9x4xf32>) {
    ^bb0(%so_far: tensor<4xf32>, %entry: tensor<4xf32>):
      %next = tiny.binary add %so_far, %entry : tensor<4xf32>
      tiny.yield %next, %next : tensor<4xf32>, tensor<4xf32>
    }
    ```
  }];
  let arguments = (ins Variadic<Tiny_Tensor>:$carries, Variadic<Tiny_Tensor>:$sequences,
    Variadic<Tiny_Tensor>:$invariants, ConfinedAttr<SignedI64Attr, [IntPositive]>:$length,
    UnitAttr:$reverse);
  let results = (outs Variadic<Tiny_Tensor>:$results);
  let regions = (region SizedRegion<1>:$region);
  let assemblyFormat = [{
    (`reverse` $reverse^)? `length` $length `carries` ` ` `(` $carries `)`
    `sequences` ` ` `(` $sequences `)` `invariants` ` ` `(` $invariants `)` attr-dict `:`
    functional-type(operands, results) $region
  }];
  let extraClassDeclaration = [{
    using Arguments = Block::BlockArgListType;
    Arguments getCarryArguments() {
      return getBody()->getArguments().take_front(getCarries().size());
    }
    Arguments getEntryArguments() {
      return getBody()->getArguments().slice(getCarries().size(), getSequences().size());
    }
    Arguments getInvariantArguments() {
      return getBody()->getArguments().take_back(getInvariants().size());
    }
    OperandRange getYielded() { return getBody()->back().getOperands(); }
    OperandRange getNextCarries() { return getYielded().take_front(getCarries().size()); }
    OperandRange getStackedValues() { return getYielded().drop_front(getCarries().size()); }
    ResultRange getFinals() { return getResults().take_front(getCarries().size()); }
    ResultRange getStacks() { return getResults().drop_front(getCarries().size()); }
  }];
  let hasRegionVerifier = 1;
}

def Tiny_RepeatOp : Tiny_ValueOp<"repeat", Tiny_NotDifferentiable, Tiny_LosesBatch,
    [Tiny_UsesState, HasParent<"FunctionOp">]> {
  let summary = "Runs a `body` function several times";
  let description = [{
    Each input is the first value of one of the loop's variables, and each result the last value of
    one. They share that variable's memory, so the input of a `carry` is overwritten.

    ```mlir
    %sum = tiny.repeat "loop0" count 9 (%zero, %x) as [@loop0.0, @loop0.1] gives [@loop0.0]
        : (tensor<4xf32>, tensor<9x4xf32>) -> tensor<4xf32>
    ```
  }];
  let arguments = (ins StrAttr:$callee, ConfinedAttr<SignedI64Attr, [IntPositive]>:$count,
    Variadic<Tiny_Stored>:$inputs, FlatSymbolRefArrayAttr:$input_variables,
    FlatSymbolRefArrayAttr:$result_variables);
  let results = (outs Variadic<Tiny_Stored>:$results);
  let assemblyFormat = [{
    $callee `count` $count ` ` `(` $inputs `)` `as` $input_variables `gives` $result_variables
    attr-dict `:` functional-type(operands, results)
  }];
  let extraClassDeclaration = [{
    /// Null if the module has none of that label.
    FunctionOp getBodyFunction();
    /// The inputs and then the results, each with its variable.
    SmallVector<std::pair<Value, StringAttr>> getBindings();
  }];
}

#endif

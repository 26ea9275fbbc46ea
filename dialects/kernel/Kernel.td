#ifndef TINYC_DIALECTS_KERNEL_TD
#define TINYC_DIALECTS_KERNEL_TD

include "dialects/Common.td"
include "mlir/IR/AttrTypeBase.td"
include "mlir/IR/EnumAttr.td"
include "mlir/IR/OpBase.td"
include "mlir/Interfaces/InferTypeOpInterface.td"
include "mlir/Interfaces/SideEffectInterfaces.td"

def Kernel_Dialect : Dialect {
  let name = "kernel";
  let cppNamespace = "::mlir::kernel";
  let summary = "Loop nests over tensors, and the kernels that run them";
  let description = [{
    A nest says what is computed. How it is computed is added as attributes by later passes: the
    layout of its results, its schedule, and the places of its results in memory. Tensors stay SSA
    values throughout, so no pass needs alias analysis.
  }];
  let dependentDialects = ["::mlir::arith::ArithDialect", "::mlir::math::MathDialect"];
  let useDefaultAttributePrinterParser = 1;
  let useDefaultTypePrinterParser = 1;
}

//===-- Attributes ------------------------------------------------------------------------===//

def Kernel_Combiner : I32EnumAttr<"Combiner", "a way to combine values", [
    I32EnumAttrCase<"Sum", 0, "sum">, I32EnumAttrCase<"Max", 1, "max">,
    I32EnumAttrCase<"Min", 2, "min">, I32EnumAttrCase<"Prod", 3, "prod">]> {
  let cppNamespace = "::mlir::kernel";
}

def Kernel_Space : I32EnumAttr<"Space", "a region of memory", [
    I32EnumAttrCase<"State", 0, "state">, I32EnumAttrCase<"Workspace", 1, "workspace">,
    I32EnumAttrCase<"Constants", 2, "constants">, I32EnumAttrCase<"Scratch", 3, "scratch">,
    I32EnumAttrCase<"Frozen", 4, "frozen">]> {
  let cppNamespace = "::mlir::kernel";
}

class Kernel_Attr<string name, string attrMnemonic> : AttrDef<Kernel_Dialect, name> {
  let mnemonic = attrMnemonic;
}

def Kernel_StridesAttr : Kernel_Attr<"Strides", "strides"> {
  let summary = "A tensor's layout, as its type's encoding";
  let description = [{
    In elements, per axis. A tensor without one is row-major.

    ```mlir
    tensor<8x32x5x5xf32, #kernel.strides<800, 1, 160, 32>>
    ```
  }];
  let parameters = (ins ArrayRefParameter<"int64_t">:$strides);
  let assemblyFormat = "`<` $strides `>`";
}

def Kernel_PlaceAttr : Kernel_Attr<"Place", "place"> {
  let summary = "Where a tensor lives: a space and an offset in bytes";
  let description = [{
    The offset in `scratch` is from the start of the running thread's own.

    ```mlir
    #kernel.place<workspace + 4096>
    ```
  }];
  let parameters = (ins EnumParameter<Kernel_Space>:$space, "int64_t":$offset);
  let assemblyFormat = "`<` $space `+` $offset `>`";
}

def Kernel_ScheduleAttr : Kernel_Attr<"Schedule", "schedule"> {
  let summary = "How a nest runs on the CPU";
  let description = [{
    Each point of the `tasks` levels is one task, and `levels` are the loops of a task, outermost
    first. The last level of each loop has step 1, but for the register tile: the `vector` loop
    goes by a multiple of `lanes`, and the `rows` loop is unrolled into the tile. The reducing
    levels at the end keep their sums in registers; those further out keep them in scratch.

    With `pack`, a product first copies each block of its panel, the factor that changes along the
    vector, into scratch, in the order that its tiles read it. The copy reads along the loop that
    `pack` names, and transposes if that is not the vector.

    With `matrix`, the levels from that one on are a matrix product of packed copies of both
    factors. They list its rows, then its columns, which end with the vector, and then its depth.
    Without `pack`, its panel is packed already, by a nest that has only those columns and that depth.

    ```mlir
    #kernel.schedule<tasks [0 by 96] levels [0 by 6, 1 by 16, 2 by 1] vector 1 lanes 8 rows 0 unroll 4>
    ```
  }];
  let parameters = (ins
    ArrayRefParameter<"Level">:$tasks,
    ArrayRefParameter<"Level">:$levels,
    "std::optional<unsigned>":$vector,
    "int64_t":$lanes,
    "std::optional<unsigned>":$rows,
    "int64_t":$unroll,
    "std::optional<unsigned>":$pack,
    "std::optional<unsigned>":$matrix);
  let hasCustomAssemblyFormat = 1;
}

//===-- Structure -------------------------------------------------------------------------===//

class Kernel_Op<string mnemonic, list<Trait> traits = []> : Op<Kernel_Dialect, mnemonic, traits>;

def Kernel_NestOp : Kernel_Op<"nest", [NoTerminator, SingleBlock, NoRegionArguments]> {
  let summary = "Computes tensors, element by element";
  let description = [{
    The body is scalar code, run at every point of the `parallel` loops. What feeds a
    `kernel.reduce`, `kernel.dot` or `kernel.scatter` is also run at every point of the `reducing`
    loops; the rest, the epilogue, does not depend on those. Maps number the parallel loops first.

    ```mlir
    %y = kernel.nest parallel [8, 4] reducing [16] -> tensor<8x4xf32> {
      %a = kernel.load %x affine_map<(i, j, k) -> (i, k)> : tensor<8x16xf32>
      %b = kernel.load %w affine_map<(i, j, k) -> (j, k)> : tensor<4x16xf32>
      %sum = kernel.dot %a, %b
      kernel.store %sum to 0 affine_map<(i, j, k) -> (i, j)> : f32
    }
    ```

    A nest outside a launch is a kernel by itself. `places` has one entry per result. One that is
    `in_place` stores to a part of some state that other nests read, so it stays a plain copy and
    waits for them.
  }];
  let arguments = (ins DenseI64ArrayAttr:$parallel, DenseI64ArrayAttr:$reducing,
    OptionalAttr<Kernel_ScheduleAttr>:$schedule,
    OptionalAttr<TypedArrayAttrBase<Kernel_PlaceAttr, "places">>:$places, UnitAttr:$in_place);
  let results = (outs Variadic<AnyStaticShapeTensor>:$results);
  let regions = (region SizedRegion<1>:$region);
  let assemblyFormat = [{
    `parallel` $parallel `reducing` $reducing (`schedule` $schedule^)?
    (`places` $places^)? `->` type($results) attr-dict-with-keyword $region
  }];
  let skipDefaultBuilders = 1;
  let builders = [OpBuilder<(ins "TypeRange":$results, "ArrayRef<int64_t>":$parallel,
                                 "ArrayRef<int64_t>":$reducing)>];
  let extraClassDeclaration = [{
    /// The parallel loops' extents, then the reducing loops'.
    SmallVector<int64_t> getExtents();
    unsigned getNumLoops() { return getParallel().size() + getReducing().size(); }
    bool isReducing(unsigned loop) { return loop >= getParallel().size(); }
  }];
  let hasRegionVerifier = 1;
}

def Kernel_LaunchOp : Kernel_Op<"launch", [SingleBlock]> {
  let summary = "One kernel: nests that run without a barrier between them";
  let description = [{
    The body runs `rounds` times, one after another, for each of `tasks` independent tasks. Its
    arguments are the task and the slice, `task · rounds + round`. Each run computes a part of the
    results; tensors that are not yielded belong to that run alone.

    ```mlir
    %y = kernel.launch tasks 4 rounds 2 -> tensor<64xf32> {
    ^bb0(%task: i64, %slice: i64):
      %part = kernel.nest parallel [8] reducing [] -> tensor<64xf32> {
        %v = kernel.load %x affine_map<(i)[s] -> (i + s * 8)> [%slice] : tensor<64xf32>
        kernel.store %v to 0 affine_map<(i)[s] -> (i + s * 8)> [%slice] : f32
      }
      kernel.yield %part : tensor<64xf32>
    }
    ```
  }];
  let arguments = (ins ConfinedAttr<SignedI64Attr, [IntPositive]>:$tasks,
    ConfinedAttr<SignedI64Attr, [IntPositive]>:$rounds);
  let results = (outs Variadic<AnyStaticShapeTensor>:$results);
  let regions = (region SizedRegion<1>:$region);
  let assemblyFormat =
    "`tasks` $tasks `rounds` $rounds `->` type($results) attr-dict-with-keyword $region";
  let extraClassDeclaration = [{
    Value getTask() { return getBody()->getArgument(0); }
    Value getSlice() { return getBody()->getArgument(1); }
  }];
  let hasRegionVerifier = 1;
}

def Kernel_YieldOp : Kernel_Op<"yield", [Pure, Terminator, HasParent<"LaunchOp">]> {
  let summary = "Names the tensors that outlive a launch";
  let description = [{
    They have the types of the launch's results.

    ```mlir
    %y = kernel.launch tasks 1 rounds 1 -> tensor<f32> {
    ^bb0(%task: i64, %slice: i64):
      %own = kernel.nest parallel [] reducing [] -> tensor<f32> {
        kernel.store %v to 0 affine_map<() -> ()> : f32
      }
      kernel.yield %own : tensor<f32>
    }
    ```
  }];
  let arguments = (ins Variadic<AnyStaticShapeTensor>:$values);
  let assemblyFormat = "$values attr-dict `:` type($values)";
}

//===-- Several ranks ---------------------------------------------------------------------===//

def Kernel_BucketType : TypeDef<Kernel_Dialect, "Bucket"> {
  let mnemonic = "bucket";
  let summary = "Tensors whose sums over the ranks are under way";
}

def Kernel_StartAllReduceOp : Kernel_Op<"start_all_reduce"> {
  let summary = "Begins to sum tensors over all ranks, as one message";
  let description = [{
    The tensors lie end to end in the workspace, and stay as they are until the bucket's one
    `kernel.wait_all_reduce`. The kernels between the two run beside the exchange.

    ```mlir
    %bucket = kernel.start_all_reduce %dw, %db : tensor<4x2xf32>, tensor<4xf32>
    ```
  }];
  let arguments = (ins Variadic<StaticShapeTensorOf<[F32]>>:$inputs);
  let results = (outs Kernel_BucketType:$bucket);
  let assemblyFormat = "$inputs attr-dict `:` type($inputs)";
  let hasVerifier = 1;
}

def Kernel_WaitAllReduceOp : Kernel_Op<"wait_all_reduce"> {
  let summary = "The sums of a bucket's tensors, once they have arrived";
  let description = [{
    They too lie end to end. `places` has one entry per result.

    ```mlir
    %sums:2 = kernel.wait_all_reduce %bucket -> tensor<4x2xf32>, tensor<4xf32>
    ```
  }];
  let arguments = (ins Kernel_BucketType:$bucket,
    OptionalAttr<TypedArrayAttrBase<Kernel_PlaceAttr, "places">>:$places);
  let results = (outs Variadic<StaticShapeTensorOf<[F32]>>:$sums);
  let assemblyFormat = "$bucket (`places` $places^)? attr-dict `->` type($sums)";
  let extraClassDeclaration = [{
    StartAllReduceOp getStart() { return getBucket().getDefiningOp<StartAllReduceOp>(); }
  }];
  let hasVerifier = 1;
}

//===-- The body of a nest ----------------------------------------------------------------===//

def Kernel_Scalar : AnyTypeOf<[F32, I64, I32, I8, I1]>;

def Kernel_MappedOpInterface : OpInterface<"MappedOpInterface"> {
  let cppNamespace = "::mlir::kernel";
  let description = [{ An op with an affine map of its nest's loops and of nonnegative symbols. }];
  let methods = [
    InterfaceMethod<"The map.", "::mlir::AffineMap", "getMap">,
    InterfaceMethod<"Sets the map.", "void", "setMap", (ins "::mlir::AffineMap":$map)>,
    InterfaceMethod<"The symbols.", "::mlir::OperandRange", "getSymbols">,
    InterfaceMethod<"The symbols.", "::mlir::MutableOperandRange", "getSymbolsMutable">];
}

class Kernel_BodyOp<string mnemonic, list<Trait> traits = []>
    : Kernel_Op<mnemonic, traits # [HasParent<"NestOp">]>;

class Kernel_MappedOp<string mnemonic, list<Trait> traits = []>
    : Kernel_BodyOp<mnemonic, traits # [Kernel_MappedOpInterface]> {
  let hasVerifier = 1;
}

def Kernel_LoadOp : Kernel_MappedOp<"load", [Pure, AttrSizedOperandSegments,
    TypesMatchWith<"result is an element", "tensor", "result",
                   "::mlir::kernel::scalarOf($_self)">]> {
  let summary = "One element of a tensor";
  let description = [{
    Where `mask` is false the element need not exist, and the result is junk. The map has one result
    per axis. A `bf16` is widened to `f32`.

    ```mlir
    %v = kernel.load %x affine_map<(i, j, k) -> (i, j + k - 1)> if %inside : tensor<8x4xf32>
    ```
  }];
  let arguments = (ins AnyRankedTensor:$tensor, AffineMapAttr:$map, Variadic<I64>:$symbols,
    Optional<I1>:$mask);
  let results = (outs Kernel_Scalar:$result);
  let assemblyFormat =
    "$tensor $map (` ` `[` $symbols^ `]`)? (`if` $mask^)? attr-dict `:` type($tensor)";
}

def Kernel_IndexOp : Kernel_MappedOp<"index", [Pure]> {
  let summary = "The value of a one-result map";
  let description = [{
    ```mlir
    %place = kernel.index affine_map<(i, j, k) -> (i * 4 + j)>
    ```
  }];
  let arguments = (ins AffineMapAttr:$map, Variadic<I64>:$symbols);
  let results = (outs I64:$result);
  let assemblyFormat = "$map (` ` `[` $symbols^ `]`)? attr-dict";
}

def Kernel_WithinOp : Kernel_MappedOp<"within", [Pure]> {
  let summary = "Whether the value of a one-result map is in [0, limit)";
  let description = [{
    In the mask of a reduction, where it can, this becomes the bounds of a loop.

    ```mlir
    %inside = kernel.within affine_map<(i, j, k) -> (j + k - 1)> limit 4
    ```
  }];
  let arguments = (ins AffineMapAttr:$map, Variadic<I64>:$symbols, SignedI64Attr:$limit);
  let results = (outs I1:$result);
  let assemblyFormat = "$map (` ` `[` $symbols^ `]`)? `limit` $limit attr-dict";
}

def Kernel_ReduceOp : Kernel_BodyOp<"reduce", [Pure, AllTypesMatch<["value", "result"]>]> {
  let summary = "Combines a value over the points of the reducing loops where `mask` holds";
  let description = [{
    `max` and `min` propagate NaN. Where the mask never holds, the result is the combiner's
    identity.

    ```mlir
    %largest = kernel.reduce max %v if %inside : f32
    ```
  }];
  let arguments = (ins Kernel_Combiner:$combiner, Kernel_Scalar:$value, Optional<I1>:$mask);
  let results = (outs Kernel_Scalar:$result);
  let assemblyFormat = "$combiner $value (`if` $mask^)? attr-dict `:` type($value)";
}

def Kernel_DotOp : Kernel_BodyOp<"dot", [Pure]> {
  let summary = "Sums a product over the points of the reducing loops where `mask` holds";
  let description = [{
    By fused multiply-add, where the target has it. With `rounds`, the target may first round the
    factors to `bf16`. One that `scores` belongs to a `kernel.attention`.

    ```mlir
    %sum = kernel.dot %a, %b if %inside
    ```
  }];
  let arguments = (ins F32:$lhs, F32:$rhs, Optional<I1>:$mask, UnitAttr:$rounds, UnitAttr:$scores);
  let results = (outs F32:$result);
  let assemblyFormat =
    "$lhs `,` $rhs (`if` $mask^)? (`rounds` $rounds^)? (`scores` $scores^)? attr-dict";
}

def Kernel_AttentionOp : Kernel_MappedOp<"attention"> {
  let summary = "Makes its nest a product of scores, which are themselves products";
  let description = [{
    The map gives a point's row and column, which come from parallel loops, and its term and
    feature, which come from all the reducing ones. A `kernel.dot` that `scores` sums a row's factor
    times a term's over the features alone. Every other reduction goes over the terms alone; the
    second factor of its dot is a term's. A store that is the same for all columns is made once.

    With `past`, the terms after a row add nothing, and with `future` those before it.

    ```mlir
    kernel.attention affine_map<(i, j, k) -> (i, j, k floordiv 4, k mod 4)> {past}
    ```
  }];
  let arguments = (ins AffineMapAttr:$map, Variadic<I64>:$symbols, UnitAttr:$past,
    UnitAttr:$future);
  let assemblyFormat = "$map (` ` `[` $symbols^ `]`)? attr-dict";
}

def Kernel_WeightOp : Kernel_BodyOp<"weight", [Pure]> {
  let summary = "In attention, the exponential of a score less the largest of its row";
  let description = [{
    A largest score of −∞ counts as 0. The nest's sums must be linear in the weight, so that they
    can be rescaled as larger scores turn up.

    ```mlir
    %weight = kernel.weight %score
    ```
  }];
  let arguments = (ins F32:$score);
  let results = (outs F32:$result);
  let assemblyFormat = "$score attr-dict";
}

def Kernel_ShuffleOp : Kernel_BodyOp<"shuffle", [Pure]> {
  let summary = "Where the permutation of [0, size) that `key` picks takes `place`";
  let description = [{
    A place out of range is clamped.

    ```mlir
    %number = kernel.shuffle %place of %size key %key
    ```
  }];
  let arguments = (ins I64:$place, I64:$size, I64:$key);
  let results = (outs I64:$result);
  let assemblyFormat = "$place `of` $size `key` $key attr-dict";
}

def Kernel_StoreOp : Kernel_MappedOp<"store"> {
  let summary = "Sets one element of a result";
  let description = [{
    Between them, a result's stores set each element once, unless they come from a `tiny.put`. With
    `onto`, the rounds of a task after the first combine the value with what the round before
    stored. The map uses no reducing loop. An `f32` is rounded to the nearest `bf16` if the result
    holds those.

    A store that `pools` belongs to a GPU's matrix product. It sums the value over each run of that
    many rows, and adds the run's number to its first subscript.

    ```mlir
    kernel.store %sum to 0 affine_map<(i, j, k) -> (i, j)> : f32
    ```
  }];
  let arguments = (ins Kernel_Scalar:$value, I32Attr:$target, AffineMapAttr:$map,
    Variadic<I64>:$symbols, OptionalAttr<Kernel_Combiner>:$onto, OptionalAttr<SignedI64Attr>:$pools);
  let assemblyFormat = [{
    $value `to` $target $map (` ` `[` $symbols^ `]`)? (`onto` $onto^)? (`pools` $pools^)? attr-dict
    `:` type($value)
  }];
}

def Kernel_ScatterOp : Kernel_MappedOp<"scatter"> {
  let summary = "Combines a value into the nest's only result, which starts as the identity";
  let description = [{
    The subscript along `axis` is a symbol. The others come from the parallel loops, and no two
    points of those share them.

    ```mlir
    kernel.scatter sum %term axis 0 affine_map<(i, j, k)[row] -> (row, i * 4 + j)> [%row] : f32
    ```
  }];
  let arguments = (ins Kernel_Combiner:$combiner, Kernel_Scalar:$value, SignedI64Attr:$axis,
    AffineMapAttr:$map, Variadic<I64>:$symbols);
  let assemblyFormat =
    "$combiner $value `axis` $axis $map (` ` `[` $symbols^ `]`)? attr-dict `:` type($value)";
}

#endif

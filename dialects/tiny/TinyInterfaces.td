// What every op with results declares: its derivative, and how it treats the batch axis.

#ifndef TINYC_DIALECTS_TINY_INTERFACES_TD
#define TINYC_DIALECTS_TINY_INTERFACES_TD

include "mlir/IR/OpBase.td"

def Tiny_VjpOpInterface : OpInterface<"VjpOpInterface"> {
  let cppNamespace = "::mlir::tiny";
  let description = [{ An op with a vector-Jacobian product. Ties and kinks go as in PyTorch. }];
  let methods = [
    InterfaceMethod<"What the gradient `g` of the only result adds to that of one operand, or null.",
      "::mlir::Value", "vjp",
      (ins "::mlir::tiny::GraphBuilder &":$b, "unsigned":$operand, "::mlir::Value":$g), "",
      "return g;">,
    InterfaceMethod<"The same for each operand that is `needed`. Some `gradients` may be null.",
      "::llvm::FailureOr<::llvm::SmallVector<::mlir::Value>>", "vjps",
      (ins "::mlir::tiny::GraphBuilder &":$b, "::llvm::ArrayRef<::mlir::Value>":$gradients,
           "::llvm::ArrayRef<bool>":$needed), "", [{
        ::llvm::SmallVector<::mlir::Value> parts(needed.size());
        for (unsigned operand = 0; operand < needed.size(); ++operand)
          if (needed[operand])
            parts[operand] = $_op.vjp(b, operand, gradients.front());
        return parts;
      }]>];
}

class Tiny_Derivative<string words, list<Trait> own> {
  string summary = words;
  list<Trait> traits = own;
}

def Tiny_Vjp : Tiny_Derivative<"its own VJP",
  [DeclareOpInterfaceMethods<Tiny_VjpOpInterface, ["vjp"]>]>;
def Tiny_JointVjp : Tiny_Derivative<"its own VJP",
  [DeclareOpInterfaceMethods<Tiny_VjpOpInterface, ["vjps"]>]>;
def Tiny_IdentityVjp : Tiny_Derivative<"passes through", [Tiny_VjpOpInterface]>;
def Tiny_NoGradient : Tiny_Derivative<"none flows", [NativeOpTrait<"NoGradient">]>;
def Tiny_NotDifferentiable : Tiny_Derivative<"an error", []>;

def Tiny_BatchOpInterface : OpInterface<"BatchOpInterface"> {
  let cppNamespace = "::mlir::tiny";
  let description = [{ An op that knows where the examples of a batch lie in its results. }];
  let methods = [
    InterfaceMethod<"Tells `batch`. Fails if the op mixes examples in a way that no mask undoes.",
      "::llvm::LogicalResult", "followBatch", (ins "::mlir::tiny::BatchAxes &":$batch), "",
      "return ::mlir::tiny::followElementwise($_op, batch);">];
}

class Tiny_BatchAxisRule<string words, list<Trait> own> {
  string summary = words;
  list<Trait> traits = own;
}

def Tiny_BatchRule : Tiny_BatchAxisRule<"its own rule",
  [DeclareOpInterfaceMethods<Tiny_BatchOpInterface, ["followBatch"]>]>;
def Tiny_Elementwise : Tiny_BatchAxisRule<"that of its operands", [Tiny_BatchOpInterface]>;
def Tiny_LosesBatch : Tiny_BatchAxisRule<"lost", []>;

#endif

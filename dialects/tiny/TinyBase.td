#ifndef TINYC_DIALECTS_TINY_BASE_TD
#define TINYC_DIALECTS_TINY_BASE_TD

include "dialects/Common.td"
include "dialects/tiny/TinyInterfaces.td"
include "mlir/IR/BuiltinAttributeInterfaces.td"
include "mlir/IR/EnumAttr.td"
include "mlir/IR/OpBase.td"
include "mlir/IR/SymbolInterfaces.td"
include "mlir/Interfaces/InferTypeOpInterface.td"
include "mlir/Interfaces/SideEffectInterfaces.td"

def Tiny_Dialect : Dialect {
  let name = "tiny";
  let cppNamespace = "::mlir::tiny";
  let summary = "Whole-tensor operations and the state that training changes";
  let description = [{
    Shapes are static and nothing broadcasts or converts implicitly. Elements are `f32`, `i64`,
    `i32`, `i8` (unsigned) or `i1`.
  }];
  let hasConstantMaterializer = 1;
}

class Tiny_Op<string mnemonic, list<Trait> traits = []> : Op<Tiny_Dialect, mnemonic, traits> {
  bit declaresRules = 0;
  assert !or(declaresRules, !empty(results)),
    "tiny." # mnemonic # " has results, so it must declare its derivative and its batch rule";
}

class Tiny_ValueOp<string mnemonic, Tiny_Derivative derivative, Tiny_BatchAxisRule batchRule,
                   list<Trait> traits = []>
    : Tiny_Op<mnemonic, traits # derivative.traits # batchRule.traits> {
  let declaresRules = 1;
  string gradientSummary = derivative.summary;
  string batchSummary = batchRule.summary;
}

defvar Tiny_UsesState = DeclareOpInterfaceMethods<SymbolUserOpInterface>;

def Tiny_Tensor : StaticShapeTensorOf<[F32, I64, I32, I8, I1]>;
// State and a loop's variables, which `choose-storage` may narrow.
def Tiny_Stored : StaticShapeTensorOf<[F32, BF16, I64, I32, I8, I1]>;
def Tiny_Floats : StaticShapeTensorOf<[F32]>;
def Tiny_Indices : StaticShapeTensorOf<[I64]>;
def Tiny_Mask : StaticShapeTensorOf<[I1]>;

// An enum whose cases are written in snake case in the IR and in Pascal case in C++.
class Tiny_Enum<string name, string summary, list<list<string>> cases>
    : I32EnumAttr<name, summary,
                  !foreach(i, !range(cases), I32EnumAttrCase<cases[i][0], i, cases[i][1]>)> {
  let cppNamespace = "::mlir::tiny";
}

def Tiny_UnaryKind : Tiny_Enum<"UnaryKind", "a function of one element", [
  ["Neg", "neg"], ["Abs", "abs"], ["Sign", "sign"], ["Relu", "relu"], ["Floor", "floor"],
  ["Sqrt", "sqrt"], ["Rsqrt", "rsqrt"], ["Exp", "exp"], ["Expm1", "expm1"], ["Log", "log"],
  ["Log1p", "log1p"], ["Sin", "sin"], ["Cos", "cos"], ["Tanh", "tanh"], ["Sigmoid", "sigmoid"],
  ["Erf", "erf"]]>;

def Tiny_BinaryKind : Tiny_Enum<"BinaryKind", "a function of two elements", [
  ["Add", "add"], ["Sub", "sub"], ["Mul", "mul"], ["Div", "div"], ["Pow", "pow"], ["Max", "max"],
  ["Min", "min"], ["Xor", "xor"]]>;

def Tiny_Predicate : Tiny_Enum<"Predicate", "a comparison", [
  ["Eq", "eq"], ["Ne", "ne"], ["Lt", "lt"], ["Le", "le"], ["Gt", "gt"], ["Ge", "ge"]]>;

def Tiny_ReduceKind : Tiny_Enum<"ReduceKind", "a way to combine elements", [
  ["Sum", "sum"], ["Max", "max"], ["Min", "min"], ["Prod", "prod"], ["FirstMax", "first_max"],
  ["ArgMax", "argmax"]]>;

def Tiny_StateKind : Tiny_Enum<"StateKind", "what a piece of state is for", [
  ["Parameter", "parameter"], ["Buffer", "buffer"], ["Slot", "slot"], ["Gradient", "gradient"],
  ["Accumulator", "accumulator"], ["Carry", "carry"], ["Sequence", "sequence"],
  ["Invariant", "invariant"]]>;

def Tiny_FunctionKind : Tiny_Enum<"FunctionKind", "when a function runs", [
  ["Init", "init"], ["Count", "count"], ["Step", "step"], ["Update", "update"],
  ["Evaluate", "evaluate"], ["Predict", "predict"], ["Moments", "moments"], ["Body", "body"]]>;

def Tiny_ResultRole : Tiny_Enum<"ResultRole", "what the runtime does with a result", [
  ["Loss", "loss"], ["Metric", "metric"], ["Rate", "rate"], ["Output", "output"],
  ["Moments", "moments"], ["Fault", "fault"], ["Total", "total"], ["Average", "average"],
  ["HiddenNans", "hidden_nans"]]>;

// In the order of `tinyc_prediction`.
def Tiny_Prediction : Tiny_Enum<"Prediction", "what an output says about classes", [
  ["NoClasses", "no_classes"], ["Logits", "logits"], ["Probabilities", "probabilities"],
  ["BinaryLogit", "binary_logit"], ["BinaryProbability", "binary_probability"],
  ["ClassNumber", "class_number"]]>;

def Tiny_Sampler : Tiny_Enum<"Sampler", "how a step picks its rows", [
  ["Shuffle", "shuffle"], ["Sequential", "sequential"], ["Random", "random"]]>;

// In the order of the runtime's control block.
def Tiny_ControlValue : Tiny_Enum<"ControlValue", "a value that the runtime sets", [
  ["Seed", "seed"], ["Step", "step"], ["TotalSteps", "total_steps"],
  ["StepsPerEpoch", "steps_per_epoch"], ["Part", "part"], ["Sample", "sample"],
  ["BoundRows", "bound_rows"], ["FirstRow", "first_row"], ["ValidRows", "valid_rows"],
  ["RowOffset", "row_offset"], ["Ranks", "ranks"], ["RateScale", "rate_scale"]]>;

#endif

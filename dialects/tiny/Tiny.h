#pragma once

#include "mlir/Bytecode/BytecodeOpInterface.h"
#include "mlir/IR/Builders.h"
#include "mlir/IR/BuiltinOps.h"
#include "mlir/IR/Dialect.h"
#include "mlir/IR/OpDefinition.h"
#include "mlir/IR/OpImplementation.h"
#include "mlir/IR/SymbolTable.h"
#include "mlir/Interfaces/InferTypeOpInterface.h"
#include "mlir/Interfaces/SideEffectInterfaces.h"

namespace mlir::OpTrait {

/// No gradient flows through an op with this trait.
template <typename Op>
class NoGradient : public TraitBase<Op, NoGradient> {};

} // namespace mlir::OpTrait

namespace mlir::tiny {

class BatchAxes;
class GraphBuilder;

/// The batch rule of an op whose results have the examples where its operands have them.
LogicalResult followElementwise(Operation *op, BatchAxes &batch);

} // namespace mlir::tiny

#include "dialects/tiny/TinyDialect.h.inc"
#include "dialects/tiny/TinyEnums.h.inc"
#include "dialects/tiny/TinyInterfaces.h.inc"
#define GET_OP_CLASSES
#include "dialects/tiny/TinyOps.h.inc"

namespace mlir::tiny {

using Shape = SmallVector<int64_t, 6>;

inline RankedTensorType tensorType(Value value) { return cast<RankedTensorType>(value.getType()); }
inline ArrayRef<int64_t> shapeOf(Value value) { return tensorType(value).getShape(); }
inline Type elementOf(Value value) { return tensorType(value).getElementType(); }
inline int64_t rankOf(Value value) { return tensorType(value).getRank(); }
inline int64_t sizeOf(Value value) { return tensorType(value).getNumElements(); }

/// Integers of a byte, and masks, have no sign.
inline bool isSigned(Type element) { return element.getIntOrFloatBitWidth() > 8; }

/// The entries of `sizes` at `axes`, in that order.
Shape pickAxes(ArrayRef<int64_t> sizes, ArrayRef<int64_t> axes);

/// `sizes` without the entries at `axes`.
Shape dropAxes(ArrayRef<int64_t> sizes, ArrayRef<int64_t> axes);

/// The axes below `rank` that are not among `axes`, ascending.
Shape otherAxes(int64_t rank, ArrayRef<int64_t> axes);

/// `number` as an element of `type`: infinities saturate an integer type.
TypedAttr elementAttr(Type type, double number);

/// What leaves a reduction of this kind unchanged.
double identityOf(ReduceKind kind);

/// The number that fills `value`, if it is a constant with one value throughout.
std::optional<double> splatOf(Value value);

} // namespace mlir::tiny

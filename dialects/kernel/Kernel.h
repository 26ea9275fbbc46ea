#pragma once

#include "mlir/Bytecode/BytecodeOpInterface.h"
#include "mlir/IR/Builders.h"
#include "mlir/IR/Dialect.h"
#include "mlir/IR/OpDefinition.h"
#include "mlir/IR/OpImplementation.h"
#include "mlir/Interfaces/InferTypeOpInterface.h"
#include "mlir/Interfaces/SideEffectInterfaces.h"

namespace mlir::kernel {

/// One generated loop. It walks what the levels outside it leave of a nest's `loop`, by `step`.
struct Level {
  unsigned loop;
  int64_t step;

  bool operator==(const Level &) const = default;
  friend llvm::hash_code hash_value(Level level) {
    return llvm::hash_combine(level.loop, level.step);
  }
};

/// What a nest's body loads from a tensor, and stores to it: its element, or `f32` for `bf16`.
Type scalarOf(Type tensor);

} // namespace mlir::kernel

#include "dialects/kernel/KernelDialect.h.inc"
#include "dialects/kernel/KernelEnums.h.inc"
#include "dialects/kernel/KernelInterfaces.h.inc"
#define GET_ATTRDEF_CLASSES
#include "dialects/kernel/KernelAttrs.h.inc"
#define GET_TYPEDEF_CLASSES
#include "dialects/kernel/KernelTypes.h.inc"
#define GET_OP_CLASSES
#include "dialects/kernel/KernelOps.h.inc"

namespace mlir::kernel {

/// What leaves a reduction unchanged.
double identityOf(Combiner combiner);

/// The strides of a tensor type in elements, whether or not it has an encoding.
SmallVector<int64_t> stridesOf(Type tensor);

/// `i1` takes a byte.
int64_t elementBytes(Type tensor);

/// The memory that a tensor of static shape takes, with the gaps in its layout.
int64_t bytesOf(Type tensor);

} // namespace mlir::kernel

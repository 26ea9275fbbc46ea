#pragma once

#include "compiler/nest/Nest.h"

namespace tinyc::compiler {

/// What has to happen before state may change.
class Hazards {
public:
  explicit Hazards(tiny::FunctionOp function);

  /// The kernels that must precede the one that computes the value of `write`.
  SetVector<Operation *> before(tiny::WriteOp write) const;

private:
  /// The kernels that compute the loss and the faults.
  SetVector<Operation *> checks;
  DenseMap<Attribute, SmallVector<kernel::LoadOp>> loads;
};

} // namespace tinyc::compiler

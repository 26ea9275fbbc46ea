#pragma once

#include "compiler/Passes.h"

#include <deque>

namespace tinyc::compiler {

/// The values that must share a layout: all reads and writes of a parameter and of the state that
/// training adds to it, in every function; a loop's variable inside and outside the loop; and the
/// two sides of an all-reduce.
class StateValues {
public:
  explicit StateValues(ModuleOp module);

  /// Sets the type of `tensor` and of all that shares its layout, and returns those tensors.
  SmallVector<Value> setType(Value tensor, RankedTensorType type);

private:
  struct Family {
    SmallVector<tiny::StateOp> declarations;
    SmallVector<Value> values;
  };
  std::deque<Family> families;
  DenseMap<Value, Family *> familyOf;
};

} // namespace tinyc::compiler

#pragma once

#include "compiler/Passes.h"

#include <deque>

namespace tinyc::compiler {

/// The values that must share a layout: all reads and writes of a parameter and of the state that
/// training adds to it, in every function; a loop's variable inside and outside the loop; and the
/// two sides of an all-reduce.
class StateValues {
public:
  struct Family {
    SmallVector<tiny::StateOp> declarations;
    SmallVector<Value> values;
  };

  explicit StateValues(ModuleOp module);

  /// A tensor that shares its layout with no other is its own family, with no declarations.
  Family familyOf(Value tensor) const;

  /// Sets the type of `tensor` and of all that shares its layout, and returns those tensors.
  SmallVector<Value> setType(Value tensor, RankedTensorType type);

private:
  std::deque<Family> families;
  DenseMap<Value, Family *> byValue;
};

} // namespace tinyc::compiler

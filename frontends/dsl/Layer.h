// Calls that own parameters and buffers.

#pragma once

#include "frontends/dsl/Call.h"

namespace tinyc::dsl {

/// Refuses a name that files of weights, or the runtime's own names, could not hold.
void requireValidName(const Place &place, StringRef name);

/// Adds state that the model's function has not declared so far, and reads it.
Tensor declare(const Call &call, const StateDeclaration &declaration);

class Layer : public Call {
public:
  Layer(StringRef op, const Name &name, const Operand &x);

  /// The full name of the parameter or buffer `role`.
  std::string nameOf(StringRef role) const { return compose(path, '.', role); }

  /// The tensor that `given` asks for, which is undefined for `false`.
  Tensor optional(StringRef role, const Weight &given, const Shape &shape, const Init &byDefault,
                  bool canWhiten = false) const;
  /// The same for a weight that the layer cannot do without.
  Tensor weight(const Weight &given, const Shape &shape, const Init &byDefault,
                bool canWhiten = false) const;
  Tensor buffer(StringRef role, const Shape &shape, DType dtype, double init) const;

  /// Has one entry of the weight start at zero, if this call created it.
  void zeroEntry(const Weight &given, int64_t entry) const;

  /// Whether this call created a weight that starts as a whitening filter.
  bool whitens(const Weight &given) const;

  /// Passes `x` through. A step that uses the result also applies `rule` to `buffer`.
  Tensor track(Tensor x, Tensor buffer, llvm::function_ref<Tensor(Tensor)> rule) const;

private:
  Tensor own(StringRef role, StateDeclaration declaration) const;
  /// If `tensor` is state, lets files of weights name it as this layer's `role`.
  Tensor alias(StringRef role, Tensor tensor) const;

  bool hasName, isShared;
  std::string path;
};

/// PyTorch's default for the weight of this shape, and for the bias beside it.
Uniform defaultInit(const Call &call, const Shape &weightShape);

} // namespace tinyc::dsl

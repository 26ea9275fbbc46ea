// Which inputs are labels, and which outputs predict them. Hosts name classes by that.

#pragma once

#include "dialects/tiny/Tiny.h"

namespace tinyc::dsl {

/// What a loss or a metric does with labels.
struct Classification {
  mlir::Value scores;
  /// Class numbers, or one-hot vectors made from them.
  mlir::Value labels;
  int64_t classes;
  /// Of `scores`; none for a single logit.
  std::optional<int64_t> axis{};
};

/// The number of classes of an input, or 0 if it holds no labels.
int64_t countClasses(llvm::ArrayRef<Classification> uses, llvm::StringRef input);

/// Sets the attributes by which an output says how it predicts classes, if it does.
void describePrediction(llvm::ArrayRef<Classification> uses, mlir::tiny::ResultOp output);

/// Whether `score` comes out of a sigmoid or a softmax.
bool isProbability(mlir::Value score);

} // namespace tinyc::dsl

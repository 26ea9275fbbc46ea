#pragma once

#include "compiler/Machine.h"

namespace tinyc::compiler {

/// The tiles in which a processor multiplies packed matrices. It takes their depth in *words* of 32
/// bits: one `f32`, or the `bf16` of two consecutive terms.
struct MatrixUnit {
  explicit MatrixUnit(const Machine &machine);

  /// A smaller tile has a multiple of `rowStep` rows, and whole vectors of columns.
  int64_t rows, columns, rowStep = 1;
  int64_t termsPerWord;
  /// The depth is padded with zeros to a multiple of so many words.
  int64_t wordStep = 2;
  double productsPerCycle;
};

} // namespace tinyc::compiler

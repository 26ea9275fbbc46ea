// Symbolic sizes, bound from the shapes of the inputs.

#pragma once

#include "frontends/pt2/Program.h"

namespace tinyc::pt2 {

/// Its calls throw a `Refusal`.
class Sizes {
public:
  /// Checks `shapes` against all that the export assumed of them.
  Sizes(const Program &program, ArrayRef<Shape> shapes);

  Number evaluate(const Symbolic &number) const;
  Shape evaluate(ArrayRef<Symbolic> numbers) const;
  /// Whether it depends on the size of an input's first axis.
  bool followsBatch(const Symbolic &number) const;

private:
  class Parser;

  void bind(const Symbolic &size, int64_t actual);
  void checkGuards(const Program &program, ArrayRef<Shape> shapes) const;

  llvm::StringMap<int64_t> symbols;
  llvm::StringMap<Shape> inputs;
  std::vector<std::string> batchSymbols;
};

} // namespace tinyc::pt2

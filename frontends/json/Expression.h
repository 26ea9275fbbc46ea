#pragma once

#include "frontends/json/Value.h"

namespace tinyc::json {

/// The syntax tree of a string that starts with `=`. It refers to that string's text.
struct Expression {
  enum class Kind {
    Literal,
    Name,
    Sign,
    Arithmetic,
    /// Its first operand is the comparison before it in a chain such as `a < b < c`.
    ChainedComparison,
    Comparison,
    Not,
    And,
    Or,
    /// The operands are the value if true, the condition and the value if false.
    Conditional
  };

  /// Throws a `Diagnostic` for a syntax error.
  static Expression parse(const Value &string);

  Kind kind = Kind::Literal;
  /// The name or the operator.
  llvm::StringRef token;
  Place place;
  Value literal;
  std::vector<Expression> operands;
};

} // namespace tinyc::json

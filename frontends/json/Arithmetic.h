#pragma once

#include "frontends/json/Value.h"

namespace tinyc::json {

/// Python's `lhs symbol rhs` for `+ - * / // %`, on 64-bit integers and doubles. Errors point at
/// `place`.
Value calculate(const Value &lhs, llvm::StringRef symbol, const Value &rhs, Place place);

/// Python's `-operand` or `+operand`.
Value applySign(llvm::StringRef symbol, const Value &operand, Place place);

/// Python's `lhs symbol rhs` for `== != < <= > >=`. Only numbers have an order.
bool compare(const Value &lhs, llvm::StringRef symbol, const Value &rhs, Place place);

} // namespace tinyc::json

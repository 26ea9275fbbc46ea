// The elementwise ops, on one element.

#pragma once

#include "compiler/nest/Editing.h"

namespace tinyc::compiler {

Value lowerUnary(BodyBuilder &b, tiny::UnaryKind kind, Value x);
Value lowerBinary(BodyBuilder &b, tiny::BinaryKind kind, Value lhs, Value rhs);
Value lowerCompare(BodyBuilder &b, tiny::Predicate predicate, Value lhs, Value rhs);
Value lowerCast(BodyBuilder &b, Value x, Type type);

} // namespace tinyc::compiler

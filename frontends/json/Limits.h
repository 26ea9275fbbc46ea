#pragma once

#include <cstdint>

/// Bounds on a model file, which keep the time and memory spent on a mistake small.
/// docs/model-format.md lists them.
namespace tinyc::json::limits {

constexpr int64_t fileBytes = 16 << 20;
/// Numbers, strings, lists and objects in the file, or in one value that expressions put together.
constexpr int64_t values = 1'000'000;
/// A string or a key counts once more for each so many bytes, since expressions can multiply it.
constexpr int64_t bytesPerValue = 64;
/// Of lists and objects, of parentheses in an expression, and of block calls.
constexpr int64_t nesting = 100;
constexpr int64_t expressionLength = 4096;
/// A key, or a value's full name with the calls around it.
constexpr int64_t nameLength = 1024;
/// Once blocks and repeats are expanded. Each further result of a node counts as a node.
constexpr int64_t nodes = 50'000;
/// Attribute values and bytes of expressions, counted each time that they are used.
constexpr int64_t work = 2'000'000;

} // namespace tinyc::json::limits

// The pieces of error messages.

#pragma once

#include "frontends/dsl/Frontend.h"
#include "frontends/dsl/Spelling.h"

#include "llvm/Support/Format.h"
#include "llvm/Support/raw_ostream.h"

namespace tinyc::dsl {

/// Joins `parts` into a text. A tensor is shown as its shape.
template <typename... Parts>
std::string compose(const Parts &...parts) {
  std::string text;
  llvm::raw_string_ostream out(text);
  auto print = [&]<typename Part>(const Part &part) {
    if constexpr (std::same_as<Part, Tensor>)
      out << toString(part.shape());
    else if constexpr (std::same_as<Part, Shape> || std::same_as<Part, DType>)
      out << toString(part);
    else if constexpr (std::floating_point<Part>)
      out << llvm::format("%.9g", part);
    else
      out << part;
  };
  (print(parts), ...);
  return text;
}

/// "file:line:column: ", or nothing for a place without a file.
std::string describe(const Place &place);

template <typename... Parts>
void requireAt(const Place &place, bool condition, const Parts &...message) {
  if (!condition)
    failAt(place, compose(message...));
}

/// Refuses a number that is negative, infinite or NaN.
void requireNonNegative(const Place &place, llvm::StringRef attribute, double number);

} // namespace tinyc::dsl

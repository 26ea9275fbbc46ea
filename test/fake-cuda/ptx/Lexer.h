// Splits PTX text into words and single marks. A word keeps its dots: "ld.global.f32", "%tid.x".

#pragma once

#include "Failure.h"

#include <string_view>

namespace fake_cuda {

class Lexer {
public:
  explicit Lexer(std::string_view text) : rest(text) { next(); }

  /// Empty at the end of the text.
  std::string_view peek() const { return token; }
  std::string_view next();
  bool take(std::string_view wanted);
  void expect(std::string_view wanted);
  bool atNumber() const;
  /// An integer, or the bits of a float written as 0f... or 0d...
  uint64_t number();
  void skipLine();
  /// The line of the token that was taken last.
  int line() const { return takenLine; }

private:
  void skipSpace();

  std::string_view rest, token;
  int tokenLine = 1, takenLine = 1;
};

template <class... Parts>
[[noreturn]] void reject(const Parts &...parts) {
  fail(Result::InvalidPtx, parts...);
}

} // namespace fake_cuda

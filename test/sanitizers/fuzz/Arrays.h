// What the fuzzers of the runner's data files share.

#pragma once

#include "test/sanitizers/fuzz/Fuzzer.h"
#include "tools/tinyc-run/data/Convert.h"
#include "tools/tinyc-run/data/Formats.h"
#include "tools/tinyc-run/support/Error.h"

namespace tinyc::test {

using namespace run;

/// Whether `read` got through, rather than refusing its input.
template <typename Reader>
bool isAccepted(const Reader &read) {
  try {
    read();
    return true;
  } catch (const run::Error &) {
    return false;
  }
}

/// Borrows `contents`, so that a read past its end is seen.
inline Bytes asBytes(std::string_view contents) {
  const char *first = std::to_address(contents.begin());
  return {std::shared_ptr<const char>(first, [](const char *) {}), contents.size()};
}

/// Reads every element, as each type of input.
inline void convertToEachType(const Array &array) {
  for (Scalar type : {Scalar::F32, Scalar::I64, Scalar::I32, Scalar::U8, Scalar::Bool}) {
    const Input input{"x", type, Shape(array.rowShape().begin(), array.rowShape().end())};
    verify(isAccepted([&] { checkFit(array, input); }));
    std::vector<char> rows(array.rows() * input.rowBytes());
    if (isAccepted([&] { convertRows(array, 0, array.rows(), input, rows.data()); }) &&
        isUsableInPlace(array, input))
      verify(array.bytes.view().starts_with({rows.data(), rows.size()}));
  }
}

inline void convertEach(const Archive &archive) {
  for (const auto &[name, read] : archive)
    isAccepted([&] { convertToEachType(read()); });
}

} // namespace tinyc::test

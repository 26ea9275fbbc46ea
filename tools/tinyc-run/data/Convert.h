// The rules by which a file's rows become an input's.

#pragma once

#include "tools/tinyc-run/data/Array.h"

namespace tinyc::run {

/// Fails unless the rows of `array` have a shape that `input` accepts.
void checkFit(const Array &array, const Input &input);

/// Whether the library can read `array` where it lies.
bool isUsableInPlace(const Array &array, const Input &input);

/// Writes `count` rows, dense and in the input's type. Fails at a value that would be lost.
void convertRows(const Array &array, int64_t firstRow, int64_t count, const Input &input,
                 char *destination);

/// Stores `value` as `type`, which is f64 or one that inputs have; false if it would be lost.
bool storeNumber(double value, Scalar type, char *destination);
bool storeNumber(int64_t value, Scalar type, char *destination);

} // namespace tinyc::run

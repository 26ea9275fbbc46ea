// What several families of ops are built from. These are used inside a `Call`.

#pragma once

#include "frontends/dsl/Call.h"

namespace tinyc::dsl {

/// 0, 1, … `size` − 1, in the narrowest of `I32` and `I64` that holds them.
Tensor positions(const Call &call, int64_t size);

/// `x` with `count` more axes of size 1 at its end.
Tensor appendAxes(Tensor x, int64_t count);

/// True at the place along a new axis `axis`, of length `size`, that `index` names.
Tensor indicate(const Call &call, Tensor index, int64_t size, int64_t axis);

/// The rows of `x` along `axis` at `index`, which is in range and broadcasts to the result.
Tensor gatherAlong(const Call &call, Tensor x, int64_t axis, Tensor index, int64_t length);

/// How many elements a reduction of `x` over `axes` combines, missing rows left out.
Tensor count(const Call &call, Tensor x, const Shape &axes);

/// Where the draws for a tensor of so many elements come from.
struct RandomSource {
  Value offset;
  int64_t stream;
};
RandomSource randomSource(const Call &call, int64_t elements, bool perRow);

/// `x` with its axis `from` moved to `to`, both counted from the front.
Tensor moveAxis(Tensor x, int64_t from, int64_t to);

/// Averages or takes the largest of windows that cut the last few axes into `sizes` parts.
Tensor poolAdaptively(const Call &call, Tensor x, const Shape &sizes, bool takesLargest);

/// Splits `axis` in two: a window for each run of `taps` of the `places`, and its elements.
Tensor windowsAt(const Call &call, Tensor x, int64_t axis, const Shape &places, int64_t taps);

struct Normalized {
  Tensor result, mean, variance;
};
/// With `sync`, by the statistics of all ranks.
Normalized normalize(const Call &call, Tensor x, ArrayRef<int64_t> axes, double eps,
                     bool sync = false);

/// The mean, the sum or the elements.
Tensor reduceLosses(Tensor losses, Reduction reduction);

/// Draws that differ from row to row of the data: `F32` in [0, 1), or `I64` below `end`.
Tensor uniformPerRow(const Call &call, const Shape &shape);
Tensor integersPerRow(const Call &call, const Shape &shape, int64_t end);

/// `a` times `b` with its last two axes exchanged.
Tensor matmulTransposed(const Call &call, Tensor a, Tensor b);

/// An attribute of a sliding window, with one entry for each of `rank` axes.
Shape perAxis(const Call &call, StringRef attribute, const Ints &given, int64_t rank,
              int64_t least);

} // namespace tinyc::dsl

// The short-time Fourier transform, and the ways from its complex result back to real numbers.

#include "frontends/pt2/OpTable.h"

#include <numbers>

namespace tinyc::pt2 {
namespace {

/// PyTorch pads the signal before this op.
Tensor transform(In in) {
  auto given = [&](Key key) { return in.has(key) ? std::optional(in.integer(key)) : std::nullopt; };
  in.ignore({"return_complex"});
  return stft(in.tensor(), {.n_fft = in.integer("n_fft"),
                            .hop_length = given("hop_length"),
                            .win_length = given("win_length"),
                            .window = in.optional("window"),
                            .center = false,
                            .normalized = in.flag("normalized"),
                            .onesided = in.flag("onesided", true)});
}

Tensor hannWindow(In in) {
  const int64_t length = in.integer(0), period = in.flag("periodic", true) ? length : length - 1;
  return length == 1
             ? identity(1.0)
             : square(sin(arange(length) * (std::numbers::pi / static_cast<double>(period))));
}

/// Counted from the front, where the axis of the pairs does not shift it.
int64_t axisOf(In in, int64_t dim) {
  const int64_t rank = in.tensor().dim() - 1;
  require(dim >= -rank && dim < rank, "the operand has no axis ", dim);
  return dim < 0 ? dim + rank : dim;
}

Lens sliceOf(In in) {
  return slicing({.dim = axisOf(in, in.integer("dim", 0)),
                  .start = in.integer("start", 0),
                  .end = in.integer("end", INT64_MAX),
                  .step = in.integer("step", 1)},
                 in.shape());
}

Lens transposeOf(In in) {
  Shape order = dsl::allAxes(in.tensor());
  std::swap(order[axisOf(in, in.integer(1))], order[axisOf(in, in.integer(2))]);
  return permuting(order);
}

} // namespace

void addSpectralOps(OpTable &table) {
  using enum Form;
  table.add("hann_window", hannWindow);
  table.addFor(Plain, "stft", {.compute = transform, .form = Complex});
  table.addFor(Complex, "abs", {.compute = [](In in) { return vectorNorm(in.tensor(), 2, {-1}); }});
  table.addFor(Complex, "slice", {.view = sliceOf, .form = Complex});
  table.addFor(Complex, "transpose", {.view = transposeOf, .form = Complex});
  // These only take the declared shape, which has the axis of the pairs.
  for (const auto &[names, like] : {std::pair("view view_as_real squeeze unsqueeze", "view"),
                                    std::pair("reshape flatten contiguous", "reshape")}) {
    Op op = *table.find(like);
    op.form = Complex;
    table.addFor(Complex, names, op);
  }
  for (const auto &[name, part] : {std::pair("real", 0), std::pair("imag", 1)})
    table.addFor(Complex, name, {.view = [part](In in) {
                   return slicing({.dim = in.tensor().dim() - 1, .start = part, .end = part + 1},
                                  in.shape());
                 }});
}

} // namespace tinyc::pt2

// The short-time Fourier transform, as a convolution with the windowed sines and cosines.

#include "frontends/dsl/ops/Shared.h"
#include "tinyc/dsl/Layers.h"

#include <cmath>
#include <numbers>

namespace tinyc {

using namespace dsl;

Tensor stft(Operand x, const StftOptions &options) {
  Call call("stft", x);
  Tensor input = call.floats(x);
  call.require(input.dim() == 1 || input.dim() == 2,
               "the operand needs the shape [L] or [N, L], not ", input);
  const int64_t size = options.n_fft, hop = options.hop_length.value_or(size / 4),
                taps = options.win_length.value_or(size);
  call.requireWithin("n_fft", size, 1);
  call.requireWithin("hop_length", hop, 1);
  call.requireWithin("win_length", taps, 1, size);
  Tensor signal = reshape(input, {-1, 1, input.size(-1)});
  if (options.center)
    signal = pad(signal, {size / 2, size / 2}, {.mode = options.pad_mode});
  call.require(signal.size(2) >= size, "'n_fft' is ", size, ", which is longer than the operand ",
               input);

  // A shorter window lies in the middle of its frame.
  const int64_t margin = (size - taps) / 2, bins = options.onesided ? size / 2 + 1 : size;
  signal = slice(signal, {.dim = 2, .start = margin, .end = signal.size(2) - size + margin + taps});
  Tensor turns = remainder(appendAxes(arange(bins), 1) * (arange(taps) + margin), size);
  Tensor angle = turns * (-2 * std::numbers::pi / static_cast<double>(size));
  Tensor waves = stack({cos(angle), sin(angle)}, 1);
  if (options.window.defined()) {
    call.require(options.window.shape() == Shape{taps}, "'window' needs the shape ", Shape{taps},
                 ", not ", options.window);
    waves *= options.window;
  }
  if (options.normalized)
    waves /= std::sqrt(size);

  Tensor parts = conv1d("", signal,
                        {.out_channels = 2 * bins,
                         .kernel_size = taps,
                         .stride = hop,
                         .weight = reshape(waves, {2 * bins, 1, taps}),
                         .bias = false});
  parts = transpose(reshape(parts, {parts.size(0), bins, 2, -1}), 2, 3);
  return call.result(input.dim() == 1 ? squeeze(parts, 0) : parts);
}

} // namespace tinyc

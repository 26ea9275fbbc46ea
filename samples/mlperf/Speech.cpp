#include "Speech.h"

#include <cmath>
#include <numbers>

namespace mlperf {
namespace {

/// Triangles, [mels, frequencies], on Slaney's scale: linear up to 1 kHz, which is 15 mels, and
/// logarithmic above.
Tensor melFilters(double rate, int64_t fft, int64_t mels) {
  const double growth = std::log(6.4) / 27, highest = 15 + std::log(rate / 2000) / growth;
  auto corner = [&](int64_t offset) {
    Tensor mel = unsqueeze(arange(mels) + offset, 1) * (highest / static_cast<double>(mels + 1));
    return where(mel < 15, mel * (1000.0 / 15), 1000 * exp(growth * (mel - 15)));
  };
  Tensor hertz = arange(fft / 2 + 1) * (rate / static_cast<double>(fft));
  Tensor low = corner(0), peak = corner(1), high = corner(2);
  return relu(minimum((hertz - low) / (peak - low), (high - hertz) / (high - peak))) * 2 /
         (high - low);
}

/// True in random runs of up to `longest` among the first `size` of `room` places. `draws` is
/// [batch, runs, 2], and the result [batch, room].
Tensor randomRuns(Tensor draws, Operand longest, Operand size, int64_t room) {
  const std::vector<Tensor> shares = chunk(draws, 2, 2);
  Tensor length = floor(shares[0] * (floor(longest) + 1));
  Tensor offset = arange(room) - floor(shares[1] * (size - length + 1));
  return amax(offset >= 0 && offset < length, 1);
}

} // namespace

Frames Frames::stacked(int64_t factor) const {
  const int64_t steps = (values.size(1) + factor - 1) / factor;
  return {
      reshape(pad(values, {0, 0, 0, steps * factor - values.size(1)}), {values.size(0), steps, -1}),
      floor_divide(lengths + factor - 1, factor)};
}

Frames Features::operator()(Tensor audio, Tensor samples) const {
  // Windows of 20 ms, every 10 ms. The dither keeps the logarithm of silence finite.
  const int64_t batch = audio.size(0), taps = rate / 50, hop = rate / 100;
  samples = checked(samples, samples >= 0 && samples <= audio.size(1),
                    "a recording's length is outside [0, most_samples]");
  audio = where(arange(audio.size(1)) < unsqueeze(samples, 1), audio, 0);
  audio += 1e-5 * draws.normal("dither", audio.shape());
  audio -= 0.97 * pad(audio, {1, -1});
  Tensor hann = square(sin(arange(taps) * (std::numbers::pi / static_cast<double>(taps - 1))));
  Tensor power = sum(
      square(stft(audio, {.n_fft = fft, .hop_length = hop, .win_length = taps, .window = hann})),
      -1);
  Tensor x =
      log(einsum("mf,nft->ntm", {melFilters(static_cast<double>(rate), fft, mels), power}) + 1e-20);

  Tensor lengths = floor_divide(samples, hop) + 1, count = reshape(lengths, {batch, 1, 1});
  Tensor isFrame = unsqueeze(arange(x.size(1)), 1) < count;
  x = where(isFrame, x - sum(where(isFrame, x, 0), 1, true) / count, 0);
  x /= sqrt(sum(square(x), 1, true) / maximum(count - 1, 1)) + 1e-5;
  if (!training())
    return {x, lengths};
  Tensor inBand = randomRuns(draws.uniform("bands", {batch, bandMasks, 2}), widestBand, mels, mels);
  Tensor inSpan =
      randomRuns(draws.uniform("spans", {batch, timeMasks, 2}), 0.03 * count, count, x.size(1));
  return {where(unsqueeze(inBand, 1) || unsqueeze(inSpan, 2), 0, x), lengths};
}

} // namespace mlperf

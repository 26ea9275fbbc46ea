#pragma once

#include "Settings.h"

namespace mlperf {

/// Frames, [batch, time, features], and how many of them each row has. The others are zero.
struct Frames {
  /// Joins each `factor` frames into one.
  Frames stacked(int64_t factor) const;

  Tensor values, lengths;
};

/// Log-mel features, normalised over each recording and, in training, masked by SpecAugment.
struct Features {
  Frames operator()(Tensor audio, Tensor samples) const;

  int64_t rate = count("sample_rate", 16000, 8000), fft = count("n_fft", 512, 256),
          mels = count("mels", 80, 40);
  int64_t bandMasks = count("band_masks", 2), widestBand = count("widest_band", 20, 6),
          timeMasks = count("time_masks", 10, 2);
  Draws draws;
};

} // namespace mlperf

// A checkpoint is a safetensors file of all state but the accumulators, with this metadata.

#pragma once

#include <stdint.h>

namespace tinyc::runtime::checkpoint {

/// Goes up when older libraries would misread a new file.
constexpr int64_t version = 1;

constexpr char versionKey[] = "tinyc.checkpoint";
constexpr char modelKey[] = "tinyc.model";
constexpr char stepKey[] = "tinyc.step";
constexpr char totalStepsKey[] = "tinyc.total_steps";
constexpr char seedKey[] = "tinyc.seed";
/// The bits of a double as an integer, which is exact and free of the host's locale.
constexpr char rateScaleKey[] = "tinyc.rate_scale_bits";
/// A 0 or a 1 per whitened weight: whether it has been set.
constexpr char whitenedKey[] = "tinyc.whitened";
constexpr char noteKey[] = "tinyc.note";

} // namespace tinyc::runtime::checkpoint

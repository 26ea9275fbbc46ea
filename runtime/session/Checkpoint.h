// The metadata of weights and of checkpoints, which hold all state but the accumulators.

#pragma once

#include <stdint.h>

namespace tinyc::runtime::weights {

/// Other programs' files have no version.
constexpr int64_t version = 1;
constexpr char versionKey[] = "tinyc.weights";
/// Present in a file that leaves the frozen tensors to a base file.
constexpr char trainedOnlyKey[] = "tinyc.trained_only";

} // namespace tinyc::runtime::weights

namespace tinyc::runtime::checkpoint {

/// Goes up when older libraries would misread a new file.
constexpr int64_t version = 1;

constexpr char versionKey[] = "tinyc.checkpoint";
constexpr char modelKey[] = "tinyc.model";
constexpr char stepKey[] = "tinyc.step";
/// Beyond any run, and far enough from overflow to count on from.
constexpr int64_t lastStep = int64_t{1} << 48;
constexpr char totalStepsKey[] = "tinyc.total_steps";
constexpr char seedKey[] = "tinyc.seed";
/// The bits of a double as an integer, which is exact and free of the host's locale.
constexpr char rateScaleKey[] = "tinyc.rate_scale_bits";
/// A 0 or a 1 per whitened weight: whether it has been set.
constexpr char whitenedKey[] = "tinyc.whitened";
/// A 0 or a 1 per parameter and buffer: whether a base file has it. Absent if there is no base.
constexpr char inBaseKey[] = "tinyc.in_base";

} // namespace tinyc::runtime::checkpoint

#pragma once

#include "runtime/Abi.h"
#include "tinyc/runtime.h"

namespace tinyc::runtime {

/// The rows that a compiled step would fetch, worked out on the host, which has to send them
/// before the step runs if the data does not fit on the device. It follows
/// compiler/graph/SampleRows.cpp bit for bit.
class Sampler {
public:
  Sampler(const tinyc_info &info, const abi::Control &control);

  /// The bound row that is at `place` in the batch.
  int64_t pick(int64_t place) const;

private:
  int64_t shuffle(int64_t place) const;

  tinyc_sampler kind;
  int64_t rows, firstPlace;
  uint64_t key = 0;
};

} // namespace tinyc::runtime

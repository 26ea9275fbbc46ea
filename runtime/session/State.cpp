// State by name, in PyTorch's layout, whatever layout the compiler gave it.

#include "runtime/platform/System.h"
#include "runtime/session/Fit.h"
#include "runtime/session/Session.h"
#include "runtime/support/Relayout.h"

#include <algorithm>

namespace tinyc::runtime {
namespace {

tinyc_status find(Session &session, const char *name, const void *values, size_t bytes,
                  int64_t &index) {
  const tinyc_info &info = session.info;
  if (!name)
    return session.error.fail(TINYC_ERROR_ARGUMENT, "the tensor's name is NULL");
  for (index = 0; index < info.state_count && strcmp(info.state[index]->name, name) != 0;)
    ++index;
  if (index == info.state_count) {
    const char *suffix = strrchr(name, '/');
    const bool needsFlag = suffix && strcmp(suffix, "/grad") == 0 && !info.keeps_gradients;
    return session.error.fail(TINYC_ERROR_ARGUMENT, "the model has no tensor '%.300s'%s", name,
                              needsFlag ? "; compile it with --keep-grads" : "");
  }
  if (bytes != static_cast<size_t>(info.state[index]->bytes))
    return session.error.fail(TINYC_ERROR_ARGUMENT, "'%.300s' takes %jd bytes, not %zu", name,
                              info.state[index]->bytes, bytes);
  if (!values)
    return session.error.fail(TINYC_ERROR_ARGUMENT, "the values of '%.300s' are NULL", name);
  return TINYC_OK;
}

Layout layoutOf(const abi::Placement &placement) {
  return {placement.strides, placement.isBf16 != 0};
}

/// The library's own copy of a large tensor leaves memory as the state takes it, slab by slab.
void takeFirstValues(const tinyc_tensor &tensor, const abi::Placement &placement, char *stored) {
  constexpr int64_t leastBytes = 256 << 10, slabBytes = 4 << 20, mostAxes = 16;
  const auto *values = static_cast<const char *>(placement.initial);
  if (tensor.bytes < leastBytes || tensor.rank > mostAxes)
    return relayout(tensor, layoutOf(placement), false, stored, values);
  int64_t shape[mostAxes];
  std::copy_n(tensor.shape, tensor.rank, shape);
  tinyc_tensor slab = tensor;
  slab.shape = shape;
  const int64_t rowBytes = tensor.bytes / tensor.shape[0];
  for (int64_t row = 0; row < tensor.shape[0]; row += shape[0]) {
    shape[0] = std::min(slabBytes / rowBytes + 1, tensor.shape[0] - row);
    slab.bytes = shape[0] * rowBytes;
    relayout(slab, layoutOf(placement), false,
             stored + row * placement.strides[0] * storedElementBytes(tensor, layoutOf(placement)),
             values + row * rowBytes);
    pageOut(values + row * rowBytes, slab.bytes);
  }
}

} // namespace

tinyc_status readState(Session &session, int64_t index, void *values) {
  const abi::Placement &placement = session.program.placements[index];
  const char *stored = nullptr;
  TINYC_TRY(session.device->view(placement.space, placement.extent, stored));
  relayout(*session.info.state[index], layoutOf(placement), true, values, stored);
  return TINYC_OK;
}

tinyc_status writeState(Session &session, int64_t index, const void *values) {
  const abi::Placement &placement = session.program.placements[index];
  const tinyc_tensor &tensor = *session.info.state[index];
  // A checkpoint repeats the frozen weights, which can then stay where they lie.
  if (placement.space == abi::Frozen) {
    const char *old = nullptr;
    TINYC_TRY(session.device->view(placement.space, placement.extent, old));
    if (Buffer<char> given; given.resize(placement.extent.bytes)) {
      memcpy(given.data(), old, given.size());
      relayout(tensor, layoutOf(placement), false, given.data(), values);
      if (memcmp(given.data(), old, given.size()) == 0)
        return TINYC_OK;
    }
  }
  char *stored = nullptr;
  TINYC_TRY(session.device->draft(placement.space, placement.extent, stored));
  if (values == placement.initial)
    takeFirstValues(tensor, placement, stored);
  else
    relayout(tensor, layoutOf(placement), false, stored, values);
  session.isStateNew = true;
  session.missingCount -= std::exchange(session.isMissing[index], false);
  session.isInBase[index] = false;
  for (int64_t i = 0; i < session.program.whitenings.count; ++i)
    if (session.program.whitenings[i].weight == index)
      session.whitened[i] = true;
  return session.device->publish(placement.extent);
}

tinyc_status startState(Session &session) {
  for (int64_t i = 0; i < session.info.state_count; ++i) {
    const abi::Placement &placement = session.program.placements[i];
    if (placement.initial)
      TINYC_TRY(writeState(session, i, placement.initial));
    session.isInBase[i] = placement.isEmbedded() && !placement.isTrained;
    session.isMissing[i] = placement.isRequired && !isBatchCounter(session.info.state[i]->name);
    session.missingCount += session.isMissing[i];
  }
  return TINYC_OK;
}

tinyc_status checkLoaded(Session &session) {
  for (int64_t i = 0; session.missingCount && i < session.info.state_count; ++i)
    if (session.isMissing[i])
      return session.error.fail(TINYC_ERROR_ARGUMENT,
                                "the library was compiled without its weights, and %jd of them, "
                                "such as '%.300s', have not been loaded",
                                session.missingCount, session.info.state[i]->name);
  return TINYC_OK;
}

tinyc_status readByName(Session &session, const char *name, void *values, size_t bytes) {
  int64_t index = 0;
  TINYC_TRY(find(session, name, values, bytes, index));
  return readState(session, index, values);
}

tinyc_status writeByName(Session &session, const char *name, const void *values, size_t bytes) {
  int64_t index = 0;
  TINYC_TRY(find(session, name, values, bytes, index));
  return writeState(session, index, values);
}

} // namespace tinyc::runtime

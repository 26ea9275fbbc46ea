// State by name, in PyTorch's layout, whatever layout the compiler gave it.

#include "runtime/session/Session.h"
#include "runtime/support/Element.h"

namespace tinyc::runtime {
namespace {

/// Copies between two layouts of one tensor. Exactly one of them is dense.
template <size_t elementSize>
struct Relayout {
  const int64_t *shape, *strides;
  int64_t rank;
  bool toDense;

  /// Copies the axes from `axis` on, whose dense form takes `denseBytes`.
  void copy(char *to, const char *from, int64_t axis, int64_t denseBytes) const {
    if (axis == rank) {
      memcpy(to, from, elementSize);
      return;
    }
    const int64_t dense = denseBytes / shape[axis], strided = strides[axis] * elementSize;
    const int64_t toStep = toDense ? dense : strided, fromStep = toDense ? strided : dense;
    for (int64_t i = shape[axis]; i > 0; --i, to += toStep, from += fromStep) {
      if (axis + 1 == rank)
        memcpy(to, from, elementSize);
      else
        copy(to, from, axis + 1, dense);
    }
  }
};

void relayout(const tinyc_tensor &tensor, const int64_t *strides, bool toDense, void *to,
              const void *from) {
  const auto copy = [&]<size_t elementSize>() {
    Relayout<elementSize>{tensor.shape, strides, tensor.rank, toDense}.copy(
        static_cast<char *>(to), static_cast<const char *>(from), 0, tensor.bytes);
  };
  switch (elementBytes(tensor.dtype)) {
  case 8:
    return copy.operator()<8>();
  case 4:
    return copy.operator()<4>();
  default:
    return copy.operator()<1>();
  }
}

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
    return session.error.fail(TINYC_ERROR_ARGUMENT, "'%.300s' takes %ld bytes, not %zu", name,
                              info.state[index]->bytes, bytes);
  if (!values)
    return session.error.fail(TINYC_ERROR_ARGUMENT, "the values of '%.300s' are NULL", name);
  return TINYC_OK;
}

} // namespace

tinyc_status readState(Session &session, int64_t index, void *values) {
  const abi::Placement &placement = session.program.placements[index];
  const char *stored = nullptr;
  TINYC_TRY(session.device->view(abi::State, placement.extent, stored));
  relayout(*session.info.state[index], placement.strides, true, values, stored);
  return TINYC_OK;
}

tinyc_status writeState(Session &session, int64_t index, const void *values) {
  const abi::Placement &placement = session.program.placements[index];
  char *stored = nullptr;
  TINYC_TRY(session.device->draft(placement.extent, stored));
  relayout(*session.info.state[index], placement.strides, false, stored, values);
  session.isStateNew = true;
  if (session.isInBase.size())
    session.isInBase[index] = false;
  for (int64_t i = 0; i < session.program.whitenings.count; ++i)
    if (session.program.whitenings[i].weight == index)
      session.whitened[i] = true;
  return session.device->publish(placement.extent);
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

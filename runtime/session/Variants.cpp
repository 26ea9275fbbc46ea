// Going on with the same state in another compilation of the model, such as one for other shapes.

#include "runtime/session/Session.h"

#include <algorithm>

namespace tinyc::runtime {
namespace {

/// What is rebuilt in every step need not pass from one step's variant to the next's.
bool isLasting(const tinyc_tensor &tensor) {
  return tensor.role != TINYC_ACCUMULATOR && tensor.role != TINYC_GRADIENT;
}

/// The place of the first tensor from `index` on that has to be carried over.
int64_t skipPassing(const tinyc_info &info, int64_t index, Moment moment) {
  while (moment == Moment::BetweenSteps && index < info.state_count &&
         !isLasting(*info.state[index]))
    ++index;
  return index;
}

bool areAlike(const tinyc_tensor &a, const tinyc_tensor &b) {
  return strcmp(a.name, b.name) == 0 && a.dtype == b.dtype && a.rank == b.rank &&
         (a.rank == 0 || memcmp(a.shape, b.shape, a.rank * sizeof *a.shape) == 0);
}

tinyc_status copyState(Session &from, Session &to, Moment moment) {
  Buffer<char> values;
  for (int64_t i = 0, j = 0;; ++i, ++j) {
    i = skipPassing(from.info, i, moment);
    j = skipPassing(to.info, j, moment);
    const bool hasOld = i < from.info.state_count, hasNew = j < to.info.state_count;
    if (!hasOld && !hasNew)
      return TINYC_OK;
    if (!hasOld || !hasNew || !areAlike(*from.info.state[i], *to.info.state[j]))
      return from.error.fail(TINYC_ERROR_ARGUMENT, "the variant's state differs, at '%.300s'",
                             (hasOld ? from.info.state[i] : to.info.state[j])->name);
    if (from.isMissing[i])
      continue;
    if (!values.resize(from.info.state[i]->bytes))
      return from.error.outOfMemory();
    TINYC_TRY(readState(from, i, values.data()));
    if (const tinyc_status status = writeState(to, j, values.data()))
      return from.error.fail(status, "%s", to.error.message());
    to.isInBase[j] = from.isInBase[i];
  }
}

/// Moves the state to a device of its own, which the session then keeps.
tinyc_status replaceDevice(Session &session, const abi::Program &next, Moment moment) {
  if (session.options.arena && session.device->canSwitch())
    return session.error.fail(TINYC_ERROR_UNSUPPORTED,
                              "this variant lays its state out differently, and a session in the "
                              "host's arena has no room to convert it");
  Session other(session.api, next, session.ranks);
  TINYC_TRY(next.backend->open(next, session.options, session.ranks, other.device, session.error));
  if (other.allocate() != TINYC_OK)
    return session.error.outOfMemory();
  TINYC_TRY(startState(other));
  TINYC_TRY(copyState(session, other, moment));
  std::swap(session.device, other.device);
  session.isInBase.swap(other.isInBase);
  session.isMissing.swap(other.isMissing);
  session.missingCount = other.missingCount;
  return TINYC_OK;
}

} // namespace

bool canShareStep(const abi::Program &a, const abi::Program &b) {
  const tinyc_info &first = *a.info, &second = *b.info;
  return a.step && b.step && !a.count == !b.count && first.accumulate == second.accumulate &&
         std::equal(first.state, first.state + first.state_count, second.state,
                    second.state + second.state_count,
                    [](auto *one, auto *other) { return areAlike(*one, *other); });
}

tinyc_status switchProgram(Session &session, const abi::Program &next, Moment moment) {
  if (&next == session.origin)
    return TINYC_OK;
  if (session.realizing)
    return session.error.fail(TINYC_ERROR_ARGUMENT, "a run cannot change its variant");
  TINYC_TRY(bindTraining(session, nullptr));
  TINYC_TRY(bindEvaluation(session, nullptr));
  const bool keepsState =
      session.device->canSwitch() && next.stateLayout == session.program.stateLayout;
  TINYC_TRY(keepsState ? session.device->switchTo(next) : replaceDevice(session, next, moment));
  session.origin = &next;
  session.program = next;
  session.info = *next.info;
  session.kernelSeconds = nullptr;
  return session.allocate();
}

} // namespace tinyc::runtime

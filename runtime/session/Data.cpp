// The host's rows: binding them, pulling them, and going through them in batches.

#include "runtime/session/Session.h"
#include "runtime/support/Clock.h"
#include "runtime/support/Element.h"

#include <algorithm>

namespace tinyc::runtime {
namespace {

tinyc_status bind(Session &session, const abi::Function &function, const tinyc_data &data,
                  tinyc_use use) {
  Binding &binding = use == TINYC_USE_TRAIN ? session.training : session.evaluation;
  if (!data.pull)
    TINYC_TRY(checkInputs(session, function, data.inputs));
  for (int64_t i = 0; i < binding.pointers.size(); ++i)
    binding.pointers[i] = data.inputs && !data.pull ? data.inputs[i] : nullptr;
  binding.data = data;
  binding.data.inputs = binding.pointers.data();
  binding.isBound = true;
  return session.device->hold(use, &binding.data);
}

/// Makes room for a whole step's rows.
tinyc_status reserveHeldRows(Session &session) {
  const tinyc_info &info = session.info;
  const auto bytesOf = [&](int64_t input) {
    const int64_t bytes = info.accumulate * info.batch * info.inputs[input]->bytes;
    return (bytes + 7) / 8 * 8; // Keeps the next input aligned to its elements.
  };
  int64_t total = 0;
  for (const int64_t input : session.program.step->inputs)
    total += bytesOf(input);
  if (!session.heldRows.resize(total))
    return session.error.outOfMemory();
  char *next = session.heldRows.data();
  for (const int64_t input : session.program.step->inputs)
    session.held[input] = std::exchange(next, next + bytesOf(input));
  return TINYC_OK;
}

tinyc_status checkRows(Session &session, const abi::Function &function, int64_t rows,
                       const char *purpose) {
  if (rows < 1)
    return session.error.fail(TINYC_ERROR_DATA, "%s needs at least one row, and the data has %jd",
                              purpose, rows);
  if (!function.wholeBatches || rows % function.batch == 0)
    return TINYC_OK;
  int64_t divisor = std::min(rows, function.batch);
  while (rows % divisor)
    --divisor;
  return session.error.fail(
      TINYC_ERROR_DATA,
      "%s on %jd rows leaves a short batch of %jd, and the model needs whole batches of %jd: "
      "%.600s; compile it with an eval_batch that divides the rows, such as %jd",
      purpose, rows, rows % function.batch, function.batch, function.wholeBatches, divisor);
}

} // namespace

tinyc_status checkInputs(Session &session, const abi::Function &function,
                         const void *const *inputs) {
  for (const int64_t index : function.inputs) {
    const tinyc_tensor &input = *session.info.inputs[index];
    if (!inputs || !inputs[index])
      return session.error.fail(TINYC_ERROR_ARGUMENT, "there is no data for the input '%s'",
                                input.name);
    if (reinterpret_cast<uintptr_t>(inputs[index]) & (elementBytes(input.dtype) - 1))
      return session.error.fail(TINYC_ERROR_ARGUMENT,
                                "the rows of the input '%s' must be aligned to %jd bytes",
                                input.name, elementBytes(input.dtype));
  }
  return TINYC_OK;
}

tinyc_status bindTraining(Session &session, const tinyc_data *data) {
  if (!data) {
    session.training.isBound = false;
    session.progress.steps_per_epoch = 1;
    return session.device->hold(TINYC_USE_TRAIN, nullptr);
  }
  TINYC_TRY(checkTrains(session));
  const int64_t rowsPerStep = session.rowsPerStep();
  const bool hasNoEpochs = data->rows == 0 && (data->pull || !session.info.input_count);
  if (data->rows < rowsPerStep && !hasNoEpochs)
    return session.error.fail(TINYC_ERROR_DATA,
                              "the training data has %jd row%s, fewer than the %jd of one step",
                              data->rows, data->rows == 1 ? "" : "s", rowsPerStep);
  if (data->pull && session.program.count)
    TINYC_TRY(reserveHeldRows(session));
  TINYC_TRY(bind(session, *session.program.step, *data, TINYC_USE_TRAIN));
  session.progress.steps_per_epoch = std::max<int64_t>(data->rows / rowsPerStep, 1);
  return TINYC_OK;
}

tinyc_status bindEvaluation(Session &session, const tinyc_data *data) {
  if (!data) {
    session.evaluation.isBound = false;
    return session.device->hold(TINYC_USE_EVALUATE, nullptr);
  }
  const abi::Function *function = session.program.evaluate;
  if (!function)
    return session.error.fail(TINYC_ERROR_ARGUMENT, "the model has no loss to evaluate");
  if (session.info.input_count) // Better now than after hours of training.
    TINYC_TRY(checkRows(session, *function, data->rows, "evaluation"));
  return bind(session, *function, *data, TINYC_USE_EVALUATE);
}

tinyc_status pull(Session &session, const abi::Function &function, const tinyc_data &data,
                  const tinyc_request &request, double &milliseconds) {
  const int64_t start = nanoseconds();
  session.pulled.fill(nullptr);
  session.pulling = true;
  const int result = session.floatMode->suspendFor(
      [&] { return data.pull(data.user, &request, session.pulled.data()); });
  session.pulling = false;
  milliseconds += millisecondsSince(start);
  if (result == 0)
    return checkInputs(session, function, session.pulled.data());
  if (request.training)
    return session.error.fail(TINYC_ERROR_DATA, "step %jd: the data callback returned %d",
                              request.step + 1, result);
  return session.error.fail(TINYC_ERROR_DATA, "rows %jd to %jd: the data callback returned %d",
                            request.first_row, request.first_row + request.rows - 1, result);
}

DataPass::DataPass(Session &session, const abi::Function &function, const tinyc_data *data,
                   const char *purpose, Batches batches)
    : session(session), function(function), data(data), purpose(purpose), stride(function.batch) {
  if (batches == Batches::Shared) {
    firstRow = nextRow = session.ranks.own() * function.batch;
    stride *= session.ranks.count();
  }
}

int64_t DataPass::totalRows() const {
  return data && session.info.input_count ? data->rows : function.batch;
}

const char *DataPass::rowOf(int64_t input, int64_t row) const {
  const auto *start =
      static_cast<const char *>(data->pull ? session.pulled[input] : data->inputs[input]);
  return start + (data->pull ? row : firstRow + row) * session.info.inputs[input]->bytes;
}

tinyc_status DataPass::check() {
  TINYC_TRY(checkLoaded(session));
  TINYC_TRY(checkRows(session, function, totalRows(), purpose));
  return data && data->pull ? TINYC_OK
                            : checkInputs(session, function, data ? data->inputs : nullptr);
}

tinyc_status DataPass::queueBatch() {
  abi::Control control = session.controlFor(function, session.progress.step);
  const int64_t first = nextRow, count = std::min(function.batch, totalRows() - first);
  nextRow += stride;
  control.seed = static_cast<int64_t>(static_cast<uint64_t>(control.seed) + salt);
  control.validRows = count;
  control.rowOffset = first;
  const void *const *inputs = data ? data->inputs : nullptr;
  if (data && data->pull) {
    const tinyc_request request{sizeof request, 0, control.step, 0, first, count};
    TINYC_TRY(pull(session, function, *data, request, pullMilliseconds));
    inputs = session.pulled.data();
    control.boundRows = count;
  } else {
    control.boundRows = totalRows();
    control.firstRow = first;
  }
  return session.queue(function, control, inputs);
}

tinyc_status DataPass::runBatch() {
  // The next call would overwrite outputs, which lie in the workspace.
  const int64_t depth = function.outputs.count ? 1 : session.device->depth();
  while (nextRow < std::min(totalRows(), firstRow + depth * stride))
    TINYC_TRY(queueBatch());
  TINYC_TRY(session.device->collect(function, results));
  if (const char *fault = findFault(function, results))
    return session.error.fail(TINYC_ERROR_DATA, "%s after step %jd, in rows %jd to %jd: %s",
                              purpose, session.progress.step, firstRow, firstRow + rows - 1, fault);
  return TINYC_OK;
}

bool DataPass::next(tinyc_status &status) {
  status = rows == 0 ? check() : TINYC_OK;
  firstRow += rows == 0 ? 0 : stride;
  if (status != TINYC_OK || firstRow >= totalRows())
    return false;
  rows = std::min(function.batch, totalRows() - firstRow);
  status = runBatch();
  if (const tinyc_status breakdown = status ? session.device->recover() : TINYC_OK)
    status = breakdown;
  return status == TINYC_OK;
}

} // namespace tinyc::runtime

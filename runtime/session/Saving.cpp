// Writing weights, gradients and checkpoints.

#include "runtime/safetensors/Writer.h"
#include "runtime/session/Checkpoint.h"
#include "runtime/session/Fit.h"
#include "runtime/session/Session.h"
#include "runtime/support/Element.h"

#include <algorithm>
#include <bit>
#include <math.h>

namespace tinyc::runtime {
namespace {

enum class Contents { Weights, Trained, Gradients, Checkpoint };

/// Whether a model that loads the base files alone would lack it. A frozen tensor that came from an
/// initialiser or from the data exists nowhere else.
bool addsToBase(const Session &session, int64_t index) {
  if (session.program.placements[index].isTrained)
    return true;
  return !session.isInBase[index] && !isBatchCounter(session.info.state[index]->name);
}

bool belongs(const Session &session, int64_t index, Contents contents) {
  const tinyc_tensor &tensor = *session.info.state[index];
  if (contents == Contents::Checkpoint)
    return tensor.role != TINYC_ACCUMULATOR;
  if (contents == Contents::Gradients)
    return tensor.role == TINYC_GRADIENT;
  return isWeight(tensor) && (contents == Contents::Weights || addsToBase(session, index));
}

bool isFinite(const tinyc_tensor &tensor, const char *values) {
  if (tensor.dtype != TINYC_F32)
    return true;
  return std::all_of(reinterpret_cast<const float *>(values),
                     reinterpret_cast<const float *>(values + tensor.bytes),
                     [](float value) { return isfinite(value); });
}

tinyc_status addState(Session &session, int64_t index, Contents contents, TensorWriter &writer,
                      const char *path) {
  const tinyc_tensor &tensor = *session.info.state[index];
  const size_t dropped = contents == Contents::Gradients ? strlen("/grad") : 0;
  Text name;
  name.print("%.*s", static_cast<int>(strlen(tensor.name) - dropped), tensor.name);
  char *values = name.isComplete() ? writer.addTensor(name.data(), tensor) : nullptr;
  if (!values)
    return session.error.outOfMemory();
  TINYC_TRY(readState(session, index, values));
  if (!isFinite(tensor, values))
    return session.error.fail(TINYC_ERROR_NOT_FINITE,
                              "%.600s: not written, since '%.200s' has NaN or infinite values "
                              "after step %jd",
                              path, tensor.name, session.progress.step);
  return TINYC_OK;
}

tinyc_status save(Session &session, Contents contents, TensorWriter &writer, const char *path,
                  const char *note) {
  if (!path)
    return session.error.fail(TINYC_ERROR_ARGUMENT, "the file's path is NULL");
  if (note && !isUtf8(note))
    return session.error.fail(TINYC_ERROR_ARGUMENT, "a file's note must be UTF-8");
  TINYC_TRY(checkLoaded(session));
  if (note && *note)
    writer.addMetadata(noteKey, note);
  writer.addMetadata("format", "pt"); // Readers take this to mean PyTorch's names and layout.
  for (const int64_t width : {8, 4, 1}) {
    for (int64_t i = 0; i < session.info.state_count; ++i) {
      const tinyc_tensor &tensor = *session.info.state[i];
      if (belongs(session, i, contents) && elementBytes(tensor.dtype) == width)
        TINYC_TRY(addState(session, i, contents, writer, path));
    }
  }
  if (contents == Contents::Checkpoint)
    writer.seal();
  return writer.write(path, session.error);
}

} // namespace

tinyc_status saveWeights(Session &session, const char *path, const char *note) {
  TensorWriter writer;
  writer.addMetadata(weights::versionKey, weights::version);
  return save(session, Contents::Weights, writer, path, note);
}

tinyc_status saveTrained(Session &session, const char *path, const char *note) {
  TensorWriter writer;
  writer.addMetadata(weights::versionKey, weights::version);
  writer.addMetadata(weights::trainedOnlyKey, "1");
  return save(session, Contents::Trained, writer, path, note);
}

tinyc_status saveGradients(Session &session, const char *path) {
  if (!session.info.keeps_gradients)
    return session.error.fail(TINYC_ERROR_ARGUMENT,
                              "the model keeps no gradients; compile it with --keep-grads");
  TensorWriter writer;
  return save(session, Contents::Gradients, writer, path, nullptr);
}

tinyc_status saveCheckpoint(Session &session, const char *path, const char *note) {
  Text whitened, inBase;
  for (const bool isSet : session.whitened)
    whitened.print("%d", isSet);
  for (int64_t i = 0; i < session.isInBase.size(); ++i)
    if (isWeight(*session.info.state[i]))
      inBase.print("%d", session.isInBase[i]);
  if (!whitened.isComplete() || !inBase.isComplete())
    return session.error.outOfMemory();

  TensorWriter writer;
  const tinyc_progress &progress = session.progress;
  writer.addMetadata(checkpoint::versionKey, checkpoint::version);
  writer.addMetadata(checkpoint::modelKey, session.info.name);
  writer.addMetadata(checkpoint::stepKey, progress.step);
  writer.addMetadata(checkpoint::totalStepsKey, progress.total_steps);
  writer.addMetadata(checkpoint::seedKey, progress.seed);
  writer.addMetadata(checkpoint::rateScaleKey, std::bit_cast<int64_t>(progress.rate_scale));
  writer.addMetadata(checkpoint::whitenedKey, whitened.data());
  if (strchr(inBase.data(), '1'))
    writer.addMetadata(checkpoint::inBaseKey, inBase.data());
  return save(session, Contents::Checkpoint, writer, path, note);
}

} // namespace tinyc::runtime

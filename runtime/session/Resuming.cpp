// Reading a checkpoint. Nothing changes until the whole file is known to fit.

#include "runtime/session/Checkpoint.h"
#include "runtime/session/Fit.h"
#include "runtime/session/Session.h"
#include "runtime/support/Element.h"

#include <algorithm>
#include <bit>
#include <float.h>

namespace tinyc::runtime {
namespace {

tinyc_status checkOrigin(Session &session, const TensorReader &file, const char *path) {
  if (!file.findMetadata(checkpoint::versionKey))
    return session.error.fail(
        TINYC_ERROR_FILE, "%.700s: not a checkpoint; if it holds weights, load it instead", path);
  const char *model = file.findMetadata(checkpoint::modelKey);
  if (model && strcmp(model, session.info.name) != 0)
    return session.error.fail(
        TINYC_ERROR_FILE, "%.500s: the checkpoint is from another model: '%.200s', not '%.200s'",
        path, model, session.info.name);
  return TINYC_OK;
}

StoredTensor *findSource(const TensorReader &file, const tinyc_tensor &tensor) {
  return tensor.role == TINYC_ACCUMULATOR ? nullptr : file.findTensor(tensor.name);
}

/// Also makes room to convert any of them. Gradients come and go with --keep-grads.
tinyc_status checkTensors(Session &session, const TensorReader &file, const char *path,
                          Buffer<char> &converted) {
  Misfits misfits;
  int64_t convertedBytes = 0;
  for (const tinyc_tensor *tensor : std::span(session.info.state, session.info.state_count)) {
    if (StoredTensor *stored = findSource(file, *tensor)) {
      stored->used = true;
      const Offer offer = Offer::of(file, *stored);
      if (!fits(offer, *tensor))
        misfits.addUnfit(offer, *tensor);
      convertedBytes = std::max(convertedBytes, bytesToConvert(offer, *tensor));
    } else if (tensor->role != TINYC_ACCUMULATOR && tensor->role != TINYC_GRADIENT) {
      misfits.addMissing(tensor->name);
    }
  }
  for (const StoredTensor &stored : file.tensors())
    if (!stored.used && !endsWith(stored.name, "/grad"))
      misfits.addExtra(stored.name);
  if (misfits.count())
    return misfits.refuse(path, "the checkpoint is from another model or optimizer", session.error);
  return converted.resize(convertedBytes) ? TINYC_OK : session.error.outOfMemory();
}

tinyc_status readProgress(const TensorReader &file, const char *path, tinyc_progress &progress,
                          Error &error) {
  int64_t rateScale = 0;
  if (!readNumber(file, checkpoint::stepKey, progress.step) ||
      !readNumber(file, checkpoint::totalStepsKey, progress.total_steps) ||
      !readNumber(file, checkpoint::seedKey, progress.seed) ||
      !readNumber(file, checkpoint::rateScaleKey, rateScale) ||
      !file.findMetadata(checkpoint::whitenedKey))
    return error.fail(TINYC_ERROR_FILE,
                      "%.700s: the checkpoint is damaged: its metadata is incomplete", path);
  progress.rate_scale = std::bit_cast<double>(rateScale);
  if (progress.step < 0 || progress.step > checkpoint::lastStep || progress.total_steps < 0 ||
      !(progress.rate_scale >= 0 && progress.rate_scale <= FLT_MAX))
    return error.fail(TINYC_ERROR_FILE,
                      "%.700s: the checkpoint is damaged: its step or rate is out of range", path);
  progress.last_train = progress.last_eval = nullptr;
  return TINYC_OK;
}

void restoreFlags(Session &session, const TensorReader &file) {
  const char *whitened = file.findMetadata(checkpoint::whitenedKey);
  for (int64_t i = 0; i < session.whitened.size() && whitened[i]; ++i)
    session.whitened[i] = whitened[i] == '1';
  const char *inBase = file.findMetadata(checkpoint::inBaseKey);
  for (int64_t i = 0; i < session.info.state_count && inBase && *inBase; ++i)
    if (isWeight(*session.info.state[i]))
      session.isInBase[i] = *inBase++ == '1';
}

} // namespace

tinyc_status resume(Session &session, const char *path, const char **note) {
  Error &error = session.error;
  if (!path)
    return error.fail(TINYC_ERROR_ARGUMENT, "the file's path is NULL");
  TensorReader file;
  Buffer<char> converted;
  tinyc_progress progress = session.progress;
  TINYC_TRY(readKnownFormat(file, path, error));
  TINYC_TRY(checkOrigin(session, file, path));
  TINYC_TRY(checkIntact(file, path, error));
  TINYC_TRY(checkTensors(session, file, path, converted));
  TINYC_TRY(readProgress(file, path, progress, error));

  const char *stated = file.findMetadata(noteKey);
  session.loadedText.clear();
  session.loadedText.print("%s", stated ? stated : "");
  if (!session.loadedText.isComplete())
    return error.outOfMemory();
  if (note)
    *note = session.loadedText.data();

  for (int64_t i = 0; i < session.info.state_count; ++i) {
    const tinyc_tensor &tensor = *session.info.state[i];
    if (StoredTensor *stored = findSource(file, tensor))
      TINYC_TRY(writeState(session, i, valuesOf(Offer::of(file, *stored), tensor, converted)));
  }
  restoreFlags(session, file);
  session.progress = progress;
  return TINYC_OK;
}

} // namespace tinyc::runtime

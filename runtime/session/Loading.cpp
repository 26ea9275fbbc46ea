// Reading weights and checkpoints. Nothing changes until the whole file is known to fit.

#include "runtime/safetensors/Convert.h"
#include "runtime/safetensors/Reader.h"
#include "runtime/session/Checkpoint.h"
#include "runtime/session/Session.h"
#include "runtime/support/Element.h"

#include <algorithm>
#include <bit>
#include <charconv>
#include <float.h>

namespace tinyc::runtime {
namespace {

bool endsWith(const char *text, const char *suffix) {
  const size_t length = strlen(text), suffixLength = strlen(suffix);
  return length >= suffixLength && strcmp(text + length - suffixLength, suffix) == 0;
}

bool readNumber(const TensorReader &file, const char *key, int64_t &number) {
  const char *text = file.findMetadata(key);
  if (!text)
    return false;
  const auto [end, error] = std::from_chars(text, text + strlen(text), number);
  return error == std::errc() && !*end;
}

/// Matches a file's tensors to the model's state.
class Loader {
public:
  Loader(Session &session, const char *path) : session(session), path(path) {}

  tinyc_status read() {
    if (!path)
      return session.error.fail(TINYC_ERROR_ARGUMENT, "the file's path is NULL");
    TINYC_TRY(file.read(path, session.error));
    TINYC_TRY(checkVersion(weights::versionKey, weights::version));
    return checkVersion(checkpoint::versionKey, checkpoint::version);
  }

  /// Matches the weights and, for a checkpoint, all other state. Each misfit adds a line.
  tinyc_status match(bool wholeState) {
    if (!sources.resize(session.info.state_count))
      return session.error.outOfMemory();
    for (int64_t i = 0; i < sources.size(); ++i) {
      const tinyc_tensor &tensor = *session.info.state[i];
      if (isWeight(tensor) || (wholeState && tensor.role != TINYC_ACCUMULATOR))
        sources[i] = findSource(tensor, wholeState);
      matches += sources[i] != nullptr;
    }
    // Gradients come and go with --keep-grads. A checkpoint may serve as a file of weights.
    const bool isCheckpoint = file.findMetadata(checkpoint::versionKey);
    for (const StoredTensor &stored : file.tensors()) {
      const bool spare =
          wholeState ? endsWith(stored.name, "/grad") : isCheckpoint && strchr(stored.name, '/');
      if (!stored.used && !spare)
        misfit(stored.name, "is not in the model\n");
    }
    if (isCheckpoint && !file.isIntact())
      return session.error.fail(
          TINYC_ERROR_FILE, "%.700s: the checkpoint is damaged: its checksum does not match", path);
    return misfits.isComplete() && converted.resize(convertedBytes) ? TINYC_OK
                                                                    : session.error.outOfMemory();
  }

  /// Fails with the first few misfits.
  tinyc_status refuse(const char *verdict) {
    constexpr int64_t shown = 4;
    Text list;
    const char *line = misfits.data();
    for (int64_t i = 0; i < std::min(misfitCount, shown); ++i) {
      const int length = static_cast<int>(strcspn(line, "\n"));
      list.print("%s %.*s", i ? ";" : ":", length, line);
      line += length + 1;
    }
    if (misfitCount > shown)
      list.print("; and %ld more", misfitCount - shown);
    return session.error.fail(TINYC_ERROR_FILE, "%.400s: %s%s", path, verdict, list.data());
  }

  tinyc_status apply() {
    for (int64_t i = 0; i < sources.size(); ++i) {
      if (!sources[i])
        continue;
      const tinyc_tensor &tensor = *session.info.state[i];
      const char *values = file.values(*sources[i]);
      if (const Converter convert = findConverter(sources[i]->dtype, tensor.dtype)) {
        convert(values, converted.data(), tensor.bytes / elementBytes(tensor.dtype));
        values = converted.data();
      }
      TINYC_TRY(writeState(session, i, values));
    }
    return TINYC_OK;
  }

  TensorReader file;
  Text misfits;
  int64_t misfitCount = 0, matches = 0;

private:
  tinyc_status checkVersion(const char *key, int64_t newestKnown) {
    const char *stated = file.findMetadata(key);
    if (int64_t version = 0; !stated || (readNumber(file, key, version) && version <= newestKnown))
      return TINYC_OK;
    return session.error.fail(TINYC_ERROR_FILE,
                              "%.700s: the file has format %.20s, and needs a newer tinyc", path,
                              stated);
  }

  const StoredTensor *findSource(const tinyc_tensor &tensor, bool wholeState) {
    StoredTensor *stored = file.findTensor(tensor.name);
    if (!stored) {
      const bool optional = wholeState ? tensor.role == TINYC_GRADIENT
                                       : endsWith(tensor.name, ".num_batches_tracked");
      if (!optional)
        misfit(tensor.name, "is missing\n");
      return nullptr;
    }
    stored->used = true;
    const int64_t *shape = file.shape(*stored);
    if (!std::equal(shape, shape + stored->rank, tensor.shape, tensor.shape + tensor.rank)) {
      misfit(tensor.name, "has the shape ");
      misfits.printList(shape, stored->rank, ", ");
      misfits.print(", and the model's is ");
      misfits.printList(tensor.shape, tensor.rank, ", ");
      misfits.print("\n");
      return nullptr;
    }
    if (strcmp(stored->dtype, dtypeName(tensor.dtype)) == 0)
      return stored;
    if (!findConverter(stored->dtype, tensor.dtype)) {
      misfit(tensor.name, "has the type ");
      misfits.printQuoted(stored->dtype);
      misfits.print(", and the model's is \"%s\"\n", dtypeName(tensor.dtype));
      return nullptr;
    }
    convertedBytes = std::max(convertedBytes, tensor.bytes);
    return stored;
  }

  void misfit(const char *name, const char *how) {
    misfits.printQuoted(name);
    misfits.print(" %s", how);
    ++misfitCount;
  }

  Session &session;
  const char *path;
  /// Per piece of state, where it comes from, or null.
  Buffer<const StoredTensor *> sources;
  Buffer<char> converted;
  int64_t convertedBytes = 0;
};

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

/// Gives the host text that outlives the file, as `kept` does.
tinyc_status lend(Session &session, const char *text, Text &kept, const char **result) {
  kept.clear();
  kept.print("%s", text ? text : "");
  if (result)
    *result = kept.data();
  return kept.isComplete() ? TINYC_OK : session.error.outOfMemory();
}

tinyc_status lendNote(Session &session, const TensorReader &file, const char **note) {
  return lend(session, file.findMetadata(noteKey), session.fileNote, note);
}

} // namespace

tinyc_status loadWeights(Session &session, const char *path, const char **note) {
  Loader loader(session, path);
  TINYC_TRY(loader.read());
  TINYC_TRY(loader.match(false));
  if (loader.misfitCount)
    return loader.refuse("the weights do not fit the model");
  TINYC_TRY(lendNote(session, loader.file, note));
  return loader.apply();
}

tinyc_status loadSomeWeights(Session &session, const char *path, const char **note,
                             const char **skipped) {
  Loader loader(session, path);
  TINYC_TRY(loader.read());
  TINYC_TRY(loader.match(false));
  if (loader.misfitCount && !loader.matches)
    return loader.refuse("no tensor fits the model");
  TINYC_TRY(lendNote(session, loader.file, note));
  TINYC_TRY(lend(session, loader.misfits.data(), session.skippedTensors, skipped));
  return loader.apply();
}

tinyc_status resume(Session &session, const char *path, const char **note) {
  Loader loader(session, path);
  const TensorReader &file = loader.file;
  TINYC_TRY(loader.read());
  TINYC_TRY(checkOrigin(session, file, path));
  TINYC_TRY(loader.match(true));
  if (loader.misfitCount)
    return loader.refuse("the checkpoint is from another model or optimizer");

  tinyc_progress progress = session.progress;
  int64_t rateScale = 0;
  const char *whitened = file.findMetadata(checkpoint::whitenedKey);
  if (!readNumber(file, checkpoint::stepKey, progress.step) ||
      !readNumber(file, checkpoint::totalStepsKey, progress.total_steps) ||
      !readNumber(file, checkpoint::seedKey, progress.seed) ||
      !readNumber(file, checkpoint::rateScaleKey, rateScale) || !whitened)
    return session.error.fail(
        TINYC_ERROR_FILE, "%.700s: the checkpoint is damaged: its metadata is incomplete", path);
  progress.rate_scale = std::bit_cast<double>(rateScale);
  if (progress.step < 0 || progress.step > checkpoint::lastStep || progress.total_steps < 0 ||
      !(progress.rate_scale >= 0 && progress.rate_scale <= FLT_MAX))
    return session.error.fail(TINYC_ERROR_FILE,
                              "%.700s: the checkpoint is damaged: its step or rate is out of range",
                              path);
  TINYC_TRY(lendNote(session, file, note));

  TINYC_TRY(loader.apply());
  for (int64_t i = 0; i < session.whitened.size() && whitened[i]; ++i)
    session.whitened[i] = whitened[i] == '1';
  progress.last_train = progress.last_eval = nullptr;
  session.progress = progress;
  return TINYC_OK;
}

} // namespace tinyc::runtime

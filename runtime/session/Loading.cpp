// Reading weights. Nothing changes until all the files are known to fit.

#include "runtime/session/Checkpoint.h"
#include "runtime/session/Fit.h"
#include "runtime/session/Matching.h"
#include "runtime/session/Session.h"
#include "runtime/support/Element.h"

#include <algorithm>

namespace tinyc::runtime {
namespace {

/// How much of a file is used, or of a model is loaded. Batch counters are left out.
struct Share {
  enum class Fate : uint8_t { Loaded, Unfit, Unmatched };

  void add(const char *name, std::span<const int64_t> shape, Fate fate) {
    if (isBatchCounter(name))
      return;
    double count = 1;
    for (const int64_t size : shape)
      count *= static_cast<double>(size);
    ++tensors;
    loadedTensors += fate == Fate::Loaded;
    loadedValues += fate == Fate::Loaded ? count : 0;
    unmatchedValues += fate == Fate::Unmatched ? count : 0;
  }

  /// A network's many small tensors may match while none of its matrices do. A head that only has
  /// another size counts as one tensor, however large it is.
  bool isSmall() const {
    return 2 * loadedTensors < tensors || 10 * loadedValues < unmatchedValues;
  }

  int64_t tensors = 0, loadedTensors = 0;
  double loadedValues = 0, unmatchedValues = 0;
};

struct Input {
  WeightFile file;
  bool isTrainedOnly = false;
  Share used;
};

/// Where a piece of state comes from.
struct Source {
  /// Null if no file has it. One that fits goes before one that does not.
  const Offer *offer;
  bool fits, isBase;
};

class Loader {
public:
  Loader(Session &session, bool isPartial)
      : session(session), error(session.error), isPartial(isPartial) {}
  Loader(const Loader &) = delete;
  Loader &operator=(const Loader &) = delete;
  ~Loader() {
    for (Input *input : inputs)
      if (input)
        destroy(input);
  }

  tinyc_status load(std::span<const char *const> paths) {
    if (!inputs.resize(std::ssize(paths)) || !sources.resize(session.info.state_count))
      return error.outOfMemory();
    for (int64_t i = 0; i < inputs.size(); ++i)
      TINYC_TRY(read(paths[i], inputs[i]));
    for (Input *input : inputs)
      TINYC_TRY(match(*input));
    surveyModel();
    if (!misfits.isComplete() || !allPaths.isComplete() || !origins.isComplete())
      return error.outOfMemory();
    TINYC_TRY(isPartial ? checkEnoughFits() : checkAllFits());
    TINYC_TRY(report());
    return apply();
  }

private:
  tinyc_status read(const char *path, Input *&input) {
    input = create<Input>();
    if (!input)
      return error.outOfMemory();
    TINYC_TRY(input->file.read(path, error));
    input->isTrainedOnly = input->file.findMetadata(weights::trainedOnlyKey);
    hasTrainedOnly |= input->isTrainedOnly;
    allPaths.print("%s%s", allPaths.size() ? " + " : "", path);
    return TINYC_OK;
  }

  tinyc_status match(Input &input) {
    // The run that saved only its trained tensors may have loaded its base in part.
    const bool isLenient = isPartial || (hasTrainedOnly && !input.isTrainedOnly);
    Matcher matcher(session.program, input.file, error);
    origins.print("%s from %s", origins.size() ? ", and" : "", input.file.path);
    TINYC_TRY(isLenient ? matcher.matchNamesAndPrefixes(origins) : matcher.matchNames());

    const Matcher::Want *previous = nullptr;
    for (const Matcher::Want &want : matcher.wants) {
      if (!want.offer)
        continue;
      const tinyc_tensor &tensor = *session.info.state[want.state];
      if (previous && previous->state == want.state)
        TINYC_TRY(checkTie(input, *previous->offer, *want.offer, tensor));
      previous = &want;

      const bool isFit = fits(*want.offer, tensor);
      if (isFit || !sources[want.state].fits)
        sources[want.state] = {want.offer, isFit, !input.isTrainedOnly};
      count(input, *want.offer, isFit ? Share::Fate::Loaded : Share::Fate::Unfit);
      // A later file may replace what does not fit, but an earlier one cannot make up for it.
      if (!isFit && sources[want.state].fits)
        misfits.addUnfit(*want.offer, tensor);
    }

    for (const Offer &offer : input.file.offers) {
      if (offer.stored->used || !offer.isOwnName() || isBatchCounter(offer.name))
        continue;
      count(input, offer, Share::Fate::Unmatched);
      if (isPartial || !isLenient)
        misfits.addExtra(offer.name);
    }
    return TINYC_OK;
  }

  static void count(Input &input, const Offer &offer, Share::Fate fate) {
    input.used.add(offer.name, {offer.shape, offer.shape + offer.stored->rank}, fate);
  }

  tinyc_status checkTie(const Input &input, const Offer &one, const Offer &other,
                        const tinyc_tensor &tensor) {
    bool areEqual = fits(one, tensor) == fits(other, tensor);
    if (areEqual && fits(one, tensor) && one.stored != other.stored) {
      Buffer<char> first, second;
      if (!first.resize(bytesToConvert(one, tensor)) ||
          !second.resize(bytesToConvert(other, tensor)))
        return error.outOfMemory();
      areEqual =
          memcmp(valuesOf(one, tensor, first), valuesOf(other, tensor, second), tensor.bytes) == 0;
    }
    if (areEqual)
      return TINYC_OK;
    return error.fail(TINYC_ERROR_FILE,
                      "%.400s: \"%.200s\" and \"%.200s\" differ, and the model has one tensor for "
                      "both",
                      input.file.path, one.name, other.name);
  }

  void surveyModel() {
    for (int64_t i = 0; i < sources.size(); ++i) {
      const tinyc_tensor &tensor = *session.info.state[i];
      const Source &source = sources[i];
      if (!isWeight(tensor))
        continue;
      Share::Fate fate = Share::Fate::Loaded;
      if (source.fits) {
        convertedBytes = std::max(convertedBytes, bytesToConvert(*source.offer, tensor));
      } else if (source.offer) {
        fate = Share::Fate::Unfit;
        misfits.addUnfit(*source.offer, tensor);
      } else if (hasTrainedOnly && session.isInBase[i]) {
        continue;
      } else if (!isBatchCounter(tensor.name)) {
        fate = Share::Fate::Unmatched;
        misfits.addMissing(tensor.name);
      }
      loaded.add(tensor.name, {tensor.shape, tensor.shape + tensor.rank}, fate);
    }
  }

  tinyc_status checkAllFits() const {
    if (!misfits.count())
      return TINYC_OK;
    return misfits.refuse(allPaths.data(),
                          inputs[0]->isTrainedOnly
                              ? "the file has only trained tensors, so load its base before it"
                              : "the weights do not fit the model",
                          error);
  }

  tinyc_status checkEnoughFits() const {
    for (const Input *input : inputs) {
      const Share &used = input->used;
      if (misfits.count() && !used.loadedTensors)
        return misfits.refuse(input->file.path, "no tensor fits the model", error);
      if (used.isSmall() && loaded.isSmall()) {
        Text verdict;
        verdict.print("most of the file would go unused, and most of the model would stay "
                      "unloaded: %jd of the file's %jd tensors fit, and the model has %jd",
                      used.loadedTensors, used.tensors, loaded.tensors);
        return misfits.refuse(input->file.path, verdict.data(), error);
      }
    }
    return TINYC_OK;
  }

  /// Fills `session.loaded`, whose strings follow each other in one text.
  tinyc_status report() {
    Text &text = session.loadedText;
    text.clear();
    text.print("loaded %jd of the model's %jd tensors%s%s", loaded.loadedTensors, loaded.tensors,
               origins.data(), misfits.count() ? "; skipped: " : "");
    misfits.printSome(text);
    text.print("%c", '\0');
    misfits.printAll(text);
    for (const Input *input : inputs) {
      const char *note = input->file.findMetadata(noteKey);
      text.print("%c%s", '\0', note ? note : "");
    }
    if (!text.isComplete() || !session.loadedNotes.resize(inputs.size()))
      return error.outOfMemory();

    auto take = [start = text.data()]() mutable {
      return std::exchange(start, start + strlen(start) + 1);
    };
    session.loaded = {sizeof session.loaded, session.loadedNotes.data(), take(), take()};
    std::generate(session.loadedNotes.begin(), session.loadedNotes.end(), take);
    return TINYC_OK;
  }

  tinyc_status apply() {
    Buffer<char> converted;
    if (!converted.resize(convertedBytes))
      return error.outOfMemory();
    for (int64_t i = 0; i < sources.size(); ++i) {
      const Source &source = sources[i];
      if (!source.fits)
        continue;
      TINYC_TRY(writeState(session, i, valuesOf(*source.offer, *session.info.state[i], converted)));
      session.isInBase[i] = source.isBase && !session.program.placements[i].isTrained;
    }
    return TINYC_OK;
  }

  Session &session;
  Error &error;
  const bool isPartial;
  Buffer<Input *> inputs;
  bool hasTrainedOnly = false;
  /// Per piece of state.
  Buffer<Source> sources;
  int64_t convertedBytes = 0;
  Share loaded;
  Misfits misfits;
  /// For messages: the paths alone, and each with its prefixes.
  Text allPaths, origins;
};

tinyc_status loadOne(Session &session, const char *path, uint32_t flags, const char **note) {
  TINYC_TRY(loadFiles(session, &path, 1, flags, nullptr));
  if (note)
    *note = session.loaded.notes[0];
  return TINYC_OK;
}

} // namespace

tinyc_status loadFiles(Session &session, const char *const *paths, int64_t count, uint32_t flags,
                       const tinyc_loaded **loaded) {
  if (!paths || count < 1)
    return session.error.fail(TINYC_ERROR_ARGUMENT, "there is no file to load");
  if (flags & ~uint32_t{TINYC_LOAD_PARTIAL})
    return session.error.fail(TINYC_ERROR_UNSUPPORTED,
                              "a tinyc_load_flag is newer than this library");
  TINYC_TRY(Loader(session, flags & TINYC_LOAD_PARTIAL).load({paths, paths + count}));
  if (loaded)
    *loaded = &session.loaded;
  return TINYC_OK;
}

tinyc_status loadWeights(Session &session, const char *path, const char **note) {
  return loadOne(session, path, 0, note);
}

tinyc_status loadSomeWeights(Session &session, const char *path, const char **note,
                             const char **skipped) {
  TINYC_TRY(loadOne(session, path, TINYC_LOAD_PARTIAL, note));
  if (skipped)
    *skipped = session.loaded.skipped;
  return TINYC_OK;
}

} // namespace tinyc::runtime

#include "runtime/ranks/Ranks.h"

#include "runtime/support/Clock.h"

#include <algorithm>
#include <string.h>

namespace tinyc::runtime {
namespace {

/// Stands for an all-reduce that is awaited at once.
constexpr int64_t noBucket = -1;
/// What `tinyc_collectives` promises, since MPI counts in `int`.
constexpr int64_t mostValues = int64_t{1} << 30;
constexpr int64_t wordBytes = 8;

/// The maximum of a number's complement gives its minimum.
struct Range {
  int64_t most, complementOfLeast;

  static Range of(int64_t value) { return {value, ~value}; }
  int64_t least() const { return ~complementOfLeast; }
};

} // namespace

tinyc_status Ranks::join(const tinyc_collectives &given, Error &error) {
  const int64_t localRanks = given.local_ranks ? given.local_ranks : 1;
  if (given.rank < 0 || given.rank >= given.ranks || given.local_rank < 0 ||
      given.local_rank >= localRanks || localRanks > given.ranks || given.local_cores < 0)
    return error.fail(TINYC_ERROR_ARGUMENT,
                      "tinyc_collectives cannot be rank %jd of %jd, and %jd of %jd on %jd cores of "
                      "its machine",
                      given.rank, given.ranks, given.local_rank, localRanks, given.local_cores);
  if (!given.start && given.ranks > 1)
    return error.fail(TINYC_ERROR_ARGUMENT, "tinyc_collectives.start is NULL");
  table = given;
  table.local_ranks = localRanks;
  return TINYC_OK;
}

template <typename Function, typename... Arguments>
tinyc_status Ranks::call(Error &error, Function function, Arguments... arguments) {
  if (function && !breakdown) {
    const int64_t start = nanoseconds();
    breakdown = function(table.user, arguments...);
    spent += nanoseconds() - start;
  }
  return checkTable(error);
}

tinyc_status Ranks::checkTable(Error &error) const {
  if (!breakdown)
    return TINYC_OK;
  const char *cause = table.explain ? table.explain(table.user, breakdown) : nullptr;
  return error.fail(TINYC_ERROR_COLLECTIVES, "an all-reduce gave error %d%s%s", breakdown,
                    cause ? ": " : "", cause ? cause : "");
}

tinyc_status Ranks::begin(int64_t bucket, tinyc_reduction reduction, const void *source,
                          void *target, int64_t count, Error &error) {
  if (busySlots == TINYC_COLLECTIVE_SLOTS)
    TINYC_TRY(waitForAll(error));
  Slot *slot = slots;
  while (slot->isBusy)
    ++slot;
  TINYC_TRY(call(error, table.start, slot - slots, reduction, source, target, count));
  *slot = {true, bucket};
  ++busySlots;
  return TINYC_OK;
}

tinyc_status Ranks::start(int64_t bucket, const char *source, char *target, int64_t bytes,
                          Error &error) {
  constexpr int64_t floatBytes = sizeof(float), pieceBytes = mostValues * floatBytes;
  for (int64_t done = 0; done < bytes; done += pieceBytes)
    TINYC_TRY(begin(bucket, TINYC_SUM_F32, source + done, target + done,
                    std::min(pieceBytes, bytes - done) / floatBytes, error));
  return TINYC_OK;
}

tinyc_status Ranks::wait(int64_t bucket, Error &error) {
  for (Slot &slot : slots) {
    if (!slot.isBusy || slot.bucket != bucket)
      continue;
    TINYC_TRY(call(error, table.wait, &slot - slots));
    slot.isBusy = false;
    --busySlots;
  }
  return TINYC_OK;
}

tinyc_status Ranks::waitForAll(Error &error) {
  for (const Slot &slot : slots)
    if (slot.isBusy)
      TINYC_TRY(wait(slot.bucket, error));
  return TINYC_OK;
}

tinyc_status Ranks::advance(Error &error) { return call(error, table.advance); }

/// The source is a copy on the stack, a piece at a time.
tinyc_status Ranks::reduceNow(tinyc_reduction reduction, void *words, int64_t count, Error &error) {
  constexpr int64_t pieceWords = 512;
  alignas(wordBytes) char source[pieceWords * wordBytes];
  for (int64_t done = 0; done < count && areSeveral(); done += pieceWords) {
    char *target = static_cast<char *>(words) + done * wordBytes;
    const int64_t piece = std::min(pieceWords, count - done);
    memcpy(source, target, piece * wordBytes);
    TINYC_TRY(begin(noBucket, reduction, source, target, piece, error));
    TINYC_TRY(wait(noBucket, error));
  }
  return TINYC_OK;
}

tinyc_status Ranks::sum(double *values, int64_t count, Error &error) {
  return reduceNow(TINYC_SUM_F64, values, count, error);
}

tinyc_status Ranks::broadcast(int64_t root, void *data, int64_t bytes, Error &error) {
  for (int64_t done = 0; done < bytes && own() != root; done += wordBytes) {
    constexpr int64_t least = INT64_MIN;
    memcpy(static_cast<char *>(data) + done, &least, wordBytes);
  }
  return reduceNow(TINYC_MAX_I64, data, bytes / wordBytes, error);
}

tinyc_status Ranks::spreadFailure(int64_t rank, tinyc_status status, Error &error) {
  alignas(wordBytes) char message[TINYC_MESSAGE_BYTES];
  memcpy(message, error.message(), sizeof message);
  TINYC_TRY(broadcast(rank, message, sizeof message, error));
  return status ? status : error.fail(TINYC_ERROR_RANKS, "rank %jd: %.1000s", rank, message);
}

tinyc_status Ranks::meet(Occasion occasion, tinyc_status status, std::span<const Term> terms,
                         bool &flag, Error &error) {
  // After these two, the other ranks may be anywhere.
  if (!areSeveral() || status == TINYC_ERROR_DEVICE || status == TINYC_ERROR_COLLECTIVES)
    return status;
  struct {
    Range failingRank, occasion, terms[mostTerms];
    int64_t flag;
  } ballot{.failingRank = Range::of(status ? own() : count()),
           .occasion = Range::of(static_cast<int64_t>(occasion)),
           .flag = flag};
  for (size_t i = 0; i < terms.size(); ++i)
    ballot.terms[i] = Range::of(terms[i].value);
  if (!isOutOfStep) {
    TINYC_TRY(reduceNow(TINYC_MAX_I64, &ballot, sizeof ballot / wordBytes, error));
    if (const int64_t rank = ballot.failingRank.least(); rank < count())
      return spreadFailure(rank, status, error);
    isOutOfStep = ballot.occasion.least() != ballot.occasion.most;
  }
  if (isOutOfStep)
    return error.fail(TINYC_ERROR_RANKS, "the ranks have made different calls");

  flag = ballot.flag;
  for (size_t i = 0; i < terms.size(); ++i) {
    const Range range = ballot.terms[i];
    if (range.least() == range.most)
      continue;
    if (!terms[i].isShown)
      return error.fail(TINYC_ERROR_RANKS, "the ranks differ in %s", terms[i].what);
    return error.fail(TINYC_ERROR_RANKS, "the ranks differ in %s: %jd on one, and %jd on another",
                      terms[i].what, range.least(), range.most);
  }
  return TINYC_OK;
}

} // namespace tinyc::runtime

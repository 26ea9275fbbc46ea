#pragma once

#include "runtime/support/Error.h"

#include <span>

namespace tinyc::runtime {

/// The processes that train together, as one of them sees them through the host's table. For a
/// process alone, what concerns all ranks returns at once.
///
/// Once the table has failed, or the ranks have made different calls, all later work fails alike.
class Ranks {
public:
  /// Checks and copies the table.
  tinyc_status join(const tinyc_collectives &given, Error &error);

  int64_t count() const { return table.ranks; }
  int64_t own() const { return table.rank; }
  bool areSeveral() const { return table.ranks > 1; }
  const tinyc_collectives &collectives() const { return table; }
  /// All the time so far in the table's functions.
  double milliseconds() const { return static_cast<double>(spent) * 1e-6; }

  /// Sums floats in the background. `bucket` is any number from 0 that is not under way.
  tinyc_status start(int64_t bucket, const char *source, char *target, int64_t bytes, Error &error);
  tinyc_status wait(int64_t bucket, Error &error);
  tinyc_status waitForAll(Error &error);
  tinyc_status advance(Error &error);
  bool isBusy() const { return busySlots > 0; }
  /// Whether the table has failed, so that the other ranks may be anywhere.
  bool isCutOff() const { return breakdown != 0; }
  /// Fails as the table did, if it has.
  tinyc_status checkTable(Error &error) const;

  /// These return with the result in place.
  tinyc_status sum(double *values, int64_t count, Error &error);
  /// `bytes` is a multiple of 8.
  tinyc_status broadcast(int64_t root, void *data, int64_t bytes, Error &error);

  /// Something that all ranks must agree on. Numbers that mean nothing to a user are not shown.
  struct Term {
    const char *what;
    int64_t value;
    bool isShown = true;
  };
  static constexpr int64_t mostTerms = 16;

  /// Where in a call the ranks meet. `Outcome` follows any work that can fail on one of them.
  enum class Occasion : uint8_t { Outcome, Realize, Step, Evaluate, Whiten, State, Record };

  /// Fails on every rank if `status` is a failure on any, or if they differ in a term. A rank that
  /// failed keeps its own status and message. `flag` becomes true on all ranks if it is on one.
  ///
  /// Every meeting is a message of one size, so ranks that come to different ones find that out.
  tinyc_status meet(Occasion occasion, tinyc_status status, std::span<const Term> terms, bool &flag,
                    Error &error);
  tinyc_status meet(tinyc_status status, Error &error) {
    bool flag = false;
    return meet(Occasion::Outcome, status, {}, flag, error);
  }

private:
  static constexpr tinyc_collectives alone() {
    tinyc_collectives table{};
    table.ranks = table.local_ranks = 1;
    return table;
  }
  template <typename Function, typename... Arguments>
  tinyc_status call(Error &error, Function function, Arguments... arguments);
  tinyc_status begin(int64_t bucket, tinyc_reduction reduction, const void *source, void *target,
                     int64_t count, Error &error);
  tinyc_status reduceNow(tinyc_reduction reduction, void *words, int64_t count, Error &error);
  tinyc_status spreadFailure(int64_t rank, tinyc_status status, Error &error);

  tinyc_collectives table = alone();
  struct Slot {
    bool isBusy;
    int64_t bucket;
  };
  Slot slots[TINYC_COLLECTIVE_SLOTS] = {};
  int64_t busySlots = 0, spent = 0;
  /// The table's first nonzero result.
  int breakdown = 0;
  bool isOutOfStep = false;
};

} // namespace tinyc::runtime

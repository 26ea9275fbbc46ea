#pragma once

#include "tools/tinyc-run/mpi/module.h"
#include "tools/tinyc-run/support/Error.h"

#include <functional>
#include <optional>

namespace tinyc::run {

/// The processes that a launcher started together, or this one alone.
///
/// The ranks meet now and then. One that fails goes straight to its next meeting, where all fail,
/// and only one keeps its message.
class Job {
public:
  /// Fails if a launcher started several ranks and they cannot reach each other.
  Job();
  Job(const Job &) = delete;
  Job &operator=(const Job &) = delete;
  ~Job();

  int64_t ranks() const { return table ? table->ranks : 1; }
  /// Whether this is the rank that prints and writes files.
  bool leads() const { return !table || table->rank == 0; }
  /// For one session at a time. Null for a process alone.
  const tinyc_collectives *collectives() const { return table; }

  /// Does `work`, then meets. Any failure comes out as an `Error`, whose message may be empty.
  /// A session must outlive the work that uses it: its end waits for the other ranks, in NCCL.
  void together(const std::function<void()> &work);
  void meet() { largest(0); }
  /// Meets, and gives the largest of the ranks' values.
  int64_t largest(int64_t value) { return meet(value, std::nullopt); }
  bool any(bool condition) { return largest(condition) != 0; }

private:
  struct Failure {
    Error error;
    /// Whether it only follows from another rank's.
    bool isEcho = false;
  };

  static Failure currentFailure();
  int64_t meet(int64_t value, const std::optional<Failure> &failure);

  const tinyc_mpi_module *module = nullptr;
  const tinyc_collectives *table = nullptr;
  bool hasFailed = false;
};

} // namespace tinyc::run

// The processes of one communicator, which meet in shared memory.

#pragma once

#include <cstddef>
#include <cstdint>
#include <string>

namespace fake_nccl {

class Clique {
public:
  static constexpr int mostRanks = 8;

  /// Returns once all ranks have joined.
  Clique(const std::string &name, int ranks, int rank, int device);
  Clique(const Clique &) = delete;
  Clique &operator=(const Clique &) = delete;
  ~Clique();

  bool sharesDevices() const;
  /// Adds in the order of the ranks, and fails unless all give the same count.
  void sum(const float *source, float *target, size_t count);
  /// Returns once all ranks have left, or false if one stays away.
  bool leave();

private:
  struct Shared;

  /// Fails if a rank stays away, where NCCL would hang.
  void barrier();

  int ranks, rank;
  Shared *shared = nullptr;
  uint64_t barriers = 0;
};

} // namespace fake_nccl

#pragma once

#include <cstdint>

namespace tinyc::compiler {

/// The GPU that kernels are planned for. They run on any other of its kind, with the same results.
struct Device {
  /// How many multiprocessors it has, and the threads that each can hold.
  int64_t multiprocessors, residentThreads;
  /// The memory that a workgroup may use.
  int64_t sharedBytes;
  /// Whether it copies from global to workgroup memory without going through registers.
  bool copiesAsync = false;
  /// The most features of a head whose attention fits into a workgroup.
  int64_t widestHead;
  /// How often a thread may repeat its loops, all counted together.
  int64_t mostIterations = INT32_MAX;

  /// What keeps it busy: half of the threads that it can hold, or two large workgroups each.
  int64_t enoughThreads() const { return multiprocessors * residentThreads / 2; }
  int64_t enoughGroups() const { return 2 * multiprocessors; }
};

} // namespace tinyc::compiler

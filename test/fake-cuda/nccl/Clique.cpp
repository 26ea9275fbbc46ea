#include "nccl/Clique.h"

#include "Failure.h"

#include <algorithm>
#include <atomic>
#include <fcntl.h>
#include <set>
#include <sys/mman.h>
#include <unistd.h>

namespace fake_nccl {

using fake_cuda::fail;
using fake_cuda::Result;

constexpr size_t pieceFloats = 1 << 14;

/// It starts as zeros.
struct Clique::Shared {
  std::atomic<uint64_t> arrivals, departures;
  int devices[mostRanks];
  size_t counts[mostRanks];
  float pieces[mostRanks][pieceFloats];
};

Clique::Clique(const std::string &name, int ranks, int rank, int device)
    : ranks(ranks), rank(rank) {
  int file = shm_open(name.c_str(), O_RDWR | O_CREAT, 0600);
  void *memory = ftruncate(file, sizeof(Shared)) == 0
                     ? mmap(nullptr, sizeof(Shared), PROT_READ | PROT_WRITE, MAP_SHARED, file, 0)
                     : MAP_FAILED;
  close(file);
  if (memory == MAP_FAILED)
    fail(Result::Unknown, "the id does not name shared memory");
  shared = static_cast<Shared *>(memory);
  shared->devices[rank] = device;
  barrier();
  shm_unlink(name.c_str());
}

Clique::~Clique() { munmap(shared, sizeof(Shared)); }

bool Clique::sharesDevices() const {
  return std::ssize(std::set(shared->devices, shared->devices + ranks)) < ranks;
}

/// Counts this rank in, and waits for `total`.
static bool gather(std::atomic<uint64_t> &counter, uint64_t total) {
  // Counted in naps, so that time spent stopped or descheduled does not count.
  constexpr int napMicroseconds = 100, mostNaps = 600'000;
  ++counter;
  for (int naps = 0; counter < total && naps < mostNaps; ++naps)
    usleep(napMicroseconds);
  return counter >= total;
}

void Clique::barrier() {
  barriers += ranks;
  if (!gather(shared->arrivals, barriers))
    fail(Result::LaunchFailed, "another rank has not come to this collective");
}

bool Clique::leave() { return gather(shared->departures, ranks); }

void Clique::sum(const float *source, float *target, size_t count) {
  for (size_t done = 0; done < count; done += pieceFloats) {
    size_t piece = std::min(pieceFloats, count - done);
    shared->counts[rank] = count;
    std::copy_n(source + done, piece, shared->pieces[rank]);
    barrier();
    if (std::count(shared->counts, shared->counts + ranks, count) != ranks)
      fail(Result::LaunchFailed, "the ranks give different counts to one all-reduce");
    std::copy_n(shared->pieces[0], piece, target + done);
    for (int other = 1; other < ranks; ++other)
      for (size_t i = 0; i < piece; ++i)
        target[done + i] += shared->pieces[other][i];
    barrier();
  }
}

} // namespace fake_nccl

#include "tools/tinyc-run/support/Mapping.h"

#include "tools/tinyc-run/support/Error.h"

#include <algorithm>
#include <atomic>
#include <csignal>
#include <fcntl.h>
#include <map>
#include <mutex>
#include <sys/mman.h>
#include <unistd.h>

namespace tinyc::run {
namespace {

constexpr const char *changed = ": the file was changed while it was in use";

struct Mapping {
  std::string path;
  struct stat status;
  /// Made beforehand, since a signal's handler cannot allocate.
  std::string lastWords;
};

/// A handler can take it: the fault comes from reading a mapping, which no holder does.
class SpinLock {
public:
  void lock() {
    while (isHeld.test_and_set(std::memory_order_acquire))
      sched_yield();
  }
  void unlock() { isHeld.clear(std::memory_order_release); }

private:
  std::atomic_flag isHeld;
};

SpinLock registryLock;
/// By their starts.
std::map<const char *, Mapping, std::greater<>> mappings;
/// The first file that was found to be cut short. It stays as it is once `isAnyCut` is set.
std::string cutPath;
std::atomic<bool> isAnyCut;
std::atomic<int> watches;
struct sigaction earlierAction;

auto findMapping(const void *address) {
  const auto *byte = static_cast<const char *>(address);
  auto found = mappings.lower_bound(byte);
  return found != mappings.end() && byte < found->first + found->second.status.st_size
             ? found
             : mappings.end();
}

void handleBusError(int number, siginfo_t *fault, void *) {
  const bool isFault = fault->si_code > 0;
  std::unique_lock lock(registryLock, std::defer_lock);
  if (isFault)
    lock.lock();
  auto found = isFault ? findMapping(fault->si_addr) : mappings.end();
  if (found == mappings.end()) {
    sigaction(number, &earlierAction, nullptr);
    std::raise(number);
    return;
  }

  auto &[start, mapping] = *found;
  if (!isAnyCut) {
    cutPath.swap(mapping.path);
    isAnyCut = true;
  }
  if (watches > 0 && mmap(const_cast<char *>(start), mapping.status.st_size, PROT_READ,
                          MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0) != MAP_FAILED)
    return;
  std::ignore = write(STDERR_FILENO, mapping.lastWords.data(), mapping.lastWords.size());
  _exit(static_cast<int>(ExitStatus::Failed));
}

void catchBusErrors() {
  struct sigaction action{};
  action.sa_sigaction = handleBusError;
  action.sa_flags = SA_SIGINFO;
  sigaction(SIGBUS, &action, &earlierAction);
}

bool isSameInode(const struct stat &one, const struct stat &other) {
  return one.st_dev == other.st_dev && one.st_ino == other.st_ino;
}

bool isSameVersion(const struct stat &one, const struct stat &other) {
  return one.st_size == other.st_size && one.st_mtim.tv_sec == other.st_mtim.tv_sec &&
         one.st_mtim.tv_nsec == other.st_mtim.tv_nsec;
}

} // namespace

std::optional<Bytes> mapFile(const File &file, const std::string &path, const struct stat &status) {
  static std::once_flag once;
  std::call_once(once, catchBusErrors);
  auto size = static_cast<size_t>(status.st_size);
  void *address = mmap(nullptr, size, PROT_READ, MAP_PRIVATE, file.descriptor(), 0);
  if (address == MAP_FAILED)
    return std::nullopt;

  std::shared_ptr<const char> start(static_cast<char *>(address), [size](const char *start) {
    std::unique_lock lock(registryLock);
    mappings.erase(start);
    lock.unlock();
    munmap(const_cast<char *>(start), size);
  });
  Mapping mapping{path, status, formatMessage("error", path + changed)};
  std::scoped_lock lock(registryLock);
  mappings.emplace(start.get(), std::move(mapping));
  return Bytes(start, size);
}

MappingWatch::Watched::Watched(const std::string &path, const struct stat &mapped)
    : path(path), mapped(mapped), file(path, O_RDONLY) {}

MappingWatch::MappingWatch() { ++watches; }

MappingWatch::~MappingWatch() { --watches; }

bool MappingWatch::add(const void *address) {
  std::unique_lock lock(registryLock);
  auto found = findMapping(address);
  if (found == mappings.end())
    return false;
  Mapping mapping = found->second;
  lock.unlock();

  auto isMapped = [&](const struct stat &status) { return isSameInode(status, mapping.status); };
  // A file that was removed, or replaced by another, is out of reach of those who would change it.
  if (struct stat now{}; stat(mapping.path.c_str(), &now) == 0 && isMapped(now) &&
                         std::ranges::none_of(files, isMapped, &Watched::mapped))
    files.emplace_back(mapping.path, mapping.status);
  return true;
}

void MappingWatch::check() const {
  if (isAnyCut)
    fail(cutPath, changed);
  // The system stamps a file before it changes the bytes.
  for (const Watched &watched : files)
    if (struct stat now{};
        fstat(watched.file.descriptor(), &now) != 0 || !isSameVersion(now, watched.mapped))
      fail(watched.path, changed);
}

} // namespace tinyc::run

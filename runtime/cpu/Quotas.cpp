#include "runtime/cpu/Quotas.h"

#include "runtime/support/File.h"

#include <algorithm>
#include <charconv>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>

namespace tinyc::runtime {
namespace {

/// Beyond any machine, and safe to add to.
constexpr int64_t unlimited = int64_t{1} << 52;

/// The start of one of the kernel's files; empty if there is none.
template <size_t capacity = 2048>
struct KernelFile {
  KernelFile(const char *folder, const char *name) {
    char path[2 * PATH_MAX];
    snprintf(path, sizeof path, "%s%s", folder, name);
    if (const File file(path, O_RDONLY); file.isOpen())
      file.read(text, sizeof text - 1);
  }

  /// What follows `label`, or null.
  const char *after(const char *label) const {
    const char *found = strstr(text, label);
    return found ? found + strlen(label) : nullptr;
  }

  int64_t numberAfter(const char *label, int64_t fallback) const {
    if (const char *digits = after(label))
      std::from_chars(digits + strspn(digits, " "), text + sizeof text, fallback);
    return std::min(fallback, unlimited);
  }

  char text[capacity] = {};
};

/// The first version of control groups has a dozen lines here, each with a container's long path.
KernelFile<8192> groupsOfProcess(const char *root) { return {root, "/proc/self/cgroup"}; }

/// The lowest of what `readLimit` finds in the folders of a control group and those around it.
/// `group` ends with its line.
template <typename Read>
int64_t lowestAround(const char *root, const char *mount, const char *group, Read readLimit) {
  int64_t lowest = unlimited;
  for (int length = group ? strcspn(group, "\n") : -1; length >= 0; --length) {
    if (group[length] != '/' && group[length] != '\n')
      continue;
    char folder[PATH_MAX];
    snprintf(folder, sizeof folder, "%s%s%.*s/", root, mount, length, group);
    lowest = std::min(lowest, readLimit(folder));
  }
  return lowest;
}

int64_t coresFor(int64_t quota, int64_t period) {
  return quota > 0 && period > 0 ? (quota + period - 1) / period : unlimited;
}

} // namespace

// Each function asks both versions of control groups, the second one first.

int64_t memoryLimit(const char *root) {
  const KernelFile machine(root, "/proc/meminfo");
  const KernelFile groups = groupsOfProcess(root);
  const auto numberIn = [](const char *name) {
    return
        [name](const char *folder) { return KernelFile(folder, name).numberAfter("", unlimited); };
  };
  const int64_t resident =
      std::min({1024 * machine.numberAfter("MemTotal:", unlimited),
                lowestAround(root, "/sys/fs/cgroup", groups.after("0::"), numberIn("memory.max")),
                lowestAround(root, "/sys/fs/cgroup/memory", groups.after(":memory:"),
                             numberIn("memory.limit_in_bytes"))});
  return resident + 1024 * machine.numberAfter("SwapTotal:", 0);
}

int64_t coreLimit(const char *root) {
  const KernelFile groups = groupsOfProcess(root);
  const auto inOneFile = [](const char *folder) {
    const KernelFile both(folder, "cpu.max");
    return coresFor(both.numberAfter("", 0), both.numberAfter(" ", 0));
  };
  const auto inTwoFiles = [](const char *folder) {
    return coresFor(KernelFile(folder, "cpu.cfs_quota_us").numberAfter("", 0),
                    KernelFile(folder, "cpu.cfs_period_us").numberAfter("", 0));
  };
  int64_t lowest = lowestAround(root, "/sys/fs/cgroup", groups.after("0::"), inOneFile);
  for (const char *controllers : {":cpu:", ":cpu,cpuacct:", ":cpuacct,cpu:"})
    lowest = std::min(
        lowest, lowestAround(root, "/sys/fs/cgroup/cpu", groups.after(controllers), inTwoFiles));
  return lowest;
}

} // namespace tinyc::runtime

#include "runtime/cpu/Memory.h"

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
struct KernelFile {
  KernelFile(const char *root, const char *name) {
    char path[2 * PATH_MAX];
    snprintf(path, sizeof path, "%s%s", root, name);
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

  char text[2048] = "";
};

/// The lowest limit of a control group and those around it. `group` ends with its line.
int64_t groupLimit(const char *root, const char *mount, const char *group, const char *file) {
  int64_t lowest = unlimited;
  for (int length = group ? strcspn(group, "\n") : -1; length >= 0; --length) {
    if (group[length] != '/' && group[length] != '\n')
      continue;
    char name[PATH_MAX];
    snprintf(name, sizeof name, "%s%.*s/%s", mount, length, group, file);
    lowest = std::min(lowest, KernelFile(root, name).numberAfter("", unlimited));
  }
  return lowest;
}

} // namespace

int64_t memoryLimit(const char *root) {
  const KernelFile machine(root, "/proc/meminfo"), groups(root, "/proc/self/cgroup");
  const int64_t resident =
      std::min({1024 * machine.numberAfter("MemTotal:", unlimited),
                groupLimit(root, "/sys/fs/cgroup", groups.after("0::"), "memory.max"),
                groupLimit(root, "/sys/fs/cgroup/memory", groups.after(":memory:"),
                           "memory.limit_in_bytes")});
  return resident + 1024 * machine.numberAfter("SwapTotal:", 0);
}

} // namespace tinyc::runtime

#include "runtime/cpu/Quotas.h"
#include "test/runtime/Folder.h"

namespace tinyc::runtime {
namespace {

constexpr int64_t mebibyte = 1 << 20;

struct MemoryLimit : testing::Test {
  MemoryLimit() {
    write("proc/meminfo", "MemTotal:   8192 kB\nMemFree: 1 kB\nSwapTotal: 1024 kB\n");
  }

  void write(const std::string &name, const std::string &contents) const {
    std::filesystem::create_directories(std::filesystem::path(root / name).parent_path());
    root.write(name, contents);
  }

  int64_t limit() const { return memoryLimit((root / "").c_str()); }

  test::Folder root;
};

TEST_F(MemoryLimit, IsTheMachinesMemoryAndSwap) { EXPECT_EQ(limit(), 9 * mebibyte); }

TEST_F(MemoryLimit, IsTheLowestOfTheEnclosingGroups) {
  write("proc/self/cgroup", "0::/jobs/17/step\n");
  write("sys/fs/cgroup/jobs/memory.max", "4194304\n");
  write("sys/fs/cgroup/jobs/17/memory.max", "2097152\n");
  write("sys/fs/cgroup/jobs/17/step/memory.max", "max\n");
  EXPECT_EQ(limit(), 3 * mebibyte);
}

TEST_F(MemoryLimit, IsFoundInAContainerWithOldGroups) {
  write("proc/self/cgroup", "5:pids:/\n4:memory:/docker/unseen\n0::/\n");
  write("sys/fs/cgroup/memory/memory.limit_in_bytes", "9223372036854771712\n");
  EXPECT_EQ(limit(), 9 * mebibyte);
  write("sys/fs/cgroup/memory/memory.limit_in_bytes", "1048576\n");
  EXPECT_EQ(limit(), 2 * mebibyte);
}

TEST_F(MemoryLimit, IsNoneWithoutTheKernelsFiles) {
  EXPECT_GT(memoryLimit((root / "empty").c_str()), int64_t{1} << 48);
}

struct CoreLimit : MemoryLimit {
  int64_t limit() const { return coreLimit((root / "").c_str()); }
};

TEST_F(CoreLimit, IsTheLowestOfTheEnclosingGroups) {
  write("proc/self/cgroup", "0::/system.slice/training.service\n");
  write("sys/fs/cgroup/system.slice/training.service/cpu.max", "max 100000\n");
  EXPECT_GT(limit(), 1 << 20);
  write("sys/fs/cgroup/system.slice/cpu.max", "250000 100000\n");
  EXPECT_EQ(limit(), 3);
}

TEST_F(CoreLimit, IsFoundInAContainerWithOldGroups) {
  write("proc/self/cgroup", "5:cpuset:/\n4:cpu,cpuacct:/docker/unseen\n0::/\n");
  write("sys/fs/cgroup/cpu/cpu.cfs_period_us", "50000\n");
  write("sys/fs/cgroup/cpu/cpu.cfs_quota_us", "-1\n");
  EXPECT_GT(limit(), 1 << 20);
  write("sys/fs/cgroup/cpu/cpu.cfs_quota_us", "100000\n");
  EXPECT_EQ(limit(), 2);
}

TEST_F(CoreLimit, IsFoundAfterManyLongLines) {
  const std::string group = ":/kubepods.slice/" + std::string(250, 'x') + "\n";
  std::string lines;
  for (int line = 0; line < 12; ++line)
    lines += "5:other" + group;
  write("proc/self/cgroup", lines + "2:cpu,cpuacct" + group + "1:memory" + group);
  write("sys/fs/cgroup/cpu/cpu.cfs_period_us", "50000\n");
  write("sys/fs/cgroup/cpu/cpu.cfs_quota_us", "100000\n");
  write("sys/fs/cgroup/memory/memory.limit_in_bytes", "1048576\n");
  EXPECT_EQ(limit(), 2);
  EXPECT_EQ(MemoryLimit::limit(), 2 * mebibyte);
}

} // namespace
} // namespace tinyc::runtime

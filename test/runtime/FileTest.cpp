#include "runtime/support/Draft.h"
#include "test/runtime/Folder.h"

#include <gmock/gmock.h>

#include <csignal>
#include <fcntl.h>
#include <sys/resource.h>

namespace tinyc::runtime {
namespace {

namespace fs = std::filesystem;
using testing::ElementsAre;

struct ReplaceFile : testing::Test {
  tinyc_status replace(const std::string &name, const std::string &contents) {
    return replaceFile((folder / name).c_str(), {contents}, error);
  }

  /// Writes more than the process may, which kills it unless it ignores the signal.
  void overflow(void (*handler)(int)) {
    const rlimit size{4096, 4096}, noCore{0, 0};
    setrlimit(RLIMIT_FSIZE, &size);
    setrlimit(RLIMIT_CORE, &noCore);
    signal(SIGXFSZ, handler);
    const tinyc_status status = replace("weights", std::string(10'000, 'x'));
    fputs(error.message(), stderr);
    _exit(status);
  }

  test::Folder folder;
  Error error;
};

TEST_F(ReplaceFile, KeepsLinksAndPermissions) {
  fs::permissions(folder.write("real", "old"), fs::perms::owner_read | fs::perms::owner_write);
  fs::create_symlink("real", folder / "link");
  ASSERT_EQ(replace("link", "new"), TINYC_OK);
  EXPECT_EQ(folder.read("real"), "new");
  EXPECT_TRUE(fs::is_symlink(folder / "link"));
  EXPECT_EQ(fs::status(folder / "real").permissions(),
            fs::perms::owner_read | fs::perms::owner_write);
  EXPECT_THAT(folder.names(), ElementsAre("link", "real"));
}

TEST_F(ReplaceFile, NamesAMissingFolder) {
  EXPECT_EQ(replace("none/weights", "new"), TINYC_ERROR_FILE);
  EXPECT_EQ(error.message(), folder / "none/weights: cannot write: No such file or directory");
}

TEST_F(ReplaceFile, AFailedWriteLeavesTheOldFile) {
  folder.write("weights", "old");
  EXPECT_EXIT(overflow(SIG_IGN), testing::ExitedWithCode(TINYC_ERROR_FILE), "File too large");
  EXPECT_EQ(folder.read("weights"), "old");
  EXPECT_THAT(folder.names(), ElementsAre("weights"));
}

TEST_F(ReplaceFile, AKilledWriterLeavesTheOldFile) {
  folder.write("weights", "old");
  EXPECT_EXIT(overflow(SIG_DFL), testing::KilledBySignal(SIGXFSZ), "");
  EXPECT_EQ(folder.read("weights"), "old");
  if (File((folder / ".").c_str(), O_WRONLY | O_TMPFILE, 0600).isOpen()) {
    EXPECT_THAT(folder.names(), ElementsAre("weights"));
  }
}

} // namespace
} // namespace tinyc::runtime

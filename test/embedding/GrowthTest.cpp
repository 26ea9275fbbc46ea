// A host and a library of different versions have structs of different lengths.

#include "test/embedding/Models.h"

#include <cstring>
#include <memory>
#include <sys/mman.h>
#include <unistd.h>

namespace tinyc::test {
namespace {

/// A struct as a host that knows only its first `size` bytes has it. The next byte is unreadable.
template <typename Struct>
class Shortened {
public:
  Shortened(Struct whole, size_t size) {
    mprotect(pages + page, page, PROT_NONE);
    whole.size = size;
    pointer = static_cast<const Struct *>(std::memcpy(pages + page - size, &whole, size));
  }
  Shortened(const Shortened &) = delete;
  Shortened &operator=(const Shortened &) = delete;
  ~Shortened() { munmap(pages, 2 * page); }

  const Struct *pointer;

private:
  const size_t page = sysconf(_SC_PAGESIZE);
  char *const pages = static_cast<char *>(
      mmap(nullptr, 2 * page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
};

/// A struct as a later header has it.
template <typename Struct>
struct Grown {
  explicit Grown(Struct known) : known(known) { this->known.size = sizeof *this; }

  Struct known;
  int64_t added = 0;
};

TEST(Growth, AnOlderHostGetsTheDefaultsForWhatItLacks) {
  auto table = sized<tinyc_collectives>();
  table.ranks = 1;
  const Shortened oldTable(table, offsetof(tinyc_collectives, local_rank));
  auto options = sized<tinyc_options>();
  options.collectives = oldTable.pointer;
  EXPECT_EQ(Session(classifier_model(), options).progress().ranks, 1);

  options.seed = 3;
  const Shortened oldOptions(options, offsetof(tinyc_options, threads));
  Session session(classifier_model(), *oldOptions.pointer);
  Rows rows;
  const Shortened oldData(rows.all(), offsetof(tinyc_data, pull));
  ASSERT_EQ(tinyc_bind_training(session.get(), oldData.pointer), TINYC_OK);
  auto run = sized<tinyc_run>();
  run.steps = 20;
  run.stop_after = 1;
  const Shortened oldRun(run, offsetof(tinyc_run, stop_after));
  ASSERT_EQ(tinyc_realize(session.get(), oldRun.pointer), TINYC_OK);
  EXPECT_EQ(tinyc_evaluate(session.get(), oldData.pointer, nullptr), TINYC_OK);
  EXPECT_TRUE(stateOf(session) == train(open(classifier_model(), 3)));
}

TEST(Growth, ANewerHostIsRefusedOnlyWhatItAsksFor) {
  Session session = open(classifier_model());
  Rows rows;
  Grown data(rows.all());
  Grown run(sized<tinyc_run>());
  Grown table(sized<tinyc_collectives>());
  table.known.ranks = 1;
  Grown options(sized<tinyc_options>());
  options.known.collectives = &table.known;
  const auto create = [&] { Session(classifier_model(), options.known); };
  const std::pair<int64_t *, std::function<void()>> uses[] = {
      {&data.added, [&] { session.bind_training(data.known); }},
      {&run.added, [&] { session.realize(run.known); }},
      {&table.added, create},
      {&options.added, create}};
  for (const auto &[added, use] : uses) {
    *added = 1;
    EXPECT_THAT(use, failsWith(TINYC_ERROR_UNSUPPORTED, "newer than this library"));
    *added = 0;
    EXPECT_NO_THROW(use());
  }
}

TEST(Growth, AHostCanTellWhichFieldsALibraryGives) {
  const Session session = open(classifier_model());
  EXPECT_TRUE(TINYC_HAS(&session.progress(), info));
  const Shortened older(session.progress(), offsetof(tinyc_progress, ranks));
  EXPECT_TRUE(TINYC_HAS(older.pointer, rank));
  EXPECT_FALSE(TINYC_HAS(older.pointer, ranks));
}

// A field that was added in the padding at a struct's end would not change its size.
#define ENDS_WITH(Struct, field) (offsetof(Struct, field) + sizeof(Struct::field) == sizeof(Struct))
// NOLINTBEGIN(bugprone-sizeof-expression)
static_assert(ENDS_WITH(tinyc_tensor, label_input) && ENDS_WITH(tinyc_kernel, bytes) &&
              ENDS_WITH(tinyc_info, weights_note) && ENDS_WITH(tinyc_device, problem) &&
              ENDS_WITH(tinyc_collectives, user) && ENDS_WITH(tinyc_options, collectives) &&
              ENDS_WITH(tinyc_request, rows) && ENDS_WITH(tinyc_data, user) &&
              ENDS_WITH(tinyc_record, collective_milliseconds) &&
              ENDS_WITH(tinyc_run, pause_every) && ENDS_WITH(tinyc_progress, info) &&
              ENDS_WITH(tinyc_model, next_variant));
// NOLINTEND(bugprone-sizeof-expression)

// Only an enumeration that can hold any number may be made from one like this.
static_assert(tinyc_status{100} == 100 && tinyc_dtype{100} == 100 && tinyc_role{100} == 100);

TEST(Growth, ASizeThatIsNoStructsIsRefused) {
  auto options = sized<tinyc_options>();
  for (const size_t size : {0, 8, 20, 1 << 20}) {
    options.size = size;
    EXPECT_THAT([&] { Session(classifier_model(), options); },
                failsWith(TINYC_ERROR_ARGUMENT, "set it to sizeof(tinyc_options)"));
  }
}

} // namespace
} // namespace tinyc::test

// A library as a guest in a process.

#include "test/embedding/Models.h"

#include <cmath>
#include <future>
#include <sys/mman.h>
#include <xmmintrin.h>

namespace tinyc::test {
namespace {

TEST(Host, TwoLibrariesAndTwoSessionsDoNotInterfere) {
  const std::pair<const tinyc_model *, int> runs[] = {
      {classifier_model(), 1}, {classifier_model(), 2}, {accumulating_model(), 1}};
  std::vector<State> alone;
  std::vector<Session> sessions;
  std::vector<std::future<State>> concurrent;
  Rows rows;
  for (const auto &[model, seed] : runs) {
    alone.push_back(train(open(model, seed)));
    sessions.push_back(open(model, seed));
    sessions.back().bind_training(rows.all());
  }
  EXPECT_NE(alone[0], alone[1]);

  for (const auto &[model, seed] : runs)
    concurrent.push_back(std::async(std::launch::async, train, open(model, seed)));
  for (int step = 0; step < 20; ++step)
    for (Session &session : sessions)
      session.step();
  for (size_t i = 0; i < alone.size(); ++i) {
    EXPECT_EQ(stateOf(sessions[i]), alone[i]);
    EXPECT_EQ(concurrent[i].get(), alone[i]);
  }
}

TEST(Host, KeepsItsFloatingPointMode) {
  const State usual = train(open(classifier_model()));
  Rows rows;
  std::vector<uint32_t> seen;
  const uint32_t original = _mm_getcsr();
  // Rounding upwards, and a trap on every invalid operation.
  const uint32_t mode = (_MM_MASK_MASK & ~_MM_MASK_INVALID) | _MM_ROUND_UP;
  _mm_setcsr(mode);
  Session session = open(classifier_model());
  seen.push_back(_mm_getcsr());
  session.bind_training(rows.all());
  session.realize(sized<tinyc_run>(), [&](const tinyc_record &) {
    seen.push_back(_mm_getcsr());
    return true;
  });
  seen.push_back(_mm_getcsr());
  rows.x[0] = INFINITY;
  const tinyc_status status = tinyc_step(session.get(), rows.from(0), nullptr);
  seen.push_back(_mm_getcsr());
  _mm_setcsr(original);

  EXPECT_EQ(status, TINYC_ERROR_NOT_FINITE);
  EXPECT_EQ(seen, std::vector(23, mode));
  EXPECT_EQ(stateOf(session), usual);
}

TEST(Host, SuppliesAnArenaOfTheSizeInTheHeader) {
  constexpr size_t bytes = CLASSIFIER_ARENA_BYTES(3), margin = 65;
  std::vector<char> memory(margin + bytes + margin, '\xff');
  tinyc_options options{sizeof options, 0, 3, &memory[margin], bytes, 0, nullptr};
  EXPECT_EQ(train(Session(classifier_model(), options)), train(open(classifier_model(), 0, 1)));
  EXPECT_EQ(std::count(memory.begin(), memory.begin() + margin, '\xff'), margin);
  EXPECT_EQ(std::count(memory.end() - margin, memory.end(), '\xff'), margin);

  --options.arena_bytes;
  EXPECT_THAT([&] { return Session(classifier_model(), options); },
              failsWith(TINYC_ERROR_ARGUMENT, "needs " + std::to_string(bytes) + " on 3 threads"));
}

TEST(Host, NoMemoryBeyondItsRowsIsTouched) {
  constexpr size_t page = 4096;
  auto *pages = static_cast<char *>(
      mmap(nullptr, 4 * page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
  mprotect(pages + page, page, PROT_NONE);
  mprotect(pages + 3 * page, page, PROT_NONE);

  Session session = open(classifier_model());
  Rows rows;
  std::vector<float> expected(100 * classes);
  void *outputs[] = {expected.data()};
  session.predict(rows.all(), outputs);
  for (const int64_t count : {1, 6, 7, 8, 15}) {
    float *x = reinterpret_cast<float *>(pages + page) - count * features;
    float *scores = reinterpret_cast<float *>(pages + 3 * page) - count * classes;
    std::copy_n(rows.x.begin(), count * features, x);
    const void *inputs[] = {x, nullptr};
    outputs[0] = scores;
    session.predict(tinyc_rows(count, inputs), outputs);
    EXPECT_TRUE(std::equal(scores, scores + count * classes, expected.begin())) << count;
  }
  munmap(pages, 4 * page);
}

TEST(Host, OfAnotherAbiVersionIsRefused) {
  tinyc_session *session = nullptr;
  const tinyc_model *model = classifier_model();
  EXPECT_EQ(model->api->create(model, TINYC_ABI_VERSION + 1, nullptr, &session, nullptr, 0),
            TINYC_ERROR_UNSUPPORTED);
}

} // namespace
} // namespace tinyc::test

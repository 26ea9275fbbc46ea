// The verdict on a challenger, with made-up timings.

#include "compiler/tune/Search.h"

#include <gtest/gtest.h>

#include <random>

namespace tinyc::compiler::tune {
namespace {

/// How many of 1000 duels a challenger wins, on a machine whose speed drifts by a factor of two
/// and which doubles one timing in twenty.
int winsAt(double relativeTime) {
  std::mt19937 random(1); // NOLINT(bugprone-random-generator-seed): the test must repeat
  int64_t clock = 0;
  auto measure = [&](double seconds) {
    const double drift = 1.5 + 0.5 * std::sin(static_cast<double>(++clock) / 50);
    return seconds * drift * (1 + random() % 50 * 1e-3) * (random() % 20 == 0 ? 2 : 1);
  };
  int wins = 0;
  for (int count = 0; count < 1000; ++count)
    wins += duel([&] { return measure(1); }, [&] { return measure(relativeTime); }, 2).has_value();
  return wins;
}

TEST(Duel, ASlowerChallengerNeverWins) { EXPECT_EQ(winsAt(1.02), 0); }
TEST(Duel, AnEqualChallengerRarelyWins) { EXPECT_LT(winsAt(1), 10); }
TEST(Duel, AFasterChallengerNearlyAlwaysWins) { EXPECT_GT(winsAt(0.9), 900); }

TEST(Duel, GivesTheMedianSpeedup) {
  int turn = 0;
  EXPECT_EQ(duel([&] { return ++turn == 3 ? 100.0 : 3.0; }, [] { return 2.0; }, 2), 1.5);
}

TEST(Duel, GoingSecondIsNoAdvantage) {
  int calls = 0;
  auto warmerSecond = [&] { return calls++ % 2 == 0 ? 2.0 : 1.0; };
  EXPECT_EQ(duel(warmerSecond, warmerSecond, 2), std::nullopt);
}

} // namespace
} // namespace tinyc::compiler::tune

// Predictions that draw random numbers.

#include "gambler.h"
#include "tinyc/Session.h"

#include <gmock/gmock.h>

#include <array>

namespace tinyc::test {
namespace {

using Draw = std::array<float, GAMBLER_OUTPUT_Y_ELEMENTS>;

std::array<Draw, 3> drawsOfANewSession() {
  Session session(gambler_model());
  const Draw zeros{};
  const void *inputs[] = {zeros.data()};
  std::array<Draw, 3> draws{};
  for (Draw &draw : draws) {
    void *outputs[] = {draw.data()};
    session.predict(tinyc_rows(1, inputs), outputs);
  }
  return draws;
}

TEST(Prediction, DrawsAfreshInASequenceThatANewSessionRepeats) {
  const std::array<Draw, 3> draws = drawsOfANewSession();
  EXPECT_NE(draws[0], draws[1]);
  EXPECT_NE(draws[0], draws[2]);
  EXPECT_NE(draws[1], draws[2]);
  EXPECT_EQ(drawsOfANewSession(), draws);
}

} // namespace
} // namespace tinyc::test

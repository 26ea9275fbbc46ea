// A GPU runs ahead of its records, and no host can tell from the results.

#include "test/embedding/Models.h"

namespace tinyc::test {
namespace {

tinyc_run pausingEvery(int64_t steps) {
  auto run = sized<tinyc_run>();
  run.pause_every = steps;
  return run;
}

/// The state after some steps, made one at a time.
State afterSteps(const tinyc_model *model, int64_t steps) {
  Rows rows;
  Session session = open(model);
  session.bind_training(rows.all());
  while (session.progress().step < steps)
    session.step(nullptr);
  return stateOf(session);
}

TEST_P(EachStep, ThatFailsInARunStopsThoseBehindIt) {
  const int64_t stepRows = session.info().batch * session.info().accumulate;
  Rows bad;
  bad.labels[2 * stepRows - 1] = 3;
  session.bind_training(bad.all());
  EXPECT_THAT([&] { session.realize(); }, failsWith(TINYC_ERROR_DATA, "step 2: "));
  EXPECT_EQ(stateOf(session), afterSteps(model, 1));
  EXPECT_EQ(train(std::move(session)), afterSteps(model, 20));
}

TEST_P(EachStep, BeforeAFailedPullIsKept) {
  tinyc_data data = rows.pulled();
  data.pull = [](void *user, const tinyc_request *request, const void **inputs) {
    std::copy_n(static_cast<Rows *>(user)->from(request->first_row), 2, inputs);
    return request->step == 5 ? 1 : 0;
  };
  session.bind_training(data);
  EXPECT_THAT([&] { session.realize(); }, failsWith(TINYC_ERROR_DATA, "step 6: the data callback"));
  EXPECT_EQ(session.progress().step, 5);
  EXPECT_EQ(stateOf(session), afterSteps(model, 5));
}

TEST_P(EachStep, AtAPauseShowsItsOwnState) {
  session.bind_training(rows.all());
  session.realize(pausingEvery(7), [&](const tinyc_record &record) {
    if (record.step % 7 == 0) {
      EXPECT_EQ(stateOf(session), afterSteps(model, record.step));
    }
    return true;
  });
  EXPECT_EQ(session.progress().step, 20);
}

TEST_P(EachStep, ThatHasBegunIsReportedAfterTheHostAsksToEnd) {
  int64_t reported = 0;
  session.bind_training(rows.all());
  session.realize(pausingEvery(100), [&](const tinyc_record &record) {
    EXPECT_EQ(record.step, ++reported);
    return record.step != 3;
  });
  EXPECT_EQ(session.progress().step, reported);
  EXPECT_LE(reported, 6);
  EXPECT_EQ(stateOf(session), afterSteps(model, reported));
}

TEST(Session, RefusesCallsOnlyWhileItIsAhead) {
  Rows rows;
  Session session = open(classifier_model());
  session.bind_training(rows.all());
  session.realize(pausingEvery(10), [&](const tinyc_record &record) {
    const bool isAhead = session.progress().device && record.step % 10 != 0;
    EXPECT_EQ(tinyc_set_rate_scale(session.get(), 1), isAhead ? TINYC_ERROR_ARGUMENT : TINYC_OK);
    return true;
  });
}

} // namespace
} // namespace tinyc::test

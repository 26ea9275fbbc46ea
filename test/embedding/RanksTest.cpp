// Sessions that train together through a host's own collectives.

#include "test/embedding/Models.h"
#include "test/embedding/Network.h"

#include <set>

namespace tinyc::test {
namespace {

using testing::Each;
using testing::ElementsAre;

Session join(const tinyc_model *model, const tinyc_collectives &table) {
  auto options = sized<tinyc_options>();
  options.threads = 1;
  options.collectives = &table;
  return Session(model, options);
}

class Ranks : public testing::TestWithParam<tinyc_entry_function> {
protected:
  /// Runs `host` on each rank, and checks that they end with one state, which it returns.
  static State onRanks(int64_t ranks, const std::function<void(Session &, int64_t rank)> &host) {
    std::vector<State> states(ranks);
    Network(ranks).run([&](const tinyc_collectives &table) {
      Session session = join(GetParam()(), table);
      host(session, table.rank);
      states[table.rank] = stateOf(session);
    });
    EXPECT_TRUE(std::ranges::count(states, states.front()) == ranks);
    return states.front();
  }

  /// On two ranks that each pass their own rows to every step.
  static State afterOwnSteps(int64_t steps) {
    return onRanks(2, [&](Session &session, int64_t rank) {
      Rows rows(200);
      while (session.progress().step < steps)
        session.step(rows.from(rank * 50));
    });
  }
};

TEST_P(Ranks, PullOnlyTheirOwnRowsToTheStateOfBoundOnes) {
  const State bound = onRanks(3, [](Session &session, int64_t) {
    Rows rows(300);
    session.bind_training(rows.all());
    session.realize();
    EXPECT_EQ(session.progress().last_train->rows, 3 * 16 * session.info().accumulate);
  });
  const State pulled = onRanks(3, [](Session &session, int64_t rank) {
    struct Source {
      Rows rows{300};
      std::set<int64_t> owners;
    } source;
    const auto pull = [](void *user, const tinyc_request *request, const void **inputs) {
      auto &own = *static_cast<Source *>(user);
      own.owners.insert({request->first_row / 16 % 3, request->part % 3});
      std::copy_n(own.rows.from(request->first_row), 2, inputs);
      return 0;
    };
    session.bind_training({sizeof(tinyc_data), 300, nullptr, pull, &source});
    session.realize();
    EXPECT_THAT(source.owners, ElementsAre(rank));
  });
  EXPECT_TRUE(bound == pulled);
}

TEST_P(Ranks, AllStopWhenTheOnlyCallbackAsks) {
  onRanks(2, [](Session &session, int64_t rank) {
    Rows rows(200);
    session.bind_training(rows.all());
    const Session::Observer stopper = [](const tinyc_record &record) { return record.step < 5; };
    session.realize(sized<tinyc_run>(), rank == 1 ? stopper : nullptr);
    EXPECT_EQ(session.progress().step, 5);
  });
}

TEST_P(Ranks, AllSurviveAStepThatFailsOnOne) {
  const State recovered = onRanks(2, [](Session &session, int64_t rank) {
    Rows rows(200), bad(200);
    const int64_t last = 50 + 16 * session.info().accumulate - 1;
    session.step(rows.from(rank * 50));
    bad.labels[last] = 7;
    EXPECT_THAT([&] { session.step(bad.from(rank * 50)); }, failsWith(TINYC_ERROR_DATA, "step 2"));
    bad.labels[last] = 0;
    bad.x[last * features] = NAN;
    EXPECT_THAT([&] { session.step(bad.from(rank * 50)); },
                failsWith(TINYC_ERROR_NOT_FINITE, "step 2"));
    const void *none[2] = {};
    EXPECT_THAT([&] { session.step(rank == 1 ? none : rows.from(0)); },
                rank == 1 ? failsWith(TINYC_ERROR_ARGUMENT, "no data for the input 'x'")
                          : failsWith(TINYC_ERROR_RANKS, "rank 1: there is no data"));
    session.step(rows.from(rank * 50));
  });
  EXPECT_TRUE(recovered == afterOwnSteps(2));
}

TEST_P(Ranks, NoticeWhatOneOfThemChanges) {
  onRanks(2, [](Session &session, int64_t rank) {
    Rows rows;
    const auto step = [&] { session.step(rows.from(0)); };
    step();
    session.set_rate_scale(rank == 0 ? 0.5 : 1);
    EXPECT_THAT(step, failsWith(TINYC_ERROR_RANKS, "the rate scale"));
    session.set_rate_scale(1);
    const std::vector<float> bias = session.read("scores.bias");
    if (rank == 0)
      session.write<float>("scores.bias", {1, 2, 3});
    EXPECT_THAT(step, failsWith(TINYC_ERROR_RANKS, "their weights"));
    EXPECT_THAT(step, failsWith(TINYC_ERROR_RANKS, "their weights"));
    session.write("scores.bias", bias);
    step();
  });
}

TEST_P(Ranks, ThatMakeDifferentCallsDoNotHang) {
  onRanks(2, [](Session &session, int64_t rank) {
    Rows rows;
    const tinyc_data data = rows.all();
    const auto call = [&] { rank == 0 ? session.step(data.inputs) : session.evaluate(&data); };
    for (int64_t calls = 0; calls <= rank; ++calls)
      EXPECT_THAT(call, failsWith(TINYC_ERROR_RANKS, "different calls"));
  });
}

TEST_P(Ranks, PredictAlone) {
  onRanks(2, [](Session &session, int64_t rank) {
    Rows rows(20);
    std::vector<float> scores(20 * classes, NAN);
    void *outputs[] = {scores.data()};
    if (rank == 0)
      return;
    session.predict(rows.all(), outputs);
    EXPECT_THAT(scores, Each(testing::Not(testing::IsNan())));
  });
}

TEST_P(Ranks, ReportAFailedTableFromThenOn) {
  auto table = sized<tinyc_collectives>();
  table.ranks = 2;
  EXPECT_THAT([&] { join(GetParam()(), table); }, failsWith(TINYC_ERROR_ARGUMENT, "start is NULL"));
  table.start = [](auto...) { return 42; };
  table.explain = [](void *, int) { return "the cable is cut"; };
  Session session = join(GetParam()(), table);
  Rows rows;
  for (int attempt = 0; attempt < 2; ++attempt)
    EXPECT_THAT([&] { session.step(rows.from(0)); },
                failsWith(TINYC_ERROR_COLLECTIVES, "error 42: the cable is cut"));
  EXPECT_THAT([&] { session.checkpoint("/dev/null"); },
              failsWith(TINYC_ERROR_COLLECTIVES, "the cable is cut"));
  table.rank = 2;
  EXPECT_THAT([&] { join(GetParam()(), table); }, failsWith(TINYC_ERROR_ARGUMENT, "rank 2 of 2"));
}

INSTANTIATE_TEST_SUITE_P(, Ranks, testing::Values(classifier_model, accumulating_model));

} // namespace
} // namespace tinyc::test

// The ways to train, and that they agree.

#include "test/embedding/Models.h"
#include "test/runtime/Folder.h"

#include <cmath>

namespace tinyc::test {
namespace {

using testing::ElementsAre;

INSTANTIATE_TEST_SUITE_P(, EachStep, testing::Values(classifier_model, accumulating_model),
                         [](const auto &info) { return tinyc_describe(info.param())->name; });

TEST_P(EachStep, OnTheHostsRowsEqualsARun) {
  const int64_t stepRows = session.info().batch * session.info().accumulate;
  for (int step = 0; step < 20; ++step)
    EXPECT_EQ(session.step(rows.from(step % (100 / stepRows) * stepRows)).rows, stepRows);
  EXPECT_EQ(stateOf(session), train(open(model)));
}

TEST_P(EachStep, OnPulledRowsEqualsARun) {
  session.bind_training(rows.pulled());
  session.realize();
  EXPECT_EQ(stateOf(session), train(open(model)));

  const tinyc_data pulled = rows.pulled();
  const double loss = session.evaluate(&pulled).loss;
  const tinyc_data bound = rows.all();
  EXPECT_EQ(session.evaluate(&bound).loss, loss);
}

TEST_P(EachStep, AfterResumingEqualsARun) {
  const Folder folder;
  Session first = open(model, /*seed=*/7);
  first.bind_training(rows.all());
  first.realize(sized<tinyc_run>(), [](const tinyc_record &record) { return record.step < 9; });
  first.checkpoint(folder / "checkpoint", "a \"note\"\n");

  EXPECT_EQ(session.resume(folder / "checkpoint"), "a \"note\"\n");
  EXPECT_EQ(session.progress().step, 9);
  EXPECT_EQ(train(std::move(session)), train(open(model, 7)));
}

TEST_P(EachStep, ReportsLossesRatesAndEvaluations) {
  std::vector<float> losses(20), reported;
  std::vector<int64_t> evaluations;
  auto run = sized<tinyc_run>();
  run.losses = losses.data();
  run.loss_capacity = 20;
  session.set_rate_scale(2);
  session.bind_training(rows.all());
  session.bind_evaluation(rows.all());
  session.realize(run, [&](const tinyc_record &record) {
    if (record.event == TINYC_EVENT_EVAL) {
      evaluations.push_back(record.step);
    } else {
      reported.push_back(static_cast<float>(record.loss));
      EXPECT_NEAR(record.rates[0], 0.01 * (1 + std::cos(M_PI * (record.step - 1) / 20)), 1e-8);
    }
    return true;
  });
  EXPECT_EQ(losses, reported);
  EXPECT_THAT(evaluations, ElementsAre(8, 16, 20));
  EXPECT_EQ(session.progress().last_eval->rows, 100);
  EXPECT_GT(session.progress().last_eval->metrics[CLASSIFIER_METRIC_ACCURACY], 0.8);
}

TEST_P(EachStep, IsProfiledByKernel) {
  std::vector<double> seconds(session.info().kernel_count);
  session.profile(seconds.data());
  session.step(rows.from(0));
  for (size_t i = 0; i < seconds.size(); ++i) {
    const std::string function = session.info().kernels[i]->function;
    EXPECT_EQ(seconds[i] > 0, function == "count" || function == "step" || function == "update")
        << i;
  }
}

TEST(Session, SavedWeightsPredictTheSameElsewhere) {
  const Folder folder;
  Rows rows;
  const auto predict = [&](Session &session) {
    std::vector<float> scores(100 * classes);
    void *outputs[] = {scores.data()};
    session.predict(rows.all(), outputs);
    return scores;
  };
  Session trained = open(classifier_model()), other = open(accumulating_model(), 1);
  trained.step(rows.from(0));
  trained.save(folder / "weights", "cat\n\"dög\"");
  EXPECT_NE(predict(other), predict(trained));
  EXPECT_EQ(other.load(folder / "weights"), "cat\n\"dög\"");
  EXPECT_EQ(predict(other), predict(trained));
}

TEST(Session, WhiteningDecorrelatesTheData) {
  Rows rows;
  for (size_t i = 1; i < rows.x.size(); ++i)
    rows.x[i] += rows.x[i - 1] / 2;
  Session session = open(whitener_model());
  EXPECT_THAT([&] { session.step(rows.from(0)); },
              failsWith(TINYC_ERROR_ARGUMENT, "'white.weight' is initialised from data"));

  const tinyc_data data = rows.all();
  session.initialize_from_data(&data);
  std::vector<float> white(rows.x.size());
  void *outputs[] = {white.data()};
  session.predict(data, outputs);
  for (int i = 0; i < features; ++i) {
    for (int j = 0; j < features; ++j) {
      double sum = 0;
      for (int row = 0; row < 100; ++row)
        sum += white[row * features + i] * white[row * features + j];
      EXPECT_NEAR(sum / 100, i == j, 1e-5);
    }
  }
}

TEST(Session, WhiteningLeavesAWrittenWeightAlone) {
  Session session = open(whitener_model());
  const std::vector<float> ones(features * features, 1);
  session.write("white.weight", ones);
  Rows rows;
  const tinyc_data data = rows.all();
  session.initialize_from_data(&data);
  EXPECT_EQ(session.read("white.weight"), ones);
}

} // namespace
} // namespace tinyc::test

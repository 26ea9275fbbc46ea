// A failed call says why, and changes nothing.

#include "test/embedding/Models.h"
#include "test/runtime/Folder.h"

#include <cmath>

namespace tinyc::test {
namespace {

TEST_P(EachStep, ThatFailsLeavesTheStateWhole) {
  Session undisturbed = open(model);
  undisturbed.step(rows.from(0));
  session.step(rows.from(0));
  // With accumulation, the earlier parts have then succeeded.
  const int64_t last = session.info().batch * session.info().accumulate - 1;

  for (const int64_t label : {int64_t{3}, int64_t{-1}, int64_t{1} << 32, INT64_MIN, INT64_MAX}) {
    Rows bad;
    bad.labels[last] = label;
    EXPECT_THAT([&] { session.step(bad.from(0)); },
                testing::AllOf(failsWith(TINYC_ERROR_DATA, "step 2: "),
                               failsWith(TINYC_ERROR_DATA, "label")));
    EXPECT_EQ(stateOf(session), stateOf(undisturbed));
  }
  Rows bad;
  bad.x[last * features] = NAN;
  EXPECT_THAT([&] { session.step(bad.from(0)); },
              failsWith(TINYC_ERROR_NOT_FINITE, "step 2: the loss is NaN"));
  EXPECT_EQ(stateOf(session), stateOf(undisturbed));

  EXPECT_EQ(session.step(rows.from(50)).loss, undisturbed.step(rows.from(50)).loss);
  EXPECT_EQ(stateOf(session), stateOf(undisturbed));
}

struct Failure : testing::Test {
  void TearDown() override { EXPECT_EQ(stateOf(session), stateOf(open(classifier_model()))); }

  Session session = open(classifier_model());
  Rows rows;
  Folder folder;
};

TEST_F(Failure, InAnEvaluationNamesTheRows) {
  rows.labels[99] = 3;
  const tinyc_data data = rows.all();
  EXPECT_THAT([&] { session.evaluate(&data); }, failsWith(TINYC_ERROR_DATA, "rows 98 to 99"));
}

TEST_F(Failure, OfData) {
  EXPECT_THAT([&] { session.realize(); }, failsWith(TINYC_ERROR_ARGUMENT, "no training data"));
  EXPECT_THAT([&] { session.bind_training(tinyc_rows(15, rows.from(0))); },
              failsWith(TINYC_ERROR_DATA, "15 rows, fewer than the 16 of one step"));
  EXPECT_THAT([&] { session.bind_training(tinyc_rows(1, rows.from(0))); },
              failsWith(TINYC_ERROR_DATA, "has 1 row, fewer"));
  const void *inputs[] = {rows.x.data(), nullptr};
  EXPECT_THAT([&] { session.step(inputs); }, failsWith(TINYC_ERROR_ARGUMENT, "input 'label'"));
  inputs[1] = reinterpret_cast<char *>(rows.labels.data()) + 4;
  EXPECT_THAT([&] { session.step(inputs); }, failsWith(TINYC_ERROR_ARGUMENT, "aligned to 8"));

  tinyc_data data = rows.pulled();
  data.pull = [](void *, const tinyc_request *, const void **) { return 5; };
  session.bind_training(data);
  EXPECT_THAT([&] { session.realize(); },
              failsWith(TINYC_ERROR_DATA, "step 1: the data callback returned 5"));
}

TEST_F(Failure, OfNamesAndSizes) {
  EXPECT_THAT([&] { session.read("l2.bias"); }, failsWith(TINYC_ERROR_ARGUMENT, "'l2.bias'"));
  EXPECT_THAT([&] { session.read("l1.bias/grad"); },
              failsWith(TINYC_ERROR_ARGUMENT, "--keep-grads"));
  EXPECT_THAT([&] { session.write<float>("scores.bias", {1, 2}); },
              failsWith(TINYC_ERROR_ARGUMENT, "takes 12 bytes, not 8"));
  EXPECT_THAT([&] { session.write<int>("scores.bias", {1, 2, 3}); },
              failsWith(TINYC_ERROR_ARGUMENT, "another type"));
  EXPECT_THAT([&] { session.read<double>("l1.bias"); },
              failsWith(TINYC_ERROR_ARGUMENT, "another type"));
}

TEST_F(Failure, OfFilesFromElsewhere) {
  open(whitener_model()).save(folder / "weights");
  open(accumulating_model(), 1).checkpoint(folder / "checkpoint");
  EXPECT_THAT([&] { session.load(folder / "weights"); }, failsWith(TINYC_ERROR_FILE, "is missing"));
  EXPECT_THAT([&] { session.load_partial(folder / "weights"); },
              failsWith(TINYC_ERROR_FILE, "no tensor fits"));
  EXPECT_THAT([&] { session.resume(folder / "weights"); },
              failsWith(TINYC_ERROR_FILE, "not a checkpoint"));
  EXPECT_THAT([&] { session.resume(folder / "checkpoint"); },
              failsWith(TINYC_ERROR_FILE, "another model: 'accumulating'"));
}

TEST_F(Failure, OfAChangedCheckpoint) {
  open(classifier_model(), 1).checkpoint(folder / "checkpoint");
  std::string damaged = folder.read("checkpoint"), newer = damaged;
  damaged.back() ^= 1;
  EXPECT_THAT([&] { session.resume(folder.write("damaged", damaged)); },
              failsWith(TINYC_ERROR_FILE, "checksum"));
  const std::string version = R"("tinyc.checkpoint":")";
  newer[newer.find(version) + version.size()] = '9';
  EXPECT_THAT([&] { session.resume(folder.write("newer", newer)); },
              failsWith(TINYC_ERROR_FILE, "format 9, and needs a newer tinyc"));
}

TEST_F(Failure, ToSaveStateThatIsNotFinite) {
  Session broken = open(classifier_model());
  broken.write<float>("scores.bias", {0, INFINITY, 0});
  const std::string path = folder.write("file", "old");
  EXPECT_THAT([&] { broken.save(path); }, failsWith(TINYC_ERROR_NOT_FINITE, "'scores.bias'"));
  EXPECT_THAT([&] { broken.checkpoint(path); }, failsWith(TINYC_ERROR_NOT_FINITE, "'scores.bias'"));
  EXPECT_EQ(folder.read("file"), "old");
}

} // namespace
} // namespace tinyc::test

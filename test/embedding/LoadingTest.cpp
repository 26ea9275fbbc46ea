// Several files of weights, and files of only the trained ones.

#include "test/embedding/Models.h"
#include "test/runtime/Folder.h"

namespace tinyc::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

struct Loading : testing::Test {
  Session session = open(classifier_model()), other = open(classifier_model(), 1);
  Folder folder;
};

TEST_F(Loading, SeveralFilesGivesEachNoteAndTheLastValues) {
  open(classifier_model(), 2).save(folder / "first", "one");
  other.save(folder / "second");
  const Session::Loaded loaded = session.load_files({folder / "first", folder / "second"});
  EXPECT_THAT(loaded.notes, ElementsAre("one", ""));
  EXPECT_THAT(loaded.summary, HasSubstr("loaded 8 of the model's 8 tensors"));
  EXPECT_EQ(loaded.skipped, "");
  EXPECT_EQ(stateOf(session), stateOf(other));
}

TEST_F(Loading, ThatFailsInALaterFileChangesNothing) {
  other.save(folder / "good");
  const std::string index =
      folder.write("index.json", R"({"weight_map": {"l1.bias": "good", "l1.weight": "lost"}})");
  EXPECT_THAT([&] { session.load(index); }, failsWith(TINYC_ERROR_FILE, "lost: cannot read"));
  EXPECT_THAT([&] { session.load_files({folder / "good", folder / "lost"}); },
              failsWith(TINYC_ERROR_FILE, "lost: cannot read"));
  EXPECT_THAT([&] { session.load_files({}); }, failsWith(TINYC_ERROR_ARGUMENT, "no file"));
  EXPECT_THAT([&] { session.load_files({folder / "good"}, 64); },
              failsWith(TINYC_ERROR_UNSUPPORTED, "newer than this library"));
  EXPECT_EQ(stateOf(session), stateOf(open(classifier_model())));
}

TEST_F(Loading, WithAnOlderLibraryIsRefused) {
  tinyc_api older = *session.get()->api;
  older.size = offsetof(tinyc_api, load_files);
  const tinyc_api *own = std::exchange(session.get()->api, &older);
  EXPECT_EQ(tinyc_load_files(session.get(), nullptr, 0, 0, nullptr), TINYC_ERROR_UNSUPPORTED);
  EXPECT_THAT([&] { session.save_trained(folder / "file"); },
              failsWith(TINYC_ERROR_UNSUPPORTED, "compile the model again"));
  session.get()->api = own;
}

TEST(SavingTrained, KeepsAWhiteningWeight) {
  const Folder folder;
  Rows rows;
  Session whitened = open(whitener_model()), restored = open(whitener_model());
  whitened.bind_training(rows.all());
  whitened.realize();
  whitened.save_trained(folder / "trained");
  restored.load(folder / "trained");
  EXPECT_EQ(restored.read("white.weight"), whitened.read("white.weight"));
}

} // namespace
} // namespace tinyc::test

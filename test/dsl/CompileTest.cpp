// Compiling to files and into the process, and the data that a compiled model takes.

#include "test/dsl/Support.h"

#include <fstream>
#include <future>

namespace tinyc::test {
namespace {

Model line() {
  auto graph = [] {
    Tensor x = input("x", {1}), y = input("y", {1});
    Tensor fit = linear("fit", x, {.out_features = 1});
    return Results{.loss = mse_loss(fit, y),
                   .metrics = {{"distance", abs(fit - y)}},
                   .outputs = {{"fit", fit}, {"large", fit > 4}}};
  };
  return {.graph = graph, .batch = 4, .train = {{.optimizer = {sgd({.lr = 0.1})}, .steps = 400}}};
}

const Floats xs = {0, 1, 2, 3}, ys = {1, 3, 5, 7};
const Data points = {{"x", xs}, {"y", ys}};

TEST(Realize, GivesEveryLossAndTheFinalScores) {
  CompiledModel model = compile(line());
  double before = model.evaluate(points).loss;
  tinyc::Run run = model.realize(points, {{"y", Floats{24}}, {"x", Floats{10}}});
  ASSERT_EQ(run.losses.size(), 400);
  EXPECT_NEAR(run.losses.front(), before, 1e-4);
  EXPECT_LT(run.losses.back(), 1e-8);
  EXPECT_NEAR(run.loss, 9, 1e-2);
  EXPECT_NEAR(run.metrics.at("distance"), 3, 1e-3);
  EXPECT_THAT(model.predict("fit", {{"x", counting(5)}}), isNear({3, 5, 7, 9, 11}, 1e-3));
  EXPECT_THAT(model.predict<uint8_t>("large", points), ElementsAre(0, 0, 1, 1));
}

TEST(Realize, StopsAndGoesOn) {
  CompiledModel model = compile(line());
  auto untilThird = [](const tinyc_record &record) { return record.step < 3; };
  EXPECT_EQ(model.realize(points, {}, {.steps = 10, .on_record = untilThird}).losses.size(), 3);
  tinyc::Run rest = model.realize(points);
  EXPECT_EQ(rest.losses.size(), 7);
  EXPECT_FLOAT_EQ(rest.loss, rest.losses.back());
  EXPECT_THAT([&] { model.realize(points); }, ThrowsMessage<SessionError>(HasSubstr("10 steps")));
  EXPECT_THROW(model.session().step(), SessionError) << "the caller's rows are still bound";
}

TEST(CompiledModel, LoadsAFileThatWasCompiledAgainWhileTheOldOneIsInUse) {
  Folder folder;
  compile(predicting([] { return identity(1.0); }), folder / "y.so");
  CompiledModel first(folder / "y.so");
  compile(predicting([] { return identity(2.0); }), folder / "y.so");
  EXPECT_THAT(CompiledModel(folder / "y.so").predict("y"), ElementsAre(2));
  EXPECT_THAT(first.predict("y"), ElementsAre(1));
}

TEST(Options, TuneAndReport) {
  Folder folder;
  auto contentsOf = [&](const char *name) {
    std::ifstream file(folder / name);
    return std::string(std::istreambuf_iterator<char>(file), {});
  };
  Model model = predicting([] { return linear("fc", input("x", {256}), {.out_features = 256}); });
  testing::internal::CaptureStderr();
  compile(model,
          {.tune_seconds = 0.01, .tuning = folder / "tuned.json", .report = folder / "page.html"});
  EXPECT_THAT(testing::internal::GetCapturedStderr(), HasSubstr("remark: timed "));
  EXPECT_THAT(contentsOf("tuned.json"), HasSubstr("tinyc_tuning"));
  EXPECT_THAT(contentsOf("page.html"), HasSubstr("fc.weight"));

  auto refuses = [&](const CompileOptions &options, const char *message) {
    EXPECT_THAT([&] { compile(model, folder / "y.so", options); },
                ThrowsMessage<Error>(HasSubstr(message)));
  };
  refuses({.tuning = folder / "page.html"}, "not valid JSON");
  refuses({.report = folder / "./y.so"}, "a file each");
  refuses({.tune_seconds = NAN}, "from 0 seconds to a week");
}

TEST(Data, IsCheckedAgainstTheInputs) {
  CompiledModel model =
      compile(predicting([] { return input("left", {2}) + input("right", {1}); }));
  auto refuses = [&](const Data &data, const char *message) {
    EXPECT_THAT([&] { model.predict("y", data); }, ThrowsMessage<SessionError>(HasSubstr(message)));
  };
  refuses({{"lift", xs}}, "no input 'lift'; did you mean 'left'?");
  refuses({{"left", xs}, {"left", xs}}, "given twice");
  refuses({{"left", std::vector<int32_t>(2)}}, "is f32, but its data is i32");
  refuses({{"left", counting(3)}}, "the 3 values of 'left' do not make rows of shape [2]");
  refuses({{"left", xs}, {"right", xs}}, "'right' has 4 rows, but 'left' has 2");
  refuses({{"left", xs}}, "right");
  EXPECT_THAT([&] { model.predict<int64_t>("y"); },
              ThrowsMessage<SessionError>(HasSubstr("is f32, not i64")));
}

TEST(Compile, WritesALibraryThatLoads) {
  Folder folder;
  compile(line(), folder / "line.so");
  EXPECT_TRUE(std::filesystem::exists(folder / "line.h"));
  auto weight = [&](int64_t seed) {
    return CompiledModel(folder / "line.so", {.seed = seed}).session().read("fit.weight");
  };
  EXPECT_EQ(weight(1), weight(1));
  EXPECT_NE(weight(1), weight(2));
  EXPECT_THAT([&] { CompiledModel{folder / "line.h"}; },
              ThrowsMessage<SessionError>(HasSubstr("line.h")));
}

TEST(Compile, ThrowsWhatTheCompilerRefuses) {
  Folder folder;
  EXPECT_THAT([&] { compile(line(), folder / "line.dll"); },
              ThrowsMessage<Error>(HasSubstr("cannot tell what to write")));
  EXPECT_THAT([&] { compile(line(), folder / "missing/line.so"); },
              ThrowsMessage<Error>(AllOf(StartsWith(__FILE__), HasSubstr("missing/line."))));
  EXPECT_THAT([&] { compile(line(), {.archs = {"z80"}}); }, ThrowsMessage<Error>(HasSubstr("z80")));
}

TEST(Compile, TakesATargetAndAPrecision) {
  Folder folder;
  compile(line(), folder / "line.ptx",
          {.target = Target::Cuda, .precision = Precision::Bf16, .archs = {"sm_90"}});
  std::ifstream ptx(std::string(folder / "line.ptx"));
  EXPECT_THAT(std::string(std::istreambuf_iterator(ptx), {}), HasSubstr(".target sm_90"));
  EXPECT_THAT([&] { compile(line(), {.target = Target::Vulkan, .precision = Precision::Tf32}); },
              ThrowsMessage<Error>(HasSubstr("tf32")));
}

TEST(Compile, KeepsModelsOfSeveralThreadsApart) {
  auto scaleBy = [](double factor) {
    return compile(predicting([=] { return input("x", {}) * factor; }));
  };
  auto other = std::async(std::launch::async, scaleBy, 3);
  CompiledModel twice = scaleBy(2), thrice = other.get();
  EXPECT_THAT(twice.predict("y", {{"x", xs}}), ElementsAre(0, 2, 4, 6));
  twice = std::move(thrice);
  EXPECT_THAT(twice.predict("y", {{"x", xs}}), ElementsAre(0, 3, 6, 9));
}

} // namespace
} // namespace tinyc::test

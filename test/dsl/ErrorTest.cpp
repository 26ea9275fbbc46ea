// Faults in a model are thrown with the user's own file and line.

#include "test/dsl/Support.h"

namespace tinyc::test {
namespace {

std::string errorOf(const Model &model) {
  try {
    compile(model, Folder() / "model.mlir");
  } catch (const Error &error) {
    return error.what();
  }
  return "no error";
}

/// How a message begins that points `offset` lines away from the caller.
std::string at(int offset, std::source_location here = std::source_location::current()) {
  return std::string(here.file_name()) + ":" + std::to_string(here.line() + offset) + ":";
}

Tensor images() { return input("x", {3, 8, 8}); }
Tensor fitted() { return linear("fc", flatten(images()), {.out_features = 2}); }

TEST(Error, NamesTheLineOfAnOperator) {
  Model model = predicting([] { return images() + arange(5); });
  EXPECT_THAT(errorOf(model), StartsWith(at(-1)));
  EXPECT_THAT(errorOf(model), HasSubstr("'add': shapes [4, 3, 8, 8] and [5] do not broadcast"));
}

TEST(Error, NamesTheUsersLineForAFaultDeepInsideAnOp) {
  Model model = predicting([] { return attention(images(), rand({5, 8, 8}), rand({8, 8})); });
  EXPECT_THAT(errorOf(model), AllOf(StartsWith(at(-1)), HasSubstr("'attention': the leading")));
}

TEST(Error, NamesTheLayerAndEachScope) {
  Model model = predicting([] {
    Scope outer("net");
    Scope inner("stem");
    return conv2d("c1", images(), {.out_channels = 4, .kernel_size = 11});
  });
  std::string message = errorOf(model);
  EXPECT_THAT(message, AllOf(StartsWith(at(-3)), HasSubstr("'net.stem.c1': the kernel spans 11")));
  EXPECT_THAT(message, AllOf(HasSubstr("\n" + at(-5)), HasSubstr("note: inside 'net.stem'\n")));
  EXPECT_THAT(message, AllOf(HasSubstr("\n" + at(-7)), testing::EndsWith("note: inside 'net'")));
}

TEST(Error, NamesTheLineInsideAUsersOptimizer) {
  auto rule = [](Update &update) { update.parameter -= matmul(update.gradient, update.gradient); };
  std::string message = errorOf(minimising(fitted, {.optimizer = {{.lr = 1, .rule = rule}}}));
  EXPECT_THAT(message, StartsWith(at(-2)));
  EXPECT_THAT(message, AllOf(HasSubstr("cannot multiply [2, 192] by [2, 192]"),
                             HasSubstr("note: inside 'fc.weight'")));
}

TEST(Error, RefusesBadOps) {
  std::pair<std::function<Tensor(Tensor)>, const char *> cases[] = {
      {[](Tensor x) { return reshape(x, {5, -1}); }, "the 768 elements of [4, 3, 8, 8] to [5, -1]"},
      {[](Tensor x) { return sum(x, {1, -3}); }, "'dim' lists axis 1 twice"},
      {[](Tensor x) { return x * x.size(4); }, "'dim' is 4, but the axes of shape [4, 3, 8, 8]"},
      {[](Tensor x) { return mean(x > 0); }, "must be f32, not bool"},
      {[](Tensor x) { return where(x, 1, 0); }, "the condition must be bool, not f32"},
      {[](Tensor x) { return slice(x, {.dim = 1, .start = 3}); }, "is empty"},
      {[](Tensor x) { return chunk(x, 5, 2)[0]; }, "comes out as 4 chunks, not 5"},
      {[](Tensor x) { return cat({x, flatten(x)}); }, "[4, 3, 8, 8] and [4, 192] may differ only"},
      {[](Tensor x) { return pad(x, {8, 0}, {PadMode::Reflect}); }, "cannot reflect 8"},
      {[](Tensor x) { return pad(x, {INT64_MAX, 1}); }, "over the limit"},
      {[](Tensor x) { return expand(x, {1 << 30, 1 << 30, 4, 3, 8, 8}); }, "over the limit"},
      {[](Tensor x) { return max_pool2d(x, {2, 2, 2}); }, "one integer or 2"},
      {[](Tensor x) { return one_hot(x, 3); }, "must hold integers, not f32"},
      {[](Tensor x) { return cross_entropy(x, arange(4)); }, "must have shape [4, 8, 8], not [4]"},
      {[](Tensor x) { return mse_loss(x, 0); }, "the same shape, not [4, 3, 8, 8] and []"},
      {[](Tensor x) { return dropout(x, NAN); }, "'p' must be from 0 to 1"},
      {[](Tensor x) { return grad(x, x); }, "only a scalar has a gradient"},
      {[](Tensor x) { return x + Tensor(); }, "used before it has a value"},
      {[](Tensor) { return constant({256}, {}, DType::U8); }, "256 does not fit u8"},
      {[](Tensor) { return images(); }, "the input 'x' is already declared"},
      {[](Tensor x) { return layer_norm("", x); }, "needs a name"},
      {[](Tensor x) { return layer_norm("n", layer_norm("n", x)); }, "'n.weight' is already"},
      {[](Tensor x) { return layer_norm(shared("n"), x); }, "no 'n.weight' to share"},
      {[](Tensor x) { return layer_norm(shared("n"), flatten(layer_norm("n", x))); },
       "cannot share 'n.weight' of shape [8], since this use needs [192]"},
      {[](Tensor x) { return layer_norm("n", x, {.bias = x}); }, "'bias' must have shape [8]"},
      {[](Tensor x) { return std::ignore = layer_norm("n", x), state("n.bais"); },
       "did you mean 'n.bias'?"},
      {[](Tensor) { return parameter("w", {2, 2}, {Whitening()}); }, "'whitening' is only for"},
  };
  for (auto &[build, message] : cases)
    EXPECT_THAT(errorOf(predicting([&] { return build(images()); })),
                AllOf(StartsWith(__FILE__), HasSubstr(message)));
}

TEST(Error, RefusesBadRecipes) {
  auto collapse = [](Update &update) { update.slots[0] = sum(update.gradient); };
  auto twoRates = [](double, const Progress &) { return arange(2); };
  std::pair<Recipe, const char *> cases[] = {
      {{}, "no 'optimizer'"},
      {{.optimizer = {sgd({.lr = -1})}}, "'lr' must be"},
      {{.optimizer = {sgd(), sgd().on({"*.bias"})}}, "must come last"},
      {{.optimizer = {sgd().on({"*.bias"})}}, "no optimizer trains 'fc.weight'"},
      {{.optimizer = {sgd()}, .freeze = {"fc.bais"}}, "matches no parameter; did you mean"},
      {{.optimizer = {sgd()}, .freeze = {"*"}}, "no parameter to train"},
      {{.optimizer = {sgd()}, .steps = 1, .epochs = 1}, "not both"},
      {{.optimizer = {sgd().with(twoRates)}}, "must give a scalar, not shape [2]"},
      {{.optimizer = {{.slots = {"grad"}, .rule = collapse}}}, "cannot be named 'grad'"},
      {{.optimizer = {{.slots = {"m"}, .rule = collapse}}},
       "slot 'm' from f32 [2, 192] into f32 []"},
  };
  for (auto &[recipe, message] : cases)
    EXPECT_THAT(errorOf(minimising(fitted, recipe)),
                AllOf(StartsWith(__FILE__), HasSubstr(message)));
}

TEST(Error, RefusesTensorsThatOutliveTheirPlace) {
  Tensor kept;
  auto once = [&] { return kept = kept.defined() ? kept : fitted(); };
  EXPECT_THAT(errorOf(minimising(once, {.optimizer = {sgd()}})), HasSubstr("outside the run"));
  EXPECT_THAT([&] { kept.shape(); }, ThrowsMessage<Error>(HasSubstr("outside the run")));
  EXPECT_THAT([] { return arange(3); },
              ThrowsMessage<Error>(HasSubstr("only inside a model's function")));

  Tensor norms;
  auto rule = [&](Update &update) {
    norms = sum(update.gradient) + (norms.defined() ? norms : step());
  };
  EXPECT_THAT(errorOf(minimising(fitted, {.optimizer = {{.rule = rule}}})),
              HasSubstr("outside the update that made it"));
}

TEST(Error, RefusesAModelThatDiffersInTraining) {
  auto resized = [] { return parameter("w", {training() ? 2 : 3}); };
  EXPECT_THAT(errorOf(minimising(resized, {.optimizer = {sgd()}})),
              HasSubstr("'w' has shape [2] in training, but [3] outside it"));
}

TEST(Error, StopsALoopThatNeverEnds) {
  Model model = predicting([]() -> Tensor {
    for (Tensor x = images();;)
      x = relu(x);
  });
  EXPECT_THAT(errorOf(model), AllOf(StartsWith(at(-2)), HasSubstr("over the limit")));
}

} // namespace
} // namespace tinyc::test

// The distributions of the random ops and of the initial values. Seeds are fixed, and each bound is
// one that a right generator would pass more than 999 times in 1000.

#include "test/dsl/Support.h"

#include <numbers>

namespace tinyc::test {
namespace {

/// Shows what `augment` makes of a batch in training, as the gradient of a parameter that weighs
/// each element of it.
class Augmented {
public:
  Augmented(int64_t batch, const Shape &row, const std::function<Tensor(Tensor)> &augment,
            int64_t accumulate = 1, SessionOptions options = {})
      : model(compile(minimising(
                          [&] {
                            Tensor y = augment(input("x", row));
                            return sum(y * parameter("w", y.shape()));
                          },
                          {.optimizer = {sgd()}, .steps = 100, .accumulate = accumulate}, batch),
                      {.keep_grads = true}, options)) {}

  Floats step(const Floats &rows) {
    const void *inputs[] = {rows.data()};
    model.session().step(inputs);
    return model.session().read("w/grad");
  }

private:
  CompiledModel model;
};

std::vector<Floats> rowsOf(const Floats &values, size_t rowSize) {
  std::vector<Floats> rows;
  for (auto row = values.begin(); row != values.end(); row += rowSize)
    rows.emplace_back(row, row + rowSize);
  return rows;
}

Floats repeated(const Floats &row, int64_t times) {
  Floats rows;
  while (times--)
    rows.insert(rows.end(), row.begin(), row.end());
  return rows;
}

/// Pearson's test that `outcomes` different ones occur, and equally often.
template <typename Outcome>
void expectUniform(const std::map<Outcome, int> &counts, int outcomes) {
  ASSERT_EQ(counts.size(), outcomes);
  double expected = 0, statistic = 0;
  for (const auto &[outcome, count] : counts)
    expected += 1.0 * count / outcomes;
  for (const auto &[outcome, count] : counts)
    statistic += std::pow(count - expected, 2) / expected;
  EXPECT_LT(statistic, outcomes + 5 * std::sqrt(2.0 * outcomes));
}

/// The Kolmogorov–Smirnov test that `values` follow `cdf`.
void expectDistribution(Floats values, const std::function<double(double)> &cdf) {
  std::ranges::sort(values);
  double distance = 0;
  for (size_t i = 0; i < values.size(); ++i)
    distance = std::max(distance, std::abs(cdf(values[i]) - (i + 0.5) / values.size()));
  EXPECT_LT(distance, 2 / std::sqrt(values.size()));
}

auto uniform(double low, double high) {
  return [=](double x) { return (x - low) / (high - low); };
}

/// Cut at `limit` standard deviations.
auto normal(double mean, double deviation, double limit = INFINITY) {
  using std::numbers::sqrt2;
  return [=](double x) {
    return 0.5 + 0.5 * std::erf((x - mean) / deviation / sqrt2) / std::erf(limit / sqrt2);
  };
}

TEST(Dropout, MasksDifferByStepRowAndCall) {
  Augmented twice(32, {128}, [](Tensor x) { return cat({dropout(x, 0.75), dropout(x, 0.75)}, 1); });
  std::set<Floats> masks;
  std::map<float, int> counts;
  for (int step = 0; step < 4; ++step) {
    Floats values = twice.step(Floats(32 * 128, 1));
    for (const Floats &mask : rowsOf(values, 128))
      masks.insert(mask);
    for (float value : values)
      ++counts[value];
  }
  EXPECT_EQ(masks.size(), 4 * 32 * 2);
  EXPECT_THAT(counts, ElementsAre(testing::Key(0), testing::Key(4)));
  EXPECT_NEAR(counts[0] / (4.0 * 32 * 256), 0.75, 0.01);
}

TEST(Dropout, GoesByTheRowsPlaceInTheStep) {
  auto columns = [](Tensor x) { return mean(dropout(x), 0); };
  Floats ones(8 * 64, 1), whole = Augmented(8, {64}, columns, 1, {.threads = 1}).step(ones);
  EXPECT_EQ(Augmented(2, {64}, columns, 4, {.threads = 3}).step(ones), whole);
  EXPECT_NE(Augmented(8, {64}, columns, 1, {.seed = 1}).step(ones), whole);
}

TEST(Augmentations, AreTheIdentityOutsideTraining) {
  CompiledModel model = compile(predicting([] {
    Tensor x = random_flip(random_crop(dropout(input("x", {3, 3})), 1), -1);
    auto [images, labels] = cutmix(x, flatten(x), {.size = 2});
    return flatten(images) + labels - flatten(x);
  }));
  EXPECT_EQ(model.predict("y", {{"x", counting(45)}}), counting(45));
}

TEST(RandomFlip, FlipsWholeRowsWithItsProbability) {
  Augmented flipped(2000, {2, 2}, [](Tensor x) { return random_flip(x, -1, 0.3); });
  std::map<Floats, int> counts;
  for (const Floats &row : rowsOf(flipped.step(repeated(counting(4), 2000)), 4))
    ++counts[row];
  EXPECT_THAT(counts, ElementsAre(testing::Key(counting(4)), testing::Key(Floats{2, 1, 4, 3})));
  EXPECT_NEAR(counts[counting(4)] / 2000.0, 0.7, 0.04);
}

TEST(RandomCrop, CutsThePaddedImageAtAUniformOffset) {
  constexpr int channels = 2, height = 4, width = 5, size = channels * height * width, rows = 500;
  for (PadMode mode : {PadMode::Constant, PadMode::Reflect}) {
    auto source = [&](int place, int length) {
      int mirrored = place < 0 ? -place : 2 * (length - 1) - place;
      return place >= 0 && place < length ? place : mode == PadMode::Reflect ? mirrored : -1;
    };
    std::map<Floats, int> counts;
    for (int offset = 0; offset < 25; ++offset) {
      Floats crop;
      for (int i = 0; i < size; ++i) {
        int y = source(i / width % height + offset / 5 - 2, height);
        int x = source(i % width + offset % 5 - 2, width);
        crop.push_back(x < 0 || y < 0 ? 0 : (i / (height * width) * height + y) * width + x + 1);
      }
      counts[crop] = 0;
    }
    Augmented cropped(rows, {channels, height, width},
                      [&](Tensor x) { return random_crop(x, 2, mode); });
    for (int step = 0; step < 4; ++step)
      for (const Floats &row : rowsOf(cropped.step(repeated(counting(size), rows)), size))
        ++counts[row];
    expectUniform(counts, 25);
  }
}

TEST(Cutmix, MixesLabelsByTheAreaOfASquareFromAnotherRow) {
  constexpr int rows = 6, height = 4, width = 5, area = height * width;
  // Row r is filled with r, and is of class r.
  Floats images;
  for (int row = 0; row < rows; ++row)
    images.insert(images.end(), area, row);
  Augmented mixed(rows, {1, height, width}, [](Tensor x) {
    Mixed both = cutmix(x, one_hot(arange(x.size(0)), rows), {.size = 3, .from_step = 2});
    return cat({flatten(both.images), both.labels}, 1);
  });
  std::map<int, int> corners, distances;
  for (int step = 0; step < 100; ++step) {
    for (int row = 0; const Floats &result : rowsOf(mixed.step(images), area + rows)) {
      Floats image(result.begin(), result.begin() + area), expected(area, row), shares(rows);
      if (step >= 2) {
        int corner = std::ranges::mismatch(image, expected).in1 - image.begin();
        ASSERT_LT(corner + 2 * width + 2, area);
        for (int i = 0; i < 9; ++i)
          expected[corner + i / 3 * width + i % 3] = image[corner];
        ++corners[corner];
        ++distances[(static_cast<int>(image[corner]) - row + rows) % rows];
      }
      ASSERT_EQ(image, expected);
      for (float pixel : image)
        shares[static_cast<int>(pixel)] += 1.0 / area;
      ASSERT_THAT(Floats(result.begin() + area, result.end()), isNear(shares));
      ++row;
    }
  }
  expectUniform(corners, 2 * 3);
  expectUniform(distances, rows - 1);
}

TEST(Rand, GivesEachRowOfTheDataItsOwnDraws) {
  auto draws = [](int64_t batch) {
    auto noise = [] {
      Tensor x = input("x", {1});
      Shape shape = {x.size(0), 200};
      return x + cat({rand(shape, {.per_row = true}), randn(shape, {.per_row = true})}, 1);
    };
    return compile(predicting(noise, batch)).predict("y", {{"x", Floats(50)}});
  };
  Floats values = draws(8), kinds[2];
  EXPECT_EQ(draws(7), values);
  for (size_t i = 0; i < values.size(); ++i)
    kinds[i / 200 % 2].push_back(values[i]);
  expectDistribution(kinds[0], uniform(0, 1));
  expectDistribution(kinds[1], normal(0, 1));
}

TEST(Init, FollowsItsDistribution) {
  constexpr double fanIn = 50 * 9, fanOut = 100 * 9, he = std::numbers::sqrt2;
  const double xavier = std::sqrt(6 / (fanIn + fanOut)), bound = 1 / std::sqrt(fanIn);
  std::vector<std::pair<std::optional<Init>, std::function<double(double)>>> cases = {
      {std::nullopt, uniform(-bound, bound)},
      {Uniform{2, 5}, uniform(2, 5)},
      {Normal{1, 3}, normal(1, 3)},
      {Normal{1, 3, true}, normal(1, 3, 2)},
      {HeNormal{}, normal(0, he * bound)},
      {HeNormal{true}, normal(0, he * bound / 0.8796, 2)},
      {XavierUniform{}, uniform(-xavier, xavier)},
      {std::nullopt, uniform(-bound, bound)}};
  CompiledModel model = compile(predicting([&] {
    Tensor x = input("x", {50, 3, 3});
    for (int i = 0; const auto &[init, cdf] : cases)
      std::ignore =
          conv2d(std::to_string(i++), x,
                 {.out_channels = 100, .kernel_size = 3, .weight = ParameterOptions{init}});
    return x;
  }));
  auto weight = [&](int i) { return model.session().read(std::to_string(i) + ".weight"); };
  for (int i = 0; const auto &[init, cdf] : cases) {
    SCOPED_TRACE(i);
    expectDistribution(weight(i++), cdf);
  }
  EXPECT_THAT(weight(3), Each(FloatNear(1, 6)));
  EXPECT_NE(weight(0), weight(7));
}

} // namespace
} // namespace tinyc::test

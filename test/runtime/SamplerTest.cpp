// The host's sampler and the compiled one pick the same rows.

#include "runtime/support/Sampler.h"
#include "pick_random.h"
#include "pick_sequential.h"
#include "pick_shuffle.h"
#include "tinyc/Session.h"

#include <gtest/gtest.h>

#include <numeric>

namespace tinyc::runtime {
namespace {

void compare(const tinyc_model *model, int64_t seed, int64_t rows) {
  auto options = sized<tinyc_options>();
  options.seed = seed;
  options.threads = 1;
  Session session(model, options);
  std::vector<float> numbers(rows);
  std::iota(numbers.begin(), numbers.end(), 0.0F);
  const void *input = numbers.data();
  session.bind_training(tinyc_rows(rows, &input));

  const tinyc_info &info = session.info();
  for (int64_t step = 0; step < 100; ++step) {
    const Sampler sampler({info.sampler, seed, rows, info.batch}, step);
    const double *picked = session.step().metrics;
    for (int64_t place = 0; place < info.batch; ++place)
      ASSERT_EQ(picked[place], sampler.pick(place))
          << info.name << ", seed " << seed << ", " << rows << " rows, step " << step;
  }
}

TEST(Sampler, PicksWhatACompiledStepFetches) {
  for (const tinyc_model *model :
       {pick_shuffle_model(), pick_sequential_model(), pick_random_model()})
    for (const int64_t seed : {int64_t{0}, int64_t{-7}, INT64_MAX})
      // A shuffle works on an even number of bits, and on at least six.
      for (const int64_t rows : {3, 4, 64, 65, 256, 257, 1000, 65'536, 65'537, 300'000})
        compare(model, seed, rows);
}

} // namespace
} // namespace tinyc::runtime

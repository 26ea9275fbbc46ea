// The test models, and data for them.

#pragma once

#include "accumulating.h"
#include "classifier.h"
#include "tinyc/Session.h"
#include "whitener.h"

#include <gmock/gmock.h>

#include <algorithm>
#include <array>
#include <map>
#include <random>
#include <span>

namespace tinyc::test {

constexpr int64_t features = CLASSIFIER_INPUT_X_ELEMENTS;
constexpr int64_t classes = CLASSIFIER_OUTPUT_SCORES_ELEMENTS;

/// Random rows, each labelled with the largest of its first features.
struct Rows {
  explicit Rows(int64_t count = 100) : x(count * features), labels(count) {
    std::mt19937 random(count);
    std::ranges::generate(x, [&] { return std::normal_distribution<float>()(random); });
    for (int64_t i = 0; i < count; ++i) {
      const float *row = &x[i * features];
      labels[i] = std::max_element(row, row + classes) - row;
    }
  }

  /// Valid until the next call.
  const void *const *from(int64_t row) {
    pointers = {&x[row * features], &labels[row]};
    return pointers.data();
  }

  tinyc_data all() { return tinyc_rows(std::ssize(labels), from(0)); }

  /// The same rows, through a callback.
  tinyc_data pulled() {
    const auto pull = [](void *user, const tinyc_request *request, const void **inputs) {
      std::copy_n(static_cast<Rows *>(user)->from(request->first_row), 2, inputs);
      return 0;
    };
    return {sizeof(tinyc_data), std::ssize(labels), nullptr, pull, this};
  }

  std::vector<float> x;
  std::vector<int64_t> labels;
  std::array<const void *, 2> pointers{};
};

inline Session open(const tinyc_model *model, int64_t seed = 0, int64_t threads = 2) {
  return Session(model, {sizeof(tinyc_options), seed, threads, nullptr, 0, 0, nullptr});
}

using State = std::map<std::string, std::vector<char>>;

/// The bits of all that lasts from one step to the next.
inline State stateOf(const Session &session) {
  State state;
  for (const tinyc_tensor *tensor : std::span(session.info().state, session.info().state_count))
    if (tensor->role != TINYC_ACCUMULATOR)
      state[tensor->name] = session.read<char>(tensor->name);
  return state;
}

/// The state after the whole recipe.
inline State train(Session session) {
  Rows rows;
  session.bind_training(rows.all());
  session.realize();
  return stateOf(session);
}

/// Matches a function that fails with this status and a message that holds `text`.
inline auto failsWith(tinyc_status status, const std::string &text) {
  return testing::Throws<SessionError>(
      testing::AllOf(testing::Property(&SessionError::status, status),
                     testing::Property(&std::exception::what, testing::HasSubstr(text))));
}

/// For tests of both the plain step and the one that accumulates.
class EachStep : public testing::TestWithParam<tinyc_entry_function> {
protected:
  const tinyc_model *model = GetParam()();
  Session session = open(model);
  Rows rows;
};

} // namespace tinyc::test

#pragma once

#include "tinyc/dsl/Model.h"

#include <map>

namespace tinyc::pt2 {

/// What to make of an export's dynamic sizes, in place of the example's.
struct InputSizes {
  std::optional<int64_t> batch{};
  /// By input.
  std::map<std::string, Shape> shapes{};
};

/// A model that only predicts, with an archive's inputs and outputs. Throws `Error`.
Model predictorOf(const std::string &path, const InputSizes &sizes);

/// The names of the ops that can be imported, in order.
std::vector<std::string> listOps();

} // namespace tinyc::pt2

// What the DSL's tests share. They use only the public header.

#pragma once

#include <tinyc/tinyc.h>

#include <gmock/gmock.h>

#include <cmath>
#include <filesystem>
#include <fstream>
#include <numeric>
#include <set>

namespace tinyc::test {

using testing::AllOf;
using testing::Each;
using testing::ElementsAre;
using testing::FloatNear;
using testing::HasSubstr;
using testing::Pointwise;
using testing::StartsWith;
using testing::ThrowsMessage;

using Floats = std::vector<float>;

/// A folder that lasts as long as the object.
class Folder {
public:
  Folder() : path(testing::TempDir() + "tinyc-XXXXXX") {
    if (!mkdtemp(path.data()))
      throw std::system_error(errno, std::generic_category(), path);
  }
  ~Folder() { std::filesystem::remove_all(path); }
  Folder(const Folder &) = delete;
  Folder &operator=(const Folder &) = delete;

  std::string operator/(const std::string &name) const { return path + "/" + name; }

private:
  std::string path;
};

/// 1, 2, … `count`.
inline Floats counting(int64_t count) {
  Floats values(count);
  std::iota(values.begin(), values.end(), 1);
  return values;
}

inline auto isNear(const Floats &expected, float tolerance = 1e-5) {
  return Pointwise(FloatNear(tolerance), expected);
}

/// A model whose one output, "y", is what `function` returns.
inline Model predicting(const std::function<Tensor()> &function, int64_t batch = 4) {
  return {.graph = [=] { return Results{.outputs = {{"y", function()}}}; }, .batch = batch};
}

/// A model that minimises what `function` returns.
inline Model minimising(const std::function<Tensor()> &function, const Recipe &recipe,
                        int64_t batch = 4) {
  return {.graph = [=] { return Results{.loss = function()}; }, .batch = batch, .train = recipe};
}

} // namespace tinyc::test

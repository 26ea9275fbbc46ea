// Programs that `torch.export.save` wrote, as parts of a model.

#pragma once

#include "tinyc/dsl/Tensor.h"

#include <memory>

namespace tinyc {

namespace pt2 {
struct Program;
} // namespace pt2

struct ImportOptions {
  /// The names of parameters and buffers lose `strip_prefix`, and then gain `prefix`.
  std::string prefix{}, strip_prefix{};
  /// How many of its tensor results are wanted. Left out, all.
  int64_t results = 0;
};

class ExportedProgram {
public:
  /// Reads a `.pt2` archive, and throws `Error` if that fails. `eval_path` is the same module,
  /// exported in evaluation mode, for use outside training.
  explicit ExportedProgram(const std::string &path, const std::string &eval_path = "");

  /// Inside a model's function: takes the program's tensor inputs, and gives its tensor results.
  /// The first call declares its parameters and buffers, and later calls share them.
  std::vector<Tensor> operator()(const std::vector<Tensor> &inputs,
                                 const ImportOptions &options = {},
                                 const Place &place = std::source_location::current()) const;

private:
  std::shared_ptr<const pt2::Program> program, evalProgram;
};

} // namespace tinyc

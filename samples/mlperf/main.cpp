// Compiles one of MLPerf's training tasks, and prints its settings. docs/mlperf.md has the steps.

#include "Tasks.h"

#include <iostream>
#include <map>

int main(int argc, char **argv) try {
  using namespace mlperf;
  const std::map<std::string, Model (*)()> tasks = {{"bert", bert},
                                                    {"unet3d", unet3d},
                                                    {"rnnt", rnnt},
                                                    {"retinanet", retinanet},
                                                    {"maskrcnn", maskrcnn}};
  if (argc < 3 || !tasks.contains(argv[1])) {
    std::cerr
        << "usage: mlperf bert|unet3d|rnnt|retinanet|maskrcnn OUTPUT [small] [NAME=VALUE...]\n";
    return 2;
  }
  readSettings({argv + 3, argv + argc});
  Model model = tasks.at(argv[1])();
  model.name = argv[1];
  const CompileOptions options = {
      .target = std::array{Target::Cpu, Target::Vulkan,
                           Target::Cuda}[choice("target", {"cpu", "vulkan", "cuda"})],
      .precision = std::array{Precision::F32, Precision::Tf32,
                              Precision::Bf16}[choice("precision", {"f32", "tf32", "bf16"})],
      .keep_grads = count("keep_grads", 0) > 0};
  std::cout << describeSettings() << '\n';
  compile(model, argv[2], options);
} catch (const std::exception &error) {
  std::cerr << error.what() << '\n';
  return 1;
}

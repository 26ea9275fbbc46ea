// RetinaNet, with the names and the constants of torchvision's.

#include "Backbone.h"
#include "Detection.h"
#include "Tasks.h"

#include <algorithm>
#include <cmath>

namespace mlperf {
namespace {

struct RetinaNet {
  int64_t height = count("height", 800, 256), width = count("width", 800, 320);
  int64_t classes = count("classes", 264, 3), mostObjects = count("most_objects", 256, 32);
  int64_t smallestAnchor = count("smallest_anchor", 32, 16);
  Backbone backbone = {.groups = count("groups", 32, 1)};
  Draws draws;

  /// One level of the pyramid, as lists over its anchors.
  struct Level {
    Tensor anchors, logits, codes;
  };

  Tensor head(const Name &name, const Name &last, Tensor x, int64_t values, double bias) const {
    Scope scope(name);
    const Normal init = {.std = 0.01};
    for (int i = 0; i < 4; ++i)
      x = relu(convolve("conv." + std::to_string(i) + ".0", x, backbone.channels, 3, init));
    return perAnchor(convolve(last, x, 9 * values, 3, init, 1, bias), values);
  }

  std::vector<Level> network(const Scene &scene) const {
    std::vector<Tensor> maps = backbone.pyramid(scene.image, 3);
    maps.push_back(
        convolveInPyramid("backbone.fpn.extra_blocks.p6", maps.back(), backbone.channels, 3, 2));
    maps.push_back(convolveInPyramid("backbone.fpn.extra_blocks.p7", relu(maps.back()),
                                     backbone.channels, 3, 2));
    std::vector<Level> levels;
    for (Tensor map : maps) {
      auto size = [&](double thirds) {
        return static_cast<int64_t>(static_cast<double>(smallestAnchor << levels.size()) *
                                    std::exp2(thirds / 3));
      };
      Scope scope(Name("head", !levels.empty()));
      // Every class starts at a probability of 1%.
      levels.push_back({anchorsOf(scene, map, {size(0), size(1), size(2)}),
                        head("classification_head", "cls_logits", map, classes, -std::log(99)),
                        head("regression_head", "bbox_reg", map, 4, 0)});
    }
    return levels;
  }

  /// Level by level, so that the many logits are never joined.
  std::vector<Named> losses(const Scene &scene, const std::vector<Level> &levels) const {
    std::vector<Tensor> anchors(levels.size());
    std::ranges::transform(levels, anchors.begin(), &Level::anchors);
    const Matches matches =
        match(scene, cat(anchors, 1), {.low = 0.4, .high = 0.5, .keepsBest = true});
    Tensor ofClasses = identity(0.0), ofBoxes = identity(0.0);
    int64_t end = 0;
    for (const Level &level : levels) {
      const int64_t start = std::exchange(end, end + level.anchors.size(1));
      auto own = [&](Tensor x) { return slice(x, {.dim = 1, .start = start, .end = end}); };
      Tensor object = own(matches.object), isForeground = unsqueeze(own(matches.isForeground), 2);
      Tensor label = where(isForeground, unsqueeze(pick(scene.labels, object), 2), -1);
      Tensor focal = sigmoid_focal_loss(level.logits, label == arange(classes));
      ofClasses +=
          sum(where(isForeground || unsqueeze(own(matches.isBackground), 2), focal, 0), {1, 2});
      Tensor wanted = BoxCoder().encode(pick(scene.boxes, object), level.anchors);
      ofBoxes += sum(abs(where(isForeground, level.codes - wanted, 0)), {1, 2});
    }
    Tensor foreground = maximum(sum(matches.isForeground, 1), 1);
    return {{"classification", mean(ofClasses / foreground)},
            {"bbox_regression", mean(ofBoxes / foreground)}};
  }

  Detections detect(const Scene &scene, const std::vector<Level> &levels) const {
    std::vector<Detections> candidates;
    for (const Level &level : levels) {
      Tensor logits = flatten(level.logits);
      const auto [best, places] = topk(logits, std::min<int64_t>(1000, logits.size(1)));
      Tensor anchor = floor_divide(places, classes);
      Tensor boxes = BoxCoder().decode(pick(level.codes, anchor), pick(level.anchors, anchor));
      candidates.push_back(
          {scene.clipped(boxes), sigmoid(best), places - anchor * classes, sigmoid(best) > 0.05});
    }
    return Detections::joined(candidates).suppressed(0.5, 300);
  }

  Results operator()() const {
    const Scene scene(height, width, mostObjects, classes, draws);
    const std::vector<Level> levels = network(scene);
    const std::vector<Named> parts = losses(scene, levels);
    return {.loss = parts[0].value + parts[1].value,
            .metrics = parts,
            .outputs = detect(scene, levels).outputs()};
  }
};

} // namespace

Model retinanet() {
  const Schedule rates = multi_step_schedule({.milestones = {count("decay_step", 1000000, 2400)},
                                              .warmup = {.epochs = number("warmup_epochs", 1)}});
  return {.graph = RetinaNet(),
          .batch = count("batch", 2),
          .eval_batch = 1,
          .train = Recipe{.optimizer = {adam({.lr = number("lr", 1e-4)}).with(rates)},
                          .freeze = Backbone::frozen(),
                          .epochs = count("epochs", 8, 20),
                          .eval_every_epoch = true,
                          .accumulate = count("accumulate", 16, 1)}};
}

} // namespace mlperf

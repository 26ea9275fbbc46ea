// Mask R-CNN, with the names and the constants of torchvision's. Class 0 is the background.

#include "Backbone.h"
#include "Detection.h"
#include "Tasks.h"

namespace mlperf {
namespace {

/// Places in a list of candidates. The positives come first, and the padding last.
struct Sample {
  /// Takes the `mostPositives` with the highest `draws`, and fills up to `size` with negatives.
  Sample(const Matches &matches, Tensor draws, int64_t size, int64_t mostPositives) {
    size = std::min(size, draws.size(1));
    const Indexed positives =
        topk(where(matches.isForeground, draws, -1), std::min(mostPositives, size));
    const Indexed negatives = topk(where(matches.isBackground, draws, -1), size);
    Tensor count = sum(positives.values >= 0, 1, true), slot = arange(size);
    isPositive = slot < count;
    Tensor source = where(isPositive, slot, slot - count + positives.values.size(1));
    places = pick(cat({positives.indices, negatives.indices}, 1), source);
    isTaken = pick(cat({positives.values, negatives.values}, 1), source) >= 0;
  }

  Tensor meanOf(Tensor losses) const {
    return sum(where(isTaken, losses, 0)) / maximum(sum(isTaken), 1);
  }

  /// The smooth L1 loss of the positives, over the whole sample.
  Tensor boxLoss(Tensor codes, Tensor wanted) const {
    constexpr double beta = 1.0 / 9;
    Tensor error = where(unsqueeze(isPositive, 2), codes - wanted, 0);
    return meanOf(sum(huber_loss(error, constant({0}, error.shape()), {Reduction::None, beta}), 2) /
                  beta);
  }

  Tensor places, isPositive, isTaken;
};

/// From [batch, region, class, …], the entries of each region's own class.
Tensor ofClass(Tensor x, Tensor labels) {
  Shape shape = x.shape();
  shape.erase(shape.begin() + 2);
  return reshape(pick(flatten(x, 0, 1), reshape(labels, {-1, 1})), shape);
}

struct MaskRcnn {
  static constexpr int64_t maskSize = 28;
  static constexpr BoxCoder regionCoder = {.shiftWeight = 10, .stretchWeight = 5};

  int64_t height = count("height", 800, 256), width = count("width", 1344, 256);
  int64_t classes = count("classes", 81, 2), mostObjects = count("most_objects", 100, 400);
  /// How many objects may cover one pixel.
  int64_t mostLayers = count("most_layers", 4, 1);
  int64_t smallestAnchor = count("smallest_anchor", 32, 8), hidden = count("hidden", 1024, 256);
  int64_t proposals = count("proposals", 2000, 500), evalProposals = count("eval_proposals", 1000);
  int64_t regions = count("regions", 512, 128), detections = count("detections", 100, 400);
  Backbone backbone;
  Draws draws;

  /// The region proposal network. It adds its two losses to `losses`.
  Detections propose(const Scene &scene, std::vector<Tensor> maps,
                     std::vector<Named> &losses) const {
    const int64_t most = training() ? proposals : evalProposals;
    const Normal init = {.std = 0.01};
    maps.push_back(max_pool2d(maps.back(), 1, 2));
    std::vector<Tensor> anchors, logits, codes;
    std::vector<Detections> best;
    for (int64_t level = 0; level < std::ssize(maps); ++level) {
      Scope scope(Name("rpn.head", level > 0));
      Tensor x = relu(convolve("conv.0.0", maps[level], backbone.channels, 3, init));
      anchors.push_back(anchorsOf(scene, x, {smallestAnchor << level}));
      logits.push_back(flatten(perAnchor(convolve("cls_logits", x, 3, 1, init), 1)));
      codes.push_back(perAnchor(convolve("bbox_pred", x, 3 * 4, 1, init), 4));
      const auto [scores, places] =
          topk(detach(logits[level]), std::min(most, logits[level].size(1)));
      Tensor boxes = scene.clipped(
          BoxCoder().decode(pick(detach(codes[level]), places), pick(anchors[level], places)));
      best.push_back(
          {boxes, scores, constant({level}, scores.shape(), DType::I32), hasSidesOf(boxes, 1e-3)});
    }

    Tensor all = cat(anchors, 1);
    const Matches matches = match(scene, all, {.low = 0.3, .high = 0.7, .keepsBest = true});
    const Sample sample(matches, draws.uniform("anchors", matches.object.shape()), 256, 128);
    Tensor wanted = BoxCoder().encode(pick(scene.boxes, pick(matches.object, sample.places)),
                                      pick(all, sample.places));
    losses.push_back(
        {"loss_objectness", sample.meanOf(bce_with_logits(pick(cat(logits, 1), sample.places),
                                                          sample.isPositive, Reduction::None))});
    losses.push_back(
        {"loss_rpn_box_reg", sample.boxLoss(pick(cat(codes, 1), sample.places), wanted)});
    return Detections::joined(best).suppressed(0.7, most);
  }

  struct Verdicts {
    /// [batch, region, class] and [batch, region, class, 4].
    Tensor logits, codes;
  };
  Verdicts boxHead(const Name &name, const std::vector<Tensor> &maps, Tensor boxes) const {
    Scope scope(name);
    Tensor x = reshape(multi_scale_roi_align(maps, boxes, {.output_size = 7}),
                       {boxes.size(0), boxes.size(1), -1});
    for (const char *layer : {"box_head.fc6", "box_head.fc7"})
      x = relu(linear(layer, x, {.out_features = hidden}));
    return {linear("box_predictor.cls_score", x, {.out_features = classes}),
            reshape(linear("box_predictor.bbox_pred", x, {.out_features = 4 * classes}),
                    {x.size(0), -1, classes, 4})};
  }

  /// The logits of each box's own class.
  Tensor maskHead(const Name &name, const std::vector<Tensor> &maps, Tensor boxes,
                  Tensor labels) const {
    Scope scope(name);
    Tensor x = multi_scale_roi_align(maps, boxes, {.output_size = maskSize / 2});
    for (int i = 0; i < 4; ++i)
      x = relu(
          convolve("mask_head." + std::to_string(i) + ".0", x, backbone.channels, 3, HeNormal{}));
    x = relu(conv_transpose2d("mask_predictor.conv5_mask", x,
                              {.out_channels = backbone.channels,
                               .kernel_size = 2,
                               .stride = 2,
                               .weight = ParameterOptions{.init = HeNormal{}}}));
    x = convolve("mask_predictor.mask_fcn_logits", x, classes, 1, HeNormal{});
    return ofClass(reshape(x, {boxes.size(0), -1, classes, maskSize, maskSize}), labels);
  }

  /// Each object's mask inside its box. A loop, so that one picture-sized mask exists at a time.
  Tensor maskTargets(const Scene &scene, Tensor objects, Tensor boxes) const {
    Tensor instances =
        input("instances", {mostLayers, height, width}, mostObjects < 256 ? DType::U8 : DType::I32);
    instances = scene.mirrored(instances, 3);
    auto cutOut = [&](const std::vector<Tensor> &, const std::vector<Tensor> &entries) {
      Tensor mask = amax(instances == reshape(entries[0], {-1, 1, 1, 1}), 1, true);
      return Scanned{.stacked = {squeeze(roi_align(to(mask, DType::F32), unsqueeze(entries[1], 1),
                                                   {.output_size = maskSize}),
                                         1)}};
    };
    return scan({}, {to(objects + 1, instances.dtype()), boxes}, cutOut, {.dim = 1}).stacked[0];
  }

  void addRegionLosses(const Scene &scene, const std::vector<Tensor> &maps,
                       const Detections &proposed, std::vector<Named> &losses) const {
    // The objects' own boxes are candidates too.
    Tensor candidates = cat({proposed.boxes, scene.boxes}, 1),
           exists = cat({proposed.mask, scene.labels >= 0}, 1);
    const Matches matches = match(scene, candidates, {.low = 0.5, .high = 0.5, .keepsBest = false});
    Tensor order = training() ? draws.uniform("regions", exists.shape()) : rand(exists.shape());
    const int64_t mostPositives = std::max<int64_t>(regions / 4, 1);
    const Sample sample(matches, where(exists, order, -1), regions, mostPositives);
    Tensor boxes = pick(candidates, sample.places), objects = pick(matches.object, sample.places);
    Tensor labels = where(sample.isPositive, pick(scene.labels, objects), 0);

    const auto [logits, codes] = boxHead("roi_heads", maps, boxes);
    losses.push_back(
        {"loss_classifier",
         sample.meanOf(cross_entropy(logits, labels, {.reduction = Reduction::None, .dim = 2}))});
    losses.push_back(
        {"loss_box_reg", sample.boxLoss(ofClass(codes, labels),
                                        regionCoder.encode(pick(scene.boxes, objects), boxes))});

    auto first = [&](Tensor x) { return slice(x, {.dim = 1, .end = mostPositives}); };
    Tensor ofMasks =
        bce_with_logits(maskHead("roi_heads", maps, first(boxes), first(labels)),
                        maskTargets(scene, first(objects), first(boxes)), Reduction::None);
    losses.push_back({"loss_mask", sum(where(first(sample.isPositive), mean(ofMasks, {2, 3}), 0)) /
                                       maximum(sum(sample.isPositive), 1)});
  }

  std::vector<Named> detect(const Scene &scene, const std::vector<Tensor> &maps,
                            const Detections &proposed) const {
    const auto [logits, codes] = boxHead(shared("roi_heads"), maps, proposed.boxes);
    auto ofObjects = [](Tensor x) { return flatten(slice(x, {.dim = 2, .start = 1}), 1, 2); };
    Tensor boxes =
        ofObjects(scene.clipped(regionCoder.decode(codes, unsqueeze(proposed.boxes, 2))));
    Tensor scores = ofObjects(where(unsqueeze(proposed.mask, 2), softmax(logits), 0));
    const Detections all = {boxes, scores, ofObjects(expand(arange(classes), logits.shape())),
                            scores > 0.05 && hasSidesOf(boxes, 1e-2)};
    const Detections found = all.suppressed(0.5, detections);
    std::vector<Named> outputs = found.outputs();
    outputs.push_back(
        {"found_masks", sigmoid(maskHead(shared("roi_heads"), maps, found.boxes, found.labels))});
    return outputs;
  }

  Results operator()() const {
    const Scene scene(height, width, mostObjects, classes, draws);
    const std::vector<Tensor> maps = backbone.pyramid(scene.image, 2);
    Results results = {.loss = identity(0.0)};
    const Detections proposed = propose(scene, maps, results.metrics);
    addRegionLosses(scene, maps, proposed, results.metrics);
    for (const Named &part : results.metrics)
      results.loss += part.value;
    results.outputs = detect(scene, maps, proposed);
    return results;
  }
};

} // namespace

Model maskrcnn() {
  const int64_t steps = count("steps", 90000, 1500);
  const Schedule rates =
      multi_step_schedule({.milestones = {steps * 2 / 3, steps * 8 / 9},
                           .warmup = {.steps = number("warmup_steps", 500, 100)}});
  return {
      .graph = MaskRcnn(),
      .batch = count("batch", 2),
      .eval_batch = 1,
      .train = Recipe{
          .optimizer = {sgd({.lr = number("lr", 0.02, 0.01), .momentum = 0.9, .weight_decay = 1e-4})
                            .with(rates)},
          .freeze = Backbone::frozen(),
          .steps = steps,
          .eval_every = count("eval_every", 7400, 500),
          .accumulate = count("accumulate", 8, 1)}};
}

} // namespace mlperf

// A 3-D U-Net that trains on crops of volumes, and segments whole ones by a sliding window. Each
// volume lies in the first corner of its row, and `extent` says how far it reaches.

#include "Tasks.h"

namespace mlperf {
namespace {

/// Lays `x`, [batch, n], along a spatial axis of [batch, channel, depth, height, width].
Tensor along(int64_t axis, Tensor x) {
  Shape line = {x.size(0), 1, 1, 1, 1};
  line[2 + axis] = x.size(1);
  return reshape(x, line);
}

/// Each row's own slices along a spatial axis.
Tensor take(Tensor x, int64_t axis, Tensor places) {
  Shape shape = x.shape();
  shape[2 + axis] = places.size(1);
  return gather(x, 2 + axis, expand(along(axis, places), shape));
}

Tensor column(Tensor x, int64_t number) {
  return slice(x, {.dim = 1, .start = number, .end = number + 1});
}

struct UNet3d {
  Shape volume = {count("depth", 320, 48), count("height", 448, 64), count("width", 448, 48)};
  int64_t window = count("window", 128, 32), classes = count("classes", 3);
  int64_t filters = count("filters", 32, 16), levels = count("levels", 6, 3);
  Draws draws;

  static Tensor stage(const Name &name, Tensor x, int64_t channels, int64_t stride) {
    Scope scope(name);
    for (const std::string part : {"1", "2"}) {
      x = conv3d("conv" + part, x,
                 {.out_channels = channels,
                  .kernel_size = 3,
                  .stride = std::exchange(stride, 1),
                  .padding = 1,
                  .bias = false});
      x = relu(instance_norm("norm" + part, x, {.affine = true}));
    }
    return x;
  }

  Tensor level(int64_t number, Tensor x) const {
    const int64_t channels = std::min(filters << std::min<int64_t>(number, 4), 10 * filters);
    const std::string suffix = "." + std::to_string(number);
    x = stage("down" + suffix, x, channels, number == 0 ? 1 : 2);
    if (number + 1 == levels)
      return x;
    Tensor grown = conv_transpose3d("grow" + suffix, level(number + 1, x),
                                    {.out_channels = channels, .kernel_size = 2, .stride = 2});
    return stage("up" + suffix, cat({grown, x}, 1), channels, 1);
  }

  Tensor network(Tensor x) const {
    return conv3d("output", level(0, x), {.out_channels = classes, .kernel_size = 1});
  }

  /// Crops both alike, four times in ten around the foreground, and flips them. `slack` is how far
  /// a window can move along each axis.
  void augment(Tensor &image, Tensor &label, Tensor slack) const {
    const int64_t batch = image.size(0);
    Tensor shares = draws.uniform("crop", {batch, 3}), flips = draws.uniform("flip", {batch, 3});
    Tensor chances = draws.uniform("chances", {batch, 4}), isOrgan = label > 0;
    for (int64_t axis = 0; axis < 3; ++axis) {
      Tensor share = column(shares, axis), room = column(slack, axis);
      Tensor organ = sum(isOrgan, {1, 2 + (axis + 1) % 3, 2 + (axis + 2) % 3});
      Tensor centre = sum(cumsum(organ, 1) < share * sum(organ, 1, true), 1, true);
      Tensor start =
          where(column(chances, 0) < 0.4, centre - window / 2, to(share * (room + 1), DType::I64));
      Tensor places =
          minimum(maximum(start, 0), room) +
          where(column(flips, axis) < 1.0 / 3, window - 1 - arange(window), arange(window));
      image = take(image, axis, places);
      label = take(label, axis, places);
    }
    auto chance = [&](int64_t number) {
      return reshape(column(chances, number), {batch, 1, 1, 1, 1});
    };
    image *= where(chance(1) < 0.1, 0.7 + 0.6 * chance(2), 1);
    // Below a tenth, the chance is itself uniform, and serves as the noise's deviation.
    image += where(chance(3) < 0.1, chance(3), 0) * draws.normal("noise", image.shape());
  }

  /// Windows overlap by half or more, and count most at their centres.
  Tensor slide(Tensor image, Tensor slack) const {
    Shape counts, sums = image.shape();
    for (int64_t size : volume)
      counts.push_back((2 * (size - window) + window - 1) / window + 1);
    sums[1] = classes + 1;
    auto addWindow = [&](const std::vector<Tensor> &carry, const std::vector<Tensor> &entries) {
      std::vector<Tensor> starts;
      Tensor x = image, rest = entries[0];
      for (int64_t axis = 0; axis < 3; rest = floor_divide(rest, counts[axis++])) {
        starts.push_back(floor_divide(remainder(rest, counts[axis]) * column(slack, axis),
                                      std::max<int64_t>(counts[axis] - 1, 1)));
        x = take(x, axis, starts[axis] + arange(window));
      }
      x = pad(network(x), {0, 0, 0, 0, 0, 0, 0, 1}, {.value = 1});
      for (int64_t axis = 3; axis-- > 0;) {
        Tensor places = arange(volume[axis]) - starts[axis];
        Tensor bell = exp(-0.5 * square((places - (window - 1) / 2.0) / (window / 8.0)));
        x = take(x, axis, clamp(places, {0, window - 1})) *
            along(axis, where(places >= 0 && places < window, bell, 0));
      }
      return Scanned{.carry = {carry[0] + x}};
    };
    Tensor total =
        scan({constant({0}, sums)}, {arange(counts[0] * counts[1] * counts[2])}, addWindow)
            .carry[0];
    const std::vector<Tensor> parts = split(total, classes, 1);
    return parts[0] / parts[1];
  }

  /// For each volume and each class but the background.
  static Tensor dice(Tensor predicted, Tensor actual) {
    const Ints voxels = {2, 3, 4};
    Tensor scores = (2 * sum(predicted * actual, voxels) + 1e-6) /
                    (sum(predicted, voxels) + sum(actual, voxels) + 1e-6);
    return slice(scores, {.dim = 1, .start = 1});
  }

  Results operator()() const {
    Tensor image = unsqueeze(input("image", volume), 1),
           label = unsqueeze(input("label", volume, DType::U8), 1);
    Tensor extent = input("extent", {3}, DType::I64);
    extent = checked(extent, extent > 0 && extent <= constant(volume, {3}),
                     "a volume's extent is outside [1, its row's size]");
    Tensor slack = maximum(extent - window, 0), isInside = identity(true), logits;
    if (training()) {
      augment(image, label, slack);
      logits = network(image);
    } else {
      // The padding is background, and counts for nothing.
      for (int64_t axis = 0; axis < 3; ++axis)
        isInside = isInside && along(axis, arange(volume[axis]) < column(extent, axis));
      logits = where(isInside, slide(image, slack),
                     reshape(where(arange(classes) == 0, 100.0, 0.0), {-1, 1, 1, 1}));
    }
    Tensor chosen = argmax(logits, 1, true);
    auto indicate = [&](Tensor x) {
      return to(x == reshape(arange(classes), {-1, 1, 1, 1}), DType::F32);
    };
    Tensor ofOverlap = 1 - mean(dice(softmax(logits, 1), indicate(label)));
    Tensor ofVoxels =
        cross_entropy(logits, squeeze(where(isInside, to(label, DType::I64), -100), 1));
    return {.loss = (ofOverlap + ofVoxels) / 2,
            .metrics = {{"dice_loss", ofOverlap},
                        {"cross_entropy", ofVoxels},
                        {"dice", dice(indicate(chosen), indicate(label))}},
            .outputs = {{"segmentation", to(squeeze(chosen, 1), DType::U8)}}};
  }
};

} // namespace

Model unet3d() {
  const int64_t epochs = count("epochs", 4000, 20);
  const Schedule rates =
      multi_step_schedule({.milestones = {count("decay_step", 1000000, 1600)},
                           .warmup = {.epochs = number("warmup_epochs", 200, 1)}});
  return {.graph = UNet3d(),
          .batch = count("batch", 2),
          .eval_batch = 1,
          .train = Recipe{
              .optimizer = {sgd({.lr = number("lr", 0.8, 0.1), .momentum = 0.9, .nesterov = true})
                                .with(rates)},
              .epochs = epochs,
              .eval_every = count("eval_every", 1680, 1000)}};
}

} // namespace mlperf

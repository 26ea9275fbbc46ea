#include "frontends/dsl/ops/Boxes.h"

#include "frontends/dsl/ops/Shared.h"

#include <cfloat>
#include <cmath>

namespace tinyc {

using namespace dsl;

Boxes Boxes::of(const Call &call, const Operand &corners) {
  Tensor all = to(call.tensor(corners), DType::F32);
  call.require(all.dim() >= 2 && all.size(-1) == 4, "boxes need the shape [..., N, 4], not ", all);
  const std::vector<Tensor> parts = chunk(all, 4, -1);
  return Boxes{parts[0], parts[1], parts[2], parts[3]}.map([](Tensor x) { return squeeze(x, -1); });
}

static Tensor intersectionOverUnion(const Boxes &a, const Boxes &b) {
  Tensor width = clamp(minimum(a.x2, b.x2) - maximum(a.x1, b.x1), {.min = 0});
  Tensor height = clamp(minimum(a.y2, b.y2) - maximum(a.y1, b.y1), {.min = 0});
  Tensor shared = width * height;
  return shared / (a.area() + b.area() - shared);
}

Tensor box_iou(Operand boxes1, Operand boxes2) {
  Call call("box_iou", boxes1);
  const Boxes rows = Boxes::of(call, boxes1).map([](Tensor x) { return unsqueeze(x, -1); });
  const Boxes columns = Boxes::of(call, boxes2).map([](Tensor x) { return unsqueeze(x, -2); });
  return call.result(intersectionOverUnion(rows, columns));
}

/// Each iteration keeps the best box that is left, and strikes out those that it covers.
Kept nms(Operand boxes, Operand scores, const NmsOptions &options) {
  Call call("nms", boxes);
  const Boxes all = Boxes::of(call, detach(boxes));
  const Shape shape = all.x1.shape();
  auto perBox = [&](Tensor x, StringRef what) {
    call.require(x.shape() == shape, "for the boxes ", shapeOf(boxes), ", ", what,
                 " must have the shape ", shape, ", not ", x);
    return x;
  };
  const int64_t last = std::ssize(shape) - 1, room = options.top_k.value_or(shape[last]);
  call.requireWithin("top_k", room, 1, shape[last]);
  // A score of −∞ marks the boxes that are out.
  Tensor first =
      clamp(detach(perBox(call.floats(scores, "the scores"), "the scores")), {.min = -FLT_MAX});
  if (options.mask.defined())
    first = where(perBox(options.mask, "'mask'"), first, -INFINITY);

  // Rounded down, since torchvision compares in double precision.
  auto threshold = static_cast<float>(options.iou_threshold);
  if (threshold > options.iou_threshold)
    threshold = std::nextafter(threshold, -INFINITY);

  auto keepBest = [&](const std::vector<Tensor> &carry, const std::vector<Tensor> &) {
    Tensor left = carry[0], best = argmax(left, last, true);
    auto ofBest = [&](Tensor x) { return gatherAlong(call, x, last, best, 1); };
    Tensor isCovered = intersectionOverUnion(all.map(ofBest), all) > threshold;
    if (options.idxs.defined())
      isCovered = isCovered && perBox(options.idxs, "'idxs'") == ofBest(options.idxs);
    Tensor isOut = isCovered || indicate(call, squeeze(best, last), shape[last], last);
    return Scanned{.carry = {where(isOut, -INFINITY, left)},
                   .stacked = {squeeze(where(ofBest(left) != -INFINITY, best, -1), last)}};
  };
  Tensor places = scan({first}, {}, keepBest, {.dim = last, .length = room}).stacked[0];
  return {call.result(maximum(places, 0)), call.result(places >= 0)};
}

} // namespace tinyc

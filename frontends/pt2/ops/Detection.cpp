// torchvision's own ops. Its `box_iou` and its losses are exported as ATen's.

#include "frontends/dsl/ops/Shared.h"
#include "frontends/pt2/OpTable.h"

namespace tinyc::pt2 {
namespace {

Tensor keptBoxes(In in) {
  const auto [indices, mask] = nms(in.tensor(), in.tensor(1), {.iou_threshold = in.real(2)});
  return where(mask, indices, -1);
}

/// `x[kept]`
Tensor entriesAt(In in) {
  const std::vector<Tensor> indices = in.tensors(1);
  require(in.alias(0).layout.form == Form::Plain && indices.size() == 1,
          "tinyc lacks this op for a list whose length depends on the data");
  Tensor x = in.tensor(), places = indices[0];
  return where(dsl::appendAxes(places >= 0, x.dim() - 1), index_select(x, 0, maximum(places, 0)),
               false);
}

} // namespace

void addDetectionOps(OpTable &table) {
  table.add("torchvision.roi_align", [](In in) {
    return roi_align(in.tensor(), in.tensor(1),
                     {.output_size = {in.integer("pooled_height"), in.integer("pooled_width")},
                      .spatial_scale = in.real("spatial_scale"),
                      .sampling_ratio = in.integer("sampling_ratio"),
                      .aligned = in.flag("aligned")});
  });
  table.addFor(Form::Plain, "torchvision.nms", {.compute = keptBoxes, .form = Form::Places});
  table.addFor(Form::Places, "index", {.compute = entriesAt, .form = Form::List});
}

} // namespace tinyc::pt2

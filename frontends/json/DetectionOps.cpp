// The op table's ops on boxes.

#include "frontends/json/OpTable.h"

namespace tinyc::json {

void addDetectionOps(OpTable &table) {
  using enum Presence;
  table.add<2>("box_iou", box_iou);
  table
      .addGeneral(
          "nms", 2, 2,
          [](const Application &to, NmsOptions given) {
            given.idxs = to.tensor("idxs");
            given.mask = to.tensor("mask");
            const Kept kept = nms(to.operands[0], to.operands[1], given);
            return std::vector{kept.indices, kept.mask};
          },
          options<NmsOptions>({{"iou_threshold", &NmsOptions::iou_threshold, Required},
                               {"top_k", &NmsOptions::top_k}}))
      .linking("idxs")
      .linking("mask")
      .giving({"indices", "mask"});
  table.add<2>("roi_align", roi_align,
               options<RoiAlignOptions>({{"output_size", &RoiAlignOptions::output_size, Required},
                                         {"spatial_scale", &RoiAlignOptions::spatial_scale},
                                         {"sampling_ratio", &RoiAlignOptions::sampling_ratio},
                                         {"aligned", &RoiAlignOptions::aligned}}));
  using Pyramid = MultiScaleRoiAlignOptions;
  table.addGeneral(
      "multi_scale_roi_align", 2, Op::unbounded,
      [](const Application &to, const Pyramid &given) {
        std::vector<Tensor> levels = to.tensors();
        levels.pop_back();
        return multi_scale_roi_align(levels, to.operands.back(), given);
      },
      options<Pyramid>({{"output_size", &Pyramid::output_size, Required},
                        {"spatial_scale", &Pyramid::spatial_scale},
                        {"sampling_ratio", &Pyramid::sampling_ratio},
                        {"canonical_scale", &Pyramid::canonical_scale},
                        {"canonical_level", &Pyramid::canonical_level}}));
}

} // namespace tinyc::json

// The op table's layers, pools, losses and augmentations.

#include "frontends/json/OpTable.h"

namespace tinyc::json {
namespace {

using enum Presence;

template <typename Options>
void addLayer(OpTable &table, llvm::StringRef name,
              Tensor (*layer)(const Name &, Operand, const Options &), Argument<Options> argument) {
  constexpr bool hasBias = requires(Options options) { options.bias; };
  static const Type weight =
      Type::either({Type::Kind::Boolean, Notation<ParameterOptions>::type(), Type::Kind::String})
          .named("weight");
  argument.fields.push_back({"weight", weight});
  if (hasBias)
    argument.fields.push_back({"bias", weight});
  auto apply = [layer](const Application &to, Options options) {
    options.weight = to.weight;
    if constexpr (hasBias)
      options.bias = to.bias;
    return layer(to.name, to.operands[0], options);
  };
  table.addGeneral(name, 1, 1, apply, std::move(argument)).isLayer = true;
}

Tensor attend(const Application &to, AttentionOptions options) {
  if (to.operands.size() == 4)
    options.mask = toTensor(to.operands[3]);
  return attention(to.operands[0], to.operands[1], to.operands[2], options);
}

void addContractions(OpTable &table) {
  addLayer(table, "linear", linear,
           options<LinearOptions>({{"out_features", &LinearOptions::out_features, Required}}));

  auto conv = options<ConvOptions>({{"out_channels", &ConvOptions::out_channels, Required},
                                    {"kernel_size", &ConvOptions::kernel_size, Required},
                                    {"stride", &ConvOptions::stride},
                                    {"padding", &ConvOptions::padding},
                                    {"dilation", &ConvOptions::dilation},
                                    {"groups", &ConvOptions::groups}});
  addLayer(table, "conv1d", conv1d, conv);
  addLayer(table, "conv2d", conv2d, conv);
  addLayer(table, "conv3d", conv3d, conv);

  using Transposed = ConvTransposeOptions;
  auto transposed = options<Transposed>({{"out_channels", &Transposed::out_channels, Required},
                                         {"kernel_size", &Transposed::kernel_size, Required},
                                         {"stride", &Transposed::stride},
                                         {"padding", &Transposed::padding},
                                         {"output_padding", &Transposed::output_padding},
                                         {"dilation", &Transposed::dilation},
                                         {"groups", &Transposed::groups}});
  addLayer(table, "conv_transpose1d", conv_transpose1d, transposed);
  addLayer(table, "conv_transpose2d", conv_transpose2d, transposed);
  addLayer(table, "conv_transpose3d", conv_transpose3d, transposed);

  table.addGeneral("attention", 3, 4, attend,
                   options<AttentionOptions>({{"is_causal", &AttentionOptions::is_causal},
                                              {"scale", &AttentionOptions::scale},
                                              {"dropout_p", &AttentionOptions::dropout_p}}));
  addLayer(
      table, "embedding", embedding,
      options<EmbeddingOptions>({{"num_embeddings", &EmbeddingOptions::num_embeddings, Required},
                                 {"embedding_dim", &EmbeddingOptions::embedding_dim, Required}}));
}

void addPools(OpTable &table) {
  auto kernel = required<Ints>("kernel_size"), stride = nullable("stride", Ints());
  auto padding = defaulted("padding", Ints(0)), dilation = defaulted("dilation", Ints(1));
  auto ceilMode = defaulted("ceil_mode", false);
  auto countsPadding = defaulted("count_include_pad", true);
  table.add("max_pool1d", max_pool1d, kernel, stride, padding, dilation, ceilMode);
  table.add("max_pool2d", max_pool2d, kernel, stride, padding, dilation, ceilMode);
  table.add("max_pool3d", max_pool3d, kernel, stride, padding, dilation, ceilMode);
  table.add("avg_pool1d", avg_pool1d, kernel, stride, padding, ceilMode, countsPadding);
  table.add("avg_pool2d", avg_pool2d, kernel, stride, padding, ceilMode, countsPadding);
  table.add("avg_pool3d", avg_pool3d, kernel, stride, padding, ceilMode, countsPadding);
  table.add("upsample", upsample, required<Ints>("scale_factor"),
            defaulted("mode", UpsampleMode::Nearest));
}

void addNorms(OpTable &table) {
  addLayer(
      table, "batch_norm", batch_norm,
      options<BatchNormOptions>({{"eps", &BatchNormOptions::eps},
                                 {"momentum", &BatchNormOptions::momentum},
                                 {"track_running_stats", &BatchNormOptions::track_running_stats},
                                 {"freeze_running_stats", &BatchNormOptions::freeze_running_stats},
                                 {"sync", &BatchNormOptions::sync}}));
  addLayer(table, "layer_norm", layer_norm,
           options<LayerNormOptions>({{"eps", &LayerNormOptions::eps}}));
  addLayer(table, "rms_norm", rms_norm, options<RmsNormOptions>({{"eps", &RmsNormOptions::eps}}));
  addLayer(table, "group_norm", group_norm,
           options<GroupNormOptions>({{"num_groups", &GroupNormOptions::num_groups, Required},
                                      {"eps", &GroupNormOptions::eps}}));
}

void addLosses(OpTable &table) {
  table.add<2>(
      "cross_entropy", cross_entropy,
      options<CrossEntropyOptions>({{"label_smoothing", &CrossEntropyOptions::label_smoothing},
                                    {"ignore_index", &CrossEntropyOptions::ignore_index},
                                    {"dim", &CrossEntropyOptions::dim},
                                    {"reduction", &CrossEntropyOptions::reduction}}));
  table.add<2>("nll_loss", nll_loss,
               options<NllLossOptions>({{"ignore_index", &NllLossOptions::ignore_index},
                                        {"dim", &NllLossOptions::dim},
                                        {"reduction", &NllLossOptions::reduction}}));
  auto reduction = defaulted("reduction", Reduction::Mean);
  table.add<2>("mse_loss", mse_loss, reduction);
  table.add<2>("l1_loss", l1_loss, reduction);
  table.add<2>("huber_loss", huber_loss,
               options<HuberLossOptions>({{"delta", &HuberLossOptions::delta},
                                          {"reduction", &HuberLossOptions::reduction}}));
  table.add<2>("bce_with_logits", bce_with_logits, reduction);
  table.add<2>("accuracy", accuracy,
               options<AccuracyOptions>({{"dim", &AccuracyOptions::dim},
                                         {"ignore_index", &AccuracyOptions::ignore_index}}));
}

std::vector<Tensor> mix(Operand images, Operand probabilities, CutmixOptions options) {
  Mixed mixed = cutmix(images, probabilities, options);
  return {mixed.images, mixed.labels};
}

void addAugmentations(OpTable &table) {
  auto chance = defaulted("p", 0.5);
  table.add("dropout", dropout, chance).isAugmentation = true;
  auto draws = defaulted("draws", std::string());
  table.add("random_flip", random_flip, required<int64_t>("dim"), chance, draws).isAugmentation =
      true;
  table
      .add("random_crop", random_crop, required<int64_t>("padding"),
           defaulted("mode", PadMode::Constant), draws)
      .isAugmentation = true;

  Op &mixer = table.add<2>("cutmix", mix,
                           options<CutmixOptions>({{"size", &CutmixOptions::size, Required},
                                                   {"from_step", &CutmixOptions::from_step}}));
  mixer.isAugmentation = true;
  mixer.countResults = [](const Value &) { return int64_t{2}; };
  mixer.nameResult = [](int64_t index) { return std::string(index == 0 ? "images" : "labels"); };
}

} // namespace

void addNetworkOps(OpTable &table) {
  addContractions(table);
  addPools(table);
  addNorms(table);
  addLosses(table);
  addAugmentations(table);
}

} // namespace tinyc::json

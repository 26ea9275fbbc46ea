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
  auto apply = [layer](const Application &to, Options options) {
    options.weight = to.weight("weight");
    if constexpr (hasBias)
      options.bias = to.weight("bias");
    return layer(to.name, to.operands[0], options);
  };
  Op &op = table.addGeneral(name, 1, 1, apply, std::move(argument)).linking("weight", weight);
  op.isLayer = true;
  if (hasBias)
    op.linking("bias", weight);
}

/// Under PyTorch's name for it, a convolution pads with zeros.
Argument<ConvOptions> withPaddingMode(Argument<ConvOptions> argument) {
  argument.fields.push_back(
      {"padding_mode", Type::word({"zeros", "reflect", "replicate", "circular"})});
  argument.read = [read = argument.read](const Value &object) {
    ConvOptions options = read(object);
    if (const Value &mode = object["padding_mode"]; mode.isString() && mode.text() != "zeros")
      options.padding_mode = decode<PadMode>(mode);
    return options;
  };
  return argument;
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
  conv = withPaddingMode(conv);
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
                                              {"dropout_p", &AttentionOptions::dropout_p},
                                              {"enable_gqa", &AttentionOptions::enable_gqa}}));
  addLayer(
      table, "embedding", embedding,
      options<EmbeddingOptions>({{"num_embeddings", &EmbeddingOptions::num_embeddings, Required},
                                 {"embedding_dim", &EmbeddingOptions::embedding_dim, Required},
                                 {"padding_idx", &EmbeddingOptions::padding_idx}}));
  addLayer(table, "prelu", prelu,
           options<PreluOptions>({{"num_parameters", &PreluOptions::num_parameters}}));
}

Op &addRecurrent(OpTable &table, llvm::StringRef name, decltype(&lstm) layer,
                 std::vector<Option<RecurrentOptions>> members) {
  using Options = RecurrentOptions;
  members.insert(members.begin(), {{"hidden_size", &Options::hidden_size, Required},
                                   {"num_layers", &Options::num_layers},
                                   {"bias", &Options::bias},
                                   {"batch_first", &Options::batch_first},
                                   {"dropout", &Options::dropout},
                                   {"bidirectional", &Options::bidirectional}});
  auto apply = [layer](const Application &to, Options options) {
    options.h_0 = to.tensor("h_0");
    options.c_0 = to.tensor("c_0");
    options.lengths = to.tensor("lengths");
    auto [output, hidden, cell] = layer(to.name, to.operands[0], options);
    return cell.defined() ? std::vector{output, hidden, cell} : std::vector{output, hidden};
  };
  Op &op = table.addGeneral(name, 1, 1, apply, options<Options>(members));
  op.isLayer = true;
  return op.linking("lengths").linking("h_0").giving({"output", "h_n"});
}

void addRecurrents(OpTable &table) {
  addRecurrent(table, "rnn", rnn, {{"nonlinearity", &RecurrentOptions::nonlinearity}});
  addRecurrent(table, "gru", gru, {});
  addRecurrent(table, "lstm", lstm, {{"proj_size", &RecurrentOptions::proj_size}})
      .linking("c_0")
      .giving({"output", "h_n", "c_n"});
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
  table.add("adaptive_max_pool1d", adaptive_max_pool1d, required<Ints>("output_size"));
  table.add("adaptive_max_pool2d", adaptive_max_pool2d, required<Ints>("output_size"));
  table.add("adaptive_max_pool3d", adaptive_max_pool3d, required<Ints>("output_size"));
  table.add("adaptive_avg_pool1d", adaptive_avg_pool1d, required<Ints>("output_size"));
  table.add("adaptive_avg_pool2d", adaptive_avg_pool2d, required<Ints>("output_size"));
  table.add("adaptive_avg_pool3d", adaptive_avg_pool3d, required<Ints>("output_size"));
}

void addResampling(OpTable &table) {
  table.add(
      "interpolate", interpolate,
      options<InterpolateOptions>({{"size", &InterpolateOptions::size, Nullable},
                                   {"scale_factor", &InterpolateOptions::scale_factor, Nullable},
                                   {"mode", &InterpolateOptions::mode},
                                   {"align_corners", &InterpolateOptions::align_corners, Nullable},
                                   {"antialias", &InterpolateOptions::antialias}}));
  table.add<2>(
      "grid_sample", grid_sample,
      options<GridSampleOptions>({{"mode", &GridSampleOptions::mode},
                                  {"padding_mode", &GridSampleOptions::padding_mode},
                                  {"align_corners", &GridSampleOptions::align_corners, Nullable}}));
  table.add("upsample", upsample, required<Ints>("scale_factor"),
            defaulted("mode", UpsampleMode::Nearest));
  table
      .addGeneral(
          "stft", 1, 1,
          [](const Application &to, StftOptions given) {
            given.window = to.tensor("window");
            return stft(to.operands[0], given);
          },
          options<StftOptions>({{"n_fft", &StftOptions::n_fft, Required},
                                {"hop_length", &StftOptions::hop_length},
                                {"win_length", &StftOptions::win_length},
                                {"center", &StftOptions::center},
                                {"pad_mode", &StftOptions::pad_mode},
                                {"normalized", &StftOptions::normalized},
                                {"onesided", &StftOptions::onesided, Nullable}}))
      .linking("window");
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
           options<LayerNormOptions>({{"eps", &LayerNormOptions::eps},
                                      {"normalized_shape", &LayerNormOptions::normalized_shape}}));
  addLayer(table, "rms_norm", rms_norm,
           options<RmsNormOptions>({{"eps", &RmsNormOptions::eps},
                                    {"normalized_shape", &RmsNormOptions::normalized_shape}}));
  addLayer(table, "instance_norm", instance_norm,
           options<InstanceNormOptions>(
               {{"eps", &InstanceNormOptions::eps},
                {"momentum", &InstanceNormOptions::momentum},
                {"affine", &InstanceNormOptions::affine},
                {"track_running_stats", &InstanceNormOptions::track_running_stats}}));
  addLayer(table, "group_norm", group_norm,
           options<GroupNormOptions>({{"num_groups", &GroupNormOptions::num_groups, Required},
                                      {"eps", &GroupNormOptions::eps}}));
}

template <typename Options>
auto withWeight(Tensor (*loss)(Operand, Operand, Options)) {
  return [loss](const Application &to, Options options) {
    options.weight = to.tensor("weight");
    return loss(to.operands[0], to.operands[1], options);
  };
}

Tensor binaryCrossEntropy(const Application &to, Reduction reduction) {
  return bce_with_logits(to.operands[0], to.operands[1], reduction,
                         {to.tensor("weight"), to.tensor("pos_weight")});
}

void addLosses(OpTable &table) {
  const Type weights = Type::either({Type::Kind::String, Type::Kind::Number,
                                     Type::list(Type::Kind::Number, 1), Type::Kind::Null});
  table
      .addGeneral(
          "cross_entropy", 2, 2, withWeight(cross_entropy),
          options<CrossEntropyOptions>({{"label_smoothing", &CrossEntropyOptions::label_smoothing},
                                        {"ignore_index", &CrossEntropyOptions::ignore_index},
                                        {"dim", &CrossEntropyOptions::dim},
                                        {"reduction", &CrossEntropyOptions::reduction}}))
      .linking("weight", weights);
  table
      .addGeneral("nll_loss", 2, 2, withWeight(nll_loss),
                  options<NllLossOptions>({{"ignore_index", &NllLossOptions::ignore_index},
                                           {"dim", &NllLossOptions::dim},
                                           {"reduction", &NllLossOptions::reduction}}))
      .linking("weight", weights);
  table.add<4>("ctc_loss", ctc_loss,
               options<CtcLossOptions>({{"blank", &CtcLossOptions::blank},
                                        {"reduction", &CtcLossOptions::reduction},
                                        {"zero_infinity", &CtcLossOptions::zero_infinity}}));
  table.add<4>(
      "rnnt_loss", rnnt_loss,
      options<RnntLossOptions>({{"blank", &RnntLossOptions::blank},
                                {"clamp", &RnntLossOptions::clamp},
                                {"reduction", &RnntLossOptions::reduction},
                                {"fused_log_softmax", &RnntLossOptions::fused_log_softmax}}));
  table.add<2>("sigmoid_focal_loss", sigmoid_focal_loss,
               options<FocalLossOptions>({{"alpha", &FocalLossOptions::alpha},
                                          {"gamma", &FocalLossOptions::gamma},
                                          {"reduction", &FocalLossOptions::reduction}}));
  auto reduction = defaulted("reduction", Reduction::Mean);
  table.add<2>("mse_loss", mse_loss, reduction);
  table.add<2>("l1_loss", l1_loss, reduction);
  table.add<2>("huber_loss", huber_loss,
               options<HuberLossOptions>({{"delta", &HuberLossOptions::delta},
                                          {"reduction", &HuberLossOptions::reduction}}));
  table.addGeneral("bce_with_logits", 2, 2, binaryCrossEntropy, reduction)
      .linking("weight", weights)
      .linking("pos_weight", weights);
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
  mixer.giving({"images", "labels"});
}

} // namespace

void addNetworkOps(OpTable &table) {
  addContractions(table);
  addRecurrents(table);
  addPools(table);
  addResampling(table);
  addNorms(table);
  addLosses(table);
  addAugmentations(table);
}

} // namespace tinyc::json

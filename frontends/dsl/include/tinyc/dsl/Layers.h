// Parameters, and the ops that own some. Names, shapes and default values are PyTorch's.

#pragma once

#include "tinyc/dsl/Tensor.h"

#include <optional>

namespace tinyc {

/// Names a layer, a parameter or a scope: "c1" owns "c1.weight". A layer that owns nothing may
/// have an empty name.
struct Name {
  Name(const char *text) : text(text) {}
  /// In a loop, `Name("cell", t > 0)` creates parameters once and then shares them.
  Name(std::string text, bool is_shared = false) : text(std::move(text)), is_shared(is_shared) {}

  std::string text;
  bool is_shared = false;
};

/// Uses the parameters and buffers of an earlier layer or scope. Any other reuse of a name is an
/// error.
inline Name shared(std::string name) { return {std::move(name), true}; }

/// While it lives, names get the prefix "name.".
class Scope {
public:
  [[nodiscard]] explicit Scope(const Name &name,
                               const Place &place = std::source_location::current());
  ~Scope();
  Scope(const Scope &) = delete;
  Scope &operator=(const Scope &) = delete;

private:
  dsl::Trace &trace;
};

/// The backward pass computes the ops that are made while this lives again, instead of keeping
/// their results. That saves memory, and changes no bit.
class Recompute {
public:
  [[nodiscard]] explicit Recompute(const Place &place = std::source_location::current());
  ~Recompute();
  Recompute(const Recompute &) = delete;
  Recompute &operator=(const Recompute &) = delete;

private:
  dsl::Trace &trace;
};

//===-- Parameters ------------------------------------------------------------------------===//

struct Uniform {
  double low = 0, high = 1;
};
/// `truncated` cuts at two standard deviations.
struct Normal {
  double mean = 0, std = 1;
  bool truncated = false;
};
/// The standard deviation is √(2 / fan-in), truncated or not.
struct HeNormal {
  bool truncated = false;
};
struct XavierUniform {};
/// For a convolution: filters that whiten the patches of its input over the training data.
struct Whitening {
  double eps = 0.01;
};
/// A number fills the tensor.
using Init = std::variant<Number, Uniform, Normal, HeNormal, XavierUniform, Whitening>;

struct ParameterOptions {
  /// Left out, it is the layer's default, or 0 outside a layer.
  std::optional<Init> init{};
  bool trainable = true;
};

Tensor parameter(const Name &name, const Shape &shape, const ParameterOptions &options = {},
                 const Place &place = std::source_location::current());

struct BufferOptions {
  Init init = 0.0;
  DType dtype = DType::F32;
};

/// State that is saved with the weights and that only `assign` changes. Gives the value that it has
/// when the step begins.
Tensor buffer(const Name &name, const Shape &shape, const BufferOptions &options = {},
              const Place &place = std::source_location::current());

/// Sets what a `buffer` holds once this training step has succeeded. Outside training it does
/// nothing.
void assign(Operand target, Operand value);

/// A parameter or buffer that is already declared, such as "fc.weight". The name is looked up in
/// the open scopes, innermost first.
Tensor state(const std::string &name, const Place &place = std::source_location::current());

/// A layer's `weight` or `bias`: its default (true), none (false), a parameter with options, or
/// any tensor of the right shape.
using Weight = std::variant<bool, ParameterOptions, Tensor>;

//===-- Layers ----------------------------------------------------------------------------===//

struct LinearOptions {
  int64_t out_features = 0;
  Weight weight = true, bias = true;
};
Tensor linear(const Name &name, Operand x, const LinearOptions &options);

struct Padding : Ints {
  using Ints::Ints;
  Padding(Ints amounts) : Ints(std::move(amounts)) {}
  /// Whatever keeps the size.
  static Padding same() {
    Padding padding;
    padding.is_same = true;
    return padding;
  }

  bool is_same = false;
};

struct ConvOptions {
  int64_t out_channels = 0;
  Ints kernel_size{}, stride = 1;
  Padding padding = 0;
  Ints dilation = 1;
  int64_t groups = 1;
  Weight weight = true, bias = true;
  PadMode padding_mode = PadMode::Constant;
};
Tensor conv1d(const Name &name, Operand x, const ConvOptions &options);
Tensor conv2d(const Name &name, Operand x, const ConvOptions &options);
Tensor conv3d(const Name &name, Operand x, const ConvOptions &options);

struct ConvTransposeOptions {
  int64_t out_channels = 0;
  Ints kernel_size{}, stride = 1, padding = 0, output_padding = 0, dilation = 1;
  int64_t groups = 1;
  Weight weight = true, bias = true;
};
Tensor conv_transpose1d(const Name &name, Operand x, const ConvTransposeOptions &options);
Tensor conv_transpose2d(const Name &name, Operand x, const ConvTransposeOptions &options);
Tensor conv_transpose3d(const Name &name, Operand x, const ConvTransposeOptions &options);

struct BatchNormOptions {
  double eps = 1e-5, momentum = 0.1;
  bool track_running_stats = true;
  /// Asks for statistics over the batches of all processes.
  bool sync = false;
  Weight weight = true, bias = true;
  /// Normalises by the running statistics in training too, and keeps them.
  bool freeze_running_stats = false;
};
Tensor batch_norm(const Name &name, Operand x, const BatchNormOptions &options = {});

struct LayerNormOptions {
  double eps = 1e-5;
  Weight weight = true, bias = true;
  /// The sizes of the last few axes. Left out, it is the last alone.
  Ints normalized_shape{};
};
Tensor layer_norm(const Name &name, Operand x, const LayerNormOptions &options = {});

struct RmsNormOptions {
  double eps = 1e-5;
  Weight weight = true;
  Ints normalized_shape{};
};
Tensor rms_norm(const Name &name, Operand x, const RmsNormOptions &options = {});

struct GroupNormOptions {
  int64_t num_groups = 0;
  double eps = 1e-5;
  Weight weight = true, bias = true;
};
Tensor group_norm(const Name &name, Operand x, const GroupNormOptions &options);

struct InstanceNormOptions {
  double eps = 1e-5, momentum = 0.1;
  /// Without it, a `weight` or a `bias` that is just `true` is left out.
  bool affine = false;
  bool track_running_stats = false;
  Weight weight = true, bias = true;
};
Tensor instance_norm(const Name &name, Operand x, const InstanceNormOptions &options = {});

struct PreluOptions {
  /// 1, or the number of channels.
  int64_t num_parameters = 1;
  Weight weight = true;
};
Tensor prelu(const Name &name, Operand x, const PreluOptions &options = {});

struct EmbeddingOptions {
  int64_t num_embeddings = 0, embedding_dim = 0;
  Weight weight = true;
  std::optional<int64_t> padding_idx{};
};
Tensor embedding(const Name &name, Operand index, const EmbeddingOptions &options);

enum class Nonlinearity : uint8_t { Tanh, Relu };
struct RecurrentOptions {
  int64_t hidden_size = 0, num_layers = 1;
  bool bias = true, batch_first = false;
  double dropout = 0;
  bool bidirectional = false;
  /// Only for `lstm`.
  int64_t proj_size = 0;
  /// Only for `rnn`.
  Nonlinearity nonlinearity = Nonlinearity::Tanh;
  /// The first states, as [layers · directions, batch, size]. Left out, they are zeros.
  Tensor h_0{}, c_0{};
  /// How many steps each example has. Past those its output is zero and its state stays, as in a
  /// packed sequence.
  Tensor lengths{};
  /// In place of parameters of its own, in the order of PyTorch's `parameters()`.
  std::vector<Tensor> weights{};
};
/// Only an `lstm` has `c_n`.
struct Recurrent {
  Tensor output, h_n, c_n;
};
Recurrent rnn(const Name &name, Operand x, const RecurrentOptions &options);
Recurrent gru(const Name &name, Operand x, const RecurrentOptions &options);
Recurrent lstm(const Name &name, Operand x, const RecurrentOptions &options);

} // namespace tinyc

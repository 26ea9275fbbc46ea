// The ops that own no parameters. Each means what the PyTorch op of its name means.

#pragma once

#include "tinyc/dsl/Tensor.h"

#include <optional>

namespace tinyc {

//===-- Sources ---------------------------------------------------------------------------===//

/// `values` are in row-major order. One value fills the shape.
Tensor constant(const std::vector<Number> &values, const Shape &shape, DType dtype = DType::F32,
                const Place &place = std::source_location::current());
template <std::convertible_to<Number> T>
Tensor constant(const std::vector<T> &values, const Shape &shape, DType dtype = DType::F32,
                const Place &place = std::source_location::current()) {
  return constant(std::vector<Number>(values.begin(), values.end()), shape, dtype, place);
}
Tensor arange(int64_t end, const Place &place = std::source_location::current());
/// The number of updates done so far, as an `I64` scalar.
Tensor step(const Place &place = std::source_location::current());

struct RandomOptions {
  /// The first axis follows the batch: each row of the data gets draws of its own.
  bool per_row = false;
};
Tensor rand(const Shape &shape, RandomOptions options = {},
            const Place &place = std::source_location::current());
Tensor randn(const Shape &shape, RandomOptions options = {},
             const Place &place = std::source_location::current());

//===-- Elementwise -----------------------------------------------------------------------===//

Tensor identity(Operand x);
Tensor detach(Operand x);
Tensor neg(Operand x);
Tensor abs(Operand x);
Tensor square(Operand x);
Tensor sqrt(Operand x);
Tensor rsqrt(Operand x);
Tensor reciprocal(Operand x);
Tensor exp(Operand x);
Tensor expm1(Operand x);
Tensor log(Operand x);
Tensor log1p(Operand x);
Tensor sin(Operand x);
Tensor cos(Operand x);
Tensor tanh(Operand x);
Tensor sigmoid(Operand x);
Tensor erf(Operand x);
Tensor floor(Operand x);
Tensor sign(Operand x);
Tensor relu(Operand x);
Tensor silu(Operand x);
Tensor softplus(Operand x);
Tensor logical_not(Operand x);
Tensor leaky_relu(Operand x, double negative_slope = 0.01);
enum class Approximate : uint8_t { None, Tanh };
Tensor gelu(Operand x, Approximate approximate = Approximate::None);
struct ClampOptions {
  std::optional<Number> min{}, max{};
};
Tensor clamp(Operand x, ClampOptions options);
/// The format's `cast`, under the name that PyTorch gives it.
Tensor to(Operand x, DType dtype);

Tensor add(Operand a, Operand b);
Tensor sub(Operand a, Operand b);
Tensor mul(Operand a, Operand b);
Tensor div(Operand a, Operand b);
Tensor pow(Operand a, Operand b);
Tensor maximum(Operand a, Operand b);
Tensor minimum(Operand a, Operand b);
Tensor eq(Operand a, Operand b);
Tensor ne(Operand a, Operand b);
Tensor lt(Operand a, Operand b);
Tensor le(Operand a, Operand b);
Tensor gt(Operand a, Operand b);
Tensor ge(Operand a, Operand b);
Tensor logical_and(Operand a, Operand b);
Tensor logical_or(Operand a, Operand b);
Tensor where(Operand condition, Operand a, Operand b);

inline Tensor operator-(Operand x) { return neg(x); }
inline Tensor operator!(Operand x) { return logical_not(x); }
inline Tensor operator+(Operand a, Operand b) { return add(a, b); }
inline Tensor operator-(Operand a, Operand b) { return sub(a, b); }
inline Tensor operator*(Operand a, Operand b) { return mul(a, b); }
inline Tensor operator/(Operand a, Operand b) { return div(a, b); }
inline Tensor operator==(Operand a, Operand b) { return eq(a, b); }
inline Tensor operator!=(Operand a, Operand b) { return ne(a, b); }
inline Tensor operator<(Operand a, Operand b) { return lt(a, b); }
inline Tensor operator<=(Operand a, Operand b) { return le(a, b); }
inline Tensor operator>(Operand a, Operand b) { return gt(a, b); }
inline Tensor operator>=(Operand a, Operand b) { return ge(a, b); }
inline Tensor operator&&(Operand a, Operand b) { return logical_and(a, b); }
inline Tensor operator||(Operand a, Operand b) { return logical_or(a, b); }
/// These rebind the variable. Copies of it keep their value.
inline Tensor &operator+=(Tensor &a, Operand b) { return a = add({a, b.where}, b); }
inline Tensor &operator-=(Tensor &a, Operand b) { return a = sub({a, b.where}, b); }
inline Tensor &operator*=(Tensor &a, Operand b) { return a = mul({a, b.where}, b); }
inline Tensor &operator/=(Tensor &a, Operand b) { return a = div({a, b.where}, b); }

//===-- Reductions ------------------------------------------------------------------------===//

/// An empty `dim` stands for all axes.
Tensor sum(Operand x, const Ints &dim = {}, bool keepdim = false);
Tensor mean(Operand x, const Ints &dim = {}, bool keepdim = false);
Tensor amax(Operand x, const Ints &dim = {}, bool keepdim = false);
Tensor amin(Operand x, const Ints &dim = {}, bool keepdim = false);
Tensor logsumexp(Operand x, const Ints &dim = {}, bool keepdim = false);
struct VarOptions {
  double correction = 1;
  bool keepdim = false;
};
Tensor var(Operand x, const Ints &dim = {}, VarOptions options = {});
Tensor argmax(Operand x, std::optional<int64_t> dim = {}, bool keepdim = false);
Tensor softmax(Operand x, int64_t dim = -1);
Tensor log_softmax(Operand x, int64_t dim = -1);
Tensor cumsum(Operand x, int64_t dim = -1);

//===-- Moving and indexing ---------------------------------------------------------------===//

Tensor reshape(Operand x, const Shape &shape);
Tensor flatten(Operand x, int64_t start_dim = 1, int64_t end_dim = -1);
Tensor unsqueeze(Operand x, int64_t dim);
/// An empty `dim` stands for all axes.
Tensor squeeze(Operand x, const Ints &dim = {});
Tensor permute(Operand x, const Ints &dims);
Tensor flip(Operand x, const Ints &dims);
Tensor transpose(Operand x, int64_t dim0, int64_t dim1);
Tensor expand(Operand x, const Shape &shape);
struct SliceOptions {
  int64_t dim = 0;
  std::optional<int64_t> start{}, end{};
  int64_t step = 1;
};
Tensor slice(Operand x, SliceOptions options);
Tensor cat(const std::vector<Tensor> &tensors, int64_t dim = 0,
           const Place &place = std::source_location::current());
std::vector<Tensor> chunk(Operand x, int64_t chunks, int64_t dim = 0);
enum class PadMode : uint8_t { Constant, Reflect };
struct PadOptions {
  PadMode mode = PadMode::Constant;
  double value = 0;
};
/// `amounts` holds a pair for each padded axis, starting with the last axis.
Tensor pad(Operand x, const std::vector<int64_t> &amounts, PadOptions options = {});

Tensor index_select(Operand x, int64_t dim, Operand index);
Tensor gather(Operand x, int64_t dim, Operand index);
/// Gives `F32`.
Tensor one_hot(Operand index, int64_t num_classes);

//===-- Products --------------------------------------------------------------------------===//

Tensor matmul(Operand a, Operand b);
struct AttentionOptions {
  /// `Bool`, true where a key is attended to; or `F32`, added to the scores.
  Tensor mask{};
  double dropout_p = 0;
  bool is_causal = false;
  std::optional<double> scale{};
};
Tensor attention(Operand query, Operand key, Operand value, const AttentionOptions &options = {});

//===-- Pooling ---------------------------------------------------------------------------===//

/// An empty `stride` stands for `kernel_size`.
Tensor max_pool1d(Operand x, const Ints &kernel_size, const Ints &stride = {},
                  const Ints &padding = 0, const Ints &dilation = 1, bool ceil_mode = false);
Tensor max_pool2d(Operand x, const Ints &kernel_size, const Ints &stride = {},
                  const Ints &padding = 0, const Ints &dilation = 1, bool ceil_mode = false);
Tensor max_pool3d(Operand x, const Ints &kernel_size, const Ints &stride = {},
                  const Ints &padding = 0, const Ints &dilation = 1, bool ceil_mode = false);
Tensor avg_pool1d(Operand x, const Ints &kernel_size, const Ints &stride = {},
                  const Ints &padding = 0, bool ceil_mode = false, bool count_include_pad = true);
Tensor avg_pool2d(Operand x, const Ints &kernel_size, const Ints &stride = {},
                  const Ints &padding = 0, bool ceil_mode = false, bool count_include_pad = true);
Tensor avg_pool3d(Operand x, const Ints &kernel_size, const Ints &stride = {},
                  const Ints &padding = 0, bool ceil_mode = false, bool count_include_pad = true);
enum class UpsampleMode : uint8_t { Nearest, Bilinear };
/// `scale_factor` is one factor, or one for each axis after the channels.
Tensor upsample(Operand x, const Ints &scale_factor, UpsampleMode mode = UpsampleMode::Nearest);

//===-- Losses and metrics ----------------------------------------------------------------===//

enum class Reduction : uint8_t { Mean, Sum, None };
/// `dim` is the axis of the classes.
struct CrossEntropyOptions {
  int64_t ignore_index = -100;
  Reduction reduction = Reduction::Mean;
  double label_smoothing = 0;
  int64_t dim = 1;
};
/// `target` holds class indices or probabilities.
Tensor cross_entropy(Operand scores, Operand target, CrossEntropyOptions options = {});
struct NllLossOptions {
  int64_t ignore_index = -100;
  Reduction reduction = Reduction::Mean;
  int64_t dim = 1;
};
Tensor nll_loss(Operand log_probabilities, Operand target, NllLossOptions options = {});
Tensor mse_loss(Operand x, Operand target, Reduction reduction = Reduction::Mean);
Tensor l1_loss(Operand x, Operand target, Reduction reduction = Reduction::Mean);
struct HuberLossOptions {
  Reduction reduction = Reduction::Mean;
  double delta = 1;
};
Tensor huber_loss(Operand x, Operand target, HuberLossOptions options = {});
Tensor bce_with_logits(Operand x, Operand target, Reduction reduction = Reduction::Mean);
struct AccuracyOptions {
  int64_t ignore_index = -100;
  int64_t dim = 1;
};
/// The share of right answers, from 0 to 1. A single logit for each label stands for two classes.
Tensor accuracy(Operand scores, Operand target, AccuracyOptions options = {});

//===-- Augmentation: the identity outside training ---------------------------------------===//

Tensor dropout(Operand x, double p = 0.5);
/// Flips, or crops, that name the same `draws` treat each row alike. A mask that comes from an
/// input of classes follows its picture without that.
Tensor random_flip(Operand x, int64_t dim, double p = 0.5, const std::string &draws = "");
/// Pads the last two axes, then cuts the original size at a uniform offset.
Tensor random_crop(Operand x, int64_t padding, PadMode mode = PadMode::Constant,
                   const std::string &draws = "");
struct CutmixOptions {
  int64_t size = 0;
  int64_t from_step = 0;
};
struct Mixed {
  Tensor images, labels;
};
/// Pastes a square from another row of the batch, and mixes the probabilities by area.
Mixed cutmix(Operand images, Operand probabilities, CutmixOptions options);

//===-- Differentiation -------------------------------------------------------------------===//

/// The gradient of the scalar `of`, which can be differentiated in turn.
Tensor grad(Operand of, Tensor wrt);
std::vector<Tensor> grad(Operand of, const std::vector<Tensor> &wrt);

} // namespace tinyc

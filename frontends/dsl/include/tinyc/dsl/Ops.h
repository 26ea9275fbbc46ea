// The ops that own no parameters. Each means what the op of its name means in PyTorch,
// torchvision or torchaudio.

#pragma once

#include "tinyc/dsl/Tensor.h"

#include <functional>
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
/// The number of updates done so far, as an `I64` scalar. In a rule it counts those of its phase.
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
Tensor ceil(Operand x);
Tensor trunc(Operand x);
Tensor round(Operand x);
Tensor sign(Operand x);
Tensor logical_not(Operand x);
struct ClampOptions {
  std::optional<Number> min{}, max{};
};
Tensor clamp(Operand x, ClampOptions options);
/// The format's `cast`, under the name that PyTorch gives it.
Tensor to(Operand x, DType dtype);

Tensor add(Operand a, Operand b);
Tensor sub(Operand a, Operand b);
Tensor mul(Operand a, Operand b);
enum class Rounding : uint8_t { Trunc, Floor };
Tensor div(Operand a, Operand b, std::optional<Rounding> rounding_mode = {});
Tensor floor_divide(Operand a, Operand b);
Tensor remainder(Operand a, Operand b);
Tensor fmod(Operand a, Operand b);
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
Tensor masked_fill(Operand x, Operand mask, Operand value);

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

//===-- Activations -----------------------------------------------------------------------===//

Tensor relu(Operand x);
Tensor relu6(Operand x);
Tensor leaky_relu(Operand x, double negative_slope = 0.01);
Tensor elu(Operand x, double alpha = 1);
Tensor celu(Operand x, double alpha = 1);
Tensor selu(Operand x);
enum class Approximate : uint8_t { None, Tanh };
Tensor gelu(Operand x, Approximate approximate = Approximate::None);
Tensor silu(Operand x);
Tensor mish(Operand x);
Tensor softplus(Operand x, double beta = 1, double threshold = 20);
Tensor softsign(Operand x);
Tensor logsigmoid(Operand x);
Tensor hardtanh(Operand x, double min_val = -1, double max_val = 1);
Tensor hardsigmoid(Operand x);
Tensor hardswish(Operand x);
Tensor glu(Operand x, int64_t dim = -1);

//===-- Reductions ------------------------------------------------------------------------===//

/// An empty `dim` stands for all axes.
Tensor sum(Operand x, const Ints &dim = {}, bool keepdim = false);
Tensor prod(Operand x, const Ints &dim = {}, bool keepdim = false);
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
Tensor argmin(Operand x, std::optional<int64_t> dim = {}, bool keepdim = false);
Tensor softmax(Operand x, int64_t dim = -1);
Tensor log_softmax(Operand x, int64_t dim = -1);
Tensor cumsum(Operand x, int64_t dim = -1);
Tensor cumprod(Operand x, int64_t dim = -1);

//===-- Order: of equal elements, the earlier comes first ---------------------------------===//

struct Indexed {
  Tensor values, indices;
};
Indexed max(Operand x, int64_t dim, bool keepdim = false);
Indexed min(Operand x, int64_t dim, bool keepdim = false);
Indexed sort(Operand x, int64_t dim = -1, bool descending = false);
Tensor argsort(Operand x, int64_t dim = -1, bool descending = false);
Indexed topk(Operand x, int64_t k, int64_t dim = -1, bool largest = true);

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
Tensor stack(const std::vector<Tensor> &tensors, int64_t dim = 0,
             const Place &place = std::source_location::current());
/// Into parts of one size, of which the last may be smaller, or of the listed sizes.
std::vector<Tensor> split(Operand x, int64_t split_size, int64_t dim = 0);
std::vector<Tensor> split(Operand x, const std::vector<int64_t> &split_size, int64_t dim = 0);
/// Without `dims`, the elements roll as one list.
Tensor roll(Operand x, const Ints &shifts, const Ints &dims = {});
Tensor tril(Operand x, int64_t diagonal = 0);
Tensor triu(Operand x, int64_t diagonal = 0);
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

/// Where several elements go to one place, the last wins, and sums keep their order.
Tensor scatter(Operand x, int64_t dim, Operand index, Operand src);
Tensor scatter_add(Operand x, int64_t dim, Operand index, Operand src);
enum class ScatterReduction : uint8_t { Sum, Prod, Mean, Amax, Amin };
Tensor scatter_reduce(Operand x, int64_t dim, Operand index, Operand src, ScatterReduction reduce,
                      bool include_self = true);
Tensor index_add(Operand x, int64_t dim, Operand index, Operand source, Number alpha = 1);
/// `indices` are integers for the first few axes, or one mask of those.
Tensor index_put(Operand x, const std::vector<Tensor> &indices, Operand values,
                 bool accumulate = false);

//===-- Loops -----------------------------------------------------------------------------===//

/// From a loop's body: the next carries, and the values to stack. From the loop: the last carries,
/// and the stacks.
struct Scanned {
  std::vector<Tensor> carry{}, stacked{};
};
struct ScanOptions {
  /// The axis that the loop walks, in each sequence and in each stack.
  int64_t dim = 0;
  bool reverse = false;
  /// Needed only without sequences.
  std::optional<int64_t> length{};
};
using ScanBody =
    std::function<Scanned(const std::vector<Tensor> &carry, const std::vector<Tensor> &entries)>;
/// Calls `body` once, and compiles it as a loop over the entries of `sequences`.
Scanned scan(const std::vector<Tensor> &carry, const std::vector<Tensor> &sequences,
             const ScanBody &body, ScanOptions options = {},
             const Place &place = std::source_location::current());

//===-- Products --------------------------------------------------------------------------===//

Tensor matmul(Operand a, Operand b);
Tensor einsum(const std::string &equation, const std::vector<Tensor> &operands,
              const Place &place = std::source_location::current());
struct AttentionOptions {
  /// `Bool`, true where a key is attended to; or `F32`, added to the scores.
  Tensor mask{};
  double dropout_p = 0;
  bool is_causal = false;
  std::optional<double> scale{};
  /// Lets several heads of the query share one of the key and the value.
  bool enable_gqa = false;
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
Tensor adaptive_max_pool1d(Operand x, const Ints &output_size);
Tensor adaptive_max_pool2d(Operand x, const Ints &output_size);
Tensor adaptive_max_pool3d(Operand x, const Ints &output_size);
Tensor adaptive_avg_pool1d(Operand x, const Ints &output_size);
Tensor adaptive_avg_pool2d(Operand x, const Ints &output_size);
Tensor adaptive_avg_pool3d(Operand x, const Ints &output_size);

//===-- Resampling ------------------------------------------------------------------------===//

enum class UpsampleMode : uint8_t { Nearest, Bilinear };
/// `scale_factor` is one factor, or one for each axis after the channels.
Tensor upsample(Operand x, const Ints &scale_factor, UpsampleMode mode = UpsampleMode::Nearest);
enum class Interpolation : uint8_t {
  Nearest,
  NearestExact,
  Linear,
  Bilinear,
  Trilinear,
  Bicubic,
  Area
};
/// Takes `size` or `scale_factor`: one number, or one for each axis after the channels.
struct InterpolateOptions {
  Ints size{};
  std::vector<double> scale_factor{};
  Interpolation mode = Interpolation::Nearest;
  bool align_corners = false, antialias = false;
};
Tensor interpolate(Operand x, const InterpolateOptions &options);
enum class GridPadding : uint8_t { Zeros, Border, Reflection };
struct GridSampleOptions {
  /// `Nearest`, `Bilinear` or `Bicubic`.
  Interpolation mode = Interpolation::Bilinear;
  GridPadding padding_mode = GridPadding::Zeros;
  bool align_corners = false;
};
Tensor grid_sample(Operand x, Operand grid, GridSampleOptions options = {});

struct StftOptions {
  int64_t n_fft = 0;
  /// Left out, a quarter of `n_fft`, and all of it.
  std::optional<int64_t> hop_length{}, win_length{};
  Tensor window{};
  bool center = true;
  PadMode pad_mode = PadMode::Reflect;
  bool normalized = false, onesided = true;
};
/// Gives [batch, frequencies, frames, 2]: the real and the imaginary parts.
Tensor stft(Operand x, const StftOptions &options);

//===-- Boxes: x1, y1, x2, y2 along the last axis -----------------------------------------===//

/// From […, N, 4] and […, M, 4], gives […, N, M].
Tensor box_iou(Operand boxes1, Operand boxes2);
struct NmsOptions {
  double iou_threshold = 0.5;
  /// Stops at so many boxes, as `keep[:top_k]` would. Left out, there is room for all.
  std::optional<int64_t> top_k{};
  /// Each box's category. Boxes of different ones leave each other alone, as in `batched_nms`.
  Tensor idxs{};
  /// False for the boxes that are only padding.
  Tensor mask{};
};
/// A list of places, padded with zeros. `mask` is false for those.
struct Kept {
  Tensor indices, mask;
};
/// Takes […, N, 4] and […, N]. Gives the boxes that are kept, by falling score.
Kept nms(Operand boxes, Operand scores, const NmsOptions &options);
struct RoiAlignOptions {
  Ints output_size{};
  double spatial_scale = 1;
  int64_t sampling_ratio = -1;
  bool aligned = false;
};
/// `boxes` is [K, 5], with the picture's number first; or [N, K, 4], with K for each picture. Gives
/// [boxes, C, height, width].
Tensor roi_align(Operand x, Operand boxes, const RoiAlignOptions &options);
struct MultiScaleRoiAlignOptions {
  Ints output_size{};
  /// Of the first level. Each further one has half that of the one before.
  double spatial_scale = 0.25;
  int64_t sampling_ratio = 2;
  double canonical_scale = 224;
  int64_t canonical_level = 4;
};
/// Takes each of the boxes, [N, K, 4], from the level of a feature pyramid that suits its size.
Tensor multi_scale_roi_align(const std::vector<Tensor> &levels, Operand boxes,
                             const MultiScaleRoiAlignOptions &options);

//===-- Losses and metrics ----------------------------------------------------------------===//

enum class Reduction : uint8_t { Mean, Sum, None };
/// `dim` is the axis of the classes.
struct CrossEntropyOptions {
  int64_t ignore_index = -100;
  Reduction reduction = Reduction::Mean;
  double label_smoothing = 0;
  int64_t dim = 1;
  /// One for each class.
  Tensor weight{};
};
/// `target` holds class indices or probabilities.
Tensor cross_entropy(Operand scores, Operand target, CrossEntropyOptions options = {});
struct NllLossOptions {
  int64_t ignore_index = -100;
  Reduction reduction = Reduction::Mean;
  int64_t dim = 1;
  Tensor weight{};
};
Tensor nll_loss(Operand log_probabilities, Operand target, NllLossOptions options = {});
Tensor mse_loss(Operand x, Operand target, Reduction reduction = Reduction::Mean);
Tensor l1_loss(Operand x, Operand target, Reduction reduction = Reduction::Mean);
struct HuberLossOptions {
  Reduction reduction = Reduction::Mean;
  double delta = 1;
};
Tensor huber_loss(Operand x, Operand target, HuberLossOptions options = {});
/// Each broadcasts to the operands. `pos_weight` scales only the part of the positive label.
struct BceWeights {
  Tensor weight{}, pos_weight{};
};
Tensor bce_with_logits(Operand x, Operand target, Reduction reduction = Reduction::Mean,
                       BceWeights weights = {});
struct CtcLossOptions {
  int64_t blank = 0;
  Reduction reduction = Reduction::Mean;
  bool zero_infinity = false;
};
/// `log_probs` has the shape [time, batch, classes], and `targets` [batch, longest].
Tensor ctc_loss(Operand log_probs, Operand targets, Operand input_lengths, Operand target_lengths,
                CtcLossOptions options = {});
struct RnntLossOptions {
  /// A negative one counts from the end.
  int64_t blank = -1;
  /// If positive, it bounds the gradient of each example's loss.
  double clamp = -1;
  Reduction reduction = Reduction::Mean;
  bool fused_log_softmax = true;
};
/// `logits` has the shape [batch, time, longest + 1, classes], and `targets` [batch, longest].
Tensor rnnt_loss(Operand logits, Operand targets, Operand logit_lengths, Operand target_lengths,
                 RnntLossOptions options = {});
struct FocalLossOptions {
  /// The weight of positive targets, or -1 for none.
  double alpha = 0.25, gamma = 2;
  Reduction reduction = Reduction::None;
};
Tensor sigmoid_focal_loss(Operand x, Operand target, FocalLossOptions options = {});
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

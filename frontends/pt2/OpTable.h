// PyTorch's ops, each as a call of the DSL. An entry stands for all the overloads of its name, for
// the form that works in place (`add_`), and for that of a view that copies (`view_copy`).

#pragma once

#include "frontends/pt2/Invocation.h"

#include <map>

namespace tinyc::pt2 {

/// One value or several.
template <typename T>
struct Several : std::vector<T> {
  using std::vector<T>::vector;
  Several(T one) : std::vector<T>{std::move(one)} {}
  Several(std::vector<T> all) : std::vector<T>(std::move(all)) {}
};

struct Op {
  enum class Sharing : uint8_t {
    Always,
    /// It copies where the strides or the type leave PyTorch no choice.
    WherePossible,
    /// Its lenses apply to the whole of the operand's memory, not to the operand.
    WholeStorage
  };

  /// It has one of these two. Results are converted to their declared types afterwards. One that is
  /// left undefined is refused only if the graph uses it.
  std::function<Several<Tensor>(const Invocation &)> compute{};
  std::function<Several<Lens>(const Invocation &)> view{};
  Sharing sharing = Sharing::Always;
  /// What its results may be, besides plain.
  Form form = Form::Plain;
};

class OpTable {
public:
  static const OpTable &get();

  /// By name. Those of other libraries than ATen have the library's in front.
  const std::map<std::string, Op, std::less<>> &all() const { return ops[0]; }
  /// The one for operands of that form. Null if there is none.
  const Op *find(StringRef name, Form operands = Form::Plain) const;

  /// `names` has spaces between.
  void add(StringRef names, const decltype(Op::compute) &compute);
  void addFor(Form operands, StringRef names, const Op &op);
  void addView(StringRef names, const decltype(Op::view) &view,
               Op::Sharing sharing = Op::Sharing::Always);
  void addUnary(StringRef names, const std::function<Tensor(Tensor)> &function);
  void addBinary(StringRef names, const std::function<Tensor(Operand, Operand)> &function);

private:
  /// By the form of the operands.
  std::array<std::map<std::string, Op, std::less<>>, 4> ops;
};

using In = const Invocation &;

void addElementwiseOps(OpTable &table);
void addSpecialFunctions(OpTable &table);
void addReductions(OpTable &table);
void addViews(OpTable &table);
void addMoves(OpTable &table);
void addIndexingOps(OpTable &table);
void addSources(OpTable &table);
void addProducts(OpTable &table);
void addNorms(OpTable &table);
void addWindowOps(OpTable &table);
void addLosses(OpTable &table);
void addSpectralOps(OpTable &table);
void addDetectionOps(OpTable &table);

/// The gradients of `function`'s operands, where its result has the gradient `g`.
std::vector<Tensor> pullBack(In in, Tensor g, std::vector<Tensor> operands,
                             llvm::function_ref<Tensor(ArrayRef<Tensor>)> function);

/// The `order`-norm over `axes`, or over all if there are none.
Tensor vectorNorm(Tensor x, double order, const Shape &axes, bool keepdim = false);

/// A layer's weight or bias: this tensor, or none if it is undefined.
inline Weight given(Tensor tensor) { return tensor.defined() ? Weight(tensor) : Weight(false); }

} // namespace tinyc::pt2

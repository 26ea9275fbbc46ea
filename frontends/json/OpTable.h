// The ops of the model format: for each name, its attributes and the DSL call that it stands for.

#pragma once

#include "frontends/json/Attributes.h"

#include "llvm/ADT/MapVector.h"

namespace tinyc::json {

/// What an op is applied to.
struct Application {
  std::vector<Operand> operands;
  /// Evaluated and checked.
  Value attributes;
  /// These three are for layers.
  Name name = "";
  Weight weight = true, bias = true;
};

struct Op {
  static constexpr size_t unbounded = SIZE_MAX;

  size_t fewestOperands = 1, mostOperands = 1;
  std::vector<Field> attributes{};
  std::function<std::vector<Tensor>(const Application &)> apply{};
  /// For an op with several results: how many there are, and the name of each.
  int64_t (*countResults)(const Value &attributes) = nullptr;
  std::string (*nameResult)(int64_t index) = nullptr;
  /// The attribute that holds the result's shape, where a multiple of `batch` is a size that a
  /// short batch shrinks.
  llvm::StringRef shapeAttribute{};
  /// It can own parameters.
  bool isLayer = false;
  /// It is the identity outside training.
  bool isAugmentation = false;
  /// It is applied to its first operand alone in training, and otherwise to its second.
  bool choosesByMode = false;

  bool isSource() const { return mostOperands == 0; }
};

class OpTable {
public:
  static const OpTable &get();

  /// In the order of the manual.
  const llvm::MapVector<llvm::StringRef, Op> &all() const { return ops; }

  /// The op `name` is `function(application, arguments...)`.
  template <typename Function, typename... Ts>
  Op &addGeneral(llvm::StringRef name, size_t fewestOperands, size_t mostOperands,
                 Function function, Argument<Ts>... arguments) {
    Op &op = ops[name];
    op.fewestOperands = fewestOperands;
    op.mostOperands = mostOperands;
    (llvm::append_range(op.attributes, arguments.fields), ...);
    op.apply = [=](const Application &to) {
      return std::vector<Tensor>{function(to, arguments.read(to.attributes)...)};
    };
    return op;
  }

  /// The op `name` is `function(operands..., arguments...)`.
  template <size_t Operands = 1, typename Function, typename... Ts>
  Op &add(llvm::StringRef name, Function function, Argument<Ts>... arguments) {
    auto spread = [function]<size_t... I>(std::index_sequence<I...>) {
      return [function]([[maybe_unused]] const Application &to, const Ts &...values) {
        return function(to.operands[I]..., values...);
      };
    };
    return addGeneral(name, Operands, Operands, spread(std::make_index_sequence<Operands>()),
                      std::move(arguments)...);
  }

private:
  llvm::MapVector<llvm::StringRef, Op> ops;
};

void addTensorOps(OpTable &table);
void addNetworkOps(OpTable &table);

/// A number becomes a scalar.
Tensor toTensor(const Operand &operand);

} // namespace tinyc::json

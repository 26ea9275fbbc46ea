// The ops of the model format: for each name, its attributes and the DSL call that it stands for.

#pragma once

#include "frontends/json/Attributes.h"
#include "tinyc/dsl/Import.h"

#include "llvm/ADT/MapVector.h"
#include "llvm/ADT/StringMap.h"

#include <map>

namespace tinyc::json {

/// The programs that a model imports, by their two paths. Each is read once.
using Archives = std::map<std::array<std::string, 2>, ExportedProgram>;

/// What an op is applied to.
struct Application {
  std::vector<Operand> operands;
  /// Evaluated and checked.
  Value attributes;
  Archives &archives;
  /// For a layer.
  Name name = "";
  /// By attribute, the values that its `links` name.
  llvm::StringMap<Tensor> linked{};

  /// What one of the op's `links` names or spells out. Undefined if it is absent.
  Tensor tensor(llvm::StringRef attribute) const;
  Weight weight(llvm::StringRef attribute) const;
  /// The operands from `first` on.
  std::vector<Tensor> tensors(size_t first = 0) const;
};

struct Op {
  static constexpr size_t unbounded = SIZE_MAX;

  size_t fewestOperands = 1, mostOperands = 1;
  std::vector<Field> attributes{};
  std::function<std::vector<Tensor>(const Application &)> apply{};
  /// For an op with several results: how many there are, and the name of each.
  std::function<int64_t(const Value &attributes)> countResults{};
  std::function<std::string(int64_t index)> nameResult{};
  /// The attributes that may name a value of the graph.
  std::vector<llvm::StringRef> links{};
  /// The attribute that holds the result's shape, where a multiple of `batch` is a size that a
  /// short batch shrinks.
  llvm::StringRef shapeAttribute{};
  /// It can own parameters.
  bool isLayer = false;
  /// It is the identity outside training.
  bool isAugmentation = false;
  /// It is applied to its first operand alone in training, and otherwise to its second.
  bool choosesByMode = false;
  /// It takes effect in training even if nothing uses its result.
  bool hasEffect = false;
  /// It runs a block in a loop, which takes the place of `apply`.
  bool isLoop = false;

  /// Adds an attribute that names a value. A `type` can allow more than that.
  Op &linking(llvm::StringRef attribute, std::optional<Type> type = {});
  /// Gives it several results, with these names.
  Op &giving(std::vector<std::string> names);

  bool isSource() const { return mostOperands == 0; }
};

inline std::vector<Tensor> toResults(Tensor one) { return {one}; }
inline std::vector<Tensor> toResults(std::vector<Tensor> several) { return several; }
inline std::vector<Tensor> toResults(Indexed pair) { return {pair.values, pair.indices}; }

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
      return toResults(function(to, arguments.read(to.attributes)...));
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
void addIndexingOps(OpTable &table);
void addNetworkOps(OpTable &table);
void addDetectionOps(OpTable &table);
void addImport(OpTable &table);

const Argument<ScanOptions> &scanOptions();

/// The tensor that nested lists of numbers, or one number, spell out.
Tensor toConstant(const Value &value, const std::optional<Shape> &shape = {},
                  DType dtype = DType::F32);

/// A number becomes a scalar.
Tensor toTensor(const Operand &operand);

} // namespace tinyc::json

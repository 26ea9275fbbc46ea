#include "frontends/dsl/Classes.h"

using namespace mlir;
using namespace mlir::tiny;

namespace tinyc::dsl {
namespace {

/// Looks through the ops that keep each element as it is, and through those among `Also`.
template <typename... Also>
Value peel(Value value) {
  while (isa_and_nonnull<CastOp, ReshapeOp, BroadcastOp, DetachOp, BatchAxisOp, WholeBatchesOp,
                         CheckOp, Also...>(value.getDefiningOp()))
    value = value.getDefiningOp()->getOperand(0);
  return value;
}

bool isUnary(Value value, UnaryKind kind) {
  auto unary = value.getDefiningOp<UnaryOp>();
  return unary && unary.getKind() == kind;
}

Value operandOf(Value value) { return peel(value.getDefiningOp()->getOperand(0)); }

/// The softmax of a peeled value that is one, or its logarithm, however that is written.
SoftmaxOp softmaxOf(Value value) {
  const bool isWrapped = isUnary(value, UnaryKind::Exp) || isUnary(value, UnaryKind::Log);
  return (isWrapped ? operandOf(value) : value).getDefiningOp<SoftmaxOp>();
}

Value logitsOf(Value scores) {
  scores = peel(scores);
  if (SoftmaxOp softmax = softmaxOf(scores))
    return operandOf(softmax);
  return isUnary(scores, UnaryKind::Sigmoid) ? operandOf(scores) : scores;
}

/// The input whose class numbers these are; empty if there is none.
StringRef labelInputOf(const Classification &use) {
  Value labels = peel<SliceOp>(use.labels);
  auto oneHot = labels.getDefiningOp<CompareOp>();
  if (oneHot && peel(oneHot.getRhs()).getDefiningOp<IotaOp>())
    labels = peel<SliceOp>(oneHot.getLhs());
  else if (use.axis && shapeOf(use.labels) == shapeOf(use.scores))
    return {};
  auto input = labels.getDefiningOp<InputOp>();
  return input ? input.getInputName() : "";
}

/// What an output's last ops say about it.
struct Reading {
  explicit Reading(Value output) : scores(peel(output)) {
    auto reduce = scores.getDefiningOp<ReduceOp>();
    auto compare = scores.getDefiningOp<CompareOp>();
    if (reduce && reduce.getKind() == ReduceKind::ArgMax && reduce.getAxes().size() == 1) {
      isDecided = true;
      scores = reduce.getInput();
      classes = shapeOf(scores)[reduce.getAxes().front()];
    } else if (compare && splatOf(peel(compare.getRhs())) &&
               llvm::is_contained({Predicate::Gt, Predicate::Ge}, compare.getPredicate())) {
      isDecided = isThreshold = true;
      scores = compare.getLhs();
    } else if (SoftmaxOp softmax = softmaxOf(scores)) {
      classes = shapeOf(softmax)[softmax.getAxis()];
      axis = softmax.getAxis();
    }
  }

  Value scores;
  bool isDecided = false, isThreshold = false;
  /// 0 if the ops do not tell.
  int64_t classes = 0;
  std::optional<int64_t> axis;
};

const Classification *findUse(ArrayRef<Classification> uses, const Reading &reading) {
  auto fitting = llvm::make_filter_range(uses, [&](const Classification &use) {
    return reading.classes ? use.axis && use.classes == reading.classes
                           : !reading.isThreshold || !use.axis;
  });
  for (const Classification &use : fitting)
    if (logitsOf(use.scores) == logitsOf(reading.scores))
      return &use;
  // Scores that were scaled for the loss still belong to the only labels with so many classes.
  const bool isSole = reading.classes && !fitting.empty() &&
                      llvm::all_equal(llvm::map_range(fitting, labelInputOf));
  return isSole ? &*fitting.begin() : nullptr;
}

std::optional<int64_t> findClassAxis(ArrayRef<int64_t> shape, int64_t classes, int64_t likely) {
  if (likely > 0 && likely < std::ssize(shape) && shape[likely] == classes)
    return likely;
  if (shape.empty() || llvm::count(shape.drop_front(), classes) != 1)
    return std::nullopt;
  return llvm::find(shape.drop_front(), classes) - shape.begin();
}

} // namespace

bool isProbability(Value score) {
  score = peel<SliceOp>(score);
  if (SoftmaxOp softmax = softmaxOf(score))
    return softmax.getLog() ? isUnary(score, UnaryKind::Exp) : score == softmax;
  return isUnary(score, UnaryKind::Sigmoid);
}

int64_t countClasses(ArrayRef<Classification> uses, StringRef input) {
  for (const Classification &use : uses)
    if (labelInputOf(use) == input)
      return use.classes;
  return 0;
}

void describePrediction(ArrayRef<Classification> uses, ResultOp output) {
  const Reading reading(output.getValue());
  const Classification *use = findUse(uses, reading);
  const int64_t classes = use ? use->classes : reading.classes;
  if (classes == 0)
    return;
  const bool isChance = isProbability(reading.scores);
  if (reading.isDecided) {
    output.setPrediction(Prediction::ClassNumber);
  } else if (use && !use->axis) {
    output.setPrediction(isChance ? Prediction::BinaryProbability : Prediction::BinaryLogit);
  } else {
    const std::optional<int64_t> axis = findClassAxis(shapeOf(output.getValue()), classes,
                                                      reading.axis ? *reading.axis : *use->axis);
    if (!axis)
      return;
    output.setPrediction(isChance ? Prediction::Probabilities : Prediction::Logits);
    output.setClassAxis(axis);
  }
  output.setClasses(classes);
  if (use && !labelInputOf(*use).empty())
    output.setLabels(labelInputOf(*use));
}

} // namespace tinyc::dsl

#include "tools/tinyc-run/commands/Classifier.h"

#include <algorithm>
#include <cmath>

namespace tinyc::run {
namespace {

double toReal(Number number) {
  return std::visit([](auto value) { return static_cast<double>(value); }, number);
}

int64_t positionsOf(const tinyc_tensor &output) {
  ClassFacts facts = classFactsOf(output);
  return elementsOf(shapeOf(output)) / (facts.axis >= 0 ? facts.classes : 1);
}

std::vector<double> softmax(std::vector<double> values) {
  double largest = std::ranges::max(values), sum = 0;
  for (double &value : values)
    sum += value = value == largest ? 1 : std::exp(value - largest);
  for (double &value : values)
    value /= sum;
  return values;
}

std::vector<double> probabilitiesOf(const Outputs &outputs, const tinyc_tensor &scores, int64_t row,
                                    int64_t position) {
  ClassFacts facts = classFactsOf(scores);
  auto score = [&](int64_t element) { return toReal(elementOf(outputs, scores, row, element)); };
  if (facts.prediction == TINYC_BINARY_LOGIT)
    return softmax({0, score(position)});
  if (facts.prediction == TINYC_BINARY_PROBABILITY)
    return {1 - score(position), score(position)};

  int64_t stride = elementsOf(std::span(scores.shape, scores.rank).subspan(facts.axis + 1));
  int64_t first = position / stride * facts.classes * stride + position % stride;
  std::vector<double> values(facts.classes);
  for (int64_t i = 0; i < facts.classes; ++i)
    values[i] = score(first + i * stride);
  return facts.prediction == TINYC_LOGITS ? softmax(values) : values;
}

std::vector<std::string> findClassNames(const Library &library, const Conventions &recorded,
                                        const ClassFacts &facts) {
  const tinyc_tensor *labels = facts.labelInput >= 0 ? library.inputs()[facts.labelInput] : nullptr;
  auto isFeature = [inputs = library.inputsFor(TINYC_USE_PREDICT)](const std::string &name) {
    auto input = std::ranges::find(inputs, name, &Input::name);
    return input != inputs.end() && input->isFeature;
  };
  // A model that was compiled only to predict has no label input, and may still load the weights.
  std::vector<std::vector<std::string>> fitting;
  for (const auto &[input, rules] : recorded.tables.rules) {
    const ColumnRule &rule = rules.front();
    bool isOfLabels = labels ? input == labels->name : !isFeature(input);
    if (isOfLabels && std::ssize(rule.words) == facts.classes &&
        std::ranges::all_of(rules, [&](auto &other) { return other.words == rule.words; }))
      fitting.push_back(rule.words);
  }
  if (fitting.size() == 1)
    return fitting.front();

  const std::vector<std::string> &folders = recorded.images.classes;
  bool areLabels = labels ? elementsOf(shapeOf(*labels)) == 1 &&
                                std::ssize(folders) <= facts.classes &&
                                !recorded.tables.rules.contains(labels->name)
                          : std::ssize(folders) == facts.classes;
  return areLabels ? folders : std::vector<std::string>();
}

} // namespace

Number elementOf(const Outputs &outputs, const tinyc_tensor &output, int64_t row, int64_t element) {
  const Array &array = outputs.at(output.name);
  const char *address =
      array.bytes.data() + (output.per_row ? row * output.bytes : 0) + element * sizeOf(array.type);
  switch (array.type) {
  case Scalar::F32:
    return loadUnaligned<float>(address);
  case Scalar::I64:
    return loadUnaligned<int64_t>(address);
  case Scalar::I32:
    return int64_t{loadUnaligned<int32_t>(address)};
  default:
    return int64_t{loadUnaligned<uint8_t>(address)};
  }
}

int64_t Classifier::positions() const { return positionsOf(scores ? *scores : *choice); }

Classifier::Verdict Classifier::judge(const Outputs &outputs, int64_t row, int64_t position) const {
  std::vector<double> probabilities;
  if (scores)
    probabilities = probabilitiesOf(outputs, *scores, row, position);
  if (std::ranges::any_of(probabilities, [](double value) { return std::isnan(value); }))
    return {};
  int64_t number = choice ? std::llround(toReal(elementOf(outputs, *choice, row, position)))
                          : std::ranges::max_element(probabilities) - probabilities.begin();
  if (number < 0 || number >= std::ssize(probabilities))
    return {number, std::nullopt};
  return {number, probabilities[number]};
}

std::string Classifier::nameOf(int64_t number) const {
  return number >= 0 && number < std::ssize(classNames) ? classNames[number] : concat(number);
}

std::vector<Classifier> findClassifiers(const Library &library, const Conventions &recorded) {
  std::vector<Classifier> classifiers;
  for (const tinyc_tensor *output : library.outputs()) {
    ClassFacts facts = classFactsOf(*output);
    if (facts.prediction == TINYC_NO_CLASSES || facts.prediction > TINYC_CLASS_NUMBER)
      continue;
    auto role = facts.prediction == TINYC_CLASS_NUMBER ? &Classifier::choice : &Classifier::scores;
    auto same = std::ranges::find_if(classifiers, [&](const Classifier &other) {
      ClassFacts its = classFactsOf(other.scores ? *other.scores : *other.choice);
      return its.labelInput == facts.labelInput && its.classes == facts.classes &&
             other.positions() == positionsOf(*output) && (facts.labelInput >= 0 || !(other.*role));
    });
    Classifier &classifier = same != classifiers.end() ? *same : classifiers.emplace_back();
    if (classifier.title.empty()) {
      classifier.title =
          (facts.labelInput >= 0 ? library.inputs()[facts.labelInput] : output)->name;
      classifier.classNames = findClassNames(library, recorded, facts);
    }
    if (!(classifier.*role))
      classifier.*role = output;
  }
  return classifiers;
}

} // namespace tinyc::run

// Runs a model's function, once for each mode, and assembles the module.

#include "frontends/dsl/BatchSize.h"
#include "frontends/dsl/Init.h"
#include "frontends/dsl/Layer.h"
#include "frontends/dsl/Training.h"

#include "llvm/ADT/StringSet.h"

namespace tinyc::dsl {
namespace {

using tiny::FunctionKind;
using tiny::ResultRole;

void checkModel(const Model &model) {
  requireAt(model.place, isCIdentifier(model.name), "the model's name must be a C identifier, not ",
            quote(model.name));
  requireAt(model.place, model.graph != nullptr, "the model has no 'graph'");
  for (auto [key, count] :
       {std::pair("batch", model.batch), std::pair("eval_batch", model.eval_batch.value_or(1)),
        std::pair("ranks", model.ranks.value_or(1))})
    requireAt(model.place, count >= 1, "'", key, "' must be at least 1, not ", count);
  if (model.train)
    checkRecipe(*model.train);
}

std::vector<std::string> namesOf(ArrayRef<Named> results) {
  std::vector<std::string> names;
  llvm::StringSet<> seen;
  for (const Named &result : results) {
    requireValidName(result.place, result.name);
    requireAt(result.place, seen.insert(result.name).second, "'", result.name, "' is listed twice");
    names.push_back(result.name);
  }
  return names;
}

/// Reports the mean of `value`, and returns it.
Tensor addMean(const Place &place, ResultRole role, StringRef name, Tensor value) {
  Call call(name, place);
  Tensor average =
      mean(role == ResultRole::Loss ? call.floats(value, "the loss") : to(value, DType::F32));
  call.trace.addResult(role, name, average);
  return average;
}

class ModuleBuilder {
public:
  ModuleBuilder(mlir::ModuleOp module, const Model &model) : module(module), model(model) {
    if (model.train)
      declarations.freeze = model.train->freeze;
  }

  void run() {
    addEvaluate();
    if (model.train)
      addStep();
    addInit();
    addDeclarations();
  }

private:
  /// Returns the mean loss, if there is a loss.
  Tensor addLossAndMetrics(const Results &results) const {
    requireAt(results.place, results.loss.defined() || !model.train,
              "a model that trains needs a 'loss'");
    requireValidName(results.place, results.loss_name);
    Tensor loss;
    if (results.loss.defined())
      loss = addMean(results.place, ResultRole::Loss, results.loss_name, results.loss);
    for (const Named &metric : results.metrics)
      std::ignore = addMean(metric.place, ResultRole::Metric, metric.name, metric.value);
    return loss;
  }

  void addEvaluate() {
    Trace trace(module, declarations, FunctionKind::Evaluate,
                model.eval_batch.value_or(model.batch), model.place);
    Results results = model.graph();
    findUsesOfBatchSize(trace, model);
    requireAt(results.place, results.loss.defined() || !results.outputs.empty(),
              "a model needs 'outputs', a 'loss' or both");
    requireAt(results.place, results.loss.defined() || results.metrics.empty(),
              "'metrics' are reported only beside a 'loss'");
    metricNames = namesOf(results.metrics);
    std::ignore = addLossAndMetrics(results);
    namesOf(results.outputs);
    for (const Named &output : results.outputs) {
      Call call(output.name, output.place);
      describePrediction(trace.classifications,
                         trace.addResult(ResultRole::Output, output.name, output.value));
    }
    for (const InputDeclaration &input : declarations.inputs)
      declarations.classCounts[input.name] = countClasses(trace.classifications, input.name);
    trace.finish();
  }

  void addStep() {
    Trace trace(module, declarations, FunctionKind::Step, model.batch, model.place);
    Results results = model.graph();
    requireAt(results.place, namesOf(results.metrics) == metricNames,
              "the model must list the same 'metrics' in training as outside it");
    addTraining(trace, *model.train, addLossAndMetrics(results));
    trace.finish();
  }

  void addInit() {
    Trace trace(module, declarations, FunctionKind::Init, 1, model.place);
    writeInitialState(trace);
    trace.finish();
    mlir::Block *body = module.getBody();
    body->back().moveBefore(&body->front());
  }

  void addDeclarations() {
    mlir::MLIRContext *context = module.getContext();
    auto builder = mlir::ImplicitLocOpBuilder::atBlockBegin(module.getLoc(), module.getBody());
    auto typeOf = [&](const Shape &shape, DType dtype) {
      return mlir::RankedTensorType::get(shape, toElementType(context, dtype));
    };
    addModel(builder);
    for (const InputDeclaration &input : declarations.inputs)
      tiny::SourceOp::create(builder, input.location, input.name,
                             typeOf(input.rowShape, input.dtype),
                             declarations.classCounts.lookup(input.name));
    llvm::StringMap<llvm::SmallVector<StringRef>> aliases;
    for (const auto &[alias, name] : declarations.aliases)
      if (!declarations.state.find(alias))
        aliases[name].push_back(alias);
    for (const StateDeclaration &state : declarations.state) {
      const auto *whitening = std::get_if<Whitening>(&state.init);
      auto op =
          tiny::StateOp::create(builder, toLocation(context, state.name, state.place), state.kind,
                                state.name, typeOf(state.shape, state.dtype),
                                whitening ? builder.getF64FloatAttr(whitening->eps) : nullptr);
      if (aliases.contains(state.name))
        op->setAttr("aliases", builder.getStrArrayAttr(aliases[state.name]));
    }
  }

  void addModel(mlir::ImplicitLocOpBuilder &builder) const {
    static constexpr std::array samplers = {tiny::Sampler::Shuffle, tiny::Sampler::Sequential,
                                            tiny::Sampler::Random};
    Recipe recipe = model.train.value_or(Recipe());
    tiny::ModelOp::create(builder, model.name, samplers[static_cast<size_t>(recipe.sampler)],
                          recipe.steps, recipe.epochs, recipe.eval_every, recipe.eval_every_epoch,
                          recipe.accumulate, model.ranks.value_or(0));
  }

  mlir::ModuleOp module;
  const Model &model;
  Declarations declarations;
  std::vector<std::string> metricNames;
};

} // namespace

mlir::OwningOpRef<mlir::ModuleOp> buildModule(mlir::MLIRContext &context, const Model &model) {
  checkModel(model);
  context.getOrLoadDialect<tiny::TinyDialect>();
  mlir::OwningOpRef<mlir::ModuleOp> module =
      mlir::ModuleOp::create(toLocation(&context, "", model.place));
  ModuleBuilder(*module, model).run();
  return module;
}

} // namespace tinyc::dsl

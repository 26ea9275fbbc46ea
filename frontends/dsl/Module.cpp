// Runs a model's function, once for each mode, and assembles the module.

#include "dialects/tiny/BatchAxes.h"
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

/// `value` is of any type for a metric.
Tensor meanOf(const Named &result, ResultRole role) {
  Call call(result.name, result.place);
  return mean(role == ResultRole::Loss ? call.floats(result.value, "the loss")
                                       : to(result.value, DType::F32));
}

void report(ResultRole role, const Named &result, Tensor scalar) {
  Call call(result.name, result.place);
  call.trace.addResult(role, result.name, scalar);
}

/// The model's one loss, or its several.
std::vector<Named> lossesOf(const Results &results) {
  requireValidName(results.place, results.loss_name);
  requireAt(results.place, !results.loss.defined() || results.losses.empty(),
            "give 'loss' or 'losses', not both");
  if (results.loss.defined())
    return {{results.loss_name, results.loss, results.place}};
  return results.losses;
}

/// `means` has a scalar for each of `lossesOf(results)`.
void reportLosses(const Results &results, ArrayRef<Tensor> means) {
  if (means.empty())
    return;
  for (auto [loss, scalar] : llvm::zip(results.losses, means))
    report(ResultRole::Metric, loss, scalar);
  Call call(results.loss_name, results.place);
  call.trace.addResult(ResultRole::Loss, results.loss_name,
                       std::accumulate(means.begin() + 1, means.end(), means.front()));
}

std::vector<std::string> reportedNamesOf(const Results &results) {
  std::vector<Named> all = results.metrics;
  llvm::append_range(all, results.losses);
  return namesOf(all);
}

/// Reports the metrics, and gives the mean of each loss.
std::vector<Tensor> addMeans(const Results &results) {
  std::vector<Tensor> means;
  for (const Named &loss : lossesOf(results))
    means.push_back(meanOf(loss, ResultRole::Loss));
  for (const Named &metric : results.metrics)
    report(ResultRole::Metric, metric, meanOf(metric, ResultRole::Metric));
  return means;
}

/// For each phase, the position of its loss among the model's.
std::vector<size_t> matchLosses(const Recipe &recipe, const Results &results) {
  const std::vector<std::string> names = namesOf(lossesOf(results));
  requireAt(results.place, !names.empty(), "a model that trains needs a 'loss'");
  std::vector<size_t> positions(recipe.phases.empty());
  for (const Phase &phase : recipe.phases) {
    positions.push_back(llvm::find(names, phase.loss) - names.begin());
    requireAt(phase.place, positions.back() < names.size(), "the model has no loss named ",
              quote(phase.loss), suggest(phase.loss, llvm::to_vector_of<StringRef>(names)));
  }
  for (auto [position, name] : llvm::enumerate(names))
    requireAt(results.place, llvm::is_contained(positions, position),
              "no phase minimises the loss ", quote(name));
  return positions;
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
  void addEvaluate() {
    Trace trace(module, declarations, FunctionKind::Evaluate,
                model.eval_batch.value_or(model.batch), model.place);
    Results results = model.graph();
    findUsesOfBatchSize(trace, model);
    const bool hasLoss = !lossesOf(results).empty();
    requireAt(results.place, hasLoss || !results.outputs.empty(),
              "a model needs 'outputs', a 'loss' or both");
    requireAt(results.place, hasLoss || results.metrics.empty(),
              "'metrics' are reported only beside a 'loss'");
    metricNames = reportedNamesOf(results);
    reportLosses(results, addMeans(results));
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
    requireAt(results.place, reportedNamesOf(results) == metricNames,
              "the model must list the same 'metrics' in training as outside it");
    const std::vector<size_t> positions = matchLosses(*model.train, results);
    std::vector<Tensor> means = addMeans(results);
    limitRanks(trace);
    const std::vector<Tensor> seen =
        addTraining(trace, *model.train,
                    llvm::map_to_vector(positions, [&](size_t own) { return means[own]; }));
    // A loss that several phases minimise is reported as the first of them saw it.
    for (size_t phase = seen.size(); phase-- > 0;)
      means[positions[phase]] = seen[phase];
    reportLosses(results, means);
    trace.finish();
  }

  /// Ranks hold one state, so they cannot each keep something for their own examples.
  void limitRanks(const Trace &trace) {
    tiny::BatchAxes batch(model.batch);
    batch.follow(trace.ops());
    for (auto write : trace.ops().getOps<tiny::WriteOp>())
      if (batch.of(write.getValue()) || batch.isLost(write.getValue())) {
        requireAt(declarations.state.find(write.getState())->place, ranks <= 1, "the buffer '",
                  write.getState(), "' keeps a value for each example, which several ranks cannot");
        ranks = 1;
      }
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
      auto op = tiny::StateOp::create(
          builder, toLocation(context, state.name, state.place), state.kind, state.name,
          typeOf(state.shape, state.dtype),
          whitening ? builder.getF64FloatAttr(whitening->eps) : nullptr,
          aliases.contains(state.name) ? builder.getStrArrayAttr(aliases[state.name]) : nullptr,
          nullptr);
      const StateDeclaration *source =
          declarations.state.find(declarations.sources.lookup(state.name));
      if (const auto &contents = (source ? *source : state).contents)
        op.setInitialBytes(contents);
    }
  }

  void addModel(mlir::ImplicitLocOpBuilder &builder) const {
    static constexpr std::array samplers = {tiny::Sampler::Shuffle, tiny::Sampler::Sequential,
                                            tiny::Sampler::Random};
    Recipe recipe = model.train.value_or(Recipe());
    tiny::ModelOp::create(builder, model.name, samplers[static_cast<size_t>(recipe.sampler)],
                          recipe.steps, recipe.epochs, recipe.eval_every, recipe.eval_every_epoch,
                          recipe.accumulate, ranks, nullptr);
  }

  mlir::ModuleOp module;
  const Model &model;
  Declarations declarations;
  std::vector<std::string> metricNames;
  int64_t ranks = model.ranks.value_or(0);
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

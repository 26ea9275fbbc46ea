#include "frontends/json/Reader.h"

#include "frontends/dsl/Frontend.h"
#include "frontends/json/Builder.h"
#include "frontends/json/Format.h"
#include "frontends/json/Training.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/Path.h"

namespace tinyc::json {
namespace {

class Reader {
public:
  Reader(const Source &source, const ReadOptions &options)
      : source(source), options(options), document(source), config(document, options),
        train(evaluate("train")), measures(evaluate("evaluate")), outputs(evaluate("outputs")) {}

  mlir::OwningOpRef<mlir::ModuleOp> read(mlir::MLIRContext &context) {
    if (!train.isNull())
      checkTraining(train);
    if (!train.isNull() && !measures.isNull())
      fail(measures.place,
           "give 'train' or 'evaluate', not both: a recipe's loss is evaluated too");
    Graph evaluated = expand(config.evaluation);
    std::optional<Graph> trained;
    if (!train.isNull() && !config.evalBatch.isNull())
      trained = expand(config.training);
    document.checkBlocks();
    if (train.isNull() && measures.isNull() && outputs.items().empty())
      fail(document.root().place, "a model needs 'outputs', 'train' or both");
    warnOfIdleEvalBatch();

    Model model = describe();
    model.graph = [&] {
      try {
        return build(training() && trained ? *trained : evaluated, source, archives);
      } catch (Diagnostic &error) {
        if (!training())
          noteEvalBatch(error);
        throw;
      }
    };
    return dsl::buildModule(context, model);
  }

private:
  /// A key of the top level, as it is in training; null if it is absent.
  Value evaluate(llvm::StringRef key) {
    if (!document.root().find(key))
      return {};
    Value result = document.evaluator.resolve(document[key], config.training.config);
    check(result, typeOfKey(key), quote(key));
    return result;
  }

  Graph expand(const Mode &mode) {
    document.evaluator.restartCount();
    return expandGraph(document, mode, train.isNull() ? measures : train, outputs);
  }

  Model describe() {
    Model model;
    model.name = readName();
    model.place = toDsl(document.root().place);
    model.batch = config.training.rows;
    if (config.evaluation.rows != model.batch)
      model.eval_batch = config.evaluation.rows;
    model.ranks = decode<std::optional<int64_t>>(config.ranks);
    if (!train.isNull())
      model.train = readRecipe(train);
    return model;
  }

  std::string readName() {
    Value name = evaluate("name");
    if (name.isString() && !isCIdentifier(name.text()))
      fail(name.place, "'name' must be a C identifier, not ", name.show());
    if (!options.name.empty())
      return options.name;
    return name.isString() ? name.text().str() : nameAfterFile(source.name());
  }

  void noteEvalBatch(Diagnostic &error) const {
    if (config.evaluation.rows != config.training.rows)
      error.note(config.evalBatch.place,
                 compose("outside training, 'batch' is ", config.evalBatch.integer()));
  }

  void warnOfIdleEvalBatch() const {
    const Mode &mode = config.evaluation;
    if (!config.evalBatch.isNull() && !mode.inputs.members().empty() &&
        !mode.inputs.dependsOnBatch() && mode.rows != config.evalBatch.integer())
      options.warn(
          {config.evalBatch.place, compose("'eval_batch' leaves the inputs at ", mode.rows,
                                           " rows, since their first size is not \"=batch\"")});
  }

  const Source &source;
  const ReadOptions &options;
  Document document;
  Config config;
  Value train, measures, outputs;
  Archives archives;
};

} // namespace

std::string nameAfterFile(llvm::StringRef path) {
  std::string name = llvm::sys::path::stem(path).str();
  std::ranges::replace_if(name, std::not_fn(llvm::isAlnum), '_');
  if (name.empty())
    return "model";
  return llvm::isDigit(name[0]) ? "model_" + name : name;
}

mlir::OwningOpRef<mlir::ModuleOp> readModel(mlir::MLIRContext &context, const Source &source,
                                            const ReadOptions &options) {
  try {
    return Reader(source, options).read(context);
  } catch (const Error &error) {
    throw toDiagnostic(error, source);
  }
}

} // namespace tinyc::json

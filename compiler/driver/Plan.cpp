#include "compiler/driver/Plan.h"

#include "compiler/driver/Pipeline.h"
#include "compiler/report/Report.h"
#include "compiler/support/OutputFiles.h"
#include "compiler/tune/Tune.h"

namespace tinyc::compiler {

OwningOpRef<ModuleOp> plan(ModuleOp model, const Machine &machine, const Options &options,
                           tune::RunTrial runTrial) {
  OwningOpRef<ModuleOp> module = model.clone();
  PassManager manager(model.getContext());
  buildPipeline(manager, {machine, options.optimize, options.winograd, options.keepGradients});
  if (failed(manager.run(*module)))
    return nullptr;
  const std::string &file = options.tuningFile;
  if (failed(machine.isGpu()
                 ? tune::tuneTiles(*module, machine, file, options.tuneSeconds, runTrial)
                 : tune::tuneSchedules(*module, machine, file, options.tuneSeconds)))
    return nullptr;
  if (options.reportFile.empty())
    return module;
  const std::string page = report::render(model, *module, machine.arch);
  if (llvm::Error error = writeWholeFile(options.reportFile, page)) {
    emitError(UnknownLoc::get(model.getContext()), llvm::toString(std::move(error)));
    return nullptr;
  }
  return module;
}

} // namespace tinyc::compiler

// Hands a model to the compiler.

#include "tinyc/dsl/Compile.h"

#include "compiler/driver/Driver.h"
#include "compiler/support/TemporaryFolder.h"
#include "frontends/dsl/Message.h"

#include "llvm/Support/Path.h"

#include <mutex>

namespace tinyc {

using namespace dsl;

namespace {

static_assert(int(Target::Vulkan) == int(compiler::Target::Vulkan) &&
              int(Target::Cuda) == int(compiler::Target::Cuda));
static_assert(int(Precision::Tf32) == int(compiler::Precision::Tf32) &&
              int(Precision::Bf16) == int(compiler::Precision::Bf16));

compiler::Emit emitFor(const std::string &path, const Place &place) {
  requireAt(place, !path.empty(), "the output's path is empty");
  for (const compiler::OutputKind &kind : compiler::outputKinds)
    if (kind.extension == llvm::sys::path::extension(path))
      return kind.emit;
  failAt(place, compose("cannot tell what to write to '", path,
                        "'; end it in .so, .a, .o, .wasm, .mlir, .ll, .s, .ptx or .spv, or in "
                        "nothing for a program"));
}

Place placeOf(const mlir::Diagnostic &diagnostic, const Place &otherwise) {
  auto line = diagnostic.getLocation()->findInstanceOf<mlir::FileLineColLoc>();
  return line ? Place(line.getFilename().str(), line.getLine(), line.getColumn()) : otherwise;
}

Error toError(mlir::Diagnostic &diagnostic, const Place &otherwise) {
  Place place = placeOf(diagnostic, otherwise);
  auto node = diagnostic.getLocation()->findInstanceOf<mlir::NameLoc>();
  std::string subject = node ? compose("'", node.getName().getValue(), "': ") : "";
  std::string text = compose(describe(place), "error: ", subject, diagnostic.str());
  for (const mlir::Diagnostic &note : diagnostic.getNotes())
    text += compose('\n', describe(placeOf(note, place)), "note: ", note.str());
  return {text, place, diagnostic.str()};
}

} // namespace

void dsl::compileToFile(const Model &model, const std::string &path, const CompileOptions &options,
                        const Place &place) {
  compiler::Options settings = {.output = path,
                                .emit = emitFor(path, place),
                                .target = static_cast<compiler::Target>(options.target),
                                .precision = static_cast<compiler::Precision>(options.precision),
                                .archs = options.archs,
                                .optimize = options.optimize,
                                .winograd = options.winograd,
                                .keepGradients = options.keep_grads,
                                .tuneSeconds = options.tune_seconds,
                                .tuningFile = options.tuning,
                                .reportFile = options.report,
                                .weightFiles = options.weights,
                                .leavesWeightsOut = options.no_weights};
  std::unique_ptr<mlir::MLIRContext> context = compiler::createContext();
  mlir::OwningOpRef<mlir::ModuleOp> module = buildModule(*context, model);

  // MLIR's frames cannot be unwound, so the error waits until the compiler has returned.
  std::optional<Error> error;
  mlir::ScopedDiagnosticHandler handler(context.get(), [&](mlir::Diagnostic &diagnostic) {
    using enum mlir::DiagnosticSeverity;
    const mlir::DiagnosticSeverity severity = diagnostic.getSeverity();
    if (severity == Warning || (severity == Remark && options.tune_seconds > 0))
      llvm::errs() << describe(placeOf(diagnostic, place))
                   << (severity == Warning ? "warning: " : "remark: ") << diagnostic << '\n';
    else if (severity == Error && !error)
      error = toError(diagnostic, place);
  });
  // The linker resets LLVM's global options, which another compilation would be reading.
  static std::mutex oneAtATime;
  std::scoped_lock lock(oneAtATime);
  if (mlir::succeeded(compiler::compile(module.get(), settings)))
    return;
  requireAt(place, error.has_value(), "the compiler failed without saying why");
  throw Error(*error);
}

CompiledModel compile(const Model &model, const CompileOptions &options, SessionOptions session) {
  llvm::Expected<compiler::TemporaryFolder> folder = compiler::TemporaryFolder::create();
  if (!folder)
    failAt(model.place, llvm::toString(folder.takeError()));
  std::string path = folder->pathOf("model.so");
  compile(model, path, options, model.place);
  return CompiledModel(path, session);
}

} // namespace tinyc

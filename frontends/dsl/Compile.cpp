// Hands a model to the compiler.

#include "tinyc/dsl/Compile.h"

#include "compiler/driver/Driver.h"
#include "frontends/dsl/Message.h"

#include "llvm/ADT/ScopeExit.h"
#include "llvm/ADT/StringSwitch.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/Path.h"

#include <mutex>

namespace tinyc {

using namespace dsl;

namespace {

compiler::Emit emitFor(const std::string &path, const Place &place) {
  using enum compiler::Emit;
  llvm::StringRef extension = llvm::sys::path::extension(path);
  auto emit = llvm::StringSwitch<std::optional<compiler::Emit>>(extension)
                  .Case(".so", SharedLibrary)
                  .Case(".a", StaticLibrary)
                  .Case(".o", Object)
                  .Case(".mlir", Mlir)
                  .Case(".ll", Llvm)
                  .Case(".s", Assembly)
                  .Case(".ptx", Ptx)
                  .Case("", Executable)
                  .Default(std::nullopt);
  requireAt(place, !path.empty(), "the output's path is empty");
  requireAt(place, emit.has_value(), "cannot tell what to write to '", path,
            "'; end it in .so, .a, .o, .mlir, .ll, .s or .ptx, or in nothing for a program");
  return *emit;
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

void compile(const Model &model, const std::string &path, const CompileOptions &options,
             const Place &place) {
  compiler::Options settings = {.output = path,
                                .emit = emitFor(path, place),
                                .target = static_cast<compiler::Target>(options.target),
                                .precision = static_cast<compiler::Precision>(options.precision),
                                .archs = options.archs,
                                .optimize = options.optimize,
                                .winograd = options.winograd,
                                .keepGradients = options.keep_grads};
  std::unique_ptr<mlir::MLIRContext> context = compiler::createContext();
  mlir::OwningOpRef<mlir::ModuleOp> module = buildModule(*context, model);

  // MLIR's frames cannot be unwound, so the error waits until the compiler has returned.
  std::optional<Error> error;
  mlir::ScopedDiagnosticHandler handler(context.get(), [&](mlir::Diagnostic &diagnostic) {
    if (diagnostic.getSeverity() == mlir::DiagnosticSeverity::Error && !error)
      error = toError(diagnostic, place);
  });
  // The linker resets LLVM's global options, which another compilation would be reading.
  static std::mutex oneAtATime;
  std::scoped_lock lock(oneAtATime);
  if (mlir::succeeded(compiler::compile(*module, settings)))
    return;
  requireAt(place, error.has_value(), "the compiler failed without saying why");
  throw Error(*error);
}

CompiledModel compile(const Model &model, const CompileOptions &options, SessionOptions session) {
  llvm::SmallString<128> folder;
  std::error_code error = llvm::sys::fs::createUniqueDirectory("tinyc", folder);
  requireAt(model.place, !error, "cannot make the temporary folder '", folder,
            "': ", error.message());
  llvm::scope_exit remove([&] { std::ignore = llvm::sys::fs::remove_directories(folder); });
  std::string path = compose(folder, "/model.so");
  compile(model, path, options, model.place);
  return CompiledModel(path, session);
}

} // namespace tinyc

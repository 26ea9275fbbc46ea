#include "compiler/package/Script.h"

#include "compiler/package/Embedded.h"
#include "compiler/package/Interface.h"

#include "llvm/Support/FormatVariadic.h"
#include "llvm/Support/JSON.h"

using llvm::json::Array;
using llvm::json::Object;

namespace tinyc::compiler {
namespace {

Object describe(const Manifest::Tensor &tensor) {
  constexpr const char *dtypes[] = {"f32", "i64", "i32", "u8", "bool"};
  return Object{
      {"name", tensor.name}, {"dtype", dtypes[tensor.dtype]}, {"shape", Array(tensor.shape)}};
}

Array describe(llvm::ArrayRef<Interface::Tensor> tensors) {
  Array described;
  for (const Interface::Tensor &tensor : tensors) {
    Object own = describe(tensor);
    own["perRow"] = tensor.perRow;
    own["uses"] = tensor.uses;
    described.push_back(std::move(own));
  }
  return described;
}

Object describe(const Manifest &manifest) {
  const Interface interface(manifest);
  Array state;
  for (const Manifest::State &tensor : manifest.state)
    state.push_back(describe(tensor));
  return Object{{"inputs", describe(interface.inputs)},
                {"outputs", describe(interface.outputs)},
                {"state", std::move(state)},
                {"metrics", Array(interface.metrics)},
                {"optimizerGroups", interface.optimizerGroups},
                {"stepRows", interface.stepRows}};
}

} // namespace

std::string emitScript(llvm::ArrayRef<Program> programs, llvm::StringRef fileName) {
  Array variants;
  for (const Program &program : programs)
    variants.push_back(describe(program.manifest));
  const llvm::json::Value model = Object{{"name", programs.front().manifest.name},
                                         {"file", llvm::json::fixUTF8(fileName)},
                                         {"variants", std::move(variants)}};
  // The script's first paragraph imports an example, for the type checker.
  return llvm::formatv("// Made by tinyc " TINYC_VERSION ". {0}\n\n"
                       "export const model = /** @type {{const} */ ({1});\n\n{2}",
                       scriptMark, model, embeddedFile("session_module").split("\n\n").second);
}

} // namespace tinyc::compiler

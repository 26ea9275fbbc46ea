#include "compiler/package/Header.h"

#include "compiler/package/Embedded.h"
#include "compiler/package/Interface.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/ADT/StringSet.h"
#include "llvm/Support/Format.h"

using llvm::StringRef;

namespace tinyc::compiler {
namespace {

/// A user's name as a C string that can neither end a comment nor break a line.
std::string quoted(StringRef name) {
  std::string text = "\"";
  for (const char character : name) {
    if (llvm::isPrint(character) && !StringRef("\"\\*?").contains(character))
      text += character;
    else
      llvm::raw_string_ostream(text) << llvm::format("\\%03o", static_cast<uint8_t>(character));
  }
  return text + '"';
}

/// Such as "uint8_t[1][28][28]".
std::string cType(const Manifest::Tensor &tensor) {
  constexpr const char *elements[] = {"float", "int64_t", "int32_t", "uint8_t", "uint8_t"};
  std::string type = elements[tensor.dtype];
  for (const int64_t size : tensor.shape)
    type += "[" + std::to_string(size) + "]";
  return type;
}

class HeaderWriter {
public:
  explicit HeaderWriter(llvm::ArrayRef<Program> programs)
      : programs(programs), manifest(programs.front().manifest), interface(manifest) {}

  std::string write() {
    const std::string guard = macro("TINYC_H");
    out << "/* The model " << manifest.name << ", compiled by tinyc " TINYC_VERSION
        << ". Compiling it again replaces this file.\n"
        << " * First comes what is particular to the model, then the interface of every model. */"
        << "\n\n#ifndef " << guard << "\n#define " << guard << "\n";
    writeSizes();
    writeTensors("INPUT", "`inputs`", interface.inputs);
    writeTensors("OUTPUT", "`outputs`", interface.outputs);
    writeMetrics();
    out << "\n#ifdef __cplusplus\nextern \"C\"\n#endif\n"
        << "/* What `tinyc_describe` and `tinyc_create` take. It is the library's own. */\n"
        << "const struct tinyc_model *" << modelSymbol(manifest) << "(void);\n\n#endif\n\n"
        << embeddedFile("interface_header");
    return text;
  }

private:
  void writeSizes() {
    out << "\n/* The rows of a `tinyc_step`, and of one pass of evaluation or prediction. */\n";
    define("STEP_ROWS", interface.stepRows);
    define("EVAL_BATCH", interface.evalBatch);

    int64_t shared = 0, perThread = 0;
    for (const Program &program : programs) {
      const Interface sizes(program.manifest);
      shared = std::max(shared, sizes.arenaBytes);
      perThread = std::max(perThread, sizes.scratchBytesPerThread);
    }
    out << "\n/* Enough for `tinyc_options.arena` on any processor, in one process. */\n#define "
        << macro("ARENA_BYTES") << "(threads) (" << shared << "ULL + " << perThread
        << "ULL * (threads))\n";
  }

  void writeTensors(const std::string &kind, StringRef list,
                    llvm::ArrayRef<Interface::Tensor> tensors) {
    out << "\n/* The length of a list of " << list
        << ", then each one's place in it and its number of elements. */\n";
    define(kind + "S", tensors.size());
    for (auto [place, tensor] : llvm::enumerate(tensors)) {
      out << "/* " << quoted(tensor.name) << ": " << cType(tensor)
          << (tensor.perRow ? " per row" : "") << " */\n";
      define(kind + "_" + tensor.name, place);
      define(kind + "_" + tensor.name + "_ELEMENTS", elementCount(tensor));
    }
  }

  void writeMetrics() {
    out << "\n/* The length of `tinyc_record.metrics`, then each one's place in it. */\n";
    define("METRICS", interface.metrics.size());
    for (auto [place, metric] : llvm::enumerate(interface.metrics)) {
      out << "/* " << quoted(metric) << " */\n";
      define("METRIC_" + metric, place);
    }
  }

  void define(StringRef name, int64_t value) {
    out << "#define " << macro(name) << " " << value << "\n";
  }

  /// A new identifier in capitals. Names that come out alike are numbered.
  std::string macro(StringRef name) {
    std::string stem = manifest.name + "_" + name.str();
    for (char &character : stem)
      character = llvm::isAlnum(character) ? llvm::toUpper(character) : '_';
    std::string unique = stem;
    for (int number = 2; !macros.insert(unique).second; ++number)
      unique = stem + "_" + std::to_string(number);
    return unique;
  }

  llvm::ArrayRef<Program> programs;
  const Manifest &manifest;
  const Interface interface;
  llvm::StringSet<> macros;
  std::string text;
  llvm::raw_string_ostream out{text};
};

} // namespace

std::string emitHeader(llvm::ArrayRef<Program> programs) { return HeaderWriter(programs).write(); }

} // namespace tinyc::compiler

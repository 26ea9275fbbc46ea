#include "tools/tinyc/ArchiveReader.h"

#include "frontends/dsl/Frontend.h"
#include "frontends/json/Builder.h"
#include "frontends/json/Parser.h"
#include "frontends/pt2/Predictor.h"

namespace tinyc::tool {

mlir::OwningOpRef<mlir::ModuleOp> readArchive(mlir::MLIRContext &context,
                                              const json::Source &archive,
                                              const json::ReadOptions &options) {
  pt2::InputSizes sizes;
  for (const auto &[name, text] : options.defines) {
    const json::Source source(json::compose(archive.name(), " (-D ", name, ")"), text);
    const json::Value value = json::parse(source);
    const json::Type size = json::Type::integer(1).spelledOut();
    check(value, name == "batch" ? size : json::Type::list(size).spelledOut(), json::quote(name));
    if (name == "batch")
      sizes.batch = value.integer();
    else
      sizes.shapes[name] = json::decode<Shape>(value);
  }
  try {
    Model model = pt2::predictorOf(archive.name(), sizes);
    model.name = options.name.empty() ? json::nameAfterFile(archive.name()) : options.name;
    return dsl::buildModule(context, model);
  } catch (const Error &error) {
    throw json::toDiagnostic(error, archive);
  }
}

} // namespace tinyc::tool

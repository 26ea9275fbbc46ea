// Archives of torch.export.save. A change to a ZIP's bytes hardly ever gets past its checksums, so
// an input can also be a JSON object of files: each is JSON itself, or a number of bytes.

#include "frontends/dsl/Frontend.h"
#include "frontends/pt2/Predictor.h"
#include "test/sanitizers/fuzz/Fuzzer.h"

#include "mlir/IR/Verifier.h"

#include <minizip/zip.h>
#include <nlohmann/json.hpp>

static void pack(const nlohmann::json &files, const std::string &path) {
  zipFile zip = zipOpen64(path.c_str(), APPEND_STATUS_CREATE);
  for (const auto &[name, value] : files.items()) {
    const std::string bytes =
        value.is_number_unsigned() ? std::string(value.get<uint16_t>(), '\1') : value.dump();
    zipOpenNewFileInZip(zip, name.c_str(), nullptr, nullptr, 0, nullptr, 0, nullptr, 0, 0);
    zipWriteInFileInZip(zip, bytes.data(), bytes.size());
  }
  zipClose(zip, nullptr);
}

void tinyc::test::tryInput(std::string_view contents) {
  const std::string path = asFile(contents);
  auto isShallow = [](int depth, auto, const auto &) { return depth < 100; };
  if (const auto files = nlohmann::json::parse(contents, isShallow, false); files.is_object())
    pack(files, path);
  mlir::MLIRContext context(mlir::MLIRContext::Threading::DISABLED);
  try {
    verify(mlir::succeeded(mlir::verify(*dsl::buildModule(context, pt2::predictorOf(path, {})))));
  } catch (const Error &error) {
    llvm::nulls() << error.what();
  }
}

#pragma once

#include "compiler/driver/Driver.h"
#include "frontends/json/Reader.h"

#include <variant>

namespace tinyc::tool {

enum class ExitStatus { Done = 0, BadInput = 1, WrongUsage = 2 };

struct Request {
  std::string input;
  /// A model file, a `tiny` module, or an archive of `torch.export.save`.
  enum class Format : uint8_t { Json, Module, Archive } format = Format::Json;
  /// For each variant.
  std::vector<json::ReadOptions> read;
  compiler::Options compile;
};

/// What to compile; or the status to end with, once help, the schema or an error is printed.
std::variant<Request, ExitStatus> parseCommandLine(int argc, char **argv);

} // namespace tinyc::tool

#pragma once

#include "compiler/driver/Driver.h"
#include "frontends/json/Reader.h"

#include <variant>

namespace tinyc::tool {

enum class ExitStatus { Done = 0, BadInput = 1, WrongUsage = 2 };

struct Request {
  std::string input;
  /// The input is a `tiny` module rather than a model file.
  bool isModule = false;
  json::ReadOptions read;
  compiler::Options compile;
};

/// What to compile; or the status to end with, once help, the schema or an error is printed.
std::variant<Request, ExitStatus> parseCommandLine(int argc, char **argv);

} // namespace tinyc::tool

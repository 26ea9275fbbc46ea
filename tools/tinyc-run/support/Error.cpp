#include "tools/tinyc-run/support/Error.h"

#include <cerrno>
#include <cstdio>
#include <system_error>

namespace tinyc::run {

void failSystem(std::string_view path, std::string_view action) {
  std::string cause = std::generic_category().message(errno);
  fail(path, ": cannot ", action, ": ", cause);
}

void printMessage(std::string_view severity, std::string_view message) {
  std::fprintf(stderr, "%s: %s: %s\n", program_invocation_short_name, std::string(severity).c_str(),
               printable(message).c_str());
}

static bool warningsAreMuted = false;

void muteWarnings() { warningsAreMuted = true; }

void printWarning(std::string_view message) {
  if (!warningsAreMuted)
    printMessage("warning", message);
}

} // namespace tinyc::run

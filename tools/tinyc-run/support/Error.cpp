#include "tools/tinyc-run/support/Error.h"

#include <cerrno>
#include <cstdio>
#include <system_error>

namespace tinyc::run {

void failSystem(std::string_view path, std::string_view action) {
  std::string cause = std::generic_category().message(errno);
  fail(path, ": cannot ", action, ": ", cause);
}

std::string formatMessage(std::string_view severity, std::string_view message) {
  return concat(program_invocation_short_name, ": ", severity, ": ", printable(message), "\n");
}

void printMessage(std::string_view severity, std::string_view message) {
  std::fputs(formatMessage(severity, message).c_str(), stderr);
}

static bool warningsAreMuted = false;

void muteWarnings() { warningsAreMuted = true; }

void printWarning(std::string_view message) {
  if (!warningsAreMuted)
    printMessage("warning", message);
}

void printNote(std::string_view message) {
  if (!warningsAreMuted)
    printMessage("note", message);
}

} // namespace tinyc::run

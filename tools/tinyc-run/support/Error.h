#pragma once

#include "tools/tinyc-run/support/Text.h"

#include <stdexcept>

namespace tinyc::run {

enum class ExitStatus : uint8_t {
  Done,
  Failed,
  WrongUsage,
  RequirementNotMet,
  /// Plus the signal's number, as in a shell.
  Signalled = 128
};

/// Ends the program with a message and an exit status.
class Error : public std::runtime_error {
public:
  Error(ExitStatus status, const std::string &message)
      : std::runtime_error(message), status(status) {}

  ExitStatus status;
};

/// By convention the parts read "file: place: cause".
template <typename... Parts>
[[noreturn]] void fail(const Parts &...parts) {
  throw Error(ExitStatus::Failed, concat(parts...));
}

template <typename... Parts>
[[noreturn]] void failUsage(const Parts &...parts) {
  throw Error(ExitStatus::WrongUsage, concat(parts...));
}

/// Fails with the cause that `errno` holds.
[[noreturn]] void failSystem(std::string_view path, std::string_view action);

/// A line for standard error, with its end.
std::string formatMessage(std::string_view severity, std::string_view message);
/// Writes one line to standard error.
void printMessage(std::string_view severity, std::string_view message);

/// For the ranks that would only repeat the first one's.
void muteWarnings();
void printWarning(std::string_view message);
/// Muted as warnings are.
void printNote(std::string_view message);

template <typename... Parts>
void warn(const Parts &...parts) {
  printWarning(concat(parts...));
}

} // namespace tinyc::run

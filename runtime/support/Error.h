#pragma once

#include "tinyc/runtime.h"

/// Returns from the calling function if `call` fails.
#define TINYC_TRY(call)                                                                            \
  do {                                                                                             \
    if (const tinyc_status failure = (call))                                                       \
      return failure;                                                                              \
  } while (false)

namespace tinyc::runtime {

/// The message that goes with a failed status. Failing allocates nothing.
class Error {
public:
  /// Sets the message and returns `status`.
  [[gnu::cold, gnu::format(printf, 3, 4)]] tinyc_status fail(tinyc_status status,
                                                             const char *format, ...);
  [[gnu::cold]] tinyc_status outOfMemory();
  /// "<path>: cannot <action>: <errno's text>"
  [[gnu::cold]] tinyc_status failOnFile(const char *path, const char *action);

  const char *message() const { return text; }

private:
  char text[TINYC_MESSAGE_BYTES] = "";
};

} // namespace tinyc::runtime

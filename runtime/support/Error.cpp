#include "runtime/support/Error.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

namespace tinyc::runtime {

// NOLINTNEXTLINE(modernize-avoid-variadic-functions)
tinyc_status Error::fail(tinyc_status status, const char *format, ...) {
  // An argument may be the previous message.
  char line[sizeof text];
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(line, sizeof line, format, arguments);
  va_end(arguments);

  // Names come from users' files, and must not steer a terminal or forge a line in a log.
  size_t length = 0;
  for (; line[length]; ++length)
    text[length] = static_cast<unsigned char>(line[length]) < ' ' ? '?' : line[length];
  text[length] = '\0';
  return status;
}

tinyc_status Error::outOfMemory() { return fail(TINYC_ERROR_RESOURCES, "out of memory"); }

tinyc_status Error::failOnFile(const char *path, const char *action) {
  return fail(TINYC_ERROR_FILE, "%.800s: cannot %s: %s", path, action, strerror(errno));
}

} // namespace tinyc::runtime

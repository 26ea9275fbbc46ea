#include "runtime/cpu/Quotas.h"
#include "runtime/platform/System.h"

#include <stdlib.h>

namespace tinyc::runtime {

int64_t availableCores() { return 1; }
int64_t coreLimit(const char *) { return 1; }
int64_t memoryLimit(const char *) { return PTRDIFF_MAX; }

void *mapPages(size_t bytes) { return calloc(bytes, 1); }
void unmapPages(void *memory, size_t) { free(memory); }
void preferHugePages(void *, size_t) {}
void pageOut(const char *, int64_t) {}

} // namespace tinyc::runtime

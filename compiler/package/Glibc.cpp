#include "compiler/package/Glibc.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/VersionTuple.h"

#include <map>

using llvm::StringRef;

namespace tinyc::compiler {
namespace {

/// Symbols, with spaces between, whose newest version up to 2.28 is this one.
struct Release {
  StringRef version, symbols;
};

/// What the runtime's formulas call, and what LLVM may turn the generated arithmetic into on a
/// processor without an instruction for it.
constexpr Release libm[] = {
    {"2.2.5",
     "ceil ceilf exp exp10f floor floorf fma fmaf fmax fmaxf fmin fminf ldexp ldexpf log pow rint "
     "rintf sqrt sqrtf trunc truncf"},
    {"2.27", "exp2f powf"}};

constexpr Release libc[] = {
    {"2.2.5",
     "__errno_location access bcmp calloc close fchmod free fsync getpid madvise malloc memchr "
     "memcmp memmove memset mmap munmap open qsort read realloc rename sched_yield sigdelset "
     "sigfillset snprintf stpcpy strchr strcmp strcpy strcspn strerror strlen strncmp strrchr "
     "strspn strstr syscall unlink vsnprintf write"},
    {"2.3", "realpath"},
    {"2.3.4", "sched_getaffinity"},
    {"2.4", "__stack_chk_fail linkat"},
    {"2.6", "__sched_cpucount"},
    {"2.14", "memcpy"},
    {"2.16", "aligned_alloc getauxval"},
    {"2.17", "clock_gettime"},
    // These moved into libc in 2.34. Without a version, they are found in libdl and libpthread too.
    {"", "dlerror dlopen dlsym pthread_create pthread_join pthread_sigmask"}};

llvm::VersionTuple parse(StringRef version) {
  llvm::VersionTuple numbers;
  (void)numbers.tryParse(version);
  return numbers;
}

/// What is older than a platform has the version of its first release.
std::string scriptFor(llvm::ArrayRef<Release> releases, StringRef first) {
  std::string definitions, versions;
  std::map<llvm::VersionTuple, std::string> members;
  for (const auto &[version, symbols] : releases) {
    const auto names = llvm::split(symbols, ' ');
    definitions += llvm::join(names, " = 0; ") + " = 0;\n";
    if (!version.empty())
      members[std::max(parse(version), parse(first))] += llvm::join(names, "; ") + "; ";
  }
  for (const auto &[version, names] : members)
    versions += "GLIBC_" + version.getAsString() + " { " + names + "};\n";
  return definitions + "VERSION {\n" + versions + "}\n";
}

} // namespace

std::vector<SystemLibrary> systemLibraries(StringRef firstRelease) {
  return {{"libm.so.6", scriptFor(libm, firstRelease)},
          {"libc.so.6", scriptFor(libc, firstRelease)}};
}

} // namespace tinyc::compiler

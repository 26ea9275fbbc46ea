#include "tools/tinyc-run/Job.h"

#include "tinyc/Session.h"

#include <cmath>
#include <cstdlib>
#include <dlfcn.h>
#include <filesystem>

namespace fs = std::filesystem;

namespace tinyc::run {
namespace {

constexpr const char *moduleVariable = "TINYC_MPI";

/// What a launcher left in the environment.
struct Launch {
  std::string evidence;
  /// Empty if the launcher does not say.
  std::string ranks;
};

/// mpirun's variables come first, since inside an allocation Slurm's describe its daemons.
std::optional<Launch> findLaunch() {
  for (const char *variable : {"OMPI_COMM_WORLD_SIZE", "PMI_SIZE", "SLURM_STEP_NUM_TASKS"})
    if (const char *ranks = std::getenv(variable))
      return Launch{concat(variable, " says that this is one of ", ranks, " ranks"), ranks};
  if (std::getenv("PMIX_RANK"))
    return Launch{"PMIX_RANK says that a launcher started this process", ""};
  return std::nullopt;
}

fs::path findModule(const char *chosen) {
  if (chosen)
    return fs::absolute(chosen);
  std::error_code ignored;
  fs::path beside = fs::read_symlink("/proc/self/exe", ignored).parent_path().parent_path();
  // An executable that tinyc emitted may lie anywhere.
  for (const fs::path &prefix : {beside, fs::path("/usr/local"), fs::path("/usr")})
    if (fs::path path = prefix / "lib/tinyc/mpi.so"; fs::exists(path, ignored))
      return path;
  return beside / "lib/tinyc/mpi.so";
}

const tinyc_mpi_module &loadModule(const fs::path &path, const Launch &launch) {
  // Open MPI's own plug-ins need its symbols to be global.
  void *handle = dlopen(path.c_str(), RTLD_NOW | RTLD_GLOBAL);
  const auto *module = static_cast<const tinyc_mpi_module *>(
      handle ? dlsym(handle, TINYC_MPI_MODULE_SYMBOL) : nullptr);
  if (!module)
    fail(launch.evidence, ", and MPI cannot be loaded: ", dlerror(), "; set ", moduleVariable,
         " to the path of tinyc's mpi.so, or to 'none' for processes that run apart");
  return *module;
}

} // namespace

Job::Job() {
  const char *chosen = std::getenv(moduleVariable);
  std::optional<Launch> launch = findLaunch();
  if (!launch || launch->ranks == "1" || (chosen && std::string_view(chosen) == "none"))
    return;
  fs::path path = findModule(chosen);
  module = &loadModule(path, *launch);
  table = module->join();
  if (!table)
    fail(launch->evidence, ", and MPI does not start with support for threads");
  if (!launch->ranks.empty() && launch->ranks != concat(table->ranks)) {
    int64_t found = table->ranks;
    module->leave();
    fail(launch->evidence, ", and MPI finds ", found, "; ", path.string(),
         " must be built with the MPI that the launcher belongs to");
  }
}

Job::~Job() {
  if (module)
    module->leave();
}

Job::Failure Job::currentFailure() {
  try {
    throw;
  } catch (const Error &error) {
    return {error};
  } catch (const SessionError &error) {
    return {Error(ExitStatus::Failed, error.what()), error.status() == TINYC_ERROR_RANKS};
  } catch (const std::bad_alloc &) {
    return {Error(ExitStatus::Failed, "out of memory")};
  } catch (const std::exception &error) {
    return {Error(ExitStatus::Failed, error.what())};
  }
}

void Job::together(const std::function<void()> &work) {
  std::optional<Failure> failure;
  try {
    work();
  } catch (...) {
    if (hasFailed)
      throw;
    failure = currentFailure();
  }
  meet(0, failure);
}

int64_t Job::meet(int64_t value, const std::optional<Failure> &failure) {
  if (!module) {
    if (failure)
      throw failure->error;
    return value;
  }

  // The largest claim gets to speak: a cause before an echo, then the lowest rank.
  constexpr int64_t statuses = 256;
  const bool isCause = failure && !failure->isEcho;
  const int64_t precedence = (isCause ? 2 : 1) * table->ranks - table->rank;
  const int64_t claim =
      failure ? precedence * statuses + static_cast<int64_t>(failure->error.status) : 0;
  std::array<int64_t, 3> values = {value, claim, !isCause};
  auto signedMessage = [&] { return concat("rank ", table->rank, ": ", failure->error.what()); };

  // The others may be stuck in an all-reduce that this rank has left. Lower ranks give up first.
  const double patience = failure ? 5 + std::log2(1 + table->rank) : INFINITY;
  if (module->meet(values.data(), values.size(), patience) != 0) {
    printMessage("error", failure ? signedMessage() : "the other ranks cannot be reached");
    module->abort(static_cast<int>(failure ? failure->error.status : ExitStatus::Failed));
    std::abort();
  }

  auto [largestValue, bestClaim, isAnyoneInnocent] = values;
  if (bestClaim == 0)
    return largestValue;
  hasFailed = true;
  throw Error(static_cast<ExitStatus>(bestClaim % statuses), claim != bestClaim ? ""
                                                             : isCause && isAnyoneInnocent
                                                                 ? signedMessage()
                                                                 : failure->error.what());
}

} // namespace tinyc::run

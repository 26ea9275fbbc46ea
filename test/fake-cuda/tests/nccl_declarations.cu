// Compiles only if the runtime's declarations of NCCL agree with nccl.h.

#include "runtime/cuda/Nccl.h"
#include "test/fake-cuda/tests/Plain.h"

#include <nccl.h>

using namespace tinyc::runtime;
using namespace tinyc::runtime::nccl;

// It is passed by value, so its size and its kind decide how.
static_assert(sizeof(UniqueId) == sizeof(ncclUniqueId) &&
                  alignof(UniqueId) == alignof(ncclUniqueId),
              "ncclUniqueId");
template <>
struct Plain<ncclUniqueId, false> {
  using Type = UniqueId;
};

#define CHECK_FUNCTION(name, Returned, ...)                                                        \
  static_assert(std::is_same_v<Plain<decltype(&name)>::Type, Returned (*)(__VA_ARGS__)>, #name);
TINYC_NCCL_FUNCTIONS(CHECK_FUNCTION)

#define CHECK_CONSTANT(ours, theirs, value) static_assert(nccl::ours == theirs, #theirs);
TINYC_NCCL_CONSTANTS(CHECK_CONSTANT)

#pragma once

#include "compiler/nest/Nest.h"
#include "runtime/cpu/Arena.h"
#include "runtime/cpu/ThreadPool.h"

namespace tinyc::compiler::tune {

/// The code of a bench's nests, with one schedule for its subject.
struct Trial {
  struct Kernel {
    abi::KernelFunction function;
    int64_t tasks;
    bool isLaunch;
  };

  kernel::ScheduleAttr schedule;
  SmallVector<Kernel> kernels;
  std::shared_ptr<void> code;
};

/// Runs a few tunable nests of a planned function in this process, on made-up data. They keep
/// their places in memory and run on the runtime's own threads, as they will in the library.
class Bench {
public:
  /// `nests` are in the order that they run, and include `subject`.
  static FailureOr<std::unique_ptr<Bench>>
  create(kernel::NestOp subject, ArrayRef<kernel::NestOp> nests, const Machine &machine);

  FailureOr<std::vector<Trial>> compile(ArrayRef<kernel::ScheduleAttr> schedules);

  /// The seconds of one run: the fastest in a short burst.
  double time(const Trial &trial);

  /// The bytes of each of the subject's results, after one run on fresh data.
  using Results = SmallVector<std::string>;
  Results resultsOf(const Trial &trial);
  /// Whether they are equal, but for the rounding of sums that are taken in another order.
  bool agree(const Results &expected, const Results &actual);

private:
  Bench(kernel::NestOp subject, ArrayRef<kernel::NestOp> nests, const Machine &machine)
      : subject(subject), nests(nests), machine(machine) {}

  LogicalResult allocate();
  void copyNests(OpBuilder &b, kernel::ScheduleAttr schedule);
  char *addressOf(kernel::PlaceAttr place, int64_t thread = 0) const;
  void fillTensors();

  kernel::NestOp subject;
  SmallVector<kernel::NestOp> nests;
  const Machine &machine;
  abi::Control control{};
  std::array<void *, abi::FirstInput> spaces{};
  char *scratch = nullptr;
  int64_t scratchBytes = 0;
  runtime::Arena arena;
  runtime::ThreadPool pool;
};

} // namespace tinyc::compiler::tune

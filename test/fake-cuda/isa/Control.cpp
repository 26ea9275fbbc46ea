// Branches, exits, barriers and fences. The scheduler carries out most of them.

#include "Failure.h"
#include "isa/Decoder.h"

namespace fake_cuda {
namespace {

void doNothing(const Instruction &, Warp &, Mask) {}

void decodeBarrier(Decoder &decoder) {
  decoder.require({"sync"});
  if (decoder.name() == "bar" && decoder.take("warp")) {
    decoder.source(32);
    decoder.instruction.flow = Flow::Members;
    decoder.instruction.execute = doNothing;
    return;
  }
  // Only barriers of the whole block, which all threads reach at the same instruction.
  decoder.take("cta");
  if (decoder.name() == "barrier")
    decoder.require({"aligned"});
  decoder.number();
  decoder.instruction.flow = Flow::Barrier;
}

} // namespace

bool decodeControl(Decoder &decoder) {
  std::string_view name = decoder.name();
  Instruction &instruction = decoder.instruction;
  if (name == "bra") {
    decoder.take("uni");
    decoder.label();
    instruction.flow = Flow::Branch;
  } else if (name == "ret" || name == "exit") {
    instruction.flow = Flow::Exit;
  } else if (name == "trap") {
    instruction.execute = [](const Instruction &, Warp &, Mask) {
      fail(Result::LaunchFailed, "the kernel trapped");
    };
  } else if (name == "bar" || name == "barrier") {
    decodeBarrier(decoder);
  } else if (name == "membar" || name == "fence") { // every access is visible at once
    decoder.takeAny({"sc", "acq_rel"});
    decoder.takeAny({"cta", "gl", "gpu", "sys"});
    instruction.execute = doNothing;
  } else {
    return false;
  }
  return true;
}

} // namespace fake_cuda

#include "compiler/nest/MatrixUnit.h"

namespace tinyc::compiler {

/// Six rows of sums take three quarters of the vector registers, and the factors take the rest.
MatrixUnit::MatrixUnit(const Machine &machine)
    : rows(6), columns(machine.lanes * machine.registers / 8),
      termsPerWord(machine.multiplier == Multiplier::Fma ? 1 : 2),
      productsPerCycle(machine.productsPerCycle() * static_cast<double>(termsPerWord)) {
  if (machine.multiplier != Multiplier::Amx)
    return;
  // Of its eight tiles of 16 by 16 words, four hold sums, and two each factor.
  rowStep = wordStep = 16;
  rows = columns = 32;
  productsPerCycle = 512;
}

} // namespace tinyc::compiler

// Machine code from PTX, by the CUDA Toolkit's `ptxas`. It is optional: it only saves the driver
// from assembling the PTX when the library is first opened.

#pragma once

#include "llvm/ADT/StringRef.h"
#include "llvm/Support/Error.h"

#include <optional>
#include <string>

namespace tinyc::compiler::cuda {

/// The program that `TINYC_PTXAS` names, or none if that is empty. If it is not set, `ptxas` from
/// `PATH` or from the toolkit's usual folders.
std::optional<std::string> findAssembler();

/// The cubin of `ptx` for an architecture such as `sm_80`.
llvm::Expected<std::string> assemble(llvm::StringRef assembler, llvm::StringRef ptx,
                                     llvm::StringRef arch);

} // namespace tinyc::compiler::cuda

// Reads the text of a PTX module and decodes all of its kernels.

#pragma once

#include "machine/Memory.h"
#include "ptx/Syntax.h"

#include <memory>
#include <unordered_map>

namespace fake_cuda {

struct Module {
  std::string text;
  std::unordered_map<std::string_view, Kernel> kernels;
  std::unordered_map<std::string_view, Declaration> variables;
};

/// Allocates the module's global variables, unless it fails.
std::unique_ptr<Module> loadModule(std::string text, Memory &memory);
void releaseVariables(const Module &module, Memory &memory);

} // namespace fake_cuda

#pragma once

#include "compiler/Manifest.h"
#include "compiler/package/DataObject.h"
#include "runtime/GpuDescriptor.h"

namespace tinyc::compiler {

/// The function, with each result that a GPU logs placed at its offset in a call's part of the log.
Manifest::Function withLoggedResults(Manifest::Function function);

/// Writes the part of a descriptor that only GPUs have.
class GpuWriter {
public:
  GpuWriter(DataObject &object, const Manifest &manifest) : object(object), manifest(manifest) {}

  Address routine(const Manifest::Function &function);
  /// `functions` are those of the routines, in the same order.
  Address program(llvm::ArrayRef<Address> functions);

private:
  int64_t entryPointOf(const Manifest::Kernel &kernel);
  Record<abi::Module> describe(const Manifest::Module &source);

  DataObject &object;
  const Manifest &manifest;
  int64_t segmentCount = 0;
  std::map<std::pair<int64_t, std::string>, int64_t> entryNumbers;
  std::vector<Record<abi::EntryPoint>> entryPoints;
  std::vector<Record<abi::Argument>> arguments;
};

} // namespace tinyc::compiler

#pragma once

#include "compiler/package/DataObject.h"
#include "compiler/package/Interface.h"

namespace tinyc::compiler {

/// Writes the part of a descriptor that a host sees: the `tinyc_info`.
class InfoWriter {
public:
  InfoWriter(DataObject &object, const Manifest &manifest, const Interface &interface)
      : object(object), manifest(manifest), interface(interface) {}

  int64_t kernelCount() const { return std::ssize(kernels); }
  void addKernel(const Manifest::Kernel &kernel, mlir::tiny::FunctionKind kind);
  /// `distributed` is the info of the twin for several ranks, or null.
  Address write(llvm::StringRef archs, Address distributed);

private:
  Address describe(const Interface::Tensor &tensor, tinyc_role role);

  DataObject &object;
  const Manifest &manifest;
  const Interface &interface;
  std::vector<Address> kernels;
};

} // namespace tinyc::compiler

// How messages speak of nodes. A path is a node's full name, such as "layer1.0.conv1", in which a
// node without a name of its own is "#position".

#pragma once

#include "llvm/ADT/StringRef.h"

#include <string>

namespace tinyc::json {

/// Such as "conv2d 'layer1.0.conv1'" or "relu in 'layer1.0'". `op` is empty if it is not known.
std::string describePath(llvm::StringRef op, llvm::StringRef path);

/// The note for an error inside a call of a block.
std::string describeCall(llvm::StringRef block, llvm::StringRef path);

} // namespace tinyc::json

// The keys of a model file, apart from the attributes of ops.

#pragma once

#include "frontends/json/Type.h"

namespace tinyc::json {

constexpr int64_t formatVersion = 1;

const Type &modelType();

/// The type of one key of the top level.
const Type &typeOfKey(llvm::StringRef key);

/// The keys of a node that are not attributes.
llvm::ArrayRef<Field> nodeKeys();

} // namespace tinyc::json

#pragma once

#include "compiler/targets/gpu/Precompiled.h"

#include "mlir/Dialect/SPIRV/IR/SPIRVOps.h"

#pragma once

#include "compiler/targets/gpu/Precompiled.h"

#include "mlir/Dialect/LLVMIR/NVVMDialect.h"

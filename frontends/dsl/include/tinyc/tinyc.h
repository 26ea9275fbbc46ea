// The tinyc DSL: write a model as a C++ function of tensors, then compile it.

#pragma once

#include "tinyc/dsl/Compile.h"
#include "tinyc/dsl/Import.h"
#include "tinyc/dsl/Layers.h"
#include "tinyc/dsl/Model.h"
#include "tinyc/dsl/Ops.h"
#include "tinyc/dsl/Optimizers.h"
#include "tinyc/dsl/Tensor.h"

// Estimates of the work in a nest.

#pragma once

#include "compiler/nest/Nest.h"

namespace tinyc::compiler {

/// Whether the body has an elementary function that becomes a polynomial.
bool hasPolynomial(kernel::NestOp nest);

/// Roughly the vector instructions that an op takes, and that one run of a body takes.
double costOf(Operation *op);
double bodyCostOf(kernel::NestOp nest);

/// The cycles that a whole nest takes to compute, and to stream its tensors.
double cyclesOf(kernel::NestOp nest, const Machine &machine);
double memoryCyclesOf(kernel::NestOp nest, const Machine &machine);

/// The tasks that are worth making of a nest that takes `cycles`: a power of two, so that the usual
/// numbers of cores share them evenly.
int64_t tasksFor(kernel::NestOp nest, double cycles, int64_t most);

/// How often its kernel runs a nest: in a launch, once for each slice.
int64_t runsOf(kernel::NestOp nest);

/// The floating-point operations of a nest or a launch.
int64_t flopsOf(Operation *kernel);

/// Whether the tensor is known to be larger than the cache that a core has to itself.
bool exceedsCache(Value tensor, const Machine &machine);

} // namespace tinyc::compiler

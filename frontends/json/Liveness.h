#pragma once

#include "frontends/json/Graph.h"

#include "llvm/ADT/DenseSet.h"

namespace tinyc::json {

/// The operands that a node reads in one mode. `if_training` reads only the one that it chooses.
llvm::ArrayRef<Reference> operandsRead(const Node &node, bool inTraining);

/// The applications of ops that one mode's results depend on.
llvm::DenseSet<const Node *> findLiveNodes(const Graph &graph, bool inTraining);

} // namespace tinyc::json

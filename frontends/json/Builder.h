#pragma once

#include "frontends/json/Diagnostic.h"
#include "frontends/json/Graph.h"

namespace tinyc::json {

/// The model's function: applies the DSL's ops to `graph`. Throws a `Diagnostic`.
Results build(const Graph &graph, const Source &source, Archives &archives);

/// The DSL's error as one of the reader's.
Diagnostic toDiagnostic(const Error &error, const Source &source);

} // namespace tinyc::json

#pragma once

#include "tools/tinyc-run/data/Dataset.h"
#include "tools/tinyc-run/tables/TableConventions.h"

namespace tinyc::run {

/// Gives a scaling to each input of real features that has none, from these rows. Fails if the
/// model has no such input.
void settleScalings(const Dataset &training, TableConventions &settled);

void applyScalings(Dataset &dataset, const TableConventions &settled);

} // namespace tinyc::run

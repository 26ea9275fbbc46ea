#pragma once

#include "tools/tinyc-run/data/Array.h"

#include <map>

namespace tinyc::run {

/// Writes dense arrays under their names, whole or not at all.
void writeSafetensors(const std::string &path, const std::map<std::string, Array> &tensors,
                      const std::map<std::string, std::string> &metadata);

} // namespace tinyc::run

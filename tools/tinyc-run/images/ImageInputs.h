// The rules by which pictures go to a model's inputs.

#pragma once

#include "tools/tinyc-run/data/Opened.h"

namespace tinyc::run {

/// The inputs that a source of labelled images fills.
std::pair<std::optional<size_t>, std::optional<size_t>>
imageAndLabel(const Binding &source, const Recipients &recipients, bool (*isImage)(const Input &));

/// Gives their parts to those of the sources that are pictures.
void readImages(std::span<Opened> sources, const Recipients &recipients,
                const ImageOptions &options, ImageConventions &settled);

} // namespace tinyc::run

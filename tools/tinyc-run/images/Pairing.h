// How a picture meets its mask, or another picture, by name.

#pragma once

#include "tools/tinyc-run/images/ImageFiles.h"

namespace tinyc::run {

/// The files of one input.
struct Side {
  const ImageFiles &files;
  const Input &input;
  bool isMask = false;
};

/// For each row of `pictures`, the row of `partners` that belongs to it. Fails at a picture that
/// has none, or more than one.
std::vector<int64_t> pairByName(const Side &pictures, const Side &partners);

/// Of a folder that holds both pictures and their masks, those that are masks, or the others.
ImageFiles separateMasks(const ImageFiles &both, bool wantsMasks);

} // namespace tinyc::run

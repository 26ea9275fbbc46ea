#pragma once

#include "tools/tinyc-run/images/Crop.h"
#include "tools/tinyc-run/images/ImageFiles.h"

#include <atomic>

namespace tinyc::run {

/// How one input takes its images.
struct ImageReading {
  Fitting fitting;
  bool isMask = false;
  /// For a mask: see `Mask::classesFor`.
  bool whiteIsOne = false;
  /// For a picture: 8 or 16.
  int pixelBits = 8;
};

/// The rows that a folder of images, or a single one, gives one input.
class ImageFolder : public ImageFiles {
public:
  /// If there is a `leader`, its rows are the pictures that these belong to, and their crops are
  /// followed.
  ImageFolder(ImageFiles files, const Input &input, const ImageReading &reading,
              std::shared_ptr<const ImageFolder> leader);

  /// Writes one row of the input, on any thread. `augmentation` is null outside training.
  void read(int64_t row, const Input &input, Random *augmentation, char *destination) const;

private:
  std::string originOf(int64_t row) const;
  Extent extentOf(int64_t row) const;
  Window windowFor(int64_t row, Extent own, Random *augmentation) const;

  Extent target;
  ImageReading reading;
  std::shared_ptr<const ImageFolder> leader;
  /// The height and width of each image that has been read, so that a follower need not decode it.
  mutable std::vector<std::atomic<std::array<int32_t, 2>>> extents;
};

} // namespace tinyc::run

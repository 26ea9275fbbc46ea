#include "tools/tinyc-run/images/Survey.h"

#include "tools/tinyc-run/images/Mask.h"
#include "tools/tinyc-run/support/Error.h"

namespace tinyc::run {
namespace {

/// Calls `visit` with the path and the contents of at most about `most` files.
template <typename Visitor>
void visitSample(std::span<const ImageFiles> lists, int64_t most, Visitor visit) {
  int64_t count = std::ssize(lists);
  for (int64_t i = 0; i < count; i += 1 + count / most)
    for (int64_t row : lists[i].sample(1 + most / count))
      try {
        visit(lists[i].pathOf(row), lists[i].contentsOf(row));
      } catch (const Error &) { // NOLINT(bugprone-empty-catch): reading its row reports it.
      }
}

/// Gives `chosen`, or else the depth of most of the pictures, and warns of those that have another.
int settlePixelBits(const Input &input, std::span<const ImageFiles> lists,
                    std::optional<int> chosen) {
  constexpr int64_t mostFilesRead = 32;
  std::map<int, std::vector<std::string>> pathsByBits;
  visitSample(lists, mostFilesRead, [&](const std::string &path, const Bytes &contents) {
    Image image = mayBeDeep(contents.view()) ? decodeImage(path, contents) : Image();
    if (!image.palette.empty() || std::holds_alternative<Raster<uint8_t>>(image.raster))
      pathsByBits[8].push_back(path);
    else if (std::holds_alternative<Raster<uint16_t>>(image.raster))
      pathsByBits[16].push_back(path);
  });
  bool isMostlyDeep = pathsByBits[16].size() >= std::max<size_t>(pathsByBits[8].size(), 1);
  int bits = chosen.value_or(isMostlyDeep ? 16 : 8), otherBits = bits == 8 ? 16 : 8;
  if (!pathsByBits[otherBits].empty())
    warn(pathsByBits[otherBits].front(), ": has ", otherBits,
         " bits, and is scaled to the range of ", chosen ? "training" : "the other pictures",
         ", in which input ", quote(input.name), " gets white as ", (1 << bits) - 1,
         "; --pixel-bits chooses the range");
  return bits;
}

/// Nothing, if the masks that were looked at are blank.
std::optional<bool> areBlackAndWhite(std::span<const ImageFiles> lists) {
  constexpr int64_t mostFilesRead = 100;
  std::optional<bool> verdict;
  visitSample(lists, mostFilesRead, [&](const std::string &path, const Bytes &contents) {
    if (Mask mask(path, decodeImage(path, contents)); !mask.isBlank())
      verdict = verdict.value_or(true) && mask.isBlackAndWhite();
  });
  return verdict;
}

} // namespace

ImageReading settleReading(const Input &input, bool isMask, std::span<const ImageFiles> lists,
                           const ImageOptions &options, ImageConventions &settled) {
  ImageReading reading{*settled.fitting, isMask};
  if (isMask) {
    if (!mayIgnoreWhite(input))
      return reading;
    if (!settled.whiteIsOne.contains(input.name))
      if (std::optional<bool> verdict = areBlackAndWhite(lists))
        settled.whiteIsOne[input.name] = *verdict;
    reading.whiteIsOne = settled.whiteIsOne.contains(input.name) && settled.whiteIsOne[input.name];
  } else if (sizeOf(input.type) > 1) {
    std::optional<int> recorded;
    if (settled.pixelBits.contains(input.name))
      recorded = settled.pixelBits[input.name];
    else if (settled.predatesDeepPixels)
      recorded = 8;
    reading.pixelBits = settled.pixelBits[input.name] =
        options.pixelBits ? *options.pixelBits : settlePixelBits(input, lists, recorded);
  }
  return reading;
}

} // namespace tinyc::run

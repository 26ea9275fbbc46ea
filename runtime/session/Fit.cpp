#include "runtime/session/Fit.h"

#include "runtime/safetensors/Convert.h"
#include "runtime/support/Element.h"

#include <algorithm>

namespace tinyc::runtime {
namespace {

bool hasType(const Offer &offer, tinyc_dtype dtype) {
  return strcmp(offer.stored->dtype, dtypeName(dtype)) == 0;
}

bool canBecome(const Offer &offer, tinyc_dtype dtype) {
  return hasType(offer, dtype) || findConverter(offer.stored->dtype, dtype);
}

bool isScalarCounter(const tinyc_tensor &tensor) {
  return tensor.rank == 0 && tensor.dtype == TINYC_I64 && isBatchCounter(tensor.name);
}

/// Calling `half()` on every tensor of a `state_dict` makes a float of its counters too.
int64_t readFloatCounter(const Offer &offer) {
  float count = 0;
  if (const Converter convert = findConverter(offer.stored->dtype, TINYC_F32))
    convert(offer.values, &count, 1);
  else
    memcpy(&count, offer.values, sizeof count);
  return count > 0 ? static_cast<int64_t>(std::min(count, 0x1p48F)) : 0;
}

} // namespace

bool isBatchCounter(const char *name) {
  const char *dot = strrchr(name, '.');
  return strcmp(dot ? dot + 1 : name, "num_batches_tracked") == 0;
}

bool hasShapeOf(const Offer &offer, const tinyc_tensor &tensor) {
  const int64_t rank = offer.stored->rank;
  return std::equal(offer.shape, offer.shape + rank, tensor.shape, tensor.shape + tensor.rank) ||
         (rank == 1 && offer.shape[0] == 1 && isScalarCounter(tensor));
}

bool fits(const Offer &offer, const tinyc_tensor &tensor) {
  return hasShapeOf(offer, tensor) && (canBecome(offer, tensor.dtype) ||
                                       (isScalarCounter(tensor) && canBecome(offer, TINYC_F32)));
}

const char *valuesOf(const Offer &offer, const tinyc_tensor &tensor, Buffer<char> &converted) {
  if (hasType(offer, tensor.dtype))
    return offer.values;
  if (const Converter convert = findConverter(offer.stored->dtype, tensor.dtype)) {
    convert(offer.values, converted.data(), tensor.bytes / elementBytes(tensor.dtype));
  } else {
    const int64_t count = readFloatCounter(offer);
    memcpy(converted.data(), &count, sizeof count);
  }
  return converted.data();
}

int64_t bytesToConvert(const Offer &offer, const tinyc_tensor &tensor) {
  return hasType(offer, tensor.dtype) ? 0 : tensor.bytes;
}

Text &Misfits::begin(Kind kind, const char *name) {
  ++counts[kind];
  lines[kind].printQuoted(name);
  lines[kind].print(" ");
  return lines[kind];
}

void Misfits::addUnfit(const Offer &offer, const tinyc_tensor &tensor) {
  Text &line = begin(Unfit, offer.name);
  if (hasShapeOf(offer, tensor)) {
    line.print("has the type ");
    line.printQuoted(offer.stored->dtype);
    line.print(", and the model's is \"%s\"", dtypeName(tensor.dtype));
  } else {
    line.print("has the shape ");
    line.printList(offer.shape, offer.stored->rank, ", ");
    line.print(", and the model's is ");
    line.printList(tensor.shape, tensor.rank, ", ");
  }
  line.print("\n");
}

bool Misfits::isComplete() const {
  return std::all_of(lines, lines + Kinds, [](const Text &text) { return text.isComplete(); });
}

void Misfits::printAll(Text &text) const {
  for (const Text &kind : lines)
    text.print("%s", kind.data());
}

void Misfits::printSome(Text &text) const {
  constexpr int64_t mostOfAKind = 3;
  int64_t shown = 0;
  for (const Text &kind : lines) {
    const char *line = kind.data();
    for (int64_t i = 0; i < mostOfAKind && *line; ++i) {
      const int length = static_cast<int>(strcspn(line, "\n"));
      text.print("%s%.*s", shown++ ? "; " : "", length, line);
      line += length + (line[length] != '\0');
    }
  }
  if (count() > shown)
    text.print("; and %jd more", count() - shown);
}

tinyc_status Misfits::refuse(const char *path, const char *verdict, Error &error) const {
  Text list;
  printSome(list);
  return error.fail(TINYC_ERROR_FILE, "%.400s: %s: %s", path, verdict, list.data());
}

} // namespace tinyc::runtime

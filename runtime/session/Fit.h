// Whether a file's tensor can become one of the model's, and what to say if it cannot.

#pragma once

#include "runtime/session/WeightFile.h"

namespace tinyc::runtime {

/// Batch norm's count of batches. Files have it in several shapes and types, or not at all.
bool isBatchCounter(const char *name);

bool hasShapeOf(const Offer &offer, const tinyc_tensor &tensor);
bool fits(const Offer &offer, const tinyc_tensor &tensor);

/// The values of an offer that fits, in the tensor's type. They may lie in `converted`, which has
/// at least `bytesToConvert`.
const char *valuesOf(const Offer &offer, const tinyc_tensor &tensor, Buffer<char> &converted);
int64_t bytesToConvert(const Offer &offer, const tinyc_tensor &tensor);

/// A line about each tensor that cannot be loaded.
class Misfits {
public:
  void addUnfit(const Offer &offer, const tinyc_tensor &tensor);
  void addMissing(const char *name) { begin(Missing, name).print("is missing\n"); }
  void addExtra(const char *name) { begin(Extra, name).print("is not in the model\n"); }

  int64_t count() const { return counts[Unfit] + counts[Missing] + counts[Extra]; }
  bool isComplete() const;

  void printAll(Text &text) const;
  /// The first few of each kind, on one line.
  void printSome(Text &text) const;
  /// Fails with "<path>: <verdict>: <the first few>".
  tinyc_status refuse(const char *path, const char *verdict, Error &error) const;

private:
  enum Kind : uint8_t { Unfit, Missing, Extra, Kinds };

  Text &begin(Kind kind, const char *name);

  Text lines[Kinds];
  int64_t counts[Kinds] = {};
};

} // namespace tinyc::runtime

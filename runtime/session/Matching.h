#pragma once

#include "runtime/Descriptor.h"
#include "runtime/session/WeightFile.h"

#include <string_view>

namespace tinyc::runtime {

/// Pairs the names of a model's weights with those of one file, each name at most once.
class Matcher {
public:
  /// One name of a weight. A tied weight has several, which follow each other.
  struct Want {
    const char *name;
    /// The place in `tinyc_info.state`.
    int64_t state;
    /// Null if the file lacks the name. It need not fit.
    const Offer *offer;
  };

  Matcher(const abi::Program &program, WeightFile &file, Error &error)
      : program(program), file(file), error(error) {}

  /// By equal names, and by names that are equal without their wrappers.
  tinyc_status matchNames();
  /// Also by names that differ in a prefix. Each pair of prefixes is described in `remarks`.
  tinyc_status matchNamesAndPrefixes(Text &remarks);

  Buffer<Want> wants;

private:
  struct Prefixes {
    std::string_view ofFile, ofModel;
  };
  /// Two names of tensors of one shape that would be equal without these prefixes.
  struct Vote {
    Prefixes prefixes;
    int64_t want, offer;
  };
  using Votes = std::span<const Vote>;

  /// These return false if memory ran out.
  bool listWants();
  bool unwrapOffers();
  bool collectVotes();

  void take(Want &want, Offer &offer);
  /// Of the wrappers that all the file's names start with.
  size_t commonWrapperLength() const;
  void pairEqualNames();
  /// Pairs by one pair of prefixes after another, while they do better than no prefix would.
  tinyc_status pairByPrefixes(Text &remarks);
  bool isCredible(Votes candidate) const;
  void pairBy(const Prefixes &prefixes);
  const char *unwrapped(int64_t offer) const { return unwrappedText.data() + starts[offer]; }

  const abi::Program &program;
  WeightFile &file;
  Error &error;
  /// The offers' names without wrappers, and where each starts.
  Text unwrappedText;
  Buffer<int64_t> starts;
  /// Among the names that are still free, in the order of their prefixes.
  Buffer<Vote> votes;
};

} // namespace tinyc::runtime

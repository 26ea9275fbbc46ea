// What the options that judge an evaluation mean.

#pragma once

#include "tools/tinyc-run/monitor/Record.h"

#include <optional>

namespace tinyc::run {

/// Such as `accuracy>=0.9`.
class Condition {
public:
  /// Nothing, if `text` is empty.
  static std::optional<Condition> parse(std::string_view option, const std::string &text,
                                        const std::vector<std::string> &metrics);

  bool isMetBy(const Record &evaluation) const;
  /// Ends the program with the status of an unmet `--require`, unless it is met.
  void require(const Record &evaluation) const;

private:
  std::string text, metric;
  double bound = 0;
  bool wantsMore = false, allowsEqual = false;
};

/// Such as `accuracy:max`.
struct Goal {
  /// Nothing, if `text` is empty.
  static std::optional<Goal> parse(const std::string &text,
                                   const std::vector<std::string> &metrics);

  /// Of equals, the earlier stays the best.
  bool prefers(const Record &candidate, const std::optional<Record> &best) const;

  std::string metric;
  bool wantsMore = false;
};

} // namespace tinyc::run

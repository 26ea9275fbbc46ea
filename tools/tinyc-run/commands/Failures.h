#pragma once

#include "tools/tinyc-run/support/Error.h"

#include <set>

namespace tinyc::run {

/// What has gone wrong in a run, held back until its state is saved. The first failure is the
/// cause, and any others are warnings.
class Failures {
public:
  /// Gives whether `work` succeeded.
  template <typename Work>
  bool attempt(Work work) {
    try {
      work();
      return true;
    } catch (const std::exception &error) {
      if (messages.insert(error.what()).second && first)
        warn(error.what());
      first = first ? first : std::current_exception();
      return false;
    }
  }

  bool any() const { return first != nullptr; }

  void throwFirst() const {
    if (first)
      std::rethrow_exception(first);
  }

private:
  std::exception_ptr first;
  std::set<std::string> messages;
};

} // namespace tinyc::run

#pragma once

namespace tinyc::runtime {

/// Fills a table with the functions of a library that was loaded at run time.
template <typename Find>
class Resolver {
public:
  /// `find` gives the address for a name, or null.
  explicit Resolver(Find find) : find(find) {}

  template <typename Function>
  void operator()(Function &function, const char *name) {
    function = reinterpret_cast<Function>(find(name));
    missing = function ? missing : name;
  }

  /// The last name that the library lacked, or null.
  const char *missing = nullptr;

private:
  Find find;
};

} // namespace tinyc::runtime

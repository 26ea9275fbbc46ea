#pragma once

#include "tools/tinyc-run/support/Error.h"

#include <charconv>
#include <cmath>
#include <functional>

namespace CLI { // NOLINT(readability-identifier-naming)
class App;
class Option;
} // namespace CLI

namespace tinyc::run {

/// Catches an unset shell variable, and a value left out before the next option.
void checkGiven(std::string_view option, const std::string &value);

/// Stands in for CLI11's reading of numbers, which takes `010` for octal.
template <typename Number>
Number parseNumberOption(const std::string &option, std::string_view text, int64_t least) {
  Number number{};
  auto [end, error] = std::from_chars(text.begin(), text.end(), number);
  if (error != std::errc() || end != text.end() || !std::isfinite(number) || number < least)
    failUsage(option, " takes a ", std::is_integral_v<Number> ? "whole " : "",
              "number of at least ", least, ", not ", quote(text));
  return number;
}

/// Declares the options of a command that its help lists under one title.
class OptionGroup {
public:
  using Setter = std::function<void(const std::string &)>;

  OptionGroup(CLI::App &command, std::string title) : command(&command), title(std::move(title)) {}

  CLI::Option *value(const std::string &name, const char *kind, const std::string &help,
                     const Setter &set);
  /// May be repeated.
  CLI::Option *list(const std::string &name, const char *kind, const std::string &help,
                    const Setter &add);
  CLI::Option *text(const std::string &name, const char *kind, std::string &into, const char *help);
  CLI::Option *flag(const char *name, bool &into, const char *help);

  template <typename Target>
  CLI::Option *count(const std::string &name, Target &into, const char *help, int64_t least = 1) {
    return value(name, "N", help, [name, &into, least](const std::string &text) {
      into = parseNumberOption<int64_t>(name, text, least);
    });
  }

private:
  CLI::App *command;
  std::string title;
};

} // namespace tinyc::run

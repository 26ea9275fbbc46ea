#include "tools/tinyc-run/support/OptionGroup.h"

#include <CLI/CLI.hpp>

namespace tinyc::run {

void checkGiven(std::string_view option, const std::string &value) {
  if (value.empty())
    failUsage(option, " was given an empty value");
  if (value == "-")
    failUsage(option, " does not take '-'; name a file, such as /dev/stdin or /dev/stdout");
  if (value.starts_with("--"))
    failUsage(option, " needs a value before ", quote(value));
}

CLI::Option *OptionGroup::value(const std::string &name, const char *kind, const std::string &help,
                                const Setter &set) {
  return command->add_option(name, help)
      ->each(set)
      ->expected(1)
      ->type_name(kind)
      ->group(title)
      ->multi_option_policy(CLI::MultiOptionPolicy::TakeLast);
}

CLI::Option *OptionGroup::list(const std::string &name, const char *kind, const std::string &help,
                               const Setter &add) {
  return value(name, kind, help, add)->multi_option_policy(CLI::MultiOptionPolicy::TakeAll);
}

CLI::Option *OptionGroup::text(const std::string &name, const char *kind, std::string &into,
                               const char *help) {
  return value(name, kind, help, [name, &into](const std::string &text) {
    checkGiven(split(name, ',').back(), text);
    into = text;
  });
}

CLI::Option *OptionGroup::flag(const char *name, bool &into, const char *help) {
  return command->add_flag(name, into, help)->group(title);
}

} // namespace tinyc::run

#include "tools/tinyc-run/data/Opened.h"

#include <cstdlib>
#include <filesystem>

namespace fs = std::filesystem;

namespace tinyc::run {

static std::vector<std::string> namesOf(std::span<const Input> inputs) {
  std::vector<std::string> names;
  for (const Input &input : inputs)
    names.push_back(input.name);
  return names;
}

Binding bindSource(const Source &source, std::span<const Input> inputs) {
  const std::string &argument = source.argument;
  for (size_t i = 0; i < inputs.size(); ++i) {
    if (!argument.starts_with(inputs[i].name + "="))
      continue;
    std::string path = argument.substr(inputs[i].name.size() + 1);
    if (path.empty())
      failUsage(quote(argument), " names no file");
    // Most shells expand a tilde only at the start of a word.
    if (const char *home = std::getenv("HOME"); home && path.starts_with("~/"))
      path.replace(0, 1, home);
    return {i, path};
  }
  std::error_code ignored;
  size_t equals = argument.find('=');
  if (equals < argument.find('/') && !fs::exists(argument, ignored))
    fail(argument, ": the model has no input ", quote(argument.substr(0, equals)),
         "; its inputs are ", quoteAll(namesOf(inputs)));
  return {std::nullopt, argument};
}

std::vector<std::string> Recipients::names() const { return namesOf(inputs); }

std::vector<size_t> Recipients::needed(const std::function<bool(const Input &)> &fits) const {
  std::vector<size_t> found;
  for (size_t i = 0; i < inputs.size(); ++i)
    if (inputs[i].needed && fits(inputs[i]))
      found.push_back(i);
  return found;
}

void Recipients::failUnnamed(const Binding &source) const {
  fail(source.path, ": say which input this is for, as in ", option, " NAME=", source.path,
       "; the inputs are ", quoteAll(namesOf(inputs)));
}

size_t Recipients::soleInput(const Binding &source) const {
  if (source.input)
    return *source.input;
  std::vector<size_t> all = needed([](const Input &) { return true; });
  if (all.size() != 1)
    failUnnamed(source);
  return all.front();
}

} // namespace tinyc::run

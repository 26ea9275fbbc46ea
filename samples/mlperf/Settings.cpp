#include "Settings.h"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <map>
#include <sstream>

namespace mlperf {
namespace {

struct {
  bool isSmall = false;
  std::map<std::string, std::string> given, taken;
} settings;

template <typename T>
T numeric(const std::string &name, T reference, std::optional<T> small, T least) {
  T value = settings.isSmall ? small.value_or(reference) : reference;
  if (settings.given.contains(name)) {
    const std::string &text = settings.given[name];
    const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
    if (error != std::errc() || *end || value < least || !std::isfinite(static_cast<double>(value)))
      throw std::invalid_argument(name + " must be a " + (std::integral<T> ? "whole " : "") +
                                  "number from " + (least ? "1" : "0") + " on, not '" + text + "'");
  }
  settings.taken[name] = (std::ostringstream() << value).str();
  return value;
}

} // namespace

void readSettings(const std::vector<std::string> &words) {
  for (const std::string &word : words)
    if (const size_t equals = word.find('='); equals != std::string::npos)
      settings.given[word.substr(0, equals)] = word.substr(equals + 1);
    else if (word == "small")
      settings.isSmall = true;
    else
      throw std::invalid_argument("'" + word + "' is neither 'small' nor NAME=VALUE");
}

std::string describeSettings() {
  std::string json;
  for (const auto &[name, value] : settings.taken)
    json.append(json.empty() ? "{\"" : ", \"").append(name).append("\": ").append(value);
  json += '}';
  for (const auto &[name, value] : settings.given)
    if (!settings.taken.contains(name))
      throw std::invalid_argument(("there is no setting '" + name + "' among ").append(json));
  return json;
}

int64_t count(const std::string &name, int64_t reference, std::optional<int64_t> small) {
  return numeric<int64_t>(name, reference, small, reference != 0 && small != 0);
}

double number(const std::string &name, double reference, std::optional<double> small) {
  return numeric<double>(name, reference, small, 0);
}

size_t choice(const std::string &name, const std::vector<std::string> &words) {
  const std::string word = settings.given.contains(name) ? settings.given[name] : words.front();
  const auto found = std::ranges::find(words, word);
  if (found == words.end()) {
    std::string message = name + " is '" + word + "', which is none of:";
    for (const std::string &own : words)
      message.append(" ").append(own);
    throw std::invalid_argument(message);
  }
  settings.taken[name] = '"' + word + '"';
  return found - words.begin();
}

} // namespace mlperf

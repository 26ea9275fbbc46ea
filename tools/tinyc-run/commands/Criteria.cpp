#include "tools/tinyc-run/commands/Criteria.h"

#include "tools/tinyc-run/support/Error.h"

#include <algorithm>
#include <cmath>

namespace tinyc::run {

static std::string findMetric(std::string_view option, std::string_view name,
                              std::vector<std::string> metrics) {
  metrics.insert(metrics.begin(), "loss");
  if (std::ranges::find(metrics, name) == metrics.end())
    failUsage(option, ": the model has no metric ", quote(name), "; it has ", quoteAll(metrics));
  return std::string(name);
}

std::optional<Condition> Condition::parse(std::string_view option, const std::string &text,
                                          const std::vector<std::string> &metrics) {
  if (text.empty())
    return std::nullopt;
  auto failSyntax = [&] {
    failUsage(option,
              " takes a metric, one of >= <= > <, and a number, in quotes to keep it from "
              "the shell, as in 'accuracy>=0.9'; not ",
              quote(text));
  };
  size_t sign = text.find_last_of("<>");
  if (sign == std::string::npos)
    failSyntax();

  Condition condition;
  condition.text = text;
  condition.wantsMore = text[sign] == '>';
  condition.allowsEqual = text[sign + 1] == '=';
  std::string_view number = trim(std::string_view(text).substr(sign + 1 + condition.allowsEqual));
  auto [end, error] = std::from_chars(number.begin(), number.end(), condition.bound);
  if (error != std::errc() || end != number.end() || !std::isfinite(condition.bound))
    failSyntax();
  condition.metric = findMetric(option, trim(std::string_view(text).substr(0, sign)), metrics);
  return condition;
}

bool Condition::isMetBy(const Record &evaluation) const {
  double value = evaluation.valueOf(metric);
  // Metrics are means of f32 values: 9 right answers of 10 come to 0.89999998, and mean 0.9.
  if (std::abs(value - bound) <= std::numeric_limits<float>::epsilon() * std::abs(bound))
    return allowsEqual;
  return wantsMore ? value > bound : value < bound;
}

void Condition::require(const Record &evaluation) const {
  if (!isMetBy(evaluation))
    throw Error(ExitStatus::RequirementNotMet,
                concat("--require ", quote(text), " is not met: ", metric, " is ",
                       static_cast<float>(evaluation.valueOf(metric)), " at step ",
                       evaluation.step));
}

std::optional<Goal> Goal::parse(const std::string &text, const std::vector<std::string> &metrics) {
  if (text.empty())
    return std::nullopt;
  if (!text.ends_with(":max") && !text.ends_with(":min"))
    failUsage("--save-best takes METRIC:max or METRIC:min, not ", quote(text));
  return Goal{findMetric("--save-best", text.substr(0, text.rfind(':')), metrics),
              text.ends_with(":max")};
}

bool Goal::prefers(const Record &candidate, const std::optional<Record> &best) const {
  double value = candidate.valueOf(metric);
  if (!best || std::isnan(value))
    return !std::isnan(value);
  return wantsMore ? value > best->valueOf(metric) : value < best->valueOf(metric);
}

} // namespace tinyc::run

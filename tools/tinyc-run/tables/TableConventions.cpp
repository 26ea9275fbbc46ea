#include "tools/tinyc-run/tables/TableConventions.h"

#include <algorithm>

namespace tinyc::run {
namespace {

Json toJson(const ColumnRule &rule) {
  Json object = Json::object();
  if (!rule.words.empty())
    object[rule.isLabel ? "labels" : "words"] = rule.words;
  if (rule.fill)
    std::visit([&](auto value) { object["fill"] = value; }, *rule.fill);
  return object;
}

ColumnRule ruleFrom(const Json &object) {
  ColumnRule rule;
  rule.isLabel = object.contains("labels");
  rule.words = object.value(rule.isLabel ? "labels" : "words", rule.words);
  checkJson(std::ranges::adjacent_find(rule.words, std::greater_equal()) == rule.words.end());
  if (!object.contains("fill"))
    return rule;
  const Json &fill = object["fill"];
  rule.fill = fill.is_number_integer() ? Number(fill.get<int64_t>()) : fill.get<double>();
  checkJson(rule.words.empty() || (fill.is_number_unsigned() && fill < rule.words.size()));
  return rule;
}

Scaling scalingFrom(const Json &object) {
  Scaling scaling{object.at("mean"), object.at("deviation")};
  checkJson(scaling.means.size() == scaling.deviations.size() &&
            std::ranges::all_of(scaling.deviations, [](double value) { return value > 0; }));
  return scaling;
}

Json::object_t byInput(const Json &object, const char *key) {
  return object.value(key, Json::object()).get_ref<const Json::object_t &>();
}

} // namespace

std::optional<int64_t> ColumnRule::numberOf(std::string_view word) const {
  auto found = std::lower_bound(words.begin(), words.end(), word);
  if (found == words.end() || *found != word)
    return std::nullopt;
  return found - words.begin();
}

int64_t widthOf(const ColumnRules &rules, const Input &input) {
  int64_t width = 0;
  for (const ColumnRule &rule : rules)
    width += rule.width(input);
  return width;
}

void TableConventions::write(Json &object) const {
  for (const auto &[input, names] : columns)
    object["columns"][input] = namesToJson(names);
  for (const auto &[input, list] : rules)
    std::ranges::transform(list, std::back_inserter(object["cells"][input]), toJson);
  for (const auto &[input, scaling] : scalings)
    object["standardize"][input] = {{"mean", scaling.means}, {"deviation", scaling.deviations}};
  settings.write(object);
}

TableConventions TableConventions::read(const Json &object) {
  TableConventions conventions;
  conventions.settings = TableSettings::read(object);
  for (const auto &[input, names] : byInput(object, "columns"))
    conventions.columns[input] = namesFrom(names);
  for (const auto &[input, list] : byInput(object, "cells"))
    for (const Json &rule : list.get_ref<const Json::array_t &>())
      conventions.rules[input].push_back(ruleFrom(rule));
  for (const auto &[input, scaling] : byInput(object, "standardize"))
    conventions.scalings[input] = scalingFrom(scaling);
  return conventions;
}

void TableConventions::forgetCells(const std::string &input) {
  rules.erase(input);
  scalings.erase(input);
}

void TableConventions::forgetLabelWords() {
  std::erase_if(rules, [](const auto &entry) {
    return std::ranges::any_of(entry.second, &ColumnRule::isLabel);
  });
}

void TableConventions::forgetIfUnfit(const Input &input) {
  int64_t width = input.elements();
  if (auto known = rules.find(input.name); known != rules.end())
    width = widthOf(known->second, input);
  else if (auto scaled = scalings.find(input.name); scaled != scalings.end())
    width = std::ssize(scaled->second.means);
  else if (auto named = columns.find(input.name); named != columns.end())
    width = std::ssize(named->second);
  if (width != input.elements()) {
    forgetCells(input.name);
    columns.erase(input.name);
  }
}

} // namespace tinyc::run

#pragma once

#include <nlohmann/json.hpp>

namespace tinyc::run {

/// Keeps keys in the order in which they were written.
using Json = nlohmann::ordered_json;

/// On one line, unless `indent` is given. Bytes that are not UTF-8 become U+FFFD.
std::string toText(const Json &value, int indent = -1);

/// A discarded value, if the text is not JSON. What is nested very deeply is left out.
Json parseJson(std::string_view text);

/// For stored JSON whose types are right and whose values may not be. Throws a `Json::exception`.
void checkJson(bool isValid);

/// With U+FFFD in place of any bytes that are not UTF-8.
std::string asUtf8(std::string_view text);
inline bool isUtf8(std::string_view text) { return asUtf8(text) == text; }

/// A name that is not UTF-8 becomes a list of bytes, since a string would come back changed.
Json namesToJson(const std::vector<std::string> &names);
std::vector<std::string> namesFrom(const Json &list);

/// A measurement, to the five digits that are worth printing.
double rounded(double measurement);

} // namespace tinyc::run

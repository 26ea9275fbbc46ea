// clang-tidy must object to this file. If it does not, the plugin hides more than it should.

#include <string>

std::string twice(std::string text) {
  std::string moved = std::move(text);
  return moved + text;
}

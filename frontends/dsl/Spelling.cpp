#include "frontends/dsl/Spelling.h"

#include "llvm/ADT/StringExtras.h"

namespace tinyc::dsl {
namespace {

using llvm::StringRef;

constexpr size_t maxQuoted = 100;

/// The name that the fewest edits make of `unknown`, if they are few.
StringRef findMisspelt(StringRef unknown, llvm::ArrayRef<StringRef> known) {
  // Two swapped letters are two edits.
  unsigned allowed = unknown.size() < 4 ? 1 : std::clamp<unsigned>(unknown.size() / 3, 2, 4);
  std::pair<unsigned, StringRef> nearest = {allowed + 1, ""};
  for (StringRef name : known) {
    unsigned edits = unknown.edit_distance_insensitive(name, /*AllowReplacements=*/true, allowed);
    if (edits <= std::min(unknown.size(), name.size()) / 2)
      nearest = std::min(nearest, {edits, name});
  }
  return nearest.second;
}

/// The only name that starts with `unknown`, if there is just one.
StringRef findAbbreviated(StringRef unknown, llvm::ArrayRef<StringRef> known) {
  auto completes = [&](StringRef name) { return name.starts_with_insensitive(unknown); };
  bool isClear = unknown.size() >= 3 && llvm::count_if(known, completes) == 1;
  return isClear ? *llvm::find_if(known, completes) : "";
}

} // namespace

bool isCIdentifier(StringRef text) {
  return !text.empty() && !llvm::isDigit(text[0]) &&
         llvm::all_of(text, [](char c) { return llvm::isAlnum(c) || c == '_'; });
}

bool isNameless(StringRef path) { return path.starts_with("#") || path.contains(".#"); }

size_t characterStart(StringRef text, size_t offset) {
  for (int i = 0; i < 3 && offset > 0 && offset < text.size() && (text[offset] & 0xC0) == 0x80; ++i)
    --offset;
  return offset;
}

std::string shorten(StringRef text, size_t maxBytes) {
  if (text.size() <= maxBytes)
    return text.str();
  return (text.take_front(characterStart(text, maxBytes / 2)) + "..." +
          text.drop_front(characterStart(text, text.size() - maxBytes / 2)))
      .str();
}

std::string quote(StringRef text) { return "'" + shorten(text, maxQuoted) + "'"; }

std::string listAlternatives(llvm::ArrayRef<std::string> items) {
  if (items.size() < 2)
    return llvm::join(items, "");
  return llvm::join(items.drop_back(), ", ") + " or " + items.back();
}

std::string suggest(StringRef unknown, llvm::ArrayRef<StringRef> known, size_t listed) {
  constexpr size_t maxListed = 12, maxCompared = 10'000;
  // An edit distance takes the product of two lengths.
  llvm::ArrayRef compared = known.take_front(unknown.size() <= maxQuoted ? maxCompared : 0);
  for (auto find : {findMisspelt, findAbbreviated})
    if (StringRef meant = find(unknown, compared); !meant.empty())
      return "; did you mean " + quote(meant) + "?";
  known = known.take_front(listed);
  if (known.empty() || known.size() > maxListed)
    return "";
  return "; expected " + listAlternatives(llvm::to_vector(llvm::map_range(known, quote)));
}

} // namespace tinyc::dsl

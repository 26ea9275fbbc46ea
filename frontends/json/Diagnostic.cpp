#include "frontends/json/Diagnostic.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/ConvertUTF.h"
#include "llvm/Support/Unicode.h"

namespace tinyc::json {
namespace {

constexpr size_t maxQuoted = 100, maxFileName = 200, maxMessage = 700, maxNote = 200;
constexpr size_t maxNotes = 6, excerptBytes = 120;

/// The start of the character that holds the byte at `offset`.
size_t characterStart(llvm::StringRef text, size_t offset) {
  for (int i = 0; i < 3 && offset > 0 && offset < text.size() && (text[offset] & 0xC0) == 0x80; ++i)
    --offset;
  return offset;
}

/// `text` with everything escaped that a terminal would act on or could not show.
std::string printable(llvm::StringRef text) {
  namespace unicode = llvm::sys::unicode;
  std::string result;
  while (!text.empty()) {
    const llvm::UTF8 *cursor = text.bytes_begin();
    llvm::UTF32 code = 0;
    bool valid = llvm::convertUTF8Sequence(&cursor, text.bytes_end(), &code,
                                           llvm::strictConversion) == llvm::conversionOK;
    llvm::StringRef character = text.take_front(valid ? cursor - text.bytes_begin() : 1);
    if (valid && unicode::isPrintable(int(code)) && !unicode::isFormatting(int(code)))
      result += character;
    else if (character == "\t")
      result += ' ';
    else if (character.size() == 1)
      result += "\\x" + llvm::toHex(character);
    else
      result += "\\u" + llvm::utohexstr(code, /*LowerCase=*/false, /*Width=*/4);
    text = text.drop_front(character.size());
  }
  return result;
}

void printLine(llvm::raw_ostream &out, const Location &location, llvm::StringRef severity,
               llvm::StringRef text, size_t maxBytes) {
  out << shorten(printable(location.file), maxFileName);
  if (location.position.line)
    out << ':' << location.position.line << ':' << location.position.column;
  out << ": " << severity << ": " << shorten(printable(text), maxBytes) << '\n';
}

} // namespace

Location::Location(const Source &source, LineAndColumn position)
    : file(source.name()), position(position) {
  llvm::StringRef line = source.line(position.line);
  if (line.empty() || position.column == 0)
    return;
  size_t at = characterStart(line, std::min<size_t>(position.column - 1, line.size()));
  size_t wanted = std::min(at + excerptBytes / 2, line.size());
  size_t begin = characterStart(line, wanted - std::min(wanted, excerptBytes));
  size_t end = characterStart(line, std::min(begin + excerptBytes, line.size()));
  excerpt = (begin > 0 ? "..." : "") + printable(line.slice(begin, at));
  caret = std::max(llvm::sys::unicode::columnWidthUTF8(excerpt), 0);
  excerpt += printable(line.slice(at, end)) + (end < line.size() ? "..." : "");
}

Diagnostic &Diagnostic::about(llvm::StringRef subject) & {
  if (!subject.empty())
    message = compose(subject, ": ", message);
  return *this;
}

Diagnostic &Diagnostic::note(Location where, std::string text) & {
  notes.emplace_back(std::move(where), std::move(text));
  return *this;
}

void Diagnostic::print(llvm::raw_ostream &out, llvm::StringRef severity) const {
  printLine(out, location, severity, message, maxMessage);
  if (!location.excerpt.empty()) {
    std::string number = compose("  ", location.position.line);
    out << number << " | " << location.excerpt << '\n';
    out.indent(number.size()) << " | ";
    out.indent(location.caret) << "^\n";
  }
  for (auto [i, note] : llvm::enumerate(notes)) {
    if (i < maxNotes / 2 || i + maxNotes / 2 >= notes.size())
      printLine(out, note.first, "note", note.second, maxNote);
    else if (i == maxNotes / 2)
      out << "  (" << notes.size() - maxNotes << " more)\n";
  }
}

std::string shorten(llvm::StringRef text, size_t maxBytes) {
  if (text.size() <= maxBytes)
    return text.str();
  return compose(text.take_front(characterStart(text, maxBytes / 2)), "...",
                 text.drop_front(characterStart(text, text.size() - maxBytes / 2)));
}

std::string quote(llvm::StringRef text) { return "'" + shorten(text, maxQuoted) + "'"; }

std::string listAlternatives(llvm::ArrayRef<std::string> items) {
  if (items.size() < 2)
    return llvm::join(items, "");
  return llvm::join(items.drop_back(), ", ") + " or " + items.back();
}

std::string suggest(llvm::StringRef unknown, llvm::ArrayRef<llvm::StringRef> known, size_t listed) {
  constexpr size_t maxListed = 12, maxCompared = 10'000;
  // Two swapped letters are two edits.
  unsigned allowed = unknown.size() < 4 ? 1 : std::clamp<unsigned>(unknown.size() / 3, 2, 4);
  llvm::StringRef nearest;
  unsigned least = allowed + 1;
  for (llvm::StringRef name : known.take_front(unknown.size() <= maxQuoted ? maxCompared : 0)) {
    unsigned distance =
        unknown.edit_distance_insensitive(name, /*AllowReplacements=*/true, allowed);
    if (distance < unknown.size() && std::pair(distance, name) < std::pair(least, nearest))
      std::tie(least, nearest) = std::pair(distance, name);
  }
  if (!nearest.empty())
    return "; did you mean " + quote(nearest) + "?";
  known = known.take_front(listed);
  if (known.empty() || known.size() > maxListed)
    return "";
  return "; expected " + listAlternatives(llvm::to_vector(llvm::map_range(known, quote)));
}

} // namespace tinyc::json

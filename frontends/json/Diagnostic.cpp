#include "frontends/json/Diagnostic.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/ConvertUTF.h"
#include "llvm/Support/Unicode.h"

namespace tinyc::json {
namespace {

using dsl::characterStart;

constexpr size_t maxFileName = 200, maxMessage = 700, maxNote = 200;
constexpr size_t maxNotes = 6, excerptBytes = 120;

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
  for (const auto &[where, text] : parts)
    printLine(out, where, "note", text, maxMessage);
  for (auto [i, note] : llvm::enumerate(notes)) {
    if (i < maxNotes / 2 || i + maxNotes / 2 >= notes.size())
      printLine(out, note.first, "note", note.second, maxNote);
    else if (i == maxNotes / 2)
      out << "  (" << notes.size() - maxNotes << " more)\n";
  }
}

} // namespace tinyc::json

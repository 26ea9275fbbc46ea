#include "frontends/json/Source.h"

#include "frontends/json/Diagnostic.h"

#include "llvm/ADT/ScopeExit.h"
#include "llvm/Support/ConvertUTF.h"
#include "llvm/Support/FileSystem.h"

namespace tinyc::json {

Source::Source(std::string name, llvm::StringRef bytes) : sourceName(std::move(name)) {
  llvm::ArrayRef<char> raw(bytes.data(), bytes.size());
  if (!llvm::hasUTF16ByteOrderMark(raw) || !llvm::convertUTF16ToUTF8String(raw, contents)) {
    bytes.consume_front("\xEF\xBB\xBF");
    contents = bytes;
  }
  for (size_t i = 0; i < contents.size(); ++i)
    if (contents[i] == '\n' || (contents[i] == '\r' && contents[i + 1] != '\n'))
      lineStarts.push_back(i + 1);
}

Source Source::read(const std::string &path, int64_t maxBytes) {
  namespace fs = llvm::sys::fs;
  auto unreadable = [&](llvm::Error error) {
    return Diagnostic(Location(path), "cannot read the file: " + llvm::toString(std::move(error)));
  };
  llvm::Expected<fs::file_t> file = fs::openNativeFileForRead(path);
  if (!file)
    throw unreadable(file.takeError());
  llvm::scope_exit close([&] { std::ignore = fs::closeFile(*file); });

  // In pieces, since a pipe does not tell its size.
  std::string bytes;
  std::vector<char> piece(1 << 16);
  while (std::ssize(bytes) <= maxBytes) {
    llvm::Expected<size_t> count = fs::readNativeFile(*file, piece);
    if (!count)
      throw unreadable(count.takeError());
    if (*count == 0)
      return {path, bytes};
    bytes.append(piece.data(), *count);
  }
  throw Diagnostic(Location(path),
                   compose("the file is over the limit of ", maxBytes >> 20, " MiB"));
}

LineAndColumn Source::positionOf(size_t offset) const {
  auto next = llvm::upper_bound(lineStarts, offset);
  return {unsigned(next - lineStarts.begin()), unsigned(offset - next[-1] + 1)};
}

llvm::StringRef Source::line(unsigned number) const {
  if (number == 0 || number > lineStarts.size())
    return {};
  size_t end = number < lineStarts.size() ? lineStarts[number] : contents.size();
  return text().slice(lineStarts[number - 1], end).rtrim("\r\n");
}

} // namespace tinyc::json

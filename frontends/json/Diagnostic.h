#pragma once

#include "frontends/dsl/Spelling.h"
#include "frontends/json/Source.h"

#include "llvm/Support/raw_ostream.h"

#include <exception>

namespace tinyc::json {

using dsl::listAlternatives, dsl::quote, dsl::shorten, dsl::suggest;

/// Where a message points. Unlike a `Place`, it can outlive its source.
struct Location {
  explicit Location(std::string file, LineAndColumn position = {})
      : file(std::move(file)), position(position) {}
  Location(const Source &source, LineAndColumn position);
  Location(Place place) : Location(*place.source, place.source->positionOf(place.offset)) {}

  std::string file;
  /// Zero for the file as a whole.
  LineAndColumn position;
  /// The printable text around the position, and the screen column of the position in it.
  std::string excerpt;
  unsigned caret = 0;
};

/// An error in a model, with notes on how the reader came to it.
class Diagnostic : public std::exception {
public:
  Diagnostic(Location location, std::string message)
      : location(std::move(location)), message(std::move(message)) {}

  /// Puts what the message is about, such as a node, in front of it.
  Diagnostic &about(llvm::StringRef subject) &;
  Diagnostic about(llvm::StringRef subject) && { return std::move(about(subject)); }
  Diagnostic &note(Location where, std::string text) &;
  Diagnostic note(Location where, std::string text) && {
    return std::move(note(std::move(where), std::move(text)));
  }

  /// Adds one of the parts that the message counts. Unlike notes, all of them are printed.
  void list(Location where, std::string text) {
    parts.emplace_back(std::move(where), std::move(text));
  }

  /// Prints a few lines of bounded length, whatever the file holds.
  void print(llvm::raw_ostream &out, llvm::StringRef severity = "error") const;
  const char *what() const noexcept override { return message.c_str(); }

private:
  Location location;
  std::string message;
  std::vector<std::pair<Location, std::string>> parts, notes;
};

template <typename... Parts>
std::string compose(const Parts &...parts) {
  std::string text;
  llvm::raw_string_ostream out(text);
  (out << ... << parts);
  return text;
}

template <typename... Parts>
[[noreturn]] void fail(Place place, const Parts &...parts) {
  throw Diagnostic(place, compose(parts...));
}

} // namespace tinyc::json

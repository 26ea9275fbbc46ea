// How both front ends treat a user's names: which are valid, and how messages show them.

#pragma once

#include "llvm/ADT/ArrayRef.h"
#include "llvm/ADT/StringRef.h"

#include <string>

namespace tinyc::dsl {

bool isCIdentifier(llvm::StringRef text);

/// Whether a node's full path holds a "#position", which stands in for a name that it lacks.
bool isNameless(llvm::StringRef path);

/// The start of the UTF-8 character that holds the byte at `offset`.
size_t characterStart(llvm::StringRef text, size_t offset);

/// `text` without its middle, if it has more than `maxBytes`.
std::string shorten(llvm::StringRef text, size_t maxBytes);

/// A user's text in a message.
std::string quote(llvm::StringRef text);

/// "a, b or c".
std::string listAlternatives(llvm::ArrayRef<std::string> items);

/// The end of a message about an unknown name: the nearest of `known`, or else the first `listed`
/// of them if they are few, or nothing.
std::string suggest(llvm::StringRef unknown, llvm::ArrayRef<llvm::StringRef> known,
                    size_t listed = SIZE_MAX);

} // namespace tinyc::dsl

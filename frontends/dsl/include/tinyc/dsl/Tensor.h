// Tensors, and the small types that every op takes.

#pragma once

#include <concepts>
#include <cstdint>
#include <initializer_list>
#include <source_location>
#include <stdexcept>
#include <string>
#include <utility>
#include <variant>
#include <vector>

namespace tinyc {

namespace dsl {
class Trace;
} // namespace dsl

/// Where in the user's source something was written.
struct Place {
  Place(std::source_location here = std::source_location::current())
      : file(here.file_name()), line(here.line()), column(here.column()) {}
  Place(std::string file, unsigned line, unsigned column)
      : file(std::move(file)), line(line), column(column) {}

  std::string file;
  unsigned line, column;
};

/// A fault in a model. `what()` is "file:line:column: error: 'node': cause", then any notes.
class Error : public std::runtime_error {
public:
  struct Note {
    Place place;
    std::string text;
  };

  Error(const std::string &text, Place place, std::string cause, std::vector<Note> notes = {})
      : std::runtime_error(text), place(std::move(place)), cause(std::move(cause)),
        notes(std::move(notes)) {}

  Place place;
  std::string cause;
  /// Where the cause has several parts, such as the ops that cannot be imported, one for each.
  std::vector<Note> notes;
};

/// In the order in which they promote.
enum class DType : uint8_t { Bool, U8, I32, I64, F32 };

using Shape = std::vector<int64_t>;

enum class PadMode : uint8_t { Constant, Reflect, Replicate, Circular };

/// A value in the graph that is being built. It holds no data, is cheap to copy, and can be used
/// only until the model's function returns.
class [[nodiscard]] Tensor {
public:
  Tensor() = default;

  bool defined() const { return value != nullptr; }
  Shape shape() const;
  /// A negative `dim` counts from the end.
  int64_t size(int64_t dim, const Place &place = std::source_location::current()) const;
  int64_t dim() const;
  int64_t numel() const;
  DType dtype() const;

private:
  friend class dsl::Trace;
  Tensor(const void *value, uint64_t trace) : value(value), trace(trace) {}

  const void *value = nullptr;
  uint64_t trace = 0;
};

/// A number that remembers its kind, as Python's do: 2 is an integer and 2.0 is not.
struct Number {
  template <std::integral T>
  Number(T whole) : value(std::conditional_t<std::same_as<T, bool>, bool, int64_t>(whole)) {}
  Number(std::floating_point auto real) : value(static_cast<double>(real)) {}

  template <typename T>
  T as() const {
    return std::visit([](auto held) { return static_cast<T>(held); }, value);
  }

  std::variant<bool, int64_t, double> value;
};

/// What ops take: a tensor or a number. It also notes the caller's line, for errors.
struct Operand {
  Operand(Tensor tensor, std::source_location where = std::source_location::current())
      : value(tensor), where(where) {}
  template <std::convertible_to<Number> T>
  Operand(T number, std::source_location where = std::source_location::current())
      : value(Number(number)), where(where) {}

  std::variant<Tensor, Number> value;
  std::source_location where;
};

/// One integer or a list of them.
struct Ints {
  Ints() = default;
  Ints(int64_t one) : values{one} {}
  Ints(std::initializer_list<int64_t> several) : values(several) {}
  Ints(std::vector<int64_t> several) : values(std::move(several)) {}
  /// These would turn into integers unnoticed.
  Ints(std::floating_point auto) = delete;
  Ints(std::same_as<bool> auto) = delete;

  std::vector<int64_t> values;
};

} // namespace tinyc

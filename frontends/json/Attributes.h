// Reading the arguments of DSL functions from JSON objects. An attribute is declared once, and
// its C++ type says what the file may hold.

#pragma once

#include "frontends/json/Type.h"

#include "tinyc/dsl/Layers.h"
#include "tinyc/dsl/Model.h"
#include "tinyc/dsl/Ops.h"

namespace tinyc::json {

/// How a `T` is written. `decode` takes a value that has been checked against `type`.
template <typename T>
struct Notation {
  static Type type();
  static T decode(const Value &value);
};

template <typename T>
struct Notation<std::optional<T>> {
  static Type type() { return Notation<T>::type().orNull(); }
  static std::optional<T> decode(const Value &value) {
    return value.isNull() ? std::nullopt : std::optional(Notation<T>::decode(value));
  }
};

using IntegerPair = std::array<int64_t, 2>;
using NumberPair = std::array<double, 2>;
using NumberTriple = std::array<double, 3>;

#define TINYC_DECLARE_NOTATION(T)                                                                  \
  template <>                                                                                      \
  Type Notation<T>::type();                                                                        \
  template <>                                                                                      \
  T Notation<T>::decode(const Value &value);

TINYC_DECLARE_NOTATION(bool)
TINYC_DECLARE_NOTATION(int64_t)
TINYC_DECLARE_NOTATION(double)
TINYC_DECLARE_NOTATION(Number)
TINYC_DECLARE_NOTATION(Shape)
TINYC_DECLARE_NOTATION(Ints)
TINYC_DECLARE_NOTATION(Padding)
TINYC_DECLARE_NOTATION(IntegerPair)
TINYC_DECLARE_NOTATION(NumberPair)
TINYC_DECLARE_NOTATION(std::string)
TINYC_DECLARE_NOTATION(std::vector<std::string>)
TINYC_DECLARE_NOTATION(DType)
TINYC_DECLARE_NOTATION(Approximate)
TINYC_DECLARE_NOTATION(PadMode)
TINYC_DECLARE_NOTATION(UpsampleMode)
TINYC_DECLARE_NOTATION(Reduction)
TINYC_DECLARE_NOTATION(Sampler)
TINYC_DECLARE_NOTATION(NumberTriple)
TINYC_DECLARE_NOTATION(std::vector<double>)
TINYC_DECLARE_NOTATION(Rounding)
TINYC_DECLARE_NOTATION(ScatterReduction)
TINYC_DECLARE_NOTATION(Interpolation)
TINYC_DECLARE_NOTATION(GridPadding)
TINYC_DECLARE_NOTATION(Nonlinearity)
TINYC_DECLARE_NOTATION(MuonRate)
TINYC_DECLARE_NOTATION(BufferOptions)
TINYC_DECLARE_NOTATION(Init)
TINYC_DECLARE_NOTATION(ParameterOptions)
#undef TINYC_DECLARE_NOTATION

template <typename T>
T decode(const Value &value) {
  return Notation<T>::decode(value);
}

/// Makes a `T` of some members of a checked object.
template <typename T>
struct Argument {
  std::vector<Field> fields;
  std::function<T(const Value &object)> read;
};

template <typename T>
Argument<T> required(llvm::StringRef name) {
  return {{{name, Notation<T>::type(), /*isRequired=*/true}},
          [name](const Value &object) { return decode<T>(object[name]); }};
}

template <typename T>
Argument<T> defaulted(llvm::StringRef name, const T &fallback) {
  return {{{name, Notation<T>::type()}}, [name, fallback](const Value &object) {
            return object.find(name) ? decode<T>(object[name]) : fallback;
          }};
}

/// The same as `defaulted`, where PyTorch takes `None` for the default.
template <typename T>
Argument<T> nullable(llvm::StringRef name, const T &fallback) {
  return {{{name, Notation<T>::type().orNull()}}, [name, fallback](const Value &object) {
            return decode<std::optional<T>>(object[name]).value_or(fallback);
          }};
}

enum class Presence { Optional, Required, Nullable };

/// One member of a struct of options. Where it is absent or null, the struct's default holds.
template <typename Options>
struct Option {
  template <typename T>
  Option(llvm::StringRef name, T Options::*member, Presence presence = Presence::Optional)
      : field{name,
              presence == Presence::Nullable ? Notation<T>::type().orNull() : Notation<T>::type(),
              presence == Presence::Required},
        set([member](Options &options, const Value &value) {
          options.*member = decode<T>(value);
        }) {}

  Field field;
  std::function<void(Options &, const Value &)> set;
};

template <typename Options>
Argument<Options> options(const std::vector<Option<Options>> &members) {
  Argument<Options> argument;
  for (const Option<Options> &member : members)
    argument.fields.push_back(member.field);
  argument.read = [members](const Value &object) {
    Options result;
    for (const Option<Options> &member : members)
      if (const Value &value = object[member.field.name]; !value.isNull())
        member.set(result, value);
    return result;
  };
  return argument;
}

/// The forms of a `T`, which an object chooses between with its "type".
template <typename T>
class Choice {
public:
  /// The case `tag` is `make(arguments...)`.
  template <typename Make, typename... Ts>
  void add(llvm::StringRef tag, Make make, Argument<Ts>... arguments) {
    std::vector<Field> fields;
    (llvm::append_range(fields, arguments.fields), ...);
    type.addCase(tag, std::move(fields));
    cases.push_back(
        [=]([[maybe_unused]] const Value &object) -> T { return make(arguments.read(object)...); });
  }

  T read(const Value &object) const {
    return cases[llvm::find(type.words, object["type"].text()) - type.words.begin()](object);
  }

  Type type = Type::Kind::Tagged;

private:
  std::vector<std::function<T(const Value &)>> cases;
};

/// A number or a Boolean with its kind as it was written: 2 is an integer and 2.0 is not.
Number toNumber(const Value &value);

/// The same place, for the DSL.
tinyc::Place toDsl(Place place);

} // namespace tinyc::json

#include "frontends/json/Attributes.h"

namespace tinyc::json {
namespace {

using Kind = Type::Kind;

template <typename T>
std::vector<T> decodeItems(const Value &value) {
  std::vector<T> items;
  for (const Value &item : value.items())
    items.push_back(decode<T>(item));
  return items;
}

/// For an enumeration whose type lists its words in order.
template <typename Enum>
Enum decodeWord(const Value &value) {
  static const std::vector<llvm::StringRef> words = Notation<Enum>::type().words;
  return Enum(llvm::find(words, value.text()) - words.begin());
}

const Choice<Init> &inits() {
  static const Choice<Init> choice = [] {
    constexpr auto Required = Presence::Required;
    Choice<Init> result;
    std::identity same;
    result.add(
        "normal", same,
        options<Normal>(
            {{"mean", &Normal::mean}, {"std", &Normal::std}, {"truncated", &Normal::truncated}}));
    result.add(
        "uniform", same,
        options<Uniform>({{"low", &Uniform::low, Required}, {"high", &Uniform::high, Required}}));
    result.add("he_normal", same, options<HeNormal>({{"truncated", &HeNormal::truncated}}));
    result.add("xavier_uniform", [] { return XavierUniform(); });
    result.add("whitening", same, options<Whitening>({{"eps", &Whitening::eps}}));
    return result;
  }();
  return choice;
}

const Argument<ParameterOptions> &parameterOptions() {
  static const auto argument = options<ParameterOptions>(
      {{"init", &ParameterOptions::init}, {"trainable", &ParameterOptions::trainable}});
  return argument;
}

const Argument<BufferOptions> &bufferOptions() {
  static const auto argument =
      options<BufferOptions>({{"init", &BufferOptions::init}, {"dtype", &BufferOptions::dtype}});
  return argument;
}

} // namespace

#define TINYC_NOTATION(T, written, decoded)                                                        \
  template <>                                                                                      \
  Type Notation<T>::type() {                                                                       \
    return written;                                                                                \
  }                                                                                                \
  template <>                                                                                      \
  T Notation<T>::decode(const Value &value) {                                                      \
    return decoded;                                                                                \
  }
#define TINYC_WORDS(Enum, ...)                                                                     \
  TINYC_NOTATION(Enum, Type::word({__VA_ARGS__}), decodeWord<Enum>(value))

TINYC_NOTATION(bool, Kind::Boolean, value.truth())
TINYC_NOTATION(int64_t, Kind::Integer, value.integer())
TINYC_NOTATION(double, Kind::Number, value.number())
TINYC_NOTATION(Number, Kind::Number, value.isWhole() ? Number(value.integer()) : toNumber(value))
TINYC_NOTATION(Shape, Type::oneOrList(Kind::Integer).named("integers"), decodeItems<int64_t>(value))
TINYC_NOTATION(Ints, Notation<Shape>::type(), decodeItems<int64_t>(value))
TINYC_NOTATION(Padding, Type::either({Notation<Shape>::type(), Type::word({"same", "valid"})}),
               !value.isString()        ? Padding(Ints(decodeItems<int64_t>(value)))
               : value.text() == "same" ? Padding::same()
                                        : Padding(0))
TINYC_NOTATION(IntegerPair, Type::list(Kind::Integer, 2, 2),
               (IntegerPair{value.items()[0].integer(), value.items()[1].integer()}))
TINYC_NOTATION(NumberPair, Type::list(Kind::Number, 2, 2),
               (NumberPair{value.items()[0].number(), value.items()[1].number()}))
TINYC_NOTATION(NumberTriple, Type::list(Kind::Number, 3, 3),
               (NumberTriple{value.items()[0].number(), value.items()[1].number(),
                             value.items()[2].number()}))
TINYC_NOTATION(std::vector<double>, Type::oneOrList(Kind::Number), decodeItems<double>(value))
TINYC_NOTATION(std::string, Kind::String, value.text().str())
TINYC_NOTATION(std::vector<std::string>, Type::oneOrList(Kind::String),
               decodeItems<std::string>(value))
TINYC_NOTATION(Init, Type::either({Kind::Number, inits().type}).named("init"),
               value.isNumber() ? Init(value.number()) : inits().read(value))
TINYC_NOTATION(ParameterOptions, Type::record(parameterOptions().fields),
               parameterOptions().read(value))
TINYC_NOTATION(BufferOptions, Type::record(bufferOptions().fields), bufferOptions().read(value))

TINYC_WORDS(DType, "bool", "u8", "i32", "i64", "f32")
TINYC_WORDS(Approximate, "none", "tanh")
TINYC_WORDS(PadMode, "constant", "reflect", "replicate", "circular")
TINYC_WORDS(UpsampleMode, "nearest", "bilinear")
TINYC_WORDS(Interpolation, "nearest", "nearest-exact", "linear", "bilinear", "trilinear", "bicubic",
            "area")
TINYC_WORDS(GridPadding, "zeros", "border", "reflection")
TINYC_WORDS(Rounding, "trunc", "floor")
TINYC_WORDS(ScatterReduction, "sum", "prod", "mean", "amax", "amin")
TINYC_WORDS(Nonlinearity, "tanh", "relu")
TINYC_WORDS(MuonRate, "original", "match_rms_adamw")
TINYC_WORDS(Reduction, "mean", "sum", "none")
TINYC_WORDS(Sampler, "shuffle", "sequential", "random")

Number toNumber(const Value &value) {
  if (value.isBool())
    return value.truth();
  return value.kind() == Value::Kind::Integer ? Number(value.integer()) : Number(value.number());
}

tinyc::Place toDsl(Place place) {
  LineAndColumn position = place.source->positionOf(place.offset);
  return {place.source->name(), position.line, position.column};
}

} // namespace tinyc::json

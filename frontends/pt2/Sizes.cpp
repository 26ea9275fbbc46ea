#include "frontends/pt2/Sizes.h"

#include "llvm/ADT/StringExtras.h"

#include <cmath>

namespace tinyc::pt2 {
namespace {

/// An expression that is not in the part of SymPy or Python that is known here.
struct Unreadable : Refusal {
  using Refusal::Refusal;
};

using Arguments = ArrayRef<double>;

struct Function {
  StringRef name, infix;
  /// A higher one binds more tightly.
  int precedence;
  double (*apply)(double, double);
};

double floorDivide(double a, double b) { return std::floor(a / b); }
double modulo(double a, double b) { return a - b * floorDivide(a, b); }

/// Each folds its arguments from the left. Longer operators come before those that they start with.
const Function functions[] = {
    {"Or", "or ", 1, [](double a, double b) -> double { return a != 0 || b != 0; }},
    {"And", "and ", 2, [](double a, double b) -> double { return a != 0 && b != 0; }},
    {"Equality", "==", 3, [](double a, double b) -> double { return a == b; }},
    {"Unequality", "!=", 3, [](double a, double b) -> double { return a != b; }},
    {"LessThan", "<=", 3, [](double a, double b) -> double { return a <= b; }},
    {"GreaterThan", ">=", 3, [](double a, double b) -> double { return a >= b; }},
    {"StrictLessThan", "<", 3, [](double a, double b) -> double { return a < b; }},
    {"StrictGreaterThan", ">", 3, [](double a, double b) -> double { return a > b; }},
    {"Add", "+", 4, [](double a, double b) { return a + b; }},
    {"", "-", 4, [](double a, double b) { return a - b; }},
    {"Pow FloatPow PowByNatural", "**", 6, [](double a, double b) { return std::pow(a, b); }},
    {"Mul", "*", 5, [](double a, double b) { return a * b; }},
    {"FloorDiv CleanDiv", "//", 5, floorDivide},
    {"Rational IntTrueDiv FloatTrueDiv", "/", 5, [](double a, double b) { return a / b; }},
    {"Mod PythonMod", "%", 5, modulo},
    {"Max max", "", 0, [](double a, double b) { return std::max(a, b); }},
    {"Min min", "", 0, [](double a, double b) { return std::min(a, b); }}};

std::optional<double> applyNamed(StringRef name, Arguments arguments) {
  for (const Function &function : functions)
    if (llvm::is_contained(llvm::split(function.name, ' '), name))
      return std::accumulate(arguments.begin() + 1, arguments.end(), arguments[0], function.apply);
  const double x = arguments[0];
  return llvm::StringSwitch<std::optional<double>>(name)
      .Cases({"Integer", "Float", "ToFloat", "Identity", "float"}, x)
      .Cases({"floor", "FloorToInt", "math.floor"}, std::floor(x))
      .Cases({"ceiling", "CeilToInt", "math.ceil"}, std::ceil(x))
      .Cases({"TruncToInt", "TruncToFloat", "math.trunc", "int"}, std::trunc(x))
      .Case("RoundToInt", std::nearbyint(x))
      .Cases({"Abs", "abs"}, std::abs(x))
      .Cases({"OpaqueUnaryFn_sqrt", "math.sqrt"}, std::sqrt(x))
      .Cases({"Not", "not"}, x == 0)
      .Default(std::nullopt);
}

/// The names in "Symbol('s0', …)".
std::vector<std::string> symbolsIn(StringRef expression) {
  std::vector<std::string> names;
  while (!(expression = expression.split("Symbol('").second).empty())
    names.push_back(expression.split('\'').first.str());
  return names;
}

} // namespace

/// Evaluates as it reads. Sizes stay far below 2^53, so doubles are exact.
class Sizes::Parser {
public:
  Parser(const Sizes &sizes, StringRef text) : sizes(sizes), whole(text), rest(text) {}

  double run() {
    const double value = readInfix(1);
    expect(rest.empty());
    return value;
  }

private:
  void expect(bool condition) const {
    if (!condition)
      throw Unreadable(compose("tinyc cannot work out the size ", quote(whole)));
  }

  bool take(StringRef token) {
    rest = rest.ltrim();
    return rest.consume_front(token);
  }

  StringRef takeUntil(StringRef end) {
    const StringRef before = rest.take_front(rest.find(end));
    rest = rest.drop_front(before.size());
    expect(take(end));
    return before;
  }

  double readInfix(int least) {
    constexpr int deepest = 100;
    expect(++depth <= deepest);
    double value = readOperand();
    for (const Function *next = functions; next != std::end(functions);)
      if (next->precedence >= least && take(next->infix)) {
        value = next->apply(value, readInfix(next->precedence + 1));
        next = functions;
      } else {
        ++next;
      }
    --depth;
    return value;
  }

  double readOperand() {
    if (take("-"))
      return -readInfix(6);
    if (take("(")) {
      const double value = readInfix(1);
      expect(take(")"));
      return value;
    }
    if (take("L["))
      return readInputSize();
    if (take("Symbol('"))
      return readSymbol();
    double number = 0;
    if (take("'")) {
      expect(!takeUntil("'").getAsDouble(number));
      return number;
    }
    const StringRef word =
        rest.take_while([](char c) { return llvm::isAlnum(c) || c == '_' || c == '.'; });
    rest = rest.drop_front(word.size());
    if (word.equals_insensitive("true") || word.equals_insensitive("false"))
      return word.size() == 4;
    expect(!word.empty());
    return word.getAsDouble(number) ? readCall(word) : number;
  }

  double readCall(StringRef name) {
    expect(take("("));
    std::vector<double> arguments = {readInfix(1)};
    while (!take(")")) {
      if (take(", precision=")) {
        readInfix(1);
        continue;
      }
      expect(take(","));
      arguments.push_back(readInfix(1));
    }
    const std::optional<double> value = applyNamed(name, arguments);
    expect(value.has_value());
    return value.value_or(0);
  }

  double readSymbol() {
    const auto found = sizes.symbols.find(takeUntil("'"));
    takeUntil(")");
    require(found != sizes.symbols.end(),
            "a size or a number depends on the data, and tinyc compiles fixed shapes");
    return static_cast<double>(found->second);
  }

  /// `L['batch']['ids'].size()[1]` is about the input "batch_ids".
  double readInputSize() {
    std::string name = takeUntil("]").trim('\'').lower();
    while (take("["))
      name += '_' + takeUntil("]").trim('\'').lower();
    const auto found = sizes.inputs.find(name);
    size_t axis = 0;
    expect(found != sizes.inputs.end() && take(".size()[") &&
           !takeUntil("]").getAsInteger(10, axis) && axis < found->second.size());
    return static_cast<double>(found->second[axis]);
  }

  const Sizes &sizes;
  StringRef whole, rest;
  int depth = 0;
};

Sizes::Sizes(const Program &program, ArrayRef<Shape> shapes) {
  require(shapes.size() == program.inputs.size(), "the program takes ", program.inputs.size(),
          " tensors (", llvm::join(program.inputs, ", "), "), not ", shapes.size());
  for (auto [name, shape] : llvm::zip(program.inputs, shapes)) {
    inputs[name] = shape;
    const std::vector<Symbolic> &sizes = program.graph.tensors.at(name).sizes;
    for (auto [size, actual] : llvm::zip(sizes, shape))
      bind(size, actual);
    if (!sizes.empty())
      llvm::append_range(batchSymbols, symbolsIn(sizes[0].expression));
  }
  for (auto [name, shape] : llvm::zip(program.inputs, shapes)) {
    const std::vector<Symbolic> &sizes = program.graph.tensors.at(name).sizes;
    require(sizes.size() == shape.size(), "the input ", quote(name), " needs ", sizes.size(),
            " axes, but has shape ", shape);
    require(evaluate(sizes) == shape, "the input ", quote(name), " needs shape ", evaluate(sizes),
            ", not ", shape, "; export the program with that shape, or with dynamic_shapes");
  }
  checkGuards(program, shapes);
}

/// PyTorch allows an input's size to be a symbol times one integer, plus another.
void Sizes::bind(const Symbolic &size, int64_t actual) {
  const std::vector<std::string> names = symbolsIn(size.expression);
  if (names.size() != 1 || symbols.contains(names[0]))
    return;
  auto at = [&](int64_t value) {
    symbols[names[0]] = value;
    return evaluate(size).as<int64_t>();
  };
  const int64_t offset = at(0), slope = at(1) - offset;
  symbols[names[0]] = slope == 0 ? 0 : (actual - offset) / slope;
}

void Sizes::checkGuards(const Program &program, ArrayRef<Shape> shapes) const {
  for (const auto &[name, value] : symbols) {
    const auto [least, most] = program.ranges.lookup(name);
    // PyTorch gives every dynamic size the minimum 2, and itself allows 1.
    require(!program.ranges.contains(name) || (value <= most && (value >= least || least <= 2)),
            "the program was exported for sizes from ", least,
            most == INT64_MAX ? " on" : compose(" to ", most), " along an axis that has ", value);
  }
  const bool isExample =
      llvm::equal(program.inputs, shapes, [&](StringRef name, const Shape &shape) {
        return llvm::equal(program.graph.tensors.at(name).sizes, shape,
                           [](const Symbolic &size, int64_t own) { return size.hint == own; });
      });
  for (const std::string &guard : isExample ? ArrayRef<std::string>() : ArrayRef(program.guards))
    try {
      // The others are about numbers and flags, which the graph has built in.
      require(!StringRef(guard).contains(".size()") || Parser(*this, guard).run() != 0,
              "the program was exported only for shapes where ", dsl::shorten(guard, 300));
    } catch (const Unreadable &) {
      throw Refusal(compose("tinyc cannot check the export's condition ", quote(guard),
                            "; export the program with the shapes that it is used with"));
    }
}

Number Sizes::evaluate(const Symbolic &number) const {
  if (number.expression.empty())
    return number.hint;
  const double value = Parser(*this, number.expression).run();
  return value == std::trunc(value) && std::abs(value) < 0x1p53
             ? Number(static_cast<int64_t>(value))
             : Number(value);
}

Shape Sizes::evaluate(ArrayRef<Symbolic> numbers) const {
  Shape shape;
  for (const Symbolic &number : numbers) {
    const Number value = evaluate(number);
    require(std::holds_alternative<int64_t>(value.value), "the size ", quote(number.expression),
            " is no integer");
    shape.push_back(value.as<int64_t>());
  }
  return shape;
}

bool Sizes::followsBatch(const Symbolic &number) const {
  return llvm::any_of(symbolsIn(number.expression), [&](const std::string &name) {
    return llvm::is_contained(batchSymbols, name);
  });
}

} // namespace tinyc::pt2

#include "frontends/json/Expression.h"

#include "frontends/json/Diagnostic.h"
#include "frontends/json/Limits.h"

#include "llvm/ADT/APFloat.h"
#include "llvm/ADT/StringExtras.h"

namespace tinyc::json {
namespace {

using Kind = Expression::Kind;

bool isNameCharacter(char c) { return llvm::isAlnum(c) || c == '_' || !llvm::isASCII(c); }

bool startsNumber(llvm::StringRef text) {
  text.consume_front(".");
  return !text.empty() && llvm::isDigit(text[0]);
}

/// The token at the start of `text`. A number takes any letters after it along, to be refused.
llvm::StringRef firstToken(llvm::StringRef text) {
  if (startsNumber(text)) {
    size_t end = 1;
    while (end < text.size() &&
           (isNameCharacter(text[end]) || text[end] == '.' ||
            ((text[end] == '+' || text[end] == '-') && llvm::toLower(text[end - 1]) == 'e')))
      ++end;
    return text.take_front(end);
  }
  if (llvm::StringRef name = text.take_while(isNameCharacter); !name.empty())
    return name;
  llvm::StringRef pair = text.take_front(2);
  bool isPair = llvm::is_contained({"//", "==", "!=", "<=", ">=", "**", "&&", "||"}, pair);
  return isPair ? pair : text.take_front();
}

/// Recursive descent, with one method for each of Python's levels of precedence.
class ExpressionParser {
public:
  explicit ExpressionParser(const Value &string)
      : text(string.text()), start(string.place), token(text.take_front()),
        isVerbatim(start.source->text().substr(start.offset + 1).starts_with(text)) {}

  Expression parseAll() {
    if (std::ssize(text) > limits::expressionLength)
      fail(start, "this expression is longer than the limit of ", limits::expressionLength,
           " bytes");
    advance();
    Expression result = conditional();
    if (!token.empty())
      unexpected("an operator");
    return result;
  }

private:
  using Level = Expression (ExpressionParser::*)();

  Expression conditional() {
    Expression value = disjunction();
    if (token != "if")
      return value;
    Expression choice = take(Kind::Conditional, std::move(value));
    choice.operands.push_back(disjunction());
    expect("else");
    choice.operands.push_back(conditional());
    return choice;
  }

  Expression disjunction() { return leftToRight(Kind::Or, {"or"}, &ExpressionParser::conjunction); }
  Expression conjunction() { return leftToRight(Kind::And, {"and"}, &ExpressionParser::negation); }
  Expression negation() {
    return token == "not" ? prefixed(Kind::Not, &ExpressionParser::negation) : comparison();
  }

  Expression comparison() {
    Expression result = sum();
    for (Kind kind = Kind::Comparison;
         llvm::is_contained({"==", "!=", "<", "<=", ">", ">="}, token);
         kind = Kind::ChainedComparison) {
      result = take(kind, std::move(result));
      result.operands.push_back(sum());
    }
    return result;
  }

  Expression sum() { return leftToRight(Kind::Arithmetic, {"+", "-"}, &ExpressionParser::product); }
  Expression product() {
    return leftToRight(Kind::Arithmetic, {"*", "/", "//", "%"}, &ExpressionParser::factor);
  }
  Expression factor() {
    return token == "-" || token == "+" ? prefixed(Kind::Sign, &ExpressionParser::factor) : atom();
  }

  Expression atom() {
    if (token == "(") {
      advance();
      Expression inner = nested(&ExpressionParser::conditional);
      expect(")");
      return inner;
    }
    if (startsNumber(token) || token == "true" || token == "false") {
      Value value = startsNumber(token) ? number() : Value(token == "true");
      Expression literal = take(Kind::Literal);
      literal.literal = std::move(value);
      return literal;
    }
    if (token.empty() || !isNameCharacter(token[0]) ||
        llvm::is_contained({"if", "else", "and", "or", "not"}, token))
      unexpected("a number, a name or '('");
    return take(Kind::Name);
  }

  Value number() const {
    std::string digits;
    for (auto [i, c] : llvm::enumerate(token))
      if (c != '_' || !llvm::isDigit(token[i - 1]) || !startsNumber(token.substr(i + 1, 1)))
        digits += c;
    if (llvm::all_of(digits, llvm::isDigit)) {
      int64_t whole = 0;
      if (!llvm::to_integer(digits, whole, 10))
        fail(place(), quote(token), " is beyond the limit of 64-bit integers");
      return whole;
    }
    double real = 0;
    if (digits.find_first_not_of("0123456789.eE+-") != std::string::npos ||
        !(llvm::isDigit(digits.back()) || digits.back() == '.') ||
        llvm::StringRef(digits).getAsDouble(real))
      fail(place(), quote(token), " is not a number");
    return real;
  }

  Expression leftToRight(Kind kind, std::initializer_list<llvm::StringRef> symbols, Level operand) {
    Expression result = (this->*operand)();
    while (llvm::is_contained(symbols, token)) {
      result = take(kind, std::move(result));
      result.operands.push_back((this->*operand)());
    }
    return result;
  }

  Expression prefixed(Kind kind, Level operand) {
    Expression result = take(kind);
    result.operands.push_back(nested(operand));
    return result;
  }

  Expression nested(Level level) {
    if (++depth > limits::nesting)
      fail(place(), "this expression is nested deeper than the limit of ", limits::nesting,
           " levels");
    Expression result = (this->*level)();
    --depth;
    return result;
  }

  /// Makes a node of the current token, and moves on.
  Expression take(Kind kind, std::optional<Expression> first = std::nullopt) {
    Expression node{kind, token, place(), {}, {}};
    if (first) {
      node.operands.reserve(2);
      node.operands.push_back(std::move(*first));
    }
    advance();
    return node;
  }

  void advance() { token = firstToken(text.substr(token.end() - text.begin()).ltrim()); }

  void expect(llvm::StringRef wanted) {
    if (token != wanted)
      unexpected(quote(wanted));
    advance();
  }

  [[noreturn]] void unexpected(llvm::StringRef wanted) const {
    if (token == "'" || token == "\"" || token == "[")
      fail(place(), "an expression cannot spell out a string or a list; name it in 'config'");
    if (token == "&&" || token == "||" || token == "!")
      fail(place(), "expressions have 'and', 'or' and 'not', but no ", quote(token));
    if (token == "**" || token == "^")
      fail(place(), "expressions have no power operator");
    if (token == "(")
      fail(place(), "expressions have no function calls");
    fail(place(), "expected ", wanted, " in this expression, not ",
         token.empty() ? "its end" : quote(token));
  }

  Place place() const {
    return {start.source, start.offset + (isVerbatim ? 1 + token.begin() - text.begin() : 0)};
  }

  llvm::StringRef text;
  Place start;
  llvm::StringRef token;
  /// Whether the string has no escapes, so that its offsets are those of the source.
  bool isVerbatim;
  int64_t depth = 0;
};

} // namespace

Expression Expression::parse(const Value &string) { return ExpressionParser(string).parseAll(); }

} // namespace tinyc::json

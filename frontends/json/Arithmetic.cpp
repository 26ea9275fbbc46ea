#include "frontends/json/Arithmetic.h"

#include "frontends/json/Diagnostic.h"

#include "llvm/Support/CheckedArithmetic.h"

#include <cmath>

namespace tinyc::json {
namespace {

bool isNumeric(const Value &value) { return value.isNumber() || value.isBool(); }
bool isFloat(const Value &value) { return value.kind() == Value::Kind::Float; }

void requireNumber(const Value &operand, llvm::StringRef symbol, Place place) {
  if (!isNumeric(operand))
    fail(place, quote(symbol), " needs numbers, not ", operand.show());
}

/// Holds every integer and every double, so that comparing the two kinds does not round.
long double exact(const Value &value) {
  return isFloat(value) ? value.number() : static_cast<long double>(value.integer());
}

/// Nothing on overflow.
std::optional<int64_t> onIntegers(int64_t a, llvm::StringRef symbol, int64_t b) {
  if (symbol == "+")
    return llvm::checkedAdd(a, b);
  if (symbol == "-")
    return llvm::checkedSub(a, b);
  if (symbol == "*")
    return llvm::checkedMul(a, b);
  if (b == -1) // The least integer would trap in a division.
    return symbol == "%" ? 0 : llvm::checkedSub<int64_t>(0, a);
  bool roundedUp = a % b != 0 && (a < 0) != (b < 0);
  return symbol == "%" ? a % b + (roundedUp ? b : 0) : a / b - roundedUp;
}

double onFloats(double a, llvm::StringRef symbol, double b) {
  if (symbol == "+")
    return a + b;
  if (symbol == "-")
    return a - b;
  if (symbol == "*")
    return a * b;
  if (symbol == "/")
    return a / b;
  // Not floor(a / b): 1 // 0.1 is 9, because the double 0.1 is a little over a tenth.
  double remainder = std::fmod(a, b);
  bool roundedUp = remainder != 0 && (remainder < 0) != (b < 0);
  if (symbol == "%")
    return roundedUp ? remainder + b : std::copysign(remainder, b);
  double quotient = std::ceil((a - remainder) / b - roundedUp - 0.5);
  return quotient == 0 ? std::copysign(0.0, a / b) : quotient;
}

/// The result's multiple of `batch`, if it is a whole one for every size of batch.
std::optional<int64_t> perRowOf(const Value &lhs, llvm::StringRef symbol, const Value &rhs) {
  auto isPlainWhole = [](const Value &value) { return !value.batch && value.isWhole(); };
  int64_t left = lhs.batch.perRow, right = rhs.batch.perRow;
  if ((symbol == "+" || symbol == "-") && left && right)
    return onIntegers(left, symbol, right);
  if (symbol == "*" && left && isPlainWhole(rhs))
    return onIntegers(left, symbol, rhs.integer());
  if (symbol == "*" && right && isPlainWhole(lhs))
    return onIntegers(lhs.integer(), symbol, right);
  if (symbol.starts_with("/") && left && isPlainWhole(rhs) &&
      onIntegers(left, "%", rhs.integer()) == 0)
    return onIntegers(left, "//", rhs.integer());
  return std::nullopt;
}

bool equal(const Value &lhs, const Value &rhs) {
  if (isNumeric(lhs) && isNumeric(rhs))
    return exact(lhs) == exact(rhs);
  if (lhs.kind() != rhs.kind() || lhs.count() != rhs.count())
    return false;
  if (lhs.isString())
    return lhs.text() == rhs.text();
  if (!lhs.isObject())
    return std::ranges::equal(lhs.items(), rhs.items(), equal);
  return llvm::all_of(lhs.members(), [&](const Member &member) {
    return rhs.find(member.key) && equal(member.value, rhs[member.key]);
  });
}

} // namespace

Value calculate(const Value &lhs, llvm::StringRef symbol, const Value &rhs, Place place) {
  requireNumber(lhs, symbol, place);
  requireNumber(rhs, symbol, place);
  auto shown = [&] { return compose(lhs.show(), " ", symbol, " ", rhs.show()); };
  if ((symbol.starts_with("/") || symbol == "%") && !rhs.truth())
    fail(place, "division by zero in ", shown());

  Value result;
  if (isFloat(lhs) || isFloat(rhs) || symbol == "/")
    result = onFloats(lhs.number(), symbol, rhs.number());
  else if (std::optional<int64_t> whole = onIntegers(lhs.integer(), symbol, rhs.integer()))
    result = *whole;
  else
    fail(place, shown(), " is beyond the limit of 64-bit integers");

  if (lhs.batch || rhs.batch) {
    std::optional<int64_t> perRow = perRowOf(lhs, symbol, rhs);
    result.batch = {.perRow = perRow.value_or(0), .other = !perRow};
  }
  return result;
}

Value applySign(llvm::StringRef symbol, const Value &operand, Place place) {
  requireNumber(operand, symbol, place);
  return calculate(symbol == "-" ? -1 : 1, "*", operand, place);
}

bool compare(const Value &lhs, llvm::StringRef symbol, const Value &rhs, Place place) {
  if (symbol == "==" || symbol == "!=")
    return equal(lhs, rhs) == (symbol == "==");
  requireNumber(lhs, symbol, place);
  requireNumber(rhs, symbol, place);
  long double a = exact(lhs), b = exact(rhs);
  return (symbol.starts_with("<") ? a < b : a > b) || (symbol.ends_with("=") && a == b);
}

} // namespace tinyc::json

// `einsum`, as one contraction after another, from left to right.

#include "frontends/dsl/ops/Shared.h"

#include "llvm/ADT/StringExtras.h"

namespace tinyc {

using namespace dsl;

namespace {

/// A letter, or for an axis under an ellipsis, its place counted from the end, which is negative.
using Labels = std::vector<int64_t>;

struct Term {
  Tensor x;
  Labels labels;

  int64_t axisOf(int64_t label) const { return llvm::find(labels, label) - labels.begin(); }
  bool has(int64_t label) const { return llvm::is_contained(labels, label); }
};

int64_t lettersIn(StringRef subscripts) { return llvm::count_if(subscripts, llvm::isAlpha); }

/// An ellipsis stands for `unnamed` axes.
Labels parse(const Call &call, StringRef subscripts, int64_t unnamed) {
  Labels labels;
  bool hadEllipsis = false;
  for (StringRef rest = subscripts; !rest.empty();) {
    if (!hadEllipsis && rest.consume_front("...")) {
      hadEllipsis = true;
      llvm::append_range(labels, llvm::seq<int64_t>(-unnamed, 0));
      continue;
    }
    call.require(llvm::isAlpha(rest.front()), "the subscripts ", quote(subscripts),
                 " can have only letters and one '...'");
    labels.push_back(rest.front());
    rest = rest.drop_front();
  }
  return labels;
}

/// Afterwards no label is repeated.
Term takeDiagonals(const Call &call, Term term) {
  for (int64_t axis = 0; axis < std::ssize(term.labels); ++axis) {
    const int64_t label = term.labels[axis], first = term.axisOf(label), last = term.x.dim() - 1;
    if (first == axis)
      continue;
    const int64_t size = term.x.size(axis);
    call.require(term.x.size(first) == size, "the subscript '", static_cast<char>(label),
                 "' is repeated for axes of the sizes ", term.x.size(first), " and ", size);
    Tensor pairs = flatten(moveAxis(moveAxis(term.x, axis, last), first, last), -2);
    term.x = slice(pairs, {.dim = -1, .step = size + 1});
    term.labels.erase(term.labels.begin() + axis);
    term.labels.erase(term.labels.begin() + first);
    term.labels.push_back(label);
    return takeDiagonals(call, term);
  }
  return term;
}

/// Sums over the axes whose labels `keeps` refuses.
Term sumOthers(Term term, llvm::function_ref<bool(int64_t)> keeps) {
  Shape axes;
  for (int64_t label : term.labels)
    if (!keeps(label))
      axes.push_back(term.axisOf(label));
  std::erase_if(term.labels, std::not_fn(keeps));
  return {axes.empty() ? term.x : sum(term.x, axes), term.labels};
}

/// With its axes in the order of `labels`, and one of size 1 for each that it lacks.
Tensor arrange(const Term &term, const Labels &labels) {
  Shape order, shape;
  for (int64_t label : labels) {
    if (term.has(label))
      order.push_back(term.axisOf(label));
    shape.push_back(term.has(label) ? term.x.size(order.back()) : 1);
  }
  return reshape(permute(term.x, order), shape);
}

Term multiply(const Call &call, Term lhs, Term rhs, llvm::function_ref<bool(int64_t)> keeps) {
  lhs = sumOthers(lhs, [&](int64_t label) { return keeps(label) || rhs.has(label); });
  rhs = sumOthers(rhs, [&](int64_t label) { return keeps(label) || lhs.has(label); });
  Labels loops = lhs.labels, kept;
  llvm::copy_if(rhs.labels, std::back_inserter(loops),
                [&](int64_t label) { return !lhs.has(label); });
  llvm::copy_if(loops, std::back_inserter(kept), keeps);
  if (kept == loops || commonType(lhs.x, rhs.x) != DType::F32)
    return sumOthers({arrange(lhs, loops) * arrange(rhs, loops), loops}, keeps);

  Shape extents, shape;
  for (int64_t label : loops) {
    const Term &owner = lhs.has(label) ? lhs : rhs;
    extents.push_back(owner.x.size(owner.axisOf(label)));
    if (keeps(label))
      shape.push_back(extents.back());
  }
  call.requireValid(shape);
  auto mapOf = [&](const Labels &labels) {
    auto targets = llvm::map_to_vector(labels, [&](int64_t label) -> unsigned {
      return llvm::find(loops, label) - loops.begin();
    });
    return mlir::AffineMap::getMultiDimMapWithTargets(loops.size(), targets, call->getContext());
  };
  return {call.wrap(call->contract(call.value(lhs.x), call.value(rhs.x), extents,
                                   {mapOf(lhs.labels), mapOf(rhs.labels), mapOf(kept)}, shape)),
          kept};
}

/// Drops the axes of size 1 that broadcast against another operand's.
void broadcast(const Call &call, std::vector<Term> &terms) {
  std::map<int64_t, int64_t> sizes;
  for (const Term &term : terms)
    for (auto [label, size] : llvm::zip(term.labels, term.x.shape())) {
      int64_t &common = sizes.try_emplace(label, size).first->second;
      call.require(common == size || common == 1 || size == 1, "the sizes ", common, " and ", size,
                   " of ", label < 0 ? "'...'" : compose("'", static_cast<char>(label), "'"),
                   " do not broadcast");
      common = std::max(common, size);
    }
  for (Term &term : terms) {
    const Term whole = term;
    term = sumOthers(
        term, [&](int64_t label) { return whole.x.size(whole.axisOf(label)) == sizes[label]; });
  }
}

} // namespace

Tensor einsum(const std::string &equation, const std::vector<Tensor> &operands,
              const Place &place) {
  Call call("einsum", place);
  std::string text = equation;
  std::erase(text, ' ');
  auto [inputs, output] = StringRef(text).split("->");
  const auto subscripts = llvm::to_vector(llvm::split(inputs, ','));
  call.require(!operands.empty() && subscripts.size() == operands.size(), "the equation ",
               quote(equation), " is for ", subscripts.size(), " operands, not ", operands.size());

  std::vector<Term> terms;
  std::map<int64_t, int64_t> uses;
  int64_t unnamed = 0;
  for (auto [own, x] : llvm::zip(subscripts, operands)) {
    call.require(x.dtype() == operands[0].dtype() && x.dtype() != DType::Bool, "cannot multiply ",
                 operands[0].dtype(), " by ", x.dtype(), "; cast to f32 first");
    const int64_t others = std::max<int64_t>(x.dim() - lettersIn(own), 0);
    const Labels labels = parse(call, own, others);
    call.require(std::ssize(labels) == x.dim(), "the subscripts ", quote(own), " do not fit shape ",
                 x);
    unnamed = std::max(unnamed, others);
    for (int64_t label : labels)
      ++uses[label];
    terms.push_back(takeDiagonals(call, {x, labels}));
  }
  broadcast(call, terms);

  Labels wanted = parse(call, output, unnamed);
  if (!StringRef(text).contains("->"))
    for (auto [label, count] : uses)
      if (label < 0 || count == 1)
        wanted.push_back(label);
  for (int64_t label : wanted)
    call.require(uses.contains(label) && llvm::count(wanted, label) == 1,
                 "each subscript of the result ", quote(output),
                 " must occur once there, and in an operand");

  Term product = terms.front();
  for (size_t next = 1; next < terms.size(); ++next)
    product = multiply(call, product, terms[next], [&](int64_t label) {
      return llvm::is_contained(wanted, label) ||
             llvm::any_of(llvm::drop_begin(terms, next + 1),
                          [&](const Term &later) { return later.has(label); });
    });
  product = sumOthers(product, [&](int64_t label) { return llvm::is_contained(wanted, label); });
  return call.result(to(arrange(product, wanted), operands[0].dtype()));
}

} // namespace tinyc

#include "frontends/pt2/Interpreter.h"

#include "llvm/Support/SaveAndRestore.h"

#include <cmath>

namespace tinyc::pt2 {
namespace {

constexpr size_t mostFaults = 100;

/// A node's target, taken apart.
struct Spelling {
  explicit Spelling(StringRef target) {
    const OpTable &table = OpTable::get();
    if (!target.consume_front("aten.")) {
      name = target.rsplit('.').first;
      op = name.contains('.') ? table.find(name) : nullptr;
      return;
    }
    name = target.split('.').first;
    isInPlace = name.starts_with("__i") || (!name.ends_with("__") && name.consume_back("_"));
    op = table.find(name);
    if (!op && name.consume_back("_copy") && table.find(name) && table.find(name)->view) {
      op = table.find(name);
      copies = true;
    }
  }

  StringRef name;
  const Op *op = nullptr;
  bool isInPlace = false, copies = false;
};

void forEachOperand(const Frame &frame, const Argument &argument,
                    llvm::function_ref<void(Alias &)> visit) {
  if (const auto *items = std::get_if<std::vector<Argument>>(&argument.value))
    for (const Argument &item : *items)
      forEachOperand(frame, item, visit);
  else if (const auto *reference = std::get_if<Reference>(&argument.value))
    if (Alias *alias = frame.values.lookup(reference->name))
      visit(*alias);
}

std::vector<Alias *> operandsOf(const Frame &frame, const Node &node) {
  std::vector<Alias *> operands;
  for (const auto &[name, argument] : node.arguments)
    forEachOperand(frame, argument, [&](Alias &alias) { operands.push_back(&alias); });
  return operands;
}

/// That of the first operand that is not plain, or else of the first. It decides which op a node
/// is, and how long a list can get.
const Layout &leadingLayoutOf(const Frame &frame, const Node &node) {
  static const Layout none;
  const std::vector<Alias *> operands = operandsOf(frame, node);
  for (const Alias *operand : operands)
    if (operand->layout.form != Form::Plain)
      return operand->layout;
  return operands.empty() ? none : operands.front()->layout;
}

/// Besides plain it may have the `form`. A list is padded to `longest`.
Layout layoutOf(const Frame &frame, StringRef name, Form form = Form::Plain, int64_t longest = 0) {
  if (!frame.graph.tensors.contains(name))
    return {{0}, {1}};
  TensorMeta meta = frame.graph.tensors.at(name);
  if ((form == Form::Places || form == Form::List) && !meta.sizes.empty()) {
    meta.sizes[0] = {longest};
  } else if (form == Form::Complex && meta.type == ScalarType::ComplexFloat) {
    meta.type = ScalarType::Float;
    meta.sizes.push_back({2});
  } else {
    form = Form::Plain;
  }
  require(meta.isDense, "a result is a sparse tensor, which tinyc lacks");
  require(dtypeFor(meta.type).has_value(), "a result has the type ", nameOf(meta.type),
          ", which tinyc lacks");
  Layout layout = {frame.sizes.evaluate(meta.sizes), frame.sizes.evaluate(meta.strides),
                   frame.sizes.evaluate(ArrayRef(meta.offset))[0], meta.type, form};
  if (form == Form::Complex) {
    for (int64_t &stride : layout.strides)
      stride *= 2;
    layout.strides.push_back(1);
    layout.offset *= 2;
  }
  double elements = 1;
  for (const int64_t size : layout.shape)
    elements *= static_cast<double>(size);
  require(elements >= 0 && elements <= dsl::maxElements, "a tensor of shape ", layout.shape,
          " is over the limit of ", dsl::maxElements, " elements");
  return layout;
}

/// `result` as the graph declares it. That checks the op against PyTorch's own idea of it.
Tensor conform(Tensor result, const Layout &layout) {
  if (!result.defined() || layout.isEmpty())
    return {};
  require(result.shape() == layout.shape ||
              (result.numel() == 1 && llvm::product_of(layout.shape) == 1),
          "tinyc lacks this form of the op: it would give shape ", result, ", not ", layout.shape);
  return to(reshape(result, layout.shape), dtypeFor(layout.type).value_or(DType::F32));
}

bool isHalf(ScalarType type) { return type == ScalarType::Half || type == ScalarType::BFloat16; }

} // namespace

Alias &Interpreter::define(Frame &frame, const std::string &name, Tensor value) {
  return *(frame.values[name] = &aliases.emplace_back(layoutOf(frame, name), value));
}

void Interpreter::run(Frame &frame) {
  for (const Node &node : frame.graph.nodes)
    visit(frame, node);
}

void Interpreter::visit(Frame &frame, const Node &node) {
  const Invocation in(call, frame, node, {}, settings.keepsMode);
  if (node.target == "higher_order.wrap_with_set_grad_enabled")
    return runRegion(frame, node, in.flag(0));
  // Every float is f32 here, whatever autocast would make of it.
  if (node.target == "higher_order.wrap_with_autocast")
    return runRegion(frame, node, recordsGradients);

  const std::string path = settings.rename(node.module);
  const dsl::NodeScope scope(path.empty() ? node.target : path, node.place);
  llvm::SmallBitVector inherited;
  bool isConstant = true;
  for (Alias *operand : operandsOf(frame, node)) {
    inherited |= operand->root().faults;
    isConstant &= operand->root().isConstant;
  }
  try {
    apply(frame, node);
  } catch (const Refusal &refusal) {
    fail(frame, node, refusal.what());
  } catch (const Error &error) {
    fail(frame, node, error.cause);
  }
  for (const std::string &name : node.results)
    if (Alias *result = frame.values.lookup(name)) {
      result->root().faults |= inherited;
      result->root().isConstant &= isConstant;
    }
}

void Interpreter::apply(Frame &frame, const Node &node) {
  auto isTensor = [&](const std::string &name) { return frame.graph.tensors.contains(name); };
  if (llvm::none_of(node.results, isTensor))
    return applyNumeric(frame, node);
  const Spelling spelling(node.target);
  const Layout &leading = leadingLayoutOf(frame, node);
  const Op *op = spelling.op;
  if (leading.form != Form::Plain)
    op = spelling.isInPlace ? nullptr : OpTable::get().find(spelling.name, leading.form);
  require(op, "tinyc lacks this op",
          leading.form == Form::Complex ? " for complex numbers"
          : leading.form != Form::Plain ? " for a list whose length depends on the data"
                                        : "");
  const auto layouts = llvm::map_to_vector(node.results, [&](StringRef name) {
    return layoutOf(frame, name, op->form, leading.shape.empty() ? 0 : leading.shape[0]);
  });
  require(settings.isHalfPrecision ||
              llvm::none_of(layouts, [](const Layout &x) { return isHalf(x.type); }),
          "this rounds to 16 bits in a model of wider weights, and tinyc computes in f32");

  const Invocation in(call, frame, node, layouts, settings.keepsMode);
  std::vector<Alias *> results;
  if (llvm::all_of(layouts, std::mem_fn(&Layout::isEmpty))) {
    for (const Layout &layout : layouts)
      results.push_back(&aliases.emplace_back(layout, Tensor()));
  } else {
    results = op->view ? view(*op, in, spelling.copies) : compute(*op, in, spelling.isInPlace);
    in.requireAllRead();
  }
  for (auto [name, result] : llvm::zip(node.results, results))
    frame.values[name] = result;
}

/// The graph has a formula for each number, so only checks and `item` leave anything to do.
void Interpreter::applyNumeric(Frame &frame, const Node &node) {
  const Invocation in(call, frame, node, {}, settings.keepsMode);
  const StringRef name = Spelling(node.target).name;
  if ((name == "item" || name == "_local_scalar_dense") && node.results.size() == 1) {
    frame.values[node.results[0]] =
        &aliases.emplace_back(Layout(), reshape(detach(in.tensor()), {}));
    return;
  }
  // What depends on the data cannot be checked here.
  auto holds = [&] {
    try {
      return in.flag(0);
    } catch (const Refusal &) {
      return true;
    }
  };
  require(name != "_assert_scalar" || holds(),
          "the export assumed other shapes: ", in.text("assert_msg"));
  const bool givesNumber =
      llvm::any_of(node.results, [&](StringRef own) { return frame.graph.numbers.contains(own); });
  require(givesNumber || name.contains("assert") || name.contains("constrain") ||
              name == "_print" || StringRef(node.target).starts_with("profiler."),
          "tinyc lacks this op");
}

void Interpreter::runRegion(Frame &frame, const Node &node, bool hasGradients) {
  const auto body = llvm::find_if(node.arguments, [](const auto &argument) {
    return std::holds_alternative<std::shared_ptr<const Graph>>(argument.second.value);
  });
  require(body != node.arguments.end(), "the graph is damaged: a region has no body");
  Frame inner{*std::get<std::shared_ptr<const Graph>>(body->second.value), frame.sizes};
  for (auto [name, argument] :
       llvm::zip(inner.graph.inputs, llvm::make_range(body + 1, node.arguments.end())))
    forEachOperand(frame, argument.second, [&](Alias &alias) { inner.values[name] = &alias; });
  const llvm::SaveAndRestore mode(recordsGradients, hasGradients);
  run(inner);
  for (auto [name, output] : llvm::zip(node.results, inner.graph.outputs))
    forEachOperand(inner, output, [&](Alias &alias) { frame.values[name] = &alias; });
}

std::vector<Alias *> Interpreter::view(const Op &op, In in, bool copies) {
  Alias &base = op.sharing == Op::Sharing::WholeStorage ? in.alias(0).root() : in.alias(0);
  Several<Lens> lenses = op.view(in);
  require(lenses.size() == in.results.size(), "tinyc lacks this form of the op");
  std::vector<Alias *> results;
  for (auto [lens, layout] : llvm::zip(lenses, in.results)) {
    lens.get = [get = lens.get, layout, isDetached = !recordsGradients](Tensor x) {
      return conform(isDetached ? detach(get(x)) : get(x), layout);
    };
    const bool shares = !copies && !in.flag("copy") &&
                        (op.sharing != Op::Sharing::WherePossible || layout.canView(base.layout));
    if (layout.isEmpty() || !shares)
      results.push_back(
          &aliases.emplace_back(layout, layout.isEmpty() ? Tensor() : lens.get(base.read())));
    else
      // Read at once, so that a view that cannot be made is reported at its own line.
      std::ignore = results.emplace_back(&aliases.emplace_back(layout, base, lens))->read();
  }
  return results;
}

std::vector<Alias *> Interpreter::compute(const Op &op, In in, bool isInPlace) {
  Several<Tensor> values = op.compute(in);
  values.resize(in.results.size());
  for (auto [value, layout] : llvm::zip(values, in.results))
    if (value = conform(value, layout); value.defined())
      value = guardShortBatches(in, recordsGradients ? value : detach(value));
  std::vector<Alias *> results;
  if (!isInPlace) {
    for (auto [value, layout] : llvm::zip(values, in.results))
      results.push_back(&aliases.emplace_back(layout, value));
    return results;
  }
  Alias &target = in.alias(0);
  Tensor old = target.read(), next = conform(values[0], target.layout);
  // Under no_grad the values change, and the gradient still flows to what they were.
  const bool keepsHistory = !recordsGradients && old.dtype() == DType::F32 &&
                            target.root().state.empty() && !target.root().isConstant;
  target.write(keepsHistory ? next + where(abs(old) < INFINITY, old - detach(old), 0) : next);
  return {&target};
}

/// An export with a fixed batch has that size built into its numbers. Where one may be it, and
/// scales something that has lost the batch axis, a short batch would be wrong.
Tensor Interpreter::guardShortBatches(In in, Tensor result) const {
  const int64_t batch = call.trace.batch;
  auto hasRows = [&](const Shape &shape) { return !shape.empty() && shape[0] % batch == 0; };
  if (training() || batch == 1 || hasRows(result.shape()) || !in.isTensor(0))
    return result;
  auto isMultiple = [&](double x) {
    return x >= 1 && std::abs(std::remainder(x / batch, 1)) < 1e-9 * x;
  };
  const StringRef name = Spelling(in.node.target).name;
  const bool scales = llvm::is_contained({"mul", "div", "true_divide"}, name) && !in.isTensor(1) &&
                      (isMultiple(std::abs(in.real(1))) || isMultiple(1 / std::abs(in.real(1))));
  const bool countsRows = in.alias(0).root().isConstant && hasRows(in.alias(0).layout.shape) &&
                          result.numel() < llvm::product_of(in.alias(0).layout.shape);
  if (!scales && !countsRows)
    return result;
  return whole_batches(result,
                       compose(quote(in.node.target), " may use the batch size as a number"));
}

void Interpreter::fail(Frame &frame, const Node &node, const std::string &cause) {
  // What follows a result of unknown shape or type would only fail for that again.
  const bool follows = llvm::any_of(operandsOf(frame, node), [](Alias *operand) {
    return operand->layout.isEmpty() && operand->root().faults.any();
  });
  auto same = llvm::find_if(faults, [&](const Fault &fault) {
    return fault.node->target == node.target && fault.cause == cause &&
           fault.node->place.line == node.place.line && fault.node->place.file == node.place.file;
  });
  llvm::SmallBitVector own(mostFaults);
  if (!follows || !Spelling(node.target).op) {
    own.set(std::min<size_t>(same - faults.begin(), mostFaults - 1));
    if (same != faults.end())
      ++same->repeats;
    else if (faults.size() < mostFaults)
      faults.push_back({&node, cause});
  }

  // It may have meant to change any of its operands, if it has no result or works in place.
  const bool givesTensor = llvm::any_of(
      node.results, [&](StringRef name) { return frame.graph.tensors.contains(name); });
  if (!givesTensor)
    effects |= own;
  else if (const auto operands = operandsOf(frame, node);
           Spelling(node.target).isInPlace && !operands.empty())
    operands[0]->root().faults |= own;
  for (const std::string &name : node.results) {
    Layout layout = {{0}, {1}};
    Tensor zeros;
    try {
      const Layout declared = layoutOf(frame, name);
      zeros = constant({0}, declared.shape, dtypeFor(declared.type).value_or(DType::F32));
      layout = declared;
    } catch (const std::runtime_error &) {
      zeros = {};
    }
    (frame.values[name] = &aliases.emplace_back(layout, zeros))->faults = own;
  }
}

void Interpreter::requireSound(ArrayRef<Alias *> results, StringRef path) const {
  llvm::SmallBitVector found = effects;
  for (Alias *result : results) {
    require(result->layout.form != Form::Complex,
            "a result of the program is complex; return its view_as_real");
    found |= result->root().faults;
  }
  if (found.none())
    return;
  std::vector<Error::Note> notes;
  for (const int number : found.set_bits()) {
    const auto &[node, cause, repeats] = faults[number];
    const std::string module = settings.rename(node->module);
    notes.push_back(
        {node->place,
         compose(dsl::shorten(node->target, 100), module.empty() ? "" : " in " + quote(module),
                 repeats ? compose(" and ", repeats, " more") : "", ": ", cause)});
  }
  dsl::failAt(call.place(),
              compose(notes.size(), notes.size() == 1 ? " op of " : " ops of ", quote(path),
                      " cannot be imported"),
              notes);
}

} // namespace tinyc::pt2

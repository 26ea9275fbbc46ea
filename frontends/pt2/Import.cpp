// A program's place in a model: its inputs, its state and its results.

#include "frontends/pt2/Import.h"

#include "frontends/dsl/Layer.h"
#include "frontends/pt2/Interpreter.h"

namespace tinyc {
namespace pt2 {
namespace {

using dsl::tiny::StateKind;

DType dtypeOf(const Stored &stored) { return dtypeFor(stored.type).value_or(DType::F32); }

Tensor constantOf(const dsl::Call &call, const Stored &stored) {
  const auto type = mlir::RankedTensorType::get(stored.shape, call.element(dtypeOf(stored)));
  const std::string &bytes = *stored.contents;
  const mlir::DenseElementsAttr elements =
      dtypeOf(stored) == DType::Bool
          ? mlir::DenseElementsAttr::get(
                type, ArrayRef(reinterpret_cast<const bool *>(bytes.data()), bytes.size()))
          : mlir::DenseElementsAttr::getFromRawBuffer(type, {bytes.data(), bytes.size()});
  return call.wrap(dsl::tiny::ConstantOp::create(call.builder(), elements));
}

class Importer {
public:
  Importer(const dsl::Call &call, const Program &program, const Sizes &sizes,
           const ImportOptions &options, bool keepsMode)
      : call(call), program(program), options(options), scope(call.trace.frames().back().prefix),
        frame{program.graph, sizes},
        interpreter(call, {keepsMode, isHalfPrecision(),
                           [this](StringRef name) { return rename(name); }}) {}

  std::vector<Tensor> run(ArrayRef<Tensor> inputs) {
    for (const Stored &stored : program.stored)
      addStored(stored);
    for (auto [name, input] : llvm::zip(program.inputs, inputs))
      addInput(name, input);
    interpreter.run(frame);

    require(options.results >= 0 && options.results <= std::ssize(program.outputs),
            "the program gives ", program.outputs.size(), " tensors, not ", options.results);
    const size_t count = options.results ? options.results : program.outputs.size();
    std::vector<Alias *> needed;
    for (const std::string &name : ArrayRef(program.outputs).take_front(count))
      needed.push_back(&valueOf(name));
    for (const auto &[buffer, name] : program.updates)
      needed.push_back(&valueOf(name));
    for (const Stored &stored : program.stored)
      needed.push_back(&valueOf(stored.input));
    interpreter.requireSound(needed, program.path);

    std::vector<Tensor> results;
    for (Alias *result : ArrayRef(needed).take_front(count))
      results.push_back(result->read());
    keepChanges();
    return results;
  }

private:
  bool isHalfPrecision() const {
    return llvm::any_of(program.stored, [](const Stored &stored) {
      return stored.type == ScalarType::Half || stored.type == ScalarType::BFloat16;
    });
  }

  std::string rename(StringRef name) const {
    if (!name.consume_front(options.strip_prefix) && compose(name, '.') == options.strip_prefix)
      name = "";
    return name.empty() ? StringRef(scope + options.prefix).rtrim('.').str()
                        : compose(scope, options.prefix, name);
  }

  Alias &valueOf(StringRef name) const {
    require(frame.values.contains(name), "the graph is damaged: nothing defines ", quote(name));
    return *frame.values.at(name);
  }

  void addInput(const std::string &name, Tensor input) {
    const ScalarType type = program.graph.tensors.at(name).type;
    require(dtypeFor(type) == input.dtype(), "the input ", quote(name), " has the type ",
            nameOf(type), ", not ", input.dtype(), "; cast it first");
    interpreter.define(frame, name, input).isConstant = false;
  }

  void addStored(const Stored &stored) {
    if (!stored.contents) {
      interpreter.define(frame, stored.input, {});
      return;
    }
    if (Alias *tied = byContents.lookup(stored.contents.get())) {
      frame.values[stored.input] = tied;
      if (stored.isPersistent && !tied->state.empty())
        call.trace.declarations.aliases.emplace(rename(stored.name), tied->state);
      return;
    }
    const bool isState = stored.isPersistent || changesItself(stored);
    Alias &alias = interpreter.define(frame, stored.input,
                                      isState ? stateOf(stored) : constantOf(call, stored));
    require(alias.layout.shape == stored.shape && alias.layout.type == stored.type,
            "the archive is damaged: its graph and its weights disagree about ",
            quote(stored.name));
    alias.state = isState ? rename(stored.name) : "";
    alias.isConstant = !isState;
    byContents[stored.contents.get()] = &alias;
  }

  /// Whether an op works on it in place. It is state then, although `state_dict` leaves it out.
  bool changesItself(const Stored &stored) const {
    auto isTarget = [&](const Node &node) {
      const auto *first = node.arguments.empty()
                              ? nullptr
                              : std::get_if<Reference>(&node.arguments[0].second.value);
      return first && first->name == stored.input &&
             StringRef(node.target).rsplit('.').first.ends_with("_") &&
             !StringRef(node.target).contains("__") && !StringRef(node.target).contains("detach");
    };
    return stored.kind == Stored::Buffer &&
           (llvm::any_of(program.graph.nodes, isTarget) ||
            llvm::is_contained(llvm::make_first_range(program.updates), stored.name));
  }

  /// A later call sees what an earlier one has assigned.
  Tensor stateOf(const Stored &stored) const {
    const std::string name = rename(stored.name);
    const bool isParameter = stored.kind == Stored::Parameter && dtypeOf(stored) == DType::F32;
    if (!call.trace.state.contains(name))
      return declare(call, {.name = name,
                            .kind = isParameter ? StateKind::Parameter : StateKind::Buffer,
                            .shape = stored.shape,
                            .dtype = dtypeOf(stored),
                            .isTrainable = isParameter && stored.requiresGrad,
                            .place = call.place(),
                            .isAssignable = !isParameter,
                            .contents = stored.contents});
    const auto &earlier = call.trace.declarations.state.find(name)->contents;
    require(earlier && (earlier == stored.contents || *earlier == *stored.contents),
            "the model already has another ", quote(name), "; give this program a 'prefix'");
    dsl::tiny::WriteOp write = assignmentOf(name);
    return write ? call.wrap(write.getValue()) : call.trace.state.at(name);
  }

  dsl::tiny::WriteOp assignmentOf(StringRef name) const {
    for (auto write : call.trace.ops().getOps<dsl::tiny::WriteOp>())
      if (write.getState() == name)
        return write;
    return {};
  }

  void keepChanges() {
    for (const Stored &stored : program.stored) {
      Alias &alias = valueOf(stored.input);
      for (const auto &[buffer, name] : program.updates)
        if (buffer == stored.name)
          alias.write(valueOf(name).read());
      if (!alias.hasChanged() || !training() || stored.kind == Stored::Constant)
        continue;
      require(stored.kind == Stored::Buffer, "the program changes its parameter ",
              quote(stored.name), " in place, and in tinyc only an optimizer does");
      require(!alias.state.empty(), "the program changes a part of ", quote(stored.name),
              ", which must then be a persistent buffer");
      if (call.trace.declarations.isFrozen(alias.state))
        continue;
      if (dsl::tiny::WriteOp earlier = assignmentOf(alias.state))
        earlier.erase();
      assign(call.trace.state.at(alias.state), detach(alias.read()));
    }
  }

  const dsl::Call &call;
  const Program &program;
  const ImportOptions &options;
  const std::string scope;
  Frame frame;
  Interpreter interpreter;
  llvm::DenseMap<const void *, Alias *> byContents;
};

} // namespace

std::vector<Tensor> importProgram(const Program &program, const std::vector<Tensor> &inputs,
                                  const ImportOptions &options, bool keepsMode,
                                  const Place &place) {
  const dsl::Call call("pt2", place);
  try {
    const Sizes sizes(program, llvm::map_to_vector(inputs, std::mem_fn(&Tensor::shape)));
    std::vector<Tensor> results = Importer(call, program, sizes, options, keepsMode).run(inputs);
    for (Tensor &result : results)
      result = call.result(result);
    return results;
  } catch (const Refusal &refusal) {
    call.trace.fail(refusal.what());
  }
}

} // namespace pt2

ExportedProgram::ExportedProgram(const std::string &path, const std::string &eval_path)
    : program(std::make_shared<const pt2::Program>(pt2::readProgram(path))),
      evalProgram(eval_path == path ? program
                  : eval_path.empty()
                      ? nullptr
                      : std::make_shared<const pt2::Program>(pt2::readProgram(eval_path))) {}

std::vector<Tensor> ExportedProgram::operator()(const std::vector<Tensor> &inputs,
                                                const ImportOptions &options,
                                                const Place &place) const {
  const pt2::Program &chosen = evalProgram && !training() ? *evalProgram : *program;
  return pt2::importProgram(chosen, inputs, options, /*keepsMode=*/evalProgram != nullptr, place);
}

} // namespace tinyc

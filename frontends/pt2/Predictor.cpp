#include "frontends/pt2/Predictor.h"

#include "frontends/pt2/Import.h"
#include "frontends/pt2/OpTable.h"

namespace tinyc::pt2 {
namespace {

std::vector<Shape> inputShapesOf(const Program &program, const InputSizes &sizes,
                                 const Place &place) {
  for (const auto &[name, shape] : sizes.shapes)
    dsl::requireAt(place, llvm::is_contained(program.inputs, name), "-D: the program has no input ",
                   quote(name), dsl::suggest(name, llvm::to_vector_of<StringRef>(program.inputs)));
  std::vector<Shape> shapes;
  for (const std::string &name : program.inputs) {
    Shape &shape = shapes.emplace_back();
    for (const Symbolic &size : program.graph.tensors.at(name).sizes)
      shape.push_back(shape.empty() ? sizes.batch.value_or(size.hint) : size.hint);
    if (sizes.shapes.contains(name))
      shape = sizes.shapes.at(name);
  }
  return shapes;
}

std::string outputNameOf(const Program &program, size_t number) {
  if (!program.outputKeys.empty())
    return program.outputKeys[number];
  return program.outputs.size() == 1 ? "output" : compose("output.", number);
}

/// The size of the first axis, if every input and output starts with it.
std::optional<int64_t> batchOf(const Program &program, ArrayRef<Shape> shapes) {
  if (shapes.empty() ||
      llvm::any_of(shapes, [&](const Shape &x) { return x.empty() || x[0] != shapes[0][0]; }))
    return std::nullopt;
  const int64_t rows = program.graph.tensors.at(program.inputs[0]).sizes.at(0).hint;
  const bool outputsFollow = llvm::all_of(program.outputs, [&](StringRef name) {
    const std::vector<Symbolic> &sizes = program.graph.tensors.at(name).sizes;
    return !sizes.empty() && sizes[0].hint == rows;
  });
  return outputsFollow ? std::optional(shapes[0][0]) : std::nullopt;
}

} // namespace

Model predictorOf(const std::string &path, const InputSizes &sizes) {
  const Place place(path, 0, 0);
  const auto program = std::make_shared<const Program>(readProgram(path));
  const std::vector<Shape> shapes = inputShapesOf(*program, sizes, place);
  for (auto [name, shape] : llvm::zip(program->inputs, shapes))
    dsl::requireAt(place, shape.size() == program->graph.tensors.at(name).sizes.size(),
                   "-D: ", quote(name), " cannot have shape ", shape,
                   ", since the program gives it another number of axes");
  // Without a batch axis, all that one call takes counts as one row.
  const std::optional<int64_t> batch = batchOf(*program, shapes);
  auto graph = [=] {
    std::vector<Tensor> inputs;
    for (auto [name, shape] : llvm::zip(program->inputs, shapes)) {
      const DType dtype = dtypeFor(program->graph.tensors.at(name).type).value_or(DType::F32);
      const dsl::NodeScope scope(name, place);
      inputs.push_back(batch ? input(name, {shape.begin() + 1, shape.end()}, dtype)
                             : squeeze(input(name, shape, dtype), 0));
    }
    Results results{.place = place};
    for (Tensor output : importProgram(*program, inputs, {}, /*keepsMode=*/false, place))
      results.outputs.push_back({outputNameOf(*program, results.outputs.size()),
                                 batch || inputs.empty() ? output : unsqueeze(output, 0), place});
    return results;
  };
  return {.graph = graph, .batch = batch.value_or(1), .place = place};
}

std::vector<std::string> listOps() {
  const auto names = llvm::make_first_range(OpTable::get().all());
  return {names.begin(), names.end()};
}

} // namespace tinyc::pt2

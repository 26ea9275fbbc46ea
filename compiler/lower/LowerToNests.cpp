// A nest's parallel loops are the axes of its op's result. Views are nests too, until fusion.

#include "compiler/lower/Attention.h"
#include "compiler/lower/Random.h"
#include "compiler/lower/Scalars.h"
#include "compiler/lower/Transform.h"

using namespace mlir::tiny;
using mlir::kernel::NestOp;

namespace tinyc::compiler {
namespace {

using Subscripts = SmallVector<AffineExpr>;
using Element = function_ref<Value(BodyBuilder &b, Subscripts at)>;

/// Builds a nest before `op`, and then drops its loops of extent 1.
Value buildNest(Operation *op, Type type, ArrayRef<int64_t> parallel, ArrayRef<int64_t> reducing,
                function_ref<void(BodyBuilder &b, Subscripts loops)> fill) {
  OpBuilder builder(op);
  auto nest = NestOp::create(builder, op->getLoc(), type, parallel, reducing);
  BodyBuilder b(nest);
  fill(b, b.loops());
  changeLoops(nest, parallel, reducing, b.loops());
  tidy(nest);
  return nest.getResult(0);
}

/// `element` gets the result's subscripts, followed by the reducing loops.
Value tabulate(Operation *op, RankedTensorType type, ArrayRef<int64_t> reducing, Element element) {
  return buildNest(op, type, type.getShape(), reducing,
                   [&](BodyBuilder &b, const Subscripts &loops) {
                     b.store(element(b, loops), 0, ArrayRef(loops).take_front(type.getRank()));
                   });
}

Value tabulate(Operation *op, Element element) {
  return tabulate(op, tensorType(op->getResult(0)), {}, element);
}

Subscripts with(Subscripts subscripts, int64_t axis, AffineExpr subscript) {
  subscripts[axis] = subscript;
  return subscripts;
}

Value loadOrFill(BodyBuilder &b, Value tensor, ArrayRef<AffineExpr> at, Value exists,
                 const APFloat &fill) {
  return b.choose(exists, b.load(tensor, at, {}, exists),
                  b.constant(elementOf(tensor), fill.convertToDouble()));
}

Value clampIndex(BodyBuilder &b, Value index, int64_t size) {
  Value last = b.integer(b.getI64Type(), size - 1);
  return arith::MinSIOp::create(b, arith::MaxSIOp::create(b, index, b.integer(b.getI64Type(), 0)),
                                last);
}

/// A scalar nest, so that the key is hashed once.
Value keyFor(Operation *op, int64_t stream, Value time) {
  GraphBuilder graph(op);
  Value seed = graph.control(ControlValue::Seed);
  return tabulate(op, tensorType(seed), {}, [&](BodyBuilder &b, const Subscripts &) {
    return hashKey(b, {b.load(seed, {}), b.integer(b.getI64Type(), stream), b.load(time, {})});
  });
}

Value lower(RandomOp op) {
  Value key = keyFor(op, op.getStream(), GraphBuilder(op).control(ControlValue::Step));
  return tabulate(op, [&](BodyBuilder &b, const Subscripts &at) {
    Value counter = b.load(op.getOffset(), ArrayRef(at).take_front(rankOf(op.getOffset())));
    if (rankOf(op.getOffset()) == 0)
      counter = arith::AddIOp::create(b, counter, b.index(b.placeOf(at, shapeOf(op))));
    return drawRandom(b, b.load(key, {}), counter, elementOf(op));
  });
}

Value lower(ShuffleOp op) {
  Value key = keyFor(op, /*stream=*/0, op.getEpoch());
  return tabulate(op, [&](BodyBuilder &b, const Subscripts &at) {
    return kernel::ShuffleOp::create(b, b.getI64Type(), b.load(op.getPlaces(), at),
                                     b.load(op.getSize(), {}), b.load(key, {}));
  });
}

Value lower(PadOp op) {
  return tabulate(op, [&](BodyBuilder &b, const Subscripts &at) {
    const int64_t axis = op.getAxis(), step = std::abs(op.getStep());
    AffineExpr distance = (at[axis] - op.getStart()) * (op.getStep() / step);
    Value exists = b.both(b.within(distance.floorDiv(step), shapeOf(op.getInput())[axis]),
                          b.within(distance % step, 1));
    return loadOrFill(b, op.getInput(), with(at, axis, distance.floorDiv(step)), exists,
                      op.getFill());
  });
}

Value lower(ConcatOp op) {
  return tabulate(op, [&](BodyBuilder &b, const Subscripts &at) {
    AffineExpr position = at[op.getAxis()];
    Value element;
    for (Value input : op.getInputs()) {
      const int64_t size = shapeOf(input)[op.getAxis()];
      Value exists = b.within(position, size);
      Value own = b.load(input, with(at, op.getAxis(), position), {}, exists);
      element = element ? b.choose(exists, own, element) : own;
      position = position - size;
    }
    return element;
  });
}

Value lower(UnfoldOp op) {
  return tabulate(op, [&](BodyBuilder &b, Subscripts at) {
    AffineExpr tap = at.pop_back_val(), &position = at[op.getAxis()];
    position = position * op.getStride() + tap * op.getDilation() + op.getStart();
    return loadOrFill(b, op.getInput(), at,
                      b.within(position, shapeOf(op.getInput())[op.getAxis()]), op.getFill());
  });
}

/// Each element gathers from the windows that cover it, so nothing is written twice.
Value lower(FoldOp op) {
  const int64_t taps = shapeOf(op.getInput()).back(), stride = op.getStride();
  const bool isDense = op.getDilation() == 1;
  const int64_t covering = isDense ? llvm::divideCeilSigned(taps, stride) : taps;
  return tabulate(op, op.getType(), covering, [&](BodyBuilder &b, Subscripts at) {
    AffineExpr &window = at[op.getAxis()], &tap = at.back();
    AffineExpr distance = window - op.getStart();
    Value exists;
    if (isDense) {
      window = distance.floorDiv(stride) - tap;
      tap = distance % stride + tap * stride;
      exists = b.within(tap, taps);
    } else {
      distance = distance - tap * op.getDilation();
      window = distance.floorDiv(stride);
      exists = b.within(distance % stride, 1);
    }
    exists = b.both(exists, b.within(window, shapeOf(op.getInput())[op.getAxis()]));
    return kernel::ReduceOp::create(b, kernel::Combiner::Sum, b.load(op.getInput(), at, {}, exists),
                                    exists);
  });
}

/// Spreads the loops of a reduction, which has the kept axes first, over its input's axes.
Subscripts unreduce(ArrayRef<AffineExpr> loops, ArrayRef<int64_t> axes) {
  Shape order = otherAxes(std::ssize(loops), axes);
  llvm::append_range(order, axes);
  Subscripts at(loops.size());
  for (auto [axis, loop] : llvm::zip(order, loops))
    at[axis] = loop;
  return at;
}

Value lower(ReduceOp op) {
  Value input = op.getInput();
  const Shape reducing = pickAxes(shapeOf(input), op.getAxes());
  const kernel::Combiner combiner = combinerOf(op.getKind());
  return tabulate(op, op.getType(), reducing, [&](BodyBuilder &b, const Subscripts &loops) {
    return kernel::ReduceOp::create(b, combiner, b.load(input, unreduce(loops, op.getAxes())),
                                    Value());
  });
}

Value lower(ScatterOp op) {
  const int64_t axis = op.getAxis();
  return buildNest(op, op.getType(), dropAxes(shapeOf(op), axis), shapeOf(op.getInput())[axis],
                   [&](BodyBuilder &b, const Subscripts &loops) {
                     const Subscripts at = unreduce(loops, axis);
                     Value index = clampIndex(b, b.load(op.getIndex(), at), shapeOf(op)[axis]);
                     kernel::ScatterOp::create(
                         b, combinerOf(op.getKind()), b.load(op.getInput(), at), axis,
                         b.mapTo(with(at, axis, b.getAffineSymbolExpr(0)), 1), index);
                   });
}

Value lower(PutOp op) {
  Value nest = buildNest(
      op, op.getType(), shapeOf(op.getInput()), {}, [&](BodyBuilder &b, const Subscripts &at) {
        Value index = clampIndex(b, b.load(op.getIndex(), at[0]), shapeOf(op)[0]);
        b.store(b.load(op.getInput(), at), 0, with(at, 0, b.getAffineSymbolExpr(0)), index);
      });
  nest.getDefiningOp<NestOp>().setInPlace(op.getBase() != nullptr);
  return nest;
}

/// The entries that a put leaves alone are kept only because it is made in the memory of its base.
bool replacesItsBase(PutOp op) {
  auto read = op.getBase().getDefiningOp<ReadOp>();
  auto write = op->hasOneUse() ? dyn_cast<WriteOp>(*op->user_begin()) : WriteOp();
  return read && write && read.getStateAttr() == write.getStateAttr();
}

Value lower(ContractOp op) {
  // The result's loops come first.
  AffineMap result = op.getMap(2);
  Subscripts renumbered(result.getNumDims());
  for (auto [axis, loop] : llvm::enumerate(result.getResults()))
    renumbered[cast<AffineDimExpr>(loop).getPosition()] = getAffineDimExpr(axis, op.getContext());
  Shape reducing;
  for (auto [loop, extent] : llvm::zip(renumbered, op.getExtents()))
    if (!loop) {
      loop = getAffineDimExpr(rankOf(op) + reducing.size(), op.getContext());
      reducing.push_back(extent);
    }
  return tabulate(op, op.getType(), reducing, [&](BodyBuilder &b, const Subscripts &) {
    Value factors[2], masks[2];
    for (unsigned index : {0, 1}) {
      Subscripts at;
      for (auto [subscript, size] :
           llvm::zip(op.getMap(index).getResults(), shapeOf(op->getOperand(index)))) {
        at.push_back(subscript.replaceDims(renumbered));
        masks[index] = b.both(masks[index], b.within(at.back(), size));
      }
      factors[index] = b.load(op->getOperand(index), at, {}, masks[index]);
    }
    return kernel::DotOp::create(b, b.getF32Type(), factors[0], factors[1],
                                 b.both(masks[0], masks[1]));
  });
}

Value lower(TransformOp op) {
  return buildNest(op, op.getType(), shapeOf(op).drop_back(op.getMatrices().size()), {},
                   [&](BodyBuilder &b, const Subscripts &) { transformBlock(b, op); });
}

/// The ops whose element is a short formula.
Value elementAt(Operation *op, BodyBuilder &b, Subscripts at) {
  auto operand = [&](unsigned index) { return b.load(op->getOperand(index), at); };
  Type type = elementOf(op->getResult(0));
  return llvm::TypeSwitch<Operation *, Value>(op)
      .Case([&](ConstantOp constant) {
        auto splat = cast<SplatElementsAttr>(constant.getValue());
        return arith::ConstantOp::create(b, cast<TypedAttr>(splat.getSplatValue<Attribute>()));
      })
      .Case([&](IotaOp iota) { return lowerCast(b, b.index(at[iota.getAxis()]), type); })
      .Case([&](UnaryOp unary) { return lowerUnary(b, unary.getKind(), operand(0)); })
      .Case([&](BinaryOp binary) {
        Value lhs = operand(0);
        return lowerBinary(b, binary.getKind(), lhs, operand(1));
      })
      .Case([&](CompareOp compare) {
        Value lhs = operand(0);
        return lowerCompare(b, compare.getPredicate(), lhs, operand(1));
      })
      .Case([&](SelectOp) {
        const Value values[] = {operand(0), operand(1), operand(2)};
        return b.choose(values[0], values[1], values[2]);
      })
      .Case([&](CastOp) { return lowerCast(b, operand(0), type); })
      .Case([&](ReshapeOp reshape) {
        Value input = reshape.getInput();
        return b.load(input, kernel::delinearize(b.placeOf(at, shapeOf(reshape)), shapeOf(input)));
      })
      .Case([&](BroadcastOp broadcast) {
        return b.load(broadcast.getInput(),
                      llvm::map_to_vector(broadcast.getAxes(), [&](int64_t a) { return at[a]; }));
      })
      .Case([&](SliceOp slice) {
        AffineExpr position = at[slice.getAxis()] * slice.getStep() + slice.getStart();
        return b.load(slice.getInput(), with(at, slice.getAxis(), position));
      })
      .Case([&](GatherOp gather) {
        Value index = clampIndex(b, operand(1), shapeOf(gather.getInput())[gather.getAxis()]);
        return b.load(gather.getInput(), with(at, gather.getAxis(), b.getAffineSymbolExpr(0)),
                      index);
      })
      .Case([&](FetchOp fetch) {
        return b.load(fetch.getRows(), with(at, 0, b.getAffineSymbolExpr(0)),
                      b.load(fetch.getNumbers(), at[0]));
      });
}

/// Null for an op that an earlier pass should have rewritten.
Value lower(Operation *op) {
  if (auto reduce = dyn_cast<ReduceOp>(op);
      reduce && llvm::is_contained({ReduceKind::FirstMax, ReduceKind::ArgMax}, reduce.getKind()))
    return {};
  if (auto put = dyn_cast<PutOp>(op); put && put.getBase() && !replacesItsBase(put))
    return {};
  return llvm::TypeSwitch<Operation *, Value>(op)
      .Case<RandomOp, ShuffleOp, PadOp, ConcatOp, UnfoldOp, FoldOp, ReduceOp, ScatterOp, PutOp,
            ContractOp, TransformOp>([](auto own) { return lower(own); })
      .Case<ConstantOp, IotaOp, UnaryOp, BinaryOp, CompareOp, SelectOp, CastOp, ReshapeOp,
            BroadcastOp, SliceOp, GatherOp, FetchOp>([&](auto) {
        return tabulate(
            op, [&](BodyBuilder &b, Subscripts at) { return elementAt(op, b, std::move(at)); });
      })
      .Default(Value());
}

/// Derivatives go first, since they refer to their attention.
void lowerAllAttention(FunctionOp function) {
  auto lowerOne = [](auto op, AttentionOp forward) {
    Value key;
    if (forward.getDropout())
      key = keyFor(op, *forward.getStream(), GraphBuilder(op).control(ControlValue::Step));
    replace(op, lowerAttention(op, key));
  };
  for (AttentionVjpOp vjp : opsOf<AttentionVjpOp>(function))
    lowerOne(vjp, vjp.getForward());
  for (AttentionOp op : opsOf<AttentionOp>(function))
    lowerOne(op, op);
  for (const auto nests = opsOf<NestOp>(function); NestOp nest : llvm::reverse(nests))
    dropUnusedResults(nest);
}

bool isInMemory(Operation *op) {
  auto constant = dyn_cast<ConstantOp>(op);
  return isa<ReadOp, RowsOp, ControlOp>(op) || (constant && !constant.getValue().isSplat());
}

/// Whether `op` hands its operand to the runtime.
bool isExit(Operation &op) { return isa<WriteOp, ResultOp, AllReduceOp>(op); }

/// A loop overwrites its carries, and lays out its invariants to suit itself. Fusion removes the
/// copies that were not needed.
void separateInputs(RepeatOp repeat, const SymbolTable &symbols) {
  OpBuilder builder(repeat);
  for (auto [input, binding] : llvm::zip(repeat.getInputsMutable(), repeat.getBindings()))
    if (symbols.lookup<StateOp>(binding.second).getKind() != StateKind::Sequence ||
        !isa<NestOp, RepeatOp>(input.get().getDefiningOp()))
      input.set(copyTensor(builder, input.get()));
}

/// A tensor has one place and one layout, so each exit needs a tensor of its own.
void separateExits(FunctionOp function) {
  const SymbolTable symbols(function.getParentOp());
  DenseSet<Value> taken;
  for (Operation &op : *function.getBody()) {
    if (auto repeat = dyn_cast<RepeatOp>(op))
      separateInputs(repeat, symbols);
    if (!isExit(op))
      continue;
    Value value = op.getOperand(0);
    const bool mustBeRowMajor = isa<ResultOp>(op) && rankOf(value) > 1;
    if (value.getDefiningOp<NestOp>() && !mustBeRowMajor && taken.insert(value).second)
      continue;
    OpBuilder builder(&op);
    op.setOperand(0, copyTensor(builder, value));
  }
}

} // namespace

LogicalResult lowerToNests(FunctionOp function, const Settings &) {
  lowerAllAttention(function);
  for (Operation &op : llvm::make_early_inc_range(*function.getBody())) {
    if (isInMemory(&op) || isExit(op) || isa<RepeatOp, NestOp>(op))
      continue;
    Value nest = lower(&op);
    if (!nest)
      return op.emitOpError("has no nest: it should have been rewritten by now");
    replace(&op, nest);
  }
  separateExits(function);

  // What is already in memory goes first, where it is in no nest's way.
  DenseMap<ControlValue, Value> controls;
  for (Operation &op : llvm::make_early_inc_range(*function.getBody())) {
    if (auto control = dyn_cast<ControlOp>(op))
      if (auto [first, isNew] = controls.try_emplace(control.getValue(), control); !isNew)
        control.replaceAllUsesWith(first->second);
    if (isInMemory(&op) && op.getPrevNode())
      op.moveBefore(&function.getBody()->front());
  }
  eraseUnusedOps(function);
  return success();
}

} // namespace tinyc::compiler

// Tiles 0 to 3 hold the sums, 4 and 5 the left factor's rows, and 6 and 7 the right one's columns.
// All are 16 rows of 16 words.

#include "compiler/targets/cpu/TileProduct.h"

namespace tinyc::compiler::cpu {
namespace {

constexpr int64_t side = 16, wordBytes = 4, tileCount = 8;

class AmxProduct : public TileProduct {
public:
  void multiply(CodeBuilder &b, const Operands &tile) final {
    constexpr int64_t firstLeft = 4, firstRight = 6;
    const int64_t down = tile.rows / side, across = tile.columns / side;
    auto forEachSum = [&](function_ref<void(int64_t, Words)> action) {
      for (int64_t i = 0; i < down; ++i)
        for (int64_t j = 0; j < across; ++j)
          action(2 * i + j, {tile.sums.at(b, i * side, j * side), tile.sums.stride});
      return Values();
    };
    b.choose(
        tile.isFirst, {}, [&] { return forEachSum([&](int64_t sum, Words) { zero(b, sum); }); },
        [&] { return forEachSum([&](int64_t sum, Words from) { load(b, sum, from); }); });
    // Tiles are not renamed, so each load comes just before its first use.
    b.loop(b.index(0), tile.depth, side, {}, [&](Value word, const Values &) {
      for (int64_t i = 0; i < down; ++i) {
        load(b, firstLeft + i, {tile.left.at(b, b.index(i * side), word), tile.left.stride});
        for (int64_t j = 0; j < across; ++j) {
          if (i == 0)
            load(b, firstRight + j, {tile.right.at(b, word, b.index(j * side)), tile.right.stride});
          dot(b, 2 * i + j, firstLeft + i, firstRight + j);
        }
      }
      return Values();
    });
    forEachSum([&](int64_t sum, Words to) { store(b, sum, to); });
  }

private:
  virtual void zero(CodeBuilder &b, int64_t tile) = 0;
  virtual void load(CodeBuilder &b, int64_t tile, Words from) = 0;
  virtual void store(CodeBuilder &b, int64_t tile, Words to) = 0;
  virtual void dot(CodeBuilder &b, int64_t sum, int64_t left, int64_t right) = 0;
};

class RealTiles final : public AmxProduct {
  void start(CodeBuilder &b) override {
    constexpr int64_t bytes = 64, firstWidth = 16, firstHeight = 48;
    std::array<int8_t, bytes> config = {/*palette=*/1};
    for (int64_t tile = 0; tile < tileCount; ++tile) {
      config[firstWidth + 2 * tile] = side * wordBytes;
      config[firstHeight + tile] = side;
    }
    Value memory = b.allocate(bytes);
    b.store(memory, arith::ConstantOp::create(
                        b, DenseElementsAttr::get(VectorType::get(bytes, b.getI8Type()),
                                                  ArrayRef<int8_t>(config))));
    call(b, "ldtilecfg", {}, memory);
  }
  void finish(CodeBuilder &b) override { call(b, "tilerelease", {}); }

  void zero(CodeBuilder &b, int64_t tile) override { call(b, "tilezero", tile); }
  void load(CodeBuilder &b, int64_t tile, Words from) override {
    call(b, "tileloadd64", tile, {from.pointer, b.index(from.stride * wordBytes)});
  }
  void store(CodeBuilder &b, int64_t tile, Words to) override {
    call(b, "tilestored64", tile, {to.pointer, b.index(to.stride * wordBytes)});
  }
  void dot(CodeBuilder &b, int64_t sum, int64_t left, int64_t right) override {
    call(b, "tdpbf16ps", {sum, left, right});
  }

  static void call(CodeBuilder &b, StringRef name, ArrayRef<int64_t> tiles, ValueRange rest = {}) {
    Values arguments =
        llvm::map_to_vector(tiles, [&](int64_t tile) { return b.integer(b.getI8Type(), tile); });
    llvm::append_range(arguments, rest);
    LLVM::CallIntrinsicOp::create(b, b.getStringAttr("llvm.x86." + name), arguments);
  }
};

/// The same instructions on tiles in the stack, so that any processor can test the schedules.
class SimulatedTiles final : public AmxProduct {
  void start(CodeBuilder &b) override { memory = b.allocate(tileCount * side * side * wordBytes); }

  void zero(CodeBuilder &b, int64_t tile) override {
    setRows(b, at(b, tile), [&](Value) { return b.splat(b.withLanes(b.getF32Type(), side), 0); });
  }
  void load(CodeBuilder &b, int64_t tile, Words from) override {
    setRows(b, at(b, tile), [&](Value row) { return rowOf(b, from, row); });
  }
  void store(CodeBuilder &b, int64_t tile, Words to) override {
    setRows(b, to, [&](Value row) { return rowOf(b, at(b, tile), row); });
  }
  void dot(CodeBuilder &b, int64_t sum, int64_t left, int64_t right) override {
    setRows(b, at(b, sum), [&](Value row) {
      auto addTerms = [&](Value word, const Values &total) -> Values {
        Value own = b.broadcast(b.load(at(b, left).at(b, row, word), b.getF32Type(), 1), side);
        return {simulatePairProducts(b, total.front(), own, rowOf(b, at(b, right), word))};
      };
      return b.loop(b.index(0), b.index(side), 1, rowOf(b, at(b, sum), row), addTerms).front();
    });
  }

  Words at(CodeBuilder &b, int64_t tile) const {
    return {Words{memory, side}.at(b, tile * side, 0), side};
  }
  static Value rowOf(CodeBuilder &b, Words words, Value row) {
    return b.load(words.at(b, row, b.index(0)), b.getF32Type(), side);
  }
  static void setRows(CodeBuilder &b, Words words, function_ref<Value(Value)> contents) {
    b.loop(b.index(0), b.index(side), 1, {}, [&](Value row, const Values &) {
      Value own = contents(row);
      b.store(words.at(b, row, b.index(0)), own);
      return Values();
    });
  }

  Value memory;
};

} // namespace

std::unique_ptr<TileProduct> makeAmxProduct(const Machine &machine) {
  if (machine.isSimulated())
    return std::make_unique<SimulatedTiles>();
  return std::make_unique<RealTiles>();
}

} // namespace tinyc::compiler::cpu

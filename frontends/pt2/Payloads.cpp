#include "frontends/pt2/Payloads.h"

#include "runtime/safetensors/Convert.h"

#include "llvm/Support/CheckedArithmetic.h"

namespace tinyc::pt2 {
namespace {

constexpr int64_t mostStoredBytes = int64_t{64} << 30;

struct Element {
  ScalarType type;
  DType dtype;
  int64_t bytes;
  /// As safetensors calls it, for a float that has to be converted.
  const char *converted = nullptr;
};

constexpr std::array<Element, 8> elements = {{{ScalarType::Bool, DType::Bool, 1},
                                              {ScalarType::Byte, DType::U8, 1},
                                              {ScalarType::Int, DType::I32, 4},
                                              {ScalarType::Long, DType::I64, 8},
                                              {ScalarType::Float, DType::F32, 4},
                                              {ScalarType::Half, DType::F32, 2, "F16"},
                                              {ScalarType::BFloat16, DType::F32, 2, "BF16"},
                                              {ScalarType::Double, DType::F32, 8, "F64"}}};

const Element *findElement(ScalarType type) {
  const auto *found = llvm::find_if(elements, [&](const Element &e) { return e.type == type; });
  return found == elements.end() ? nullptr : found;
}

/// Appends the elements of a strided tensor in row-major order. All amounts are in bytes.
void gather(std::string &dense, const char *start, ArrayRef<int64_t> sizes,
            ArrayRef<int64_t> strides, int64_t elementBytes) {
  if (sizes.empty() || (sizes.size() == 1 && strides[0] == elementBytes))
    dense.append(start, llvm::product_of(sizes) * elementBytes);
  else
    for (int64_t i = 0; i < sizes[0]; ++i)
      gather(dense, start + i * strides[0], sizes.drop_front(), strides.drop_front(), elementBytes);
}

std::string convert(std::string stored, const Element &element) {
  if (element.dtype == DType::Bool)
    std::ranges::replace_if(stored, [](char byte) { return byte != 0; }, 1);
  if (!element.converted)
    return stored;
  const int64_t count = std::ssize(stored) / element.bytes;
  std::string floats(count * sizeof(float), '\0');
  runtime::findConverter(element.converted, TINYC_F32)(stored.data(), floats.data(), count);
  return floats;
}

} // namespace

std::optional<DType> dtypeFor(ScalarType type) {
  const Element *element = findElement(type);
  return element ? std::optional(element->dtype) : std::nullopt;
}

std::string nameOf(ScalarType type) {
  static constexpr std::array names = {"unknown",   "uint8",      "int8",    "int16",   "int32",
                                       "int64",     "float16",    "float32", "float64", "complex32",
                                       "complex64", "complex128", "bool",    "bfloat16"};
  const size_t number = llvm::to_underlying(type);
  return number < names.size() ? names[number] : compose("number ", number);
}

void Payloads::load(Stored &stored, const std::string &file, const TensorMeta &meta) {
  const Element *element = findElement(meta.type);
  require(meta.isDense, quote(stored.name), " is a sparse tensor");
  require(element, quote(stored.name), " has the type ", nameOf(meta.type), ", which tinyc lacks");
  stored.type = meta.type;
  stored.requiresGrad = meta.requiresGrad;
  Shape strides, key = {llvm::to_underlying(meta.type), meta.offset.hint};
  std::optional<int64_t> last = meta.offset.hint;
  int64_t count = 1;
  for (auto [size, stride] : llvm::zip(meta.sizes, meta.strides)) {
    require(size.hint == 0 || count <= dsl::maxElements / size.hint, quote(stored.name),
            " is over the limit of ", dsl::maxElements, " elements");
    count *= size.hint;
    last = last ? llvm::checkedMulAdd(size.hint - 1, stride.hint, *last) : last;
    stored.shape.push_back(size.hint);
    strides.push_back(size.hint > 1 ? llvm::checkedMul(stride.hint, element->bytes).value_or(0)
                                    : 0);
    llvm::append_values(key, size.hint, strides.back());
  }
  if (count == 0)
    return;
  std::shared_ptr<const std::string> &contents = loaded[{file, key}];
  stored.contents = contents;
  if (contents)
    return;

  if (file != lastFile)
    lastBytes = archive.read(file, mostStoredBytes);
  lastFile = file;
  require(last && *last < std::ssize(lastBytes) / element->bytes,
          "the archive is damaged: ", quote(stored.name), " reaches past the ", lastBytes.size(),
          " bytes of ", quote(file));
  constexpr int64_t mostRepeatedElements = 1 << 26;
  require(count <= std::max(std::ssize(lastBytes), mostRepeatedElements), quote(stored.name),
          " repeats its values over the limit of ", mostRepeatedElements, " elements");
  totalBytes += count * element->bytes;
  require(totalBytes <= mostStoredBytes, "the tensors are over the limit of ",
          mostStoredBytes >> 30, " GiB");
  std::string dense;
  dense.reserve(count * element->bytes);
  gather(dense, &lastBytes[meta.offset.hint * element->bytes], stored.shape, strides,
         element->bytes);
  stored.contents = contents = std::make_shared<std::string>(convert(std::move(dense), *element));
}

} // namespace tinyc::pt2

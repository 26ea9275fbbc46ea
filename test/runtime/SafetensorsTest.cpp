#include "runtime/safetensors/Convert.h"
#include "runtime/safetensors/Reader.h"
#include "runtime/safetensors/Writer.h"
#include "test/runtime/Folder.h"

#include <gmock/gmock.h>

#include <cmath>

namespace tinyc::runtime {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

std::string fileOf(const std::string &header, const std::string &data = "") {
  const uint64_t length = header.size();
  return std::string(reinterpret_cast<const char *>(&length), sizeof length) + header + data;
}

std::string entry(const std::string &name, const std::string &shape, const std::string &offsets) {
  return '"' + name + R"(":{"dtype":"U8","shape":)" + shape + R"(,"data_offsets":)" + offsets + "}";
}

struct Safetensors : testing::Test {
  /// Why the reader refuses these contents; empty if it takes them.
  std::string refusal(const std::string &contents) {
    reader = std::make_unique<TensorReader>();
    Error error;
    reader->read(folder.write("file", contents).c_str(), error);
    return error.message();
  }

  std::string sealedFile() {
    TensorWriter writer;
    writer.addMetadata("note", awkward);
    const int64_t shape[] = {2, 3};
    const tinyc_tensor tensor{0, "", TINYC_BUFFER,     TINYC_U8, 2, shape, 6, 0,
                              0, 0,  TINYC_NO_CLASSES, -1,       -1};
    std::copy_n("abcdef", 6, writer.addTensor(awkward, tensor));
    writer.seal();
    Error error;
    EXPECT_EQ(writer.write((folder / "sealed").c_str(), error), TINYC_OK);
    return folder.read("sealed");
  }

  const char *awkward = "a \"b\" \\ \n\t %s é 😀";
  test::Folder folder;
  std::unique_ptr<TensorReader> reader;
};

TEST_F(Safetensors, ReadsWhatItWrites) {
  ASSERT_EQ(refusal(sealedFile()), "");
  EXPECT_TRUE(reader->isIntact());
  EXPECT_STREQ(reader->findMetadata("note"), awkward);
  const StoredTensor *tensor = reader->findTensor(awkward);
  ASSERT_TRUE(tensor);
  EXPECT_THAT(std::vector(reader->shape(*tensor), reader->shape(*tensor) + tensor->rank),
              ElementsAre(2, 3));
  EXPECT_EQ(std::string(reader->values(*tensor), 6), "abcdef");
}

TEST_F(Safetensors, ReadsOtherWritersHeaders) {
  ASSERT_EQ(refusal(fileOf(R"( {
    "\u00e9\ud83d\ude00": {"data_offsets": [1, 3], "more": [{"x": -1.5e3}, true], "shape": [2],
                           "dtype": "U8"},
    "empty": {"dtype": "F32", "shape": [0, 4], "data_offsets": [1, 1]},
    "scalar": {"dtype": "F8_E4M3", "shape": [], "data_offsets": [0, 1]},
    "__metadata__": null}   )",
                           "abc")),
            "");
  ASSERT_TRUE(reader->findTensor("é😀"));
  EXPECT_EQ(std::string(reader->values(*reader->findTensor("é😀")), 2), "bc");
}

TEST_F(Safetensors, TakesANullCharacterInAValueButNotInAName) {
  ASSERT_EQ(refusal(fileOf(R"({"__metadata__":{"k":"a\u0000b"}})")), "");
  EXPECT_STREQ(reader->findMetadata("k"), "a\ufffdb");
  EXPECT_THAT(refusal(fileOf("{" + entry("a\\u0000b", "[]", "[0,1]") + "}", "x")),
              HasSubstr("a printable character"));
}

TEST_F(Safetensors, KnowsTheSizeOfEachType) {
  const auto takes = [&](const std::string &type, const std::string &shape, size_t bytes) {
    const std::string header = R"({"a":{"dtype":")" + type + R"(","shape":)" + shape +
                               R"(,"data_offsets":[0,)" + std::to_string(bytes) + "]}}";
    return refusal(fileOf(header, std::string(bytes, 'x'))).empty();
  };
  for (const auto &[type, bytes] :
       {std::pair{"C64", 32}, {"BF16", 8}, {"F8_E5M2", 4}, {"F6_E2M3", 3}, {"F4", 2}}) {
    EXPECT_TRUE(takes(type, "[4]", bytes)) << type;
    EXPECT_FALSE(takes(type, "[4]", bytes + 1)) << type;
  }
  EXPECT_FALSE(takes("F4", "[3]", 1) || takes("F4", "[3]", 2));
  EXPECT_TRUE(takes("F32", "[4611686018427387904,0]", 0));
  EXPECT_TRUE(takes("F128", "[1]", 16));
}

TEST_F(Safetensors, SaysWhatIsWrong) {
  const std::string a = entry("a", "[2]", "[0,2]");
  const std::pair<std::string, const char *> cases[] = {
      {"", "it is empty"},
      {"PK\3\4 and so on", "torch.save"},
      {"\x80\x02\x8a\x0a\x6c\xfc\x9c\x46\xf9", "pickle"},
      {"\x1f\x8b\x08 and so on", "gunzip"},
      {"version https://git-lfs", "Git LFS"},
      {fileOf("{\"a\" 1}"), "expected a colon at byte 13"},
      {fileOf("{" + a + "}", "x"), "it has 1 of its tensors' 2 bytes"},
      {fileOf("{" + a + "}", "xyz"), "bytes follow its last tensor"},
      {fileOf("{" + a + "," + entry("a", "[1]", "[2,3]") + "}", "xyz"), "'a' appears twice"},
      {fileOf("{" + a + "," + entry("b", "[2]", "[1,3]") + "}", "xyz"), "'b' overlaps"},
      {fileOf("{" + entry("a", "[3]", "[0,2]") + "}", "xy"), "do not fit its shape"},
      {fileOf("{" + entry("a", "[4294967296,4294967296]", "[0,0]") + "}"), "do not fit its shape"},
      {fileOf("{" + entry("a", "[-1]", "[0,2]") + "}", "xy"), "expected a whole number"},
      {fileOf("{" + entry("a", "[1000000000000]", "[0,1000000000000]") + "}"), "truncated"},
      {fileOf("{" + entry("x\\ny", "[2]", "[2]") + "}"), "'x?y' lacks"},
      {fileOf("{" + entry("a", "[02]", "[0,2]") + "}", "xy"), "expected a whole number"},
      {fileOf("{" + entry("\xff", "[2]", "[0,2]") + "}", "xy"), "not UTF-8"},
      {fileOf(R"({"a":{"shape":[1],"shape":[2]}})"), "not repeated"},
      {fileOf(R"({"a":{"more":1.e}})"), "expected a digit"},
      {fileOf(R"({"__metadata__":{},"__metadata__":{}})"), "not repeated"},
      {fileOf(R"({"__metadata__":{"k":"1","k":"2"}})"), "'k' appears twice"},
      {fileOf(R"({"__metadata__":{"k":1}})"), "expected a string"},
      {fileOf(std::string("{}\0{}", 5)), "expected the end of the header"},
      {fileOf(R"({"a":{"b":)" + std::string(100'000, '[')), "less nesting"}};
  for (const auto &[contents, cause] : cases)
    EXPECT_THAT(refusal(contents), testing::AllOf(HasSubstr(folder / "file: "), HasSubstr(cause)));
}

TEST_F(Safetensors, RefusesEveryTruncation) {
  const std::string whole = sealedFile();
  for (size_t length = 0; length < whole.size(); ++length)
    EXPECT_NE(refusal(whole.substr(0, length)), "") << length;
}

TEST_F(Safetensors, NoticesAnyChangedByte) {
  const std::string whole = sealedFile();
  // A changed type is no damage to the reader, but makes the tensor misfit its model.
  const size_t type = whole.find("U8");
  for (size_t place = 0; place < whole.size(); ++place) {
    std::string damaged = whole;
    damaged[place] ^= 1;
    EXPECT_TRUE(!refusal(damaged).empty() || !reader->isIntact() || place - type < 2) << place;
  }
}

TEST(Convert, WidensHalfPrecisionExactly) {
  const uint16_t bits[] = {0x3c00, 0xc500, 0x7bff, 0x0001, 0xfc00};
  std::vector<float> values(5);
  findConverter("F16", TINYC_F32)(reinterpret_cast<const char *>(bits), values.data(), 5);
  EXPECT_THAT(values, ElementsAre(1, -5, 65504, 0x1p-24F, -INFINITY));
  findConverter("BF16", TINYC_F32)(reinterpret_cast<const char *>(bits), values.data(), 2);
  EXPECT_THAT(std::vector(values.begin(), values.begin() + 2), ElementsAre(0x1p-7F, -2048));
  EXPECT_EQ(findConverter("I64", TINYC_F32), nullptr);
}

} // namespace
} // namespace tinyc::runtime

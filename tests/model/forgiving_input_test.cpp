// Case files as people write them give the clean file's result.
#include "model/case/npy.hpp"
#include "model/loading.hpp"

namespace dnnrepro::test {
namespace {

const std::string kClean =
    "# A comment\ntitle: Two words\nop: batchnorm\nshape: [65536, 2]\ndtype: f16\nlayout: nhwc\n"
    "epsilon: 0.001\npad_rank: false\ndata:\n  x: {normal: [0, 3]}\n";

void expect_clean(const std::string& text) {
  ASSERT_NE(text, kClean);
  const std::vector<Case> cases = load_text(text);
  ASSERT_EQ(cases.size(), 1U) << text;
  EXPECT_EQ(case_yaml(cases[0]), case_yaml(load_one(kClean))) << text;
}

void expect_spellings(const std::string& clean, const Strings& spellings) {
  for (const std::string& spelling : spellings) expect_clean(replace_all(kClean, clean, spelling));
}

std::string as_utf16(std::u16string_view text, bool big_endian) {
  std::string bytes;
  for (const char16_t unit : text) {
    bytes += static_cast<char>(big_endian ? unit >> 8 : unit);
    bytes += static_cast<char>(big_endian ? unit : unit >> 8);
  }
  return bytes;
}

TEST(ForgivingInput, LineEnds) { expect_spellings("\n", {"\r\n", "\r", "  \n", "\n\n", " # why\n"}); }

TEST(ForgivingInput, ByteOrderMark) { expect_clean("\xef\xbb\xbf" + kClean); }

TEST(ForgivingInput, Utf16InBothByteOrders) {
  const std::string windows = replace_all(kClean, "\n", "\r\n");
  const std::u16string wide = u"\ufeff" + std::u16string(windows.begin(), windows.end());
  for (const bool big_endian : {false, true}) {
    expect_clean(as_utf16(wide, big_endian));
    EXPECT_EQ(load_one(as_utf16(wide + u"note: Café 狼\r\n", big_endian)).note, "Café 狼");
  }
}

TEST(ForgivingInput, PastedFromAPage) {
  expect_spellings(" ", {"\xc2\xa0"});
  expect_clean("```yaml\n" + kClean + "```\n");
  expect_clean("\xef\xbb\xbf```\r\n" + kClean + "```");
  EXPECT_EQ(load_one(kSum + "note: |\n  ```\n  code\n").note, "```\ncode\n");
  EXPECT_THAT(refusal_of_text("```yaml\r" + kSum + "seed: x\r```"), HasSubstr("a.yaml:5: seed"));
}

TEST(ForgivingInput, DocumentMarkers) { expect_clean("---\n" + kClean + "...\n---\n"); }

TEST(ForgivingInput, LetterCase) {
  expect_clean(replace_all(upper(kClean), "TWO WORDS", "Two words"));
  expect_spellings("pad_rank", {"Pad-Rank", "pad rank"});
}

TEST(ForgivingInput, OtherNames) {
  expect_spellings("f16", {"fp16", "half", "Float16", "torch.float16"});
  expect_spellings("nhwc", {"channels_last", "channels-last", "torch.channels_last"});
  expect_spellings("batchnorm", {"batch_norm", "BatchNorm", "bn"});
  expect_spellings("false", {"False", "no", "off", "0"});
}

TEST(ForgivingInput, AnOtherNameCountsOnlyWhereItsWordIsAChoice) {
  const Case c = load_one(
      "{op: rnn, cell: gru, time: 1, batch: 1, input_size: 1, hidden_size: 1, bias: double, dtype: double}");
  EXPECT_EQ(c.word("bias"), "double");
  EXPECT_EQ(c.word("dtype"), "f64");
}

TEST(ForgivingInput, Numbers) {
  expect_spellings("65536", {"65_536", "'65536'", "\" 65536 \"", "+65536", "65536.0", "6.5536e4"});
  expect_spellings("0.001", {"1e-3", "1E-03", ".001", "'1.0e-3'"});
}

TEST(ForgivingInput, ListsInEitherStyle) {
  expect_spellings(" [65536, 2]", {"\n  - 65536\n  - 2", " [65536,2,]"});
  EXPECT_EQ(load_one("{op: reduce, shape: [8, 4], axes: 1}").integers("axes"), Ints{1});
}

TEST(ForgivingInput, Json) {
  expect_clean(R"({"title":"Two words","op":"batchnorm","shape":[65536,2],"dtype":"f16","layout":"nhwc",
                   "epsilon":1e-3,"pad_rank":false,"data":{"x":{"normal":[0,3]}}})");
}

TEST(ForgivingInput, AnchorsAndMerges) {
  const auto cases = load_text(
      "- &base {op: reduce, shape: &s [8, 4], axes: [1], seed: 3}\n- {seed: 4, <<: *base, strides: *s}");
  EXPECT_EQ(ids_of(cases), (Strings{"a/1", "a/2"}));
  EXPECT_EQ(inline_form(cases.at(1)), "{op: reduce, shape: [8, 4], axes: [1], strides: [8, 4], seed: 4}");
}

TEST(ForgivingInput, MatrixIdsHaveSortedKeysAndOneSpelling) {
  EXPECT_EQ(ids_of(load_text(kSum + "matrix: {Function: [AVG, max], dtype: [half, f32]}")),
            (Strings{"a:dtype=f16,function=mean", "a:dtype=f16,function=max", "a:dtype=f32,function=mean",
                     "a:dtype=f32,function=max"}));
}

TEST(ForgivingInput, FoldersWithOddNamesAndEitherExtension) {
  const TempFolder folder;
  for (const char* name : {"my cases (2)/é 狼.yml", "B.YAML", "-c[1].yaml"}) folder.write(name, kSum);
  for (const char* name : {"notes.txt", "._B.yaml", ".git/config.yaml"}) folder.write(name, "[");
  EXPECT_EQ(ids_of(load_path(folder.path())), (Strings{"_-c_1_", "B", "my_cases_(2)/é_狼"}));
}

TEST(ForgivingInput, ADataFileIsFoundBesideItsCase) {
  const TempFolder folder;
  folder.write("é dir/my x.npy", npy_bytes({{2}, {1.5, -2}}, false));
  const auto path =
      folder.write("é dir/a.yml", "{op: reduce, shape: [2], axes: [0], data: {x: {file: my x.npy}}}");
  EXPECT_EQ(generate_inputs(load_path(path).at(0)).at("x").values(), (Reals{1.5, -2}));
}

}  // namespace
}  // namespace dnnrepro::test

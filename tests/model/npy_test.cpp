#include "model/case/npy.hpp"

#include <sys/resource.h>

#include <cmath>
#include <csignal>

#include "base/hash.hpp"
#include "model/loading.hpp"

namespace dnnrepro::test {
namespace {

// NumPy wrote these: the fuzzer's seeds.
std::string numpy_file(const std::string& name) {
  return read_file(source_folder() / "tests/fuzz/seeds/npy" / (name + ".npy"), 1024);
}

std::string npy_refusal(const std::string& bytes) {
  return refusal_of([&] { parse_npy(bytes); });
}

TEST(Npy, ReadsEveryTypeOrderAndVersionThatNumPyWrites) {
  for (const char* name : {"f8", "f2", "f4-big-endian", "f4-fortran", "f4-version-2", "i1", "i8"}) {
    const NpyArray array = parse_npy(numpy_file(name));
    EXPECT_EQ(array.shape, (Ints{2, 3})) << name;
    EXPECT_EQ(array.values, (Reals{-3, -2, -1, 0, 1, 2})) << name;
  }
  EXPECT_EQ(parse_npy(numpy_file("u2")).values, (Reals{1, 65535}));
  EXPECT_EQ(parse_npy(numpy_file("bool")).values, (Reals{1, 0}));
  EXPECT_EQ(parse_npy(numpy_file("scalar")).values, Reals{2.5});
  EXPECT_EQ(parse_npy(numpy_file("empty")).shape, (Ints{0, 3}));
}

TEST(Npy, WritesTheBytesThatNumPyDoes) {
  const NpyArray array{{2, 3}, {-3, -2, -1, 0, 1, 2}};
  EXPECT_EQ(npy_bytes(array, false), numpy_file("f8"));
  EXPECT_EQ(npy_bytes(array, true), numpy_file("i8"));
}

TEST(Npy, KeepsSpecialValues) {
  EXPECT_THAT(parse_npy(npy_bytes({{3}, {NAN, -INFINITY, 5e-324}}, false)).values,
              testing::ElementsAre(testing::IsNan(), -INFINITY, 5e-324));
}

TEST(Npy, TakesALastCommaFromOtherWriters) {
  EXPECT_EQ(parse_npy(replace_all(numpy_file("f8"), "(2, 3), }", "(2, 3, )}")).shape, (Ints{2, 3}));
}

TEST(Npy, RefusesEveryTruncation) {
  const std::string whole = numpy_file("f8");
  for (size_t size = 0; size < whole.size(); ++size)
    EXPECT_NE(npy_refusal(whole.substr(0, size)), "accepted") << size;
}

TEST(Npy, NamesWhatIsDamaged) {
  const auto with = [](std::string_view from, std::string_view to) {
    return npy_refusal(replace_all(numpy_file("f8"), from, to));
  };
  EXPECT_THAT(with("NUMPY", "NUMPZ"), HasSubstr("not a .npy file"));
  EXPECT_THAT(with("NUMPY\x01", "NUMPY\x04"), HasSubstr("version"));
  EXPECT_THAT(with("<f8", "<c8"), HasSubstr("its type '<c8'"));
  EXPECT_THAT(with("shape", "shope"), HasSubstr("its header has no 'shape'"));
  EXPECT_THAT(with("(2, 3)", "(2,-3)"), HasSubstr("its shape is damaged"));
  EXPECT_THAT(with("(2, 3), }              ", "(999999999,999999999),}"), HasSubstr("overflows"));
}

// A flat array of little-endian words.
std::string words_file(const std::string& type, const Ints& words) {
  const std::string header =
      fmt::format("{{'descr': '{}', 'fortran_order': False, 'shape': ({},), }}\n", type, words.size());
  std::string bytes = std::string("\x93NUMPY\1\0", 8) + static_cast<char>(header.size()) + '\0' + header;
  for (const int64_t word : words) bytes.append(reinterpret_cast<const char*>(&word), type.back() - '0');
  return bytes;
}

std::string refusal_for(DType type, const std::string& bytes) {
  const TempFolder folder;
  return refusal_of([&] { check_npy(folder.write("x.npy", bytes), type, {4}); });
}

TEST(Npy, NeverTakesBitsForNumbers) {
  const Ints bf16{0x3f80, 0xc020, 0x3e20, 0x4040};  // 1, -2.5, 0.15625, 3
  const Ints fp8{0x38, 0xc2, 0x22, 0x44};
  const std::vector<std::tuple<DType, std::string, Ints>> files{
      {DType::bf16, "<i2", bf16},
      {DType::bf16, "<u2", bf16},
      {DType::bf16, "<V2", bf16},
      {DType::bf16, "|V2", bf16},
      {DType::bf16, "<i8", bf16},
      {DType::f32, "<u2", bf16},
      {DType::bf16, "<i2", {0, 0xff80, 0, 0xff80}},  // a mask of -inf
      {DType::bf16, "<i2", {0, 0xff7f, 0, 0xff7f}},  // and of the lowest number
      {DType::bf16, "|u1", {0x80, 0x3f, 0x20, 0xc0, 0x20, 0x3e, 0x40, 0x40}},
      {DType::f16, "<i2", {0x3c00, 1, 0, 0}},
      {DType::f32, "<i4", {0x3f800000, 0, 0, 0}},
      {DType::fp8_e4m3, "|u1", fp8},
      {DType::fp8_e4m3, "|i1", fp8},
      {DType::fp8_e4m3, "<V1", fp8},
      {DType::fp8_e5m2, "<f1", fp8}};
  for (const auto& [type, descr, words] : files) {
    EXPECT_THAT(refusal_for(type, words_file(descr, words)),
                testing::AllOf(testing::ContainsRegex("bits|bytes of"), HasSubstr("x.float()")))
        << name_of(type) << ' ' << descr;
  }
}

TEST(Npy, TakesIntegersThatCanOnlyBeNumbers) {
  const std::vector<std::tuple<DType, std::string, Ints>> files{
      {DType::bf16, "<i2", {-128, -1, 0, 255}},  {DType::f16, "<u2", {0, 1, 2, 1000}},
      {DType::bf16, "<i8", {1, 2, 3, 20'000}},   {DType::bf16, "|u1", {0, 64, 128, 255}},
      {DType::f32, "<i2", {-30'000, 5, 0, 900}}, {DType::f32, "<i4", {20'000, 30'000, 0, 0}},
      {DType::fp8_e4m3, "|i1", {-3, 0, 1, 7}},   {DType::i8, "|i1", {-128, 0, 64, 127}}};
  for (const auto& [type, descr, words] : files)
    EXPECT_EQ(refusal_for(type, words_file(descr, words)), "accepted") << name_of(type) << ' ' << descr;
}

TEST(Npy, NamesOtherFormatsAndHowToConvertThem) {
  const std::string zip_entry = "PK\3\4" + std::string(26, '\0');
  for (const auto& [bytes, advice] : std::map<std::string, std::string>{
           {zip_entry + "x.npy", "np.load(FILE)[NAME]"},
           {zip_entry + "saved/data.pkl", "torch.load(FILE)"},
           {"\x80\x02\x8a\x0al\xfc\x9c", "torch.load(FILE)"},  // before PyTorch 1.6
           {'8' + std::string(7, '\0') + R"({"x":{"dtype":"BF16")", "safetensors.torch.load_file(FILE)"},
           {"1.0,2.0,3.0,4.0\n", "np.save("}})
    EXPECT_THAT(refusal_for(DType::bf16, bytes), HasSubstr(advice));
}

TEST(Npy, ACaseIsRefusedForBitsWhenItIsLoaded) {
  const TempFolder folder;
  const std::string path = folder.write("x.npy", words_file("<i2", {0x3f80, 0x4040}));
  EXPECT_THAT(refusal_of_text("{op: softmax, dtype: bf16, shape: [1, 2], data: {x: {file: " + path + "}}}"),
              HasSubstr("16-bit integers may be numbers, or the bits"));
}

TEST(Npy, AFileMayBeFlatOrLackDimensionsOfSizeOne) {
  const TempFolder folder;
  for (const Ints& shape : {Ints{6}, Ints{2, 3}, Ints{1, 2, 3, 1}})
    EXPECT_EQ(read_npy(folder.write("x.npy", npy_bytes({shape, Reals(6, 1)}, false)), {2, 1, 3}).values,
              Reals(6, 1));
}

TEST(Npy, WritesATensorInLogicalOrderAndTheNarrowestExactType) {
  const TempFolder folder;
  const Reals values{-3, -2, -1, 0, 1, 2};
  for (const auto& [type, size] : std::map<DType, int>{{DType::f16, 2},
                                                       {DType::bf16, 4},
                                                       {DType::fp8_e4m3, 4},
                                                       {DType::f32, 4},
                                                       {DType::f64, 8},
                                                       {DType::i32, 4},
                                                       {DType::i8, 1}}) {
    const Tensor tensor(type, Layout({2, 3}, {1, 4}));
    tensor.write(0, values);
    write_npy(folder / "x.npy", tensor);
    EXPECT_EQ(NpyFile(folder / "x.npy", {2, 3}).format().size, size);
    EXPECT_EQ(read_npy(folder / "x.npy", {2, 3}).values, values);
    EXPECT_EQ(std::ssize(folder.read("x.npy")), npy_size(tensor));
    EXPECT_EQ(folder.read("x.npy") == numpy_file("f2"), type == DType::f16);
  }
}

TEST(Npy, ALargeTensorComesBackInAnotherLayout) {
  const TempFolder folder;
  const Tensor written(DType::bf16, Layout({3, 1'000'001}));
  fill(written, Data(), 1);
  write_npy(folder / "x.npy", written);
  const Tensor read(DType::bf16, Layout({3, 1'000'001}, {1, 3}));
  fill(read, {Data::Kind::file, {}, folder / "x.npy"}, 0);
  EXPECT_TRUE(read.values() == written.values());
}

TEST(Npy, AWriteThatRunsOutOfRoomLeavesTheOldFile) {
  const TempFolder folder;
  const std::string path = folder.write("x.npy", "old");
  rlimit usual{};
  getrlimit(RLIMIT_FSIZE, &usual);
  const rlimit small{1000, usual.rlim_max};
  const auto handler = std::signal(SIGXFSZ, SIG_IGN);
  setrlimit(RLIMIT_FSIZE, &small);
  const std::string refusal = refusal_of([&] { write_npy(path, Tensor(DType::f32, Layout({1000}))); });
  setrlimit(RLIMIT_FSIZE, &usual);
  std::signal(SIGXFSZ, handler);
  EXPECT_THAT(refusal, HasSubstr("cannot write"));
  EXPECT_EQ(folder.read("x.npy"), "old");
  EXPECT_EQ(list_folder(folder.path()).size(), 1);
}

TEST(Npy, AFileIsHashedAgainOnlyOnceItHasChanged) {
  const TempFolder folder;
  const std::string first(1 << 16, 'a');
  const std::string second(1 << 16, 'b');
  const std::string path = folder.write("x.npy", first);
  const auto written = fs::last_write_time(path);
  EXPECT_EQ(npy_hash(path), hash_bytes(first));
  fs::last_write_time(folder.write("x.npy", second), written);
  EXPECT_EQ(npy_hash(path), hash_bytes(first));
  fs::last_write_time(path, written + std::chrono::seconds(1));
  EXPECT_EQ(npy_hash(path), hash_bytes(second));
}

}  // namespace
}  // namespace dnnrepro::test

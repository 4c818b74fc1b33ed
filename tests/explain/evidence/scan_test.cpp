// The kernels' code, run on the CPU, against a plain search.
#include <gmock/gmock.h>

#include <nlohmann/json.hpp>

#include "base/hash.hpp"
#include "base/pattern.hpp"
#include "explain/evidence/ending.hpp"
#include "explain/preload/kernels.hpp"
#include "explain/preload/regions.hpp"
#include "model/case/tensor.hpp"
#include "support/support.hpp"

namespace dnnrepro::test {
namespace {

const std::map<DType, std::string> kTypeNames{
    {DType::f16, "CUDNN_DATA_HALF"},          {DType::bf16, "CUDNN_DATA_BFLOAT16"},
    {DType::f32, "CUDNN_DATA_FLOAT"},         {DType::f64, "CUDNN_DATA_DOUBLE"},
    {DType::fp8_e5m2, "CUDNN_DATA_FP8_E5M2"}, {DType::fp8_e4m3, "CUDNN_DATA_FP8_E4M3"}};

TEST(Scan, FindsANonFiniteElementInAnyLayoutAndNoneInTheGaps) {
  Random random(7);
  int scanned = 0;
  for (int trial = 0; trial < 3000; ++trial) {
    const DType type = random.pick(
        std::vector{DType::f16, DType::bf16, DType::f32, DType::f64, DType::fp8_e5m2, DType::fp8_e4m3});
    Ints shape(random.between(1, 5));
    for (int64_t& size : shape) size = random.chance(0.2) ? random.between(8, 24) : random.between(1, 3);
    Ints strides(shape.size());
    for (int64_t done = 0, axis = random.between(0, 4), step = 1; done < std::ssize(shape); ++done, ++axis) {
      const size_t at = axis % shape.size();
      strides[at] = step + (random.chance(0.3) ? random.between(1, 3) : 0);
      step = strides[at] * shape[at];
    }
    const Layout layout(shape, strides);
    const int64_t shift = random.between(0, 3) * size_of(type);
    std::vector<std::byte> memory(layout.extent() * size_of(type) + shift,
                                  std::byte{0xff});  // a NaN in every type
    const Tensor tensor(type, layout, &memory[shift]);
    tensor.write(
        0, Reals(tensor.count(), random.pick(Reals{0, -1, largest_finite(type), -largest_finite(type)})));
    watcher::Region region = watcher::region_or_extent_of({kTypeNames.at(type), shape, strides}).value();
    region.address = reinterpret_cast<watcher::Word>(tensor.memory());
    ASSERT_EQ(region.extent_bytes(), layout.extent() * size_of(type));
    if (region.exponent == 0) continue;
    ++scanned;
    const auto search = [&] {
      watcher::Found all{};
      for (const watcher::Word block : {0, 1, 2}) {
        if (const watcher::Found found = watcher::search(region, {block, 3});
            found.nan || found.minus_infinity)
          all = found;
      }
      return all;
    };
    ASSERT_FALSE(search().nan || search().minus_infinity) << trial;
    // The 8-bit types are written with no infinity.
    const double planted = size_of(type) == 1 ? NAN : random.pick(Reals{NAN, INFINITY, -INFINITY});
    const int64_t index = random.between(0, tensor.count() - 1);
    tensor.set(index, planted);
    ASSERT_EQ(search().nan, planted != -INFINITY) << trial;
    ASSERT_EQ(search().minus_infinity, planted == -INFINITY) << trial;
    ASSERT_EQ(search().address - region.address, layout.offset_of(index) * size_of(type)) << trial;
  }
  EXPECT_GT(scanned, 2500);
}

// Both kernels round a call that takes `nanoseconds`.
void run_kernels(const watcher::Scan& scan, watcher::Word nanoseconds) {
  watcher::mark_begun(scan.progress, scan.ordinal, scan.is_in_graph);
  watcher::simulated_nanoseconds += nanoseconds;
  // A GPU's blocks end in any order.
  for (watcher::simulated_block = scan.blocks; watcher::simulated_block-- > 0;) watcher::scan_call(scan);
}

TEST(Scan, ItsBlocksCoverEveryOutputAndTimeTheCall) {
  Random random(11);
  for (watcher::Word trial = 1; trial <= 300; ++trial) {
    watcher::Progress progress{};
    watcher::Advice advice{};
    watcher::Scan scan{};
    std::vector<std::vector<float>> outputs(random.between(1, 5));
    for (std::vector<float>& output : outputs) {
      output.resize(random.chance(0.5) ? 4 * random.between(1, 9000) : random.between(1, 30000));
      watcher::Region& region = scan.regions[scan.region_count++];
      region = watcher::region_of({"CUDNN_DATA_FLOAT", {std::ssize(output)}}).value();
      region.address = reinterpret_cast<watcher::Word>(output.data());
      region.is_output = true;
    }
    scan.ordinal = trial;
    scan.progress = &progress;
    scan.advice = &advice;
    scan.share_out();
    // The clock's low bits wrap in some of these.
    watcher::simulated_nanoseconds = (watcher::Word{1} << 37) - 32 * random.between(0, 2000);
    run_kernels(scan, 32'000);
    ASSERT_EQ(progress.end.scanned, trial);
    ASSERT_EQ(progress.end.nanoseconds, 32'000);
    ASSERT_EQ(progress.finding.nan, 0) << trial;

    const int64_t which = random.between(0, std::ssize(outputs) - 1);
    const int64_t last = std::ssize(outputs[which]) - 1;
    const int64_t index = random.pick(Ints{0, last, random.between(0, last)});
    outputs[which][index] = NAN;
    run_kernels(scan, 0);
    ASSERT_EQ(progress.finding.nan, 1 << which) << trial;
    ASSERT_EQ(watcher::byte_of_place(progress.finding.place), index * sizeof(float)) << trial;
  }
}

TEST(Scan, HugeOutputsTakeNoMoreBlocksThanCanBeCounted) {
  watcher::Scan scan{};
  for (; scan.region_count < 3; ++scan.region_count) {
    scan.regions[scan.region_count] = watcher::region_of({"CUDNN_DATA_HALF", {1 << 20, 1 << 14}}).value();
    scan.regions[scan.region_count].is_output = true;
  }
  scan.share_out();
  EXPECT_EQ(scan.blocks, watcher::kMostBlocks);
}

TEST(Scan, ThePtxIsOfTheseSources) {
  EXPECT_EQ(run_process({source_folder() / "ci/make-ptx.sh", "--check"}).status, 0);
}

TEST(Watcher, NamesConstantsAsCudnnsHeadersDo) {
  std::string headers;
  for (const fs::path& file : list_folder(CUDNN_HEADERS)) {
    if (file.filename().native().starts_with("cudnn_")) headers += read_file(file, 1 << 24);
  }
  headers = replace_all(headers, "CUDNN_DEPRECATED_ENUM", "");
  std::erase(headers, ' ');
  const std::string source = read_file(source_folder() / "src/explain/preload/constants.hpp", 1 << 20);
  int checked = 0;
  std::string prefix;
  int number = 0;
  for (const Match& text :
       find_matches(source.substr(source.find("DNNREPRO_CONSTANTS(cudnn")), R"re("([^"]{1,200})")re")) {
    for (const std::string& word : split(text.groups[0], ' ')) {
      if (word.ends_with('_')) {
        prefix = word;
        number = 0;
        continue;
      }
      const std::string constant = fmt::format("{}{}={}", prefix, word, number++);
      const size_t at = headers.find(constant);
      ASSERT_NE(at, std::string::npos) << constant;
      EXPECT_FALSE(std::isdigit(headers[at + constant.size()])) << constant;
      ++checked;
    }
  }
  EXPECT_GT(checked, 100);
}

TEST(Ending, ReadsTheExceptionWhateverSurroundsIt) {
  const Ending ranks =
      Ending::of(true, false,
                 "UserWarning: Plan failed with a cudnnException\n[rank1]: ValueError: bad "
                 "shape\ntorch.distributed.elastic.multiprocessing.errors.ChildFailedError: \n");
  EXPECT_EQ(ranks.exception, "ValueError: bad shape");
  EXPECT_FALSE(ranks.blames_gpu || ranks.mentions_gpu || ranks.blames_numbers);
  const Ending coloured =
      Ending::of(true, false, "\x1b[1;35mFloatingPointError\x1b[0m: \x1b[35mloss is NaN\x1b[0m\r\n");
  EXPECT_EQ(coloured.exception, "FloatingPointError: loss is NaN");
  EXPECT_TRUE(coloured.blames_numbers);
  EXPECT_FALSE(Ending::of(true, false, "KeyError: 'inference'\n").blames_numbers);
  EXPECT_EQ(Ending::of(true, false, "RuntimeError: CUDA error: an illegal memory access was encountered\n")
                .gpu_fault,
            "an illegal memory access");
}

}  // namespace
}  // namespace dnnrepro::test

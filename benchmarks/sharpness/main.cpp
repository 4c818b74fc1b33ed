// Plants ever smaller errors in cuDNN's real outputs, and prints the table of sharpness in
// docs/reference/verdicts.md.
//   sharpness CASES CUDNN [KEEP]   runs the cases, and may keep their outputs in a file
//   sharpness KEPT                 measures kept outputs again, with no GPU

#include <fstream>

#include "measure.hpp"
#include "model/case/load.hpp"
#include "reference/numeric/engine_noise.hpp"
#include "run/worker.hpp"
#include "sample.hpp"

namespace dnnrepro::sharpness {
namespace {

class Table {
 public:
  void add(const Sample& sample) {
    const Case& c = sample.c;
    for (const Expected& expected : op_of(c).reference(c, sample.tensors, &sample.readbacks)) {
      Strings kind =
          EngineNotes(readback(sample.readbacks, op_of(c).graph_of(expected.name) + ".notes")).arithmetic();
      if (c.op() == "conv" && has_text(join(kind), "Winograd"))
        kind = {fmt::format("Winograd, {0}×{0} filter", c.integers("kernel")[0])};
      if (!c.title.empty()) kind.insert(kind.begin(), c.title);
      if (kind.empty()) kind = {"direct"};
      const std::string row = fmt::format("`{}` | {} | {}", c.op(), join(kind), c.word("dtype"));
      if (const auto found = measure(expected, sample.tensors)) rows_[row].push_back(*found);
    }
  }

  void print() const {
    fmt::print("| Op | Kind | Type | One element: real | caught | Throughout: real | caught | Ratio |\n");
    fmt::print("|---|---|---|---|---|---|---|---|\n");
    for (auto [row, outputs] : rows_) {
      const auto largest = [&list = outputs](double Sharpness::*field) {
        return std::ranges::max(list, {}, field).*field;
      };
      const Sharpness s{largest(&Sharpness::real_element), largest(&Sharpness::caught_element),
                        largest(&Sharpness::real_overall), largest(&Sharpness::caught_overall)};
      fmt::print("| {} | {:.0e} | {:.0e} | {:.0e} | {:.0e} | {:.1f} |\n", row, s.real_element,
                 s.caught_element, s.real_overall, s.caught_overall,
                 std::max(s.caught_element / s.real_element, s.caught_overall / s.real_overall));
    }
  }

 private:
  std::map<std::string, std::vector<Sharpness>> rows_;
};

void print_table(const Strings& arguments) {
  if (arguments.empty() || arguments.size() > 3)
    reject("usage: sharpness CASES CUDNN [KEEP], or sharpness KEPT");
  Table table;
  if (arguments.size() == 1) {
    std::ifstream kept(arguments[0], std::ios::binary);
    if (!kept) reject("cannot read {}", arguments[0]);
    read_samples(kept, [&](const Sample& sample) { table.add(sample); });
  } else {
    CaseLoader loader(all_ops());
    loader.add_path(arguments[0]);
    std::ofstream kept(arguments.size() == 3 ? arguments[2] : "/dev/null", std::ios::binary);
    if (!kept) reject("cannot write {}", arguments.back());
    take_samples(loader.finish(), {.cudnn = arguments[1]}, [&](const Sample& sample) {
      write_sample(kept, sample);
      table.add(sample);
    });
  }
  table.print();
}

}  // namespace
}  // namespace dnnrepro::sharpness

int main(int argc, char** argv) {
  try {
    dnnrepro::serve_if_worker(argc, argv);
    dnnrepro::sharpness::print_table({argv + 1, argv + argc});
  } catch (const std::exception& error) {
    std::fprintf(stderr, "sharpness: %s\n", error.what());
    return dnnrepro::kExitBadInput;
  }
}

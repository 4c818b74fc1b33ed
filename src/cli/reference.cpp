#include "base/host.hpp"
#include "cli/shared_flags.hpp"
#include "model/case/npy.hpp"
#include "ops/op.hpp"

namespace dnnrepro {
namespace {

class ReferenceCommand : public Command {
 public:
  void declare(Flags& flags) override {
    cases_.declare(flags, true);
    flags.push_back(output_folder("the folder for the .npy files", out_, true));
  }

  int run() override {
    const Case c = cases_.select_one();
    const std::vector<TensorSpec> specs = tensors_of(c);
    require_memory(c, specs);
    cases_.require_apart({c}, out_);
    for (const TensorSpec& spec : specs)
      require_replaceable(fs::path(out_) / (spec.name + ".npy"), {FileKind::tensor});
    make_folder(out_);
    const Tensors inputs = generate_inputs(c);
    const Reference reference = op_of(c).reference(c, inputs, nullptr);
    for (const TensorSpec& spec : specs) {
      const fs::path path = fs::path(out_) / (spec.name + ".npy");
      const Ints& shape = spec.layout.shape();
      const auto write = [&](std::span<const double> values) {
        write_own_file(path, FileKind::tensor, npy_bytes(shape, values, is_index(spec.type)));
      };
      if (spec.is_input()) {
        write(inputs.at(spec.name).values());
      } else {
        write(find_expected(reference, spec.name).values(spec.layout.count()).all());
      }
      fmt::print("{}  [{}]  {}\n", path.string(), join(shape), spec.is_input() ? "input" : "expected");
    }
    if (c.schema->find_param("dropout") != nullptr && c.real("dropout") > 0 &&
        find_tensor(specs, "mask") == nullptr)
      fmt::print("Dropout has no CPU twin: these are the outputs without it.\n");
    return kExitFine;
  }

 private:
  static void require_memory(const Case& c, const std::vector<TensorSpec>& specs) {
    double largest = 0;
    for (const TensorSpec& spec : specs)
      largest = std::max(largest, static_cast<double>(spec.layout.count()));
    const double needed = tensor_bytes(c) + op_of(c).work(c).reference_bytes + 2 * sizeof(double) * largest;
    const auto total = static_cast<double>(total_host_memory());
    if (needed > total)
      reject("{} needs {} of host memory, and there is {} in all", c.id, human_bytes(needed),
             human_bytes(total));
  }

  CaseFlags cases_;
  std::string out_;
};

const bool kReferenceRegistered = register_command<ReferenceCommand>(
    3, "reference", "writes a case's inputs and expected outputs as .npy files; needs no GPU",
    {"dnnrepro reference ctc/corrnet --out tensors"});

}  // namespace
}  // namespace dnnrepro

// What to send NVIDIA about an engine that the heuristics should not have chosen.
#include "base/own_files.hpp"
#include "explain/costs/costs.hpp"
#include "model/case/print.hpp"

namespace dnnrepro {
namespace {

constexpr std::string_view kScript =
    R"py(# Prints the time of cuDNN's first choice for one convolution, and of the engine that a search finds.
from concurrent.futures import ThreadPoolExecutor
import torch

def make(*shape):
    return torch.randn(shape, device="cuda", dtype=torch.{dtype}).contiguous(memory_format=torch.{layout})

x, weight, dy = make({x}), make({weight}), make({y})
settings = ([{stride}], [{padding}], [{dilation}], False, [{zeros}], {groups})

def call():
    {call}

def microseconds(search):
    torch.backends.cudnn.benchmark = search
    start, end = torch.cuda.Event(enable_timing=True), torch.cuda.Event(enable_timing=True)
    call(), start.record(), [call() for _ in range(100)], end.record(), end.synchronize()
    return start.elapsed_time(end) * 10

for name, search in [("heuristics", False), ("search", True)]:
    with ThreadPoolExecutor(1) as thread:  # PyTorch keeps its plans by thread
        print(f"{{name}}: {{thread.submit(microseconds, search).result():.1f}} us")
)py";

std::string script_for(const Case& c) {
  static const std::map<DType, const char*> types{
      {DType::f16, "float16"}, {DType::bf16, "bfloat16"}, {DType::f32, "float32"}, {DType::f64, "float64"}};
  Case whole = c;
  whole.params["pass"] = std::string("backward");
  whole.params.erase("only");
  const std::vector<TensorSpec> specs = tensors_of(whole);
  const auto shape = [&](const char* name) { return join(find_tensor(specs, name)->layout.shape()); };
  const int64_t axes = std::ssize(c.integers("shape")) - 2;
  const char* layout = c.is("layout", "nchw") || axes == 1 ? "contiguous_format"
                       : axes == 3                         ? "channels_last_3d"
                                                           : "channels_last";
  const std::string call =
      c.word("only").starts_with('d')
          ? fmt::format("torch.ops.aten.convolution_backward(dy, x, weight, None, *settings, [{}, False])",
                        c.is("only", "dx") ? "True, False" : "False, True")
          : "torch.convolution(x, weight, None, *settings)";
  return fmt::format(kScript, fmt::arg("dtype", types.at(c.dtype())), fmt::arg("layout", layout),
                     fmt::arg("x", shape("x")), fmt::arg("weight", shape("weight")),
                     fmt::arg("y", shape("y")), fmt::arg("stride", join(c.integers("stride", axes))),
                     fmt::arg("padding", join(c.integers("padding", axes))),
                     fmt::arg("dilation", join(c.integers("dilation", axes))),
                     fmt::arg("zeros", join(Ints(axes))), fmt::arg("groups", c.integer("groups")),
                     fmt::arg("call", call));
}

}  // namespace

void write_slow_engine(Cost& cost, const fs::path& folder) {
  SlowEngine cases = *cost.slow_engine;
  cases.own.id = "slow-engine/heuristic";
  cases.faster.id = "slow-engine/faster";
  const fs::path file = folder / "slow-engine.yaml";
  const fs::path script = folder / "slow-engine.py";
  try {
    make_folder(folder);
    write_own_file(file, FileKind::report_case, case_yaml(cases.own) + "---\n" + case_yaml(cases.faster));
    write_own_file(script, FileKind::program, script_for(cases.own));
    cost.text +=
        fmt::format(" That is worth a report to NVIDIA: `dnnrepro bench {}` and {} each print both times.",
                    shell_quote(file.string()), script.string());
  } catch (const InputError& error) {
    cost.text += fmt::format(" Its cases could not be written: {}.", error.what());
  }
}

}  // namespace dnnrepro

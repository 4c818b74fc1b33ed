// A short script on cudnn-frontend's Python API. PyTorch only holds its tensors.
#include "ops/graph_based.hpp"
#include "results/emit/emit.hpp"
#include "results/emit/focus.hpp"
#include "results/emit/torch_inputs.hpp"
#include "results/emit/wrap.hpp"

namespace dnnrepro {
namespace {

constexpr int64_t kMostGenerated = 1 << 22;  // plain Python takes about ten seconds for these

// The arithmetic of case/data.cpp.
constexpr std::string_view kGenerators = R"(def bits(key, i):  # SplitMix64
    z = (key + (i + 1) * 0x9e3779b97f4a7c15) % 2**64
    for shift, factor in (30, 0xbf58476d1ce4e5b9), (27, 0x94d049bb133111eb): z = (z ^ z >> shift) * factor % 2**64
    return z ^ z >> 31
def unit(key, i): return (bits(key, i) >> 11) * 2.0**-53
def normal(key, i): return (bin(bits(key, 2 * i)).count("1") - 32.5 + unit(key, 2 * i + 1)) * 0.24935149047701483
)";

constexpr std::string_view kFunctions = R"(def gpu(dtype, shape, strides, values=[float("nan")]):
    values = torch.tensor(values, dtype=torch.float64).view(shape if len(values) > 1 else [])
    return torch.empty_strided(shape, strides, dtype=dtype, device="cuda").copy_(values)
def start(*inputs, f32=cudnn.data_type.FLOAT):
    graph = cudnn.pygraph(intermediate_data_type=f32, compute_data_type=f32, handle=cudnn.create_handle())
    return graph, {graph.tensor_like(t): t for t in inputs}
def run(graph, inputs, outputs, choose_engine):
    for node, t in outputs.items(): node.set_output(True).set_dim(t.shape).set_stride(t.stride()).set_data_type(t.dtype)
    try: graph.validate(), graph.build_operation_graph(), choose_engine(), graph.check_support(), graph.build_plans()
    except cudnn.cudnnGraphNotSupportedError as error: print("refused, so this proves nothing:", error); sys.exit(3)
    graph.execute({**inputs, **outputs}, torch.empty(graph.get_workspace_size() + 1, dtype=torch.uint8, device="cuda"))
    torch.cuda.synchronize()
)";

// A Python list of the tensor's values, or of one that they all have.
std::string python_values(const TensorSpec& spec, int64_t seed, const DataFiles& files, bool takes_any) {
  const int64_t count = spec.layout.count();
  if (files.loads(spec))
    return fmt::format("numpy.load(pathlib.Path(__file__).parent / {}).astype(float).ravel()",
                       files.literal(spec));
  const Reals numbers = listed_numbers(spec);
  const std::string list = fmt::format("[{}]", join(map_each(numbers, python_real)));
  if (!spec.data.is_drawn())
    return spec.data.kind == Data::Kind::cycle
               ? fmt::format("({} * {})[:{}]", list, count / std::ssize(numbers) + 1, count)
               : list;
  if (takes_any) return "[1]";
  if (count > kMostGenerated) reject("{} is too large to generate in plain Python", spec.name);
  const std::string key = fmt::format("{:#x}", data_key(seed, spec.name));
  const double a = numbers.front();
  const double b = numbers.back();
  std::string value;
  if (spec.data.kind == Data::Kind::normal)
    value = fmt::format("{}normal({}, i)", spec.data == Data() ? "" : fmt::format("{} + {} * ", a, b), key);
  if (spec.data.kind == Data::Kind::uniform) value = fmt::format("{} + {} * unit({}, i)", a, b - a, key);
  if (spec.data.kind == Data::Kind::sparse)
    value = fmt::format("{3} if bits({0}, i) // 2 % {1} != {2} else 1 - bits({0}, i) % 2 * 2", key,
                        static_cast<int64_t>(a), numbers[1], b);
  if (value.empty()) reject("the script cannot generate {}", spec.name);
  return fmt::format("[{} for i in range({})]", value, count);
}

std::string engine_chooser(const FrontendGraph& graph) {
  if (graph.engine.pinned)
    return fmt::format("lambda: graph.create_execution_plan({}, {{}})", *graph.engine.pinned);
  const std::string listing = "graph.create_execution_plans([cudnn.heur_mode.A, cudnn.heur_mode.FALLBACK])";
  if (graph.tensors.front().type != DType::f32) return "lambda: " + listing;
  return fmt::format(
      "lambda: ({}, graph.deselect_numeric_notes([cudnn.numerical_note.DOWN_CONVERT_INPUTS{}]))", listing,
      graph.engine.tensor_cores ? "" : ", cudnn.numerical_note.TENSOR_CORE");
}

class FrontendScript {
 public:
  FrontendScript(const Case& c, const std::optional<Observation>& seen, const FileNames& names)
      : c_(c), seen_(seen), files_{names, true}, focus_(focuses_of(c, seen).front()) {
    const auto* op = dynamic_cast<const GraphBasedOp*>(&op_of(c));
    if (op == nullptr) reject("cudnn-frontend has only the graph API");
    body_ = op->frontend(c);
    if (!body_.obstacle.empty()) reject("{}", body_.obstacle);
    for (const TensorCheck& check : seen ? seen->result.tensors : std::vector<TensorCheck>()) {
      if (check.problem == "overrun" || check.problem == "changed")
        reject("the script looks only at the outputs");
    }
    if (seen && seen->result.runs_to_fail() > 1)
      reject("the script runs once, and the failure comes and goes");
    if (!c.offsets.empty()) reject("it takes every tensor to be aligned");
    if (c.flag("reused_plan") || c.params.contains("knobs") || tries_many_engines(c))
      reject("the script runs one engine once, with its default knobs");
  }

  std::string text() {
    for (const FrontendGraph* graph : needed_graphs()) add_graph(*graph);
    if (focus_.kind != Focus::Kind::call) add_check();
    std::string code;
    for (const std::string& line : lines_) code += wrapped_statement(line, 0);
    return python_heading("It needs nvidia-cudnn-frontend.", short_heading(c_, seen_, focus_)) +
           (has_text(code, "numpy.") ? "import cudnn, numpy, pathlib, sys, torch\n"
                                     : "import cudnn, sys, torch\n") +
           std::string(has_text(code, " for i in ") ? kGenerators : "") + std::string(kFunctions) + code;
  }

 private:
  // The failing one, after those whose outputs it reads.
  std::vector<const FrontendGraph*> needed_graphs() const {
    const auto has = [](const FrontendGraph& graph, const std::string& name, GraphTensor::Role role) {
      const GraphTensor* tensor = find_by(graph.tensors, &GraphTensor::name, name);
      return tensor != nullptr && tensor->role == role;
    };
    const FrontendGraph* failing = first_where(body_.graphs, [&](const FrontendGraph& graph) {
      return graph.name == focus_.graph || has(graph, focus_.tensor, GraphTensor::Role::output);
    });
    std::vector<const FrontendGraph*> needed;
    for (const FrontendGraph& graph : body_.graphs) {
      const auto feeds_it = [&](const GraphTensor& tensor) {
        return tensor.role == GraphTensor::Role::output &&
               has(*failing, tensor.name, GraphTensor::Role::input);
      };
      if (failing == nullptr || &graph == failing || std::ranges::any_of(graph.tensors, feeds_it))
        needed.push_back(&graph);
    }
    return needed;
  }

  void add_tensor(const GraphTensor& tensor) {
    if (!shapes_.emplace(tensor.name, tensor.shape).second) return;
    const TensorSpec spec = *find_tensor(tensors_of(c_), tensor.name);
    if (spec.type > DType::i32 || !tensor.offsets.empty() || spec.layout.may_overlap())
      reject("the script cannot hold {} in a PyTorch tensor", spec.name);
    const bool takes_any = takes_any_values(c_, focus_);
    lines_.push_back(
        fmt::format("{}{} = gpu(torch.{}, [{}], [{}]{})", body_.prefix, spec.name, torch_type(spec.type),
                    join(tensor.shape), join(tensor.strides),
                    spec.is_input() ? ", " + python_values(spec, c_.seed(), files_, takes_any) : ""));
  }

  void add_graph(const FrontendGraph& graph) {
    Strings inputs;
    Strings outputs;
    for (const GraphTensor& tensor : graph.tensors) {
      add_tensor(tensor);
      const std::string name = body_.prefix + tensor.name;
      if (tensor.role == GraphTensor::Role::input) inputs.push_back(name);
      if (tensor.role == GraphTensor::Role::output) outputs.push_back(fmt::format("{0}_: {0}", name));
    }
    lines_.push_back(fmt::format("graph, inputs = start({})", join(inputs)));
    lines_.push_back(fmt::format("[{}_] = inputs", join(inputs, "_, ")));
    append(lines_, graph.lines);
    lines_.push_back(fmt::format("run(graph, inputs, {{{}}}, {})", join(outputs), engine_chooser(graph)));
  }

  void add_check() {
    const std::vector<Probe> probes = choose_probes(c_, seen_);
    const Probe* probe = find_by(probes, &Probe::tensor, focus_.tensor);
    if (probe == nullptr || !shapes_.contains(probe->tensor) || probe->must_stay_poisoned ||
        probe->must_be_finite || probe->may_overflow)
      reject("no single value of {} shows what is wrong", focus_.tensor);
    Strings elements;
    for (const Element& e : probe->elements)
      elements.push_back(fmt::format("(({},), {}, {:.3g})",
                                     join(coordinates_of(e.index, shapes_.at(probe->tensor))),
                                     python_real(e.expected), 1.01 * e.limit));
    lines_.push_back(fmt::format("checks = [{}]", join(elements)));
    lines_.push_back(
        fmt::format("for at, want, limit in checks: torch.testing.assert_close({}{}[at].item(), "
                    "float(want), rtol=0, atol=limit, equal_nan=True)",
                    body_.prefix, probe->tensor));
  }

  const Case& c_;
  const std::optional<Observation>& seen_;
  DataFiles files_;
  Focus focus_;
  FrontendBody body_;
  std::map<std::string, Ints> shapes_;  // of the tensors that the script has made
  Strings lines_;
};

}  // namespace

std::string frontend_program(const Case& c, const std::optional<Observation>& seen, const FileNames& names) {
  try {
    return FrontendScript(c, seen, names).text();
  } catch (const InputError& error) {
    reject("there is no cudnn-frontend script for {}: {}. Use --lang cpp", c.id, error.what());
  }
}

}  // namespace dnnrepro

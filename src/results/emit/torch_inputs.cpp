#include "results/emit/torch_inputs.hpp"

#include <array>
#include <cmath>

#include "base/json.hpp"
#include "base/pattern.hpp"
#include "results/emit/wrap.hpp"

namespace dnnrepro {
namespace {

// `options` gives the device and the type.
std::string listed_tensor(const Reals& numbers, const TensorSpec& spec, const std::string& options) {
  const Ints& shape = spec.layout.shape();
  std::string text = fmt::format("torch.tensor([{}], {})", join(map_each(numbers, python_real)), options);
  if (std::ssize(numbers) != spec.layout.count())
    text += fmt::format("[torch.arange({}) % {}]", spec.layout.count(), numbers.size());
  return shape.size() == 1 ? text : fmt::format("{}.view({})", text, join(shape));
}

// The same distribution from PyTorch's generator, or the same numbers where the case gives them.
std::string tensor_expression(const TensorSpec& spec, const std::string& options) {
  const std::string shape = join(spec.layout.shape());
  const Reals numbers = listed_numbers(spec);
  const std::string a = python_real(numbers.front());
  const std::string b = python_real(numbers.back());
  switch (spec.data.kind) {
    case Data::Kind::normal:
      return spec.data == Data() ? fmt::format("torch.randn({}, {})", shape, options)
                                 : fmt::format("torch.empty({}, {}).normal_({}, {})", shape, options, a, b);
    case Data::Kind::uniform:
      return fmt::format("torch.empty({}, {}).uniform_({}, {})", shape, options, a, b);
    case Data::Kind::integers:
      return fmt::format("torch.randint({}, {}, [{}], {})", a, std::max(numbers.back() + 1, 2.0), shape,
                         options);
    case Data::Kind::sparse:
      return fmt::format("torch.where(torch.rand({0}, {1}) * {2} <= 1, torch.randn({0}, {1}).sign(), {3})",
                         shape, options, a, b);
    case Data::Kind::simplex:
      return fmt::format("torch.randn({}, {}).softmax(-1)", shape, options);
    case Data::Kind::constant:
      return fmt::format("torch.full([{}], {}, {})", shape, a, options);
    default:
      return listed_tensor(numbers, spec, options);
  }
}

std::string with_strides(const std::string& expression, const TensorSpec& spec, const std::string& options) {
  const Layout& layout = spec.layout;
  if (layout.is_dense()) return expression;
  if (layout.strides() == channels_last_strides(layout.shape()))
    return expression + ".movedim(1, -1).contiguous().movedim(-1, 1)";
  const Ints stored = layout.without_broadcast().shape();
  const std::string empty =
      fmt::format("torch.empty_strided([{}], [{}], {})", join(stored), join(layout.strides()), options);
  if (stored == layout.shape()) return fmt::format("{}.copy_({})", empty, expression);
  // Of elements that share memory, a case keeps the last.
  Strings last;
  for (const int64_t stride : layout.strides()) last.emplace_back(stride == 0 ? "-1:" : ":");
  return fmt::format("{}.copy_({}[{}]).expand({})", empty, expression, join(last), join(layout.shape()));
}

// Neighbours share a line where they fit.
Strings assignments(const Strings& names, const Strings& expressions) {
  const auto statement = [&](size_t first, size_t end) {
    const auto part = [&](const Strings& all) {
      return Strings(all.begin() + static_cast<int>(first), all.begin() + static_cast<int>(end));
    };
    const Strings values = part(expressions);
    const bool alike = values.size() > 1 && all_equal(values);
    return fmt::format(
        "{} = {}", join(part(names)),
        alike ? fmt::format("({} for _ in range({}))", values[0], values.size()) : join(values));
  };
  Strings statements;
  for (size_t first = 0; first < names.size();) {
    size_t end = names.size();
    while (end > first + 1 && statement(first, end).size() > kProgramWidth) --end;
    statements.push_back(statement(std::exchange(first, end), end));
  }
  return statements;
}

}  // namespace

const char* torch_type(DType type) {
  return std::array{"float32", "float16", "bfloat16", "float64", "int32"}.at(static_cast<size_t>(type));
}

std::string python_real(double value) {
  return std::isfinite(value) ? real_text(value) : fmt::format("float(\"{}\")", value);
}

TorchInputs::TorchInputs(const Case& c, const TorchBody& body, const Strings& code, const DataFiles& files,
                         int64_t most_listed) {
  const std::string all_code = join(code, "\n");
  Strings names;
  Strings expressions;
  Strings drawn;
  bool any_exact = false;
  bool loads = false;
  for (const TensorSpec& spec : tensors_of(c)) {
    if (!spec.is_input() || !first_match(all_code, R"(\b)" + spec.name + R"(\b(?!=))")) continue;
    const std::string options = is_index(spec.type) ? "dtype=torch.int32"
                                : spec.type == c.dtype()
                                    ? "**gpu"
                                    : fmt::format(R"(device="cuda", dtype=torch.{})", torch_type(spec.type));
    const bool is_listed = spec.data.is_drawn() && spec.layout.count() <= most_listed;
    std::string expression;
    if (files.loads(spec)) {
      loads = true;
      expression =
          fmt::format("load({}).to({}).reshape({})", files.literal(spec), options, join(spec.layout.shape()));
    } else if (is_listed || spec.data.kind == Data::Kind::file) {
      TensorSpec dense = spec;
      dense.layout = Layout(spec.layout.shape());
      expression = listed_tensor(stored_numbers(dense, c.seed()), spec, options);
    } else {
      expression = tensor_expression(spec, options);
    }
    const bool is_exact = is_listed || !spec.data.is_drawn();
    if (!is_exact) drawn.push_back(spec.name);
    any_exact = any_exact || (is_exact && !is_index(spec.type));
    if (!is_index(spec.type)) reals.push_back(spec.name);
    names.push_back(spec.name);
    expressions.push_back(contains(body.keep_strides, spec.name) ? with_strides(expression, spec, options)
                                                                 : expression);
  }
  statements = assignments(names, expressions);
  statements.insert(statements.begin(),
                    fmt::format(R"(gpu = dict(device="cuda", dtype=torch.{}))", torch_type(c.dtype())));
  if (!drawn.empty()) statements[0] = fmt::format("torch.manual_seed({}); {}", c.seed(), statements[0]);
  imports = loads ? "import numpy, pathlib, torch" : "import torch";
  // PyTorch takes neither another byte order nor every unsigned type.
  if (loads)
    statements.insert(statements.begin(),
                      "def load(name): return torch.tensor(numpy.load(pathlib.Path(__file__).parent / "
                      "name).astype(float))");
  exactness =
      drawn.empty() ? "The inputs are the case's exact values."
      : !any_exact
          ? "The inputs have the case's distributions, not its exact values."
          : fmt::format("The inputs are exact, but for those drawn from the case's distributions ({}).",
                        join(drawn));
}

}  // namespace dnnrepro

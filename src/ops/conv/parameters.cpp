#include <cmath>
#include <numeric>

#include "model/case/flow.hpp"
#include "model/case/scalars.hpp"
#include "ops/conv/conv.hpp"
#include "ops/spatial_axes.hpp"

namespace dnnrepro {
namespace {

const Strings kPerAxisKeys{"kernel", "stride", "padding", "post_padding", "dilation"};

std::map<std::string, Ints> read_strides(const YamlNode* tree, size_t rank) {
  std::map<std::string, Ints> strides;
  if (tree == nullptr) return strides;
  for (const YamlNode::Entry& entry : tree->entries) {
    if (!contains(Strings{"x", "weight", "y"}, entry.key))
      reject_key("strides", "'{}' is not x, weight or y", printable(entry.key));
    const Ints& own = strides[entry.key] = read_list(*entry.value, read_integer);
    if (own.size() != rank || std::ranges::min(own) < 0)
      reject_key("strides", "{} needs {} numbers, each at least 0", entry.key, rank);
  }
  if (strides.empty()) reject_key("strides", "needs a map from x, weight or y to a list of strides");
  return strides;
}

}  // namespace

ConvShape::ConvShape(const Case& c)
    : x(c.integers("shape")),
      stride(for_each_axis(c, "stride")),
      padding(for_each_axis(c, "padding")),
      post_padding(for_each_axis(c, "post_padding")),
      dilation(for_each_axis(c, "dilation")),
      groups(c.integer("groups")),
      channels_last(c.is("layout", "nhwc")),
      own_strides(read_strides(c.tree("strides"), x.size())) {
  const Ints kernel = for_each_axis(c, "kernel");
  weight = {c.integer("filters"), x[1] / groups};
  y = {x[0], weight[0]};
  for (size_t axis = 0; axis < kernel.size(); ++axis) {
    const int64_t slack =
        x[2 + axis] + padding[axis] + post_padding[axis] - dilation[axis] * (kernel[axis] - 1) - 1;
    weight.push_back(kernel[axis]);
    y.push_back(slack < 0 ? 0 : slack / stride[axis] + 1);
  }
  outputs = !c.is("only", "all")       ? Strings{c.word("only")}
            : c.is("pass", "backward") ? Strings{"y", "dx", "dweight"}
                                       : Strings{"y"};
}

Layout ConvShape::layout_of(const std::string& tensor) const {
  const Ints& shape = tensor == "x" ? x : tensor == "y" ? y : weight;
  if (own_strides.contains(tensor)) return {shape, own_strides.at(tensor)};
  return {shape, channels_last ? channels_last_strides(shape) : dense_strides(shape)};
}

double ConvShape::products() const {
  const int64_t per_output = element_count(weight) / weight[0];
  return static_cast<double>(element_count(y)) * static_cast<double>(per_output);
}

ConvOp::ConvOp()
    : GraphBasedOp(
          "conv", "1-D to 3-D convolution through the graph API", {"backward", "forward"},
          with_engine_params({
              Param::sizes("shape", "N, C, then one to three more", 3, 5),
              Param::size("filters", "output channels"),
              per_spatial_axis("kernel", "the filter's size", 1),
              per_spatial_axis("stride", "the step between outputs", 1).defaults_to(int64_t{1}),
              per_spatial_axis("padding", "zeros on each side", 0).defaults_to(int64_t{0}),
              per_spatial_axis("dilation", "the step between the filter's taps", 1).defaults_to(int64_t{1}),
              Param::integer("groups", "divides both the channels and the filters", 1)
                  .defaults_to(int64_t{1}),
              Param::choice("layout", "how every tensor lies in memory", {"nchw", "nhwc"}),
              Param::choice("math", "`fma` passes over f32 engines that use tensor cores",
                            {"default", "fma"}),
              engine_param(),
              Param::choice("only", "computes one output alone, since each has its own engine numbers",
                            {"all", "y", "dx", "dweight"}),
              per_spatial_axis("post_padding", "zeros after the input, if not as many as `padding`", 0)
                  .derived_by([](const Case& c) { return c.value("padding"); }),
              Param::tree("strides",
                          "a map from x, weight or y to its strides, in place of `layout`'s; a gradient has "
                          "its tensor's")
                  .or_words({"dense"}),
              Param::choice("compute", "the type of the sums; by default f32, or f64 for f64",
                            {"f32", "f16", "f64"})
                  .derived_by([](const Case& c) { return std::string(name_of(accumulator_of(c.dtype()))); }),
          })) {}

void ConvOp::validate(const Case& c) const {
  const Ints shape = c.integers("shape");
  require_one_for_each_axis(c, kPerAxisKeys);
  const int64_t groups = c.integer("groups");
  if (shape[1] % groups != 0 || c.integer("filters") % groups != 0) {
    reject_key("groups", "{} must divide both the {} channels and the {} filters", groups, shape[1],
               c.integer("filters"));
  }
  if (contains(ConvShape(c).y, 0)) reject_key("kernel", "is larger than the padded input");
  if (c.is("pass", "forward") && c.word("only").starts_with('d'))
    reject_key("only", "{} needs `pass: backward`", c.word("only"));
  const ConvShape s(c);
  for (const std::string& output : s.outputs) {
    if (s.layout_of(output == "y" ? output : output.substr(1)).may_overlap())
      reject_key("strides", "make two elements of {} share memory", output);
  }
  engine_choice(c);
}

void ConvOp::respell(Case& c) const {
  GraphBasedOp::respell(c);
  const ConvShape s(c);
  Fields fields;
  for (const auto& [tensor, strides] : s.own_strides) fields.emplace_back(tensor, value_text(strides));
  if (!fields.empty()) c.params["strides"] = Tree::parse(flow_map(fields));
}

Data ConvOp::default_data(const Case& /*c*/, const Graph& /*graph*/, const GraphTensor& input) const {
  if (input.name != "weight") return {};
  const int64_t fan_in = input.count() / input.shape[0];
  const double bound = 1 / std::sqrt(static_cast<double>(fan_in));
  return Data::uniform(-bound, bound);
}

std::vector<TensorSpec> ConvOp::tensors(const Case& c) const {
  const ConvShape s(c);
  std::vector<TensorSpec> specs = GraphBasedOp::tensors(c);
  // The graphs give a 1-D convolution one more axis.
  for (TensorSpec& spec : specs) spec.layout = s.layout_of(spec.name.substr(spec.name[0] == 'd' ? 1 : 0));
  const Strings order{"x", "weight", "dy", "y", "dx", "dweight"};
  std::ranges::sort(specs, {}, [&](const TensorSpec& spec) { return std::ranges::find(order, spec.name); });
  return specs;
}

Work ConvOp::work(const Case& c) const {
  const ConvShape s(c);
  const double products = s.products() * static_cast<double>(s.outputs.size());
  return {2 * products, 4 * products + 10 * tensor_bytes(c), 0, tries_many_engines(c)};
}

std::vector<Requirement> ConvOp::requirements(const Case& c) const {
  std::vector<Requirement> needs = Op::requirements(c);
  needs.push_back({"convolution through the graph API", 0, {8, 5, 0}});
  const ConvShape s(c);
  if (std::max(element_count(s.x), element_count(s.y)) > INT32_MAX)
    needs.push_back({"a tensor past 2^31 elements", 70, {9, 3, 0}});
  return needs;
}

void ConvOp::repair(Case& c) const {
  Ints shape = c.integers("shape");
  for (const std::string& key : kPerAxisKeys) {
    if (c.params.contains(key)) c.params[key] = for_each_axis(c, key);
  }
  const int64_t groups = std::min({c.integer("groups"), shape[1], c.integer("filters")});
  shape[1] -= shape[1] % groups;
  c.params["groups"] = groups;
  c.params["filters"] = c.integer("filters") / groups * groups;
  c.params["shape"] = shape;
  Ints kernel = c.integers("kernel");
  for (size_t axis = 0; axis < kernel.size(); ++axis) {
    const auto along = [&](const char* key) { return for_each_axis(c, key)[axis]; };
    const int64_t room = shape[2 + axis] + along("padding") + along("post_padding") - 1;
    kernel[axis] = std::min(kernel[axis], room / along("dilation") + 1);
  }
  c.params["kernel"] = kernel;
  if (c.is("pass", "forward")) c.params.erase("only");
  if (c.integers("engine").empty()) c.params.erase("knobs");
}

// Only f16 has a choice of compute type.
void ConvOp::redraw(Case& c, Random& random) const {
  c.params.erase("compute");
  if (c.dtype() == DType::f16 && random.chance(0.2)) c.params["compute"] = std::string("f16");
  if (!random.chance(0.05)) return;
  // A slice of a wider tensor.
  Ints wider = c.integers("shape");
  wider[random.between(1, std::ssize(wider) - 1)] += random.between(1, 3);
  if (std::accumulate(wider.begin(), wider.end(), 1.0, std::multiplies()) > INT32_MAX) return;
  c.params["strides"] = Tree::parse(flow_map(
      {{"x", value_text(c.is("layout", "nhwc") ? channels_last_strides(wider) : dense_strides(wider))}}));
}

}  // namespace dnnrepro
